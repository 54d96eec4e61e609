package planner

import (
	"math"
	"sync"

	"github.com/foretune/foretune/internal/planner/curve"
)

// A curveCache keeps what is known of learning curves until another trial finishes. It has room for
// two histories, since a decision may still be working on the one before.
type curveCache struct {
	mu      sync.Mutex
	entries [2]curveEntry
}

type curveEntry struct {
	finished int
	unit     unit
	model    *curve.Model
	best     float64
	overhead float64
	stopper  *curve.Stopper // made at the first report
}

// mostCurves bounds the work of answering a report: only the latest trials' curves are read.
const mostCurves = 1000

// ShouldStop reports whether h.Running[i], which has just reported, should end now.
func (p *Planner) ShouldStop(h History, i int) bool {
	p.curves.mu.Lock()
	defer p.curves.mu.Unlock()
	e := p.curveEntry(h)
	if e.model == nil || !finite(e.best) {
		return false
	}
	// What stopping saves is worth nothing unless another trial could finish with it.
	// The clock has run while the trial has; the other budgets are charged at its end.
	t, slots := h.Running[i], float64(len(h.Running))
	left := [...]float64{inTrials: h.Left.Trials, inCost: h.Left.Cost, inSeconds: (h.Left.Seconds + t.Seconds) * slots}
	for u, amount := range left {
		if used := h.meter(unit(u)); amount-used(t) < slots*h.inFull(t, used, e.overhead) {
			return false
		}
	}
	if e.stopper == nil {
		e.stopper = e.model.Stopper(e.best, left[e.unit], e.overhead)
	}
	return e.stopper.Stops(t.Curve, h.inFull(t, h.meter(e.unit), e.overhead))
}

// A unit is what a step is paid for in.
type unit int

const (
	inTrials unit = iota
	inCost
	inSeconds
)

func unitOf(left Budget) unit {
	switch {
	case finite(left.Cost):
		return inCost
	case finite(left.Seconds):
		return inSeconds
	}
	return inTrials
}

func (h *History) meter(u unit) meter { return [...]meter{h.progress, costOf, secondsOf}[u] }

// curveModel returns nil until enough is known.
func (p *Planner) curveModel(h History) *curve.Model {
	p.curves.mu.Lock()
	defer p.curves.mu.Unlock()
	return p.curveEntry(h).model
}

func (p *Planner) curveEntry(h History) *curveEntry {
	e, u := &p.curves.entries[len(h.Finished)%2], unitOf(h.Left)
	if h.Steps == 0 || e.finished == len(h.Finished) && e.unit == u {
		return e
	}
	var runs []curve.Run
	best, overhead := math.Inf(1), h.overhead(h.meter(u))
	for i, t := range h.Finished {
		isBest := t.State == Complete && t.Loss < best && finite(t.Loss) && !t.Foreign && p.withinBounds(t)
		if isBest {
			best = t.Loss
		}
		if isBest || i >= len(h.Finished)-mostCurves && t.State != Failed && !t.Foreign {
			runs = append(runs, curve.Run{Reports: t.Curve, Complete: t.State == Complete, Loss: t.Loss, Cost: h.inFull(t, h.meter(u), overhead)})
		}
	}
	*e = curveEntry{finished: len(h.Finished), unit: u, model: curve.Fit(runs, h.Steps, &p.tuning.Rule), best: best, overhead: overhead}
	return e
}
