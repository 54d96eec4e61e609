package tuner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/internal/study"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/searchspace"
)

func TestBadSettingsAreNamedBeforeAnythingIsWritten(t *testing.T) {
	for want, spoil := range map[string]func(*Config){
		"budget is empty":     func(c *Config) { c.Budget = Budget{} },
		"-1 trials":           func(c *Config) { c.Budget.Trials = -1 },
		"cost budget is NaN":  func(c *Config) { c.Budget.Cost = math.NaN() },
		"time budget is -1s":  func(c *Config) { c.Budget.Time = -time.Second },
		`goal is "up"`:        func(c *Config) { c.Metric.Goal = "up" },
		`summary is "mode"`:   func(c *Config) { c.Metric.Summary = "mode" },
		"parallel is 1000000": func(c *Config) { c.Parallel = 1e6 },
		"steps is -2":         func(c *Config) { c.Steps = -2 },
		"timeout is -1s":      func(c *Config) { c.Timeout = -time.Second },
		"target is +Inf":      func(c *Config) { c.Stop.Target = new(math.Inf(1)) },
		"gain is -1":          func(c *Config) { c.Stop.MinGain = -1 },
		"resume is 7":         func(c *Config) { c.Resume = 7 },
		`bound on "size"`:     func(c *Config) { c.Bounds = map[string]Bound{"size": Between(2, 1)} },
		"configuration 1":     func(c *Config) { c.First = []map[string]any{{"x": 7}} },
		`"tpe"`:               func(c *Config) { c.Strategy.Name = "tpe" },
	} {
		config := kept(t, 1)
		spoil(&config)
		result, err := Run(t.Context(), line, bowl, config)
		fails(t, err, nil, want)
		if result.Best != nil || exists(config.Dir) {
			t.Errorf("%s: the study began", want)
		}
	}
	must(t, Config{}.Validate(line))
	fails(t, Config{}.Validate(nil), nil, "space is nil")
}

func TestNoConfigurationRunsTwice(t *testing.T) {
	kind := searchspace.Choice("kind", "a", "b")
	space := spaceOf(kind, searchspace.Int("depth", 1, 5).When(kind.Is("a")))
	for _, strategy := range []string{"rollout", "greedy", "random"} {
		config := Config{Budget: Budget{Trials: 50}, Strategy: Strategy{Name: strategy}, First: []map[string]any{{"kind": "b"}, {"depth": 2}}}
		s := open(t, space, config)
		must(t, s.Add(map[string]any{"kind": "a", "depth": 2}, lossOf(9)))
		play(t, s, Outcome{Err: errOOM})
		for i := range 3 {
			play(t, s, lossOf(float64(i)))
		}
		last := ask(t, s)
		fails(t, refusal(s), ErrWait, string(ReasonExhausted))
		must(t, s.Tell(last.Number, lossOf(5)))
		fails(t, refusal(s), ErrDone, string(ReasonExhausted))

		seen := map[string]bool{}
		for _, trial := range s.Result().Trials {
			seen[trial.Params.String()] = true
		}
		equal(t, "the number of configurations", len(seen), 6)
		equal(t, "the reason", s.Result().Reason, ReasonExhausted)
	}
}

func TestAFaultyPlannerNeitherRepeatsATrialNorEndsTheStudy(t *testing.T) {
	for _, fault := range []error{nil, errors.New("the factorisation failed")} {
		s := open(t, line, trials(5)).follow(script{next: func(planner.History) ([]float64, error) { return []float64{0.5}, fault }})
		result, err := s.Run(t.Context(), bowl)
		must(t, err)
		seen := map[float64]bool{}
		for _, trial := range result.Trials {
			seen[x.Get(trial.Params)] = true
		}
		equal(t, "the number of configurations", len(seen), 5)
	}
}

