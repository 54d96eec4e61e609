//go:build integration && linux

package command_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/foretune/foretune/plugins/command"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/sdk/sdktest"
	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

func init() {
	programs["steps"] = func(args []string) {
		const length = 2 * time.Second
		space, _ := searchspace.New(searchspace.Float("x", 0, 1))
		trainer, _ := command.New(command.Config{Dir: args[0], Command: srun("write", "runs", "(", "sleep", length.String(), "runs", ")", "-", "loss=${x}")})
		result, err := tuner.Run(context.Background(), space, trainer, tuner.Config{Budget: tuner.Budget{Trials: 3}, Parallel: 3})
		runs, _ := os.ReadFile(filepath.Join(args[0], "runs"))
		dear := slices.ContainsFunc(result.Trials, func(t tuner.Trial) bool { return t.Cost > 1.9*length.Seconds() })
		fmt.Printf("runs %d, together %v, cheap %v, %v\n", len(runs)/2, strings.HasPrefix(string(runs), "(("), !dear, err)
	}
	// A study of two jobs at once, which only a kill will end.
	programs["study"] = func([]string) {
		space, _ := searchspace.New(searchspace.Float("x", 0, 1))
		trainer, _ := command.New(command.Config{Command: srun("stubborn")})
		_, _ = tuner.Run(context.Background(), space, trainer, tuner.Config{Budget: tuner.Budget{Trials: 2}, Parallel: 2})
	}
}

func srun(args ...string) []string { return append([]string{"srun"}, program(args...)...) }

// occupy fills the node until release is called.
func occupy(t *testing.T) (release func()) {
	ctx, cancel := context.WithCancel(t.Context())
	r := newRun(t, `{}`).start(ctx, newTrainer(t, command.Config{Command: srun("polite")}))
	r.await(t, sdk.EventReport)
	return func() {
		cancel()
		r.wait()
	}
}

func TestSlurm(t *testing.T) {
	startSlurm(t)
	for _, c := range []struct {
		name string
		test func(*testing.T)
	}{
		{"a bar streams, and a stop is polite", testSlurmStop},
		{"a C program's output streams", testSlurmBuffering},
		{"a metrics file is followed", testSlurmFile},
		{"a job that ignores the signal ends", testSlurmStubborn},
		{"a queued job is withdrawn", testSlurmWithdrawal},
		{"the queue is free", testSlurmQueue},
		{"a cancelled job is no result", testSlurmCancelled},
		{"no job outlives a killed study", testSlurmKilled},
		{"no job outlives a killed srun", testSlurmKilledSrun},
		{"tqdm draws its bar", testSlurmBar},
		{"steps share an allocation", testSlurmAllocation},
		{"conformance", testSlurmConformance},
	} {
		if !t.Run(c.name, c.test) {
			break
		}
		awaitJobs(t, "")
	}
}

func testSlurmStop(t *testing.T) {
	r := newRun(t, `{}`)
	r.answer = sdk.ErrStopped
	r.start(t.Context(), newTrainer(t, command.Config{Command: srun("polite"), Grace: patience})).await(t, sdk.EventReport)
	r.wait().file(t, "checkpoint")
	wantError(t, r.err, sdk.ErrStopped.Error())
}

func testSlurmBuffering(t *testing.T) {
	r := newRun(t, `{}`)
	r.answer = sdk.ErrStopped
	// Perl buffers as C does: by the line on a terminal, and by the block on a pipe.
	r.start(t.Context(), newTrainer(t, command.Config{Command: []string{"srun", "perl", "-e", `print "loss=1\n"; sleep 600`}})).await(t, sdk.EventReport)
	wantError(t, r.wait().err, sdk.ErrStopped.Error())
}

func testSlurmFile(t *testing.T) {
	r := newRun(t, `{}`)
	r.answer = sdk.ErrStopped
	r.start(t.Context(), newTrainer(t, command.Config{Command: srun("write", "$FORETUNE_METRICS", `{"step": 2, "loss": 0.5}`+"\n", "wait", "never")}))
	if wantError(t, r.wait().err, sdk.ErrStopped.Error()); r.curve()[2] != 0.5 {
		t.Errorf("the curve is %v", r.curve())
	}
}

func testSlurmBar(t *testing.T) {
	const script = "import sys, tqdm; tqdm.tqdm(total=1, file=sys.stdout, dynamic_ncols=True).set_postfix(loss=0.5)"
	if r := newRun(t, `{}`).start(t.Context(), newTrainer(t, command.Config{Command: []string{"srun", "python3", "-c", script}})).wait(); r.err != nil || r.loss != 0.5 {
		t.Errorf("got %v, %v", r.loss, r.err)
	}
}

