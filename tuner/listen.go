package tuner

import (
	"time"

	"github.com/foretune/foretune/internal/study"
	"github.com/foretune/foretune/sdk"
)

// listen receives the calls of a trial's methods.
func (s *Study) listen(number int, event sdk.Event) error {
	var outcome Outcome
	switch event.Kind {
	case sdk.EventReport:
		stop, err := s.Report(number, event.Step, Outcome{Loss: &event.Value})
		if stop {
			return sdk.ErrStopped
		}
		return err
	case sdk.EventMetric:
		outcome.Metrics = map[string]float64{event.Name: event.Value}
	case sdk.EventCost:
		outcome.Cost = &event.Value
	}
	_, err := s.update(number, func(t *study.Trial) error {
		switch event.Kind {
		case sdk.EventQueued:
			t.Began(time.Time{})
		case sdk.EventRetract:
			t.Retract()
		case sdk.EventFinished:
			t.RanOut()
		case sdk.EventStarted:
			t.Began(time.Now().Add(-since(event.Time)))
		}
		return s.state.Take(t, study.Outcome(outcome))
	})
	if err != nil { // the trainer's method has no way to return it
		s.mu.Lock()
		defer s.mu.Unlock()
		s.warn("a trial's cost or metric was ignored", "error", err)
	}
	return err
}

// since returns how long ago a trial started, by a clock that may run ahead of ours.
func since(start time.Time) time.Duration {
	if start.IsZero() {
		return 0
	}
	return max(time.Since(start), 0)
}
