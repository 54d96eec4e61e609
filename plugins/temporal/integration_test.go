//go:build integration && unix

package temporal

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/foretune/foretune/plugins"
	"github.com/foretune/foretune/plugins/command"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/sdk/sdktest"
	"github.com/foretune/foretune/tuner"
)

// TestCluster runs all its cases at once, as different studies on one server. They
// mostly wait, so they use goroutines where t.Parallel would run only as many as there are cores.
func TestCluster(t *testing.T) {
	t.Parallel()
	server := startServer(t)
	var cases sync.WaitGroup
	defer cases.Wait()
	for name, test := range map[string]func(*testing.T, *study){
		"Conformance":           testConformance,
		"Causes":                testCauses,
		"BrokenWorker":          testBrokenWorker,
		"OtherScript":           testOtherScript,
		"Return":                testReturn,
		"Retries":               testRetries,
		"Command":               testCommand,
		"LongCurve":             testLongCurve,
		"NoNamespace":           testNoNamespace,
		"NoWorker":              testNoWorker,
		"WorkerKilled":          testWorkerKilled,
		"WorkerFrozen":          testWorkerFrozen,
		"WorkerLeaves":          testWorkerLeaves,
		"TrialKillsWorkers":     testTrialKillsWorkers,
		"TunerKilled":           testTunerKilled,
		"TunerInterrupted":      testTunerInterrupted,
		"ResultWhileTunerDown":  testResultWhileTunerDown,
		"TimeoutWhileTunerDown": testTimeoutWhileTunerDown,
		"SpaceEdited":           testSpaceEdited,
		"FreshAfterAKill":       testFreshAfterAKill,
		"PluginOnAWorker":       testPluginOnAWorker,
		"NeverHandedOver":       testNeverHandedOver,
		"Examples":              testExamples,
	} {
		cases.Go(func() { t.Run(name, func(t *testing.T) { test(t, server.study(t)) }) })
	}
}

// pair serves a trainer in this process, and returns the other end.
func pair(t *testing.T, trainer sdk.Trainer, config Config) *Trainer {
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	served := make(chan error)
	go func() { served <- Serve(t.Context(), trainer, config) }()
	remote := must(Dial(t.Context(), config))
	t.Cleanup(func() {
		if err := errors.Join(remote.Close(), <-served); err != nil {
			t.Error(err)
		}
	})
	return remote
}

func newTrial(id string, listener func(sdk.Event) error) *sdk.Trial {
	return &sdk.Trial{ID: id, Number: 1, Params: requestFor(id, 0.5).Params, Listener: listener}
}

func testConformance(t *testing.T, s *study) {
	config := s.config()
	config.Space, config.Slots = sdktest.Space(), sdktest.Slots
	sdktest.Run(t, pair(t, sdktest.Reference(), config))
}

// testCommand checks all that reading a command's metrics needs to cross: the summary, a retraction, and an unreadable loss.
func testCommand(t *testing.T, s *study) {
	const script = `echo . >> runs; echo "step 7 acc=0"; sleep 3; printf '{"acc": %s, "fpr": %s}\n' 1 1 3 2 2 3 >> "$FORETUNE_METRICS"`
	study := tuner.Config{Budget: tuner.Budget{Trials: 1}, Dir: filepath.Join(s.Dir, "study"), Metric: tuner.Metric{Goal: tuner.Maximize, Summary: tuner.SummaryBest}}
	var trained []byte // a mark for each run of the first study, which a busy server can make send its trial again
	for _, name := range []string{"accuracy", "acc"} {
		t.Run(name, func(t *testing.T) {
			config := s.config()
			config.Version, study.Metric.Name = name, name
			program := must(command.New(command.Config{Command: []string{"sh", "-c", script}, Dir: s.Dir, Metric: name}))
			result, err := tuner.Run(t.Context(), config.Space, pair(t, program, config), study)
			if name == "accuracy" {
				if !errors.Is(err, tuner.ErrHalted) || !strings.Contains(err.Error(), `name: "acc"`) {
					t.Errorf("got %v", err)
				}
				trained = must(os.ReadFile(filepath.Join(s.Dir, "runs")))
				return
			}
			for _, fresh := range []bool{false, true} {
				if fresh { // trained, not read again
					study.Dir = ""
					result, err = tuner.Run(t.Context(), config.Space, pair(t, must(command.New(command.Config{Command: []string{"sh", "-c", script}, Dir: s.Dir, Metric: name})), named(config, "fresh")), study)
				} else if runs := must(os.ReadFile(filepath.Join(s.Dir, "runs"))); len(runs) != len(trained) {
					t.Errorf("the runs were %q, and now are %q", trained, runs)
				}
				if err != nil || result.Best.Loss != 3 || result.Best.Metrics["fpr"] != 2 || len(result.Best.Reports) != 3 {
					t.Errorf("got %+v, %v", result.Best, err)
				}
			}
		})
	}
}

