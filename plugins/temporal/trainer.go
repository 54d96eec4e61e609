package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/foretune/foretune/sdk"
)

const (
	// maxLosses is how many workers may be lost under one trial before it fails. It is probably what kills them.
	maxLosses = 5
	// firstSilence is how long a trial's first heartbeat is waited for. An overloaded server can record that a worker has
	// taken a trial, and time out before handing it over. The wait doubles at each loss, in case the worker is only slow.
	firstSilence = 3 * beat
	// maxStarting trials are sent at once. A burst then waits its turn here, and the first of it run at once,
	// where on the server all of it would wait for the whole, long enough for such hand-overs to time out.
	maxStarting = 4
	// endTimeout bounds the wait for a cancelled trial's last status. Its worker goes on ending it regardless.
	endTimeout = 10 * time.Second
	// The first word of a missing worker comes soon enough to catch a typing mistake, and the next ones don't flood a log.
	firstReminder, nextReminder = 5 * time.Second, time.Minute
)

// A Trainer sends each trial to one of the study's workers. It is an [sdk.Trainer] and an [sdk.Abandoner].
type Trainer struct {
	connection
	config    Config
	workflows sdkworker.Worker
	starting  chan struct{} // holds a token for each trial that is being sent

	roster roster

	mu       sync.Mutex
	failures map[string]int // by a trial's ID, how many of its runs have given a failure; each further one is a new workflow
	reminder time.Time      // no word of a missing worker before this
}

// Dial connects to the server; ctx bounds that alone. No worker need be there yet. Close the trainer when the study ends.
func Dial(ctx context.Context, config Config) (*Trainer, error) {
	if config.LostAfter = cmp.Or(config.LostAfter, defaultLostAfter); config.LostAfter < minLostAfter {
		return nil, fmt.Errorf("a worker can't be taken for lost after %v of silence: allow at least %v", config.LostAfter, minLostAfter)
	}
	conn, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	workflows := sdkworker.New(conn.client, config.tunerQueue(), sdkworker.Options{
		LocalActivityWorkerOnly:          true,
		MaxConcurrentWorkflowTaskPollers: pollers,
	})
	workflows.RegisterWorkflowWithOptions(runTrial, workflow.RegisterOptions{Name: workflowName})
	if err := workflows.Start(); err != nil {
		conn.client.Close()
		return nil, fmt.Errorf("starting Temporal's workflows: %w", err)
	}
	return &Trainer{connection: conn, config: config, workflows: workflows, starting: make(chan struct{}, maxStarting), failures: map[string]int{}}, nil
}

// Close disconnects from the server. Call it after every Train has returned.
func (t *Trainer) Close() error {
	t.workflows.Stop()
	t.client.Close()
	return nil
}

