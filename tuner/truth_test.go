package tuner

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/searchspace"
)

func cube(n int) *searchspace.Space {
	var parameters []searchspace.Parameter
	for i := range n {
		parameters = append(parameters, searchspace.Float(fmt.Sprint("x", i), 0, 1))
	}
	return spaceOf(parameters...)
}

// on makes a trainer of a function of the point.
func on(space *searchspace.Space, train func(x []float64, trial *sdk.Trial) (float64, error)) sdk.Trainer {
	return trainerFunc(func(_ context.Context, trial *sdk.Trial) (float64, error) {
		x, _ := space.Point(trial.Params)
		return train(x, trial)
	})
}

func reportUpTo(t *testing.T, s *Study, last int) {
	trial := ask(t, s)
	for step := 1; step <= last && trial.Report(step, float64(trial.Number)) == nil; step++ { //nolint:revive // the condition does the work
	}
	must(t, s.Tell(trial.Number, Outcome{}))
}

func TestAStoppedTrialIsChargedByTheRealLength(t *testing.T) {
	for _, c := range []struct {
		steps    int
		complete []int
		share    float64
	}{{200, []int{10, 8}, 0.2}, {10, []int{10, 4}, 0.2}, {4, []int{20, 40}, 0.1}} {
		config := trials(9)
		config.Steps = c.steps
		s := open(t, line, config).follow(script{})
		for _, last := range c.complete {
			reportUpTo(t, s, last)
		}
		reportUpTo(t, s.follow(stopAt(2)), 9)
		equal(t, fmt.Sprint("the share under ", c), s.Result().Trials[2].Share, c.share)
	}
}

func TestEachTrialCanHaveItsOwnLength(t *testing.T) {
	config := kept(t, 9)
	config.StepsFrom, config.First = "epochs", []map[string]any{{"epochs": 4}, {"epochs": 20}}
	space := spaceOf(searchspace.Int("epochs", 2, 50))
	halfway := script{next: nil, stop: func(p planner.Trial) bool { return p.Curve[len(p.Curve)-1].Step >= 5000 }}
	result, _ := open(t, space, config).follow(halfway).Run(t.Context(), curves)
	for i, want := range []string{"4 2 0.5", "20 10 0.5"} {
		got := read(t, result.Config.Dir).Trials[i]
		equal(t, "the steps, reports and share", fmt.Sprint(got.Steps, len(got.Reports), got.Share), want)
	}
	fails(t, config.Validate(line), nil, `"epochs"`)
	fails(t, Config{StepsFrom: "x"}.Validate(line), nil, "whole number")
}

func TestATrialThatRanToItsEndIsCompleteThoughToldToStop(t *testing.T) {
	config := trials(1)
	config.Steps = 9
	result, err := open(t, line, config).follow(stopAt(1)).Run(t.Context(), trainerFunc(func(_ context.Context, trial *sdk.Trial) (float64, error) {
		_, _ = trial.Report(1, 2), trial.Report(2, 1)
		return 1, trial.Send(sdk.Event{Kind: sdk.EventFinished})
	}))
	must(t, err)
	equal(t, "the study", fmt.Sprint(states(result), result.Spent.Trials), "c1")
}

// Any two parameters, in any direction, may be what fills the memory.
func TestASmallWorkingRegionIsFound(t *testing.T) {
	space, rng := cube(6), rand.New(rand.NewPCG(1, 2))
	for seed := range 8 {
		axes, flip := rng.Perm(6), [2]float64{float64(seed % 2), float64(seed / 2 % 2)}
		result := run(t, space, on(space, func(x []float64, _ *sdk.Trial) (float64, error) {
			if a, b := math.Abs(flip[0]-x[axes[0]]), math.Abs(flip[1]-x[axes[1]]); a+b > 0.55 { // 15% of the space works
				return 0, errOOM
			}
			return x[axes[2]] - math.Abs(flip[0]-x[axes[0]]), nil
		}), Config{Budget: Budget{Trials: 30}, Seed: int64(seed), Strategy: Strategy{Name: "greedy", Effort: 0.3}})
		if got := states(result); len(got) != 30 || strings.Count(got, "c") < 12 {
			t.Errorf("with the seed %d, the states are %s", seed, got)
		}
	}
}

