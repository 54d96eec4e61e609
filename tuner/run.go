package tuner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/searchspace"
)

// Run opens a study, trains its trials until it ends, and closes it. A trainer that is an
// [sdk.Checker] checks the space first. A trainer's error or panic fails that trial alone.
//
// The result is never nil, and holds every trial so far. If ctx ends the study, the error is both
// [sdk.ErrInterrupted] and ctx.Err(). If nothing else goes wrong, it is [Result.Err].
func Run(ctx context.Context, space *searchspace.Space, trainer sdk.Trainer, config Config) (*Result, error) {
	unopened := &Result{Space: space, Config: config.withDefaults()}
	if err := config.Validate(space); err != nil {
		return unopened, err
	}
	if err := check(ctx, space, trainer); err != nil {
		return unopened, err
	}
	study, err := Open(space, config)
	if err != nil {
		return unopened, err
	}
	result, err := study.run(ctx, trainer)
	result.Live = false
	return result, cmp.Or(err, study.Close())
}

// Run is like the function [Run], but leaves the study open.
func (s *Study) Run(ctx context.Context, trainer sdk.Trainer) (*Result, error) {
	if err := check(ctx, s.state.Space, trainer); err != nil {
		return s.Result(), err
	}
	return s.run(ctx, trainer)
}

func check(ctx context.Context, space *searchspace.Space, trainer sdk.Trainer) error {
	switch trainer := trainer.(type) {
	case nil:
		return errors.New("the trainer is nil; make one with sdk.Func")
	case sdk.Checker:
		return trainer.Check(ctx, space)
	}
	return nil
}

func (s *Study) run(parent context.Context, trainer sdk.Trainer) (*Result, error) {
	ctx, abort := context.WithCancel(parent)
	defer abort()
	if limit := s.given.Budget.Time; limit > 0 {
		defer time.AfterFunc(limit-s.now(), abort).Stop()
	}

	s.abandon(ctx, trainer)

	fault := (&scheduler{study: s, trainer: trainer, commands: make(chan command), ctx: ctx, abort: abort}).run()

	s.mu.Lock()
	fault = cmp.Or(fault, s.end(ReasonInterrupted))
	s.mu.Unlock()
	result := s.Result()
	result.Reason = cmp.Or(result.Reason, ReasonInterrupted)
	switch {
	case fault != nil:
		return result, fault
	case result.Reason == ReasonInterrupted && parent.Err() != nil:
		err := fmt.Errorf("%w: %w", sdk.ErrInterrupted, parent.Err())
		if result.Best == nil {
			err = fmt.Errorf("%w; %w", err, result.Err())
		}
		return result, err
	}
	return result, result.Err()
}

// abandon has the trainer end the trials of an earlier run that would otherwise keep its machines busy for nothing.
func (s *Study) abandon(ctx context.Context, trainer sdk.Trainer) {
	abandoner, ok := trainer.(sdk.Abandoner)
	if !ok {
		return
	}
	s.mu.Lock()
	abandoned := s.abandoned
	s.abandoned = nil
	s.mu.Unlock()
	for _, t := range abandoned {
		if err := abandoner.Abandon(ctx, s.forTrainer(t)); err != nil {
			s.given.Logger.Warn("a trial of an earlier run may still be running", "trial", t.Number, "error", err)
		}
	}
}
