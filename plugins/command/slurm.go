package command

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
	verbose         bool // srun will say when the program starts
	queued, aborted atomic.Bool
	begun           time.Time // when it left the queue
	waited          bool
}

// prepare returns the arguments that srun needs. The trial counts as queued until srun says that its program
// has started, since a step that waits, or a node that boots, can be silent for minutes.
func (j *slurmJob) prepare(args []string, env map[string]string) []string {
	var options []string // srun's own, which end at the first word that is neither an option nor an option's value
	for i, arg := range args[1:] {
		if before := args[i]; !strings.HasPrefix(arg, "-") && (!strings.HasPrefix(before, "-") || strings.Contains(before, "=") || !strings.HasPrefix(before, "--") && len(before) > 2) {
			break
		}
		options = append(options, arg)
	}
	has := func(prefixes ...string) bool {
		return slices.ContainsFunc(options, func(option string) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(option, prefix) })
		})
	}
	var added []string
	if j.verbose = !has("-Q", "--quiet"); j.verbose {
		added = append(added, "--verbose")
		j.wait()
	}
	// Inside an allocation, a step would take over its number of tasks and all its processors.
	if os.Getenv("SLURM_JOB_ID") != "" {
		if !has("-n", "--ntasks", "-N", "--nodes") {
			added, env["SLURM_NTASKS_PER_NODE"] = append(added, "--ntasks=1", "--nodes=1"), "1"
		}
		if !has("--exact", "--exclusive", "--whole", "--overlap") {
			added = append(added, "--exact")
		}
		if cpus := os.Getenv("SLURM_CPUS_PER_TASK"); cpus != "" && !has("-c", "--cpus-per") {
			added = append(added, "--cpus-per-task="+cpus)
		}
	}
	return slices.Concat(args[:1], added, args[1:])
}

func (j *slurmJob) wait() {
	if j.waited = true; !j.queued.Swap(true) {
		j.trial.Queued()
	}
}

func (j *slurmJob) start() {
	if j.queued.Swap(false) {
		j.begun = time.Now()
		j.trial.Started(j.begun)
	}
}

// watch takes each line of output, and reports whether it is the program's.
func (j *slurmJob) watch(line string) bool {
	before, message, found := strings.Cut(line, "srun: ")
	says := func(text string) bool { return strings.Contains(message, text) }
	switch {
	case !found:
		if j.verbose {
			j.start()
		}
	// Inside an allocation, it is the step that waits.
	case says("queued and waiting for resources"), says("step creation temporarily disabled"):
		j.wait()
	case says("tasks started"), !j.verbose && (says("has been allocated resources") || says("Step created")):
		j.start()
	case says("Job step aborted"):
		j.aborted.Store(true)
	}
	return !found || before != ""
}

// end returns how long the program ran, given how long its process did, if that is known.
// It corrects the trial's clock, should this process have been suspended when the program ended.
func (j *slurmJob) end(took time.Duration) time.Duration {
	if seen := time.Since(j.begun); j.waited || took == 0 || seen-took < time.Second {
		return seen
	}
	j.trial.Started(time.Now().Add(-took))
	return took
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
