// Package guard is the program that watches over one process tree on Unix: a second copy of the
// host's executable, which takes over in this package's init function.
//
// Go initialises a package as soon as its imports are ready, in order of path. This one imports only
// what is ready early (no os/exec, regexp or net), so a guard never pays for the rest of the program.
//
// The host writes a [Job] to descriptor 3, and then any number of [Order]s; closing it ends the tree.
// The guard writes a [Launch] to descriptor 4, and the program's wait status when the tree is gone. All are gobs.
package guard

import "time"

// Name is a guard's only argument. It holds neither the host's name nor
// the program's, so that killing those by name spares the guard.
const Name = "(tree guard)"

const (
	// Linger lets a program's helpers, such as a tee on its output, finish by themselves after it exits.
	Linger = 500 * time.Millisecond
	// KillWait bounds the wait for killed processes: one that is stuck in a driver may never go.
	KillWait = 10 * time.Second
	// PollInterval is how often a tree that is ending is looked at.
	PollInterval = 20 * time.Millisecond
	// Afterlife is the longest that a guard outlives its host.
	Afterlife = orphanGrace + KillWait + cleanupLimit

	// orphanGrace caps the grace period once the host has died: enough for srun to cancel
	// its job, and short enough that a resume is not kept waiting.
	orphanGrace = 2 * time.Second
	// cleanupLimit is as long as a cluster's controller takes to answer, if it is there at all.
	cleanupLimit = 10 * time.Second
)

// A Job is what a guard runs. See process.Config for the meaning of its fields.
type Job struct {
	Program, Cleanup Command
	Dir, Scratch     string
	Env              []string
	Grace            time.Duration
}

// A Command is an absolute path, and the arguments from the zeroth. The zero Command is none.
type Command struct {
	Path string
	Args []string
}

// A Launch says whether the program has started.
type Launch struct {
	Pid   int
	Error string
}

// An End says how the program ended, and how long its tree ran.
type End struct {
	Status uint32 // a syscall.WaitStatus
	Took   time.Duration
}

// An Order ends the tree, or else names the folder that it works in from now on.
type Order struct {
	End    bool
	Within time.Duration // the time between the polite signal and the kill
	Folder string        // the guard keeps a shared flock on it; empty for none
}
