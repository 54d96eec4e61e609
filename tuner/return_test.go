package tuner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/searchspace"
)

// returning stops the first run of each trial at step 3, and returns to it at once.
func returning() script {
	return script{
		stop: func(t planner.Trial) bool { return t.Return == 0 && len(t.Curve) == 3 },
		back: lastStopped(func(planner.Trial) bool { return true }),
	}
}

func tenSteps(t *testing.T, budget int) Config {
	config := kept(t, budget)
	config.Steps = 10
	return config
}

// steps reports from one step to another, or until it is stopped. Cost gives the trainer's figure after a step.
func steps(t *testing.T, s *Study, number, from, to int, cost func(step int) float64) {
	t.Helper()
	for step := from; step <= to; step++ {
		stop, err := s.Report(number, step, Outcome{Loss: new(1 / float64(step)), Cost: new(cost(step))})
		if must(t, err); stop {
			return
		}
	}
}

func perStep(step int) float64 { return float64(step) }

func TestAReturnIsChargedForWhatItTrains(t *testing.T) {
	for name, c := range map[string]struct {
		first       int
		cost        func(step int) float64
		share, paid float64
	}{
		"from a checkpoint, with its total":        {4, perStep, 1, 10},
		"from a checkpoint, counting from zero":    {4, func(step int) float64 { return float64(step - 3) }, 1, 10},
		"from an older checkpoint, with its total": {3, func(step int) float64 { return float64(step + 1) }, 1.1, 11},
		"starting over, with its total":            {1, func(step int) float64 { return float64(step + 3) }, 1.3, 13},
		"starting over, counting from zero":        {1, perStep, 1.3, 13},
	} {
		t.Run(name, func(t *testing.T) {
			config := tenSteps(t, 5)
			s := open(t, line, config).follow(returning())
			first := ask(t, s)
			steps(t, s, 1, 1, 10, perStep)
			must(t, s.Tell(1, Outcome{}))
			again := ask(t, s)
			equal(t, "the trial", fmt.Sprint(again.Number, again.ID, again.Seed, again.Dir, again.Params, again.StoppedAt), fmt.Sprint(1, first.ID, first.Seed, first.Dir, first.Params, 3))
			equal(t, "what stays spent meanwhile", s.Result().Spent.Cost, 3)
			steps(t, s, 1, c.first, 10, c.cost)
			must(t, s.Tell(1, Outcome{}))

			for _, r := range []*Result{s.Result(), read(t, config.Dir)} {
				trial := r.Trials[0]
				equal(t, "the result", fmt.Sprint(len(r.Trials), trial.State, trial.Loss, len(trial.Reports), r.Best.Number), fmt.Sprint(1, Complete, 0.1, 10, 1))
				equal(t, "the charges", fmt.Sprintf("%.3f %.3f %v %v", trial.Share, r.Spent.Trials, trial.Cost, r.Spent.Cost), fmt.Sprintf("%.3f %.3f %v %v", c.share, c.share, c.paid, c.paid))
				run := r.history.Finished[1]
				equal(t, "what the planner learns", fmt.Sprint(run.Return, run.From, run.Cost), fmt.Sprint(1, c.first-1, c.paid-3))
			}
		})
	}
}

func TestSecondsOfEveryRunAreCharged(t *testing.T) {
	config := tenSteps(t, 2)
	result, err := open(t, line, config).follow(returning()).Run(t.Context(), trainerFunc(func(_ context.Context, trial *sdk.Trial) (_ float64, err error) {
		trial.Started(time.Now().Add(-100 * time.Second))
		for step := 1; step <= trial.Steps && err == nil; step++ {
			err = trial.Report(step, 1)
		}
		return 1, err
	}))
	must(t, err)
	for _, r := range []*Result{result, read(t, config.Dir)} {
		equal(t, "the seconds of two runs", fmt.Sprint(math.Round(r.Trials[0].Cost/10), math.Round(r.Spent.Cost/10)), "20 20")
	}
}

func TestAReturnSurvivesAnInterruption(t *testing.T) {
	config := tenSteps(t, 5)
	s := open(t, line, config).follow(returning())
	steps(t, s, ask(t, s).Number, 1, 10, perStep)
	must(t, s.Tell(1, Outcome{}))
	steps(t, s, ask(t, s).Number, 4, 6, perStep)
	must(t, s.Close())

	s = open(t, line, config).follow(returning())
	again := ask(t, s)
	equal(t, "the trial, and its stop", fmt.Sprint(again.Number, again.StoppedAt), "1 3")
	steps(t, s, 1, 7, 10, perStep)
	must(t, s.Tell(1, Outcome{}))
	r := s.Result()
	equal(t, "the study", fmt.Sprintf("%s %.3f %v", states(r), r.Spent.Trials, r.Spent.Cost), "c 1.000 10")
}

