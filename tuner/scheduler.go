package tuner

import (
	"cmp"
	"context"
	"errors"

	"github.com/foretune/foretune/sdk"
)

// A scheduler keeps a study's slots busy. Its fields belong to the goroutine in [scheduler.run];
// anything else that would change them, such as a trial that has ended, sends a command.
type scheduler struct {
	study    *Study
	trainer  sdk.Trainer
	commands chan command

	ctx    context.Context // once it ends, no trial starts, and the running ones are interrupted
	abort  context.CancelFunc
	active int
	fault  error // why the study cannot go on
}

// A command is carried out by the scheduler, between two of its decisions.
type command func(*scheduler)

// run returns when no trial is running, and none can start.
func (s *scheduler) run() error {
	for {
		refusal := s.fill()
		// Trials that are running still finish after a fault in Ask: they may yet be saved.
		if s.active == 0 {
			if errors.Is(refusal, ErrDone) {
				return s.fault
			}
			return cmp.Or(s.fault, refusal)
		}
		select {
		case command := <-s.commands:
			command(s)
		case err := <-s.study.faults:
			s.fail(err)
		}
	}
}

// fill starts trials until the slots are full, or the study refuses.
func (s *scheduler) fill() error {
	for s.active < s.study.given.Parallel && s.ctx.Err() == nil {
		trial, err := s.study.Ask()
		if err != nil {
			return err
		}
		s.active++
		go func() {
			err := s.study.train(s.ctx, s.trainer, trial)
			s.commands <- func(s *scheduler) {
				s.active--
				s.fail(err)
			}
		}()
	}
	return nil
}

func (s *scheduler) fail(err error) {
	if err != nil {
		s.fault = errors.Join(s.fault, err)
		s.abort()
	}
}
