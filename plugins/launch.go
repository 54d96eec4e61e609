// Package plugins runs an [sdk.Trainer] in another process, over go-plugin and gRPC.
//
// [Serve] makes a trainer a plugin program, and [Launch] makes that program a trainer again.
// A plugin stays warm between trials, so it loads its data once, and its crash costs one trial.
// No plugin, nor any child of one, outlives its host.
package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/foretune/foretune/internal/process"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/searchspace"
)

// Config says how to start a plugin. Only Command is required.
type Config struct {
	Command []string          // the program and its arguments; no shell is involved
	Dir     string            // the folder that it runs in; empty means ours
	Env     map[string]string // added to our environment
	GPUs    []string          // one entry per slot, given as CUDA_VISIBLE_DEVICES

	// Grace is how long a trial may go on after it is told to end, before its process is killed.
	// Zero means ten seconds.
	Grace time.Duration

	// Output, if set, gets a copy of all that the plugin prints, and must be safe for concurrent use.
	// In any case a trial's output goes to output.log in its folder, and a failure quotes the end of it.
	Output io.Writer

	// Logger is warned, now and then, while a plugin is slow to start. Nil means [slog.Default].
	Logger *slog.Logger
}

// A Trainer runs trials in a plugin. It keeps one process for each slot, started when the slot is
// first used, and replaces one whose trial failed or ignored a stop. It is an [sdk.Checker].
type Trainer struct {
	config Config

	closed context.Context // done once Close is called
	close  context.CancelFunc

	mu    sync.Mutex
	slots map[int]*slot
}

type slot struct {
	turn     chan struct{} // full while the slot is in use; guards instance
	instance *instance     // nil when there is no process
}

var errClosed = fmt.Errorf("%w: the plugin was closed", sdk.ErrInterrupted)

// Launch starts a plugin for the first slot, and waits until it serves. The context bounds only that wait.
// The caller must close the trainer.
func Launch(ctx context.Context, config Config) (*Trainer, error) {
	config.Command, config.Env, config.GPUs = slices.Clone(config.Command), maps.Clone(config.Env), slices.Clone(config.GPUs)
	config.Grace = cmp.Or(config.Grace, process.DefaultGrace)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	for slot := range config.GPUs {
		if _, err := process.Environ(config.Env, config.GPUs, slot); err != nil {
			return nil, err
		}
	}
	first, err := start(ctx, config, 0, &process.Log{})
	if err != nil {
		return nil, err
	}
	t := &Trainer{config: config, slots: map[int]*slot{}}
	t.closed, t.close = context.WithCancel(context.Background())
	t.slot(0).instance = first
	return t, nil
}

// Train runs a trial in its slot's process. If it has to wait for that process to start,
// the trial is [sdk.Trial.Queued] meanwhile, so the wait is not part of its cost or its time limit.
func (t *Trainer) Train(ctx context.Context, trial *sdk.Trial) (loss float64, err error) {
	err = t.use(ctx, trial, func(ctx context.Context, in *instance) (err error) {
		loss, err = in.train(ctx, trial)
		return err
	})
	return loss, err
}

// Check asks the plugin whether it understands a space. A predicate of the space stays behind.
func (t *Trainer) Check(ctx context.Context, space *searchspace.Space) error {
	var problem string
	err := t.use(ctx, &sdk.Trial{}, func(ctx context.Context, in *instance) (err error) {
		problem, err = in.check(ctx, space)
		return err
	})
	if problem != "" {
		return errors.New(problem)
	}
	return err
}

// Close interrupts the running trials, and returns when every process has ended. It may be called again.
func (t *Trainer) Close() error {
	t.close()
	t.mu.Lock()
	slots := slices.Collect(maps.Values(t.slots))
	t.mu.Unlock()

	var all sync.WaitGroup
	for _, s := range slots {
		all.Go(func() {
			s.turn <- struct{}{}
			s.retire()
			<-s.turn
		})
	}
	all.Wait()
	return nil
}

func (t *Trainer) slot(number int) *slot {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.slots[number] == nil {
		t.slots[number] = &slot{turn: make(chan struct{}, 1)}
	}
	return t.slots[number]
}

// use calls work with a live process of the trial's slot, whose output meanwhile goes to the trial's log.
func (t *Trainer) use(ctx context.Context, trial *sdk.Trial, work func(context.Context, *instance) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(t.closed, func() { cancel(errClosed) })()

	s := t.slot(trial.Slot)
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
	}
	if t.closed.Err() != nil {
		return errClosed
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	log, err := process.OpenLog(trial.Dir)
	if err != nil {
		return fmt.Errorf("%w: %w", sdk.ErrInterrupted, err) // which is no fault of the trial's
	}
	defer log.Close()

	if s.instance == nil || !s.instance.ready() {
		trial.Queued()
		s.retire()
		if s.instance, err = start(ctx, t.config, trial.Slot, log); err != nil {
			return err
		}
		trial.Started(time.Now())
	}
	s.instance.output.sendTo(log)
	s.instance.process.Occupy(trial.Dir)
	err = work(ctx, s.instance)
	if err == nil || errors.Is(err, sdk.ErrStopped) {
		s.instance.process.Occupy("")
		s.instance.output.detach()
		return err
	}
	// A failure can leave memory taken or a GPU unusable, which would fail later trials too.
	s.retire()
	if errors.Is(err, sdk.ErrInterrupted) || errors.Is(err, sdk.ErrUnreadable) {
		return err
	}
	return log.Explain(err)
}

func (s *slot) retire() {
	if s.instance != nil {
		s.instance.close()
		s.instance = nil
	}
}