func TestAReturnThatGetsNowhereLeavesTheTrialStopped(t *testing.T) {
	for name, c := range map[string]struct {
		to      int
		outcome Outcome
		share   float64
	}{
		"it refuses its old folder": {0, Outcome{Err: errors.New("File exists")}, 0.3},
		"it says that it is done":   {0, lossOf(0.001), 0.3},
		"it fails on the way":       {2, Outcome{Err: errOOM}, 0.5},
	} {
		t.Run(name, func(t *testing.T) {
			config := tenSteps(t, 5)
			s := open(t, line, config).follow(returning())
			steps(t, s, ask(t, s).Number, 1, 10, perStep)
			must(t, s.Tell(1, Outcome{}))
			steps(t, s, ask(t, s).Number, 1, c.to, perStep)
			must(t, s.Tell(1, c.outcome))
			for _, r := range []*Result{s.Result(), read(t, config.Dir)} {
				trial := r.Trials[0]
				equal(t, "the trial", fmt.Sprintf("%s %.3f %d %.3f", trial.State, trial.Loss, len(trial.Reports), r.Spent.Trials), fmt.Sprintf("stopped 0.333 3 %.3f", c.share))
			}
			equal(t, "the next trial", ask(t, s).Number, 2)
		})
	}
}

func TestATrialThatStopsItselfIsNotReturnedTo(t *testing.T) {
	s := open(t, line, tenSteps(t, 5)).follow(returning())
	steps(t, s, ask(t, s).Number, 1, 2, perStep)
	must(t, s.Tell(1, Outcome{Err: sdk.ErrStopped}))
	equal(t, "the next trial", ask(t, s).Number, 2)
}

// With the real planner: once every configuration has started, the rest of the budget finishes them.
func TestStoppedTrialsUseWhatIsLeftOfASmallSpace(t *testing.T) {
	level := searchspace.Int("level", 1, 16)
	for _, parallel := range []int{1, 3} {
		config := Config{Budget: Budget{Trials: 40}, Steps: 10, Parallel: parallel}
		result := run(t, spaceOf(level), trainerFunc(func(_ context.Context, trial *sdk.Trial) (loss float64, err error) {
			for step := trial.StoppedAt + 1; step <= trial.Steps && err == nil; step++ {
				loss = float64(level.Get(trial.Params)) + 1/float64(step)
				err = trial.Report(step, loss)
			}
			return loss, err
		}), config)
		returned := 0
		for _, trial := range result.Trials {
			returned += min(trial.StoppedAt, 1)
		}
		equal(t, "the study", fmt.Sprintf("%s %.3f %v %v", states(result), result.Spent.Trials, result.Reason, returned > 0), fmt.Sprint(strings.Repeat("c", 16), " 16.000 ", ReasonExhausted, " true"))
	}
}

func TestAFormatOneJournalTakesAReturn(t *testing.T) {
	old := journalOf(t, "testdata/format1")
	before := read(t, folderWith(t, old))
	config := before.Config
	config.Budget, config.Strategy, config.Dir = Budget{Trials: 10}, random, folderWith(t, old)
	s := open(t, before.Space, config).follow(script{back: func(h planner.History) int {
		for i, trial := range h.Finished {
			if trial.State == planner.Stopped && !trial.Closed {
				return i + 1
			}
		}
		return 0
	}})
	trial := ask(t, s)
	for trial.StoppedAt == 0 { // the interrupted ones come first
		must(t, s.Tell(trial.Number, Outcome{Err: errOOM}))
		trial = ask(t, s)
	}
	steps(t, s, trial.Number, 1, trial.Steps, perStep)
	must(t, s.Tell(trial.Number, Outcome{Metrics: map[string]float64{"size": 1}}))
	equal(t, "its state", read(t, config.Dir).trial(trial.Number).State, Complete)
	added, kept := bytes.CutPrefix(journalOf(t, config.Dir), old)
	equal(t, "that the old lines stand", kept, true)
	says(t, string(added), `{"event":"journal","format":2,`)
}

