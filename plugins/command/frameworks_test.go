//go:build frameworks

package command_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/foretune/foretune/plugins/command"
	"github.com/foretune/foretune/sdk"
)

// offline keeps the frameworks off the network, and from the user's own accounts.
func offline(t *testing.T) map[string]string {
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, "sitecustomize.py"), []byte("OWN = True\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		"HOME": home, "NETRC": filepath.Join(home, "netrc"), "PYTHONPATH": home, "OMP_NUM_THREADS": "1",
		"WANDB_API_KEY": "", "WANDB_ERROR_REPORTING": "false", "MLFLOW_DISABLE_TELEMETRY": "true", "HF_HUB_OFFLINE": "1",
	}
}

// TestFrameworks compares each curve that is read with the one that the framework recorded.
func TestFrameworks(t *testing.T) {
	const mse, single, printed = "validation/mean_squared_error", 1e-7, 5e-3
	for name, c := range map[string]struct {
		task, metric, from, summary, mode string
		steps, stride                     int
		error                             float64
	}{
		"Lightning's tqdm bar":       {task: "lightning tqdm", metric: mse, steps: 3, error: printed},
		"Lightning's default logger": {task: "lightning default 1e-4", metric: mse, from: "${trial_dir}/lightning_logs", steps: 3},
		"Lightning's CSV":            {task: "lightning csv", metric: mse, from: "${trial_dir}/**/metrics.csv", steps: 3},
		"Lightning's W&B":            {task: "lightning wandb", metric: mse, from: "wandb", steps: 3},
		"Lightning's MLflow":         {task: "lightning mlflow", metric: mse, from: "mlflow", steps: 3},
		"Hugging Face, printed":      {task: "huggingface epochs", metric: "eval_loss", steps: 3, error: printed},
		"Hugging Face, events":       {task: "huggingface epochs", metric: "eval/loss", from: "${trial_dir}/runs", steps: 3, error: single},
		"max_steps, printed":         {task: "huggingface max_steps", metric: "eval_loss", steps: 3, error: printed},
		"max_steps, events":          {task: "huggingface max_steps", metric: "eval/loss", from: "${trial_dir}/runs", steps: 12, stride: 4, error: single},
		"Keras, printed":             {task: "keras", metric: "val_loss", steps: 5, error: printed},
		"Keras, events":              {task: "keras", metric: "validation/epoch_loss", from: "${trial_dir}/tb", steps: 5, error: single},
		"Keras, CSV":                 {task: "keras", metric: "val_loss", from: "${trial_dir}/log.csv", steps: 5},
		"W&B, with no account":       {task: "wandb", metric: "val.loss", from: "wandb"},
		"W&B, offline, in a sweep":   {task: "wandb", metric: "val.loss", mode: "offline"},
		"W&B, disabled":              {task: "wandb", metric: "val.loss", from: "wandb", mode: "disabled"},
		"W&B, a run for each fold":   {task: "wandb 3", metric: "val.loss", from: "wandb", mode: "offline", summary: "mean"},
		"MLflow":                     {task: "mlflow", metric: "rmse", from: "mlflow"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := offline(t)
			if c.mode != "" {
				env["WANDB_MODE"] = c.mode
			}
			r := newRun(t, `{}`)
			r.Steps, r.Summary = c.steps, c.summary
			r.start(t.Context(), newTrainer(t, command.Config{
				Command: append([]string{"python", "testdata/frameworks.py"}, strings.Fields(c.task)...),
				Env:     env, Metric: c.metric, From: c.from, Sweep: c.from == "" && c.mode != "",
			})).wait()
			if r.err != nil {
				t.Fatal(r.err)
			}
			var want []float64
			if err := json.Unmarshal([]byte(r.file(t, "curve.json")), &want); err != nil {
				t.Fatal(err)
			}
			got := r.curve()
			for i, loss := range want {
				if step := (i + 1) * max(c.stride, 1); len(got) != len(want) || !(math.Abs(got[step]/loss-1) <= c.error) {
					t.Fatalf("the curve is %v; the framework's is %v", got, want)
				}
			}
			if last := want[len(want)-1]; c.summary == "" && !(math.Abs(r.loss/last-1) <= c.error) {
				t.Errorf("the loss is %v, not %v", r.loss, last)
			}
			if runs, _ := filepath.Glob(filepath.Join(r.Dir, "wandb", "offline-run-*", "*.wandb")); c.mode == "offline" && len(runs) == 0 {
				t.Error("W&B has not kept its own record")
			}
		})
	}
}

// Lightning's default bar shows three decimals, once. The error must lead to the file that has the rest.
func TestFrameworkLightningAtItsDefaults(t *testing.T) {
	t.Parallel()
	config := command.Config{
		Command: []string{"python", "testdata/frameworks.py", "lightning", "default", "1e-4"},
		Env:     offline(t), Metric: "validation/mean_squared_error",
	}
	first := newRun(t, `{}`).start(t.Context(), newTrainer(t, config)).wait()
	config.From = "${trial_dir}/lightning_logs/*/*tfevents*"
	wantError(t, first.err, sdk.ErrUnreadable.Error(), "is shown as 0.000", `from: "`+config.From)
	log := first.file(t, "output.log")

	second := first.again().start(t.Context(), newTrainer(t, config)).wait()
	var want []float64
	if err := json.Unmarshal([]byte(first.file(t, "curve.json")), &want); err != nil {
		t.Fatal(err)
	}
	if got := second.curve(); second.err != nil || len(got) != 3 || got[1] != want[0] || second.loss != want[2] || second.file(t, "output.log") != log {
		t.Errorf("got %v, then %v, %v; want %v, with no more training", got, second.loss, second.err, want)
	}
}

func TestFrameworkHydra(t *testing.T) {
	t.Parallel()
	const params = `{"a": "a&b", "b": "64,32", "c": {"x": [1, "two words", null], "y-z": {"k": 1e-05}}, "d": "true", "e": null, "f": true,
		"g": "1e3", "h": "it's \"q\" \\' back\\", "i": "${x} \\${y} \\\\${z} \\n", "j": "", "k": "naïve 日本", "l": "range(1,3)", "m": 1e+20, "n": " pad ", "o": "007", "p": "adam"}`
	for _, sweep := range []bool{false, true} {
		r := newRun(t, params).start(t.Context(), newTrainer(t, command.Config{
			Command: []string{"python", "testdata/hydra_app.py", "${args_append_hydra}", "+again=${b}", "hydra.run.dir=${trial_dir}"},
			Env:     offline(t), Sweep: sweep,
		})).wait()
		if r.err != nil {
			t.Fatal(r.err)
		}
		var got, want map[string]any
		_, _ = json.Unmarshal([]byte(r.file(t, "values.json")), &got), json.Unmarshal([]byte(params), &want)
		if want["again"] = "64,32"; !reflect.DeepEqual(got, want) {
			t.Errorf("Hydra got %q,\nnot %q", got, want)
		}
	}
}
