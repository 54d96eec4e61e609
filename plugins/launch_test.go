package plugins_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/foretune/foretune/plugins"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/sdk/sdktest"
	"github.com/foretune/foretune/searchspace"
)

func TestConformance(t *testing.T) { sdktest.Run(t, launch(t, "reference", plugins.Config{})) }

func TestEachSlotHasAWarmProcessAndAGPU(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "4,5")
	t.Setenv("THREADS", "9")
	trainer := launch(t, "tasks", plugins.Config{GPUs: []string{"0", "1"}, Env: map[string]string{"THREADS": "2"}})
	in := func(slot int, name, text string) float64 {
		trial := task(name, text)
		trial.Slot = slot
		return train(t, trainer, trial)
	}
	if a, b := in(0, "pid", ""), in(1, "pid", ""); a == b || a != in(0, "pid", "") || b != in(1, "pid", "") {
		t.Error("the slots do not each keep one process")
	}
	got := []float64{in(0, "env", "CUDA_VISIBLE_DEVICES"), in(1, "env", "CUDA_VISIBLE_DEVICES"), in(1, "env", "THREADS")}
	if !slices.Equal(got, []float64{4, 5, 2}) {
		t.Errorf("the GPUs and threads are %v", got)
	}
	_, err := trainer.Train(t.Context(), &sdk.Trial{Slot: 2})
	wantError(t, err, "slot 2 has no entry in gpus")
}

func TestTrialAndEventsCross(t *testing.T) {
	trainer := launch(t, "tasks", plugins.Config{Dir: t.TempDir()})
	t.Chdir(t.TempDir())
	trial := task("fields", "")
	trial.Number, trial.ID, trial.Slot, trial.Seed, trial.Steps, trial.StoppedAt, trial.Dir = 7, "id", 1, 11, 50, 3, "relative"
	var events []sdk.Event
	trial.Listener = func(event sdk.Event) error { events = append(events, event); return nil }
	train(t, trainer, trial)
	if dir, _ := filepath.Abs(trial.Dir); logOf(trial) != "7 id 1 11 50 3 "+dir {
		t.Errorf("the plugin saw %q", logOf(trial))
	}
	if len(events) != 2 || events[0].Kind != sdk.EventQueued || events[1].Kind != sdk.EventStarted {
		t.Errorf("the start of a process gave the events %v; want the trial to be queued meanwhile", events)
	}

	events, trial.Params = nil, task("events", "").Params
	train(t, trainer, trial)
	want := []sdk.Event{
		{Kind: sdk.EventQueued},
		{Kind: sdk.EventStarted, Time: startTime},
		{Kind: sdk.EventMetric, Name: "size\uFFFD", Value: math.Inf(-1)},
		{Kind: sdk.EventCost},
		{Kind: sdk.EventReport, Step: 3, Value: 0.5},
	}
	if !slices.Equal(events, want) {
		t.Errorf("got the events %v, want %v", events, want)
	}
}

func TestCheckIsForwarded(t *testing.T) {
	trainer := launch(t, "square", plugins.Config{})
	wrong, err := searchspace.New(searchspace.Float("x", 0, 1), searchspace.Int("layers", 1, 8))
	must(err)
	wantError(t, trainer.Check(t.Context(), wrong), `parameter "layers"`)
}

func TestLargeParameters(t *testing.T) {
	const size = 5 << 20 // gRPC's default limit is 4 MiB
	if got := train(t, launch(t, "tasks", plugins.Config{}), task("length", strings.Repeat("x", size))); got != size {
		t.Errorf("got %v bytes", got)
	}
}

func TestFailedProcessIsReplaced(t *testing.T) {
	trainer := launch(t, "tasks", plugins.Config{})
	for name, want := range map[string][]string{
		"fail":  {"bad \uFFFD batch", "about to fail"},
		"panic": {"panic: index out of range"},
		"exit":  {"crashed (exit status 3)", "last words"},
	} {
		before := train(t, trainer, task("pid", ""))
		_, err := trainer.Train(t.Context(), task(name, ""))
		wantError(t, err, want...)
		if train(t, trainer, task("pid", "")) == before {
			t.Errorf("the process was kept after %s", name)
		}
	}
}

func TestFailedRestartFailsOneTrial(t *testing.T) {
	dir := t.TempDir()
	trainer := launch(t, "tasks", plugins.Config{Dir: dir})
	must(os.WriteFile(filepath.Join(dir, "broken"), nil, 0o666))
	trial := task("pid", "")
	trial.Slot, trial.Dir = 1, t.TempDir()
	_, err := trainer.Train(t.Context(), trial)
	wantError(t, err, "exit status 4", "the data is gone")
	if log := logOf(trial); log != "the data is gone\n" {
		t.Errorf("the log is %q", log)
	}
	must(os.Remove(filepath.Join(dir, "broken")))
	train(t, trainer, trial)
}

