// Package game holds the rules by which any tuner plays a task, and by which its results are scored.
package game

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/foretune/foretune/benchmarks/task"
	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/searchspace"
)

// A Tuner is one study of one contestant. Its points are those of a [task.Task], snapped.
type Tuner interface {
	// Ask starts a trial, or goes back to a stopped one, or returns [ErrPass].
	Ask() (trial int, x []float64, err error)
	// Report gives a trial's loss after a step, counted from 1, and its cost so far.
	Report(trial, step int, loss, cost float64) (stop bool, err error)
	// Tell ends a trial. After a stop before the last step, the trial is a stopped one.
	Tell(trial int, loss, cost float64) error
	// Add gives a result that spends no budget.
	Add(x []float64, loss float64) error
}

// ErrPass means that a tuner starts no trial now. If none is running either, its study is over.
var ErrPass = errors.New("the tuner starts no trial")

// A Study is all that a tuner is told before its first trial.
type Study struct {
	Axes     []planner.Axis
	Space    *searchspace.Space // the same axes with their real names and values, or nil
	Seed     int
	Trials   int     // the budget, unless it is 0
	Cost     float64 // the budget, unless it is 0
	Parallel int
	Steps    int // of a full trial; 0 if trials make no reports
}

// A Suite says what a budget buys.
type Suite string

// The suites.
const (
	Trials   Suite = "trials"   // trials, one at a time
	Parallel Suite = "parallel" // trials, four in flight, which end in order of starting
	Cost     Suite = "cost"     // training time, in mean trials; a trial that overruns it does not count
	Curves   Suite = "curves"   // steps, in full trials; a stopped trial does not count, and starts over if it runs again
	Pause    Suite = "pause"    // the same, but it goes on from its last step
	Steps    Suite = "steps"    // as curves, but the tuner is given the budget in trials
	Known    Suite = "known"    // trials, after 5,000 random results that are free
)

// Suites lists every suite.
var Suites = []Suite{Trials, Parallel, Cost, Curves, Pause, Steps, Known}

func (s Suite) hasSteps() bool { return s == Curves || s == Pause || s == Steps }

const (
	inFlight          = 4
	knownResults      = 5000
	mostTrialsPerUnit = 20   // ends a study of nearly free trials
	rounding          = 1e-6 // the most that a sum of costs is off by
)

// Fits reports whether a task has what the suite needs.
func (s Suite) Fits(t *task.Task) bool {
	return (s != Cost || t.Cost != nil) && (!s.hasSteps() || t.Curve != nil)
}

// Rules are a suite, and a budget in its unit.
type Rules struct {
	Suite  Suite `json:"suite"`
	Budget int   `json:"budget"`
}

// Study returns what to tell a tuner that is about to play the task.
func (r Rules) Study(t *task.Task, seed int) Study {
	s := Study{Axes: t.Dims, Space: t.Space, Seed: seed, Trials: r.Budget, Parallel: 1}
	switch r.Suite {
	case Parallel:
		s.Parallel = inFlight
	case Steps:
		s.Steps = t.Steps
	case Curves, Pause:
		s.Steps = t.Steps
		fallthrough
	case Cost:
		s.Trials, s.Cost = 0, float64(r.Budget)
	}
	return s
}

func newRand(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

// Play runs a new study to its end. It returns the regret after each unit of budget: the true regret of
// the complete trial whose loss, as the tuner saw it, is the least.
func (r Rules) Play(t *task.Task, tuner Tuner, seed int) ([]float64, error) {
	m := match{Rules: r, task: t, tuner: tuner, rng: newRand(seed), best: math.Inf(1), reached: map[int]int{}, paid: map[int]int{}}
	m.regrets = slices.Repeat([]float64{1}, r.Budget)
	if r.Suite == Known {
		for range knownResults {
			x := t.Random(m.rng)
			loss := m.observe(x)
			if err := tuner.Add(x, loss); err != nil {
				return nil, err
			}
			m.count(x, loss)
		}
	}
	return m.regrets, m.play(r.Study(t, seed))
}

type match struct {
	Rules
	task          *task.Task
	tuner         Tuner
	rng           *rand.Rand
	spent, best   float64
	regrets       []float64
	reached, paid map[int]int // steps, by trial
}

type trial struct {
	number int
	x      []float64
}

func (m *match) play(s Study) error {
	unasked := m.Budget
	if s.Cost > 0 || s.Steps > 0 {
		unasked *= mostTrialsPerUnit
	}
	var running []trial
	for m.spent < float64(m.Budget)-rounding {
		for ; unasked > 0 && len(running) < s.Parallel; unasked-- {
			number, x, err := m.tuner.Ask()
			if errors.Is(err, ErrPass) {
				break
			} else if err != nil {
				return err
			}
			if slices.ContainsFunc(x, func(v float64) bool { return !(v >= 0 && v <= 1) }) {
				return fmt.Errorf("trial %d is at %v, outside the unit cube", number, x)
			}
			if running = append(running, trial{number, x}); m.reached[number] > 0 {
				unasked++
			}
		}
		if len(running) == 0 {
			break
		}
		if err := m.train(running[0]); err != nil {
			return fmt.Errorf("trial %d: %w", running[0].number, err)
		}
		running = running[1:]
	}
	return nil
}

func (m *match) train(t trial) error {
	loss, cost, before, complete := m.observe(t.x), 1.0, 0.0, true
	switch {
	case m.Suite == Cost:
		cost = m.task.Cost(t.x)
	case m.Suite.hasSteps():
		curve, step := m.task.Curve(t.x), 1
		if m.reached[t.number] == len(curve) {
			return errors.New("it is complete, and was handed out again")
		}
		if before = float64(m.paid[t.number]) / float64(len(curve)); m.Suite == Pause {
			step += m.reached[t.number]
		}
		for ; step <= len(curve) && complete; step++ {
			m.reached[t.number], m.paid[t.number] = step, m.paid[t.number]+1
			loss, cost = curve[step-1], float64(m.paid[t.number])/float64(len(curve))
			stop, err := m.tuner.Report(t.number, step, loss, cost)
			if err != nil {
				return err
			}
			complete = !stop || step == len(curve)
		}
	}
	if m.spent += cost - before; complete {
		m.count(t.x, loss)
	}
	return m.tuner.Tell(t.number, loss, cost)
}

func (m *match) observe(x []float64) float64 {
	return m.task.Loss(x) + m.task.Noise*m.rng.NormFloat64()
}

// count credits a result to every unit of budget that pays for it in full.
func (m *match) count(x []float64, loss float64) {
	if loss < m.best {
		m.best = loss
		regret := m.task.Regret(m.task.Loss(x))
		for unit := max(int(math.Ceil(m.spent-rounding)), 1); unit <= m.Budget; unit++ {
			m.regrets[unit-1] = regret
		}
	}
}