func TestARangeOfTwoNumbersIsUsedUp(t *testing.T) {
	result := run(t, spaceOf(searchspace.Float("x", 1, math.Nextafter(1, 2))), bowl, trials(10))
	equal(t, "the states", states(result), "cc")
	equal(t, "the reason", result.Reason, ReasonExhausted)
}

func TestConcurrentAsksGetTheirOwnPointsAndSlots(t *testing.T) {
	s := open(t, spaceOf(searchspace.Int("n", 1, 16)), trials(16))
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() { _ = refusal(s) })
	}
	group.Wait()
	points, slots, ids := map[string]bool{}, map[int]bool{}, map[string]bool{}
	for _, trial := range s.Result().Trials {
		points[trial.Params.String()], slots[trial.Slot], ids[trial.ID] = true, true, true
	}
	equal(t, "points, slots and IDs", [3]int{len(points), len(slots), len(ids)}, [3]int{16, 16, 16})
}

func TestThePlannerSeesRunningTrialsAndALossToMinimise(t *testing.T) {
	config := trials(10)
	config.Steps, config.Metric, config.Budget.Cost = 4, Metric{"accuracy", Maximize, SummaryBest}, 100
	config.Bounds = map[string]Bound{"size": AtMost(5), "latency": AtMost(5)}
	s := open(t, line, config)
	for range 2 {
		trial := ask(t, s)
		for step, accuracy := range []float64{0.5, 0.75, 0.25} {
			must(t, trial.Report(step+1, accuracy))
		}
		trial.SetMetric("size", 3)
		trial.SetCost(7)
	}
	must(t, s.Tell(1, Outcome{Metrics: map[string]float64{"latency": 2}}))

	var h planner.History
	s.follow(script{next: func(seen planner.History) ([]float64, error) { h = seen; return []float64{0.5}, nil }})
	ask(t, s)
	show := func(p planner.Trial) string { return fmt.Sprint(p.State, p.Cost, p.Curve, p.Metrics) }
	equal(t, "the finished trial", show(h.Finished[0]), "1 7 [{1 -0.5} {2 -0.75} {3 -0.75}] [2 3]")
	equal(t, "its loss", h.Finished[0].Loss, -0.75)
	equal(t, "the running trial", show(h.Running[0]), "0 7 [{1 -0.5} {2 -0.75} {3 -0.75}] [NaN 3]")
	equal(t, "what is left", h.Left, planner.Budget{Trials: 9, Cost: 93, Seconds: math.Inf(1)})
}

func TestNothingWaitsForADecision(t *testing.T) {
	config := kept(t, 3)
	config.Steps = 5
	s := open(t, line, config)
	trial := ask(t, s)
	thinking, finish := make(chan bool), make(chan bool)
	s.follow(script{next: func(planner.History) ([]float64, error) { close(thinking); <-finish; return []float64{0.5}, nil }})
	asked := make(chan error)
	go func() { asked <- refusal(s) }()
	<-thinking

	must(t, trial.Report(1, 0.5))
	must(t, s.Tell(trial.Number, Outcome{}))
	must(t, s.Add(map[string]any{"x": 0.5}, lossOf(1))) // the very point that is being chosen
	close(finish)
	must(t, <-asked)
	if params := s.Result().Trials[2].Params; x.Get(params) == 0.5 {
		t.Errorf("%v ran, though it had just been added", params)
	}
}

