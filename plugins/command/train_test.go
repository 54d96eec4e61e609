package command_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/foretune/foretune/plugins/command"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/sdk/sdktest"
)

func TestConformance(t *testing.T) {
	sdktest.Run(t, newTrainer(t, command.Config{Command: program("reference", "${args}"), Extra: sdktest.Metrics(), Cost: "cost"}))
}

func TestEnvironment(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "project")
	if err := os.Mkdir(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	trainer := newTrainer(t, command.Config{
		Command: program("env", "LR", "MOMENTUM", "CUDA_VISIBLE_DEVICES", "PYTHONUNBUFFERED", "FORETUNE_PARAMS", "FORETUNE_TRIAL_DIR"),
		Dir:     dir, Env: map[string]string{"LR": "${lr}", "MOMENTUM": "${momentum}"}, GPUs: []string{"0", "1,2"},
	})
	r := newRun(t, `{"lr": 0.1}`)
	r.Slot = 1
	want := "project\nLR 0.1 true\nMOMENTUM  false\nCUDA_VISIBLE_DEVICES 1,2 true\nPYTHONUNBUFFERED 1 true\n" +
		"FORETUNE_PARAMS {\"lr\":0.1} true\nFORETUNE_TRIAL_DIR " + r.Dir + " true\nloss=1\n"
	if got := r.start(t.Context(), trainer).wait().file(t, "output.log"); r.err != nil || got != want {
		t.Errorf("the log is %q, with the error %v; want %q", got, r.err, want)
	}
}

func TestParameterFiles(t *testing.T) {
	trainer := newTrainer(t, command.Config{Command: program("cat", "${args_json_file}"), Metric: "lr", Sweep: true})
	r := newRun(t, `{"lr": 1e-05, "act": "no"}`).start(t.Context(), trainer).wait()
	if want := `{"act": {"value": "no"}, "lr": {"value": 1.0e-05}, "wandb_version": 1}` + "\n"; r.loss != 1e-5 || r.file(t, "wandb-config.yaml") != want {
		t.Errorf("got %v, %v and the file %s", r.loss, r.err, r.file(t, "wandb-config.yaml"))
	}

	r = newRun(t, `{"lr": 0.5}`)
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	r.Dir = ""
	r.start(t.Context(), trainer).wait()
	if left, _ := os.ReadDir(scratch); r.loss != 0.5 || len(left) > 0 {
		t.Errorf("a trial with no folder gave %v, %v, and left %v", r.loss, r.err, left)
	}
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		config command.Config
		want   []string
	}{
		{command.Config{Command: program("fail")}, []string{"exit status 3", "CUDA out of memory"}},
		{command.Config{Command: program("print", "val_loss=1 acc=2")}, []string{`found no "loss"`, `name: "val_loss"`, `name: "acc"`}},
		{command.Config{Command: program("print", "train loss: 1 val loss: 2")}, []string{`name: "train loss"`, `name: "val loss"`}},
		{command.Config{Command: program("print", "loss=1"), Cost: "gpu_hours"}, []string{`never gave its cost, "gpu_hours"`}},
		{command.Config{Command: []string{"no-such-trainer"}}, []string{"no-such-trainer"}},
	} {
		wantError(t, newRun(t, `{}`).start(t.Context(), newTrainer(t, c.config)).wait().err, c.want...)
	}
}

func TestAUnitCannotChangeBetweenTrials(t *testing.T) {
	trainer := newTrainer(t, command.Config{Command: program("print", "loss=1 latency=${time}"), Extra: []string{"latency"}})
	if r := newRun(t, `{"time": "900ms"}`).start(t.Context(), trainer).wait(); r.err != nil || r.received(sdk.EventMetric)[0].Value != 900 {
		t.Fatalf("got %v, with %v", r.err, r.events)
	}
	wantError(t, newRun(t, `{"time": "1.2s"}`).start(t.Context(), trainer).wait().err, `"latency"`, `"s"`, `"ms"`)
}

