// Package journal keeps a study's events in an append-only file, one checksummed JSON object a line.
// There is one writer, under a lock that the kernel releases, and any number of readers, which never block it.
//
// The format is a promise, described in docs/journal.md. The package knows its syntax; package study knows its meaning.
package journal

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/foretune/foretune/searchspace"
)

// format is the version that this package writes, and the newest that it reads.
// A new field that old readers may ignore does not change it.
const format = 2

// A Kind says what an [Event] records.
type Kind string

// The kinds of [Event].
const (
	header    Kind = "journal"   // gives the format of what follows: the first line, and any at which that rises
	Opened    Kind = "open"      // the study begins or resumes
	Start     Kind = "start"     // a new trial begins
	Restart   Kind = "restart"   // an interrupted trial runs again
	Return    Kind = "return"    // a stopped trial runs again; since format 2
	Report    Kind = "report"    // a trial has taken a step
	Finish    Kind = "finish"    // a trial has its result
	Interrupt Kind = "interrupt" // a trial ends without one
	Add       Kind = "add"       // a result from elsewhere
	Tick      Kind = "tick"      // time has passed
	End       Kind = "end"       // the study has ended, for now
)

// An Event is one line. Each kind uses a few of the fields.
type Event struct {
	Kind   Kind `json:"event"`
	Format int  `json:"format,omitzero"`

	Trial  int                 `json:"trial,omitzero"`
	ID     string              `json:"id,omitzero"`
	Seed   int64               `json:"seed,omitzero"`
	Slot   int                 `json:"slot,omitzero"`
	Params *searchspace.Params `json:"params,omitzero"`
	Probe  bool                `json:"probe,omitzero"` // it starts beside a configuration that has worked

	State   string           `json:"state,omitzero"`
	Step    int              `json:"step,omitzero"`
	Loss    *Float           `json:"loss,omitzero"`
	Curve   []Float          `json:"curve,omitempty"` // of an added result: its loss after each step
	Cost    *Float           `json:"cost,omitzero"`   // only if the trainer gave one
	Seconds float64          `json:"seconds,omitzero"`
	Stop    bool             `json:"stop,omitzero"` // the report was answered with a stop
	Anew    bool             `json:"anew,omitzero"` // the trial's earlier reports are taken back
	Share   float64          `json:"share,omitzero"`
	Wasted  float64          `json:"wasted,omitzero"` // the cost of a run that failed
	Metrics map[string]Float `json:"metrics,omitzero"`
	Error   string           `json:"error,omitzero"`

	Settings *Settings          `json:"settings,omitzero"`
	Space    *searchspace.Space `json:"space,omitzero"`
	Prior    []Prior            `json:"prior,omitzero"`  // nil if unchanged, and empty if there are none any more
	Forget   []int              `json:"forget,omitzero"` // trials that no longer count
	Outside  []int              `json:"outside,omitzero"`
	Held     []string           `json:"held,omitzero"`
	Reason   string             `json:"reason,omitzero"`

	// Reports, which are most of a journal, have neither of these.
	Time    time.Time `json:"time,omitzero"`
	Elapsed float64   `json:"elapsed,omitzero"` // seconds for which the study has been open, over all resumes
}

// Settings are the part of a study's configuration that readers and resumes need. Times are in seconds.
type Settings struct {
	Trials    int                  `json:"trials,omitzero"`
	Cost      float64              `json:"cost,omitzero"`
	Time      float64              `json:"time,omitzero"`
	Seed      int64                `json:"seed"`
	Metric    string               `json:"metric"`
	Goal      string               `json:"goal"`
	Summary   string               `json:"summary"`
	Parallel  int                  `json:"parallel"`
	Steps     int                  `json:"steps,omitzero"`
	StepsFrom string               `json:"steps_from,omitzero"`
	Range     *Bound               `json:"range,omitzero"`
	Timeout   float64              `json:"timeout,omitzero"`
	Strategy  Strategy             `json:"strategy,omitzero"`
	Model     *Model               `json:"model,omitzero"`
	Bounds    map[string]Bound     `json:"bounds,omitempty"`
	Target    *float64             `json:"target,omitzero"`
	MinGain   float64              `json:"min_gain,omitzero"`
	First     []searchspace.Params `json:"first,omitempty"` // whole or in part
	Version   string               `json:"version,omitzero"`
	Trainer   string               `json:"trainer,omitzero"`
	Inputs    map[string]string    `json:"inputs,omitempty"`
}

