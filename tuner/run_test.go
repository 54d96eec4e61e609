package tuner

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/sdk"
)

func TestRunFindsTheOptimumForEitherGoal(t *testing.T) {
	for _, goal := range []Goal{Minimize, Maximize} {
		metric := Metric{Goal: goal}
		result := run(t, line, sdk.Func(func(_ context.Context, trial *sdk.Trial, _ struct{ X float64 }) (float64, error) {
			return metric.signed(bowlAt(trial.Params)), nil
		}), Config{Budget: Budget{Trials: 15}, Metric: metric, First: []map[string]any{{"x": 0.987654321}}})
		if best := x.Get(result.Best.Params); math.Abs(best-0.3) > 0.03 || result.Best.Loss != metric.signed(bowlAt(result.Best.Params)) {
			t.Errorf("%s: the best is %v at %v", goal, result.Best.Loss, best)
		}
		equal(t, "the first trial", x.Get(result.Trials[0].Params), 0.987654321)
		equal(t, "the end", fmt.Sprint(len(result.Trials), result.Live, result.Reason), fmt.Sprint(15, false, ReasonTrials))
	}
}

func TestATrainerChecksTheSpaceFirst(t *testing.T) {
	config := kept(t, 1)
	_, err := Run(t.Context(), line, sdk.Func(func(context.Context, *sdk.Trial, struct{ Y float64 }) (float64, error) { return 0, nil }), config)
	fails(t, err, nil, `"x"`)
	_, err = Run(t.Context(), line, nil, config)
	fails(t, err, nil, "trainer is nil")
	equal(t, "that a folder was made", exists(config.Dir), false)
}

func TestAnErrorOrAPanicFailsOneTrial(t *testing.T) {
	result := run(t, line, trainerFunc(func(ctx context.Context, trial *sdk.Trial) (float64, error) {
		switch trial.Number {
		case 1:
			return -1, errOOM
		case 2:
			panic("boom")
		case 3:
			runtime.Goexit()
		case 4:
			return -1, context.Canceled // of some context of its own
		}
		return bowl(ctx, trial)
	}), trials(5))
	equal(t, "the states", states(result), "ffffc")
	says(t, result.Trials[1].Error, "panic: boom", "run_test.go")
	equal(t, "the best", result.Best.Number, 5)
}

func TestParallelTrialsFillTheirSlots(t *testing.T) {
	config := trials(12)
	config.Parallel = 3
	var slots [3]sync.Mutex
	var together sync.WaitGroup
	together.Add(3)
	result := run(t, line, trainerFunc(func(ctx context.Context, trial *sdk.Trial) (float64, error) {
		if !slots[trial.Slot].TryLock() {
			return 0, errors.New("the slot is taken")
		}
		defer slots[trial.Slot].Unlock()
		if trial.Number <= 3 {
			together.Done()
			together.Wait()
		}
		return bowl(ctx, trial)
	}), config)
	equal(t, "the states", states(result), strings.Repeat("c", 12))
}

func TestCancellingReturnsEverythingSoFar(t *testing.T) {
	hung := make(chan bool)
	defer close(hung)
	for name, finish := range map[string]func(context.Context) (float64, error){
		"obeys":              func(ctx context.Context) (float64, error) { return 0, ctx.Err() },
		"is killed":          func(context.Context) (float64, error) { return 0, errors.New("signal: terminated") },
		"gives half a model": func(context.Context) (float64, error) { return -1, nil },
		"hangs":              func(ctx context.Context) (float64, error) { <-hung; return -1, ctx.Err() },
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		config := kept(t, 9)
		config.Grace = 20 * time.Millisecond
		causes := make(chan error, 1)
		result, err := Run(ctx, line, trainerFunc(func(ctx context.Context, trial *sdk.Trial) (float64, error) {
			if trial.Number < 3 {
				return bowl(ctx, trial)
			}
			cancel(errors.New("a signal"))
			<-ctx.Done()
			causes <- context.Cause(ctx)
			return finish(ctx)
		}), config)
		fails(t, err, context.Canceled)
		fails(t, err, sdk.ErrInterrupted)
		equal(t, "the cause", <-causes, sdk.ErrInterrupted)
		for _, r := range []*Result{result, read(t, config.Dir)} {
			equal(t, "a trainer that "+name, fmt.Sprint(states(r), r.Trials[2].Interrupted, r.Best.Loss > 0, r.Spent.Trials, r.Reason),
				fmt.Sprint("ccr", true, true, 2, ReasonInterrupted))
		}
	}
}