func TestAResumeDoesNotReplayItsFailures(t *testing.T) {
	config, space, seen := Config{Budget: Budget{Trials: 30}, Dir: t.TempDir()}, cube(3), map[string]bool{}
	for range 3 {
		_, err := Run(t.Context(), space, on(space, func(x []float64, _ *sdk.Trial) (float64, error) {
			seen[fmt.Sprint(x)] = true
			return 0, errOOM
		}), config)
		fails(t, err, ErrHalted)
	}
	equal(t, "the number of configurations", len(seen), 30)
}

func TestAFailingRegionIsNoBrokenSetUp(t *testing.T) {
	config := trials(40) // at random, so that most trials fail
	config.First = []map[string]any{{"x": 0.01}}
	result := run(t, line, on(line, func(x []float64, _ *sdk.Trial) (float64, error) {
		if x[0] > 0.02 {
			return 0, errOOM
		}
		return x[0], nil
	}), config)
	equal(t, "the reason", result.Reason, ReasonTrials)
}

func TestRetries(t *testing.T) {
	config, calls := kept(t, 2), 0
	config.Retries = 2
	run(t, line, trainerFunc(func(_ context.Context, trial *sdk.Trial) (float64, error) {
		trial.SetCost(1)
		if calls++; calls != 2 {
			return 0, errOOM
		}
		return 1, nil
	}), config)
	result := read(t, config.Dir)
	equal(t, "the study", fmt.Sprint(states(result), calls, result.Spent.Trials, result.Spent.Cost), "cf5 2 5")
}

func TestOneDearTrialDoesNotEndAStudy(t *testing.T) {
	for name, cost := range map[string]func(x float64, number int) float64{
		"a dear middle": func(x float64, _ int) float64 { return 1 + 119*x },
		"a cold start":  func(_ float64, number int) float64 { return map[bool]float64{true: 80, false: 2}[number == 1] },
	} {
		result := run(t, line, on(line, func(x []float64, trial *sdk.Trial) (float64, error) {
			trial.SetCost(cost(x[0], trial.Number))
			return (x[0] - 0.06) * (x[0] - 0.06), nil
		}), Config{Budget: Budget{Cost: 100}})
		if len(result.Trials) < 3 || result.Spent.Cost < 85 || result.Spent.Cost > 110 {
			t.Errorf("with %s, %d trials cost %v", name, len(result.Trials), result.Spent.Cost)
		}
	}
}

func TestAChangedInputIsStaleUnlessTheJournalHasNone(t *testing.T) {
	config := kept(t, 2)
	run(t, line, bowl, config)
	config.Inputs = map[string]string{"the script train.py": "a"}
	run(t, line, bowl, config)
	config.Inputs = map[string]string{"the script train.py": "b"}
	_, err := Open(line, config)
	fails(t, err, ErrStale, "the script train.py has changed")
}

func TestASuspensionIsNotTheTrialsTime(t *testing.T) {
	var expired atomic.Bool
	l := &limit{length: time.Hour, expire: func() { expired.Store(true) }}
	l.start(0)
	defer l.stop()
	l.mu.Lock()
	l.looked = l.looked.Add(-2 * time.Hour)
	l.mu.Unlock()
	l.look()
	equal(t, "that the limit was reached", expired.Load(), false)
}

func TestADeletedFolderEndsTheRun(t *testing.T) {
	config := kept(t, 9)
	result, err := Run(t.Context(), line, trainerFunc(func(_ context.Context, trial *sdk.Trial) (float64, error) {
		if trial.Number == 2 {
			must(t, os.RemoveAll(config.Dir))
		}
		return 0.125, nil
	}), config)
	fails(t, err, journal.ErrGone, "trial 2 gave 0.125")
	equal(t, "the trials", fmt.Sprint(len(result.Trials), exists(config.Dir)), "2 false")
}

