package surrogate

import (
	"math"
	"slices"
	"testing"

	"github.com/foretune/foretune/internal/gp"
)

var inf = math.Inf(1)

func newModel() *Model {
	effort := gp.Effort{Samples: 2, Sweeps: 2}
	return &Model{Axes: make([]gp.Axis, 1), Prior: &gp.LossPrior, Slots: 1, Effort: func(int) gp.Effort { return effort }, AuxiliaryEffort: effort}
}

// run returns a trial of 50 steps that got so far, reporting at a stride.
func run(x float64, reached, stride int) Trial {
	t := Trial{X: []float64{x}, State: Stopped}
	for step := stride; step <= reached; step += stride {
		t.Loss = x + 1/float64(step)
		t.Curve = append(t.Curve, Report{step, t.Loss})
	}
	if reached == 50 {
		t.State = Complete
	}
	return t
}

func TestRungsAreStepsThatTheTrainerReports(t *testing.T) {
	for stride, want := range map[int][]int{1: {1, 3, 8, 20, 50}, 5: {5, 10, 20, 50}, 25: {25, 50}, 50: {50}} {
		h := History{Steps: 50, Finished: []Trial{{X: []float64{0}, State: Complete}, run(0.1, 50, stride)}}
		if got := h.Rungs(); len(got) != 1 {
			t.Errorf("with one curve, the rungs are %v", got)
		}
		h.Finished = append(h.Finished, run(0.2, 50, stride))
		if got := h.Rungs(); !slices.Equal(got, want) {
			t.Errorf("with a report each %d steps, the rungs are %v, want %v", stride, got, want)
		}
	}
}

// An overhead of a half in cost, and none in trials.
func startingUp() History {
	h := History{Steps: 50}
	for i, step := range []int{50, 50, 1, 2, 1, 8, 1, 1} {
		t := run(float64(i)/8, step, 1)
		t.Cost = 10 + 0.2*float64(step)
		h.Finished = append(h.Finished, t)
	}
	return h
}

func TestStartUpIsNotMultiplied(t *testing.T) {
	h := startingUp()
	if got := h.inFull(&h.Finished[2], costOf, h.overhead(costOf)); math.Abs(got-20) > 1 {
		t.Errorf("a trial stopped after its first step would cost %.1f in full, want 20", got)
	}
}

func TestStopsArePricedInTheScarcestBudget(t *testing.T) {
	for left, want := range map[Budget][2]float64{{10, 1000, inf}: {10, 0}, {100, 100, inf}: {5, 0.5}} {
		h := startingUp()
		h.Left = left
		if c := newModel().Believe(h).Costs; math.Abs(c.Full-want[0]) > 0.1 || c.Overhead != want[1] {
			t.Errorf("with %v left, %.1f trials are, with an overhead of %v; want %v", left, c.Full, c.Overhead, want)
		}
	}
}

func TestAddedResultsSpendNothing(t *testing.T) {
	h := History{Left: Budget{30, 60, inf}}
	for i := range 500 {
		h.Finished = append(h.Finished, Trial{X: []float64{float64(i) / 500}, State: Complete, Cost: 3})
	}
	if c := newModel().Believe(h).Costs; math.Abs(c.Full-20) > 1e-6 {
		t.Errorf("the budget buys %v trials", c.Full)
	}
}

func TestThePriceOfAReturnIsLearned(t *testing.T) {
	for from, want := range map[int]float64{0: 1, 8: 0, 6: 0.25} {
		h, again := startingUp(), run(5.0/8, 20, 1)
		if redo, _ := h.returns(); redo != 1 {
			t.Errorf("before any return, one is expected to repeat %v", redo)
		}
		again.Return, again.From = 6, from
		h.Finished = append(h.Finished, again)
		b := newModel().Results(h)
		if redo, _ := h.returns(); redo != want || len(b.Known) != 8 {
			t.Errorf("after a return from step %d of 8, one is expected to repeat %v, and %d trials are known", from, redo, len(b.Known))
		}
	}
}

// Low values of x start worst and end best, which only the complete trials show.
func TestTheCurveModelSeesConfigurations(t *testing.T) {
	crossing := func(x float64, reached int) Trial {
		trial := run(x, reached, 1)
		for i := range trial.Curve {
			done := float64(i+1) / 50
			trial.Loss = x*done + 3*(1-x)*(1-done)*(1-done)
			trial.Curve[i].Loss = trial.Loss
		}
		return trial
	}
	h := History{Steps: 50}
	for _, x := range []float64{0.2, 0.35, 0.5, 0.65, 0.8} {
		h.Finished = append(h.Finished, crossing(x, 50))
	}
	h.Finished = append(h.Finished, crossing(0.27, 3), crossing(0.72, 3))
	b := newModel().Results(h)
	for j, o := range b.Known {
		for _, s := range b.Samples {
			if got := s.Warp.Invert(float64(s.Value(j))); math.Abs(got-o.X[0]) > 0.1 {
				t.Errorf("the trial at %v is expected to end at %.2f", o.X[0], got)
			}
		}
	}
}

func TestBeliefsDoNotDependOnEarlierCalls(t *testing.T) {
	h, used := startingUp(), newModel()
	h.Left = Budget{inf, 1e4, inf}
	for i := range 45 {
		h.Finished = append(h.Finished, run(float64(i)/45+0.001, 1+i%9, 1))
		used.Believe(h)
	}
	a, b := used.Believe(h), newModel().Believe(h)
	for j := range a.Known {
		if a.Samples[0].Value(j) != b.Samples[0].Value(j) {
			t.Fatalf("trial %d is expected to end at %v, and by a new model at %v", j, a.Samples[0].Value(j), b.Samples[0].Value(j))
		}
	}
}

func TestALargeStudyKeepsItsBestEligibleTrialAndSomeCurves(t *testing.T) {
	h, m := History{Steps: 50, Left: Budget{10, inf, inf}}, newModel()
	m.Bounds = []Bound{{0, 1}}
	for i := range 2000 {
		trial := Trial{X: []float64{float64(i) / 2000}, State: Complete, Loss: -1, Metrics: []float64{2}}
		if i < 2 {
			trial = run(0.5+float64(i)/7, 50, 1)
			trial.Metrics = []float64{float64(2 * i)}
		}
		h.Finished = append(h.Finished, trial)
	}
	b := m.Believe(h)
	if best := b.Incumbents(); len(b.Known) != MostKnown || len(best) != 1 || b.Known[best[0]].Index != 0 || len(b.Samples[0].Reveals) != 5 {
		t.Errorf("%d trials are known, and the incumbents are %v", len(b.Known), best)
	}
}
