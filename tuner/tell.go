package tuner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/foretune/foretune/internal/beststep"
	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/sdk"
)

// These limits keep a trainer's junk from swelling the journal. Real trainers stay far below them.
const (
	maxMetrics    = 1000     // names in one trial
	maxMetricName = 1000     // bytes
	maxError      = 32 << 10 // bytes of a failure's text
)

// Report records a trial's loss after a step, counted from 1, and says whether the trial should stop.
// It never says so without [Config.Steps], or at the last step. A step that comes again replaces the
// earlier one, and a report after the result is ignored.
func (s *Study) Report(trial, step int, outcome Outcome) (stop bool, err error) {
	switch {
	case step < 1:
		return false, fmt.Errorf("trial %d reported step %d; steps count from 1", trial, step)
	case outcome.Loss == nil:
		return false, fmt.Errorf("trial %d reported step %d without a loss", trial, step)
	}
	report := Report{step, *outcome.Loss}
	t, err := s.update(trial, Outcome{Cost: outcome.Cost}, func(t *record) error {
		if _, again := t.search(step); s.config.Metric.Summary == SummaryMean && !again && len(t.Reports) == denseReports {
			return fmt.Errorf("trial %d reported more than %d folds, the limit for a mean", trial, denseReports)
		}
		if err := t.admits(outcome); err != nil {
			return fmt.Errorf("trial %d: %w", trial, err)
		}
		if t.Interrupted { // its trainer has outlived the process that asked for it
			if err := s.restart(t); err != nil {
				return err
			}
		}
		stop = s.shouldStop(t, report)
		e := t.event(journal.Report)
		e.Step, e.Loss, e.Stop = step, new(journal.Float(report.Loss)), stop
		if best := s.bestStep(t, step); best != nil {
			best.Report(step, report.Loss)
			best.SetWithReport(outcome.Metrics)
			if best.Changed() {
				e.Metrics = floats[journal.Float](best.Values())
			}
		} else {
			t.keep(outcome.Metrics)
		}
		return s.commit(e)
	})
	if t == nil || err != nil {
		return false, err
	}
	s.notify(TrialReported, t, report)
	return stop, nil
}

// bestStep returns what follows a trial's extra metrics under [SummaryBest], and otherwise nil.
// Its first report in a run, at the given step, shows which of an earlier run's reports still stand.
func (s *Study) bestStep(t *record, step int) *beststep.Metrics {
	metric := s.config.Metric
	if metric.Summary == SummaryBest && t.best == nil {
		t.best = &beststep.Metrics{Maximize: metric.Goal == Maximize, Earlier: maps.Clone(t.Metrics)}
	}
	if i, _ := t.search(step); t.best != nil && step > 0 && t.reached == 0 {
		for _, r := range t.Reports[:i] {
			t.best.Inherit(r.Step, r.Loss)
		}
	}
	return t.best
}

func (s *Study) shouldStop(t *record, report Report) bool {
	switch {
	case report.Step >= s.config.Steps || t.x == nil:
		return false
	case t.stopAt > 0:
		return report.Step >= t.stopAt
	case report.Step <= lastStep(t.Reports):
		return false // it was judged at this step before, and went on
	}
	running := append(slices.DeleteFunc(s.clocked(), func(u *record) bool { return u == t }), t)
	h := s.view(running, s.spentBy(s.now()))
	i := len(h.Running) - 1
	h.Running[i].Curve = extend(h.Running[i].Curve, report, s.config.Metric)
	h.Running[i].Loss = h.Running[i].Curve[len(h.Running[i].Curve)-1].Loss
	return s.planner.ShouldStop(h, i)
}

// Tell ends a trial. Once it returns nil, the result is on the disk. A late or repeated Tell is harmless:
// the first result stands.
//
// A trial that was told to stop, and ends before its last step, is [Stopped]. Otherwise it is [Failed] if
// outcome.Err is set or a bounded metric is missing, except that [sdk.ErrInterrupted] hands it back
// uncharged, for Ask to give out again.
func (s *Study) Tell(trial int, outcome Outcome) error {
	kind := TrialFinished
	t, err := s.update(trial, outcome, func(t *record) error {
		e, err := s.ending(t, outcome)
		if err != nil {
			return err
		}
		if err := s.commit(e); err != nil {
			return err
		}
		switch t.State {
		case Running:
			kind = TrialInterrupted
		case Failed:
			s.cause = outcome.Err
		case Complete:
			s.advise(t)
		}
		return nil
	})
	return s.acknowledge(kind, t, err)
}