func TestLossIsTheValueReturnedElseTheLastReportOrElseTheBest(t *testing.T) {
	nan := math.NaN()
	for _, c := range []struct {
		metric   Metric
		reports  []float64
		returned *float64
		want     float64
	}{
		{Metric{}, []float64{3, 1, 2}, new(7.0), 7},
		{Metric{}, []float64{3, 1, 2}, nil, 2},
		{Metric{Summary: SummaryBest}, []float64{3, 1, 2}, new(0.5), 1},
		{Metric{Summary: SummaryBest}, []float64{nan, 1, math.Inf(-1)}, nil, 1},
		{Metric{Summary: SummaryBest}, nil, new(7.0), 7},
		{Metric{Summary: SummaryBest, Goal: Maximize}, []float64{2, 3, 1}, nil, 3},
	} {
		config := trials(1)
		config.Metric, config.Steps = c.metric, 10
		s := open(t, line, config).follow(script{})
		trial := ask(t, s)
		for i, loss := range c.reports {
			must(t, trial.Report(i+1, loss))
		}
		must(t, s.Tell(1, Outcome{Loss: c.returned}))
		got := s.Result().Trials[0]
		equal(t, fmt.Sprint(c), fmt.Sprint(got.State, got.Loss, got.Share), fmt.Sprint(Complete, c.want, 1))
	}
}

func TestLateAndRepeatedCallsAreHarmless(t *testing.T) {
	s := open(t, line, kept(t, 2))
	trial := ask(t, s)
	for _, r := range []Report{{1, 9}, {3, 7}, {3, 6}, {2, 8}, {1, 5}} {
		must(t, trial.Report(r.Step, r.Loss))
	}
	must(t, s.Tell(1, Outcome{}))
	before := story(s.Result())
	says(t, before, " 6 1 [{1 5} {2 8} {3 6}]")
	must(t, errors.Join(s.Tell(1, lossOf(0)), s.Tell(1, Outcome{Err: errOOM}), trial.Report(4, 0)))
	trial.SetMetric("late", 1)
	equal(t, "the study", story(s.Result()), before)
	must(t, errors.Join(s.Close(), s.Close(), s.Tell(1, lossOf(0))))
	fails(t, refusal(s), errClosed)
}

func TestBadCallsAreNamedAndChangeNothing(t *testing.T) {
	s := open(t, line, trials(2))
	ask(t, s)
	before := story(s.Result())
	report := func(trial, step int, outcome Outcome) error { _, err := s.Report(trial, step, outcome); return err }
	junk := map[string]float64{}
	for i := range study.MaxMetrics + 1 {
		junk[fmt.Sprint(i)] = 1
	}
	fails(t, s.Tell(2, lossOf(1)), nil, "no trial 2")
	fails(t, s.Tell(1, Outcome{}), nil, "trial 1", "needs a loss")
	fails(t, s.Tell(1, Outcome{Loss: new(1.0), Cost: new(-1.0)}), nil, "trial 1", "cost is -1")
	fails(t, s.Tell(1, Outcome{Loss: new(1.0), Metrics: junk}), nil, "limit of 1000")
	fails(t, report(1, 0, lossOf(1)), nil, "steps count from 1")
	fails(t, report(1, 1, Outcome{}), nil, "without a loss")
	fails(t, s.Add(map[string]any{"x": 2}, lossOf(1)), nil, "x")
	fails(t, s.Add(map[string]any{"x": 1}, Outcome{}), nil, "needs a loss")
	equal(t, "the study", story(s.Result()), before)
}

func TestALongFailureKeepsBothEnds(t *testing.T) {
	s := open(t, line, trials(1))
	play(t, s, Outcome{Err: errors.New("exit 1" + strings.Repeat("é", 1<<20) + "out of memory")})
	text := s.Result().Trials[0].Error
	if len(text) > study.MaxError+20 || !strings.HasPrefix(text, "exit 1") || !strings.HasSuffix(text, "out of memory") {
		t.Errorf("kept %d bytes: %.20q", len(text), text)
	}
}

func TestEndlessReportsTakeLittleRoom(t *testing.T) {
	config := trials(1)
	config.Metric.Summary = SummaryBest
	s := open(t, line, config)
	trial := ask(t, s)
	const steps, lucky = 200_000, 150_001
	for step := 1; step <= steps; step++ {
		must(t, trial.Report(step, math.Abs(float64(step-lucky))))
	}
	must(t, s.Tell(1, Outcome{}))
	got := s.Result().Trials[0]
	if n := len(got.Reports); n > 5*study.DenseReports || got.Reports[study.DenseReports-1].Step != study.DenseReports || got.Reports[n-1].Step != steps || got.Loss != 0 {
		t.Errorf("kept %d reports, up to step %d, and loss %v", n, got.Reports[n-1].Step, got.Loss)
	}
}

