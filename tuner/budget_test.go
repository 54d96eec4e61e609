package tuner

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/internal/study"
	"github.com/foretune/foretune/sdk"
)

func TestStoppedTrialsAreChargedTheirShare(t *testing.T) {
	for _, parallel := range []int{1, 4} {
		config := trials(20)
		config.Steps, config.Parallel = 70, parallel
		stopNearlyAll := script{stop: func(p planner.Trial) bool { return p.X[0] > 0.02 }}
		result, err := open(t, line, config).follow(stopNearlyAll).Run(t.Context(), curves)
		must(t, err)
		steps := 0
		for _, trial := range result.Trials {
			steps += len(trial.Reports)
		}
		if steps > 20*70 || steps <= 19*70 || len(result.Trials) < 100 || math.Abs(result.Spent.Trials-float64(steps)/70) > study.Rounding {
			t.Errorf("%d trials took %d steps, and were charged %v", len(result.Trials), steps, result.Spent.Trials)
		}
		equal(t, "the best's state", result.Best.State, Complete)
		equal(t, "the reason", result.Reason, ReasonTrials)
	}
}

func TestThePlannerStopsTrialsWithinEitherBudget(t *testing.T) {
	for _, budget := range []Budget{{Trials: 8}, {Cost: 8}} {
		for _, parallel := range []int{1, 3} {
			result := run(t, line, curves, Config{Budget: budget, Steps: 5, Parallel: parallel})
			// In parallel, so small a budget may all be handed out before there are curves to compare.
			if (parallel == 1 && !strings.Contains(states(result), "s")) || result.Spent.Cost > 8+study.Rounding || result.Spent.Cost < 5 {
				t.Errorf("%+v, %d at once: the states are %s, at a cost of %v", budget, parallel, states(result), result.Spent.Cost)
			}
		}
	}
}

// Whatever a caller does, in whatever order, the budget holds and a reader sees what the study does.
func TestAnyOrderOfCallsKeepsTheBudgetAndTheJournal(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		config := kept(t, rapid.IntRange(1, 4).Draw(r, "budget"))
		config.Steps = 3
		reopen := func() *Study { return open(t, line, config).follow(stopMost) }
		s := reopen()
		defer func() { _ = s.Close() }()
		number := func(r *rapid.T) int { return s.state.Last - rapid.IntRange(0, 2).Draw(r, "back") }
		loss := rapid.SampledFrom([]float64{1, 2, math.NaN(), math.Inf(1)})
		r.Repeat(map[string]func(*rapid.T){
			"ask": func(*rapid.T) { _ = refusal(s) },
			"report": func(r *rapid.T) {
				_, _ = s.Report(number(r), rapid.IntRange(1, 4).Draw(r, "step"), lossOf(loss.Draw(r, "loss")))
			},
			"tell": func(r *rapid.T) {
				err := rapid.SampledFrom([]error{nil, nil, errOOM, sdk.ErrStopped, sdk.ErrInterrupted}).Draw(r, "error")
				_ = s.Tell(number(r), Outcome{Loss: new(loss.Draw(r, "loss")), Err: err})
			},
			"resume": func(*rapid.T) { must(t, s.Close()); s = reopen() },
			"": func(r *rapid.T) {
				if spent := s.Result().Spent.Trials; spent > float64(config.Budget.Trials)+study.Rounding {
					r.Fatalf("spent %v of %d", spent, config.Budget.Trials)
				}
			},
		})
		if live, kept := story(s.Result()), story(read(t, config.Dir)); live != kept {
			r.Fatalf("the study has\n%s\nand its journal\n%s", live, kept)
		}
	})
}

func TestATellAfterAStopRecordsAStoppedTrial(t *testing.T) {
	config := trials(3)
	config.Steps = 4
	s := open(t, line, config).follow(stopAt(2))
	for _, c := range []struct {
		steps   int
		answers string
		want    string
	}{
		{4, "[false true true false]", "complete 7 1"},
		{1, "[false]", "complete 7 1"},
		{3, "[false true true]", "stopped 3 0.75"},
	} {
		number := ask(t, s).Number
		var answers []bool
		for step := 1; step <= c.steps; step++ {
			stop, err := s.Report(number, step, lossOf(float64(step)))
			must(t, err)
			answers = append(answers, stop)
		}
		must(t, s.Tell(number, lossOf(7)))
		got := s.Result().Trials[number-1]
		equal(t, "the answers", fmt.Sprint(answers), c.answers)
		equal(t, "the trial", fmt.Sprintf("%s %v %v", got.State, got.Loss, got.Share), c.want)
	}
	fails(t, refusal(s), ErrDone, string(ReasonTrials))
}

func TestWithoutStepsNothingIsStopped(t *testing.T) {
	s := open(t, line, trials(1)).follow(stopAt(1))
	must(t, ask(t, s).Report(1, 1e9))
	fails(t, refusal(s), ErrDone, string(ReasonTrials))
	equal(t, "the reason while a trial runs", s.Result().Reason, "")
}

