package tuner

import (
	"maps"
	"time"

	"github.com/foretune/foretune/internal/study"
	"github.com/foretune/foretune/searchspace"
)

// A State says how far a trial has come.
type State string

// The states of a trial.
const (
	Running  State = "running"  // it has no result yet; see also [Trial.Interrupted]
	Complete State = "complete" // also a diverged trial, whose loss is NaN or infinite
	Stopped  State = "stopped"  // ended early at the tuner's request, which may come back to it
	Failed   State = "failed"
)

// A Trial is the record of one training run. Losses are as the trainer gave them, whatever the goal.
// Its map and slice may be shared, and must not be changed.
type Trial struct {
	Number int    // counts from 1, in order of starting
	ID     string // unique across studies; empty if Added
	Study  string // the same for all the trials of one [Result]: its folder, or a random label
	State  State
	Params searchspace.Params
	Seed   int64
	Slot   int
	Steps  int    // how many a full run of it has, by [Config.Steps] or [Config.StepsFrom]; else 0
	Dir    string // its own folder; empty if Added, or if the study keeps no folder

	StoppedAt int // the step at which it had been stopped before its latest run; 0 if it has not been returned to

	Loss    float64            // while it runs, its last report; NaN if it has none, or has failed
	Reports []Report           // by rising step
	Metrics map[string]float64 // its extra metrics
	Error   string             // why it, or a return to it, failed; or, while it is Interrupted, why its loss could not be read

	Cost     float64   // what the trainer said it cost, else its seconds; over all its runs
	Share    float64   // what it was charged of [Budget.Trials]: 1 for all its steps, and more if it repeated some; 0 if Added
	Started  time.Time // its latest run; after any queue, once it has finished
	Finished time.Time // zero while Running

	Added       bool // it came from [Study.Add], and spent no budget
	Interrupted bool // it is Running, but nothing is training it; a resume runs it again
	Outside     bool // its configuration is not in today's space
	Eligible    bool // it could be the best: Complete, finite, not Outside, and within the bounds
}

// publish returns a copy of a trial that later events leave alone.
func publish(s *study.State, t *study.Trial, withReports bool) Trial {
	trial := Trial{
		Number: t.Number, ID: t.ID, Study: s.Name, State: State(t.State), Params: t.Params, Seed: t.Seed, Slot: t.Slot, Steps: t.Steps, StoppedAt: t.StoppedAt(),
		Loss: t.Loss, Metrics: t.Metrics, Error: t.Error, Cost: t.Cost, Share: t.Share, Started: t.Started, Finished: t.Finished,
		Added: t.Added, Interrupted: t.Interrupted, Outside: t.Outside, Eligible: t.Eligible,
	}
	if !t.Added {
		trial.Dir = trialDir(s.Dir, t.Number)
	}
	if trial.State == Running {
		trial.Metrics = maps.Clone(t.Metrics)
	}
	if withReports && len(t.Reports) > 0 {
		trial.Reports = make([]Report, len(t.Reports))
		for i, r := range t.Reports {
			trial.Reports[i] = Report(r)
		}
	}
	return trial
}

// Metric returns an extra metric as a bound finds it: case, and whether words are joined by a space, _, -, / or ., don't matter.
func (t *Trial) Metric(name string) (value float64, given bool) { return study.Metric(t.Metrics, name) }

// A Report is a trial's loss after a step, counted from 1.
type Report struct {
	Step int
	Loss float64
}

// An Outcome is what a trial has come to, for [Study.Report], [Study.Tell] and [Study.Add].
type Outcome struct {
	Loss    *float64           // NaN or infinite is a diverged run; in a Tell, nil means the last report
	Cost    *float64           // the trial's total so far; nil means the last one given, else its seconds
	Metrics map[string]float64 // extra metrics; the last value of each name is kept
	Err     error              // fails the trial; Report ignores it
	// Curve, for Add alone, is the loss after each step. With it, an Err of [sdk.ErrStopped] adds a trial that ended early.
	Curve []float64
}

// An Event tells [Config.Progress] of a change in one trial.
type Event struct {
	Kind   EventKind
	Trial  Trial  // without its Reports while it is Running
	Report Report // of a TrialReported event
	Best   *Trial // the best trial so far, or nil
	Spent  Spent
}

// An EventKind says what happened to a trial.
type EventKind int

// The kinds of [Event].
const (
	TrialStarted  EventKind = iota + 1 // also when an interrupted or a stopped trial runs again
	TrialReported                      // see [Event.Report]
	TrialFinished                      // it has a result, which is safe on disk; also for an added one
	TrialInterrupted
)
