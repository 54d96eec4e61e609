package journal

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestAFolderWithoutLocksHasAnOwner(t *testing.T) {
	if !lacksLocks(fmt.Errorf("flock: %w", syscall.ENOSYS)) || lacksLocks(os.ErrPermission) {
		t.Error("the errors of a file system without locks are not told from others")
	}
	dir := t.TempDir()
	if err := own(dir); err != nil || !Live(dir) || !errors.Is(own(dir), ErrLocked) {
		t.Fatalf("owning a folder gave %v, and then %v", err, own(dir))
	}
	if err := (&Lock{dir: dir}).Release(); err != nil || Live(dir) {
		t.Fatalf("releasing it gave %v", err)
	}

	ended := exec.Command(os.Args[0], "-test.run=^$")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	here, _ := os.Hostname()
	for host, want := range map[string]error{here: nil, here + "-other": ErrLocked} {
		if err := os.WriteFile(filepath.Join(dir, ownerFile), fmt.Appendf(nil, "%d on %s", ended.Process.Pid, host), 0o666); err != nil {
			t.Fatal(err)
		}
		if err := Taken(dir); !errors.Is(err, want) || err != nil && !strings.Contains(err.Error(), ownerFile) {
			t.Errorf("a folder that %s has left is said to be: %v", host, err)
		}
		if err := own(dir); !errors.Is(err, want) {
			t.Errorf("after a process on %s that has ended, got %v; want %v", host, err, want)
		}
	}
}
