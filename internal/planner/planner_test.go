package planner

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/foretune/foretune/internal/gp/gptest"
	"github.com/foretune/foretune/internal/planner/search"
)

func TestEveryModelledStrategyBeatsRandom(t *testing.T) {
	score := func(strategy string) float64 {
		return overSeeds(t, 2, continuous(3), Options{Strategy: strategy, Horizon: 2}, trials(18), exactly(bowl(0.2, 0.7, 0.35)), bestLoss)
	}
	random := score("random")
	for _, strategy := range []string{"rollout", "greedy", "lam2016"} {
		if got := score(strategy); got > random/5 {
			t.Errorf("%s reaches %.4f, and random search %.4f", strategy, got, random)
		}
	}
}

func TestThePriorTowardTheMiddleIsOverruled(t *testing.T) {
	if got := overSeeds(t, 3, continuous(4), Options{}, trials(20), exactly(floats.Sum), bestLoss); got > 0.05 {
		t.Errorf("the best loss is %.3f, with 0 in a corner", got)
	}
}

func TestAPlateauIsLeft(t *testing.T) {
	// Three choices are flat, one of them a little better; the fourth hides a deep well near an edge.
	domain := cube{axes: []Axis{{Levels: 4, Unordered: true}, {}, {}}}
	loss := func(x []float64) float64 {
		switch {
		case x[0] > 0.75:
			return 0.4 + 0.01*math.Round(3*bowl(0.3, 0.5)(x[1:]))
		case x[0] > 0.5 && x[1] > 0.8:
			return 0
		}
		return 0.5
	}
	if got := overSeeds(t, 6, domain, Options{}, trials(30), exactly(loss), bestLoss); got > 0.15 {
		t.Errorf("the mean best loss is %.2f: most studies stayed on the plateau", got)
	}
}

func TestFewTrialsRepeatARoundedLoss(t *testing.T) {
	rounded := func(x []float64) float64 {
		return bowl(0.213, 0.737, 0.41, 0.58)([]float64{math.Round(4*x[0]) / 4, math.Round(4*x[1]) / 4, math.Round(4*x[2]) / 4, math.Round(4*x[3]) / 4})
	}
	repeats := overSeeds(t, 4, continuous(4), Options{Effort: 0.5}, trials(30), exactly(rounded), func(_ *Planner, h History) float64 {
		distinct := map[float64]bool{}
		for _, trial := range h.Finished {
			distinct[trial.Loss] = true
		}
		return float64(len(h.Finished) - len(distinct))
	})
	if repeats > 7 {
		t.Errorf("%.1f of 30 trials repeated a loss", repeats)
	}
}

func TestAStudyDependsOnNeitherCoresNorEarlierCalls(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	opts, train := Options{Seed: 3}, exactly(bowl(0.2, 0.7))
	one := mustStudy(t, newPlanner(t, continuous(2), opts), trials(10), train)
	runtime.GOMAXPROCS(5)
	five := mustStudy(t, newPlanner(t, continuous(2), opts), trials(10), train)
	if fmt.Sprint(one) != fmt.Sprint(five) {
		t.Errorf("on one core:\n%v\non five:\n%v", one, five)
	}
	x := next(t, newPlanner(t, continuous(2), opts), History{Finished: one.Finished[:8], Left: trials(2)}).X
	if !slices.Equal(x, one.Finished[8].X) {
		t.Errorf("a new planner goes on with %v, want %v", x, one.Finished[8].X)
	}
}

// Whatever the losses, each allowed configuration runs once, and then the space is used up.
func TestASmallSpaceIsUsedUpExactly(t *testing.T) {
	losses := []float64{0, 1, 1, -3, 1e-300, 1e300, -1e308, math.NaN(), inf, -inf}
	rapid.Check(t, func(rt *rapid.T) {
		domain := cube{rule: func(x []float64) bool {
			if x[0] < 0.3 {
				x[1] = math.NaN()
			}
			return !(x[0] > 0.6 && x[1] > 0.6)
		}}
		for range 2 {
			domain.axes = append(domain.axes, Axis{Levels: rapid.IntRange(2, 3).Draw(rt, "levels"), Unordered: rapid.Bool().Draw(rt, "unordered")})
		}
		want := map[string]int{}
		for x := range domain.Points() {
			want[fmt.Sprint(x)] = 1
		}
		opts := Options{Strategy: rapid.SampledFrom([]string{"rollout", "greedy", "lam2016", "random"}).Draw(rt, "strategy"), Effort: 0.1, Horizon: 2}
		got := map[string]int{}
		_, err := study(newPlanner(t, domain, opts), trials(50), func(x []float64) Trial {
			got[fmt.Sprint(x)]++
			return Trial{State: rapid.SampledFrom([]State{Complete, Complete, Complete, Failed}).Draw(rt, "state"), Loss: rapid.SampledFrom(losses).Draw(rt, "loss")}
		})
		if !errors.Is(err, ErrExhausted) || fmt.Sprint(got) != fmt.Sprint(want) {
			rt.Fatalf("ran %v and ended with %v, want %v", got, err, want)
		}
	})
}