// A Strategy is the planner's settings.
type Strategy struct {
	Name     string  `json:"name,omitzero"`
	Horizon  int     `json:"horizon,omitzero"`
	Discount float64 `json:"discount,omitzero"`
	Nodes    int     `json:"nodes,omitzero"`
	Effort   float64 `json:"effort,omitzero"`
}

// A Model is a fixed Gaussian process.
type Model struct {
	Kernel      string  `json:"kernel"`
	Lengthscale float64 `json:"lengthscale"`
	Variance    float64 `json:"variance"`
	Noise       float64 `json:"noise"`
}

// A Bound is the range allowed to an extra metric.
type Bound struct {
	Min Float `json:"min"`
	Max Float `json:"max"`
}

// A Prior is a result of another study.
type Prior struct {
	Params  searchspace.Params `json:"params"`
	State   string             `json:"state"`
	Loss    Float              `json:"loss"`
	Metrics map[string]Float   `json:"metrics,omitempty"`
	Cost    float64            `json:"cost,omitzero"`
	Curve   []Step             `json:"curve,omitempty"`
	Steps   int                `json:"steps,omitzero"` // of a full trial, if there is a curve

	Study int       `json:"study,omitzero"` // 0 for the latest, and so on; each one's results are together
	Ended time.Time `json:"ended,omitzero"` // of that study, on its first result
	Aside bool      `json:"aside,omitzero"` // that study was set aside from this one's folder, and no resume drops it
}

// A Step is a loss on a curve.
type Step struct {
	Step int   `json:"step"`
	Loss Float `json:"loss"`
}

// needsNewest reports whether a reader of format 1 would get e wrong.
func (e *Event) needsNewest() bool {
	return e.Kind == Return || e.Space != nil && slices.ContainsFunc(e.Space.Definitions(), func(d searchspace.Definition) bool { return d.Zero })
}

// A Float is a number that JSON may lack: those are written "nan", "inf" and "-inf".
type Float float64

// Floats converts metrics to or from the journal's numbers. It returns nil for none.
func Floats[B, A ~float64](from map[string]A) map[string]B {
	if len(from) == 0 {
		return nil
	}
	to := make(map[string]B, len(from))
	for name, value := range from {
		to[name] = B(value)
	}
	return to
}

// Duration is the inverse of [time.Duration.Seconds], for up to 285 years.
func Duration(seconds float64) time.Duration {
	return time.Duration(math.Round(min(seconds, 9e9) * float64(time.Second)))
}

// MarshalJSON writes the fewest digits that read back exactly.
func (f Float) MarshalJSON() ([]byte, error) {
	switch x := float64(f); {
	case math.IsNaN(x):
		return []byte(`"nan"`), nil
	case math.IsInf(x, 1):
		return []byte(`"inf"`), nil
	case math.IsInf(x, -1):
		return []byte(`"-inf"`), nil
	default:
		return json.Marshal(x)
	}
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (f *Float) UnmarshalJSON(data []byte) error {
	switch string(data) {
	case `"nan"`, `"inf"`, `"-inf"`:
		data = data[1 : len(data)-1]
	}
	x, err := strconv.ParseFloat(string(data), 64)
	if err != nil {
		return fmt.Errorf("%.40q is not a number", data)
	}
	*f = Float(x)
	return nil
}
