//go:build unix

package process

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/foretune/foretune/internal/process/guard"
)

// A tree is the host's end of a guard.
type tree struct {
	pid      int
	took     time.Duration
	guard    *exec.Cmd
	lifeline *os.File
	orders   *gob.Encoder
	answers  *gob.Decoder
	replies  *os.File
}

func startTree(path string, config Config) (*tree, error) {
	if slices.ContainsFunc(slices.Concat(config.Command, config.Env), func(s string) bool { return strings.Contains(s, "\x00") }) {
		return nil, errors.New("an argument or an environment variable holds a NUL character")
	}
	job := guard.Job{
		Program: guard.Command{Path: path, Args: config.Command}, Dir: config.Dir, Scratch: config.Scratch, Grace: config.Grace,
		Env: (&exec.Cmd{Env: config.Env}).Environ(), // with only the last of each name
	}
	if len(config.Cleanup) > 0 {
		job.Cleanup.Args = config.Cleanup
		job.Cleanup.Path, _ = LookPath(config.Cleanup[0], config.Dir, config.Env)
	}
	t, err := startGuard(config)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrGuard, err)
	}
	var launched guard.Launch
	err = t.orders.Encode(job)
	if err == nil {
		err = t.answers.Decode(&launched)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrGuard, errors.Join(err, t.release()))
	}
	if launched.Error != "" {
		_ = t.release()
		return nil, errors.New(launched.Error)
	}
	t.pid = launched.Pid
	return t, nil
}

func startGuard(config Config) (*tree, error) {
	self, err := guard.Executable()
	if err != nil {
		return nil, err
	}
	orders, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer orders.Close()
	replies, answers, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	defer answers.Close()

	cmd := &exec.Cmd{
		Path:       self,
		Args:       []string{guard.Name},
		Stdout:     config.Stdout,
		Stderr:     config.Stderr,
		ExtraFiles: []*os.File{orders, answers},
		WaitDelay:  drainWait,
		// In a session of its own, it is spared by Ctrl-C and by a signal to the host's group.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, lifeline.Close(), replies.Close())
	}
	return &tree{guard: cmd, lifeline: lifeline, orders: gob.NewEncoder(lifeline), replies: replies, answers: gob.NewDecoder(replies)}, nil
}

func (t *tree) end(grace time.Duration) {
	_ = t.orders.Encode(guard.Order{End: true, Within: grace}) // fails only when the tree has already gone
}

func (t *tree) occupy(dir string) { _ = t.orders.Encode(guard.Order{Folder: dir}) }

// occupied reports whether a guard has the folder locked.
func occupied(dir string) bool {
	folder, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer folder.Close()
	return errors.Is(syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

func (t *tree) wait() error {
	var end guard.End
	err := t.answers.Decode(&end)
	status := syscall.WaitStatus(end.Status)
	if t.took = end.Took; err != nil {
		status = guard.Killed
		_ = syscall.Kill(-t.pid, syscall.SIGKILL) // the guard was killed, so do what can be done without it
	}
	_ = t.release()
	switch {
	case status.Signaled():
		return &ExitError{Code: -1, Signal: status.Signal().String()}
	case status.ExitStatus() != 0:
		return &ExitError{Code: status.ExitStatus()}
	}
	return nil
}

// release waits for the guard and for the end of the output.
func (t *tree) release() error {
	return errors.Join(t.lifeline.Close(), t.replies.Close(), t.guard.Wait())
}
