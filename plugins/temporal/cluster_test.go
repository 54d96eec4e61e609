//go:build integration && unix

package temporal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/tuner"
)

// patience bounds every wait. The machine may be busy.
const patience = 2 * time.Minute

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for begun := time.Now(); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Since(begun) > patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// A child is a real process that ends with the test.
type child struct {
	transcript
	t    testing.TB
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

func start(t testing.TB, env []string, args ...string) *child {
	t.Helper()
	c := &child{t: t, cmd: exec.Command(args[0], args[1:]...), done: make(chan struct{})}
	c.cmd.Env, c.cmd.Stdout, c.cmd.Stderr, c.cmd.WaitDelay = append(os.Environ(), env...), c, c, time.Second
	if err := c.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		c.err = c.cmd.Wait()
		close(c.done)
	}()
	t.Cleanup(func() {
		if c.kill(); t.Failed() {
			t.Logf("%q %q printed:\n%s", env, args, c.String())
		}
	})
	return c
}

func (c *child) signal(signal syscall.Signal) { _ = c.cmd.Process.Signal(signal) }

func (c *child) kill() {
	c.signal(syscall.SIGKILL)
	<-c.done
}

// wait waits for the process to end well.
func (c *child) wait() {
	c.t.Helper()
	select {
	case <-c.done:
	case <-time.After(patience):
		c.t.Fatalf("%v has not ended", c.cmd)
	}
	if c.err != nil {
		c.t.Fatalf("%v: %v", c.cmd, c.err)
	}
}

func (c *child) says(text string) {
	c.t.Helper()
	eventually(c.t, fmt.Sprintf("a process says %q", text), func() bool { return strings.Contains(c.String(), text) })
}

// A server is Temporal's development server, on a loopback port and a database file of its own.
type server struct {
	*child
	address, database string
}

func startServer(t testing.TB) *server {
	s := &server{address: freeAddress(), database: filepath.Join(t.TempDir(), "temporal.db")}
	s.start(t)
	return s
}

func (s *server) start(t testing.TB) {
	t.Helper()
	host, port, _ := net.SplitHostPort(s.address)
	s.child = start(t, nil, "temporal", "server", "start-dev", "--headless", "--ip", host, "--port", port,
		"--db-filename", s.database, "--log-level", "error", "--dynamic-config-value", "frontend.enableServerVersionCheck=false")
	eventually(t, "the server answers", func() bool {
		conn, err := connect(t.Context(), Config{Study: "ready", Space: spaceUpTo(1), Address: s.address, Logger: discard})
		if err == nil {
			conn.client.Close()
		}
		return err == nil
	})
}

// A study is a set of tuner and worker processes. Its exported fields reach them as JSON.
type study struct {
	Address, Name, Dir string
	Trials, Parallel   int
	Slots              int
	Broken             bool // every trial fails on the worker
	Resume             tuner.Resume
	Version            string
	High               float64 // the top of the space
	Timeout, LostAfter time.Duration
	Sleep              time.Duration // how long a trial takes; 0 for until the gate opens

	t testing.TB
}

const studyVariable = "FORETUNE_TEST_STUDY"

func (s *server) study(t testing.TB) *study {
	return &study{Address: s.address, Name: t.Name(), Dir: t.TempDir(), Trials: 1, High: 1, t: t}
}

func (s *study) start(role string) *child {
	return start(s.t, []string{roleVariable + "=" + role, studyVariable + "=" + string(must(json.Marshal(s)))}, must(os.Executable()))
}

func (s *study) config() Config {
	return Config{Study: s.Name, Version: s.Version, Space: spaceUpTo(s.High), Address: s.Address, Timeout: s.Timeout, LostAfter: s.LostAfter,
		Slots: s.Slots, Dir: filepath.Join(s.Dir, "workers")}
}

func init() {
	for name, role := range map[string]func(*study, context.Context) error{"tuner": (*study).tune, "worker": (*study).work} {
		roles[name] = func() error {
			ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			var s study
			return cmp.Or(json.Unmarshal([]byte(os.Getenv(studyVariable)), &s), role(&s, ctx))
		}
	}
}

