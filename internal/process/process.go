// Package process runs programs whose whole process tree ends with them, and never outlives this process.
//
// On Unix each program runs under a guard: a second copy of this executable, which takes over while
// packages are initialised, so main needs no call. The guard holds a pipe from its host and ends the
// tree when that pipe closes, as it does even after SIGKILL. On Linux it adopts every orphan, so no
// descendant escapes. On macOS it watches the process table, and misses only a process that leaves
// its group and loses its parent between two looks. On Windows a job object does the same work.
package process

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/foretune/foretune/internal/process/guard"
)

// DefaultGrace is long enough to save a checkpoint or give back a cluster allocation.
const DefaultGrace = 10 * time.Second

// drainWait bounds the wait for output once the tree is gone, should a stranger hold the pipe.
const drainWait = 10 * time.Second

// Config describes a program to start. Its standard input is empty.
type Config struct {
	Command []string // the program, found by [LookPath], and its arguments; no shell is involved
	Dir     string   // the working folder; empty means ours
	Env     []string // the whole environment, as from [Environ]; nil means ours. The last of a name wins

	// Stdout and Stderr receive the output, as in [os/exec.Cmd]: nil discards it, and one writer
	// given for both gets one pipe, which keeps the order.
	Stdout, Stderr io.Writer

	// Grace is the time between the polite signal and the kill; zero means [DefaultGrace].
	// If this process dies, the tree gets two seconds at most.
	Grace time.Duration

	// Scratch, if set, is a folder to remove when the tree has ended; on Unix, even if this process was killed.
	// With KeepScratch that happens only then, and otherwise the caller removes it.
	Scratch     string
	KeepScratch bool

	// Cleanup, if set, is a command that gives back what a program that died of a signal could not, such as a
	// cluster job. It runs once the tree has ended, even if this process was killed, and only on Unix.
	// It has the program's folder and environment, and ten seconds. Its output and its failure are ignored.
	Cleanup []string
}

// A Process is a running program with all its descendants. Its methods are safe for concurrent use.
type Process struct {
	tree  *tree
	grace time.Duration
	asked atomic.Bool // the polite signal has been sent
	done  chan struct{}
	err   error
}

// ErrGuard means that this process could not start its own helper, as when the machine is out of processes or memory.
var ErrGuard = errors.New("its guard process failed")

// An ExitError says that a program ended with a status other than 0.
type ExitError struct {
	Code   int    // the exit status, or -1 after a signal
	Signal string // the signal's description, such as "killed"; empty if there was none
}

func (e *ExitError) Error() string {
	if e.Signal != "" {
		return "signal: " + e.Signal
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

// Start starts a program. When the program exits, whatever it left running is ended as by [Process.Stop].
func Start(config Config) (*Process, error) {
	if len(config.Command) == 0 {
		return nil, errors.New("the command is empty: give a program to run")
	}
	if config.Env == nil {
		config.Env = os.Environ()
	}
	config.Grace = cmp.Or(config.Grace, DefaultGrace)
	path, err := LookPath(config.Command[0], config.Dir, config.Env)
	if err != nil {
		return nil, err
	}
	tree, err := startTree(path, config)
	if err != nil {
		return nil, fmt.Errorf("cannot start %q: %w", config.Command[0], err)
	}
	p := &Process{tree: tree, grace: config.Grace, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.err = tree.wait()
		if !config.KeepScratch {
			_ = os.RemoveAll(config.Scratch)
		}
	}()
	return p, nil
}

// Pid is the program's process identifier.
func (p *Process) Pid() int { return p.tree.pid }

// Done is closed when the whole tree has ended and all its output has been written.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for [Process.Done]. It returns nil if the program's status was 0, and otherwise an [*ExitError].
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Took returns how long the tree ran, by a clock that goes on while this process is suspended, or 0 if that is not known.
// Call it after [Process.Done].
func (p *Process) Took() time.Duration { return p.tree.took }

// Stop sends every process of the tree the polite signal (SIGTERM; Ctrl-Break on Windows),
// and kills those that remain after the grace period. It does not wait.
func (p *Process) Stop() {
	if !p.asked.Swap(true) {
		p.tree.end(p.grace)
	}
}

// Kill kills every process of the tree at once. It does not wait.
func (p *Process) Kill() { p.tree.end(0) }

// Occupy says which folder the tree works in, until it ends or the next call; empty means none.
// Should this process be killed, [AwaitVacant] in the next one waits for the tree.
func (p *Process) Occupy(dir string) { p.tree.occupy(dir) }

// AwaitVacant waits until no tree occupies any of the folders, but no longer than a tree can outlive its host.
func AwaitVacant(dirs ...string) {
	deadline := time.Now().Add(guard.Afterlife)
	for _, dir := range dirs {
		for occupied(dir) && time.Now().Before(deadline) {
			time.Sleep(guard.PollInterval)
		}
	}
}
