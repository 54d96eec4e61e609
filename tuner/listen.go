package tuner

import (
	"time"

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
	_, err := s.update(number, outcome, func(t *record) error {
		switch event.Kind {
		case sdk.EventQueued:
			t.began = time.Time{}
			t.setSeconds(0)
		case sdk.EventRetract:
			t.retract()
			t.best.Retract()
		case sdk.EventStarted:
			t.began = time.Now().Add(-since(event.Time))
		}
		return nil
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
