package tuner

import (
	"log/slog"
	"math"
	"time"
)

// A Config describes a study. Only Budget is required.
type Config struct {
	Budget   Budget
	Seed     int64 // 0 is a seed like any other
	Metric   Metric
	Parallel int // how many trials run at once; 0 means 1
	Steps    int // how many steps a full trial reports; without it, no trial is stopped early
	// StepsFrom, in place of Steps, names the integer parameter that is each trial's own number of steps.
	StepsFrom string
	Strategy  Strategy
	Model     *FixedModel      // nil learns the model from the results
	Bounds    map[string]Bound // limits on extra metrics, by name, that the best trial must meet
	// Range holds every value that the metric can take, and so every prediction. Nil means the usual
	// range of its name, such as 0 to 1 for an accuracy.
	Range *Bound
	Stop  Stop

	// Timeout is the time limit of one trial under [Run], not counting time in a queue; 0 is none.
	Timeout time.Duration
	// Retries is how many more times [Run] trains a trial that fails, before that is its result.
	Retries int
	// Grace is how long [Run] waits for a trainer to return after a time limit or an interrupt,
	// before it goes on without it. It should exceed the trainer's own grace period. 0 means 30 s.
	Grace time.Duration

	// First lists configurations to try before any other but the space's guesses. The planner fills in
	// what one leaves out. One that has already run is skipped, and one that is listed twice runs twice.
	First []map[string]any
	// Prior holds the trials of earlier studies, with the same goal, on related tasks. [Trial.Study] tells the studies
	// apart. Each shows where good places are, as far as this study's results agree. They spend no budget and are never the best.
	Prior []Trial

	// Dir is the folder of the journal and of each trial's files. Empty keeps nothing.
	Dir string
	// NoSync does not wait for the disk, so a loss of power can lose results. It is for a Dir that is only temporary.
	NoSync bool
	// Version labels the user's code and data, and Trainer the command that trains. A resume compares both.
	Version, Trainer string
	// Inputs holds, by name, a digest of anything else that results depend on, such as a script.
	// A resume compares those that both it and the journal have.
	Inputs map[string]string
	// Resume says what to do with a study that is already in Dir.
	Resume Resume

	// Progress is told when a trial starts, reports and ends, one call at a time. The trial waits
	// for it, so it should be quick. Of the study's methods it may call only [Study.Result].
	Progress func(Event)
	// Logger receives a line for each trial and for each warning. Nil discards them.
	Logger *slog.Logger
}

// A Budget limits a study, in total over all its resumes. A zero field is no limit,
// and the first limit to be reached ends the study.
type Budget struct {
	Trials int           // with [Config.Steps], a stopped trial counts as its share of one
	Cost   float64       // in the unit that the trainer reports, else seconds of training
	Time   time.Duration // of wall clock, while the study is open
}

// A Metric says what a trial's loss measures. The zero value minimises "loss".
type Metric struct {
	Name    string
	Goal    Goal
	Summary Summary
}

// A Goal is the direction in which a metric gets better. Empty means [Minimize].
type Goal string

// The goals, spelt as in a study file.
const (
	Minimize Goal = "minimize"
	Maximize Goal = "maximize"
)

// A Summary says which value is a trial's loss. Empty means [SummaryLast].
type Summary string

// The summaries, spelt as in a study file.
const (
	SummaryLast Summary = "last" // the value that the trial returns, else its last report
	SummaryBest Summary = "best" // its best report, else the value that it returns
	SummaryMean Summary = "mean" // the mean of its reports, each of which is a fold; else the value that it returns
)

// A Strategy chooses the planner. The zero value of each field is its default.
type Strategy struct {
	Name     string  // "rollout" (the default), "greedy", "lam2016" or "random"
	Horizon  int     // how many trials are simulated after the next one
	Discount float64 // the weight of each simulated trial against the one before it, in (0, 1]
	Nodes    int     // the Gauss-Hermite nodes of "lam2016"
	Effort   float64 // multiplies the work of each decision
}

// A FixedModel is a zero-mean Gaussian process on the unit cube, of which nothing is learned.
type FixedModel struct {
	Kernel      string // "squared-exponential" or "matern52"
	Lengthscale float64
	Variance    float64
	Noise       float64 // a variance
}

// A Bound is an inclusive range for an extra metric. An open side is infinite.
type Bound struct{ Min, Max float64 }

// AtMost bounds a metric from above.
func AtMost(limit float64) Bound { return Bound{math.Inf(-1), limit} }

// AtLeast bounds a metric from below.
func AtLeast(limit float64) Bound { return Bound{limit, math.Inf(1)} }

// Between bounds a metric on both sides.
func Between(low, high float64) Bound { return Bound{low, high} }

// Stop holds the rules that end a study before its budget does. Running trials still finish.
type Stop struct {
	// Target ends the study once the best trial is at least this good.
	Target *float64
	// MinGain ends it once the rest of the budget is expected to improve the best loss by less than this.
	MinGain float64
}

// A Resume says what [Open] does with a study that is already in the folder.
type Resume int

// The ways to resume.
const (
	// ResumeIfSame goes on with the study, but returns [ErrStale] if its results
	// were measured with another metric, goal, trainer, version or input.
	ResumeIfSame Resume = iota
	// ResumeAnyway goes on with the study, and counts its results as if nothing had changed.
	ResumeAnyway
	// StartFresh moves the study into a subfolder, changed or not, and begins a new one.
	StartFresh
	// Retune is like StartFresh, but the new study learns from the old one as from [Config.Prior], in every later resume too.
	Retune
)
