// Package study says what a journal means. A [State] is the fold of its events (fold.go); from that follow the
// budget's accounts (accounts.go), whether the set-up works (health.go), and what the planner sees (view.go).
// What a trainer says becomes the next event in live.go. Nothing here locks, waits or writes.
package study

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/searchspace"
)

// Reasons are the journal's words for why a study ends.
var Reasons = []string{"trials", "cost", "time", "unaffordable", "exhausted", "target", "gain", "failures", "interrupted"}

// A State is the fold of a journal's events. A live study, a resume and a reader all build it with [State.Apply].
type State struct {
	// These are for its owner to set.
	Dir  string // absolute; empty if nothing is kept
	Name string // tells it from other studies

	Space    *searchspace.Space
	Settings journal.Settings
	Prior    []journal.Prior
	Held     []string // constants whose earlier values made no difference

	Trials     []*Trial // by rising number
	Unfinished []*Trial // likewise
	finished   []*Trial // in order of finishing; a trial that was returned to has a record for each stop
	refunded   []*Trial // forgotten failures of this very set-up
	Last       int      // the highest number given out; a forgotten trial's is not given again

	Ended   string        // the reason, if no trial has begun or finished since
	Elapsed time.Duration // at the last event that says
	Latest  time.Time     // when that was

	tally
}

// A tally is what follows from the trials under today's space and settings. It is kept up to date
// a trial at a time, so that the work for each does not grow with the study.
type tally struct {
	placed, entered int // how many of Trials and of finished it has taken in
	view
	accounts
	health
}

// Apply folds one event in. What follows from it lags behind until [State.Tally].
func (s *State) Apply(e *journal.Event) error {
	if s.Space == nil && e.Kind != journal.Opened {
		return errors.New("it comes before the study's settings")
	}
	if !amount(e.Seconds) || !amount(e.Elapsed) || !amount(e.Share) || !amount(e.Wasted) || e.Slot < 0 || (e.Cost != nil && !amount(float64(*e.Cost))) {
		return errors.New("it holds an impossible amount")
	}
	if !e.Time.IsZero() {
		s.Elapsed, s.Latest = journal.Duration(e.Elapsed), e.Time
	}
	switch e.Kind {
	case journal.Opened:
		return s.applyOpen(e)
	case journal.Start, journal.Add:
		return s.applyNew(e)
	case journal.Return:
		return s.applyReturn(e)
	case journal.Restart, journal.Report, journal.Interrupt, journal.Finish:
		return s.applyToRunning(e)
	case journal.End:
		s.InterruptAll()
		if s.Ended = e.Reason; !slices.Contains(Reasons, e.Reason) {
			return fmt.Errorf("%q is no reason for a study to end", e.Reason)
		}
	case journal.Tick:
	default:
		return fmt.Errorf("%q is no kind of event", e.Kind)
	}
	return nil
}

func (s *State) applyOpen(e *journal.Event) error {
	if e.Settings == nil || e.Space == nil {
		return errors.New("it lacks the settings or the space")
	}
	slices.Sort(e.Forget)
	slices.Sort(e.Outside)
	forgotten := func(t *Trial) bool { _, found := slices.BinarySearch(e.Forget, t.Number); return found }
	for _, t := range s.finished {
		if forgotten(t) && t.later == nil {
			s.refunded = append(s.refunded, t)
		}
	}
	if was, is := s.Settings, e.Settings; was.Trainer != is.Trainer || was.Version != is.Version || !maps.Equal(was.Inputs, is.Inputs) {
		s.refunded = nil
	}
	s.Space, s.Settings, s.Held, s.Ended, s.tally = e.Space, *e.Settings, e.Held, "", tally{}
	if e.Prior != nil {
		s.Prior = e.Prior
	}
	s.InterruptAll()
	for _, list := range []*[]*Trial{&s.Trials, &s.Unfinished, &s.finished} {
		*list = slices.DeleteFunc(*list, forgotten)
	}
	for _, t := range s.Trials {
		_, t.Outside = slices.BinarySearch(e.Outside, t.Number)
		t.unread, t.planned = false, nil
	}
	for _, t := range s.finished { // whatever made a return fail may have been mended
		t.closed = t.closed && t.Error == ""
	}
	return nil
}

// Rejudge has the trials judged by another space and other bounds, as a resume with them would.
func (s *State) Rejudge(space *searchspace.Space, held []string, bounds map[string]journal.Bound) {
	s.Space, s.Held, s.Settings.Bounds, s.tally = space, held, bounds, tally{}
	for _, t := range s.Trials {
		t.Outside = false // until the tally finds otherwise
	}
}

func (s *State) applyNew(e *journal.Event) error {
	if e.Trial <= s.Last || e.Params == nil {
		return fmt.Errorf("trial %d is out of order or has no parameters", e.Trial)
	}
	t := &Trial{
		Number: e.Trial, ID: e.ID, State: Running, Params: *e.Params, Seed: e.Seed, Slot: e.Slot, Steps: s.stepsOf(*e.Params),
		Loss: math.NaN(), Started: e.Time, Added: e.Kind == journal.Add, thinned: math.NaN(), probe: e.Probe,
	}
	s.Last, s.Ended = t.Number, ""
	s.Trials, s.Unfinished = append(s.Trials, t), append(s.Unfinished, t)
	if t.Added {
		t.measure(e)
		for i, loss := range e.Curve {
			s.report(t, Report{Step: i + 1, Loss: float64(loss)})
		}
		return s.applyFinish(t, e)
	}
	return nil
}