func testBrokenWorker(t *testing.T, s *study) {
	s.Trials, s.Parallel, s.Sleep = 24, 2, time.Second // so that the study outlasts the pauses of a worker that declines
	s.start("worker").says("waiting for trials")
	s.Broken = true
	broken := s.start("worker")
	broken.says("waiting for trials")
	run := s.start("tuner")
	run.wait()
	run.says("a worker is taken out of use")
	broken.says("taken this worker out of use")
	for _, trial := range s.result().Trials {
		if trial.State != tuner.Complete {
			t.Errorf("trial %d is %s: %s", trial.Number, trial.State, trial.Error)
		}
	}
}

func testOtherScript(t *testing.T, s *study) {
	config, stale := s.config(), s.config()
	config.Inputs, stale.Inputs = map[string]string{"train.py": "new", "data": "1"}, map[string]string{"train.py": "old"}
	remote, err := Dial(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer remote.Close()
	giving := func(loss float64) sdk.Trainer {
		return trainFunc(func(context.Context, *sdk.Trial) (float64, error) { return loss, nil })
	}
	ctx, cancel := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	defer workers.Wait()
	defer cancel()
	workers.Go(func() {
		if err := Serve(ctx, giving(1), stale); err == nil || !strings.Contains(err.Error(), "train.py was not the same") {
			t.Errorf("the worker with the old script ended with %v", err)
		}
		stale.Inputs["train.py"] = "new"
		_ = Serve(ctx, giving(2), stale)
	})
	if loss, err := remote.Train(ctx, newTrial("other script", nil)); loss != 2 || err != nil {
		t.Errorf("got %v, %v", loss, err)
	}
}

// A return is a new run, though the trial's stopped one still has its result on the server.
func testReturn(t *testing.T, s *study) {
	remote := pair(t, trainFunc(func(ctx context.Context, trial *sdk.Trial) (float64, error) {
		if err := trial.Report(trial.StoppedAt+1, 1); err != nil || trial.StoppedAt == 2 {
			return float64(trial.StoppedAt), err
		}
		<-ctx.Done()
		return 0, context.Cause(ctx)
	}), s.config())
	for stoppedAt, want := range []error{sdk.ErrStopped, sdk.ErrStopped, nil} {
		step := 0
		trial := newTrial("return", func(event sdk.Event) error {
			if event.Kind != sdk.EventReport {
				return nil
			}
			step = event.Step
			return want
		})
		trial.Steps, trial.StoppedAt = 3, stoppedAt
		if _, err := remote.Train(t.Context(), trial); !errors.Is(err, want) || step != stoppedAt+1 {
			t.Errorf("from step %d, it reported step %d and gave %v", stoppedAt, step, err)
		}
	}
}

func testRetries(t *testing.T, s *study) {
	calls := 0
	remote := pair(t, trainFunc(func(context.Context, *sdk.Trial) (float64, error) {
		if calls++; calls == 1 {
			return 0, errors.New("a passing fault")
		}
		return 1, nil
	}), s.config())
	if _, err := tuner.Run(t.Context(), s.config().Space, remote, tuner.Config{Budget: tuner.Budget{Trials: 1}, Retries: 1}); err != nil || calls != 2 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func named(config Config, version string) Config {
	config.Version = version
	return config
}

func testCauses(t *testing.T, s *study) {
	started, seen := make(chan struct{}), make(chan error, 1)
	remote := pair(t, trainFunc(func(ctx context.Context, _ *sdk.Trial) (float64, error) {
		started <- struct{}{}
		<-ctx.Done()
		seen <- context.Cause(ctx)
		return 0, ctx.Err()
	}), s.config())
	for _, cause := range []error{sdk.ErrStopped, sdk.ErrTimeLimit, sdk.ErrInterrupted} {
		ctx, cancel := context.WithCancelCause(t.Context())
		go func() {
			<-started
			cancel(cause)
		}()
		_, err := remote.Train(ctx, newTrial(cause.Error(), nil))
		if remotely := <-seen; !errors.Is(err, cause) || !errors.Is(remotely, cause) {
			t.Errorf("%q reached the trainer as %q, and came back as %q", cause, remotely, err)
		}
	}
}

func testLongCurve(t *testing.T, s *study) {
	const steps = 300_000
	calls, last := 0, 0
	handedOver, heard := make(chan struct{}), make(chan struct{})
	remote := pair(t, trainFunc(func(ctx context.Context, trial *sdk.Trial) (float64, error) {
		trial.SetMetric("begun", 1)
		select {
		case <-handedOver:
		case <-ctx.Done(): // its first heartbeat was late, so it is sent again
			return 0, ctx.Err()
		}
		calls++
		for step := 1; step <= steps; step++ {
			if _ = trial.Report(step, 1/float64(step)); step == steps/2 {
				select {
				case <-heard:
				case <-ctx.Done():
				}
			}
		}
		return 0, errors.New(strings.Repeat("a very long log\n", 1<<20) + "out of memory")
	}), s.config())
	begun := sync.OnceFunc(func() { close(handedOver) })
	trial := newTrial("long", func(e sdk.Event) error {
		if e.Kind == sdk.EventMetric {
			begun()
		}
		if e.Kind == sdk.EventReport {
			if last = e.Step; last == steps/2 {
				close(heard)
			}
		}
		return nil
	})
	_, err := remote.Train(t.Context(), trial)
	if err == nil || !strings.HasSuffix(err.Error(), "out of memory") || calls != 1 || last != steps {
		t.Errorf("%d calls got to step %d and the error %.80v; want one call, all steps and the log's tail", calls, last, err)
	}

	clear(remote.failures)
	run, events := must(remote.start(t.Context(), trial, "")), 0
	for history := remote.client.GetWorkflowHistory(t.Context(), run.GetID(), "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); history.HasNext(); events++ {
		must(history.Next())
	}
	if events == 0 || events > 30 {
		t.Errorf("the history has %d events", events)
	}
}

func testNoNamespace(t *testing.T, s *study) {
	config := s.config()
	config.Namespace = "misspelt"
	_, err := Dial(t.Context(), config)
	wantError(t, err, `namespace "misspelt"`)
}

// The wait for a worker is longer than the time limit, and workers of other studies don't end it.
func testNoWorker(_ *testing.T, s *study) {
	s.Timeout = firstReminder - beat
	s.openGate()
	renamed, widened := *s, *s
	renamed.Name, widened.High = "another", 2
	renamed.start("worker").says("waiting for trials")
	widened.start("worker").says("waiting for trials")

	run := s.start("tuner")
	run.says("no worker is taking")
	run.says(must(s.config().queue()))
	s.start("worker")
	run.wait()
	s.wantOnlyTrial(tuner.Complete, 1)
}

// It waits for the default silence. The time limit would pass meanwhile, if the dead worker's time counted.
func testWorkerKilled(t *testing.T, s *study) {
	s.Timeout = defaultLostAfter
	first, run := s.start("worker"), s.start("tuner")
	run.says("first report")
	first.kill()
	killed := time.Now()
	s.openGate()
	s.start("worker")
	run.says("a worker was lost")
	run.wait()
	s.wantOnlyTrial(tuner.Complete, 2)
	t.Logf("the trial moved after %v", s.spells()[1].Begun.Sub(killed))
}

// A worker that was taken for lost, but comes back, ends its copy of the trial.
func testWorkerFrozen(_ *testing.T, s *study) {
	s.LostAfter = 2 * minLostAfter
	first, run := s.start("worker"), s.start("tuner")
	run.says("first report")
	first.signal(syscall.SIGSTOP)
	s.start("worker")
	s.awaitSpells(2)
	first.signal(syscall.SIGCONT)
	first.says("trial interrupted")
	s.openGate()
	run.wait()
	s.wantOnlyTrial(tuner.Complete, 2)
}

func testWorkerLeaves(t *testing.T, s *study) {
	s.LostAfter = time.Hour // the move must not wait for it
	first, run := s.start("worker"), s.start("tuner")
	run.says("first report")
	first.signal(syscall.SIGTERM)
	first.wait()
	s.openGate()
	s.start("worker")
	run.wait()
	s.wantOnlyTrial(tuner.Complete, 2)
	if cause := s.spells()[0].Cause; cause != sdk.ErrInterrupted.Error() {
		t.Errorf("the first call was ended by %q", cause)
	}
}

func testTrialKillsWorkers(t *testing.T, s *study) {
	s.LostAfter = minLostAfter
	run := s.start("tuner")
	for losses := 1; losses <= maxLosses; losses++ {
		worker := s.start("worker")
		s.awaitSpells(losses)
		worker.kill()
	}
	run.wait()
	if trial := s.result().Trials[0]; trial.State != tuner.Failed || !strings.Contains(trial.Error, "workers were lost") {
		t.Errorf("the trial is %+v", trial)
	}
}

func testTunerKilled(t *testing.T, s *study) {
	s.start("worker")
	run := s.start("tuner")
	run.says("first report")
	run.kill()
	run = s.start("tuner")
	run.says("first report")
	s.openGate()
	run.wait()
	trial := s.wantOnlyTrial(tuner.Complete, 1)
	if steps := s.spells()[0].Steps; len(trial.Reports) != steps {
		t.Errorf("the journal has %d of %d reports", len(trial.Reports), steps)
	}
	if sign := must(os.ReadFile(filepath.Join(trial.Dir, "worker.txt"))); !strings.Contains(string(sign), s.config().Dir) {
		t.Errorf("the trial's folder says %s", sign)
	}
}

func testTunerInterrupted(_ *testing.T, s *study) {
	worker, run := s.start("worker"), s.start("tuner")
	run.says("first report")
	run.signal(syscall.SIGINT)
	run.wait()
	worker.says("trial interrupted")
	s.openGate()
	s.start("tuner").wait()
	s.wantOnlyTrial(tuner.Complete, 2)
}

// finishWithoutTuner kills the tuner in mid-trial, and runs it again when the trial is over and its worker gone.
func finishWithoutTuner(s *study, finish func(worker *child)) {
	worker, run := s.start("worker"), s.start("tuner")
	s.awaitSpells(1)
	run.kill()
	finish(worker)
	worker.signal(syscall.SIGTERM)
	worker.wait()
	s.start("tuner").wait()
}

func testResultWhileTunerDown(_ *testing.T, s *study) {
	s.Timeout = 15 * time.Second
	finishWithoutTuner(s, func(worker *child) {
		time.Sleep(2 * beat) // a cost that can't be taken for none
		s.openGate()
		worker.says("trial complete")
		time.Sleep(s.Timeout) // which is not the trial's time
	})
	s.wantOnlyTrial(tuner.Complete, 1)
}

func testTimeoutWhileTunerDown(t *testing.T, s *study) {
	s.Timeout = 5 * time.Second
	finishWithoutTuner(s, func(worker *child) { worker.says(sdk.ErrTimeLimit.Error()) })
	if trial := s.wantOnlyTrial(tuner.Failed, 1); !strings.Contains(trial.Error, "time limit") {
		t.Errorf("the trial failed with %q", trial.Error)
	}
}

// After an edit, a running trial stays on its worker, and a waiting one goes to a worker with the new space.
func testSpaceEdited(t *testing.T, s *study) {
	s.Trials, s.Parallel = 2, 2
	s.start("worker")
	run := s.start("tuner")
	run.says("first report")
	run.kill()
	s.High = 2
	s.start("worker")
	run = s.start("tuner")
	s.awaitSpells(2)
	s.openGate()
	run.wait()
	if result := s.result(); len(s.spells()) != 2 || result.Trials[0].State != tuner.Complete || result.Trials[1].State != tuner.Complete {
		t.Errorf("the trials are %+v, after the calls %+v", result.Trials, s.spells())
	}
}

// The test takes the trial from the server and drops it, as the server itself does when it is overloaded.
func testNeverHandedOver(t *testing.T, s *study) {
	s.LostAfter = time.Hour // the trial must not wait for it
	s.openGate()
	run, conn := s.start("tuner"), must(connect(t.Context(), s.config()))
	defer conn.client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	must(conn.client.WorkflowService().PollActivityTaskQueue(ctx, &workflowservice.PollActivityTaskQueueRequest{
		Namespace: "default", TaskQueue: &taskqueue.TaskQueue{Name: conn.queue},
	}))
	s.start("worker")
	run.says("sent again")
	run.wait()
	s.wantOnlyTrial(tuner.Complete, 1)
}

func testFreshAfterAKill(_ *testing.T, s *study) {
	worker, run := s.start("worker"), s.start("tuner")
	run.says("first report")
	run.kill()
	s.Resume, s.Version = tuner.StartFresh, "edited"
	s.start("tuner")
	worker.says("trial interrupted")
}

func init() {
	roles["plugin"] = func() error { //nolint:unparam // the signature of every role
		plugins.Serve(sdktest.Reference())
		return nil
	}
}

func testPluginOnAWorker(t *testing.T, s *study) {
	plugin := must(plugins.Launch(t.Context(), plugins.Config{Command: []string{must(os.Executable())}, Env: map[string]string{roleVariable: "plugin"}}))
	t.Cleanup(func() { plugin.Close() })
	config := s.config()
	config.Space, config.Slots = sdktest.Space(), sdktest.Slots
	sdktest.Run(t, pair(t, plugin, config))
}

// Roles lets the examples' package add its own.
var Roles = roles

func testExamples(t *testing.T, s *study) {
	example := func(name string) *child {
		return start(t, []string{roleVariable + "=" + name, "TEMPORAL_ADDRESS=" + s.Address, "FOLDER=" + s.Dir}, must(os.Executable()))
	}
	example("ExampleServe")
	example("ExampleDial").says("x=")
}

// The outage is longer than a worker may be silent. One trial ends during it, one runs through it, and neither runs twice.
func TestServerKilled(t *testing.T) {
	t.Parallel()
	server := startServer(t)
	during, through := server.study(t), server.study(t)
	through.Name = "through"
	var workers, runs []*child
	for _, s := range []*study{during, through} {
		s.LostAfter = 2 * minLostAfter
		workers, runs = append(workers, s.start("worker")), append(runs, s.start("tuner"))
	}
	for _, run := range runs {
		run.says("first report")
	}
	server.kill()
	during.openGate()
	workers[0].says("trial complete")
	runs[1].says("not answering")
	time.Sleep(through.LostAfter)

	server.start(t)
	runs[1].says("is back")
	time.Sleep(through.LostAfter + 2*beat)
	through.openGate()
	for i, s := range []*study{during, through} {
		runs[i].wait()
		s.wantOnlyTrial(tuner.Complete, 1)
	}
}

// A server that comes back empty costs the running trial its progress, and nothing else. An idle worker notices the outage too.
func TestServerForgets(t *testing.T) {
	t.Parallel()
	server := startServer(t)
	s := server.study(t)
	worker, run := s.start("worker"), s.start("tuner")
	run.says("first report")
	idle := s.start("worker")
	idle.says("waiting for trials")
	server.kill()
	idle.says("not answering")

	server.database += "2"
	server.start(t)
	worker.says("trial interrupted")
	s.openGate()
	run.wait()
	s.wantOnlyTrial(tuner.Complete, 2)
}

// BenchmarkBusy reports the share of the time in which 32 slots, on 4 worker processes, are
// training, from the first trial's start to the last one's end. Trials take 10 s and report ten times a second.
func BenchmarkBusy(b *testing.B) {
	const workers, slots, rounds = 4, 8, 6
	server := startServer(b)
	var busy, offered, tuning time.Duration
	for b.Loop() {
		s := server.study(b)
		s.Name = s.Dir
		s.Slots, s.Parallel, s.Trials, s.Sleep = slots, workers*slots, rounds*workers*slots, 10*time.Second
		for range workers {
			s.start("worker").says("waiting for trials")
		}
		run := s.start("tuner")
		run.wait()
		tuning += run.cmd.ProcessState.UserTime() + run.cmd.ProcessState.SystemTime()

		spells := s.spells()
		if len(spells) != s.Trials {
			b.Fatalf("%d calls for %d trials", len(spells), s.Trials)
		}
		first := slices.MinFunc(spells, func(a, b spell) int { return a.Begun.Compare(b.Begun) }).Begun
		last := slices.MaxFunc(spells, func(a, b spell) int { return a.Ended.Compare(b.Ended) }).Ended
		offered += workers * slots * last.Sub(first)
		for _, spell := range spells {
			busy += spell.Ended.Sub(spell.Begun)
		}
	}
	b.ReportMetric(100*busy.Seconds()/offered.Seconds(), "%busy")
	b.ReportMetric(1000*tuning.Seconds()/float64(b.N*rounds*workers*slots), "tuner-cpu-ms/trial")
}
