package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/foretune/foretune/tuner"
)

// The budget outlasts this space, so every trial that is stopped must be returned to.
const levels = `
budget: {trials: 40}
steps: 5
parameters: {x: {type: int, min: 1, max: 10}}
`

// wantReturns checks that each configuration is complete, and that some were returned to. It returns the trials spent.
func (w workspace) wantReturns() float64 {
	w.Helper()
	result, err := tuner.Read(w.dir + "/study.foretune")
	if err != nil || len(result.Trials) != 10 {
		w.Fatalf("got %+v, %v", result, err)
	}
	returned := 0
	for _, t := range result.Trials {
		x, _ := t.Params.Value("x")
		if returned += min(t.StoppedAt, 1); t.State != tuner.Complete || len(t.Reports) != 5 || math.Abs(t.Loss-0.2-float64(x.(int))) > 1e-9 {
			w.Errorf("trial %d, with %v, is %s with a loss of %v after %v", t.Number, t.Params, t.State, t.Loss, t.Reports)
		}
	}
	if returned == 0 {
		w.Error("no trial was returned to")
	}
	return result.Spent.Trials
}

func TestStoppedTrialsAreReturnedTo(t *testing.T) {
	for name, trainer := range map[string]string{
		"a command": `parallel: 2
trainer: {command: [trainer, --levels, "--trial=${trial}", "${args}", --checkpoints=%d]}`,
		"a plugin": `trainer: {plugin: [trainer, --levels, --serve, --checkpoints=%d]}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var spent [2]float64
			for checkpoints := range spent {
				w := newWorkspace(t, levels+fmt.Sprintf(trainer, checkpoints))
				w.foretune("run", "study.yaml")
				spent[checkpoints] = w.wantReturns()
			}
			if spent[0] <= 10.1 || spent[1] < 10-1e-9 || name == "a plugin" && spent[1] > 10+1e-9 {
				t.Errorf("ten trials were charged %.2f without checkpoints, and %.2f with", spent[0], spent[1])
			}
		})
	}
}

func TestServeReturnsToAStoppedTrial(t *testing.T) {
	w := newWorkspace(t, levels)
	cmd := w.command(binary, "serve", "study.yaml")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	replies := bufio.NewScanner(out)
	call := func(format string, args ...any) (reply struct {
		Trial, Step int
		Params      struct{ X float64 }
		Stop, Done  bool
	},
	) {
		fmt.Fprintf(in, format+"\n", args...)
		if !replies.Scan() || json.Unmarshal(replies.Bytes(), &reply) != nil || strings.Contains(replies.Text(), "error") {
			t.Fatalf("the reply to %s is %q", format, replies.Text())
		}
		return reply
	}
	for asked := call(`{"op":"ask"}`); !asked.Done; asked = call(`{"op":"ask"}`) {
		for step, stop := asked.Step+1, false; step <= 5 && !stop; step++ {
			stop = call(`{"op":"report","trial":%d,"step":%d,"loss":%v}`, asked.Trial, step, asked.Params.X+1/float64(step)).Stop
		}
		call(`{"op":"tell","trial":%d}`, asked.Trial)
	}
	in.Close()
	if err, spent := cmd.Wait(), w.wantReturns(); err != nil || math.Abs(spent-10) > 1e-9 {
		t.Errorf("ten trials were charged %v, and it ended with %v", spent, err)
	}
}
