package process

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// deafTree is three processes that ignore the polite signal: a program, its child, and a grandchild in a session of its own.
const deafTree = "deaf child=1 deaf daemon=2 deaf stay end2 stay end1 stay"

func TestOutputAndStatus(t *testing.T) {
	s := newStage(t)
	var stdout, stderr strings.Builder
	dir := t.TempDir()
	p := s.start("print=out warn=err env=A touch=here exit=3", Config{Dir: dir, Env: []string{"A=1", "A=2"}, Stdout: &stdout, Stderr: &stderr})
	if exit, ok := errors.AsType[*ExitError](s.wait(p)); !ok || exit.Code != 3 || exit.Error() != "exit status 3" {
		t.Errorf("Wait gave %v", p.Wait())
	}
	if stdout.String() != "out\n2\n" || stderr.String() != "err\n" {
		t.Errorf("the output was %q and %q", &stdout, &stderr)
	}
	if _, err := os.Stat(filepath.Join(dir, "here")); err != nil {
		t.Error(err)
	}
	p.Stop() // harmless after the end
}

func TestHelperMayFinish(t *testing.T) {
	s := newStage(t)
	var output strings.Builder
	p := s.start("child=1 stay nap print=late end1 stay", Config{Stdout: &output})
	for _, stayer := range s.await(2) {
		stayer.conn.Close()
	}
	if err := s.wait(p); err != nil || output.String() != "late\n" {
		t.Errorf("got %v and the output %q", err, &output)
	}
}

func TestLeftoversEnd(t *testing.T) {
	s := newStage(t)
	p := s.start("child=1 deaf stay end1 stay", Config{Grace: time.Millisecond, Stdout: &Log{}})
	program, child := pair(s.await(2), p.Pid())
	program.conn.Close()
	if err := s.wait(p); err != nil {
		t.Errorf("the program's own status was lost: %v", err)
	}
	_, _ = child.lines.ReadString('\n') // the signal, unless the kill overtook it
	child.wantDead()
}

// pair returns the stayer with a given pid, then the other.
func pair(two []stayer, pid int) (stayer, stayer) {
	if two[0].pid == pid {
		return two[0], two[1]
	}
	return two[1], two[0]
}

func TestStopIsPoliteOnceAndKillIsFinal(t *testing.T) {
	s := newStage(t)
	p := s.start(deafTree, Config{Grace: time.Hour})
	all := s.await(3)
	p.Stop()
	p.Stop()
	for _, stayer := range all {
		stayer.wantSignal()
	}
	p.Kill()
	if s.wait(p) == nil {
		t.Error("a killed program succeeded")
	}
	for _, stayer := range all {
		stayer.wantDead()
	}
}

func TestStopDoesNotWaitOutTheGrace(t *testing.T) {
	s := newStage(t)
	p := s.start("child=1 stay end1 stay", Config{Grace: time.Hour})
	all := s.await(2)
	p.Stop()
	if s.wait(p) == nil {
		t.Error("a stopped program succeeded")
	}
	for _, stayer := range all {
		stayer.wantDead()
	}
}

func TestStopKillsAfterTheGrace(t *testing.T) {
	s := newStage(t)
	const grace = 200 * time.Millisecond
	scratch := t.TempDir()
	p := s.start(deafTree, Config{Grace: grace, Scratch: scratch})
	s.await(3)
	asked := time.Now()
	p.Stop()
	if err := s.wait(p); err == nil || time.Since(asked) < grace {
		t.Errorf("got %v after %v", err, time.Since(asked))
	}
	if _, err := os.Stat(scratch); err == nil {
		t.Error("the scratch folder remains")
	}
}

func TestTreeEndsWithAKilledHost(t *testing.T) {
	s := newStage(t)
	scratch := t.TempDir()
	command := s.command("guarded=0 " + deafTree + " end0 stay")
	host := exec.Command(command[0], command[1:]...)
	host.Env, host.SysProcAttr = append(os.Environ(), "SCRATCH="+scratch), ownSession()
	must(host.Start())
	all := s.await(4)
	killGroup(host.Process)
	_ = host.Wait()
	for _, stayer := range all {
		if stayer.pid != host.Process.Pid && hasGuard {
			stayer.wantSignal()
		}
		stayer.wantDead()
	}
	for deadline := time.Now().Add(patience); hasGuard; time.Sleep(time.Millisecond) {
		if _, err := os.Stat(scratch); err != nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the scratch folder remains")
		}
	}
}

func TestStartErrors(t *testing.T) {
	self, _ := os.Executable()
	for want, config := range map[string]Config{
		"the command is empty": {},
		"install it":           {Command: []string{"no-such-trainer"}},
		"no-such-trainer":      {Command: []string{"./no-such-trainer"}},
		"in its folder":        {Command: []string{self}, Dir: filepath.Join(t.TempDir(), "gone")},
		`write "./`:            {Command: []string{filepath.Base(self)}, Dir: filepath.Dir(self), Env: []string{}},
		"NUL":                  {Command: []string{self}, Env: []string{"A=\x00"}},
	} {
		if _, err := Start(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v; want %q", config.Command, err, want)
		}
	}
}

func TestLookPathUsesTheProgramsFolderAndPath(t *testing.T) {
	self, _ := os.Executable()
	dir, name := filepath.Split(self)
	if path, err := LookPath("./"+name, dir, nil); path != self {
		t.Errorf("from its folder: %q, %v", path, err)
	}
	if path, err := LookPath(name, "", []string{"PATH=elsewhere", "PATH=" + dir}); path != self {
		t.Errorf("on its PATH: %q, %v", path, err)
	}
}

func TestEnviron(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "5,6,7")
	t.Setenv("KEPT", "host")
	t.Setenv("CHANGED", "host")
	gpus := []string{"0", "1,2"}
	environ, err := Environ(map[string]string{"CHANGED": "study"}, gpus, 1)
	must(err)
	var output strings.Builder
	p, err := Start(Config{Command: actor("-", "env=CUDA_VISIBLE_DEVICES env=KEPT env=CHANGED env=PYTHONUNBUFFERED"), Env: environ, Stdout: &output})
	must(err)
	if err := p.Wait(); err != nil || output.String() != "6,7\nhost\nstudy\n1\n" {
		t.Errorf("got %q, %v", &output, err)
	}
	if _, err := Environ(nil, gpus, 2); err == nil || !strings.Contains(err.Error(), "slot 2 has no entry") {
		t.Errorf("a slot without a GPU gave %v", err)
	}
}

// BenchmarkStart runs a program that does nothing, bare and guarded. The difference is what a guard costs.
func BenchmarkStart(b *testing.B) {
	command := actor("-", "")
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			must(exec.Command(command[0], command[1:]...).Run())
		}
	})
	b.Run("guarded", func(b *testing.B) {
		for b.Loop() {
			p, err := Start(Config{Command: command})
			must(err)
			must(p.Wait())
		}
	})
}
