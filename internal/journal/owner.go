package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ownerFile stands in for the locks on a file system that has none, as Lustre and Cray DVS may not. It names the writer's process.
const ownerFile = "writer.pid"

func lacksLocks(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK) || errors.Is(err, errNotSupported)
}

// errNotSupported is Linux's own ENOTSUPP, which Cray DVS lets out.
const errNotSupported = syscall.Errno(524)

// own makes this process a folder's owner.
func own(dir string) error {
	path := filepath.Join(dir, ownerFile)
	if owner, alive := ownerOf(dir); alive {
		return ownedBy(owner, dir)
	} else if owner != "" {
		_ = os.Remove(path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w: %s is in use; if it is not, delete %s", ErrLocked, dir, path)
	}
	if err != nil {
		return err
	}
	host, _ := os.Hostname()
	_, err = fmt.Fprintf(file, "%d on %s", os.Getpid(), host)
	return errors.Join(err, file.Close())
}

func ownedBy(owner, dir string) error {
	return fmt.Errorf("%w: %s is in use by process %s; wait for that run to end, or if it has, delete %s", ErrLocked, dir, owner, filepath.Join(dir, ownerFile))
}

// ownerOf returns what the owner's file says. A process on another machine is taken to be alive.
func ownerOf(dir string) (owner string, alive bool) {
	content, _ := os.ReadFile(filepath.Join(dir, ownerFile))
	var (
		pid  int
		host string
	)
	if _, err := fmt.Sscanf(string(content), "%d on %s", &pid, &host); err != nil {
		return "", false
	}
	if here, _ := os.Hostname(); host != here {
		return string(content), true
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return string(content), false
	}
	defer process.Release() //nolint:errcheck // it only frees a handle
	return string(content), !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