// Each trial runs once, and two at a time. The third waits for a processor, and that is not its time.
func testSlurmAllocation(t *testing.T) {
	out, err := exec.Command("salloc", append([]string{"--ntasks=2"}, program("steps", t.TempDir())...)...).CombinedOutput()
	if want := "runs 3, together true, cheap true"; err != nil || !strings.Contains(string(out), want) {
		t.Errorf("got %v; want %s in:\n%s", err, want, out)
	}
}

func testSlurmStubborn(t *testing.T) {
	r := newRun(t, `{}`)
	r.answer = sdk.ErrStopped
	r.start(t.Context(), newTrainer(t, command.Config{Command: srun("stubborn"), Grace: 2 * time.Second}))
	wantError(t, r.wait().err, sdk.ErrStopped.Error())
}

func testSlurmWithdrawal(t *testing.T) {
	defer occupy(t)()
	ctx, cancel := context.WithCancelCause(t.Context())
	r := newRun(t, `{}`).start(ctx, newTrainer(t, command.Config{Command: srun("polite")}))
	r.await(t, sdk.EventQueued)
	cancel(sdk.ErrInterrupted)
	if r.wait(); !errors.Is(r.err, sdk.ErrInterrupted) {
		t.Errorf("got %v", r.err)
	}
	awaitJobs(t, "RUNNING")
}

func testSlurmQueue(t *testing.T) {
	const limit, queued = 4 * time.Second, 5 * time.Second
	release := occupy(t)
	var result *tuner.Result
	trainer, space, done := newTrainer(t, command.Config{Command: srun("print", "loss=0.5")}), newSpace(t, "x"), make(chan error)
	go func() {
		var err error
		result, err = tuner.Run(t.Context(), space, trainer, tuner.Config{Budget: tuner.Budget{Trials: 1}, Timeout: limit})
		done <- err
	}()
	awaitJobs(t, "RUNNING PENDING")
	time.Sleep(queued)
	release()
	check(t, <-done)
	if best := result.Best; best.Loss != 0.5 || best.Cost >= limit.Seconds() {
		t.Errorf("after %v in the queue, the trial cost %v s", queued, best.Cost)
	}
}

func testSlurmCancelled(t *testing.T) {
	r := newRun(t, `{}`).start(t.Context(), newTrainer(t, command.Config{Command: srun("polite")}))
	r.await(t, sdk.EventReport)
	check(t, exec.Command("scancel", jobs(t, "%i")).Run())
	wantError(t, r.wait().err, "CANCELLED")
}

func testSlurmKilled(t *testing.T) {
	study := exec.Command(self(), "program", "study")
	check(t, study.Start())
	defer func() {
		check(t, study.Process.Kill())
		_ = study.Wait()
	}()
	awaitJobs(t, "RUNNING PENDING")
}

// A killed srun can't withdraw its job. The script in front of it only notes its pid.
func testSlurmKilledSrun(t *testing.T) {
	defer occupy(t)()
	script := filepath.Join(t.TempDir(), "srun")
	check(t, os.WriteFile(script, []byte("#!/bin/sh\necho $$ > \"$FORETUNE_TRIAL_DIR/pid\"\nexec srun \"$@\"\n"), 0o700))
	scancel, err := exec.LookPath("scancel")
	check(t, err)
	check(t, os.Symlink(scancel, filepath.Join(filepath.Dir(script), "scancel")))

	r := newRun(t, `{}`).start(t.Context(), newTrainer(t, command.Config{Command: []string{script, "true"}}))
	awaitJobs(t, "RUNNING PENDING")
	pid, err := strconv.Atoi(strings.TrimSpace(r.file(t, "pid")))
	check(t, err)
	check(t, syscall.Kill(pid, syscall.SIGKILL))
	wantError(t, r.wait().err, "killed")
	if states := jobs(t, "%T"); states != "RUNNING" {
		t.Errorf("the queue is %q; want only the job that fills the node", states)
	}
}

// The suite runs two trials at once, so they are steps that share the node.
func testSlurmConformance(t *testing.T) {
	defer occupy(t)()
	args := append([]string{"srun", "--overlap", "--jobid=" + jobs(t, "%i")}, program("reference", "${args}")...)
	sdktest.Run(t, newTrainer(t, command.Config{Command: args, Extra: sdktest.Metrics(), Cost: "cost"}))
}
