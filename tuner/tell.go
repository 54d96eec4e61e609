package tuner

import (
	"fmt"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/study"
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
	t, err := s.update(trial, func(t *study.Trial) error {
		if t.Interrupted { // its trainer has outlived the process that asked for it
			if _, err := s.rerun(journal.Restart, t.Number); err != nil {
				return err
			}
		}
		e, err := s.state.Reporting(t, step, study.Outcome(outcome), s.now(), s.planner.ShouldStop)
		if err != nil {
			return err
		}
		stop = e.Stop
		return s.commit(e)
	})
	if t == nil || err != nil {
		return false, err
	}
	s.notify(TrialReported, t, Report{step, *outcome.Loss})
	return stop, nil
}

// Tell ends a trial. Once it returns nil, the result is on the disk. A late or repeated Tell is harmless:
// the first result stands.
//
// A trial that was told to stop, and ends before its last step, is [Stopped]. Otherwise it is [Failed] if
// outcome.Err is set or a bounded metric is missing, except that [sdk.ErrInterrupted] hands it back
// uncharged, for Ask to give out again. A stopped trial that Ask has given out again gets a result of its own;
// if it ends no further than before, it stays stopped.
func (s *Study) Tell(trial int, outcome Outcome) error {
	s.mu.Lock()
	t := s.state.Find(trial)
	repeats := t != nil && t.Repeats(study.Outcome(outcome))
	s.mu.Unlock()
	if repeats {
		return s.journal.Sync()
	}
	return s.tell(trial, outcome)
}

// tell ends a trial's run, whose outcome this is known to be.
func (s *Study) tell(trial int, outcome Outcome) error {
	kind := TrialFinished
	t, err := s.update(trial, func(t *study.Trial) error {
		e, err := s.state.Ending(t, study.Outcome(outcome))
		if err != nil {
			return err
		}
		if err := s.commit(e); err != nil {
			return err
		}
		switch State(t.State) {
		case Running:
			kind = TrialInterrupted
		case Failed:
			s.cause = outcome.Err
		case Complete:
			s.advise(t)
		case Stopped:
			if t.Error != "" {
				s.warn("a stopped trial failed when it ran again in its folder, so it stays stopped", "trial", t.Number, "error", t.Error)
			}
		}
		return nil
	})
	return s.acknowledge(kind, t, err)
}

// advise warns of faults that a complete trial shows, while there is budget left to save.
func (s *Study) advise(t *study.Trial) {
	if s.state.Flat() {
		s.warn("every trial so far gave the very same loss; check that the trainer uses its parameters", "loss", t.Loss)
	}
	if s.given.Budget.Cost > 0 && t.Free() {
		s.warn("trials that cost 0 never spend the cost budget", "trial", t.Number)
	}
	if length := s.state.Length(t); length != t.Steps && s.state.Completed > 1 {
		s.warn("complete trials do not end at the step that the study gives, so stopped ones are charged by their real length", "steps", t.Steps, "real", length)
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

func (s *Study) add(values map[string]any, outcome Outcome) (*study.Trial, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	params, err := s.state.Space.Params(values)
	if err != nil {
		return nil, err
	}
	e, err := s.state.Adding(params, study.Outcome(outcome))
	if e == nil {
		return nil, err
	}
	if err := s.commit(e); err != nil {
		return nil, err
	}
	return s.state.Trials[len(s.state.Trials)-1], nil
}

// acknowledge waits until a change is on the disk, and only then makes it known.
// A repeated one has no trial, but waits too, since the first may still be on its way.
func (s *Study) acknowledge(kind EventKind, t *study.Trial, err error) error {
	if err == nil {
		err = s.journal.Sync()
	}
	if err == nil && t != nil {
		s.notify(kind, t, Report{})
	}
	return err
}

// update calls change with an unfinished trial, under mu. It returns the trial, or nil if that has already finished or been forgotten.
func (s *Study) update(number int, change func(*study.Trial) error) (*study.Trial, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if number < 1 || number > s.state.Last {
		return nil, fmt.Errorf("there is no trial %d; use a number that an ask gave", number)
	}
	t := s.state.Find(number)
	switch {
	case t == nil:
		return nil, nil
	case s.closed:
		return nil, errClosed
	}
	if err := change(t); err != nil {
		return nil, fmt.Errorf("trial %d: %w", number, err)
	}
	return t, nil
}
