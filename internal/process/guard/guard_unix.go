//go:build unix

package guard

import (
	"encoding/gob"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// watchInterval is how often a system that cannot adopt orphans is searched for new descendants.
const watchInterval = 500 * time.Millisecond

// Killed is the status of a program that has given none.
const Killed = syscall.WaitStatus(syscall.SIGKILL)

func init() {
	if len(os.Args) == 1 && os.Args[0] == Name {
		run(gob.NewDecoder(inherit(3)), gob.NewEncoder(inherit(4)))
		syscall.Exit(0) // os.Exit would run the host's exit hooks, such as the race detector's pause
	}
}

func inherit(fd int) *os.File {
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), Name)
}

// A guard watches over one program and its descendants.
type guard struct {
	family    family
	exited    chan syscall.WaitStatus // the program's status
	childless chan struct{}           // closed when the guard has no child left
	orders    chan time.Duration      // end the tree within this time
}

func run(orders *gob.Decoder, answers *gob.Encoder) {
	// Signals are caught and dropped, since the program would inherit their being ignored.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	var job Job
	if orders.Decode(&job) != nil {
		return
	}
	pid, err := 0, adoptOrphans()
	if err == nil {
		pid, err = job.start(job.Program, 0, 1, 2)
	}
	if err != nil {
		_ = answers.Encode(Launch{Error: explain(err)})
		return
	}
	_ = answers.Encode(Launch{Pid: pid})

	g := guard{family: family{group: pid}, exited: make(chan syscall.WaitStatus), childless: make(chan struct{}), orders: make(chan time.Duration)}
	go g.reap(pid)
	go g.listen(orders, min(job.Grace, orphanGrace))
	begun := time.Now()
	status := g.watch(job.Grace)
	took := time.Since(begun)
	if status.Signaled() && job.Cleanup.Path != "" {
		job.cleanUp()
	}
	if answers.Encode(End{Status: uint32(status), Took: took}) != nil { // the host has gone
		_ = os.RemoveAll(job.Scratch)
	}
}

// start starts a command in a group of its own, with the given descriptors.
func (j Job) start(command Command, files ...uintptr) (pid int, err error) {
	return syscall.ForkExec(command.Path, command.Args, &syscall.ProcAttr{Dir: j.Dir, Env: j.Env, Files: files, Sys: ownGroup()})
}

func (j Job) cleanUp() {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer null.Close()
	if pid, err := j.start(j.Cleanup, null.Fd(), null.Fd(), null.Fd()); err == nil {
		defer time.AfterFunc(cleanupLimit, func() { _ = syscall.Kill(-pid, syscall.SIGKILL) }).Stop()
		_, _ = syscall.Wait4(pid, nil, 0, nil)
	}
}

// explain adds the likely cause to errors that mislead, given that the program's file exists.
func explain(err error) string {
	if errors.Is(err, syscall.ENOEXEC) || errors.Is(err, syscall.ENOENT) {
		return err.Error() + ": a script needs a #! line that names an installed interpreter, or the interpreter in front of it"
	}
	return err.Error()
}

func (g *guard) reap(program int) {
	defer close(g.childless)
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			return
		}
		if pid == program {
			g.exited <- status
		}
	}
}

// listen follows the host's orders, and ends the tree within last when the host is gone.
func (g *guard) listen(orders *gob.Decoder, last time.Duration) {
	folder := -1 // a bare descriptor, which stays open until the guard exits
	for order := (Order{}); orders.Decode(&order) == nil; order = (Order{}) {
		if order.End {
			g.orders <- order.Within
			continue
		}
		_ = syscall.Close(folder)
		folder, _ = syscall.Open(order.Folder, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		_ = syscall.Flock(folder, syscall.LOCK_SH) // where a folder cannot be locked, nobody waits for it
	}
	g.orders <- last
}

// watch returns the program's status once the whole tree has gone.
func (g *guard) watch(grace time.Duration) syscall.WaitStatus {
	var (
		status    = Killed
		childless = g.childless
		lingered  <-chan time.Time
		deadline  time.Time // for the kill; zero until the tree is told to end
		tick      = time.NewTicker(watchInterval)
	)
	end := func(within time.Duration) {
		if deadline.IsZero() && within > 0 {
			g.family.signal(syscall.SIGTERM, syscall.SIGCONT) // a stopped process must wake to see it
		}
		if at := time.Now().Add(within); deadline.IsZero() || at.Before(deadline) {
			deadline = at
		}
		tick.Reset(PollInterval)
	}
	for {
		select {
		case status = <-g.exited:
			lingered = time.After(Linger)
		case <-childless:
			childless = nil
		case <-lingered:
			end(grace)
		case within := <-g.orders:
			end(within)
		case <-tick.C:
		}
		// Where orphans are adopted, every descendant has an ancestor among the guard's children.
		if (adoptsOrphans || len(g.family.members()) == 0) && childless == nil {
			return status
		}
		if late := time.Since(deadline); !deadline.IsZero() && late >= 0 {
			g.family.signal(syscall.SIGKILL)
			if late > KillWait {
				return status
			}
		}
	}
}
