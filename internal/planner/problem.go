// Package planner decides how a study spends its budget: which point to try next, when to stop
// a trial, and what more budget would buy. It knows only the unit cube, and always minimises.
package planner

import (
	"errors"
	"iter"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/planner/curve"
)

// An Axis is one coordinate of the unit cube.
type Axis = gp.Axis

// A Domain is the part of the unit cube that can run. Its methods must be safe for concurrent use.
type Domain interface {
	Axes() []Axis
	// Snap moves x to the one point that stands for its configuration, with NaN on inactive axes,
	// and reports whether that configuration is allowed.
	Snap(x []float64) bool
	// Points yields every allowed snapped point, each in a new slice. It is nil if any axis is continuous.
	Points() iter.Seq[[]float64]
}

// A State says how far a trial has come.
type State int

// The states of a trial.
const (
	Running  State = iota
	Complete       // also a diverged trial, whose loss is NaN or infinite
	Stopped        // ended early at the planner's request
	Failed
)

// A Report is a trial's loss after a step, counted from 1.
type Report = curve.Report

// A Trial is what the planner knows of one training run.
type Trial struct {
	X       []float64 // a snapped point; a foreign trial's may lie outside the cube
	State   State
	Loss    float64
	Cost    float64   // spent so far, in the unit of [Budget.Cost]; 0 if unknown
	Seconds float64   // spent so far; 0 if unknown
	Curve   []Report  // by rising step
	Metrics []float64 // one for each of [Options.Bounds]; NaN if not reported
	Foreign bool      // informs the model only: it is never the best, and its point may run again
}

// A Budget is an amount of each resource. One that is not limited is +Inf.
type Budget struct {
	Trials  float64
	Cost    float64
	Seconds float64 // of wall clock, during which [Options.Slots] trials run at once
}

// A History is a study at one moment. The planner only reads it.
type History struct {
	// Finished is in order of finishing. Between calls to one [Planner] it may only grow at the end.
	Finished []Trial
	Running  []Trial
	// Left is what remains after Finished. The planner itself sets aside what Running will need.
	Left Budget
	// Steps is the length of a full trial; 0 if no trial is to be stopped.
	Steps int
	// Probe asks for a point right beside one that has worked, whose failure would show a broken set-up.
	Probe bool
	// Avoid holds the points of failures that were refunded. Starts keep away from them.
	Avoid [][]float64
}

// A Bound limits an extra metric. An open side is infinite.
type Bound struct{ Min, Max float64 }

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
	Tuning   *Tuning // for the benchmarks that fit it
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
	ErrExhausted = errors.New("every configuration has been tried")
	// ErrUnaffordable means that no trial is likely to finish within the cost or time that is left.
	ErrUnaffordable = errors.New("no trial is likely to finish within the budget that is left")
	// ErrTooFewResults means that there is not yet enough to model.
	ErrTooFewResults = errors.New("too few complete trials to model")
)
