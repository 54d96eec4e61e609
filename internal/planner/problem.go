// Package planner decides how a study spends its budget: which trial to start, go on with, stop or
// return to, and what more budget would buy. It knows only the unit cube, and always minimises.
//
// A decision has four parts. Package surrogate turns the history into beliefs; package acquisition says what
// a move is worth by them; package search finds the points that are worth most; and a policy, here, picks one
// move, by simulating the rest of the budget in package rollout. The equations are in docs/method.md.
package planner

import (
	"errors"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/planner/search"
	"github.com/foretune/foretune/internal/planner/surrogate"
)

type (
	// An Axis is one coordinate of the unit cube.
	Axis = gp.Axis
	// A Hint is what is known of an axis before any trial.
	Hint = gp.AxisHint
	// A Domain is the part of the cube that can run.
	Domain = search.Domain
	// A History is a study at one moment.
	History = surrogate.History
	// A Trial is what is known of a trial after one run.
	Trial = surrogate.Trial
	// A State says how far a run has come.
	State = surrogate.State
	// A Report is a trial's loss after a step.
	Report = surrogate.Report
	// A Budget is an amount of each resource.
	Budget = surrogate.Budget
	// A Bound limits an extra metric.
	Bound = surrogate.Bound
)

// The states of a trial.
const (
	Running  = surrogate.Running
	Complete = surrogate.Complete
	Stopped  = surrogate.Stopped
	Failed   = surrogate.Failed
)

// A Move is the trial to run next.
type Move struct {
	X      []float64 // a snapped point
	Return int       // if not 0, the stopped trial to go on with: its position in [History.Finished], counted from 1
}

// A FixedModel is a zero-mean Gaussian process of which nothing is learned.
type FixedModel = gp.Fixed

// Options configure a [Planner]. The zero value of each field is its default.
type Options struct {
	Strategy string  // "rollout" (the default), "lam2016", "greedy" or "random"
	Horizon  int     // simulated trials after the next one
	Discount float64 // γ, in (0, 1]
	Nodes    int     // Gauss-Hermite nodes of lam2016
	Effort   float64 // multiplies the work of a decision
	Fixed    *FixedModel
	Seed     int64
	Slots    int // trials in flight at once
	Bounds   []Bound

	// What is known of the loss beforehand. Each may be nil, and a fixed model ignores them all.
	Hints   []Hint    // one for each axis
	Guess   []float64 // where the user expects a good loss; NaN on an axis without a guess
	Earlier []History // studies of related tasks, the latest first; only their Finished and Steps count

	Tuning *Tuning // for the benchmarks that fit it
}

// An Estimate is the 10%, 50% and 90% points of a loss.
type Estimate struct{ Low, Median, High float64 }

// A Forecast is the best loss to expect after more budget is spent.
type Forecast struct {
	Estimate
	Gain float64    // the expected improvement on today's best loss
	Path []Estimate // the same estimate after each of len(Path) equal shares of the budget
}

var (
	// ErrExhausted means that every allowed configuration has been tried or is running.
	ErrExhausted = search.ErrExhausted
	// ErrUnaffordable means that no trial is likely to finish within the cost or time that is left.
	ErrUnaffordable = errors.New("no trial is likely to finish within the budget that is left")
	// ErrTooFewResults means that there is not yet enough to model.
	ErrTooFewResults = errors.New("too few complete trials to model")
)
