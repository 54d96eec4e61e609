package tuner

import (
	"context"
	"fmt"
	"testing"

	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/sdk"
)

func TestTheMeanOfFolds(t *testing.T) {
	config := kept(t, 2)
	config.Steps, config.Metric = 3, Metric{Goal: Maximize, Summary: SummaryMean}
	var seen []float64
	s := open(t, line, config).follow(script{stop: func(t planner.Trial) bool { seen = append(seen, t.Loss); return false }})
	trial := ask(t, s)
	for i, loss := range []float64{1, 2, 6} {
		must(t, trial.Report(i+1, loss))
	}
	must(t, s.Tell(trial.Number, lossOf(6)))
	equal(t, "the loss", read(t, config.Dir).Best.Loss, 3)
	equal(t, "what the planner saw", fmt.Sprint(seen), "[-1 -1.5]")
}

func TestMetricsComeFromTheBestStep(t *testing.T) {
	config := kept(t, 3)
	config.Metric.Summary = SummaryBest
	losses := []float64{3, 1, 2}
	s := open(t, line, config)
	trial := ask(t, s)
	for i, loss := range losses {
		trial.SetMetric("before", float64(i+1))
		_, err := s.Report(trial.Number, i+1, Outcome{Loss: &loss, Metrics: map[string]float64{"with": float64(i + 1)}})
		must(t, err)
		trial.SetMetric("after", float64(i+1))
	}
	const want = "map[after:2 before:2 size:7 with:2]"
	killed := folderWith(t, journalOf(t, config.Dir))
	must(t, s.Tell(trial.Number, Outcome{Metrics: map[string]float64{"size": 7}}))
	equal(t, "the metrics", fmt.Sprint(read(t, config.Dir).Best.Metrics), want)

	// After a kill, the trial goes on from a checkpoint, and never does better.
	config.Dir = killed
	s = open(t, line, config)
	trial = ask(t, s)
	trial.SetMetric("before", 4)
	must(t, trial.Report(4, 5))
	trial.SetMetric("after", 4)
	must(t, s.Tell(trial.Number, Outcome{Metrics: map[string]float64{"size": 7}}))
	equal(t, "the metrics after a kill", fmt.Sprint(read(t, config.Dir).Best.Metrics), want)
}

func TestRetractedReportsDoNotCount(t *testing.T) {
	config := kept(t, 1)
	config.Metric.Summary = SummaryBest
	run(t, line, trainerFunc(func(_ context.Context, trial *sdk.Trial) (float64, error) {
		_, _ = trial.Report(1, 0), trial.Report(9, 0)
		_ = trial.Send(sdk.Event{Kind: sdk.EventRetract})
		return 5, trial.Report(2, 4)
	}), config)
	best := read(t, config.Dir).Best
	equal(t, "the trial", fmt.Sprint(best.Loss, best.Reports), "4 [{2 4}]")
}

func TestAnUnreadableLossHaltsAtOnceAndKeepsItsTrial(t *testing.T) {
	calls := 0
	unreadable := trainerFunc(func(_ context.Context, trial *sdk.Trial) (float64, error) {
		calls++
		_ = trial.Report(7, 0)
		return 0, fmt.Errorf("%w: two series", sdk.ErrUnreadable)
	})
	config := kept(t, 3)
	_, err := Run(t.Context(), line, unreadable, config)
	fails(t, err, ErrHalted, "trial 1", "two series")
	fails(t, read(t, config.Dir).Err(), ErrHalted, "two series")
	equal(t, "the number of calls", calls, 1)

	config.Metric.Name = "other"
	r := run(t, line, bowl, config)
	equal(t, "the first trial", fmt.Sprint(r.Trials[0].Number, r.Trials[0].Reports, r.Trials[0].Error, r.Spent.Trials), "1 []3")

	// Once a trial has been read, it is that configuration's failure.
	config.Budget.Trials = 4
	equal(t, "the states", states(run(t, line, unreadable, config)), "cccf")
}