func TestATrialThatReachedItsLastStepSurvivesACancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	config := trials(9)
	config.Steps = 1
	result, err := Run(ctx, line, trainerFunc(func(ctx context.Context, trial *sdk.Trial) (float64, error) {
		cancel()
		return curves(ctx, trial)
	}), config)
	fails(t, err, context.Canceled)
	equal(t, "the states", states(result), "c")
}

func TestATrainerCanEndTheRunWithoutFailingItsTrial(t *testing.T) {
	result, err := Run(t.Context(), line, trainerFunc(func(context.Context, *sdk.Trial) (float64, error) {
		return 0, fmt.Errorf("the server is gone: %w", sdk.ErrInterrupted)
	}), trials(9))
	fails(t, err, sdk.ErrInterrupted, "the server is gone")
	equal(t, "the states", states(result), "r")
}

func TestTheTimeLimitCountsFromTheRealStart(t *testing.T) {
	hung := make(chan bool)
	defer close(hung)
	config := trials(5)
	config.Timeout, config.Grace = 300*time.Millisecond, 200*time.Millisecond
	result := run(t, line, trainerFunc(func(ctx context.Context, trial *sdk.Trial) (float64, error) {
		switch trial.Number {
		case 1:
			<-ctx.Done()
			equal(t, "the cause", context.Cause(ctx), sdk.ErrTimeLimit)
			fails(t, trial.Report(1, 1), sdk.ErrTimeLimit)
			return 0, errors.New("the log's last words")
		case 2:
			<-hung
		case 3:
			trial.Started(time.Now().Add(-time.Hour))
		case 4:
			trial.Queued()
			time.Sleep(2 * config.Timeout)
		case 5:
			trial.Queued()
			trial.Started(time.Now())
			<-ctx.Done()
		}
		return 1, nil
	}), config)
	equal(t, "the states", states(result), "fffcf")
	says(t, result.Trials[0].Error, "time limit reached after 300ms")
	says(t, result.Trials[1].Error, "time limit", "did not return")
}

func TestEveryWayOfHeedingAStop(t *testing.T) {
	config := trials(5)
	config.Steps, config.Grace = 4, time.Nanosecond
	result, err := open(t, line, config).follow(stopAt(1)).Run(t.Context(), trainerFunc(func(ctx context.Context, trial *sdk.Trial) (float64, error) {
		err := trial.Report(1, 9)
		if !errors.Is(err, sdk.ErrStopped) || !errors.Is(context.Cause(ctx), sdk.ErrStopped) {
			return 0, errors.New("it was not stopped")
		}
		switch trial.Number {
		case 1:
			return 0, err
		case 2:
			return 0, ctx.Err()
		case 3:
			return 0, nil
		case 4:
			return 0, errors.New("signal: killed")
		}
		time.Sleep(5 * time.Millisecond) // a stop has no deadline
		return float64(trial.Number), trial.Report(4, 1)
	}))
	must(t, err)
	equal(t, "the states", states(result), "sssscccc")
	equal(t, "the losses", [2]float64{result.Trials[2].Loss, result.Best.Loss}, [2]float64{9, 5})
}

func TestProgressFollowsEachTrial(t *testing.T) {
	config := kept(t, 2)
	config.Steps = 2
	var s *Study
	var events []string
	config.Progress = func(e Event) {
		events = append(events, fmt.Sprintf("%d:%d:%d:%v:%v", e.Kind, e.Trial.Number, e.Report.Step, e.Best != nil, e.Spent.Trials))
		equal(t, "what a reader sees", story(read(t, config.Dir)), story(s.Result()))
	}
	s = open(t, line, config).follow(script{})
	_, err := s.Run(t.Context(), curves)
	must(t, err)
	equal(t, "the events", strings.Join(events, " "),
		"1:1:0:false:0 2:1:1:false:0 2:1:2:false:0 3:1:0:true:1 1:2:0:true:1 2:2:1:true:1 2:2:2:true:1 3:2:0:true:2")
}

