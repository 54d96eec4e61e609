package study

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/foretune/foretune/internal/beststep"
	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/searchspace"
)

// These limits keep a trainer's junk from swelling the journal. Real trainers stay far below them.
const (
	MaxMetrics    = 1000     // names in one trial
	maxMetricName = 1000     // bytes
	MaxError      = 32 << 10 // bytes of a failure's text
)

// live is what this process knows of a running trial, and the journal does not yet.
type live struct {
	began     time.Time         // when its clock started; zero while it is queued
	best      *beststep.Metrics // under summary: best, the extra metrics of its latest run
	retracted bool              // its reports are taken back
	figure    *float64          // the latest cost that its trainer has given in this run
	uncounted *float64          // the earlier runs' cost that its trainer's figures leave out; nil until that is known
	ranOut    bool              // it reached its own end before it could heed a stop
}

// An Outcome is what a trainer says of a trial; see tuner.Outcome.
type Outcome struct {
	Loss    *float64
	Cost    *float64
	Metrics map[string]float64
	Err     error
	Curve   []float64
}

// Began sets a trial's clock. The zero time stops it, for a trial that waits in a queue.
func (t *Trial) Began(at time.Time) {
	if t.began = at; at.IsZero() {
		t.setSeconds(0)
	}
}

// Retract takes back a trial's reports.
func (t *Trial) Retract() {
	t.forgetReports()
	t.retracted = true
	t.best.Retract()
}

// RanOut notes that a trial has run to its own end, whatever it was told.
func (t *Trial) RanOut() { t.ranOut = true }

// Free reports whether the trainer has said that a trial cost nothing.
func (t *Trial) Free() bool { return t.costGiven && t.Cost == 0 }

// Clock brings the seconds and costs of the running trials up to date.
func (s *State) Clock() {
	for _, t := range s.Unfinished {
		if t.Interrupted {
			continue
		}
		share := 1.0
		if length := s.Length(t); length > 0 {
			share = min((float64(max(t.reached-t.from, 0))+1)/float64(length), 1) // up to the step that it is on
		}
		t.clock()
		s.capCost(t, share)
	}
}

func (t *Trial) clock() {
	if !t.Interrupted && !t.began.IsZero() {
		t.setSeconds(time.Since(t.began).Round(time.Microsecond).Seconds())
	}
}

// event returns an event about a running trial, with its seconds and any cost that it has given.
func (t *Trial) event(kind journal.Kind) *journal.Event {
	t.clock()
	e := &journal.Event{Kind: kind, Trial: t.Number, Seconds: t.seconds, Anew: t.retracted}
	if t.costGiven {
		e.Cost = new(journal.Float(t.Cost))
	}
	return e
}

// Retrying returns the event that runs a trial again after a failure, which stays paid for.
func (s *State) Retrying(t *Trial) *journal.Event {
	s.Clock()
	e := &journal.Event{Kind: journal.Restart, Trial: t.Number, Slot: t.Slot, Wasted: t.runCost()}
	if t.costGiven {
		e.Cost = new(journal.Float(t.before().Cost))
	}
	return e
}

// Take keeps an outcome's cost and metrics, which reach the journal with the trial's later events.
func (s *State) Take(t *Trial, outcome Outcome) error { return s.take(t, outcome, t.reached) }

// take is [State.Take] for an outcome after some step.
func (s *State) take(t *Trial, outcome Outcome, step int) error {
	if err := t.admits(outcome); err != nil {
		return err
	}
	if outcome.Cost != nil {
		t.figure = new(*outcome.Cost)
	}
	if t.figure != nil {
		t.Cost, t.costGiven = t.total(*t.figure, step), true
	}
	if s.Settings.Summary == "best" && t.best == nil {
		t.best = &beststep.Metrics{Maximize: s.signed(1) < 0, Earlier: maps.Clone(t.Metrics)}
	}
	if t.Metrics == nil && len(outcome.Metrics) > 0 {
		t.Metrics = map[string]float64{}
	}
	for name, value := range outcome.Metrics {
		t.Metrics[name] = value
		t.best.Set(name, value)
	}
	return nil
}

