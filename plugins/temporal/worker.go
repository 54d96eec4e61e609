package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	sdktemporal "go.temporal.io/sdk/temporal"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/foretune/foretune/internal/beststep"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/sdk"
)

const (
	// leaveTimeout bounds a leaving worker's wait for its trainer, which may be writing a checkpoint.
	leaveTimeout = 5 * time.Minute
	// settleTime is how long a failure is held back. The signal that ends a worker
	// often reaches its trainer first, and that is no failure of the trial.
	settleTime = 200 * time.Millisecond
	// probeInterval is how soon an idle worker notices an outage, which its polls keep to themselves.
	probeInterval = 10 * time.Second
)

// errMoved ends a trial that the tuner has given to another worker.
var errMoved = fmt.Errorf("the trial has moved: %w", sdk.ErrInterrupted)

var errRetired = errors.New("the tuner has taken this worker out of use, as trials that fail here work on others; see their logs, mend it and start it again")

// Serve makes trainer a worker: it takes the study's trials, config.Slots at a time, until ctx ends.
// It then interrupts the running ones, which move to other workers, and returns nil. It returns an
// error if the worker proves broken, or its trainer returns [sdk.ErrInterrupted] by itself.
//
// The trainer sees the worker's own slots and folders. Once connected, a worker outlasts any outage of the server.
func Serve(ctx context.Context, trainer sdk.Trainer, config Config) error {
	if config.Slots < 0 {
		return fmt.Errorf("temporal: Config.Slots is %d; give the number of trials to run at once", config.Slots)
	}
	conn, err := connect(ctx, config)
	if err != nil {
		return err
	}
	defer conn.client.Close()
	if checker, ok := trainer.(sdk.Checker); ok {
		if err := checker.Check(ctx, config.Space); err != nil {
			return err
		}
	}

	serving, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	w := newWorker(conn, trainer, config)
	w.leave = leave
	poller := sdkworker.New(conn.client, conn.queue, sdkworker.Options{
		Identity:                           identityPrefix + w.name,
		MaxConcurrentActivityExecutionSize: cap(w.slots),
		MaxConcurrentActivityTaskPollers:   min(cap(w.slots), pollers),
		DisableWorkflowWorker:              true,
		WorkerStopTimeout:                  leaveTimeout,
		OnFatalError:                       func(err error) { leave(fmt.Errorf("the Temporal server turned the worker away: %w", err)) },
	})
	poller.RegisterActivityWithOptions(func(task context.Context, trial request) ([]byte, error) {
		w.attend(serving, activity.GetInfo(task), trial)
		return nil, activity.ErrResultPending
	}, activity.RegisterOptions{Name: activityName})

	if err := poller.Start(); err != nil {
		return fmt.Errorf("starting the Temporal worker: %w", err)
	}
	defer poller.Stop()

	w.log.Info("waiting for trials", "queue", conn.queue, "slots", cap(w.slots))
	for sleep(serving, probeInterval) {
		_ = w.call(serving, w.probe) // call logs an outage
	}
	if ctx.Err() == nil {
		return context.Cause(serving)
	}
	return nil
}

type worker struct {
	connection
	trainer sdk.Trainer
	config  Config
	name    string
	leave   func(error) // ends Serve with that error
	slots   chan int    // the free ones
	running sync.Map    // a trial's ID to a channel that closes when the trial ends
}

func newWorker(conn connection, trainer sdk.Trainer, config Config) *worker {
	host, _ := os.Hostname()
	w := &worker{connection: conn, trainer: trainer, config: config, leave: func(error) {},
		name: fmt.Sprintf("%d@%s", os.Getpid(), host), slots: make(chan int, max(config.Slots, 1))}
	for slot := range cap(w.slots) {
		w.slots <- slot
	}
	return w
}

