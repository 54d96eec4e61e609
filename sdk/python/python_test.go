//go:build integration && unix

package python_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/foretune/foretune/plugins"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/sdk/sdktest"
	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

func launch(tb testing.TB, arguments ...string) *plugins.Trainer {
	tb.Helper()
	// With so long a grace, a test fails rather than passes by a kill.
	trainer, err := plugins.Launch(tb.Context(), plugins.Config{Command: append([]string{"python"}, arguments...), Grace: time.Hour})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { trainer.Close() })
	return trainer
}

func task(t *testing.T, name string) *sdk.Trial {
	t.Helper()
	trial := &sdk.Trial{Number: 7, Dir: t.TempDir()}
	if err := trial.Params.UnmarshalJSON(fmt.Appendf(nil, `{"task": %q}`, name)); err != nil {
		t.Fatal(err)
	}
	return trial
}

func read(trial *sdk.Trial, name string) string {
	data, _ := os.ReadFile(filepath.Join(trial.Dir, name))
	return string(data)
}

func TestConformance(t *testing.T) { sdktest.Run(t, launch(t, "tests/reference.py")) }

func TestHabitsOfScripts(t *testing.T) {
	trainer := launch(t, "tests/habits.py")
	for _, test := range []struct {
		task   string
		loss   float64
		events int
	}{
		{"numpy_scalars", 0.25, 3},
		{"loaders", 7, 3},
		{"threads", 1, 40},
		{"fields", 1, 2},
		{"replace_stdout", 1, 0},
	} {
		trial, events := task(t, test.task), 0
		trial.ID, trial.Seed, trial.Steps, trial.StoppedAt = "id", 11, 50, 3
		trial.Listener = func(sdk.Event) error { events++; return nil }
		if loss, err := trainer.Train(t.Context(), trial); err != nil || loss != test.loss || events != test.events {
			t.Errorf("%s gave %v, %v and %d events; want %v and %d", test.task, loss, err, events, test.loss, test.events)
		}
		if got := read(trial, "fields"); test.task == "fields" && got != "7 id 0 11 50 3" {
			t.Errorf("the trial's fields were %q", got)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	trainer := launch(t, "tests/habits.py")
	for name, want := range map[string]string{
		"no_loss":         "returned None and reported nothing",
		"wrong_type":      "must be a number, not the dict",
		"step_zero":       "steps count from 1",
		"exits":           "SystemExit: bad flags",
		"report_in_child": "only in the process that called foretune.serve",
	} {
		trial := task(t, name)
		if _, err := trainer.Train(t.Context(), trial); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v; want %q", name, err, want)
		}
		if log := read(trial, "output.log"); !strings.Contains(log, "Traceback") {
			t.Errorf("the log of %s has no traceback: %q", name, log)
		}
	}
}

func TestStaysWarmAfterAStop(t *testing.T) {
	trainer := launch(t, "tests/habits.py")
	var before float64
	stopped := task(t, "catch_everything")
	stopped.Listener = func(event sdk.Event) error { before = event.Value; return sdk.ErrStopped }
	if _, err := trainer.Train(t.Context(), stopped); !errors.Is(err, sdk.ErrStopped) {
		t.Fatal(err)
	}
	next := task(t, "pid")
	if after, err := trainer.Train(t.Context(), next); err != nil || after != before {
		t.Errorf("process %v was followed by %v, %v", before, after, err)
	}
	if log := read(next, "output.log"); log != "output of trial 7\n" {
		t.Errorf("the log is %q", log)
	}
}

func TestTimeLimitWakesTheFunction(t *testing.T) {
	trainer := launch(t, "tests/habits.py")
	trial := task(t, "sleep")
	ctx, cancel := context.WithCancelCause(t.Context())
	go func() {
		for ctx.Err() == nil && !strings.Contains(read(trial, "output.log"), "asleep") {
			time.Sleep(10 * time.Millisecond)
		}
		cancel(sdk.ErrTimeLimit)
	}()
	if _, err := trainer.Train(ctx, trial); !errors.Is(err, sdk.ErrTimeLimit) || !strings.Contains(err.Error(), "time.sleep(3600)") {
		t.Errorf("got %v; want the time limit, and where it struck", err)
	}
	if log := read(trial, "output.log"); !strings.Contains(log, "cleaning up: time limit reached") {
		t.Errorf("the log is %q", log)
	}
}

// A forked loader holds the plugin's socket and its output open after the plugin has died.
func TestCrashEndsTheLoaders(t *testing.T) {
	_, err := launch(t, "tests/habits.py").Train(t.Context(), task(t, "crash_with_loader"))
	if err == nil || !strings.Contains(err.Error(), "exit status 9") {
		t.Fatalf("got %v", err)
	}
	var loader int
	if _, err := fmt.Sscan(err.Error()[strings.LastIndex(err.Error(), " "):], &loader); err != nil {
		t.Fatal(err)
	}
	if syscall.Kill(loader, 0) == nil {
		t.Errorf("the loader, process %d, lives on", loader)
	}
}

func TestCheck(t *testing.T) {
	solver := searchspace.Choice("solver", "sgd", "adam")
	space, err := searchspace.New(solver, searchspace.Float("momentum", 0, 1).When(solver.Is("sgd")))
	if err != nil {
		t.Fatal(err)
	}
	for arguments, want := range map[string]string{
		"trial":                               "",
		"trial, **params":                     "",
		"trial, solver, momentum=0, epochs=3": "",
		"solver, momentum=0":                  `"solver": the function's first argument is the trial`,
		"trial, solver":                       `"momentum": the function has no such argument`,
		"trial, solver, momentum":             `"momentum": it can be inactive`,
		"trial, lr, **params":                 `argument "lr" matches no parameter`,
	} {
		err := launch(t, "-c", "import foretune; foretune.serve(lambda "+arguments+": 0)").Check(t.Context(), space)
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("with (%s), Check gave %v; want %q", arguments, err, want)
		}
	}
}

