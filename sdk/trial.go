package sdk

import (
	"time"

	"github.com/foretune/foretune/searchspace"
)

// A Trial is one training run of one configuration. Its methods are safe for concurrent use.
type Trial struct {
	Params searchspace.Params
	Number int    // counts from 1 within the study
	ID     string // unique across studies, and the same after a resume
	Slot   int    // counts from 0; no two running trials share one
	Seed   int64  // for the trainer's own randomness; the same after a resume, and below 2³¹
	Steps  int    // how many steps a full trial reports, or 0 if the study doesn't say
	Dir    string // the trial's own folder, the same after a resume; empty if the study keeps no folder

	// StoppedAt is 0, unless the tuner stopped the trial at that step and has now come back to it. The trainer may
	// go on from a checkpoint in Dir, or start over.
	StoppedAt int

	// Summary and Maximize say how the study takes a loss from the reports, for a trainer that reads another's values.
	Summary  string // "last", "best" or "mean"; empty means "last"
	Maximize bool

	// Listener receives what the methods below are told, and its answer to a report is Report's.
	// Whoever runs the trial sets it, and it must be safe for concurrent use. Nil discards everything.
	Listener func(Event) error
}

// An Event is one call of a [Trial] method, as data, so that it can cross to another process.
type Event struct {
	Kind  EventKind
	Step  int       // of a report
	Name  string    // of a metric
	Value float64   // a report's loss, a metric's value, or the cost
	Time  time.Time // of a start
}

// An EventKind names the [Trial] method that an [Event] stands for.
type EventKind int

// The kinds of [Event].
const (
	EventReport EventKind = iota + 1
	EventMetric
	EventCost
	EventQueued
	EventStarted
	// EventRetract takes back the reports so far, which have turned out to be of something else. Use [Trial.Send].
	EventRetract
	// EventFinished says that the training has run to its own end, so that no stop applies, even one that was asked for. Use [Trial.Send].
	EventFinished
)

// Report records the loss after a step, counted from 1. It returns [ErrStopped] when the tuner
// wants the trial to end; the trainer should then return that error.
func (t *Trial) Report(step int, loss float64) error {
	return t.Send(Event{Kind: EventReport, Step: step, Value: loss})
}

// SetMetric records an extra metric, such as latency or model size. The last value of each name is kept;
// if the study takes a trial's best report, it is the value that was set with that report, just before or just after.
func (t *Trial) SetMetric(name string, value float64) {
	_ = t.Send(Event{Kind: EventMetric, Name: name, Value: value})
}

// SetCost records the trial's total cost so far, in any unit. Without it, the cost is in seconds.
func (t *Trial) SetCost(cost float64) {
	_ = t.Send(Event{Kind: EventCost, Value: cost})
}

// Queued says that the trial is waiting for a machine. Until [Trial.Started],
// time counts neither as its cost nor against its time limit.
func (t *Trial) Queued() {
	_ = t.Send(Event{Kind: EventQueued})
}

// Started says when the trial really began. Its cost in seconds and its time limit count from then.
func (t *Trial) Started(at time.Time) {
	_ = t.Send(Event{Kind: EventStarted, Time: at})
}

// Send hands an event to the listener. It is for trainers that relay events from another process.
func (t *Trial) Send(event Event) error {
	if t.Listener == nil {
		return nil
	}
	return t.Listener(event)
}
