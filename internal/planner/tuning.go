package planner

import (
	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/planner/curve"
)

// Tuning holds the constants that were chosen by measurement. `lab fit` in the benchmarks refits them,
// which is why all are real numbers; docs/method.md has the commands.
type Tuning struct {
	gp.Prior
	curve.Rule

	Starts     float64 // trials before the model chooses, with five axes
	StartsDims float64 // more for each further axis
	Inset      float64 // how far starts keep from each edge

	Samples, Sweeps float64 // of the hyperparameters
	Luck            float64 // the share of the noise that a configuration would keep if it ran again
	Kept            float64 // the same when judging a finished study, whose best losses were picked for their luck
	Unseen          float64 // the share of the noise that widens the intervals there
	StoppedDoubt    float64 // the extra variance of a stopped trial's predicted loss, at most

	Restless  float64 // log of the factor on variances, per log of the trials since the last improvement
	FlightAim float64 // how far below the best to aim, in deviations, per log of the running trials

	Random, Local, Refined float64 // candidates all over, near the best trials, and in each round of climbing
	Glance                 float64 // candidates for a trial that will probably be stopped

	Pool, Moves, Jobs float64 // of the rollout: points, first moves, and jobs in the first round
	Discount          float64
	Boldness          float64 // the share by which the base policy widens variances, for each trial that is left
	Margin            float64 // standard errors by which a move must beat the base policy's

	Caution float64 // the power of the probability that a trial counts
	Thrift  float64 // the power of a trial's cost that divides its promise, at the start of the budget
	Widen   float64 // log of the factor on variances in a forecast
	Scatter float64 // the relative deviation added to a forecast's gains
}

// DefaultTuning is what every study uses.
var DefaultTuning = Tuning{
	Prior: gp.LossPrior, Rule: curve.DefaultRule,
	Starts: 5, StartsDims: 0.45, Inset: 0.265,
	Samples: 12, Sweeps: 6, Luck: 0.6, Kept: 0.18, Unseen: 0.06, StoppedDoubt: 0.4,
	Restless: 0.52, FlightAim: 0.08,
	Random: 256, Local: 150, Refined: 72, Glance: 24,
	Pool: 64, Moves: 12, Jobs: 8, Discount: 0.7, Boldness: 0.04, Margin: 1,
	Caution: 3, Thrift: 3, Widen: 0.6, Scatter: 0.65,
}