// attend runs one trial, sends its heartbeats and delivers its result.
//
// It calls the server itself. The Temporal SDK's own calls would cancel the
// trial at the first failed heartbeat, and drop a result during an outage.
func (w *worker) attend(ctx context.Context, task activity.Info, trial request) {
	if unfit := w.unfit(trial); unfit != nil || trial.Avoid == w.name {
		if unfit != nil {
			w.leave(unfit)
		}
		w.deliver(ctx, task, trial, status{Worker: w.name, Declined: true}, nil)
		sleep(ctx, declinePause)
		return
	}
	r := w.newRecorder(ctx, trial)
	defer r.cancel(nil)

	beating, silence := context.WithCancel(context.WithoutCancel(ctx))
	pace := beat
	if trial.Steps == 0 {
		pace = slowBeat
	}
	var heart sync.WaitGroup
	heart.Go(func() { w.heartbeats(beating, pace, task, r) })
	result, err := w.run(r, trial)
	silence()
	heart.Wait()

	if !errors.Is(err, errMoved) {
		w.deliver(ctx, task, trial, result, err)
	}
}

// unfit says why this worker must take none of a tuner's trials, if it must not.
func (w *worker) unfit(trial request) error {
	if slices.Contains(trial.Retired, w.name) {
		return errRetired
	}
	for name, own := range w.config.Inputs {
		if tuners, known := trial.Inputs[digest(name)]; known && tuners != own {
			return fmt.Errorf("%s was not the same as the tuner's when this worker started; make them the same, and start it again", name)
		}
	}
	return nil
}

func (w *worker) deliver(ctx context.Context, task activity.Info, trial request, result status, err error) {
	delivering, cancel := outlast(ctx, callTimeout)
	defer cancel()
	if err := w.insist(delivering, func(ctx context.Context) error {
		return ofToken(w.client.CompleteActivity(ctx, task.TaskToken, result.encode(), err))
	}); err != nil {
		w.log.Warn("the trial's result was not delivered", "trial", trial.Number, "error", err)
	}
}

// newRecorder returns the recorder of a trial that is interrupted when ctx ends.
func (w *worker) newRecorder(ctx context.Context, trial request) *recorder {
	r := &recorder{limit: trial.Timeout, status: status{Worker: w.name}}
	if trial.Summary == "best" {
		r.best = &beststep.Metrics{Maximize: trial.Maximize}
	}
	r.ctx, r.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { r.cancel(sdk.ErrInterrupted) })
	context.AfterFunc(r.ctx, func() { stop() })
	if w.config.Dir != "" {
		r.status.Dir = filepath.Join(w.config.Dir, fmt.Sprintf("%d-%s", trial.Number, digest(trial.ID)))
	}
	return r
}

// heartbeats sends the trial's status until ctx ends, and ends the trial when the answer says so.
func (w *worker) heartbeats(ctx context.Context, pace time.Duration, task activity.Info, r *recorder) {
	begun := time.Now()
	for pause := beat; sleep(ctx, pause); { // the tuner is impatient for the first
		s := r.heartbeat()
		pause = paceAt(time.Since(begun), pace)
		s.Pause = pause
		status := s.encode()
		// Insisting on this one status keeps reports from growing old unsent.
		err := w.insist(ctx, func(ctx context.Context) error {
			err := w.client.RecordActivityHeartbeat(ctx, task.TaskToken, status)
			if sdktemporal.IsCanceledError(err) && r.ctx.Err() == nil {
				return w.obey(ctx, task, r)
			}
			return ofToken(err)
		})
		if gone(err) {
			r.cancel(errMoved)
			return
		}
	}
}

// paceAt returns the time between the heartbeats of a trial of some age.
func paceAt(age, fastest time.Duration) time.Duration {
	return min(max(age/ageBeats, fastest), maxBeat)
}

