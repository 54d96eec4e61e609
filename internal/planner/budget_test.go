package planner

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/foretune/foretune/internal/gp/gptest"
)

func share(of func(Trial) bool) func(*Planner, History) float64 {
	return func(_ *Planner, h History) (share float64) {
		for _, t := range h.Finished {
			if of(t) {
				share += 1 / float64(len(h.Finished))
			}
		}
		return share
	}
}

func TestFailuresBesideTheOptimumAreAvoided(t *testing.T) {
	for name, failure := range map[string]Trial{"failed": {State: Failed}, "diverged": {State: Complete, Loss: math.NaN()}} {
		train := func(x []float64) Trial {
			if x[0]+x[1] > 1.2 {
				return failure
			}
			return exactly(bowl(0.6, 0.6, 0.3))(x)
		}
		var loss float64
		failures := overSeeds(t, 8, continuous(3), Options{Effort: 0.5}, trials(30), train, func(p *Planner, h History) float64 {
			loss = max(loss, bestLoss(p, h))
			return share(func(t Trial) bool { return t.Unusable() })(p, h)
		})
		if failures > 0.3 || loss > 0.01 {
			t.Errorf("%s: %.0f%% of trials, and a best loss of up to %.4f", name, 100*failures, loss)
		}
	}
}

func TestABoundIsPlannedAround(t *testing.T) {
	train := func(x []float64) Trial {
		return Trial{State: Complete, Loss: bowl(0.9, 0.3)(x), Metrics: []float64{math.Exp(6 * x[0])}}
	}
	opts := Options{Bounds: []Bound{{Min: -inf, Max: math.Exp(6 * 0.25)}}, Effort: 0.5}
	if got, want := overSeeds(t, 3, continuous(2), opts, trials(20), train, bestLoss), 0.65*0.65; got > want+0.03 {
		t.Errorf("the best loss within the bound is %.3f, want near %.3f", got, want)
	}
}

// The first axis buys a lower loss at a hundred times the cost, so EI per cost lingers at its cheap end.
func TestEnoughIsKeptForTheDearestTrial(t *testing.T) {
	train := func(x []float64) Trial {
		return Trial{State: Complete, Loss: 0.3*(1-x[0]) + bowl(0.3, 0.7, 0.4)(x[1:]), Cost: math.Pow(100, x[0]-1)}
	}
	cheap := 0.0
	loss := overSeeds(t, 4, continuous(4), Options{Effort: 0.5}, cost(4), train, func(p *Planner, h History) float64 {
		if h.Left.Cost < -0.2 {
			t.Errorf("the budget of 4 was overspent by %.2f", -h.Left.Cost)
		}
		cheap += share(func(t Trial) bool { return t.Cost < 0.3 })(p, h) / 4
		return bestLoss(p, h)
	})
	if loss > 0.04 || cheap < 0.5 {
		t.Errorf("the best loss is %.3f, and %.0f%% of trials were cheap", loss, 100*cheap)
	}
}

func TestWhatCannotFinishIsNotStarted(t *testing.T) {
	h := History{}
	for _, x := range gptest.Points(rand.New(rand.NewPCG(1, 1)), 12, 2) {
		used := 10 * math.Pow(10, x[0])
		h.Finished = append(h.Finished, Trial{X: x, State: Complete, Loss: -x[0], Cost: used, Seconds: used})
	}
	for _, budget := range []func(float64) Budget{cost, func(s float64) Budget { return Budget{Trials: inf, Cost: inf, Seconds: s} }} {
		p := newPlanner(t, continuous(2), Options{Slots: 4})
		h.Left = budget(30)
		if x, err := p.Next(h); err != nil || 10*math.Pow(10, x.X[0]) > 33 {
			t.Errorf("with %v left it chose %.2f, %v", h.Left, x.X, err)
		}
		h.Left = budget(3)
		if x, err := p.Next(h); !errors.Is(err, ErrUnaffordable) {
			t.Errorf("with %v left it chose %.2f, %v", h.Left, x.X, err)
		}
	}
}

func TestRunningTrialsUseUpExploration(t *testing.T) {
	var h History
	for _, x := range gptest.Points(rand.New(rand.NewPCG(1, 1)), 30, 2) {
		h.Finished = append(h.Finished, Trial{X: x, State: Complete, Loss: x[0], Cost: 1})
		h.Running = append(h.Running, Trial{X: []float64{x[1], x[0]}})
	}
	for _, budget := range []func(float64) Budget{trials, cost} {
		inflation := func(left float64) float32 {
			h.Left = budget(left)
			p := newPlanner(t, continuous(2), Options{Slots: 32})
			return p.decide(p.model.Believe(h), p.sampler(h)).Inflation
		}
		if last, early := inflation(31), inflation(61); last > 1e-3 || early < 1 {
			t.Errorf("with 30 running, inflation is %v for the last trial and %v with 31 to start", last, early)
		}
	}
}