func TestARunningTrialMayYetGiveBudgetBack(t *testing.T) {
	config := trials(2)
	config.Steps = 2
	s := open(t, line, config).follow(stopAt(1))
	for _, trial := range []*sdk.Trial{ask(t, s), ask(t, s)} {
		fails(t, refusal(s), ErrWait)
		must(t, s.Tell(trial.Number, Outcome{Err: trial.Report(1, 1)}))
	}
	ask(t, s)
}

func TestCostBudget(t *testing.T) {
	config := kept(t, 0)
	config.Budget.Cost = 1
	s := open(t, line, config)
	for i := range 10 { // which add up to a little under 1
		play(t, s, Outcome{Loss: new(float64(i)), Cost: new(0.1)})
	}
	fails(t, refusal(s), ErrDone, string(ReasonCost))
	must(t, s.Close())

	config.Budget.Cost = 2
	s = open(t, line, config)
	trial := ask(t, s)
	trial.SetCost(1.5)
	fails(t, refusal(s), ErrWait, string(ReasonCost))
	must(t, s.Tell(trial.Number, lossOf(1)))
	equal(t, "the cost", math.Round(10*s.Result().Spent.Cost), 25)
}

func TestUnaffordableIsFinalOnlyWhenNothingRuns(t *testing.T) {
	s := open(t, line, trials(9))
	ask(t, s)
	s.follow(script{next: func(planner.History) ([]float64, error) { return nil, planner.ErrUnaffordable }})
	fails(t, refusal(s), ErrWait)
	must(t, s.Tell(1, lossOf(1)))
	fails(t, refusal(s), ErrDone, string(ReasonUnaffordable))
	equal(t, "the reason", s.Result().Reason, ReasonUnaffordable)
}

func TestCostIsSecondsSinceTheTrialReallyStarted(t *testing.T) {
	s := open(t, line, trials(9))
	began := time.Now().Add(-time.Hour)
	ask(t, s).Started(began)
	ask(t, s).Queued()
	ask(t, s).Started(time.Now().Add(time.Hour))
	for number := 1; number <= 3; number++ {
		must(t, s.Tell(number, lossOf(1)))
	}
	got := s.Result().Trials
	if math.Abs(got[0].Cost-3600) > 60 || got[0].Started.Sub(began).Abs() > time.Minute || got[1].Cost != 0 || got[2].Cost < 0 || got[2].Cost > 60 {
		t.Errorf("the costs are %v, %v and %v, and the first started at %v", got[0].Cost, got[1].Cost, got[2].Cost, got[0].Started)
	}
}

func TestSecondsDoNotSwampACostInAnotherUnit(t *testing.T) {
	config := trials(0)
	config.Budget.Cost = 20
	s := open(t, line, config)
	play(t, s, Outcome{Loss: new(1.0), Cost: new(2.0)})
	ask(t, s).Started(time.Now().Add(-time.Hour))
	ask(t, s)
	must(t, s.Tell(2, Outcome{Err: errOOM}))
	equal(t, "the cost", s.Result().Spent.Cost, 4)
}

func TestTimeRunsOutOverAllResumesAndOnlyWhileOpen(t *testing.T) {
	config := kept(t, 2)
	config.Budget.Time = time.Hour
	s := open(t, line, config)
	play(t, s, lossOf(1))
	s.mu.Lock()
	s.zeroTime = time.Now().Add(time.Second - time.Hour)
	s.mu.Unlock()
	must(t, s.Close())
	closed := read(t, config.Dir).Spent.Time
	time.Sleep(5 * time.Millisecond)
	equal(t, "the time spent while closed", read(t, config.Dir).Spent.Time, closed)

	result := run(t, line, trainerFunc(func(ctx context.Context, _ *sdk.Trial) (float64, error) {
		<-ctx.Done()
		equal(t, "the cause", context.Cause(ctx), sdk.ErrInterrupted)
		return 0, ctx.Err()
	}), config)
	equal(t, "the reason", result.Reason, ReasonTime)
	equal(t, "the trials charged", result.Spent.Trials, 1)
	equal(t, "the reason on running again", run(t, line, bowl, config).Reason, ReasonTime)

	config.Budget.Time = 2 * time.Hour
	equal(t, "the states with more time", states(run(t, line, bowl, config)), "cc")
}

func TestTimeInASilentTrialSurvivesAKill(t *testing.T) {
	config := kept(t, 1)
	config.Budget.Time = time.Millisecond
	open(t, line, config)
	eventually(t, "a copy of the journal shows time spent", func() bool {
		return read(t, folderWith(t, journalOf(t, config.Dir))).Spent.Time >= 100*time.Millisecond
	})
}

func TestStopAtATarget(t *testing.T) {
	config := trials(9)
	config.Metric.Goal, config.Stop.Target = Maximize, new(0.9)
	s := open(t, line, config)
	for _, accuracy := range []float64{0.5, math.Inf(1), 0.9} {
		play(t, s, lossOf(accuracy))
	}
	fails(t, refusal(s), ErrDone, string(ReasonTarget))
}