// obey ends a cancelled trial with the tuner's reason, which only the workflow's history holds.
func (w *worker) obey(ctx context.Context, task activity.Info, r *recorder) error {
	var reason string
	run := task.WorkflowExecution
	for history := w.client.GetWorkflowHistory(ctx, run.ID, run.RunID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); history.HasNext(); {
		event, err := history.Next()
		if err != nil {
			return err
		}
		reason = cmp.Or(reason, event.GetWorkflowExecutionCancelRequestedEventAttributes().GetCause())
	}
	r.cancel(causeNamed(reason))
	return nil
}

// run returns a trial's result, or an error if it was interrupted and so must run again.
func (w *worker) run(r *recorder, trial request) (status, error) {
	loss, err := w.train(r, trial)
	result := r.result()
	if err != nil {
		sleep(r.ctx, settleTime)
	}
	// The loss of a trainer that was cut short may be of a half-trained model. Only the last step shows that it is not.
	whole := result.Finished || trial.Steps > 0 && slices.ContainsFunc(result.Reports, func(p report) bool { return p.Step >= trial.Steps })
	switch cause := context.Cause(r.ctx); {
	case err == nil && (cause == nil || whole || errors.Is(cause, sdk.ErrStopped)):
		result.Finished = result.Finished || cause == nil
	case cause == nil && errors.Is(err, sdk.ErrInterrupted): // a fault of this worker's own, such as a full disk
		w.leave(err)
		return result, err
	case errors.Is(cause, sdk.ErrInterrupted):
		w.log.Info("trial interrupted", "trial", trial.Number)
		return result, cause
	case errors.Is(cause, sdk.ErrStopped), errors.Is(cause, sdk.ErrTimeLimit):
		result.Cause, err = cause.Error(), cause
	default:
		err = cmp.Or(cause, err)
		result.Error = text.Abridge(cmp.Or(err.Error(), "the trainer failed"), maxError)
		result.Unreadable = errors.Is(err, sdk.ErrUnreadable)
	}
	result.Loss = loss
	if err != nil {
		w.log.Info("trial ended", "trial", trial.Number, "cause", err)
	} else {
		w.log.Info("trial complete", "trial", trial.Number, "loss", loss)
	}
	return result, nil
}

// train calls the trainer, in a slot and a folder of this worker, with values that lie in this worker's space.
func (w *worker) train(r *recorder, from request) (loss float64, err error) {
	trial := &sdk.Trial{Number: from.Number, ID: from.ID, Seed: from.Seed, Steps: from.Steps, StoppedAt: from.StoppedAt, Dir: r.status.Dir,
		Summary: from.Summary, Maximize: from.Maximize, Listener: r.listen}
	if trial.Params, err = w.config.Space.Params(from.Params.Map()); err != nil {
		return 0, fmt.Errorf("refused values outside the worker's space: %w", err)
	}
	defer w.claim(from.ID)()
	trial.Slot = <-w.slots
	defer func() { w.slots <- trial.Slot }()
	if trial.Dir != "" {
		if err := os.MkdirAll(trial.Dir, 0o777); err != nil {
			return 0, fmt.Errorf("%w: %w", sdk.ErrInterrupted, err)
		}
		defer lease(r.ctx, trial.Dir, w.name, func() { r.cancel(errMoved) })()
	}
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}

	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the trainer panicked: %v\n%s", p, debug.Stack())
		}
	}()
	w.log.Info("trial started", "trial", trial.Number, "slot", trial.Slot, "params", trial.Params.String())
	trial.Started(time.Now())
	return w.trainer.Train(r.ctx, trial)
}

// claim waits until no earlier attempt at a trial is using its folder here.
// One may be, if this worker was taken for lost and then got the same trial again.
func (w *worker) claim(id string) (release func()) {
	done := make(chan struct{})
	for {
		earlier, busy := w.running.LoadOrStore(id, done)
		if !busy {
			return func() {
				w.running.Delete(id)
				close(done)
			}
		}
		<-earlier.(chan struct{})
	}
}
