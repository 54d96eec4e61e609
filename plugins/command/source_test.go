package command_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/foretune/foretune/plugins/command"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/tuner"
)

type curve = map[int]float64

func touch(t testing.TB, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

func (r *run) want(t *testing.T, loss float64, want curve) {
	t.Helper()
	if r.wait(); r.err != nil || r.loss != loss || !reflect.DeepEqual(r.curve(), want) {
		t.Errorf("got %v, then %v, %v; want %v, then %v", r.curve(), r.loss, r.err, want, loss)
	}
}

func TestTheMetricsFileComesFirst(t *testing.T) {
	trainer := newTrainer(t, command.Config{From: "${trial_dir}/m.csv", Command: program("write",
		"-", "step 7 loss=9 other=9\n", "${trial_dir}/m.csv", "loss\n8\n",
		"$FORETUNE_METRICS", `{"step": 1, "loss": 0.5}`+"\n"+`{"step": 2, "lo`, "wait", "${trial_dir}/go", "$FORETUNE_METRICS", `ss": 0.25}`+"\n")})
	r := newRun(t, `{}`).start(t.Context(), trainer)
	eventually(t, "the whole line", func() bool { return r.curve()[1] == 0.5 })
	touch(t, filepath.Join(r.Dir, "go"), "")
	if r.want(t, 0.25, curve{1: 0.5, 2: 0.25}); len(r.received(sdk.EventMetric)) > 0 {
		t.Errorf("other sources gave %v", r.received(sdk.EventMetric))
	}
}

func TestPrintedReportsAreTakenBackForExactOnes(t *testing.T) {
	trainer := newTrainer(t, command.Config{Command: program("write", "-", "step 7 loss=9\n", "wait", "${trial_dir}/go", "$FORETUNE_METRICS", `{"loss": 1}`)})
	r := newRun(t, `{}`).start(t.Context(), trainer)
	r.await(t, sdk.EventReport)
	touch(t, filepath.Join(r.Dir, "go"), "")
	r.want(t, 1, curve{1: 1})

	r = newRun(t, `{}`) // and a later trial is never judged on them
	touch(t, filepath.Join(r.Dir, "go"), "")
	if r.start(t.Context(), trainer).wait(); len(r.received(sdk.EventReport)) != 1 {
		t.Errorf("the second trial had the events %v", r.events)
	}
}

func TestNoTrialReadsAnothersValues(t *testing.T) {
	dir := t.TempDir()
	touch(t, filepath.Join(dir, "m.csv"), "epoch,loss\n1,0.001\n")
	config := command.Config{Dir: dir, From: "m.csv", Command: program("write", "${to}", "${rows}")}
	newRun(t, `{"to": "m.csv", "rows": "1,3\n2,2\n"}`).start(t.Context(), newTrainer(t, config)).want(t, 2, curve{1: 3, 2: 2})
	wantError(t, newRun(t, `{"to": "-", "rows": "loss=1"}`).start(t.Context(), newTrainer(t, config)).wait().err, `wrote no values to "m.csv"`)

	second := newRun(t, `{"to": "m.csv", "rows": "1,3\n"}`)
	second.Slot = 1
	wantError(t, second.start(t.Context(), newTrainer(t, config)).wait().err, "each other's values")
}

func TestAFolderMayHaveAnyName(t *testing.T) {
	r := newRun(t, `{}`)
	r.Dir = filepath.Join(r.Dir, "[a] {b}")
	r.start(t.Context(), newTrainer(t, command.Config{From: "${trial_dir}/**/m.csv", Command: program("write", "${trial_dir}/v/m.csv", "loss\n2\n")})).want(t, 2, curve{1: 2})
}

func TestSavedOutputIsReadAgain(t *testing.T) {
	dir := t.TempDir()
	config := command.Config{Dir: dir, Command: program("write", "runs", ".", "-", "train loss: 1 val loss: 2\n", "${trial_dir}/log_1/m.csv", "loss\n2.125\n")}
	train := func(r *run, metric, from string) *run {
		config.Metric, config.From = metric, from
		return r.again().start(t.Context(), newTrainer(t, config)).wait()
	}
	wantRuns := func(n int) {
		t.Helper()
		if runs, _ := os.ReadFile(filepath.Join(dir, "runs")); len(runs) != n {
			t.Errorf("the program has run %d times, not %d", len(runs), n)
		}
	}
	r := train(newRun(t, `{}`), "loss", "")
	if wantError(t, r.err, `name: "val loss"`, `from: "${trial_dir}/*/m.csv"`); !errors.Is(r.err, sdk.ErrUnreadable) {
		t.Errorf("got %v", r.err)
	}
	wantError(t, train(r, "vall loss", "").err, `found no "vall loss"`)
	train(r, "val loss", "").want(t, 2, curve{1: 2})
	wantRuns(1)

	train(train(newRun(t, `{}`), "loss", ""), "loss", "${trial_dir}/*/m.csv").want(t, 2.125, curve{1: 2.125})
	wantRuns(2)

	// With the same settings, it is the program that may have been mended. If it has not, the study must get past this trial.
	if r = train(train(newRun(t, `{}`), "loss", ""), "loss", ""); r.err == nil || errors.Is(r.err, sdk.ErrUnreadable) || r.file(t, "log_1/m.csv") != "loss\n2.125\n" {
		t.Errorf("the second run, in an emptied folder, gave %v", r.err)
	}
	wantRuns(4)
}

func TestSavedOutputOfAnEditedScriptIsNotRead(t *testing.T) {
	script := filepath.Join(t.TempDir(), "script")
	touch(t, script, "a=1")
	config := command.Config{Command: program("cat", script), Metric: "b"}
	r := newRun(t, `{}`).start(t.Context(), newTrainer(t, config)).wait()
	touch(t, script, "a=22")
	config.Metric = "a"
	r.again().start(t.Context(), newTrainer(t, config)).want(t, 22, curve{1: 22})
}

func TestAResumedRunKeepsItsFoldsAndPhases(t *testing.T) {
	for summary, c := range map[string]struct {
		first, second string
		want          curve
	}{
		"mean": {"fold 1 loss=1\nfold 2 loss=2\n", "fold 3 loss=6\n", curve{3: 6}},
		"last": {"epoch 1 loss=9\nepoch 2 loss=8\nepoch 1 loss=7\n", "epoch 2 loss=6\n", curve{4: 6}},
	} {
		r := newRun(t, `{}`)
		r.Summary = summary
		r.start(t.Context(), newTrainer(t, command.Config{Command: program("print", c.first)})).wait()
		r.again().start(t.Context(), newTrainer(t, command.Config{Command: program("print", c.second)})).want(t, 6, c.want)
	}
}

func TestAResumedRunMayHaveNothingLeftToTrain(t *testing.T) {
	r := newRun(t, `{}`)
	r.Steps = 2
	ctx, interrupt := context.WithCancel(t.Context())
	r.start(ctx, newTrainer(t, command.Config{Command: program("write", "-", "epoch 1 loss=3\nepoch 2 loss=2\n", "wait", "never")}))
	eventually(t, "the last step", func() bool { return len(r.curve()) == 2 })
	interrupt()
	r.wait().again().start(t.Context(), newTrainer(t, command.Config{Command: program("print", "nothing to do")})).want(t, 2, curve{})
}

func TestTheStudyGetsTheMetricsOfTheBestStep(t *testing.T) {
	const rows = "epoch,acc,fpr\n1,0.5,0.1\n2,0.9,0.2\n3,0.7,0.3\n4,0.8,0.4\n"
	for _, config := range []command.Config{
		{Command: program("write", "${trial_dir}/m.csv", rows), From: "${trial_dir}/m.csv"},
		{Command: program("print", "epoch 1 acc=0.5\nfpr=0.1\nepoch 2 acc=0.9\nfpr=0.2\nepoch 3 acc=0.7\nfpr=0.3\nepoch 4 acc=0.8\nfpr=0.4")},
	} {
		config.Metric = "acc"
		result, err := tuner.Run(t.Context(), newSpace(t, "x"), newTrainer(t, config), tuner.Config{
			Budget: tuner.Budget{Trials: 1}, Metric: tuner.Metric{Goal: tuner.Maximize, Summary: tuner.SummaryBest},
		})
		if err != nil || result.Best.Loss != 0.9 || result.Best.Metrics["fpr"] != 0.2 || len(result.Best.Reports) != 4 {
			t.Errorf("got %+v, %v", result.Best, err)
		}
	}
}

func TestWhichCounterStepsCountsIsRemembered(t *testing.T) {
	config := command.Config{Command: program("write", "-", "epoch 1 step 10 loss=3\nepoch 2 step 20 loss=2\n")}
	for i := range 2 { // each with a new trainer, as after a resume
		r := newRun(t, `{}`)
		r.Steps = 20
		if r.start(t.Context(), newTrainer(t, config)).want(t, 2, curve{10: 3, 20: 2}); len(r.received(sdk.EventRetract)) != 1-i {
			t.Errorf("trial %d had the events %v", i+1, r.events)
		}
	}
}