func TestServeReturnsOnClose(t *testing.T) {
	mark := filepath.Join(t.TempDir(), "returned")
	launch(t, "-c", "import foretune, sys; foretune.serve(lambda trial: 0); open(sys.argv[1], 'w')", mark).Close()
	if _, err := os.Stat(mark); err != nil {
		t.Errorf("the script was ended before serve returned: %v", err)
	}
}

func TestRunByHand(t *testing.T) {
	const script = "import foretune; foretune.Trial().report(1, 0.5); foretune.serve(lambda trial: 0)"
	output, err := exec.Command("python", "-c", script).CombinedOutput()
	if err == nil || !strings.HasPrefix(string(output), "This script is a foretune plugin") {
		t.Errorf("got %v: %s", err, output)
	}
}

// best runs a few trials of a copy of a folder's study, with the real command.
func best(t *testing.T, folder string) *tuner.Trial {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(folder)); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "run", "../../cmd/foretune", "run", filepath.Join(dir, "study.yaml"), "--fresh", "--trials", "8").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	result, err := tuner.Read(filepath.Join(dir, "study.foretune"))
	if err != nil {
		t.Fatal(err)
	}
	return result.Best
}

func TestScikitLearnExample(t *testing.T) {
	if accuracy := best(t, "../../examples/sklearn").Metrics["accuracy"]; accuracy < 0.9 {
		t.Errorf("the best trial's accuracy is %v", accuracy)
	}
}

func TestManualsExample(t *testing.T) {
	manual, err := os.ReadFile("../../docs/plugins.md")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for language, name := range map[string]string{"python": "train.py", "yaml": "study.yaml"} {
		_, block, _ := strings.Cut(string(manual), "```"+language)
		block, _, _ = strings.Cut(block, "```")
		if err := os.WriteFile(filepath.Join(dir, name), []byte(block), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	const untrained = 13.5
	if loss := best(t, dir).Loss; loss >= untrained {
		t.Errorf("the best loss is %v", loss)
	}
}

func BenchmarkTrial(b *testing.B) {
	trainer := launch(b, "-c", "import foretune; foretune.serve(lambda trial: 0)")
	for b.Loop() {
		if _, err := trainer.Train(b.Context(), &sdk.Trial{}); err != nil {
			b.Fatal(err)
		}
	}
}
