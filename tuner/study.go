// Package tuner runs a study: it spends a budget on trials, and finds the best configuration.
//
// [Run] does all of it with a trainer. To keep your own training loop, [Open] a [Study], and call
// [Study.Ask] and [Study.Tell] in turn. Given a folder, a study keeps a journal there,
// from which running it again resumes, and which [Read] reads at any time.
package tuner

import (
	"cmp"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/internal/study"
	"github.com/foretune/foretune/searchspace"
)

var errClosed = errors.New("the study is closed")

// A Study hands out trials and takes in their results. Its methods are safe for concurrent use.
type Study struct {
	// These don't change after Open.
	given    Config // with its defaults
	planner  decider
	journal  recorder
	notes    []string
	zeroTime time.Time // when the study would have begun, had it never been closed
	release  func() error

	// The locks are taken in this order. Neither a decision nor a sync is made under mu, so reports don't wait for them.
	asking    sync.Mutex
	notifying sync.Mutex
	mu        sync.Mutex

	state     study.State
	faults    chan error        // holds a failure to write the journal that no call has returned
	best      *Trial            // the best trial, as events give it
	first     []wish            // still to try
	inherited [][]journal.Prior // the studies that Open has just set aside to learn from
	abandoned []*study.Trial    // unfinished trials that Open has set aside or forgotten, until a trainer is told
	exhausted bool              // the planner has found nothing left to try
	cause     error             // of the latest failure, if that was in this process
	warned    map[string]bool
	closed    bool
}

// A decider is a [planner.Planner], or a test's stand-in for one.
type decider interface {
	Next(planner.History) (planner.Move, error)
	ShouldStop(planner.History, int) bool
	Forecast(h planner.History, more planner.Budget, floor float64) (planner.Forecast, error)
}

// A recorder is a [journal.Writer], or stands in for one.
type recorder interface {
	Append(*journal.Event) error
	Sync() error
}

type unsynced struct{ recorder }

func (unsynced) Sync() error { return nil }

type discard struct{}

func (discard) Append(*journal.Event) error { return nil }
func (discard) Sync() error                 { return nil }

// Open begins a study, or resumes the one in config.Dir. The caller must close it.
// Its errors include [ErrLocked] and [ErrStale]. After a kill, it waits the few seconds that the old trainers take to end.
func Open(space *searchspace.Space, config Config) (_ *Study, err error) {
	if err := config.Validate(space); err != nil {
		return nil, err
	}
	if config.Budget == (Budget{}) {
		return nil, errNoBudget
	}
	s := &Study{given: config.withDefaults(), journal: discard{}, release: func() error { return nil }, warned: map[string]bool{}, faults: make(chan error, 1)}
	if s.first, err = s.given.wishes(space); err != nil {
		return nil, err
	}
	if config.Dir != "" {
		err = s.load()
	}
	if s.state.Name = cmp.Or(s.state.Dir, rand.Text()); err == nil {
		err = s.resume(space)
	}
	if err == nil {
		known := knowledge(space, s.state.Earlier)
		if len(s.first) > 0 {
			known.Guess = s.first[0].x
		}
		s.planner, err = s.given.planner(space, known)
	}
	if err != nil {
		return nil, errors.Join(err, s.release())
	}
	for _, note := range s.notes {
		s.given.Logger.Info(note)
	}
	if s.state.Dir != "" {
		s.startTicking()
	}
	return s, nil
}

// startTicking records the passing of time until Close, so that a kill during a long trial
// gives back little of the time budget: a hundredth of it, or a minute if that is less.
func (s *Study) startTicking() {
	interval := time.Minute
	if limit := s.given.Budget.Time; limit > 0 {
		interval = min(max(limit/100, 100*time.Millisecond), interval)
	}
	var timer *time.Timer
	s.mu.Lock()
	defer s.mu.Unlock()
	timer = time.AfterFunc(interval, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.closed {
			return
		}
		// A full disk may pass before the next event that matters, but a folder that is gone stays so.
		if s.state.Ended == "" {
			if err := s.commit(&journal.Event{Kind: journal.Tick}); errors.Is(err, journal.ErrGone) && len(s.faults) == 0 {
				s.faults <- err
			}
		}
		timer.Reset(interval)
	})
	release := s.release
	s.release = func() error { timer.Stop(); return release() }
}

// Notes says, a sentence each, what Open found and did: what has changed, been refunded or been set aside.
func (s *Study) Notes() []string { return s.notes }

// Result returns the study as it is now.
func (s *Study) Result() *Result {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := resultOf(&s.state, !s.closed, s.now(), s.cause)
	r.Config = s.given
	r.Config.Dir = s.state.Dir
	return r
}

// Close records why the study ended, and releases its folder. Trials that are still running
// are interrupted: a resume runs them again. Closing twice is harmless.
func (s *Study) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.state.InterruptAll()
	err := s.end(ReasonInterrupted)
	s.closed = true
	return errors.Join(err, s.release())
}

// end records why the study has ended, unless that is known or trials are running. The caller holds mu.
func (s *Study) end(fallback Reason) error {
	if s.exhausted && len(s.state.Unfinished) == 0 {
		fallback = ReasonExhausted
	}
	reason := s.state.Reason(s.now(), fallback.word())
	if reason == s.state.Ended {
		return nil
	}
	s.given.Logger.Info("study ended", "reason", reasons[reason])
	return s.commit(&journal.Event{Kind: journal.End, Reason: reason})
}

// commit is the only way in which a live study moves on: it writes an event, then folds it in
// as a resume would. If it fails, nothing has changed. The caller holds mu.
func (s *Study) commit(e *journal.Event) error {
	if s.closed {
		return errClosed
	}
	if e.Kind != journal.Report {
		e.Time, e.Elapsed = time.Now().UTC().Round(time.Microsecond), s.now().Round(time.Microsecond).Seconds()
	}
	if err := s.journal.Append(e); err != nil {
		return err
	}
	err := s.state.Apply(e)
	s.state.Tally()
	return err
}

// now returns for how long the study has been open, over all its resumes.
func (s *Study) now() time.Duration { return time.Since(s.zeroTime) }

// warn logs a message, once for each study. The caller holds mu.
func (s *Study) warn(message string, args ...any) {
	if !s.warned[message] {
		s.warned[message] = true
		s.given.Logger.Warn(message, args...)
	}
}

// notify tells the logger and the progress callback of a change in a trial. The caller holds no lock but asking.
func (s *Study) notify(kind EventKind, t *study.Trial, report Report) {
	if kind == TrialReported && s.given.Progress == nil {
		return
	}
	s.notifying.Lock()
	defer s.notifying.Unlock()

	s.mu.Lock()
	event := Event{Kind: kind, Trial: publish(&s.state, t, t.State != study.Running), Report: report, Spent: spent(&s.state, s.now())}
	if best := s.state.Winner(); best != nil {
		if s.best == nil || s.best.Number != best.Number {
			s.best = new(publish(&s.state, best, true))
		}
		event.Best = new(*s.best)
	}
	s.mu.Unlock()

	switch trial := event.Trial; {
	case kind == TrialStarted:
		s.given.Logger.Debug("trial started", "trial", trial.Number, "params", trial.Params)
	case kind == TrialFinished:
		outcome := slog.Float64(s.given.Metric.Name, trial.Loss)
		if trial.State == Failed {
			outcome = slog.String("error", trial.Error)
		}
		s.given.Logger.Info("trial "+string(trial.State), "trial", trial.Number, outcome, "params", trial.Params)
	case trial.State != Running:
		return // its result has overtaken this news
	}
	if s.given.Progress != nil {
		s.given.Progress(event)
	}
}
