package study

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/searchspace"
)

// DenseReports is how many of a trial's reports are all kept in memory. Later ones are kept when
// they are 1/DenseReports of their step apart, so that a billion take only twelve times the room.
const DenseReports = 10_000

// The states of a trial, as the journal spells them.
const (
	Running  = "running"
	Complete = "complete"
	Stopped  = "stopped"
	Failed   = "failed"
)

// A Report is a trial's loss after a step, as the trainer gave it.
type Report = planner.Report

// A Trial is what the journal says of one training run. Its exported fields are those of tuner.Trial.
type Trial struct {
	Number int
	ID     string
	State  string
	Params searchspace.Params
	Seed   int64
	Slot   int
	Steps  int // of a full run, by the settings under which it last started; 0 if they don't say

	Loss    float64
	Reports []Report
	Metrics map[string]float64
	Error   string

	Cost, Share       float64
	Started, Finished time.Time

	Added, Interrupted, Outside, Eligible bool

	seconds   float64 // of its latest run, when last measured
	inherited float64 // the seconds of the earlier runs' steps that the latest did not repeat
	wasted    float64 // the cost of runs that failed, and were tried again
	pace      float64 // seconds for each step, at its latest report
	costGiven bool    // Cost is the trainer's figure
	stopAt    int     // the step at which it was told to stop, or 0
	reached   int     // the highest step of its latest run
	thinned   float64 // the best of the reports that are not kept; NaN if all are
	unread    bool    // in this run of the study, its loss could not be read
	probe     bool    // it started beside a configuration that had worked

	earlier *Trial // the trial as it was when it last stopped, if it has been returned to
	later   *Trial // of such a record, the trial itself
	from    int    // the step after which its run since then began
	futile  bool   // that run got no further
	closed  bool   // it is stopped, and not to be returned to

	position int              // of its latest run in the planner's history, counted from 1
	x        []float64        // its point in today's space; nil if it has none
	planned  []planner.Report // a running trial's reports as the planner sees them; nil if they must be worked out again

	live
}

// measure takes in the measurements that an event carries.
func (t *Trial) measure(e *journal.Event) {
	if e.Anew {
		t.forgetReports()
	}
	if e.Cost != nil {
		t.Cost, t.costGiven = float64(*e.Cost), true
	}
	if e.Metrics != nil {
		t.Metrics = journal.Floats[float64](e.Metrics)
	}
	t.setSeconds(e.Seconds)
}

func (t *Trial) forgetReports() {
	t.Reports, t.planned, t.Loss, t.thinned, t.reached, t.from, t.retracted = nil, nil, math.NaN(), math.NaN(), 0, 0, false
}

func (t *Trial) setSeconds(seconds float64) {
	t.seconds = seconds
	if !t.costGiven {
		t.Cost = t.before().Cost + t.trained()
	}
}

var unstarted Trial

// before returns the trial as it was when it last stopped, or one that has spent nothing.
func (t *Trial) before() *Trial { return cmp.Or(t.earlier, &unstarted) }

// StoppedAt returns the step that a trial had reached before it was returned to, or 0.
func (t *Trial) StoppedAt() int { return lastStep(t.before().Reports) }

// trained returns the seconds that have gone into the trial since its start or its return, in which each step counts once.
func (t *Trial) trained() float64 { return t.inherited + t.seconds }

// report adds to the curve. A step that comes again, as when a trainer starts over, replaces the earlier one.
func (s *State) report(t *Trial, r Report) {
	n := len(t.Reports)
	i, found := t.search(r.Step)
	if t.reached == 0 { // a run's first report shows whether it goes on from a checkpoint
		checkpoint := lastStep(t.Reports[:i])
		t.from = min(t.from, checkpoint)
		t.inherited = t.pace * float64(checkpoint-t.from)
		t.setSeconds(t.seconds)
	}
	if r.Step >= t.reached {
		t.reached, t.pace = r.Step, t.trained()/float64(r.Step-t.from)
	}
	switch {
	case found:
		t.Reports[i] = r
	case n < DenseReports:
		t.Reports = slices.Insert(t.Reports, i, r)
	case i < n:
		t.thinned = s.better(t.thinned, r.Loss)
	case t.Reports[n-1].Step-t.Reports[n-2].Step < r.Step/DenseReports:
		t.thinned = s.better(t.thinned, t.Reports[n-1].Loss)
		t.Reports[n-1], i = r, n-1
	default:
		t.Reports = append(t.Reports, r)
	}
	t.Loss, t.planned = t.Reports[len(t.Reports)-1].Loss, t.planned[:min(i, len(t.planned))]
}

func (t *Trial) search(step int) (index int, found bool) {
	return slices.BinarySearchFunc(t.Reports, step, func(r Report, step int) int { return r.Step - step })
}

// curve returns the reports, without those of a lost run that the latest has not caught up with.
func (t *Trial) curve() []Report {
	if i, found := t.search(t.reached); found {
		return t.Reports[:i+1]
	}
	return t.Reports
}

// lastStep returns the highest step of some reports, or 0.
func lastStep(reports []Report) int {
	if len(reports) == 0 {
		return 0
	}
	return reports[len(reports)-1].Step
}

// summary returns a trial's loss, given the value that it returned, if any. It is nil if there is none.
func (s *State) summary(t *Trial, returned *float64) *float64 {
	curve := t.curve()
	switch {
	case len(curve) > 0 && s.Settings.Summary == "best":
		best := t.thinned
		for _, r := range curve {
			best = s.better(best, r.Loss)
		}
		return &best
	case len(curve) > 0 && s.Settings.Summary == "mean":
		sum := 0.0
		for _, r := range curve {
			sum += r.Loss
		}
		return new(sum / float64(len(curve)))
	case len(curve) > 0 && returned == nil:
		return new(curve[len(curve)-1].Loss)
	}
	return returned
}

// signed turns a value of the metric into a loss to minimise, and back.
func (s *State) signed(value float64) float64 {
	if s.Settings.Goal == "maximize" {
		return -value
	}
	return value
}

// better returns the better of two values. A diverged one loses to any other, and b wins if both are.
func (s *State) better(a, b float64) float64 {
	if finite(a) && (!finite(b) || s.signed(a) <= s.signed(b)) {
		return a
	}
	return b
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// amount reports whether x can be an amount of something.
func amount(x float64) bool { return finite(x) && x >= 0 }