func TestHoldingAnIdleParameterConstantKeepsTheStudy(t *testing.T) {
	space, config := cube(3), Config{Budget: Budget{Trials: 25}, Dir: t.TempDir()}
	best := run(t, space, on(space, func(x []float64, _ *sdk.Trial) (float64, error) {
		return (x[0]-0.3)*(x[0]-0.3) + (x[1]-0.7)*(x[1]-0.7), nil
	}), config).Best
	free := func(i int) searchspace.Parameter { return searchspace.Float(fmt.Sprint("x", i), 0, 1) }

	result, err := Preview(spaceOf(searchspace.Const("x0", 0.9), free(1), free(2)), config)
	must(t, err)
	equal(t, "the best with a parameter that matters held", result.Best, nil)

	idle := spaceOf(free(0), free(1), searchspace.Const("x2", 0.123))
	result, err = Preview(idle, config)
	must(t, err)
	equal(t, "the best in a preview", result.Best.Number, best.Number)
	for range 2 {
		must(t, open(t, idle, config).Close())
		equal(t, "the best after a resume", read(t, config.Dir).Best.Number, best.Number)
	}
}

func TestForecastsArePossibleAndGrowWithTheBudget(t *testing.T) {
	space := cube(3)
	for seed, c := range []struct {
		metric   Metric
		stated   *Bound
		possible Bound
		optimum  float64
	}{
		{Metric{Name: "val_acc", Goal: Maximize}, nil, Between(0, 1), 0.999},
		{Metric{Name: "Acc@1", Goal: Maximize}, nil, Between(0, 100), 99.9},
		{Metric{Name: "cross_entropy"}, nil, AtLeast(0), 0.001},
		{Metric{Name: "score"}, new(AtLeast(5)), AtLeast(5), 5.001},
	} {
		result := run(t, space, on(space, func(x []float64, trial *sdk.Trial) (float64, error) {
			trial.SetCost(1 + x[2])
			return c.optimum + c.metric.signed(max(c.optimum, 1)*((x[0]-0.4)*(x[0]-0.4)+(x[1]-0.7)*(x[1]-0.7)/2)), nil
		}), Config{Budget: Budget{Trials: 8}, Metric: c.metric, Range: c.stated, Seed: int64(seed)})
		forecast := func(more Budget) Forecast {
			f, err := result.Forecast(more)
			must(t, err)
			return f
		}
		var before Forecast
		for n := 1; n < 60; n += 1 + n/3 {
			f := forecast(Budget{Trials: n})
			worse := func(a, b float64) bool { return n > 1 && c.metric.signed(a) > c.metric.signed(b) }
			if f.Low < c.possible.Min || f.High > c.possible.Max || f.Gain < before.Gain || worse(f.Low, before.Low) || worse(f.Median, before.Median) || worse(f.High, before.High) {
				t.Errorf("%s: %d trials give %v, after %v", c.metric.Name, n, f.Estimate, before.Estimate)
			}
			before = f
		}
		equal(t, "the forecast under two limits", forecast(Budget{Trials: 50, Cost: 3}).Estimate, forecast(Budget{Cost: 3}).Estimate)
		equal(t, "the gain when no trial is affordable", forecast(Budget{Trials: 50, Cost: 0.1}).Gain < 1e-12, true)

		model, err := result.Model()
		must(t, err)
		for _, e := range model.Predict([]searchspace.Params{space.At([]float64{0.4, 0.7, 0}), space.At([]float64{0.3, 0.9, 1})}) {
			equal(t, "that a prediction is possible", c.possible.Min <= e.Low && e.High <= c.possible.Max, true)
		}
	}
}
