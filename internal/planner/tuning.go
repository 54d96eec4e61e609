package planner

import "github.com/foretune/foretune/internal/gp"

// Tuning holds the constants that were chosen by measurement. `lab fit` in the benchmarks refits them,
// which is why all are real numbers; docs/method.md has the commands.
type Tuning struct {
	gp.Prior

	Starts float64 // trials before the model chooses, beyond one for every two axes of which nothing is known
	Inset  float64 // how far they keep from each edge
	Lean   float64 // how far their centre moves from the middle of an axis toward the best of its hint

	FeasibilityExponent float64 // the power of the probability that a trial counts
	StallInflation      float64 // the growth of the square of the factor on variances, with each trial that improves nothing
	PendingShift        float64 // how far below the best to aim, in deviations, per log of the running trials

	// Where trials can be stopped; see acquisition.Settings.
	LeastOverhead, LogNewFactor, LogRunningFactor float64

	Margin      float64 // standard errors by which a first move must beat the base policy's
	Discount    float64 // of rollout's rewards, for each full trial before them
	Inflation   float64 // the share by which its base policy widens variances, for each trial that is left
	TargetShift float64 // how far below the best that aims, in early deviations, per log of the trials that are left

	ReportNugget float64 // the share of a finished study's best losses' luck that is merit too fine for the model to see
	ReportNoise  float64 // the share of the noise that widens the intervals there

	LogForecastInflation float64 // log of the factor on variances in a forecast
	ForecastScatter      float64 // the relative deviation added to a forecast's gains
}

// DefaultTuning is what every study uses.
var DefaultTuning = Tuning{
	Prior:  gp.LossPrior,
	Starts: 2.4, Inset: 0.265, Lean: 0.8,
	FeasibilityExponent: 3, StallInflation: 0.25, PendingShift: 0.05,
	LeastOverhead: 0.03, LogNewFactor: -0.4, LogRunningFactor: 1.2,
	Margin: 1.5, Discount: 0.7, Inflation: 0.04, TargetShift: 0.15,
	ReportNugget: 0.18, ReportNoise: 0.06,
	LogForecastInflation: 0.6, ForecastScatter: 0.65,
}