// ending returns the event that ends a trial.
func (s *Study) ending(t *record, outcome Outcome) (*journal.Event, error) {
	e := t.event(journal.Finish)
	if t.best != nil {
		t.Metrics = t.best.Values()
	}
	e.Metrics, e.State, e.Share = floats[journal.Float](t.Metrics), string(Complete), 1

	steps, step := s.config.Steps, lastStep(t.curve())
	heeded := errors.Is(outcome.Err, sdk.ErrStopped) && steps > 0 && step > 0
	switch {
	case errors.Is(outcome.Err, sdk.ErrUnreadable) && !s.worked:
		e.Kind, e.State, e.Share, e.Error, e.Anew, e.Metrics = journal.Interrupt, "", 0, describe(outcome.Err), true, nil
		return e, nil
	case step < steps && (heeded || (t.stopAt > 0 && step >= t.stopAt)):
		e.State, e.Share, outcome.Loss = string(Stopped), float64(step)/float64(steps), nil
	case heeded: // too late to save anything
		outcome.Loss = nil
	case errors.Is(outcome.Err, sdk.ErrInterrupted):
		e.Kind, e.State, e.Share = journal.Interrupt, "", 0
		return e, nil
	case outcome.Err != nil:
		e.State, e.Error = string(Failed), describe(outcome.Err)
		return e, nil
	}
	if e.Loss = (*journal.Float)(t.summary(outcome.Loss, s.config.Metric)); e.Loss == nil {
		return nil, fmt.Errorf("trial %d has reported nothing, so its result needs a loss or an error", t.Number)
	}
	// It could never be the best, and only as a failure can it halt the study while there is budget to save.
	for _, name := range s.config.bounded() {
		if _, given := t.Metric(name); !given && State(e.State) == Complete && finite(float64(*e.Loss)) {
			e.Error = fmt.Sprintf("its %s was %v, but it never reported the bounded metric %q; its extra metrics were %.40q",
				s.config.Metric.Name, *e.Loss, name, slices.Sorted(maps.Keys(t.Metrics)))
			e.State, e.Loss = string(Failed), nil
		}
	}
	return e, nil
}

// describe returns a failure's text, as the journal keeps it.
func describe(err error) string { return text.Abridge(cmp.Or(err.Error(), "failed"), maxError) }

// advise warns of faults that a complete trial shows, while there is budget left to save.
func (s *Study) advise(t *record) {
	if s.flat() {
		s.warn("every trial so far gave the very same loss; check that the trainer uses its parameters", "loss", t.Loss)
	}
	if s.config.Budget.Cost > 0 && t.costGiven && t.Cost == 0 {
		s.warn("trials that cost 0 never spend the cost budget", "trial", t.Number)
	}
}

// Add records a result from elsewhere, for a configuration of the space. It spends no budget, but counts
// like any other: it can be the best, and is not run again. Adding the same result twice is harmless.
func (s *Study) Add(params map[string]any, outcome Outcome) error {
	t, err := s.add(params, outcome)
	if err != nil {
		err = fmt.Errorf("adding a result: %w", err)
	}
	return s.acknowledge(TrialFinished, t, err)
}

func (s *Study) add(values map[string]any, outcome Outcome) (*record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	params, err := s.space.Params(values)
	if err != nil {
		return nil, err
	}
	var added record
	if err := added.take(outcome); err != nil {
		return nil, err
	}
	e := added.event(journal.Add)
	e.Trial, e.Params, e.Metrics = s.last+1, &params, floats[journal.Float](added.Metrics)
	loss := math.NaN()
	switch {
	case outcome.Err != nil:
		e.State, e.Error = string(Failed), describe(outcome.Err)
	case outcome.Loss != nil:
		loss = *outcome.Loss
		e.State, e.Loss = string(Complete), new(journal.Float(loss))
	default:
		return nil, errors.New("it needs a loss or an error")
	}
	x, _ := s.space.Point(params)
	for _, t := range s.seen[key(x)] {
		if t.Added && t.State == State(e.State) && cmp.Compare(t.Loss, loss) == 0 {
			return nil, nil
		}
	}
	if err := s.commit(e); err != nil {
		return nil, err
	}
	return s.trials[len(s.trials)-1], nil
}

// acknowledge waits until a change is on the disk, and only then makes it known.
// A repeated one has no trial, but waits too, since the first may still be on its way.
func (s *Study) acknowledge(kind EventKind, t *record, err error) error {
	if err == nil {
		err = s.journal.Sync()
	}
	if err == nil && t != nil {
		s.notify(kind, t, Report{})
	}
	return err
}

// update gives an unfinished trial the outcome's cost and metrics, and calls change with it under mu.
// It returns the trial, or nil if that has already finished or been forgotten.
func (s *Study) update(number int, outcome Outcome, change func(*record) error) (*record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if number < 1 || number > s.last {
		return nil, fmt.Errorf("there is no trial %d; use a number that an ask gave", number)
	}
	t := find(s.unfinished, number)
	switch {
	case t == nil:
		return nil, nil
	case s.closed:
		return nil, errClosed
	}
	s.bestStep(t, 0)
	if err := t.take(outcome); err != nil {
		return nil, fmt.Errorf("trial %d: %w", number, err)
	}
	return t, change(t)
}

// take keeps an outcome's cost and metrics, which reach the journal with the trial's later events.
func (t *record) take(outcome Outcome) error {
	if err := t.admits(outcome); err != nil {
		return err
	}
	if outcome.Cost != nil {
		t.Cost, t.costGiven = *outcome.Cost, true
	}
	t.keep(outcome.Metrics)
	return nil
}

func (t *record) keep(metrics map[string]float64) {
	if t.Metrics == nil && len(metrics) > 0 {
		t.Metrics = map[string]float64{}
	}
	for name, value := range metrics {
		t.Metrics[name] = value
		t.best.Set(name, value)
	}
}

func (t *record) admits(outcome Outcome) error {
	if outcome.Cost != nil && !amount(*outcome.Cost) {
		return fmt.Errorf("the cost is %v; use a finite number that is not negative", *outcome.Cost)
	}
	names := len(t.Metrics)
	for name := range outcome.Metrics {
		if _, known := t.Metrics[name]; !known {
			names++
		}
		if names > maxMetrics || len(name) > maxMetricName {
			return fmt.Errorf("metric %.40q is over the limit of %d metrics a trial, or of %d bytes a name", name, maxMetrics, maxMetricName)
		}
	}
	return nil
}