// Never rewrite the fixture: journals like it are on users' disks.
func TestFormatTwoStillReadsAndResumes(t *testing.T) {
	result := read(t, folderWith(t, journalOf(t, "testdata/format2")))
	want, err := os.ReadFile("testdata/format2/trials.txt")
	must(t, err)
	equal(t, "the study", fmt.Sprintln(story(result), result.Spent.Cost), strings.ReplaceAll(string(want), "\r", ""))
	config := result.Config
	config.Budget = Budget{Trials: 4}
	equal(t, "the states", states(run(t, result.Space, curves, config))[:3], "csc")
}

// returned returns a study whose first trial was stopped at step 3, and has been handed out again.
func returned(t *testing.T, config Config) *Study {
	t.Helper()
	s := open(t, line, config).follow(returning())
	steps(t, s, ask(t, s).Number, 1, 10, perStep)
	must(t, s.Tell(1, Outcome{}))
	equal(t, "its stop", ask(t, s).StoppedAt, 3)
	return s
}

func TestARepeatedTellDoesNotEndAReturn(t *testing.T) {
	s := returned(t, tenSteps(t, 5))
	for _, repeat := range []Outcome{{}, lossOf(1.0 / 3), {Err: sdk.ErrStopped}} {
		must(t, s.Tell(1, repeat))
	}
	steps(t, s, 1, 4, 10, perStep)
	must(t, s.Tell(1, lossOf(0.1)))
	equal(t, "the study", fmt.Sprint(states(s.Result()), s.Result().Spent.Cost), "c10")
}

func TestAReturnThatTrainsNothingNeverWins(t *testing.T) {
	config := tenSteps(t, 5)
	must(t, returned(t, config).Close())
	config.Steps = 2
	s := open(t, line, config).follow(returning())
	must(t, s.Tell(ask(t, s).Number, lossOf(0)))
	equal(t, "the states, and the next trial", fmt.Sprint(states(s.Result()), ask(t, s).Number), "s2")
}

func TestAResumeTriesAFailedReturnAgain(t *testing.T) {
	config := tenSteps(t, 5)
	s := returned(t, config)
	must(t, s.Tell(1, Outcome{Err: errOOM}))
	must(t, s.Close())
	s = open(t, line, config).follow(returning())
	equal(t, "the trial", ask(t, s).Number, 1)
	steps(t, s, 1, 4, 10, perStep)
	must(t, s.Tell(1, Outcome{}))
	r := read(t, config.Dir)
	equal(t, "the study", fmt.Sprintf("%s %.3f %v %q", states(r), r.Spent.Trials, r.Spent.Cost, r.Trials[0].Error), `c 1.000 10 ""`)
}

func TestACostThatComesBeforeASparseReportIsAddedUp(t *testing.T) {
	config := tenSteps(t, 2)
	first := func(t planner.Trial) bool { return t.Return == 0 }
	result, err := open(t, line, config).follow(script{stop: first, back: lastStopped(first)}).Run(t.Context(), trainerFunc(func(_ context.Context, trial *sdk.Trial) (_ float64, err error) {
		for step := 5; step <= 10 && err == nil; step += 5 {
			trial.SetCost(float64(step))
			err = trial.Report(step, 1)
		}
		return 1, err
	}))
	must(t, err)
	equal(t, "the cost", result.Trials[0].Cost, 15)
}

func TestAReturnThatCountsItsStepsAnewIsComplete(t *testing.T) {
	config := kept(t, 5)
	config.Steps = 5
	s := returned(t, config)
	steps(t, s, 1, 1, 2, perStep)
	must(t, s.Tell(1, lossOf(0.2)))
	equal(t, "the result", fmt.Sprint(states(s.Result()), s.Result().Trials[0].Loss), "c0.2")
}

func TestARunningReturnHasOneCostForEveryReader(t *testing.T) {
	config := tenSteps(t, 5)
	s := returned(t, config)
	steps(t, s, 1, 4, 10, perStep)
	must(t, s.Tell(1, Outcome{}))
	trial := ask(t, s)
	trial.Started(time.Now().Add(-1000 * time.Second))
	_ = errors.Join(trial.Report(1, 1), trial.Report(2, 1), trial.Report(3, 1)) // the last is a stop
	must(t, s.Tell(trial.Number, Outcome{Err: sdk.ErrStopped}))
	equal(t, "the trial", ask(t, s).Number, trial.Number)
	must(t, s.Close())
	equal(t, "its costs", fmt.Sprint(math.Round(s.Result().Trials[1].Cost), math.Round(read(t, config.Dir).Trials[1].Cost)), "3 3")
}
