package command_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/foretune/foretune/plugins/command"
	"github.com/foretune/foretune/sdk"
)

func TestARunThatReachesItsEndIsWholeWhateverItWasTold(t *testing.T) {
	const first, rest = "epoch 1 loss=3\n", "epoch 2 loss=2\nepoch 3 loss=1\n"
	for name, c := range map[string]struct {
		steps int
		args  []string
	}{
		"its output comes at its exit":    {3, []string{"-", first + rest, "sleep", "200ms"}},
		"and it stops early, by itself":   {9, []string{"-", first + rest, "sleep", "100ms"}},
		"it ignores the signal, and ends": {3, []string{"ignore", "", "-", first, "sleep", "300ms", "-", rest}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRun(t, `{}`)
			r.Steps, r.answer = c.steps, sdk.ErrStopped
			r.start(t.Context(), newTrainer(t, command.Config{Command: program(append([]string{"write"}, c.args...)...)})).want(t, 1, curve{1: 3, 2: 2, 3: 1})
			if len(r.received(sdk.EventFinished)) != 1 {
				t.Errorf("the events are %v", r.events)
			}
		})
	}
}

func TestAStatusOf0DoesNotHideADeath(t *testing.T) {
	const (
		two       = "epoch 1 loss=3\nepoch 2 loss=2\n"
		traceback = "Traceback (most recent call last):\n  File \"train.py\", line 9, in <module>\n    step(loss=0.1)\n"
		inner     = "Traceback (most recent call last):\n  File \"train.py\", line 3, in upload\n    send()\nOSError: offline\n"
	)
	for output, want := range map[string]string{
		two + traceback + "MemoryError\n":                      "MemoryError",
		two + traceback + "ValueError: loss=nan\nwandb: bye\n": "ValueError",
		two + inner + "\nDuring handling of the above exception, another exception occurred:\n\n" + traceback + "KeyError: 1\n": "KeyError",
		two + strings.ReplaceAll("\n"+traceback, "\n", "\n[rank0]: ") + "RuntimeError: NCCL\n":                                  "NCCL",
		two + "run.sh: line 3:  4242 Killed                  python train.py\n":                                                 "Killed",
		two + "panic: runtime error\n\ngoroutine 1 [running]:\n":                                                                "panic",
		two + "[rank: 0] Received SIGTERM: 15\nepoch 3 loss=1\n":                                                                "SIGTERM",

		two + "Early stopping: no gain for 2 epochs\n":                         "",
		two + "Exception ignored in: <function f>\n" + traceback + "OSError\n": "",
		two + "ERROR:root:the upload failed\n" + traceback + "OSError\n":       "",
		two + inner: "",
		"epoch 1 loss=3\n" + traceback + "OSError: skipped\nepoch 2 loss=2\n": "",
		"Installed a SIGTERM handler. The last job was preempted.\n" + two:    "",
		two + "Received SIGTERM\nepoch 5 loss=2\n":                            "",
	} {
		r := newRun(t, `{}`)
		r.Steps = 5
		if r.start(t.Context(), newTrainer(t, command.Config{Command: program("write", "-", output)})).wait(); want != "" {
			wantError(t, r.err, "status is 0", want)
		} else if r.err != nil || r.loss != 2 {
			t.Errorf("%q gave %v, %v", output, r.loss, r.err)
		}
	}
}

func TestOurOwnFailureIsNotTheTrials(t *testing.T) {
	for _, file := range []string{"params.json", "output.log"} {
		r := newRun(t, `{}`)
		if err := os.Mkdir(filepath.Join(r.Dir, file), 0o777); err != nil {
			t.Fatal(err)
		}
		if r.start(t.Context(), newTrainer(t, command.Config{Command: program("print", "loss=1")})).wait(); !errors.Is(r.err, sdk.ErrInterrupted) {
			t.Errorf("with no room for %s, got %v", file, r.err)
		}
	}
}