func TestAddedResultsCountButSpendNothing(t *testing.T) {
	config := trials(2)
	config.Budget.Cost = 10
	s := open(t, line, config)
	for range 2 {
		must(t, s.Add(map[string]any{"x": 0.25}, Outcome{Loss: new(-1.0), Cost: new(50.0)}))
		must(t, s.Add(map[string]any{"x": 0.75}, Outcome{Err: errOOM}))
	}
	equal(t, "what is spent", s.Result().Spent.Trials+s.Result().Spent.Cost, 0)
	result, err := s.Run(t.Context(), bowl)
	must(t, err)
	equal(t, "the states", states(result), "cfcc")
	equal(t, "the best is added", result.Best.Added, true)
}

func TestTheBestIsCompleteFiniteAndWithinItsBounds(t *testing.T) {
	for _, goal := range []Goal{Minimize, Maximize} {
		config := trials(20)
		config.Metric.Goal, config.Steps, config.Bounds = goal, 3, map[string]Bound{"size": Between(1, 10)}
		s := open(t, line, config).follow(stopAt(1))
		sized := func(loss, size float64) Outcome {
			return Outcome{Loss: new(config.Metric.signed(loss)), Metrics: map[string]float64{"size": size}}
		}
		fails(t, s.Result().Err(), ErrNoBest, "no trial is complete yet")
		_ = ask(t, s).Report(1, config.Metric.signed(-100))
		must(t, s.Tell(1, sized(-100, 5)))
		play(t, s, lossOf(math.NaN()))
		play(t, s, sized(math.Inf(-1), 5))
		fails(t, s.Result().Err(), ErrNoBest, "diverged")
		play(t, s, lossOf(config.Metric.signed(-50)))
		says(t, s.Result().Trials[3].Error, `never reported the bounded metric "size"`)
		must(t, s.Add(map[string]any{"x": 0}, lossOf(config.Metric.signed(-60))))
		fails(t, s.Result().Err(), ErrNoBest, `reported the bounded metric "size"`)
		play(t, s, sized(-9, 11))
		play(t, s, sized(-9, math.NaN()))
		fails(t, s.Result().Err(), ErrNoBest, "meets the bounds")
		for _, loss := range []float64{3, 2, 2, 1e300} {
			play(t, s, sized(loss, 10))
		}
		result := s.Result()
		must(t, result.Err())
		equal(t, "the states", states(result), "sccfccccccc")
		equal(t, "the best", result.Best, &result.Trials[8])
	}
}

func TestATrainerThatIgnoresItsParametersHasNoWinner(t *testing.T) {
	var log bytes.Buffer
	config := trials(13)
	config.Stop.MinGain, config.Logger = 1, slog.New(slog.NewTextHandler(&log, nil))
	s := open(t, line, config).follow(script{gain: new(0.0)})
	for range 12 {
		play(t, s, lossOf(0.69))
	}
	fails(t, s.Result().Err(), ErrNoBest, "seems to ignore its parameters")
	equal(t, "the number of warnings", strings.Count(log.String(), "level=WARN"), 1)

	play(t, s, lossOf(0.7)) // it was only a plateau
	equal(t, "the best", s.Result().Best.Number, 1)
}

func TestTiedWinnersAreNoFaultWhenStoppedTrialsDiffer(t *testing.T) {
	config := trials(10)
	config.Steps = 2
	s := open(t, line, config).follow(script{stop: func(p planner.Trial) bool { return p.Loss > 1 }})
	for _, first := range []float64{1, 1, 1, 2} {
		trial := ask(t, s)
		if trial.Report(1, first) == nil {
			must(t, trial.Report(2, 0))
		}
		must(t, s.Tell(trial.Number, lossOf(0)))
	}
	equal(t, "the states", states(s.Result()), "cccs")
	must(t, s.Result().Err())
}

