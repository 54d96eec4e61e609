package planner

import (
	"errors"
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
		failures := overSeeds(t, 3, continuous(3), Options{Effort: 0.5}, trials(30), train, func(p *Planner, h History) float64 {
			loss = max(loss, bestLoss(p, h))
			return share(failed)(p, h)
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
	opts := Options{Bounds: []Bound{{-inf, math.Exp(6 * 0.25)}}, Effort: 0.5}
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
	for _, budget := range []func(float64) Budget{cost, func(s float64) Budget { return Budget{inf, inf, s} }} {
		p := newPlanner(t, continuous(2), Options{Slots: 4})
		h.Left = budget(30)
		if x, err := p.Next(h); err != nil || 10*math.Pow(10, x[0]) > 33 {
			t.Errorf("with %v left it chose %.2f, %v", h.Left, x, err)
		}
		h.Left = budget(3)
		if x, err := p.Next(h); !errors.Is(err, ErrUnaffordable) {
			t.Errorf("with %v left it chose %.2f, %v", h.Left, x, err)
		}
	}
}

func TestRunningTrialsUseUpBoldness(t *testing.T) {
	var h History
	for _, x := range gptest.Points(rand.New(rand.NewPCG(1, 1)), 30, 2) {
		h.Finished = append(h.Finished, Trial{X: x, State: Complete, Loss: x[0], Cost: 1})
		h.Running = append(h.Running, Trial{X: []float64{x[1], x[0]}})
	}
	for _, budget := range []func(float64) Budget{trials, cost} {
		boldness := func(left float64) float32 {
			h.Left = budget(left)
			return newPlanner(t, continuous(2), Options{Slots: 32}).decision(h).model().boldness()
		}
		if last, early := boldness(31), boldness(61); last > 1e-3 || early < 1 {
			t.Errorf("with 30 running, boldness is %v for the last trial and %v with 31 to start", last, early)
		}
	}
}

const steps = 30

// curves makes a trainer of the loss after a share of the training.
func curves(loss func(x []float64, done float64) float64) trainer {
	return func(x []float64) Trial {
		t := Trial{State: Complete, Cost: 1}
		for step := 1; step <= steps; step++ {
			t.Loss = loss(x, float64(step)/steps)
			t.Curve = append(t.Curve, Report{Step: step, Loss: t.Loss})
		}
		return t
	}
}

// Stopping must pay where first steps tell, and do no real harm where they are noisy or mislead.
func TestEarlyStopping(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	final := func(x []float64) float64 { return 0.2 + bowl(0.2, 0.7, 0.35, 0.8, 0.3)(x) }
	for name, c := range map[string]struct {
		loss  func(x []float64, done float64) float64
		ratio float64 // the most regret, against running every trial in full
	}{
		"telling starts": {func(x []float64, done float64) float64 { return final(x) + math.Exp(-6*done) - math.Exp(-6) }, 0.6},
		"noisy curves": {func(x []float64, done float64) float64 {
			return final(x) + math.Exp(-6*done) - math.Exp(-6) + 0.1*rng.NormFloat64()*(1-done)
		}, 1.2},
		"the best start slowest": {func(x []float64, done float64) float64 { return final(x) + (1-done)*(1-done)*(2.5-2*final(x)) }, 1.2},
	} {
		opts := Options{Strategy: "greedy", Effort: 0.3}
		full := overSeeds(t, 24, continuous(5), opts, trials(10), exactly(func(x []float64) float64 { return curves(c.loss)(x).Loss }), bestLoss) - 0.2
		if got := overSeeds(t, 24, continuous(5), opts, trials(10), curves(c.loss), bestLoss) - 0.2; got > c.ratio*full {
			t.Errorf("%s: regret is %.4f with early stopping, and %.4f without", name, got, full)
		}
	}
}

func TestStartUpIsNotMultiplied(t *testing.T) {
	h := History{Steps: 50}
	for i, step := range []int{50, 50, 1, 2, 1, 8, 1, 1} {
		trial := Trial{X: []float64{float64(i) / 8}, State: Stopped, Loss: 1, Cost: 10 + 0.2*float64(step), Curve: []Report{{Step: step, Loss: 1}}}
		if step == 50 {
			trial.State = Complete
		}
		h.Finished = append(h.Finished, trial)
	}
	if got := h.inFull(h.Finished[2], costOf, h.overhead(costOf)); math.Abs(got-20) > 1 {
		t.Errorf("a trial stopped after its first step would cost %.1f in full, want 20", got)
	}
}

func TestNothingIsStoppedWithoutSteps(t *testing.T) {
	p := newPlanner(t, continuous(1), Options{})
	train := curves(func(x []float64, done float64) float64 { return x[0] - done })
	h := History{Left: trials(20)}
	for _, x := range []float64{0.1, 0.2, 0.3, 0.4} {
		trial := train([]float64{x})
		trial.X = []float64{x}
		h.Finished = append(h.Finished, trial)
	}
	for _, h.Steps = range []int{0, steps} {
		stops, hopeless := false, train([]float64{1}).Curve
		for step := 1; step < steps; step++ {
			h.Running = []Trial{{X: []float64{1}, Curve: hopeless[:step]}}
			stops = stops || p.ShouldStop(h, 0)
		}
		if stops != (h.Steps > 0) {
			t.Errorf("with %d steps, that a hopeless trial stops is %v", h.Steps, stops)
		}
	}
}

func TestForecast(t *testing.T) {
	p := newPlanner(t, continuous(4), Options{})
	h, _ := study(p, trials(10), exactly(bowl(0.2, 0.7, 0.35, 0.9)))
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
	const seeds = 20
	for seed := range seeds {
		rng := rand.New(rand.NewPCG(uint64(seed), 1))
		p := newPlanner(t, continuous(2), Options{Strategy: "random", Seed: int64(seed)})
		h, _ := study(p, trials(50), exactly(func(x []float64) float64 { return loss(x) + 0.1*rng.NormFloat64() }))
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
