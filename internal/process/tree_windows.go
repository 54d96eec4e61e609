package process

import (
	"errors"
	"os/exec"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/foretune/foretune/internal/process/guard"
)

// A tree is a job object. Only this process holds it, and Windows kills a job's processes when it is closed.
type tree struct {
	took    time.Duration // is not measured
	pid     int
	program *exec.Cmd
	job     windows.Handle
	process windows.Handle
	grace   time.Duration
	orders  chan time.Duration // end the tree within this time
	gone    chan struct{}
}

var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

func startTree(path string, config Config) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	t := &tree{job: job, grace: config.Grace, orders: make(chan time.Duration), gone: make(chan struct{})}
	t.program = &exec.Cmd{
		Path: path, Args: config.Command, Dir: config.Dir, Env: config.Env,
		Stdout: config.Stdout, Stderr: config.Stderr, WaitDelay: drainWait,
		// It starts suspended, so that it has no child before it is in the job.
		SysProcAttr: &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_SUSPENDED},
	}
	if err := t.program.Start(); err != nil {
		return nil, errors.Join(err, windows.CloseHandle(job))
	}
	t.pid = t.program.Process.Pid
	if err := t.enlist(); err != nil {
		_ = t.program.Process.Kill()
		_ = t.release()
		return nil, err
	}
	return t, nil
}

// enlist puts the suspended program in the job, and lets it run.
func (t *tree) enlist() error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(t.job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	const access = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_SUSPEND_RESUME | windows.SYNCHRONIZE
	if t.process, err = windows.OpenProcess(access, false, uint32(t.pid)); err != nil {
		return err
	}
	if err := windows.AssignProcessToJobObject(t.job, t.process); err != nil {
		return err
	}
	if status, _, _ := resumeProcess.Call(uintptr(t.process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func (t *tree) end(grace time.Duration) {
	select {
	case t.orders <- grace:
	case <-t.gone:
	}
}

// A job ends with its host, so no folder needs a lock.
func (*tree) occupy(string) {}
func occupied(string) bool  { return false }

func (t *tree) wait() error {
	exited := make(chan struct{})
	go func() {
		_, _ = windows.WaitForSingleObject(t.process, windows.INFINITE)
		close(exited)
	}()
	grace := t.grace
	select {
	case <-exited:
		t.await(guard.Linger)
	case grace = <-t.orders:
	}
	// Without a shared console there is no polite signal, and so nothing to wait for.
	if grace > 0 && !t.empty() && windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(t.pid)) == nil {
		t.await(grace)
	}
	close(t.gone)
	_ = windows.TerminateJobObject(t.job, 1)
	t.await(guard.KillWait)

	var exit *exec.ExitError
	if errors.As(t.release(), &exit) {
		return &ExitError{Code: exit.ExitCode()}
	}
	return nil
}

// await waits until the job is empty, for no longer than limit or than an order allows.
func (t *tree) await(limit time.Duration) {
	for deadline := time.Now().Add(limit); !t.empty() && time.Now().Before(deadline); {
		select {
		case within := <-t.orders:
			deadline = time.Now().Add(min(within, time.Until(deadline)))
		case <-time.After(guard.PollInterval):
		}
	}
}

func (t *tree) empty() bool {
	var accounts struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		_               [4]int64
		_, _, active, _ uint32
	}
	err := windows.QueryInformationJobObject(t.job, windows.JobObjectBasicAccountingInformation, uintptr(unsafe.Pointer(&accounts)), uint32(unsafe.Sizeof(accounts)), nil)
	return err != nil || accounts.active == 0
}

// release closes the job, and waits for the program and the end of its output.
func (t *tree) release() error {
	_ = windows.CloseHandle(t.job)
	defer windows.CloseHandle(t.process)
	return t.program.Wait()
}