func (s *study) tune(ctx context.Context) error {
	trainer, err := Dial(ctx, s.config())
	if err != nil {
		return err
	}
	defer trainer.Close()
	_, err = tuner.Run(ctx, spaceUpTo(s.High), trainer, tuner.Config{
		Budget: tuner.Budget{Trials: s.Trials}, Parallel: s.Parallel, Timeout: s.Timeout, Dir: filepath.Join(s.Dir, "study"),
		Resume: s.Resume,
		Progress: func(e tuner.Event) {
			if e.Kind == tuner.TrialReported && e.Report.Step == 1 {
				slog.Info("first report", "trial", e.Trial.Number)
			}
		},
	})
	if errors.Is(err, sdk.ErrInterrupted) || errors.Is(err, tuner.ErrNoBest) {
		return nil
	}
	return err
}

func (s *study) work(ctx context.Context) error {
	return Serve(ctx, trainFunc(s.train), s.config())
}

// A spell is one call of the trainer, as the trainer saw it.
type spell struct {
	Begun, Ended time.Time
	Steps        int
	Cause        string
}

// train reports ten times a second, and leaves a spell in its folder when it begins and when it ends.
func (s *study) train(ctx context.Context, trial *sdk.Trial) (float64, error) {
	if s.Broken {
		return 0, errors.New("no such device")
	}
	spell := spell{Begun: time.Now()}
	note := func() error {
		return os.WriteFile(filepath.Join(trial.Dir, fmt.Sprint(spell.Begun.UnixNano())), must(json.Marshal(spell)), 0o666)
	}
	if err := note(); err != nil {
		return 0, err
	}
	x := trial.Params.Map()["x"].(float64)
	for !s.over(spell.Begun) && sleep(ctx, 100*time.Millisecond) {
		spell.Steps++
		_ = trial.Report(spell.Steps, x)
	}
	spell.Ended, spell.Cause = time.Now(), fmt.Sprint(context.Cause(ctx))
	return x, cmp.Or(note(), context.Cause(ctx))
}

func (s *study) over(begun time.Time) bool {
	if s.Sleep > 0 {
		return time.Since(begun) >= s.Sleep
	}
	_, err := os.Stat(filepath.Join(s.Dir, "gate"))
	return err == nil
}

// openGate lets the trials finish.
func (s *study) openGate() {
	must(os.Create(filepath.Join(s.Dir, "gate"))).Close()
}

// spells returns the trainer's calls so far, by trial and then by time.
func (s *study) spells() (spells []spell) {
	for _, path := range must(filepath.Glob(filepath.Join(s.Dir, "workers", "*", "*"))) {
		var one spell
		_ = json.Unmarshal(must(os.ReadFile(path)), &one) // it may be half written
		spells = append(spells, one)
	}
	return spells
}

func (s *study) awaitSpells(n int) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("the trainer has been called %d times", n), func() bool { return len(s.spells()) >= n })
}

func (s *study) result() *tuner.Result {
	return must(tuner.Read(filepath.Join(s.Dir, "study")))
}

// wantOnlyTrial checks that the study's one trial took so many calls, and has the state and the cost of the last.
func (s *study) wantOnlyTrial(state tuner.State, calls int) tuner.Trial {
	s.t.Helper()
	result, spells := s.result(), s.spells()
	if len(result.Trials) != 1 || result.Trials[0].State != state || result.Spent.Trials != 1 || len(spells) != calls {
		s.t.Fatalf("the trials are %+v, after the calls %+v; want one, %s after %d calls and charged once", result.Trials, spells, state, calls)
	}
	trial, last := result.Trials[0], spells[calls-1]
	if took := last.Ended.Sub(last.Begun).Seconds(); trial.Cost < took || trial.Cost > took+1.5 {
		s.t.Errorf("the trial cost %.2f s, but ran for %.2f s", trial.Cost, took)
	}
	if state == tuner.Complete && trial.Loss != trial.Params.Map()["x"] {
		s.t.Errorf("the loss at %v is %v", trial.Params, trial.Loss)
	}
	return trial
}