// applyReturn has a stopped trial run again. A record of its stop takes its place among the finished, and stays charged.
func (s *State) applyReturn(e *journal.Event) error {
	i := len(s.finished) - 1
	for i >= 0 && s.finished[i].Number != e.Trial {
		i--
	}
	if i < 0 || s.finished[i].State != Stopped || s.finished[i].later != nil {
		return fmt.Errorf("trial %d is not stopped (if its last result was deleted, its later lines must go too)", e.Trial)
	}
	t := s.finished[i]
	record := *t
	s.finished[i], record.later, t.earlier = &record, t, &record
	t.State, t.Finished, t.Reports, t.Metrics = Running, time.Time{}, slices.Clone(t.Reports), maps.Clone(t.Metrics)
	t.from, t.stopAt, t.pace, t.wasted = lastStep(t.Reports), 0, 0, 0
	t.probe, t.closed, t.futile = false, false, false
	at, _ := slices.BinarySearchFunc(s.Unfinished, t.Number, byNumber)
	s.Unfinished = slices.Insert(s.Unfinished, at, t)
	s.applyRestart(t, e)
	return nil
}

func (s *State) applyRestart(t *Trial, e *journal.Event) {
	t.Interrupted, t.Slot, t.Started, t.Steps, s.Ended = false, e.Slot, e.Time, s.stepsOf(t.Params), ""
	t.reached, t.inherited, t.Error, t.unread, t.best = 0, 0, "", false, nil
	t.figure, t.uncounted = nil, nil
	t.wasted += e.Wasted
	t.setSeconds(0)
}

func (s *State) applyToRunning(e *journal.Event) error {
	t := s.Find(e.Trial)
	if t == nil {
		return fmt.Errorf("trial %d is not running (if its first line was deleted, its other lines must go too)", e.Trial)
	}
	t.measure(e)
	switch e.Kind {
	case journal.Restart:
		s.applyRestart(t, e)
	case journal.Interrupt:
		t.Interrupted, t.Error, t.unread = true, e.Error, e.Error != ""
	case journal.Report:
		if e.Step < 1 || e.Loss == nil {
			return errors.New("it lacks the step or the loss")
		}
		s.report(t, Report{Step: e.Step, Loss: float64(*e.Loss)})
		if e.Stop && t.stopAt == 0 {
			t.stopAt = e.Step
		}
	default:
		return s.applyFinish(t, e)
	}
	return nil
}

func (s *State) applyFinish(t *Trial, e *journal.Event) error {
	if e.State != Complete && e.State != Stopped && e.State != Failed {
		return fmt.Errorf("%q is no state of a finished trial", e.State)
	}
	if !t.Interrupted {
		t.Started = e.Time.Add(-journal.Duration(e.Seconds))
	}
	t.State, t.Error, t.Share, t.Finished, t.Interrupted = e.State, e.Error, e.Share, e.Time, false
	t.futile = t.State == Stopped && t.stalled()
	t.Reports, t.Loss, t.planned, t.live = slices.Clone(t.curve()), math.NaN(), nil, live{} // the clone drops spare capacity
	if t.closed = t.futile || t.State == Stopped && t.stopAt == 0; t.futile {
		t.Reports, t.Metrics = t.earlier.Reports, t.earlier.Metrics
	}
	if e.Loss != nil {
		t.Loss = float64(*e.Loss)
	}
	s.Unfinished = slices.DeleteFunc(s.Unfinished, func(u *Trial) bool { return u == t })
	s.finished, s.Ended = append(s.finished, t), ""
	return nil
}

// Tally brings up to date what follows from the events so far.
func (s *State) Tally() {
	if s.seen == nil {
		s.beginView()
	}
	for _, t := range s.Trials[s.placed:] {
		s.place(t)
	}
	for _, t := range s.finished[s.entered:] {
		if t.later != nil {
			t.x, t.Outside = t.later.x, t.later.Outside
		}
		if !t.Added {
			s.charge(t)
			s.watch(t)
		}
		if t.later != nil && t.later.State == Running {
			t.later.setSeconds(t.later.seconds) // its cost builds on this one, which may have been capped
		}
		s.rank(t)
		s.teach(t)
	}
	s.placed, s.entered = len(s.Trials), len(s.finished)
}

// InterruptAll says that nothing is training the unfinished trials.
func (s *State) InterruptAll() {
	for _, t := range s.Unfinished {
		t.Interrupted = true
	}
}

// Running returns the trials that are being trained.
func (s *State) Running() []*Trial {
	return slices.DeleteFunc(slices.Clone(s.Unfinished), func(t *Trial) bool { return t.Interrupted })
}

// Find returns the unfinished trial with a number, or nil.
func (s *State) Find(number int) *Trial {
	if i, found := slices.BinarySearchFunc(s.Unfinished, number, byNumber); found {
		return s.Unfinished[i]
	}
	return nil
}

func byNumber(t *Trial, number int) int { return t.Number - number }

// HasResults reports whether any trial has finished without failing.
func (s *State) HasResults() bool {
	return slices.ContainsFunc(s.finished, func(t *Trial) bool { return t.State != Failed })
}
