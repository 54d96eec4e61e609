package tuner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/study"
	"github.com/foretune/foretune/sdk"
)

// An attempt is one call of a trainer, which may crash, hang or ignore what it is told.
type attempt struct {
	trial *sdk.Trial
	study func(sdk.Event) error // the trial's own listener
	clock limit

	limit context.Context // ends at an interrupt or the time limit, after which the grace period runs
	cut   context.CancelCauseFunc
	ctx   context.Context // the trainer's: also ends at a stop, which a trainer may take its time over
	stop  context.CancelCauseFunc

	lastStep atomic.Bool           // the trainer has reported it, or says that it has finished
	fault    atomic.Pointer[error] // the journal could not be written

	mu   sync.RWMutex // held for reading while an event is passed on
	over bool         // the trainer is no longer listened to
}

// train runs one trial and tells the study. It returns an error only if the study cannot go on.
func (s *Study) train(run context.Context, trainer sdk.Trainer, trial *sdk.Trial) error {
	number := trial.Number
	outcome, fault := s.attempt(run, trainer, *trial)
	for retries := s.given.Retries; retries > 0 && fault == nil && run.Err() == nil && s.retry(number, outcome.Err); retries-- {
		outcome, fault = s.attempt(run, trainer, *trial)
	}
	switch err := s.tell(number, outcome); {
	case err != nil && outcome.Err == nil:
		return fmt.Errorf("trial %d gave %v, which was not saved: %w", number, *outcome.Loss, err)
	case fault != nil:
		return fault
	case err == nil && errors.Is(outcome.Err, sdk.ErrInterrupted) && run.Err() == nil:
		return fmt.Errorf("trial %d: %w", number, outcome.Err) // the trainer cannot go on, through no fault of the trial
	default:
		return err
	}
}

// retry starts a trial again if it has failed, and reports whether it did.
func (s *Study) retry(number int, cause error) (again bool) {
	if cause == nil || errors.Is(cause, sdk.ErrStopped) || errors.Is(cause, sdk.ErrInterrupted) || errors.Is(cause, sdk.ErrUnreadable) {
		return false
	}
	_, err := s.update(number, func(t *study.Trial) error {
		if again = !t.Heeded(); !again {
			return nil
		}
		defer t.Began(time.Now())
		return s.commit(s.state.Retrying(t))
	})
	if again = again && err == nil; again {
		s.given.Logger.Warn("a trial failed, and runs again", "trial", number, "error", cause)
	}
	return again
}

// attempt calls the trainer once. The fault is a failure to write the journal.
func (s *Study) attempt(run context.Context, trainer sdk.Trainer, trial sdk.Trial) (_ Outcome, fault error) {
	a := &attempt{trial: &trial, study: trial.Listener}
	trial.Listener = a.listen
	// The trainer gets the caller's values, but only the causes that package sdk names.
	a.limit, a.cut = context.WithCancelCause(context.WithoutCancel(run))
	a.ctx, a.stop = context.WithCancelCause(a.limit)
	defer a.cut(nil)
	defer context.AfterFunc(run, func() { a.cut(sdk.ErrInterrupted) })()
	a.clock.length, a.clock.expire = s.given.Timeout, func() { a.cut(sdk.ErrTimeLimit) }
	a.clock.start(0)
	defer a.clock.stop()

	number := trial.Number
	outcome, abandoned := Outcome{Err: sdk.ErrInterrupted}, false
	if run.Err() == nil {
		outcome, abandoned = a.await(run, trainer, s.given.Grace)
	}
	a.mu.Lock()
	a.over = true
	a.mu.Unlock()
	if abandoned {
		s.given.Logger.Warn("a trainer ignored the end of its context, and is left running", "trial", number, "waited", s.given.Grace)
	}

	return outcome, *cmp.Or(a.fault.Load(), new(error))
}

// await calls the trainer, and gives up on it when it is a grace period late.
func (a *attempt) await(run context.Context, trainer sdk.Trainer, grace time.Duration) (_ Outcome, abandoned bool) {
	returned := make(chan Outcome, 1)
	go func() {
		loss, err := 0.0, errors.New("the trainer's goroutine exited")
		defer func() {
			if value := recover(); value != nil {
				err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
			}
			if run.Err() != nil {
				a.cut(sdk.ErrInterrupted) // the trainer may have seen this before its own context did
			}
			returned <- a.judge(loss, err)
		}()
		loss, err = trainer.Train(a.ctx, a.trial)
	}()

	select {
	case outcome := <-returned:
		return outcome, false
	case <-a.limit.Done():
	}
	select {
	case outcome := <-returned:
		return outcome, false
	case <-time.After(grace):
		return a.judge(0, errors.New("the trainer did not return")), true
	}
}

// judge says what a trainer's return means. Once it has been cut short, its error is a consequence
// of that, and its loss may be of a half-trained model: only the last step shows that it is not.
func (a *attempt) judge(loss float64, err error) Outcome {
	switch cause := context.Cause(a.limit); {
	case err == nil && (cause == nil || a.lastStep.Load()):
		return Outcome{Loss: &loss}
	case cause == nil && a.ctx.Err() != nil && errors.Is(err, context.Canceled):
		return Outcome{Err: sdk.ErrStopped}
	case cause == nil:
		return Outcome{Err: err}
	case errors.Is(cause, sdk.ErrInterrupted):
		return Outcome{Err: cause}
	case err == nil || errors.Is(err, context.Canceled):
		return Outcome{Err: fmt.Errorf("%w after %v", cause, a.clock.length)}
	case errors.Is(err, cause):
		return Outcome{Err: err}
	default:
		return Outcome{Err: fmt.Errorf("%w after %v: %w", cause, a.clock.length, err)}
	}
}

// listen passes an event to the study, and keeps the trial's context and time limit in step with it.
func (a *attempt) listen(event sdk.Event) error {
	a.mu.RLock()
	defer a.mu.RUnlock()
	if a.over {
		return context.Cause(a.ctx)
	}
	err := a.study(event)
	switch {
	case errors.Is(err, sdk.ErrStopped):
		a.stop(err)
	case errors.Is(err, journal.ErrWrite):
		a.fault.Store(&err)
		a.cut(sdk.ErrInterrupted)
	case err != nil:
		return err
	}
	switch event.Kind {
	case sdk.EventQueued:
		a.clock.stop()
	case sdk.EventStarted:
		a.clock.start(since(event.Time))
	case sdk.EventFinished:
		a.lastStep.Store(true)
	case sdk.EventReport:
		if a.trial.Steps > 0 && event.Step >= a.trial.Steps && err == nil {
			a.lastStep.Store(true)
			return nil
		}
		return context.Cause(a.ctx)
	}
	return nil
}
