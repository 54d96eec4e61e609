package tuner

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/internal/study"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/searchspace"
)

// A Result is a study at one moment. It does not change as the study goes on.
type Result struct {
	Space  *searchspace.Space
	Config Config  // with defaults filled in; from [Read], without Prior and Progress
	Trials []Trial // by rising number; a resume that forgets failures leaves a gap
	Best   *Trial  // points into Trials; if it is nil, [Result.Err] says why
	// Baseline is the best of the user's own trials that have ended, or nil.
	Baseline *Baseline
	Spent    Spent
	Reason   Reason // why the study ended; empty while it goes on
	Live     bool   // the study is open, in this process or another

	history planner.History
	earlier []planner.History
	numbers []int // of the trials in history.Finished
	halted  error
}

// resultOf takes a snapshot. The cause is the error of the latest failure, if more than its text is known.
func resultOf(s *study.State, live bool, elapsed time.Duration, cause error) *Result {
	if !live || s.Ended != "" {
		elapsed = s.Elapsed
	}
	r := &Result{
		Space: s.Space, Config: configOf(&s.Settings).withDefaults(), Trials: make([]Trial, len(s.Trials)), Live: live,
		Spent: spent(s, elapsed), history: s.History(elapsed), numbers: s.Numbers, earlier: s.Earlier,
	}
	r.Config.Dir = s.Dir
	for i, t := range s.Trials {
		r.Trials[i] = publish(s, t, true)
	}
	if best := s.Winner(); best != nil {
		r.Best = r.trial(best.Number)
	}
	r.Baseline = r.baseline(s)
	fallback := ReasonInterrupted
	if live {
		fallback = ""
	}
	if r.Reason = reasons[s.Reason(elapsed, fallback.word())]; r.Reason == ReasonFailures {
		r.halted = halt(s, cause)
	}
	return r
}

func spent(s *study.State, elapsed time.Duration) Spent {
	return Spent{s.SpentTrials, s.SpentCost, elapsed}
}

// halt returns the error of a study that has ended for its failures.
func halt(s *study.State, cause error) error {
	if t := s.Unread(); t != nil {
		return fmt.Errorf("%w at trial %d, which is kept: %s", ErrHalted, t.Number, t.Error)
	}
	blamed, inOneSlot := s.Blamed()
	if len(blamed) == 0 {
		return ErrHalted
	}
	last, where := blamed[len(blamed)-1], ""
	if inOneSlot {
		where = fmt.Sprint(" in slot ", last.Slot)
	}
	if cause == nil || study.Describe(cause) != last.Error {
		cause = errors.New(last.Error)
	}
	return fmt.Errorf("%w after %s in a row%s, which a resume refunds; fix the cause and run it again. Trial %d failed: %w",
		ErrHalted, text.Count(len(blamed), "failure"), where, last.Number, cause)
}

func (r *Result) trial(number int) *Trial {
	if i, found := slices.BinarySearchFunc(r.Trials, number, func(t Trial, n int) int { return t.Number - n }); found {
		return &r.Trials[i]
	}
	return nil
}

// Err says why Best is nil ([ErrNoBest]), why the study halted ([ErrHalted]), or both. Otherwise it is nil.
func (r *Result) Err() error {
	switch {
	case r.Best != nil:
		return r.halted
	case r.halted != nil:
		return fmt.Errorf("%w: %w", ErrNoBest, r.halted)
	}
	return fmt.Errorf("%w: %s", ErrNoBest, r.whyNoBest())
}

// whyNoBest names the first test that no trial has passed.
func (r *Result) whyNoBest() string {
	trials := slices.Clone(r.Trials)
	none := func(passes func(Trial) bool) bool {
		trials = slices.DeleteFunc(trials, func(t Trial) bool { return !passes(t) })
		return len(trials) == 0
	}
	switch {
	case none(func(t Trial) bool { return t.State == Complete }):
		if r.Reason == "" {
			return "no trial is complete yet"
		}
		return fmt.Sprintf("no trial was complete when the study ended (%s)", r.Reason)
	case none(func(t Trial) bool { return finite(t.Loss) }):
		return fmt.Sprintf("every complete trial diverged: its %s is NaN or infinite", r.Config.Metric.Name)
	case none(func(t Trial) bool { return !t.Outside }):
		return "no complete trial lies in today's space"
	}
	for _, name := range r.Config.bounded() {
		if none(func(t Trial) bool { _, given := t.Metric(name); return given }) {
			return fmt.Sprintf("no complete trial reported the bounded metric %q", name)
		}
	}
	if none(func(t Trial) bool { return t.Eligible }) {
		return fmt.Sprintf("no complete trial meets the bounds on %q", r.Config.bounded())
	}
	return fmt.Sprintf("every trial gave the very same %s, so the trainer seems to ignore its parameters; check that it reads them, and that the value is not rounded",
		r.Config.Metric.Name)
}
