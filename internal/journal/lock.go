package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// ErrLocked means that the journal already has a writer.
var ErrLocked = errors.New("the study is already running")

// A writer locks two empty files. Readers try the second to see whether it is alive;
// if they tried the first, a writer that began at that moment would be turned away.
const (
	writerLock = "writer.lock"
	liveLock   = "live.lock"

	// A reader holds the second for microseconds, unless it is suspended just then.
	livePatience = time.Second
)

// A Lock is the sole right to write in a study's folder. The kernel releases it when the process ends.
type Lock struct {
	dir          string
	writer, live *flock.Flock // nil where the file system has no locks
}

// Acquire creates a study's folder if need be, and locks it, or returns [ErrLocked].
func Acquire(dir string) (*Lock, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	options := []flock.Option{flock.SetFlag(os.O_CREATE | os.O_RDWR), flock.SetPermissions(0o666)}
	l := &Lock{dir, flock.New(filepath.Join(dir, writerLock), options...), flock.New(filepath.Join(dir, liveLock), options...)}
	switch locked, err := l.writer.TryLock(); {
	case lacksLocks(err):
		return &Lock{dir: dir}, own(dir)
	case err != nil:
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	case !locked:
		return nil, inUse(dir)
	}
	ctx, cancel := context.WithTimeout(context.Background(), livePatience)
	defer cancel()
	_, _ = l.live.TryLockContext(ctx, time.Millisecond) // without it the study merely looks interrupted
	return l, nil
}

// Release gives the folder up.
func (l *Lock) Release() error {
	if l.writer == nil {
		return os.Remove(filepath.Join(l.dir, ownerFile))
	}
	return errors.Join(l.live.Unlock(), l.writer.Unlock())
}

// Live reports whether a study's folder is locked. It neither waits nor writes.
func Live(dir string) bool { return Taken(dir) != nil }

// Taken is [Live], as an [ErrLocked] that says what to do.
func Taken(dir string) error {
	live := flock.New(filepath.Join(dir, liveLock), flock.SetFlag(os.O_RDONLY))
	defer live.Close()
	if free, err := live.TryRLock(); err == nil && !free {
		return inUse(dir)
	}
	if owner, alive := ownerOf(dir); alive {
		return ownedBy(owner, dir)
	}
	return nil
}

func inUse(dir string) error {
	return fmt.Errorf("%w: %s is in use; wait for that run to end, or stop it", ErrLocked, dir)
}
