package game_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/foretune/foretune/benchmarks/game"
	"github.com/foretune/foretune/benchmarks/task"
	"github.com/foretune/foretune/internal/planner"
)

// line's regret is its one parameter.
func line() *task.Task {
	return &task.Task{Dims: make([]planner.Axis, 1), Typical: 1, Loss: func(x []float64) float64 { return x[0] }}
}

// A script tries fixed points, and notes what it is told.
type script struct {
	points        []float64
	stopAt        map[int]int // a step, by trial
	asked, added  int
	flying        []int // at each tell
	losses, costs []float64
}

func (s *script) Ask() (int, []float64, error) {
	if s.asked == len(s.points) {
		return 0, nil, game.ErrPass
	}
	s.asked++
	return s.asked, s.points[s.asked-1 : s.asked], nil
}

func (s *script) Report(trial, step int, _, _ float64) (bool, error) {
	return s.stopAt[trial] == step, nil
}

func (s *script) Tell(_ int, loss, cost float64) error {
	s.flying, s.losses, s.costs = append(s.flying, s.asked-len(s.losses)), append(s.losses, loss), append(s.costs, cost)
	return nil
}

func (s *script) Add([]float64, float64) error {
	s.added++
	return nil
}

func play(t *testing.T, suite game.Suite, budget int, problem *task.Task, s *script) []float64 {
	t.Helper()
	regrets, err := game.Rules{Suite: suite, Budget: budget}.Play(problem, s, 0)
	if err != nil {
		t.Fatal(err)
	}
	return regrets
}

func want[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestRegretIsThatOfTheBestSoFar(t *testing.T) {
	want(t, "a full study", play(t, game.Trials, 3, line(), &script{points: []float64{.5, .7, .2, .1}}), .5, .5, .2)
	want(t, "a tuner that ends early", play(t, game.Trials, 3, line(), &script{points: []float64{.5}}), .5, .5, .5)
}

func TestParallelKeepsFourInFlight(t *testing.T) {
	s := &script{points: []float64{.9, .8, .7, .6, .5, .4, .3}}
	want(t, "regret", play(t, game.Parallel, 6, line(), s), .9, .8, .7, .6, .5, .4)
	want(t, "in flight", s.flying, 4, 4, 4, 3, 2, 1)
}

func TestATrialCountsOnceItIsPaidFor(t *testing.T) {
	problem := line()
	problem.Cost = func(x []float64) float64 { return map[float64]float64{.8: 1.5, .6: .5, .1: 1.5}[x[0]] }
	s := &script{points: []float64{.8, .6, .1, 0}}
	want(t, "regret", play(t, game.Cost, 3, problem, s), 1, .6, .6)
	want(t, "costs", s.costs, 1.5, .5, 1.5)
}

func TestFreeTrialsRunOut(t *testing.T) {
	problem, s := line(), &script{points: make([]float64, 100)}
	problem.Cost = func([]float64) float64 { return 0 }
	if play(t, game.Cost, 2, problem, s); s.asked != 40 {
		t.Errorf("%d trials, want 40", s.asked)
	}
}

func TestAStoppedTrialIsChargedItsShareAndNeverCounts(t *testing.T) {
	problem := line()
	problem.Steps, problem.Curve = 4, func(x []float64) []float64 { return []float64{0, 3, 2, x[0]} }
	s := &script{points: []float64{.1, .2, .5}, stopAt: map[int]int{1: 1, 2: 3, 3: 4}}
	want(t, "regret", play(t, game.Curves, 2, problem, s), 1, .5)
	want(t, "costs", s.costs, .25, .75, 1)
	want(t, "losses", s.losses, 0, 2, .5)
	if study := (game.Rules{Suite: game.Curves, Budget: 2}).Study(problem, 0); study.Steps != 4 || study.Cost != 2 || study.Trials != 0 {
		t.Errorf("the study is %+v", study)
	}
}

// returner goes back to its first trial once its points have run.
type returner struct{ script }

func (r *returner) Ask() (int, []float64, error) {
	if len(r.losses) != len(r.points) {
		return r.script.Ask()
	}
	r.stopAt = nil
	return 1, r.points[:1], nil
}

func TestAReturnStartsOverUnlessItWasPaused(t *testing.T) {
	for suite, paid := range map[game.Suite]float64{game.Curves: 1.5, game.Steps: 1.5, game.Pause: 1} {
		problem, r := line(), &returner{script{points: []float64{.1, .2}, stopAt: map[int]int{1: 2, 2: 1}}}
		problem.Steps, problem.Curve = 4, func(x []float64) []float64 { return []float64{4, 3, 2, x[0]} }
		regrets, err := game.Rules{Suite: suite, Budget: 2}.Play(problem, r, 0)
		if err != nil {
			t.Fatal(err)
		}
		want(t, "regret", regrets, 1, .1)
		want(t, "costs", r.costs, .5, .25, paid)
	}
}

func TestUnderNoiseTheLuckiestTrialIsJudgedByItsTrueLoss(t *testing.T) {
	problem, s := line(), &script{points: []float64{.1, .2, .3, .4, .5, .6, .7, .8, .9}}
	problem.Noise = 100
	regrets := play(t, game.Trials, 9, problem, s)
	if lucky := s.points[slices.Index(s.losses, slices.Min(s.losses))]; regrets[8] != lucky || lucky == .1 {
		t.Errorf("regret %v, though the tuner saw %v", regrets[8], s.losses)
	}
}

func TestDivergedTrialsNeverCount(t *testing.T) {
	problem := line()
	problem.Loss = func(x []float64) float64 { return map[float64]float64{0: math.NaN(), .5: math.Inf(1), 1: .3}[x[0]] }
	want(t, "regret", play(t, game.Trials, 3, problem, &script{points: []float64{0, .5, 1}}), 1, 1, .3)
}

func TestKnownResultsAreFreeAndCount(t *testing.T) {
	s := &script{points: []float64{.9, 0}}
	if regrets := play(t, game.Known, 2, line(), s); s.added != 5000 || regrets[0] > .01 || regrets[0] == 0 || regrets[1] != 0 {
		t.Errorf("%d results were added, and the regret is %v", s.added, regrets)
	}
}

func TestAPointOutsideTheCubeIsRefused(t *testing.T) {
	_, err := game.Rules{Suite: game.Trials, Budget: 1}.Play(line(), &script{points: []float64{-1}}, 0)
	if err == nil || !strings.Contains(err.Error(), "outside") {
		t.Errorf("got %v", err)
	}
}
