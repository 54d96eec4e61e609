package tuner

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/foretune/foretune/internal/beststep"
	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/sdk"
)

// denseReports is how many of a trial's reports are all kept in memory. Later ones are kept when
// they are 1/denseReports of their step apart, so that a billion take only twelve times the room.
const denseReports = 10_000

// A record is a trial, with what the study needs to know of it besides.
type record struct {
	Trial
	seconds   float64 // of its latest run, when last measured
	inherited float64 // the seconds of the earlier runs' steps that the latest did not repeat
	pace      float64 // seconds for each step, at its latest report
	costGiven bool    // Cost is the trainer's figure
	stopAt    int     // the step at which it was told to stop, or 0
	reached   int     // the highest step of its latest run
	thinned   float64 // the best of the reports that are not kept; NaN if all are
	unread    bool    // in this run of the study, its loss could not be read

	best      *beststep.Metrics // under SummaryBest, the extra metrics of its latest run in this process
	retracted bool              // the journal has yet to say that its reports are taken back
	x         []float64         // its point in today's space, set by the ledger; nil if it has none
	began     time.Time         // when its clock started, in this process; zero while it is queued
}

// measure takes in the measurements that an event carries.
func (t *record) measure(e *journal.Event) {
	if e.Anew {
		t.retract()
		t.retracted = false
	}
	if e.Cost != nil {
		t.Cost, t.costGiven = float64(*e.Cost), true
	}
	if e.Metrics != nil {
		t.Metrics = floats[float64](e.Metrics)
	}
	t.setSeconds(e.Seconds)
}

func (t *record) retract() {
	t.Reports, t.Loss, t.thinned, t.reached, t.retracted = nil, math.NaN(), math.NaN(), 0, true
}

func (t *record) setSeconds(seconds float64) {
	t.seconds = seconds
	if !t.costGiven {
		t.Cost = t.trained()
	}
}

// trained returns the seconds that have gone into the trial's result, in which each step counts once.
func (t *record) trained() float64 { return t.inherited + t.seconds }

// clock brings the seconds of a trial that runs in this process up to date.
func (t *record) clock() {
	if !t.Interrupted && !t.began.IsZero() {
		t.setSeconds(time.Since(t.began).Round(time.Microsecond).Seconds())
	}
}

// event returns an event about a running trial, with its seconds and any cost that it has given.
func (t *record) event(kind journal.Kind) *journal.Event {
	t.clock()
	e := &journal.Event{Kind: kind, Trial: t.Number, Seconds: t.seconds, Anew: t.retracted}
	if t.costGiven {
		e.Cost = new(journal.Float(t.Cost))
	}
	return e
}

// report adds to the curve. A step that comes again, as when a trainer starts over, replaces the earlier one.
func (t *record) report(r Report, metric Metric) {
	n := len(t.Reports)
	i, found := t.search(r.Step)
	if t.reached == 0 && i > 0 { // this run goes on from a checkpoint
		t.inherited = t.pace * float64(t.Reports[i-1].Step)
		t.setSeconds(t.seconds)
	}
	if r.Step >= t.reached {
		t.reached, t.pace = r.Step, t.trained()/float64(r.Step)
	}
	switch {
	case found:
		t.Reports[i] = r
	case n < denseReports:
		t.Reports = slices.Insert(t.Reports, i, r)
	case i < n:
		t.thinned = metric.better(t.thinned, r.Loss)
	case t.Reports[n-1].Step-t.Reports[n-2].Step < r.Step/denseReports:
		t.thinned = metric.better(t.thinned, t.Reports[n-1].Loss)
		t.Reports[n-1] = r
	default:
		t.Reports = append(t.Reports, r)
	}
	t.Loss = t.Reports[len(t.Reports)-1].Loss
}

func (t *record) search(step int) (index int, found bool) {
	return slices.BinarySearchFunc(t.Reports, step, func(r Report, step int) int { return r.Step - step })
}

// curve returns the reports, without those of a lost run that the latest has not caught up with.
func (t *record) curve() []Report {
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

// summary returns the trial's loss, given the value that it returned, if any. It is nil if there is none.
func (t *record) summary(returned *float64, metric Metric) *float64 {
	curve := t.curve()
	switch {
	case len(curve) > 0 && metric.Summary == SummaryBest:
		best := t.thinned
		for _, r := range curve {
			best = metric.better(best, r.Loss)
		}
		return &best
	case len(curve) > 0 && metric.Summary == SummaryMean:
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

// forTrainer returns the trial as a trainer sees it, without a listener.
func (t *record) forTrainer(c Config) *sdk.Trial {
	return &sdk.Trial{
		Params: t.Params, Number: t.Number, ID: t.ID, Slot: t.Slot, Seed: t.Seed, Steps: c.Steps, Dir: t.Dir,
		Summary: string(c.Metric.Summary), Maximize: c.Metric.Goal == Maximize,
	}
}

// snapshot returns a copy that later events leave alone. A finished trial never changes.
func (t *record) snapshot(withReports bool) Trial {
	trial := t.Trial
	if t.State == Running {
		trial.Metrics, trial.Reports = maps.Clone(t.Metrics), nil
		if withReports {
			trial.Reports = slices.Clone(t.Reports)
		}
	}
	return trial
}