func TestStopWhenLittleIsToBeGained(t *testing.T) {
	for gain, want := range map[float64]string{0.001: "10 " + string(ReasonSmallGain), 0.1: "15 " + string(ReasonTrials)} {
		config := trials(15)
		config.Stop.MinGain = 0.01
		result, err := open(t, line, config).follow(script{gain: &gain}).Run(t.Context(), bowl)
		must(t, err)
		equal(t, "the end", fmt.Sprintf("%d %s", len(result.Trials), result.Reason), want)
	}
	result := run(t, line, bowl, Config{Budget: Budget{Trials: 100}, Stop: Stop{MinGain: 0.01}})
	if result.Reason != ReasonSmallGain || result.Best.Loss > 0.01 {
		t.Errorf("the real planner ended at %v because %s", result.Best.Loss, result.Reason)
	}
}

func TestARunOfFailuresHaltsAndAResumeRefundsIt(t *testing.T) {
	for _, c := range []struct {
		budget, good int
		halted       string
	}{{20, 2, "ccffffffff"}, {20, 0, "ffffffffff"}, {3, 0, "fff"}} {
		config := kept(t, c.budget)
		result, err := Run(t.Context(), line, trainerFunc(func(ctx context.Context, trial *sdk.Trial) (float64, error) {
			if trial.Number > c.good {
				return 0, errOOM
			}
			return bowl(ctx, trial)
		}), config)
		fails(t, err, ErrHalted, "out of memory")
		fails(t, err, errOOM)
		equal(t, "that there is no best", errors.Is(err, ErrNoBest), c.good == 0)
		equal(t, "the states", states(result), c.halted)
		equal(t, "the reason", result.Reason, ReasonFailures)
		fails(t, read(t, config.Dir).Err(), ErrHalted, "out of memory")

		s := open(t, line, config)
		says(t, strings.Join(s.Notes(), " "), "refunded")
		must(t, s.Tell(len(c.halted), lossOf(-1))) // late, for a forgotten trial
		result, err = s.Run(t.Context(), bowl)
		must(t, err)
		equal(t, "the states after a resume", states(result), strings.Repeat("c", c.budget))
		equal(t, "the first new number", result.Trials[c.good].Number, len(c.halted)+1)
	}
}

func TestScatteredFailuresAreChargedAndDivergenceIsNoFailure(t *testing.T) {
	config := kept(t, 23)
	s := open(t, line, config)
	for number := 1; number <= 23; number++ {
		if number%(study.ProbeAfter+study.Probes) == 0 {
			play(t, s, lossOf(math.NaN()))
		} else {
			play(t, s, Outcome{Err: errOOM})
		}
	}
	must(t, s.Close())
	fails(t, refusal(open(t, line, config)), ErrDone, string(ReasonTrials))
}

func TestQuickFailuresDoNotHaltAStudyWhoseSlowTrialsWork(t *testing.T) {
	s := open(t, line, trials(20))
	slow := ask(t, s)
	for range study.Unworked {
		play(t, s, Outcome{Err: errOOM})
	}
	fails(t, refusal(s), ErrWait)
	must(t, s.Tell(slow.Number, lossOf(1)))
	ask(t, s)
}

func TestOneBrokenSlotHaltsTheStudyAndIsRefunded(t *testing.T) {
	config := kept(t, 40)
	s := open(t, line, config)
	slow := ask(t, s)
	for range 6 {
		play(t, s, Outcome{Err: errOOM})
	}
	must(t, s.Tell(slow.Number, lossOf(1)))
	slow = ask(t, s)
	for range study.Probes {
		play(t, s, Outcome{Err: errOOM})
	}
	fails(t, refusal(s), ErrDone)
	must(t, s.Tell(slow.Number, lossOf(2)))
	must(t, s.Close())
	fails(t, s.Result().Err(), errOOM, "9 failures in a row in slot 1")
	fails(t, read(t, config.Dir).Err(), ErrHalted, "slot 1")

	s = open(t, line, config)
	equal(t, "the trials spent after a resume", s.Result().Spent.Trials, 2)
	ask(t, s)
}

func TestEachStepOfAnInterruptedTrialIsChargedOnce(t *testing.T) {
	// Steps take 100 s. Each run is interrupted after its last step, except the final one.
	for _, runs := range [][][2]int{{{1, 8}, {9, 10}}, {{1, 8}, {6, 10}}, {{1, 8}, {1, 10}}, {{1, 4}, {4, 7}, {7, 10}}, {{1, 4}, {5, 7}, {1, 10}}} {
		config := kept(t, 1)
		for _, steps := range runs {
			s := open(t, line, config)
			trial := ask(t, s)
			for step := steps[0]; step <= steps[1]; step++ {
				trial.Started(time.Now().Add(-time.Duration(step-steps[0]+1) * 100 * time.Second))
				must(t, trial.Report(step, 1))
			}
			if steps[1] == 10 {
				must(t, s.Tell(1, Outcome{}))
			}
			must(t, s.Close())
		}
		if cost := read(t, config.Dir).Spent.Cost; math.Abs(cost-1000) > 50 {
			t.Errorf("the runs %v cost %v; want 1000", runs, cost)
		}
	}
}
