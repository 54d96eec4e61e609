package temporal

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"strings"
	"time"

	sdktemporal "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/searchspace"
)

const (
	workflowName = "foretune-trial"
	activityName = "train"
	// noResult is the type of a workflow's error whose details are a status.
	noResult = "no-result"
	// forever stands in for no time limit, since Temporal requires one.
	forever = 10 * 365 * 24 * time.Hour
)

// A request is all that a worker learns of a trial. It names no command and no path.
type request struct {
	ID        string
	Number    int
	Seed      int64
	Steps     int
	StoppedAt int
	Params    searchspace.Params
	Timeout   time.Duration
	Summary   string
	Maximize  bool
	Avoid     string            // a worker that must leave it to another
	Retired   []string          // workers that must take no more trials
	Inputs    map[string]string // [Config.Inputs], by the digests of their names
}

// runTrial is the workflow: one attempt at a trial, on one worker of the queue. If it completes, or
// fails with noResult, it holds the worker's last status. If it ends in any other way, the tuner starts another.
//
// There is no heartbeat timeout. The server would apply it on coming back from an outage of its
// own, and end every trial that was running. The tuner judges instead whether a worker is lost.
func runTrial(ctx workflow.Context, queue string, trial request) (result []byte, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:           queue,
		ActivityID:          queue, // tells a resumed tuner which workers the trial is waiting for
		StartToCloseTimeout: forever,
		WaitForCancellation: true,
		RetryPolicy:         &sdktemporal.RetryPolicy{MaximumAttempts: 1},
	})
	err = workflow.ExecuteActivity(ctx, activityName, trial).Get(ctx, &result)
	// These are no lasting result, since the trial may be sent again: to another worker, or to be read under new settings.
	if s, _ := decodeStatus(result); err == nil && (s.Unreadable || s.Declined) {
		return nil, sdktemporal.NewNonRetryableApplicationError("the trial gave no result", noResult, nil, result)
	}
	return result, err
}

// A status is what a worker knows of a trial. Each heartbeat holds one, and so does the result.
// It holds no dates, so the machines' clocks need not agree.
type status struct {
	Worker    string        // host and process
	Dir       string        // on the worker; only ever shown
	Pause     time.Duration // until the next heartbeat
	Beat      int           // tells one heartbeat from the next
	Running   bool          // false while the worker's own trainer waits in a queue
	Usage     usage
	Metrics   map[string]float64
	Reports   []report
	Retracted int // the Seq of the last report that was taken back

	// The result alone has these.
	Loss       float64
	Error      string // the trainer's own, if not empty
	Finished   bool   // it ran to its own end
	Declined   bool   // the worker did not run it
	Unreadable bool   // Error is an [sdk.ErrUnreadable]
	Cause      string // the text of the cause that ended the trial from outside, if one did
}

// usage is what a trial has spent so far.
type usage struct {
	Elapsed time.Duration
	Cost    float64
	HasCost bool
}

// A report is one point of a curve. Seq counts a trial's reports from 1.
type report struct {
	Seq, Step int
	Loss      float64
	Usage     usage
}

// outcome turns a result back into what the trainer returned.
func (s status) outcome() (float64, error) {
	switch {
	case s.Cause != "":
		return s.Loss, causeNamed(s.Cause)
	case s.Unreadable:
		return s.Loss, fmt.Errorf("on worker %s: %w%s", s.Worker, sdk.ErrUnreadable, strings.TrimPrefix(s.Error, sdk.ErrUnreadable.Error()))
	case s.Error != "":
		return s.Loss, errors.New("on worker " + s.Worker + ": " + s.Error)
	}
	return s.Loss, nil
}

// causeNamed returns the cause with the given text. Any unknown reason to end a trial is an interrupt.
func causeNamed(text string) error {
	for _, cause := range []error{sdk.ErrStopped, sdk.ErrTimeLimit} {
		if text == cause.Error() {
			return cause
		}
	}
	return sdk.ErrInterrupted
}

// encode uses gob, which unlike JSON carries NaN and infinity.
func (s status) encode() []byte {
	var data bytes.Buffer
	_ = gob.NewEncoder(&data).Encode(s) // only an unsupported type can fail
	return data.Bytes()
}

func decodeStatus(data []byte) (s status, err error) {
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&s)
	return s, err
}