// With no cost known, every trial's share of the budget was 0, and each discount 0/0.
func TestRolloutLooksAheadBeforeAnyCostIsKnown(t *testing.T) {
	h := History{Left: cost(100)}
	for _, x := range gptest.Points(rand.New(rand.NewPCG(1, 1)), 10, 2) {
		h.Finished = append(h.Finished, Trial{X: x, State: Complete, Loss: math.Sin(9*x[0]) * x[1]})
	}
	p := newPlanner(t, continuous(2), Options{})
	d := p.decide(p.model.Believe(h), p.sampler(h))
	c, err := d.candidates()
	if err != nil {
		t.Fatal(err)
	}
	if _, _, problem := d.race(c); !(math.Abs(float64(problem.Discount[0])-DefaultTuning.Discount) < 1e-6 && problem.Share[0] > 0 && problem.Inflation > 0) {
		t.Errorf("the discount is %v, a trial's share %v, and the inflation %v", problem.Discount[0], problem.Share[0], problem.Inflation)
	}
}

func TestAFixedModelRunsTheSameAlgorithm(t *testing.T) {
	h := mustStudy(t, newPlanner(t, continuous(2), Options{Strategy: "random"}), trials(10), exactly(bowl(0.2, 0.7)))
	h.Left = trials(20)
	var plans []string
	for _, fixed := range []*FixedModel{nil, {Kernel: "matern52", Lengthscale: 0.3, Variance: 1}} {
		p := newPlanner(t, continuous(2), Options{Fixed: fixed})
		d := p.decide(p.model.Believe(h), p.sampler(h))
		c, _ := d.candidates()
		pool, moves, problem := d.race(c)
		plans = append(plans, fmt.Sprint(d.Settings, len(pool), moves, problem.Discount[0]))
	}
	if plans[0] != plans[1] {
		t.Errorf("a learned model plans with %s, and a fixed one with %s", plans[0], plans[1])
	}
}

func TestAnInfeasibleLossDoesNotHideProgress(t *testing.T) {
	h := History{Finished: []Trial{{State: Complete, Loss: -100, Metrics: []float64{2}}}}
	for _, loss := range []float64{3, 2, 1, 4, 5} {
		h.Finished = append(h.Finished, Trial{State: Complete, Loss: loss, Metrics: []float64{0}})
	}
	if got := newPlanner(t, continuous(1), Options{Bounds: []Bound{{Max: 1}}}).model.Stall(h); got != 2 {
		t.Errorf("the study has stalled for %d trials, want 2", got)
	}
}

func TestForecast(t *testing.T) {
	p := newPlanner(t, continuous(4), Options{})
	h := mustStudy(t, p, trials(10), exactly(bowl(0.2, 0.7, 0.35, 0.9)))
	if _, err := p.Forecast(History{Finished: h.Finished[:1]}, trials(5), -inf); !errors.Is(err, ErrTooFewResults) {
		t.Errorf("a forecast from one result gave %v", err)
	}
	short, _ := p.Forecast(h, trials(1), -inf)
	long, _ := p.Forecast(h, trials(20), -inf)
	priced, _ := p.Forecast(h, cost(20), -inf)
	now := bestLoss(p, h)
	if !(long.Low < long.Median && long.Median < long.High && long.High <= now && long.Gain > short.Gain && short.Gain > 0) {
		t.Errorf("from %.3f, one more trial gives %+v, and twenty %+v", now, short, long)
	}
	if math.Abs(priced.Gain-long.Gain) > 0.3*long.Gain {
		t.Errorf("twenty trials gain %.3f, but their cost gains %.3f", long.Gain, priced.Gain)
	}
	for i, e := range long.Path[1:] {
		if e.Median > long.Path[i].Median {
			t.Errorf("the path rises: %+v", long.Path)
		}
	}
}

func TestTheBelievedTrialBeatsTheLuckiest(t *testing.T) {
	loss := bowl(0.3, 0.6)
	var lucky, believed, noise float64
	const seeds = 40
	for seed := range seeds {
		rng := rand.New(rand.NewPCG(uint64(seed), 1))
		p := newPlanner(t, continuous(2), Options{Strategy: "random", Seed: int64(seed)})
		h := mustStudy(t, p, trials(50), exactly(func(x []float64) float64 { return loss(x) + 0.1*rng.NormFloat64() }))
		s, err := p.Surface(h)
		if err != nil {
			t.Fatal(err)
		}
		lucky, believed, noise = lucky+loss(winner(p, h).X)/seeds, believed+loss(h.Finished[s.Believed].X)/seeds, noise+s.Noise/seeds
	}
	if believed > 0.7*lucky || math.Abs(noise-0.1) > 0.04 {
		t.Errorf("the true loss is %.3f at the believed trial and %.3f at the luckiest; the noise of 0.1 seems %.3f", believed, lucky, noise)
	}
}
