package temporal

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"

	"github.com/foretune/foretune/sdk"
)

var discard = slog.New(slog.DiscardHandler)

type trainFunc func(context.Context, *sdk.Trial) (float64, error)

func (f trainFunc) Train(ctx context.Context, trial *sdk.Trial) (float64, error) {
	return f(ctx, trial)
}

func testWorker(dir string, train trainFunc) *worker {
	return newWorker(connection{log: discard}, train, Config{Space: spaceUpTo(1), Dir: dir, Slots: 2})
}

func requestFor(id string, x float64) request {
	return request{ID: id, Number: 7, Params: must(spaceUpTo(10).Params(map[string]any{"x": x}))}
}

func runOn(ctx context.Context, w *worker, trial request) (status, error) {
	r := w.newRecorder(ctx, trial)
	defer r.cancel(nil)
	return w.run(r, trial)
}

func TestWorkerRefusesValuesOutsideItsSpace(t *testing.T) {
	w := testWorker("", func(context.Context, *sdk.Trial) (float64, error) {
		t.Error("the trainer ran")
		return 0, nil
	})
	_, err := must(runOn(t.Context(), w, requestFor("a", 5))).outcome()
	wantError(t, err, "outside the worker's space", "x", "5")
}

func TestTrialIDNeverBecomesAPath(t *testing.T) {
	root := t.TempDir()
	var dirs []string
	w := testWorker(root, func(_ context.Context, trial *sdk.Trial) (float64, error) {
		dirs = append(dirs, trial.Dir)
		return 0, nil
	})
	for _, id := range []string{"a/../../b", "a/../../b", "another"} {
		must(runOn(t.Context(), w, requestFor(id, 0)))
	}
	if filepath.Dir(dirs[0]) != root || dirs[1] != dirs[0] || len(must(os.ReadDir(root))) != 2 {
		t.Errorf("the folders are %q; want one for each ID, right under %s", dirs, root)
	}
}

func TestWorkersOwnQueueIsNotCharged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := testWorker("", func(ctx context.Context, trial *sdk.Trial) (float64, error) {
			trial.Queued()
			time.Sleep(10 * time.Hour)
			trial.Started(time.Now())
			<-ctx.Done()
			return 0, ctx.Err()
		})
		trial := requestFor("a", 0)
		trial.Timeout = time.Hour
		result := must(runOn(t.Context(), w, trial))
		if _, err := result.outcome(); !errors.Is(err, sdk.ErrTimeLimit) || result.Usage.Elapsed != time.Hour {
			t.Errorf("the trial ended with %v after %v; want the time limit, after an hour", err, result.Usage.Elapsed)
		}
	})
}

func TestLeavingWorkerGivesNoResult(t *testing.T) {
	for name, train := range map[string]trainFunc{
		"a partial loss": func(ctx context.Context, _ *sdk.Trial) (float64, error) {
			<-ctx.Done()
			return 0.5, nil
		},
		"a trainer that gets the signal first": func(context.Context, *sdk.Trial) (float64, error) {
			time.Sleep(time.Hour - settleTime/2)
			return 0, errors.New("signal: terminated")
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			if _, err := runOn(ctx, testWorker("", train), requestFor("a", 0)); !errors.Is(err, sdk.ErrInterrupted) {
				t.Errorf("%s gave %v; want an interrupt", name, err)
			}
		})
	}
}

func TestLeavingWorkerKeepsAWholeTrial(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	w := testWorker("", func(ctx context.Context, trial *sdk.Trial) (float64, error) {
		_ = trial.Report(trial.Steps, 0.5)
		leave()
		<-ctx.Done()
		return 0.5, nil
	})
	trial := requestFor("a", 0)
	trial.Steps = 3
	if loss, err := must(runOn(ctx, w, trial)).outcome(); loss != 0.5 || err != nil {
		t.Errorf("got %v, %v; want the trainer's loss", loss, err)
	}
}

func TestSlotsAndFoldersAreNotShared(t *testing.T) {
	for id, wait := range map[string]time.Duration{"other": 0, "first": time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			begun := time.Now()
			var slots [2]int
			w := testWorker("", func(_ context.Context, trial *sdk.Trial) (float64, error) {
				slots[trial.Seed] = trial.Slot
				time.Sleep(time.Hour)
				return 0, nil
			})
			go func() { must(runOn(t.Context(), w, requestFor("first", 0))) }()
			synctest.Wait()
			second := requestFor(id, 0)
			second.Seed = 1
			must(runOn(t.Context(), w, second))
			synctest.Wait()
			if waited := time.Since(begun) - time.Hour; waited != wait || wait == 0 && slots[0] == slots[1] {
				t.Errorf("trial %q waited %v for trial \"first\", and their slots are %v", id, waited, slots)
			}
		})
	}
}

func TestWorkflowNeverRetries(t *testing.T) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(discard))
	env := suite.NewTestWorkflowEnvironment()
	sent, calls := requestFor("a", 1), 0
	env.RegisterActivityWithOptions(func(ctx context.Context, got request) ([]byte, error) {
		calls++
		if queue := activity.GetInfo(ctx).TaskQueue; queue != "workers" || !got.Params.Equal(sent.Params) {
			t.Errorf("queue %s got %v; want %v on the workers' queue", queue, got.Params, sent.Params)
		}
		return nil, sdk.ErrInterrupted
	}, activity.RegisterOptions{Name: activityName})
	env.ExecuteWorkflow(runTrial, "workers", sent)
	if err := env.GetWorkflowError(); err == nil || calls != 1 {
		t.Errorf("the workflow ended with %v after %d attempts; want it to fail after one", err, calls)
	}
}

func TestADaysTrialSendsFewHeartbeats(t *testing.T) {
	beats := 0
	for age := beat; age < 24*time.Hour; age += paceAt(age, beat) {
		if beats++; paceAt(age, beat) > max(beat, age/ageBeats) {
			t.Fatalf("at %v, a stop would wait %v", age, paceAt(age, beat))
		}
	}
	if beats > 3100 {
		t.Errorf("it sends %d", beats)
	}
}

func TestAWorkerThatCannotWriteLeavesWithoutFailingItsTrial(t *testing.T) {
	w := testWorker(os.DevNull, nil)
	var left error
	w.leave = func(err error) { left = err }
	if _, err := runOn(t.Context(), w, requestFor("a", 0)); !errors.Is(err, sdk.ErrInterrupted) || left == nil {
		t.Errorf("the trial gave %v, and the worker %v", err, left)
	}
}