func TestTrialsDependOnTheSeedAlone(t *testing.T) {
	trained := func(seed int64, dir string) *Result {
		return run(t, line, trainerFunc(func(ctx context.Context, trial *sdk.Trial) (float64, error) {
			trial.Started(time.Now().Add(-rand.N(time.Hour))) // with a budget of trials, how long they take must not matter
			listen := trial.Listener
			trial.Listener = func(e sdk.Event) error {
				if e.Kind == sdk.EventCost {
					return nil
				}
				return listen(e)
			}
			return curves(ctx, trial)
		}), Config{Budget: Budget{Trials: 8}, Steps: 3, Seed: seed, Dir: dir})
	}
	a, b, other := trained(0, ""), trained(0, t.TempDir()), trained(1, "")
	equal(t, "the second study", story(b), story(a))
	if story(other) == story(a) || other.Trials[0].Seed == a.Trials[0].Seed || a.Trials[0].Seed == a.Trials[1].Seed || a.Trials[0].ID == b.Trials[0].ID {
		t.Errorf("seeds or IDs are shared:\n%s\n%s", story(a), story(other))
	}
	if slices.ContainsFunc(a.Trials, func(t Trial) bool { return t.Seed < 0 || t.Seed > math.MaxInt32 }) {
		t.Errorf("a seed is out of range:\n%s", story(a))
	}
}

func TestForecastAndModelSpeakInTheUsersUnits(t *testing.T) {
	for _, goal := range []Goal{Minimize, Maximize} {
		metric := Metric{Goal: goal}
		truth := func(params searchspace.Params) float64 { return 50 + metric.signed(100*bowlAt(params)) }
		config := Config{Budget: Budget{Trials: 1}, Metric: metric, Dir: t.TempDir()}
		s := open(t, line, config)
		_, err := s.Result().Model()
		fails(t, err, ErrTooFewResults)
		for _, at := range []float64{0, 0.1, 0.2, 0.45, 0.55, 0.7, 0.85, 1} {
			must(t, s.Add(map[string]any{"x": at}, lossOf(truth(line.At([]float64{at})))))
		}
		result := read(t, config.Dir)

		f, err := result.Forecast(Budget{Trials: 10})
		must(t, err)
		if !(f.Low <= f.Median && f.Median <= f.High && f.Gain > 0 && f.Gain < 10 && f.Path[len(f.Path)-1] == f.Estimate &&
			metric.signed(f.Median) <= metric.signed(result.Best.Loss) && math.Abs(f.Median-50) < 10) {
			t.Errorf("%s: the forecast from %v is %+v", goal, result.Best.Loss, f)
		}
		_, err = result.Forecast(Budget{})
		fails(t, err, errNoBudget)

		model, err := result.Model()
		must(t, err)
		if at := x.Get(model.Believed.Params); at < 0.1 || at > 0.55 || math.Abs(model.Expected.Median-model.Believed.Loss) > 5 {
			t.Errorf("%s: it believes in %v at %+v", goal, model.Believed.Params, model.Expected)
		}
		points := []searchspace.Params{line.At([]float64{0.05}), line.At([]float64{0.8})}
		for i, e := range model.Predict(points) {
			if e.Low > e.High || math.Abs(e.Median-truth(points[i])) > 6 {
				t.Errorf("%s: at %v it predicts %+v; the truth is %v", goal, points[i], e, truth(points[i]))
			}
		}
	}
}

func TestAPredicateThatAllowsNothingIsNamed(t *testing.T) {
	_, err := Run(t.Context(), line.Where(func(searchspace.Params) bool { return false }), bowl, trials(3))
	fails(t, err, nil, "predicate")
}
