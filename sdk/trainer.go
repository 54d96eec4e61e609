// Package sdk is what a trainer sees of a study: a [Trial] comes in, and a loss goes out.
//
// A function in this process, a plugin, a command and a cluster are all a [Trainer].
// Package sdktest checks that one keeps the contract.
package sdk

import (
	"context"
	"errors"

	"github.com/foretune/foretune/searchspace"
)

// The reasons for which a trial is ended from outside. [context.Cause] returns one of them.
var (
	// ErrStopped means that the rest of the trial's cost would buy more elsewhere.
	ErrStopped = errors.New("stopped early by the tuner")
	// ErrTimeLimit means that the trial ran past its time limit. The trial has failed.
	ErrTimeLimit = errors.New("time limit reached")
	// ErrInterrupted means that the study is ending. A resume runs the trial again, in the same folder.
	ErrInterrupted = errors.New("study interrupted")
)

// ErrUnreadable is from a trainer whose program ran to its end, but did not give one clear loss. If no trial has
// a result yet, the study halts at once and keeps the trial, so that a resume can read its output again.
var ErrUnreadable = errors.New("cannot read the loss")

// A Trainer trains one configuration and returns its loss: the study's metric, whatever its goal.
//
// Train must be safe for concurrent use, and return soon after ctx is done or
// [Trial.Report] returns an error. An error or a panic fails that trial alone.
// A loss that is NaN or infinite is a diverged run.
type Trainer interface {
	Train(ctx context.Context, trial *Trial) (loss float64, err error)
}

// A Checker is a [Trainer] that can tell, before the first trial, whether it understands a space.
type Checker interface {
	Check(ctx context.Context, space *searchspace.Space) error
}

// An Abandoner is a [Trainer] whose trials can outlive the tuner's process. Before its first trial, a run
// gives it each one that an earlier run left unfinished and that nothing will resume, to end if it still runs.
type Abandoner interface {
	Abandon(ctx context.Context, trial *Trial) error
}

// Func makes a [Trainer] of a function that takes its parameters as a struct with `tune` tags.
// The trainer is also a [Checker], so a struct that doesn't fit the space is an error before the first trial.
func Func[P any](train func(ctx context.Context, trial *Trial, params P) (float64, error)) Trainer {
	return function[P](train)
}

type function[P any] func(context.Context, *Trial, P) (float64, error)

func (f function[P]) Train(ctx context.Context, trial *Trial) (float64, error) {
	var params P
	if err := trial.Params.Decode(&params); err != nil {
		return 0, err
	}
	return f(ctx, trial, params)
}

func (function[P]) Check(_ context.Context, space *searchspace.Space) error {
	return space.Check(new(P))
}
