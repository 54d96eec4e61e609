package surrogate

import "math"

// A State says how far a run has come.
type State int

// The states of a run.
const (
	Running  State = iota
	Complete       // also a diverged trial, whose loss is NaN or infinite
	Stopped        // ended early at the planner's request
	Failed
)

// A Report is a trial's loss after a step, counted from 1.
type Report struct {
	Step int
	Loss float64
}

// A Trial is what the planner knows of a trial after one run. Each return to it makes another.
type Trial struct {
	X       []float64 // a snapped point; a foreign trial's may lie outside the cube
	State   State
	Loss    float64
	Curve   []Report  // by rising step, over all its runs
	Metrics []float64 // one for each bound; NaN if not reported

	Cost    float64 // of this run, in the unit of [Budget.Cost]; 0 if unknown
	Seconds float64 // of this run; 0 if unknown
	From    int     // the step after which this run began: 0, unless it went on from a checkpoint
	Return  int     // the position in [History.Finished], counted from 1, of the run before; 0 if this is the first

	Futile  bool // this run was a return, and got no further
	Closed  bool // it is stopped, and cannot be returned to
	Foreign bool // it lies outside today's space, and informs the model only
}

// Unusable is true of a trial that gave no loss to learn from.
func (t *Trial) Unusable() bool { return t.State == Failed || t.State == Complete && !finite(t.Loss) }

func (t *Trial) step() int {
	if len(t.Curve) == 0 {
		return 0
	}
	return t.Curve[len(t.Curve)-1].Step
}

// A Budget is an amount of each resource. One that is not limited is +Inf.
type Budget struct {
	Trials  float64 // full ones; a part of a trial counts as that part
	Cost    float64
	Seconds float64 // of wall clock, during which several trials may run at once
}

// A History is a study at one moment. The planner only reads it.
type History struct {
	// Finished is in order of finishing. Between calls to one planner it may only grow at the end.
	Finished []Trial
	Running  []Trial
	// Spent is what Finished was charged, in which results from elsewhere have no part. Left is what remains after that:
	// the planner itself sets aside what Running will need.
	Spent, Left Budget
	// Steps is the length of a full trial; 0 if no trial is to be stopped.
	Steps int
	// Probe asks for a point right beside one that has worked, whose failure would show a broken set-up.
	Probe bool
	// Pinned, unless it is nil, asks for a new point that has these coordinates, wherever they are not NaN.
	Pinned []float64
	// Avoid holds the points of failures that were refunded. Starts keep away from them.
	Avoid [][]float64
}

// progress returns the share of a full trial that t has reached.
func (h *History) progress(t *Trial) float64 {
	if t.State == Complete || len(t.Curve) == 0 || h.Steps == 0 {
		return 1
	}
	return min(float64(t.step())/float64(h.Steps), 1)
}

// Ran returns the share of a full trial that this run of t has trained.
func (h *History) Ran(t *Trial) float64 {
	const least = 1e-9
	return max(h.progress(t)-float64(t.From)/float64(max(h.Steps, 1)), least)
}

// latest returns the last n of some trials.
func latest(trials []Trial, n int) []Trial { return trials[max(0, len(trials)-n):] }

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
