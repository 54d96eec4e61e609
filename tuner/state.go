package tuner

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/searchspace"
)

// A state is the fold of a journal's events. A live study, a resume and a reader all build it with apply.
type state struct {
	dir    string // absolute; empty if nothing is kept
	space  *searchspace.Space
	config Config // only what the journal keeps
	prior  []journal.Prior

	trials     []*record // by rising number
	unfinished []*record // likewise
	finished   []*record // in order of finishing
	last       int       // the highest number given out; a forgotten trial's is not given again

	ended   Reason        // as recorded, if no trial has begun or finished since
	elapsed time.Duration // at the last event that says
	latest  time.Time     // when that was

	ledger
}

// apply folds one event in. The ledger lags behind until [state.tally].
func (s *state) apply(e *journal.Event) error {
	if s.space == nil && e.Kind != journal.Opened {
		return errors.New("it comes before the study's settings")
	}
	if !amount(e.Seconds) || !amount(e.Elapsed) || !amount(e.Share) || e.Slot < 0 || (e.Cost != nil && !amount(float64(*e.Cost))) {
		return errors.New("it holds an impossible amount")
	}
	if !e.Time.IsZero() {
		s.elapsed, s.latest = duration(e.Elapsed), e.Time
	}
	switch e.Kind {
	case journal.Opened:
		return s.applyOpen(e)
	case journal.Start, journal.Add:
		return s.applyNew(e)
	case journal.Restart, journal.Report, journal.Interrupt, journal.Finish:
		return s.applyToRunning(e)
	case journal.End:
		s.interruptAll()
		if s.ended = reasons[e.Reason]; s.ended == "" {
			return fmt.Errorf("%q is no reason for a study to end", e.Reason)
		}
	case journal.Tick:
	default:
		return fmt.Errorf("%q is no kind of event", e.Kind)
	}
	return nil
}

func (s *state) applyOpen(e *journal.Event) error {
	if e.Settings == nil || e.Space == nil {
		return errors.New("it lacks the settings or the space")
	}
	s.space, s.config, s.ended, s.ledger = e.Space, configOf(e.Settings), "", ledger{}
	if e.Prior != nil {
		s.prior = e.Prior
	}
	s.interruptAll()

	slices.Sort(e.Forget)
	slices.Sort(e.Outside)
	forgotten := func(t *record) bool { _, found := slices.BinarySearch(e.Forget, t.Number); return found }
	for _, list := range []*[]*record{&s.trials, &s.unfinished, &s.finished} {
		*list = slices.DeleteFunc(*list, forgotten)
	}
	for _, t := range s.trials {
		_, t.Outside = slices.BinarySearch(e.Outside, t.Number)
		t.unread = false
	}
	return nil
}

func (s *state) applyNew(e *journal.Event) error {
	if e.Trial <= s.last || e.Params == nil {
		return fmt.Errorf("trial %d is out of order or has no parameters", e.Trial)
	}
	t := &record{thinned: math.NaN(), Trial: Trial{
		Number: e.Trial, ID: e.ID, State: Running, Params: *e.Params, Seed: e.Seed, Slot: e.Slot,
		Loss: math.NaN(), Started: e.Time, Added: e.Kind == journal.Add,
	}}
	s.last, s.ended = t.Number, ""
	s.trials, s.unfinished = append(s.trials, t), append(s.unfinished, t)
	if t.Added {
		t.measure(e)
		return s.applyFinish(t, e)
	}
	t.Dir = s.trialDir(t.Number)
	return nil
}

func (s *state) applyToRunning(e *journal.Event) error {
	t := find(s.unfinished, e.Trial)
	if t == nil {
		return fmt.Errorf("trial %d is not running (if its first line was deleted, its other lines must go too)", e.Trial)
	}
	t.measure(e)
	switch e.Kind {
	case journal.Restart:
		t.Interrupted, t.Slot, t.Started, s.ended = false, e.Slot, e.Time, ""
		t.reached, t.inherited, t.Error, t.unread, t.best = 0, 0, "", false, nil
		t.setSeconds(0)
	case journal.Interrupt:
		t.Interrupted, t.Error, t.unread = true, e.Error, e.Error != ""
	case journal.Report:
		if e.Step < 1 || e.Loss == nil {
			return errors.New("it lacks the step or the loss")
		}
		t.report(Report{e.Step, float64(*e.Loss)}, s.config.Metric)
		if e.Stop && t.stopAt == 0 {
			t.stopAt = e.Step
		}
	default:
		return s.applyFinish(t, e)
	}
	return nil
}

func (s *state) applyFinish(t *record, e *journal.Event) error {
	state := State(e.State)
	if state != Complete && state != Stopped && state != Failed {
		return fmt.Errorf("%q is no state of a finished trial", e.State)
	}
	if !t.Interrupted {
		t.Started = e.Time.Add(-duration(e.Seconds))
	}
	t.State, t.Error, t.Share, t.Finished, t.Interrupted = state, e.Error, e.Share, e.Time, false
	t.Reports, t.Loss = slices.Clone(t.curve()), math.NaN() // the clone drops spare capacity
	if e.Loss != nil {
		t.Loss = float64(*e.Loss)
	}
	s.unfinished = slices.DeleteFunc(s.unfinished, func(u *record) bool { return u == t })
	s.finished, s.ended = append(s.finished, t), ""
	return nil
}

func (s *state) interruptAll() {
	for _, t := range s.unfinished {
		t.Interrupted = true
	}
}

// running returns the trials that are being trained.
func (s *state) running() []*record {
	return slices.DeleteFunc(slices.Clone(s.unfinished), func(t *record) bool { return t.Interrupted })
}

// find returns the numbered trial of a sorted list, or nil.
func find(list []*record, number int) *record {
	if i, found := slices.BinarySearchFunc(list, number, func(t *record, n int) int { return t.Number - n }); found {
		return list[i]
	}
	return nil
}
