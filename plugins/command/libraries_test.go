//go:build integration

package command_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/foretune/foretune/plugins/command"
	"github.com/foretune/foretune/sdk"
)

// TestRealLibraries compares what is read from a library's output with what the library recorded.
func TestRealLibraries(t *testing.T) {
	for task, metric := range map[string]string{"boost": "valid_1 l2", "network": "loss", "epoch_bar": "loss", "batch_bars": "loss"} {
		t.Run(task, func(t *testing.T) {
			trainer := newTrainer(t, command.Config{Command: []string{"python3", "testdata/libraries.py", task, "${trial_dir}/curve.json"}, Metric: metric})
			r := newRun(t, `{}`)
			r.Steps = 5
			if r.start(t.Context(), trainer).wait(); r.err != nil {
				t.Fatal(r.err)
			}
			var want []float64
			if err := json.Unmarshal([]byte(r.file(t, "curve.json")), &want); err != nil {
				t.Fatal(err)
			}
			reports := r.received(sdk.EventReport)
			if len(reports) != len(want) || r.loss != reports[len(want)-1].Value {
				t.Fatalf("got the reports %v, then %v; want %v", reports, r.loss, want)
			}
			for i, report := range reports {
				if report.Step != i+1 || math.Abs(report.Value/want[i]-1) > 1e-5 {
					t.Errorf("step %d is %v; want step %d, %v", report.Step, report.Value, i+1, want[i])
				}
			}
		})
	}
}

func TestPythonDoesNotHoldReportsBack(t *testing.T) {
	r := newRun(t, `{}`)
	r.answer = sdk.ErrStopped
	r.start(t.Context(), newTrainer(t, command.Config{Command: []string{"python3", "-c", "import time; print('loss=1'); time.sleep(600)"}}))
	r.await(t, sdk.EventReport)
	wantError(t, r.wait().err, sdk.ErrStopped.Error())
}