func TestOddSpaces(t *testing.T) {
	if h, err := study(newPlanner(t, cube{}, Options{}), trials(5), exactly(floats.Sum)); len(h.Finished) != 1 || !errors.Is(err, ErrExhausted) {
		t.Errorf("a space of constants ran %d trials, and ended with %v", len(h.Finished), err)
	}
	nothing := cube{axes: make([]Axis, 2), rule: func([]float64) bool { return false }}
	if _, err := study(newPlanner(t, nothing, Options{}), trials(5), exactly(floats.Sum)); !errors.Is(err, search.ErrNothingAllowed) {
		t.Errorf("a space that allows nothing ended with %v", err)
	}
	rare := cube{axes: []Axis{{Levels: 500}, {}}, rule: func(x []float64) bool {
		if x[0] < 0.998 {
			x[0], x[1] = 0.001, math.NaN()
		}
		return true
	}}
	if h, err := study(newPlanner(t, rare, Options{Strategy: "random"}), trials(8), exactly(floats.Sum)); err != nil {
		t.Errorf("a space with one rare continuous branch ended after %d trials with %v", len(h.Finished), err)
	}
	sliver := cube{axes: make([]Axis, 2), rule: func(x []float64) bool { return x[0]+x[1] > 1.95 }}
	if h, err := study(newPlanner(t, sliver, Options{}), trials(8), exactly(floats.Sum)); err != nil {
		t.Errorf("a space that allows one corner ended after %d trials with %v", len(h.Finished), err)
	}
}

func TestTrialsInFlightSpreadOut(t *testing.T) {
	p := newPlanner(t, continuous(4), Options{Slots: 64, Effort: 0.3})
	h := mustStudy(t, p, trials(20), exactly(bowl(0.2, 0.7, 0.35, 0.6)))
	h.Left = trials(200)
	crowded := 0
	for range 64 {
		x := next(t, p, h).X
		if slices.ContainsFunc(h.Running, func(r Trial) bool { return floats.Distance(r.X, x, 2) < 0.02 }) {
			crowded++
		}
		h.Running = append(h.Running, Trial{X: x})
	}
	if crowded > 8 {
		t.Errorf("%d of 64 trials started right beside another", crowded)
	}
}

func TestRolloutExploresMoreWhenMoreIsLeft(t *testing.T) {
	train := exactly(func(x []float64) float64 { return 2 * math.Sin(6*x[0]+1) * math.Cos(5*x[1]) })
	// reach returns how far the trial after ten greedy ones is from the nearest of them.
	reach := func(opts Options, left Budget) float64 {
		return overSeeds(t, 24, continuous(2), Options{Strategy: "greedy", Effort: 0.2}, trials(10), train, func(_ *Planner, h History) float64 {
			x := next(t, newPlanner(t, continuous(2), opts), History{Finished: h.Finished, Left: left}).X
			nearest := inf
			for _, trial := range h.Finished {
				nearest = min(nearest, floats.Distance(x, trial.X, 2))
			}
			return nearest
		})
	}
	for name, budget := range map[string]func(float64) Budget{"trials": trials, "cost": cost} {
		if last, early := reach(Options{}, budget(1.5)), reach(Options{}, budget(40)); early < 1.3*last {
			t.Errorf("%s: its last trial goes %.2f from known ground, and one with forty left %.2f", name, last, early)
		}
	}
	if greedy := (Options{Strategy: "greedy"}); reach(greedy, trials(2)) != reach(greedy, trials(40)) {
		t.Error("greedy looks at the budget")
	}
}

func TestTrialsOutsideTheSpaceLeadTheWay(t *testing.T) {
	loss, h := bowl(0.15, 0.8), History{Left: trials(5)}
	for _, x := range gptest.Points(rand.New(rand.NewPCG(1, 1)), 40, 2) {
		h.Finished = append(h.Finished, Trial{X: x, State: Complete, Loss: loss(x), Foreign: true})
	}
	if x := next(t, newPlanner(t, continuous(2), Options{}), h).X; loss(x) > 0.03 {
		t.Errorf("the first trial is at %.2f", x)
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, opts := range map[string]Options{
		`"tpe"`: {Strategy: "tpe"}, "horizon": {Horizon: -1}, "discount": {Discount: 1.5}, "effort": {Effort: math.NaN()},
		"nodes": {Nodes: -1}, "scenarios": {Strategy: "lam2016", Horizon: 20}, "kernel": {Fixed: &FixedModel{}},
		"lengthscale": {Fixed: &FixedModel{Kernel: "matern52"}},
	} {
		if _, err := New(continuous(1), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want an error about %s", opts, err, want)
		}
	}
}

func BenchmarkNext(b *testing.B) {
	for _, size := range [][2]int{{30, 6}, {100, 6}, {300, 6}, {1000, 6}, {5000, 6}, {100, 100}, {5000, 100}} {
		b.Run(fmt.Sprintf("results=%d/parameters=%d", size[0], size[1]), func(b *testing.B) {
			h := History{Left: trials(40)}
			for _, x := range gptest.Points(rand.New(rand.NewPCG(1, 1)), size[0], size[1]) {
				h.Finished = append(h.Finished, Trial{X: x, State: Complete, Loss: bowl(0.2, 0.7, 0.35)(x) + math.Sin(9*x[3])/5})
			}
			p := newPlanner(b, continuous(size[1]), Options{})
			b.ReportAllocs()
			for b.Loop() {
				if _, err := p.Next(h); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