// Train runs the trial on a worker, and relays what it reports. It waits for as long as there is no worker
// or no server, and that time is not charged. A trial whose worker leaves or is lost starts again on another.
// So does one that fails on a worker whose last trial did not work either; a worker that proves broken is taken out of use.
//
// A trial is known by its ID, its parameters and the step at which it was stopped. If an earlier process sent it, Train picks up its run or its result.
func (t *Trainer) Train(ctx context.Context, trial *sdk.Trial) (float64, error) {
	if trial.ID == "" {
		return 0, fmt.Errorf("trial %d has no ID, by which to tell it from other trials on the server", trial.Number)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var suspect *status // a failure that another worker is to check
	for losses := 0; ctx.Err() == nil; {
		trial.Queued()
		avoid := cmp.Or(suspect, &status{}).Worker
		run, err := t.start(ctx, trial, avoid)
		if err != nil {
			return 0, cmp.Or(context.Cause(ctx), fmt.Errorf("sending trial %d to Temporal: %w", trial.Number, err))
		}
		a := attempt{Trainer: t, trial: trial, run: run, stop: stop, begun: time.Now(), relayed: map[int]bool{}, suspect: avoid, patience: min(firstSilence<<losses, t.config.LostAfter)}
		result, err := a.follow(ctx)
		switch {
		case err == nil && result.Declined:
			if suspect != nil && !t.hasOther(ctx, avoid) {
				return suspect.outcome()
			}
		case err == nil:
			if result.Error != "" && !result.Unreadable || result.Cause == sdk.ErrTimeLimit.Error() {
				t.mu.Lock()
				t.failures[trial.ID]++
				t.mu.Unlock()
			}
			if !t.doubts(ctx, result, suspect) || ctx.Err() != nil {
				return result.outcome()
			}
			suspect = &result
			_ = trial.Send(sdk.Event{Kind: sdk.EventRetract})
			t.log.Info("the trial failed on a worker that may be broken, so another tries it", "trial", trial.Number, "worker", result.Worker)
		case ctx.Err() != nil:
		case a.lost:
			if losses++; losses == maxLosses {
				return 0, fmt.Errorf("%d workers were lost while running this trial; it may be using up their memory", losses)
			}
			if a.last.Worker == "" {
				t.log.Info("no worker answered for the trial, so it is sent again", "trial", trial.Number)
			} else {
				t.log.Warn("a worker was lost; its trial moves to another", "trial", trial.Number, "worker", a.last.Worker)
			}
		case errors.Is(err, errGarbled):
			return 0, err
		default:
			t.log.Info("the trial was interrupted on its worker, and runs again", "trial", trial.Number)
			t.log.Debug("its workflow ended", "trial", trial.Number, "error", err)
			sleep(ctx, beat) // never spin, whatever keeps ending it
		}
	}
	return 0, context.Cause(ctx)
}

// Abandon ends a trial that an earlier process sent, if it is still running. Its worker hears at its next beat.
func (t *Trainer) Abandon(ctx context.Context, trial *sdk.Trial) error {
	err := t.call(ctx, func(ctx context.Context) error {
		return t.client.TerminateWorkflow(ctx, t.workflowID(trial), "", "nothing will resume the trial")
	})
	if gone(err) {
		return nil
	}
	return err
}

// workflowID does not depend on the version or the space, so that a trial can still be found after an edit of them.
func (t *Trainer) workflowID(trial *sdk.Trial) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	id := fmt.Sprintf("%s-%d-%s", t.config.tunerQueue(), trial.Number, digest(trial.ID, trial.Params.String()))
	if trial.StoppedAt > 0 { // each return is from a later step
		id += fmt.Sprint("-from-", trial.StoppedAt)
	}
	return id + strings.Repeat("+", t.failures[trial.ID])
}

// start finds the trial's running or completed workflow, or else starts one.
func (t *Trainer) start(ctx context.Context, trial *sdk.Trial, avoid string) (run client.WorkflowRun, err error) {
	select {
	case t.starting <- struct{}{}:
		defer func() { <-t.starting }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	options := client.StartWorkflowOptions{
		ID:                       t.workflowID(trial),
		TaskQueue:                t.config.tunerQueue(),
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		WorkflowIDReusePolicy:    enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY,
		EnableEagerStart:         true, // the workflow runs here, so skip a trip through its queue
	}
	inputs := map[string]string{}
	for name, value := range t.config.Inputs {
		inputs[digest(name)] = value
	}
	err = t.insist(ctx, func(ctx context.Context) (err error) {
		run, err = t.client.ExecuteWorkflow(ctx, options, workflowName, t.queue,
			request{trial.ID, trial.Number, trial.Seed, trial.Steps, trial.StoppedAt, trial.Params, t.config.Timeout, trial.Summary, trial.Maximize, avoid, t.roster.retired(), inputs})
		return err
	})
	return run, err
}

// seenWorker puts off the next word of a missing worker: trials that wait for a busy one need none.
func (t *Trainer) seenWorker() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reminder = time.Now().Add(firstReminder)
}

// missWorker says, now and then, that no worker is taking trials.
func (t *Trainer) missWorker() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Now().After(t.reminder) {
		t.reminder = time.Now().Add(nextReminder)
		t.log.Warn("no worker is taking this study's trials; start one with `foretune worker` (or temporal.Serve) "+
			"on the same study, and check that it names this queue", "queue", t.queue)
	}
}
