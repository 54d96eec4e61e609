package command

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/foretune/foretune/internal/process"
	"github.com/foretune/foretune/sdk"
)

// srunEnv is set for every command, since a script may be the one that calls srun.
var srunEnv = map[string]string{
	"SLURM_UNBUFFEREDIO":   "1", // --unbuffered: output comes as it is written, progress bars too
	"SLURM_DISABLE_STATUS": "1", // --disable-status: SIGINT goes on to the program
}

func isSrun(program string) bool { return filepath.Base(program) == "srun" }

// nameJob gives srun's job a name of its own in env, and returns the command that cancels it by that name.
// The job would otherwise be left behind by an srun that has to be killed, as one does that is
// signalled just as it submits. A name that is already set is the user's, or that of an allocation around us.
func nameJob(env map[string]string, srun string, trial int) (cancel []string) {
	const variable = "SLURM_JOB_NAME"
	if env[variable] != "" || os.Getenv(variable) != "" {
		return nil
	}
	env[variable] = fmt.Sprintf("foretune-%d-%s", trial, rand.Text())
	return []string{strings.TrimSuffix(srun, "srun") + "scancel", "--name=" + env[variable]}
}

// errAborted matters because a program that catches Slurm's SIGTERM can exit with status 0, half trained.
var errAborted = errors.New("the job was ended by Slurm before its time, by scancel, pre-emption or a time limit")

// A slurmJob follows what srun says about a trial's job. For any other program it does nothing.
type slurmJob struct {
	trial           *sdk.Trial
	queued, aborted atomic.Bool
	begun           time.Time // when it left the queue
}

// watch takes each line of output.
func (j *slurmJob) watch(line string) {
	_, message, found := strings.Cut(line, "srun: ")
	if !found {
		return
	}
	says := func(text string) bool { return strings.Contains(message, text) }
	switch {
	// Inside an allocation, it is the step that waits.
	case says("queued and waiting for resources"), says("step creation temporarily disabled"):
		if !j.queued.Swap(true) {
			j.trial.Queued()
		}
	case says("has been allocated resources"), says("Step created"):
		if j.queued.Swap(false) {
			j.begun = time.Now()
			j.trial.Started(j.begun)
		}
	case says("Job step aborted"):
		j.aborted.Store(true)
	}
}

// interrupt gives a program under srun its polite signal and its grace period. That has to be SIGINT,
// as srun answers SIGTERM by killing the job at once.
func (j *slurmJob) interrupt(program *process.Process, name string, grace time.Duration) {
	if !isSrun(name) || j.queued.Load() {
		return
	}
	srun, err := os.FindProcess(program.Pid())
	if err != nil {
		return
	}
	defer srun.Release() //nolint:errcheck // it only frees a handle
	if srun.Signal(os.Interrupt) == nil {
		select {
		case <-program.Done():
		case <-time.After(grace):
		}
	}
}
