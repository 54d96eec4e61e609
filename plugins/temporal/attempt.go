package temporal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	sdktemporal "go.temporal.io/sdk/temporal"

	"github.com/foretune/foretune/internal/signpost"
	"github.com/foretune/foretune/sdk"
)

// staleBeats is how long a worker may be silent before its trial's clock is
// paused, so that a trial doesn't reach its time limit on a worker that is dead.
const staleBeats = int(slowBeat/beat) + 1

var errGarbled = errors.New("the worker's result is unreadable")

// An attempt is the tuner's view of one workflow.
type attempt struct {
	*Trainer
	trial *sdk.Trial
	run   client.WorkflowRun
	stop  context.CancelCauseFunc // ends the context that follow was given
	begun time.Time

	last     status        // the last one relayed
	seq      int           // of the last report relayed
	relayed  map[int]bool  // under summary: mean, by Seq; no fold may be missing, even if a heartbeat left it out
	silent   int           // beats in a row in which the server answered and the worker did not
	patience time.Duration // how long such a silence may last
	pause    atomic.Int64  // until the worker's next heartbeat, beyond the usual
	lost     bool
	suspect  string // the worker that must not run it
}

// follow relays the workflow's progress until it closes, and returns its result.
// When ctx ends it cancels the workflow, and waits a little longer.
func (a *attempt) follow(ctx context.Context) (status, error) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()

	var result []byte
	closed := make(chan error, 1)
	helpers.Go(func() { closed <- a.await(ending, &result) })
	helpers.Go(func() {
		select {
		case <-ctx.Done():
			wait := endTimeout
			if errors.Is(context.Cause(ctx), sdk.ErrStopped) { // which must be charged for all that it has run
				wait += time.Duration(a.pause.Load())
			}
			defer time.AfterFunc(wait, cancel).Stop()
			a.cancel(ending, context.Cause(ctx))
			<-ending.Done()
		case <-ending.Done():
		}
	})

	for beats := time.Tick(beat); ; {
		select {
		case <-beats:
			a.look(ending)
		case err := <-closed:
			if err != nil {
				return status{}, err
			}
			s, err := decodeStatus(result)
			if err != nil {
				return s, fmt.Errorf("%w: %w", errGarbled, err)
			}
			if !s.Declined {
				a.relay(s)
				a.backdate(s.Usage)
			}
			return s, nil
		}
	}
}

// await waits for the workflow to close, through any outage.
func (a *attempt) await(ctx context.Context, result *[]byte) error {
	for {
		err := a.run.Get(ctx, result)
		if failure, ok := errors.AsType[*sdktemporal.ApplicationError](err); ok && failure.Type() == noResult {
			return failure.Details(result)
		}
		if answered(err) || !sleep(ctx, beat) {
			return err
		}
	}
}

// cancel asks the worker to end the trial, and says why.
func (a *attempt) cancel(ctx context.Context, cause error) {
	options := client.CancelWorkflowOptions{WorkflowID: a.run.GetID(), RunID: a.run.GetRunID(), Reason: cause.Error()}
	err := a.insist(ctx, func(ctx context.Context) error { return a.client.CancelWorkflowWithOptions(ctx, options) })
	if !answered(err) {
		a.log.Warn("the trial could not be cancelled, and may go on running on its worker", "trial", a.trial.Number)
	}
}

// abandon closes the workflow without waiting for its worker. A worker that is still there learns of it at its next beat.
func (a *attempt) abandon(ctx context.Context, reason string) bool {
	return nil == a.call(ctx, func(ctx context.Context) error {
		return a.client.TerminateWorkflow(ctx, a.run.GetID(), a.run.GetRunID(), reason)
	})
}

// look reads the state of the workflow's activity, once a beat.
func (a *attempt) look(ctx context.Context) {
	var pending []*workflowpb.PendingActivityInfo
	err := a.call(ctx, func(ctx context.Context) error {
		description, err := a.client.DescribeWorkflow(ctx, a.run.GetID(), a.run.GetRunID())
		if err == nil {
			pending = description.RawResponse.GetPendingActivities()
		}
		return err
	})
	switch {
	case err != nil: // an outage, which says nothing about the worker
		a.silent = 0
		a.trial.Queued()
	case len(pending) == 0: // the workflow is starting or closing
	case pending[0].GetState() != enums.PENDING_ACTIVITY_STATE_SCHEDULED:
		a.listen(ctx, pending[0])
	case pending[0].GetActivityId() != a.queue:
		a.abandon(ctx, "the study's space was edited, so the trial goes to other workers")
	case time.Since(a.begun) > firstReminder && a.suspect == "":
		a.missWorker()
	}
}

// listen relays a running activity's heartbeat if it is new, and abandons a worker that has long sent none.
func (a *attempt) listen(ctx context.Context, activity *workflowpb.PendingActivityInfo) {
	a.seenWorker()
	var data []byte
	if converter.GetDefaultDataConverter().FromPayloads(activity.GetHeartbeatDetails(), &data) == nil {
		if s, err := decodeStatus(data); err == nil && s.Beat != a.last.Beat {
			a.pause.Store(int64(max(s.Pause-slowBeat, 0)))
			a.silent, a.patience = -int(time.Duration(a.pause.Load())/beat), a.config.LostAfter
			a.roster.note(s.Worker, func(w *standing) { w.seen = time.Now() })
			a.relay(s)
			if s.Running {
				a.backdate(s.Usage)
			} else {
				a.trial.Queued()
			}
			return
		}
	}
	if a.silent++; a.silent == staleBeats {
		a.trial.Queued()
	}
	if time.Duration(a.silent)*beat >= a.patience && !a.lost {
		a.lost = a.abandon(ctx, "the worker was lost")
	}
}

// relay tells the trial what is new in a status. It goes on after a stop:
// the rest has been paid for, and may be all of the trial.
func (a *attempt) relay(s status) {
	if s.Worker != a.last.Worker {
		a.signpost(s)
	}
	if s.Finished {
		_ = a.trial.Send(sdk.Event{Kind: sdk.EventFinished})
	}
	if s.Retracted != a.last.Retracted {
		_ = a.trial.Send(sdk.Event{Kind: sdk.EventRetract})
	}
	if a.trial.Summary == "mean" && slices.ContainsFunc(s.Reports, func(p report) bool { return p.Seq < a.seq && !a.relayed[p.Seq] }) {
		a.seq = 0
	}
	for _, point := range s.Reports {
		if point.Seq > a.seq {
			if a.seq = point.Seq; a.trial.Summary == "mean" {
				a.relayed[point.Seq] = true
			}
			a.backdate(point.Usage)
			if err := a.trial.Report(point.Step, point.Loss); err != nil {
				a.stop(err)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Metrics)) {
		if old, known := a.last.Metrics[name]; !known || math.Float64bits(old) != math.Float64bits(s.Metrics[name]) {
			a.trial.SetMetric(name, s.Metrics[name])
		}
	}
	a.last = s
}

// backdate sets the trial's clock and cost to the worker's, however long ago the worker read them.
func (a *attempt) backdate(u usage) {
	if u.HasCost {
		a.trial.SetCost(u.Cost)
	}
	a.trial.Started(time.Now().Add(-u.Elapsed))
}

// signpost says in the trial's folder here where its real folder is.
func (a *attempt) signpost(s status) {
	if a.trial.Dir == "" || s.Dir == "" {
		return
	}
	if err := signpost.Write(a.trial.Dir, s.Worker, s.Dir); err != nil {
		a.log.Warn("cannot note where the trial runs", "trial", a.trial.Number, "error", err)
	}
}