func TestCausesReachTheTrainer(t *testing.T) {
	trainer := launch(t, "tasks", plugins.Config{Grace: time.Hour})
	for cause, want := range map[error]string{
		sdk.ErrStopped:                         "true false false",
		fmt.Errorf("%w: 2h", sdk.ErrTimeLimit): "false true false",
		sdk.ErrInterrupted:                     "false false true",
		context.Canceled:                       "false false false",
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		var pid float64
		trial := task("cause", "")
		trial.Dir = t.TempDir()
		trial.Listener = func(event sdk.Event) error {
			if event.Kind == sdk.EventReport {
				pid = event.Value
				cancel(cause)
			}
			return nil
		}
		if _, err := trainer.Train(ctx, trial); !errors.Is(err, cause) {
			t.Errorf("got %v, want %v", err, cause)
		}
		if got := logOf(trial); !strings.HasPrefix(got, want+" "+cause.Error()) {
			t.Errorf("for %q the trainer saw %q", cause, got)
		}
		if kept := train(t, trainer, task("pid", "")) == pid; kept != errors.Is(cause, sdk.ErrStopped) {
			t.Errorf("after %q, the process was kept: %v", cause, kept)
		}
	}
}

func TestProcessThatMishandlesAStopIsReplaced(t *testing.T) {
	for name, grace := range map[string]time.Duration{"ignore": 50 * time.Millisecond, "fail to stop": time.Hour} {
		trainer := launch(t, "tasks", plugins.Config{Grace: grace})
		var pid float64
		trial := task(name, "")
		trial.Listener = func(event sdk.Event) error { pid = event.Value; return sdk.ErrStopped }
		if _, err := trainer.Train(t.Context(), trial); !errors.Is(err, sdk.ErrStopped) {
			t.Errorf("%s gave %v", name, err)
		}
		if train(t, trainer, task("pid", "")) == pid {
			t.Errorf("the process was kept after %s", name)
		}
	}
}

func TestCloseInterruptsAndLeavesNothing(t *testing.T) {
	goroutines := runtime.NumGoroutine()
	trainer := launch(t, "tasks", plugins.Config{})
	trial := task("cause", "")
	trial.Dir = t.TempDir()
	closed := make(chan error)
	trial.Listener = func(sdk.Event) error {
		go func() { closed <- trainer.Close() }()
		return nil
	}
	if _, err := trainer.Train(t.Context(), trial); !errors.Is(err, sdk.ErrInterrupted) {
		t.Errorf("the running trial gave %v", err)
	}
	must(<-closed)
	if !strings.HasSuffix(logOf(trial), "served\n") {
		t.Errorf("Serve did not return: %q", logOf(trial))
	}
	_, err := trainer.Train(t.Context(), task("pid", ""))
	wantError(t, err, "closed")
	eventually(t, "the goroutines had ended", func() bool { return runtime.NumGoroutine() <= goroutines })
}

func TestLaunchErrors(t *testing.T) {
	for role, want := range map[string][]string{
		"command":       {"must call plugins.Serve", "loss=0.5"},
		"other version": {"Plugin version: 2"},
		"wrong address": {"does not answer"},
	} {
		_, err := plugins.Launch(t.Context(), plugins.Config{Command: play(role)})
		wantError(t, err, want...)
	}
	_, err := plugins.Launch(t.Context(), plugins.Config{})
	wantError(t, err, "the command is empty")
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestContextBoundsTheStart(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := plugins.Launch(ctx, plugins.Config{Command: play("sleeper"), Output: writerFunc(func([]byte) { cancel() })})
	wantError(t, err, "while waiting for it to serve", "loading")
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// A channel is a writer that hands over each write.
type channel chan string

func (c channel) Write(p []byte) (int, error) {
	c <- string(p)
	return len(p), nil
}

func TestASlowStartIsNotSilent(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	lines := make(channel, 10)
	go func() {
		defer close(lines)
		_, _ = plugins.Launch(ctx, plugins.Config{Command: play("sleeper"), Logger: slog.New(slog.NewTextHandler(lines, nil))})
	}()
	if line := <-lines; !strings.Contains(line, "has not served yet") || !strings.Contains(line, "last_output=loading") {
		t.Errorf("the log says %q", line)
	}
	cancel()
	<-lines
}

func TestRunByHand(t *testing.T) {
	command := play("tasks")
	output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "trainer.plugin") {
		t.Errorf("got %v: %s", err, output)
	}
}

// BenchmarkTrial measures all that a plugin adds to a trial that does nothing.
func BenchmarkTrial(b *testing.B) {
	trainer := launch(b, "tasks", plugins.Config{})
	trial := task("pid", "")
	trial.Dir = b.TempDir()
	for b.Loop() {
		train(b, trainer, trial)
	}
}