func TestAResumeKeepsItsStepsAndItsLog(t *testing.T) {
	first, second := newRun(t, `{}`), newRun(t, `{}`)
	second.Dir = first.Dir
	first.start(t.Context(), newTrainer(t, command.Config{Command: program("print", "epoch 0 loss=9")})).wait()
	second.start(t.Context(), newTrainer(t, command.Config{Command: program("print", "epoch 1 loss=8")})).wait()
	if reports := second.received(sdk.EventReport); len(reports) != 1 || reports[0].Step != 2 || second.loss != 8 {
		t.Errorf("got the reports %v, then %v, %v", reports, second.loss, second.err)
	}
	if got := second.file(t, "output.log"); got != "epoch 0 loss=9\nepoch 1 loss=8\n" {
		t.Errorf("the log is %q", got)
	}
}

func TestAStopIsPoliteFirst(t *testing.T) {
	r := newRun(t, `{}`)
	r.answer = sdk.ErrStopped
	r.start(t.Context(), newTrainer(t, command.Config{Command: program("polite"), Grace: patience})).wait()
	r.file(t, "checkpoint")
	if reports := r.received(sdk.EventReport); !errors.Is(r.err, sdk.ErrStopped) || len(reports) == 0 {
		t.Errorf("got %v after the reports %v; want a stop, though the program exited with status 0", r.err, reports)
	}
}

func TestTheWholeTreeEnds(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	r := newRun(t, `{}`).start(ctx, newTrainer(t, command.Config{Command: program("stubborn"), Grace: 50 * time.Millisecond}))
	child, err := os.FindProcess(int(r.await(t, sdk.EventReport).Value))
	if err != nil {
		t.Fatal(err)
	}
	cancel(sdk.ErrTimeLimit)
	if r.wait(); !errors.Is(r.err, sdk.ErrTimeLimit) || child.Signal(syscall.Signal(0)) == nil {
		t.Errorf("Train returned %v; signalling the program's child gives %v", r.err, child.Signal(syscall.Signal(0)))
	}
}

// BenchmarkOverhead reports the time that a trial takes beyond running its program.
func BenchmarkOverhead(b *testing.B) {
	args := []string{"echo", "loss=0.5"}
	trainer, trial := newTrainer(b, command.Config{Command: args}), newRun(b, `{"lr": 0.1}`).Trial
	var bare, ours time.Duration
	for b.Loop() {
		start := time.Now()
		_, bareErr := exec.Command(args[0], args[1:]...).Output()
		bare += time.Since(start)

		trial.Dir = b.TempDir()
		start = time.Now()
		_, err := trainer.Train(b.Context(), trial)
		ours += time.Since(start)
		if err := errors.Join(bareErr, err); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(ours-bare)/float64(time.Millisecond)/float64(b.N), "ms-added/op")
}

// BenchmarkGigabyte reports the memory, disk and reports that 1 GB of output takes.
func BenchmarkGigabyte(b *testing.B) {
	const size = 1 << 30
	for name, text := range map[string]string{
		"prose":   "loading shard 12 of the training data from the cache, which takes a while\n",
		"steps":   "loss=0.123456 val_loss=0.234567 accuracy=0.912345\n",
		"oneLine": "x",
	} {
		b.Run(name, func(b *testing.B) {
			trainer := newTrainer(b, command.Config{Command: program("flood", strconv.Itoa(size), text)})
			b.SetBytes(size)
			for b.Loop() {
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				r := newRun(b, `{}`).start(b.Context(), trainer).wait()
				runtime.ReadMemStats(&after)
				log, err := os.Stat(filepath.Join(r.Dir, "output.log"))
				if err := errors.Join(r.err, err); err != nil || r.loss != 0.5 {
					b.Fatal(r.loss, err)
				}
				b.ReportMetric(float64(after.HeapSys-min(before.HeapSys, after.HeapSys))/1e6, "MB-heap-growth")
				b.ReportMetric(float64(log.Size())/1e6, "MB-log")
				b.ReportMetric(float64(len(r.events)), "reports")
			}
		})
	}
}
