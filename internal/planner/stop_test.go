package planner

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/foretune/foretune/internal/gp/gptest"
)

const steps = 30

// curves makes a trainer of the loss after a share of the training.
func curves(loss func(x []float64, done float64) float64) trainer {
	return func(x []float64) Trial {
		t := Trial{X: x, State: Complete, Cost: 1}
		for step := 1; step <= steps; step++ {
			t.Loss = loss(x, float64(step)/steps)
			t.Curve = append(t.Curve, Report{Step: step, Loss: t.Loss})
		}
		return t
	}
}

// until returns a trial as it was after a step.
func until(t Trial, step int, state State) Trial {
	return Trial{X: t.X, State: state, Curve: t.Curve[:step], Loss: t.Curve[step-1].Loss, Cost: t.Cost * float64(step) / steps}
}

// stopsAt returns the step at which a trial would be stopped, or 0.
func stopsAt(p *Planner, h History, t Trial) int {
	for step := 1; step < steps; step++ {
		if h.Running = []Trial{until(t, step, Running)}; p.ShouldStop(h, 0) {
			return step
		}
	}
	return 0
}

// after returns a study in which so many random trials have run in full.
func after(n int, train trainer) History {
	h := History{Left: trials(20), Steps: steps}
	for _, x := range gptest.Points(rand.New(rand.NewPCG(1, 1)), n, 1) {
		h.Finished = append(h.Finished, train(x))
	}
	return h
}

// rough has a loss that no process can predict, and that the first step gives away.
var rough = curves(func(x []float64, done float64) float64 { return math.Sin(1e4*x[0]) - done })

// at returns one of rough's trials, with about the given final loss.
func at(loss float64) Trial {
	return curves(func(_ []float64, done float64) float64 { return loss + 1 - done })([]float64{0.5 + loss/100})
}

// Stopping must pay where first steps tell, and do no real harm where they are noisy or mislead.
func TestEarlyStopping(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	final := func(x []float64) float64 { return 0.2 + bowl(0.2, 0.7, 0.35, 0.8, 0.3)(x) }
	const seeds = 60
	opts := Options{Strategy: "greedy", Effort: 0.3}
	full := overSeeds(t, seeds, continuous(5), opts, trials(10), exactly(final), bestLoss) - 0.2
	for _, c := range []struct {
		name  string
		loss  func(x []float64, done float64) float64
		ratio float64 // the most regret, against running every trial in full
		stops float64 // the least share of runs that are stopped
	}{
		{"telling starts", func(x []float64, done float64) float64 { return final(x) + math.Exp(-6*done) - math.Exp(-6) }, 0.6, 0.5},
		{"noisy curves", func(x []float64, done float64) float64 {
			return final(x) + math.Exp(-6*done) - math.Exp(-6) + 0.1*rng.NormFloat64()*(1-done)
		}, 1.2, 0.3},
		{"the best start slowest", func(x []float64, done float64) float64 { return final(x) + (1-done)*(1-done)*(2.5-2*final(x)) }, 1.2, 0.1},
	} {
		stops := 0.0
		got := overSeeds(t, seeds, continuous(5), opts, trials(10), curves(c.loss), func(p *Planner, h History) float64 {
			stops += share(stopped)(p, h) / seeds
			return bestLoss(p, h)
		}) - 0.2
		if got > c.ratio*full || stops < c.stops {
			t.Errorf("%s: regret is %.4f with %.0f%% of runs stopped, and %.4f with none", c.name, got, 100*stops, full)
		}
	}
}

// A long warm-up looks worst for half of the run, and wins.
func TestALateWinnerIsFound(t *testing.T) {
	train := curves(func(x []float64, done float64) float64 {
		return bowl(0.4)(x) - x[1]/5 + 2*math.Exp(-12*max(done-x[1]/2, 0))
	})
	if got, least := overSeeds(t, 4, continuous(2), Options{}, trials(15), train, bestLoss), train([]float64{0.4, 1}).Loss; got > least+0.01 {
		t.Errorf("the best loss is %.3f, and %.3f is possible", got, least)
	}
}

func TestFirstStepsThatSayNothingStopLittle(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	train := curves(func(x []float64, done float64) float64 {
		if done < 1 {
			return rng.NormFloat64()
		}
		return bowl(0.2, 0.7, 0.35)(x)
	})
	complete := overSeeds(t, 6, continuous(3), Options{Effort: 0.5}, trials(20), train, func(p *Planner, h History) float64 {
		return (1 - share(stopped)(p, h)) * float64(len(h.Finished))
	})
	if complete < 15 {
		t.Errorf("a budget of 20 completed only %.1f trials", complete)
	}
}