// total returns a trial's cost over all its runs, given its trainer's figure after a step. On a return, that may go on
// from the earlier total or count from zero. The run's first figure tells which: it is nearer to one than to the other.
func (t *Trial) total(cost float64, step int) float64 {
	before := t.before()
	if t.uncounted == nil {
		from := t.from
		if i, _ := t.search(step); t.reached == 0 { // its first report is still to be taken in
			from = lastStep(t.Reports[:i])
		}
		steps := max(step-from, 1)
		expected := before.runCost() * float64(steps) / float64(max(t.StoppedAt()-before.from, 1))
		uncounted := 0.0
		if cost < max(before.Cost, expected+before.Cost/2) {
			uncounted = before.Cost
		}
		if step == 0 { // its first report will say how far that figure goes
			return cost + uncounted
		}
		t.uncounted = &uncounted
	}
	return cost + *t.uncounted
}

// stalled is true of a trial that has been returned to, and has got no further than before.
func (t *Trial) stalled() bool { return t.earlier != nil && lastStep(t.curve()) <= t.StoppedAt() }

// Repeats reports whether an outcome is that of a trial's stop, told again after its return but before any new report.
func (t *Trial) Repeats(outcome Outcome) bool {
	if !t.stalled() || t.reached > 0 || outcome.Err != nil && !errors.Is(outcome.Err, sdk.ErrStopped) {
		return false
	}
	same := func(loss float64) bool { return cmp.Compare(*outcome.Loss, loss) == 0 }
	return outcome.Loss == nil || same(t.earlier.Loss) || slices.ContainsFunc(t.earlier.Reports, func(r Report) bool { return same(r.Loss) })
}

func (t *Trial) admits(outcome Outcome) error {
	if outcome.Cost != nil && !amount(*outcome.Cost) {
		return fmt.Errorf("the cost is %v; use a finite number that is not negative", *outcome.Cost)
	}
	names := len(t.Metrics)
	for name := range outcome.Metrics {
		if _, known := t.Metrics[name]; !known {
			names++
		}
		if names > MaxMetrics || len(name) > maxMetricName {
			return fmt.Errorf("metric %.40q is over the limit of %d metrics a trial, or of %d bytes a name", name, MaxMetrics, maxMetricName)
		}
	}
	return nil
}

// Reporting returns the event that records a step. If the trial could be stopped there, it asks shouldStop.
func (s *State) Reporting(t *Trial, step int, outcome Outcome, elapsed time.Duration, shouldStop func(planner.History, int) bool) (*journal.Event, error) {
	i, again := t.search(step)
	if s.Settings.Summary == "mean" && !again && len(t.Reports) == DenseReports {
		return nil, fmt.Errorf("it reported more than %d folds, the limit for a mean", DenseReports)
	}
	if err := t.admits(outcome); err != nil {
		return nil, err
	}
	metrics := outcome.Metrics
	if s.Settings.Summary == "best" {
		outcome.Metrics = nil // they are this step's, not the last one's
	}
	_ = s.take(t, outcome, step)

	report := Report{Step: step, Loss: *outcome.Loss}
	stop := s.stops(t, report, elapsed, shouldStop)
	e := t.event(journal.Report)
	e.Step, e.Loss, e.Stop = step, new(journal.Float(report.Loss)), stop
	if t.best != nil {
		if t.reached == 0 { // this run's first report shows which of an earlier run's still stand
			for _, r := range t.Reports[:i] {
				t.best.Inherit(r.Step, r.Loss)
			}
		}
		t.best.Report(step, report.Loss)
		if t.best.SetWithReport(metrics); t.best.Changed() {
			e.Metrics = journal.Floats[journal.Float](t.best.Values())
		}
	}
	return e, nil
}

func (s *State) stops(t *Trial, report Report, elapsed time.Duration, shouldStop func(planner.History, int) bool) bool {
	switch {
	case report.Step >= s.Length(t) || t.x == nil || t.ranOut:
		return false
	case t.stopAt > 0:
		return report.Step >= t.stopAt
	case report.Step <= lastStep(t.Reports):
		return false // it was judged at this step before, and went on
	case s.Completed > 0 && s.longest == 0:
		return false // no trial has yet shown that a run is as long as the settings now say
	}
	s.Clock()
	h := s.sharedHistory(append(slices.DeleteFunc(s.Running(), func(u *Trial) bool { return u == t }), t), elapsed)
	judged := &h.Running[len(h.Running)-1]
	judged.Curve = s.extend(t, judged.Curve, report)
	judged.Loss, t.planned = judged.Curve[len(judged.Curve)-1].Loss, judged.Curve[:len(judged.Curve)-1] // which keeps the room that it grew by
	return shouldStop(h, len(h.Running)-1)
}

// Heeded reports whether a trial has been told to stop, and got at least that far.
func (t *Trial) Heeded() bool { return t.stopAt > 0 && lastStep(t.curve()) >= t.stopAt }

