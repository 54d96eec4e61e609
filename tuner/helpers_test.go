package tuner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/searchspace"
)

var (
	x      = searchspace.Float("x", 0, 1)
	line   = spaceOf(x)
	random = Strategy{Name: "random"}
	errOOM = errors.New("out of memory")
)

func spaceOf(parameters ...searchspace.Parameter) *searchspace.Space {
	space, err := searchspace.New(parameters...)
	if err != nil {
		panic(err)
	}
	return space
}

// trials returns the settings of a quick study.
func trials(n int) Config { return Config{Budget: Budget{Trials: n}, Strategy: random} }

// kept is like trials, with a folder.
func kept(t testing.TB, n int) Config {
	config := trials(n)
	config.Dir = filepath.Join(t.TempDir(), "study")
	return config
}

type trainerFunc func(context.Context, *sdk.Trial) (float64, error)

func (f trainerFunc) Train(ctx context.Context, trial *sdk.Trial) (float64, error) {
	return f(ctx, trial)
}

func bowlAt(params searchspace.Params) float64 { return (x.Get(params) - 0.3) * (x.Get(params) - 0.3) }

var bowl = trainerFunc(func(_ context.Context, trial *sdk.Trial) (float64, error) { return bowlAt(trial.Params), nil })

// curves reports each step on the way down to the bowl, at a cost of 1 for a full trial.
var curves = trainerFunc(func(_ context.Context, trial *sdk.Trial) (loss float64, err error) {
	for step := 1; step <= trial.Steps && err == nil; step++ {
		loss = bowlAt(trial.Params) + 0.1/float64(step)
		trial.SetCost(float64(step) / float64(trial.Steps))
		err = trial.Report(step, loss)
	}
	return loss, err
})

// A script is a planner of which a test replaces some answers.
type script struct {
	decider
	next func(planner.History) ([]float64, error)
	stop func(planner.Trial) bool
	back func(planner.History) int // the run to return to, counted from 1
	gain *float64
}

func (s script) Next(h planner.History) (planner.Move, error) {
	if s.back != nil && s.back(h) > 0 {
		return planner.Move{Return: s.back(h)}, nil
	}
	if s.next == nil {
		return s.decider.Next(h)
	}
	x, err := s.next(h)
	return planner.Move{X: x}, err
}

// lastStopped returns at once to a trial that has just stopped, if it can and the test wants that.
func lastStopped(wanted func(planner.Trial) bool) func(planner.History) int {
	return func(h planner.History) int {
		if n := len(h.Finished); n > 0 && len(h.Running) == 0 {
			if t := h.Finished[n-1]; t.State == planner.Stopped && !t.Closed && wanted(t) {
				return n
			}
		}
		return 0
	}
}

func (s script) ShouldStop(h planner.History, i int) bool {
	return s.stop != nil && s.stop(h.Running[i])
}

func (s script) Forecast(planner.History, planner.Budget, float64) (planner.Forecast, error) {
	return planner.Forecast{Gain: *s.gain}, nil
}

func (s *Study) follow(answers script) *Study {
	answers.decider = s.planner
	s.planner = answers
	return s
}

func stopAt(step int) script {
	return script{stop: func(t planner.Trial) bool { return t.Curve[len(t.Curve)-1].Step >= step }}
}

// stopMost stops nine trials in ten, at a step that depends on the point, and returns to some of them.
var stopMost = script{
	stop: func(t planner.Trial) bool { return t.X[0] > 0.1 && len(t.Curve) > int(t.X[0]*1000)%2 },
	back: lastStopped(func(t planner.Trial) bool { return t.X[0] < 0.4 }),
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v; want %v", what, got, want)
	}
}

// fails checks that err is target, if that is not nil, and says each of the words.
func fails(t testing.TB, err, target error, words ...string) {
	t.Helper()
	if err == nil || (target != nil && !errors.Is(err, target)) {
		t.Fatalf("the error is %v; want %v %q", err, target, words)
	}
	says(t, err.Error(), words...)
}

func says(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q does not say %q", text, word)
		}
	}
}

func open(t testing.TB, space *searchspace.Space, config Config) *Study {
	t.Helper()
	s, err := Open(space, config)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func run(t testing.TB, space *searchspace.Space, trainer sdk.Trainer, config Config) *Result {
	t.Helper()
	result, err := Run(t.Context(), space, trainer, config)
	must(t, err)
	return result
}

func read(t testing.TB, dir string) *Result {
	t.Helper()
	result, err := Read(dir)
	must(t, err)
	return result
}

func ask(t testing.TB, s *Study) *sdk.Trial {
	t.Helper()
	trial, err := s.Ask()
	must(t, err)
	return trial
}

// play asks for a trial and tells its outcome.
func play(t testing.TB, s *Study, outcome Outcome) {
	t.Helper()
	must(t, s.Tell(ask(t, s).Number, outcome))
}

func refusal(s *Study) error {
	_, err := s.Ask()
	return err
}

func lossOf(loss float64) Outcome { return Outcome{Loss: &loss} }

// story is all of a study that must not depend on clocks, folders and interruptions.
func story(r *Result) string {
	var b strings.Builder
	for _, t := range r.Trials {
		fmt.Fprintln(&b, t.Number, t.State, t.Params, t.Seed, t.Loss, t.Share, t.Reports, t.Metrics, t.Error, t.Added, t.Eligible)
	}
	return fmt.Sprint(b.String(), r.Spent.Trials, " ", r.Reason)
}

func states(r *Result) string {
	var letters string
	for _, t := range r.Trials {
		letters += string(t.State[0])
	}
	return letters
}

func journalOf(t testing.TB, dir string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, journal.Name))
	must(t, err)
	return data
}

// folderWith returns a new study folder with the given journal.
func folderWith(t testing.TB, data []byte) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, journal.Name), data, 0o600))
	return dir
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
