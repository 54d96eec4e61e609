package temporal

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/foretune/foretune/internal/beststep"
	"github.com/foretune/foretune/sdk"
)

// These limits keep a status under half of the 2 MB that a payload holds.
const (
	maxReports    = 10_000 // a longer curve loses some of its older points
	maxMetrics    = 1_000
	maxMetricName = 256      // bytes
	maxError      = 32 << 10 // bytes; room for a stack trace or the tail of a log
)

const (
	// A heartbeat repeats each report for this many beats, so a tuner that is watching misses none.
	recentBeats = 15
	// It also has an outline of the curve before those, of this many points, for a tuner that was down.
	outlinePoints = 200
)

// A recorder listens to one trial on a worker. It keeps the status, and enforces the time limit.
type recorder struct {
	ctx    context.Context // the trial's
	cancel context.CancelCauseFunc
	limit  time.Duration

	mu      sync.Mutex
	status  status
	started time.Time
	timer   *time.Timer
	seq     int
	best    *beststep.Metrics // if the study takes the best report
	sent    [recentBeats]int  // seq at each of the last beats, as a ring
}

// listen is the trial's listener.
func (r *recorder) listen(event sdk.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &r.status
	switch event.Kind {
	case sdk.EventReport:
		r.seq++
		r.best.Report(event.Step, event.Value)
		s.Reports = append(s.Reports, report{r.seq, event.Step, event.Value, r.usage()})
		if len(s.Reports) > maxReports {
			s.Reports = thin(s.Reports, maxReports/2, maxReports/4)
		}
	case sdk.EventMetric:
		if _, known := s.Metrics[event.Name]; !known && (len(s.Metrics) == maxMetrics || len(event.Name) > maxMetricName) {
			r.cancel(fmt.Errorf("metric %.40q does not fit: a remote trial has at most %d metrics, with names of at most %d bytes",
				event.Name, maxMetrics, maxMetricName))
			break
		}
		if s.Metrics == nil {
			s.Metrics = map[string]float64{}
		}
		s.Metrics[event.Name] = event.Value
		r.best.Set(event.Name, event.Value)
	case sdk.EventRetract:
		s.Reports, s.Retracted = nil, r.seq
		r.best.Retract()
	case sdk.EventFinished:
		s.Finished = true
	case sdk.EventCost:
		s.Usage.Cost, s.Usage.HasCost = event.Value, true
	case sdk.EventQueued:
		r.pause()
	case sdk.EventStarted:
		r.pause()
		s.Running, r.started = true, event.Time
		if r.limit > 0 {
			r.timer = time.AfterFunc(r.limit-time.Since(event.Time), func() { r.cancel(sdk.ErrTimeLimit) })
		}
	}
	return context.Cause(r.ctx)
}

// pause stops the clock.
func (r *recorder) pause() {
	r.status.Usage, r.status.Running = r.usage(), false
	if r.timer != nil {
		r.timer.Stop()
	}
}

func (r *recorder) usage() usage {
	u := r.status.Usage
	if r.status.Running {
		u.Elapsed = time.Since(r.started)
	}
	return u
}

// heartbeat returns the status to send now.
func (r *recorder) heartbeat() status {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status.Beat++
	oldest := &r.sent[r.status.Beat%recentBeats]
	old, _ := slices.BinarySearchFunc(r.status.Reports, *oldest+1, func(p report, seq int) int { return p.Seq - seq })
	*oldest = r.seq
	s := r.snapshot(thin(r.status.Reports, old, outlinePoints))
	if r.best != nil { // a heartbeat cannot say which step they belong to
		s.Metrics = nil
	}
	return s
}

// result stops the clock, and returns the status with the whole curve.
func (r *recorder) result() status {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pause()
	s := r.snapshot(slices.Clone(r.status.Reports))
	if r.best != nil {
		s.Metrics = r.best.Values()
	}
	return s
}

func (r *recorder) snapshot(reports []report) status {
	s := r.status
	s.Usage, s.Metrics, s.Reports = r.usage(), maps.Clone(s.Metrics), reports
	return s
}

// thin returns a copy of a curve in which the first old points are cut down to keep or fewer, evenly over
// the reports that they span. The lowest and the highest finite loss stay, since either may be the trial's best.
func thin(curve []report, old, keep int) []report {
	if old <= keep {
		return slices.Clone(curve)
	}
	low, high := math.Inf(1), math.Inf(-1)
	var lowest, highest int
	for i, point := range curve[:old] {
		if math.IsInf(point.Loss, 0) {
			continue
		}
		if point.Loss < low {
			low, lowest = point.Loss, i
		}
		if point.Loss > high {
			high, highest = point.Loss, i
		}
	}
	var thinned []report
	// Strides are powers of two, so that thinning a curve again and again wears no holes in it.
	stride, stretch := 1<<bits.Len(uint(curve[old-1].Seq/keep)), -1
	for i, point := range curve[:old] {
		if point.Seq/stride != stretch || i == lowest || i == highest || i == old-1 {
			thinned, stretch = append(thinned, point), point.Seq/stride
		}
	}
	return append(thinned, curve[old:]...)
}