func TestAHopelessTrialStopsAndAWinnerDoesNot(t *testing.T) {
	for _, strategy := range []string{"rollout", "greedy", "lam2016", "random"} {
		for _, fixed := range []*FixedModel{nil, {Kernel: "matern52", Lengthscale: 0.001, Variance: 1, Noise: 1e-3}} {
			p, h := newPlanner(t, continuous(1), Options{Strategy: strategy, Fixed: fixed}), after(30, rough)
			diverged := curves(func([]float64, float64) float64 { return math.NaN() })([]float64{0.4})
			if got := []int{stopsAt(p, h, at(0)), stopsAt(p, h, diverged), stopsAt(p, h, at(-2.5))}; !slices.Equal(got, []int{1, 1, 0}) {
				t.Errorf("%s, with model %v: a hopeless trial, a diverged one and a winner stop at %v", strategy, fixed, got)
			}
		}
	}
}

func TestWhenNothingIsStopped(t *testing.T) {
	for name, change := range map[string]func(*History, *Options){
		"without steps":               func(h *History, _ *Options) { h.Steps = 0 },
		"with one trial complete":     func(h *History, _ *Options) { h.Finished = h.Finished[:1] },
		"in the last trial":           func(h *History, _ *Options) { h.Left = trials(1) },
		"in the last that cost buys":  func(h *History, _ *Options) { h.Left = Budget{Trials: 100, Cost: 1, Seconds: inf} },
		"in the last of a large cost": func(h *History, _ *Options) { h.Left = Budget{Trials: 1, Cost: 100, Seconds: inf} },
		"while none is within bounds": func(_ *History, o *Options) { o.Bounds = []Bound{{Min: 0, Max: 1}} },
	} {
		h, opts := after(8, rough), Options{}
		change(&h, &opts)
		if step := stopsAt(newPlanner(t, continuous(1), opts), h, at(0)); step != 0 {
			t.Errorf("%s, a trial stops at step %d", name, step)
		}
	}
}

func TestTheLastTrialFinishesTheBestThatWasStopped(t *testing.T) {
	h := after(30, rough)
	h.Left = trials(1)
	h.Finished = append(h.Finished, until(at(0), 5, Stopped), until(at(-2.5), 5, Stopped), until(at(-0.5), 2, Stopped))
	for _, strategy := range []string{"rollout", "greedy", "lam2016"} {
		if move := next(t, newPlanner(t, continuous(1), Options{Strategy: strategy}), h); move.Return != 32 || !slices.Equal(move.X, h.Finished[31].X) {
			t.Errorf("%s makes the move %+v", strategy, move)
		}
	}
	again := until(at(-2.5), 5, Running)
	again.Return = 32
	for name, change := range map[string]func(*History){
		"is closed":  func(h *History) { h.Finished[31].Closed = true },
		"is running": func(h *History) { h.Running = []Trial{again} },
		"has failed": func(h *History) { h.Finished = append(h.Finished, Trial{X: again.X, State: Failed, Return: 32}) },
		"has a trainer that cannot run a trial twice": func(h *History) {
			for _, i := range []int{30, 32} {
				run := h.Finished[i]
				run.Return, run.Futile, run.Closed = i+1, true, true
				h.Finished = append(h.Finished, run)
			}
		},
	} {
		changed := h
		changed.Finished = slices.Clone(h.Finished)
		change(&changed)
		if move := next(t, newPlanner(t, continuous(1), Options{}), changed); move.Return == 32 {
			t.Errorf("it returns to a trial that %s", name)
		}
	}
}

func TestTheForecastCountsOnStopping(t *testing.T) {
	h := after(12, rough)
	h.Finished = slices.DeleteFunc(h.Finished, func(t Trial) bool { return t.Loss < -1.5 })
	gain := func(steps int) float64 {
		h.Steps = steps
		f, err := newPlanner(t, continuous(1), Options{}).Forecast(h, trials(3), -inf)
		if err != nil {
			t.Fatal(err)
		}
		return f.Gain
	}
	if with, without := gain(steps), gain(0); with < 1.3*without {
		t.Errorf("three trials' budget gains %.3f with steps, and %.3f without", with, without)
	}
}

func TestAnyCurvesGiveSoundMoves(t *testing.T) {
	losses := rapid.SampledFrom([]float64{0, 0.3, 1, 1, -3, 1e-300, 1e308, -1e308, math.NaN(), inf})
	rapid.Check(t, func(rt *rapid.T) {
		opts := Options{Strategy: rapid.SampledFrom([]string{"rollout", "greedy", "lam2016"}).Draw(rt, "strategy"), Effort: 0.05, Horizon: 1}
		h, err := study(newPlanner(t, cube{axes: []Axis{{Levels: 9}}}, opts), trials(30), func([]float64) Trial {
			trial := Trial{State: Complete}
			for step := 1; step <= 6; step++ {
				trial.Loss = losses.Draw(rt, "loss")
				trial.Curve = append(trial.Curve, Report{Step: step, Loss: trial.Loss})
			}
			return trial
		})
		complete := map[string]int{}
		for _, run := range h.Finished {
			if run.State == Complete {
				complete[fmt.Sprint(run.X)]++
			}
		}
		if len(complete) != 9 || len(slices.DeleteFunc(h.Finished, stopped)) != 9 || !errors.Is(err, ErrExhausted) {
			rt.Fatalf("it completed %v, and ended with %v", complete, err)
		}
	})
}