// A failing journal fails one step, and counts the results that have not been synced.
type failing struct {
	recorder
	at, steps, unsynced int
}

func (f *failing) step() error {
	if f.steps++; f.steps == f.at {
		return journal.ErrWrite
	}
	return nil
}

func (f *failing) Append(e *journal.Event) error {
	if err := f.step(); err != nil {
		return err
	}
	if e.Kind == journal.Finish {
		f.unsynced++
	}
	return f.recorder.Append(e)
}

func (f *failing) Sync() error {
	if err := f.step(); err != nil {
		return err
	}
	f.unsynced = 0
	return f.recorder.Sync()
}

func TestAJournalFailureEndsTheRunAndFailsNoTrial(t *testing.T) {
	config := trials(3)
	config.Steps = 2
	finish := func(config Config) string {
		result, err := open(t, line, config).follow(script{}).Run(t.Context(), curves)
		must(t, err)
		return story(result)
	}
	want := finish(config)
	for at := 1; at <= 3*5+1; at++ { // a start, two reports, a result and a sync each, and the end
		config, disk := config, &failing{at: at}
		config.Dir = t.TempDir()
		watched := config
		watched.Progress = func(Event) { equal(t, "the results made known before a sync", disk.unsynced, 0) }
		s := open(t, line, watched).follow(script{})
		disk.recorder, s.journal = s.journal, disk
		_, err := s.Run(t.Context(), curves)
		fails(t, err, journal.ErrWrite)
		must(t, s.Close())
		equal(t, fmt.Sprint("the study resumed after step ", at), finish(config), want)
	}
}

func TestTenThousandTrialsOfTroubleLoseAndLeakNothing(t *testing.T) {
	files := func() int { entries, _ := os.ReadDir("/dev/fd"); return len(entries) }
	run(t, line, bowl, kept(t, 1)) // the runtime opens some files of its own, once
	goroutines, descriptors := runtime.NumGoroutine(), files()

	const n = 10_000
	config := kept(t, n)
	config.Parallel, config.Timeout, config.Grace = 4, time.Hour, 10*time.Millisecond
	s := open(t, line, config)
	s.journal = unsynced{s.journal}
	hung := make(chan bool)
	result, err := s.Run(t.Context(), trainerFunc(func(_ context.Context, trial *sdk.Trial) (float64, error) {
		switch trial.Number % 100 {
		case 0, 50:
			return 0, errors.New("\x1b[31m\xff\n\"}\x00")
		case 10:
			panic(errOOM)
		case 20:
			trial.Started(time.Now().Add(-2 * time.Hour))
			<-hung
			_ = trial.Report(1, -1)
		case 30:
			return math.Inf(-1), nil
		case 40:
			trial.SetCost(math.NaN())
			trial.SetMetric("\n\x00", math.Inf(1))
			_, _, _ = trial.Report(-1, 0), trial.Report(math.MaxInt, math.NaN()), trial.Report(2, 1e308)
		}
		return float64(trial.Number), nil
	}))
	must(t, errors.Join(err, s.Close()))
	close(hung)

	equal(t, "the number of trials", len(result.Trials), n)
	for _, trial := range result.Trials {
		switch trial.Number % 100 {
		case 0, 50, 10, 20:
			equal(t, "the state", trial.State, Failed)
		case 30:
			equal(t, "the loss", trial.Loss, math.Inf(-1))
		default:
			equal(t, "the loss", trial.Loss, float64(trial.Number))
		}
	}
	equal(t, "that the journal has it all", story(read(t, config.Dir)) == story(result), true)
	eventually(t, "every goroutine has ended", func() bool { return runtime.NumGoroutine() <= goroutines })
	equal(t, "the number of open files", files(), descriptors)
}