// Ending returns the event that ends a trial.
func (s *State) Ending(t *Trial, outcome Outcome) (*journal.Event, error) {
	if err := s.Take(t, outcome); err != nil {
		return nil, err
	}
	if t.best != nil {
		t.Metrics = t.best.Values()
	}
	e := t.event(journal.Finish)
	length, step := s.Length(t), lastStep(t.curve())
	share := func(step int) float64 { return t.before().Share + float64(max(step-t.from, 0))/float64(max(length, 1)) }
	e.Metrics, e.State, e.Share = journal.Floats[journal.Float](t.Metrics), Complete, share(max(length, 1))

	stopped := errors.Is(outcome.Err, sdk.ErrStopped) && length > 0 && step > 0
	// A trainer that goes on from a checkpoint, but counts its steps from 1, ends after just those that were left.
	rest := outcome.Err == nil && t.reached > 0 && t.from == 0 && t.reached == length-t.StoppedAt()
	switch {
	case errors.Is(outcome.Err, sdk.ErrUnreadable) && !s.worked:
		e.Kind, e.State, e.Share, e.Error, e.Anew, e.Metrics = journal.Interrupt, "", 0, Describe(outcome.Err), true, nil
		return e, nil
	case t.stalled() && t.reached < length && !rest && !errors.Is(outcome.Err, sdk.ErrInterrupted): // its trainer may refuse a folder that has been used
		e.State, e.Share, e.Loss = Stopped, share(t.reached), new(journal.Float(t.earlier.Loss))
		if outcome.Err != nil && !stopped {
			e.Error = Describe(outcome.Err)
		}
		return e, nil
	case step < length && (stopped || t.Heeded() && !t.ranOut):
		e.State, e.Share, outcome.Loss = Stopped, share(step), nil
	case stopped: // too late to save anything
		outcome.Loss = nil
	case errors.Is(outcome.Err, sdk.ErrInterrupted):
		e.Kind, e.State, e.Share = journal.Interrupt, "", 0
		return e, nil
	case outcome.Err != nil:
		e.State, e.Error = Failed, Describe(outcome.Err)
		return e, nil
	}
	if e.Loss = (*journal.Float)(s.summary(t, outcome.Loss)); e.Loss == nil {
		return nil, errors.New("it has reported nothing, so its result needs a loss or an error")
	}
	// It could never be the best, and only as a failure can it halt the study while there is budget to save.
	for _, name := range s.bounded {
		if _, given := Metric(t.Metrics, name); !given && e.State == Complete && finite(float64(*e.Loss)) {
			e.Error = fmt.Sprintf("its %s was %v, but it never reported the bounded metric %q; its extra metrics were %.40q",
				s.Settings.Metric, *e.Loss, name, slices.Sorted(maps.Keys(t.Metrics)))
			e.State, e.Loss = Failed, nil
		}
	}
	return e, nil
}

// Describe returns a failure's text, as the journal keeps it.
func Describe(err error) string { return text.Abridge(cmp.Or(err.Error(), "failed"), MaxError) }

// Adding returns the event that records a result from elsewhere, or nil if the study has that very result.
func (s *State) Adding(params searchspace.Params, outcome Outcome) (*journal.Event, error) {
	var added Trial
	if err := s.Take(&added, outcome); err != nil {
		return nil, err
	}
	e := added.event(journal.Add)
	e.Trial, e.Params, e.Metrics = s.Last+1, &params, journal.Floats[journal.Float](added.Metrics)
	loss := math.NaN()
	for _, v := range outcome.Curve {
		e.Curve = append(e.Curve, journal.Float(v))
	}
	switch {
	case errors.Is(outcome.Err, sdk.ErrStopped) && len(outcome.Curve) > 0:
		loss = outcome.Curve[len(outcome.Curve)-1]
		e.State, e.Loss = Stopped, new(journal.Float(loss))
	case outcome.Err != nil:
		e.State, e.Error = Failed, Describe(outcome.Err)
	case outcome.Loss != nil:
		loss = *outcome.Loss
		e.State, e.Loss = Complete, new(journal.Float(loss))
	default:
		return nil, errors.New("it needs a loss or an error")
	}
	same, _ := s.At(params)
	if slices.ContainsFunc(same, func(t *Trial) bool { return t.Added && t.State == e.State && cmp.Compare(t.Loss, loss) == 0 }) {
		return nil, nil
	}
	return e, nil
}
