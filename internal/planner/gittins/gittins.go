// Package gittins values a trial that can be dropped at the rungs of its learning curve.
//
// A trial's lead is the best loss so far minus its own expected final loss. Reaching rung k costs cₖ, and moves the lead
// by a normal amount with variance vₖ; only at the last rung does it pay, max(0, lead). At a price λ for a full trial,
// the profit of going on to rung k, and dropping the trial later if that is better, is
//
//	Wₖ(lead) = E max(0, Wₖ₊₁(lead + √vₖ·Z)) − λ·cₖ,   with W(lead) = lead after the last rung.
//
// The trial's Gittins index is the λ at which that is zero: the most improvement that it can give for each unit
// spent on it (Gittins 1979; Xie et al. 2024 for one rung). With one rung, that is the expected improvement.
package gittins

import (
	"math"
	"slices"
	"sort"

	"github.com/foretune/foretune/internal/vec"
)

// A Position is where a trial stands. The zero value is a new one.
type Position struct {
	Passed  int  // rungs
	Running bool // else it must be started
}

// A Ladder holds the index at every position. It is safe for concurrent use.
type Ladder struct {
	progress       []float64 // the share of a full trial at each rung
	unknown        []float64 // the share of the final loss's variance that is left before each rung, and 0
	overhead, redo float64
	leads          [][2][]float32 // by rungs passed, and whether running: the lead that breaks even at each price, in deviations
}

// The prices, for a new trial with unit deviation, are e^(lowest + i·spacing).
const (
	prices  = 18
	lowest  = -14
	spacing = 1
)

// New solves a ladder whose rungs lie at some shares of a full trial, the last at 1, and reveal some variances.
// Overhead is the share of a full trial's cost that each start takes, and redo that of its earlier steps which a return repeats.
func New(progress, variances []float64, overhead, redo float64) *Ladder {
	n := len(progress)
	l := &Ladder{progress: progress, unknown: make([]float64, n+1), overhead: overhead, redo: redo, leads: make([][2][]float32, n)}
	total := 0.0
	for _, v := range variances {
		total += v
	}
	const least = 1e-6 // share of the variance, which keeps every deviation positive
	for k, v := range slices.Backward(variances) {
		l.unknown[k] = l.unknown[k+1] + max(v/total, least)
	}
	for i := range prices * min(n-1, 1) {
		price, profit := math.Exp(lowest+spacing*float64(i)), hinges{{0, 1}}
		for k := n - 1; k >= 0; k-- {
			variance, lead := l.unknown[k]-l.unknown[k+1], 0.0
			for running, p := range []Position{{k, false}, {k, true}} {
				lead = profit.breakEven(variance, price*l.Price(p, k+1))
				l.leads[k][running] = append(l.leads[k][running], float32(lead/math.Sqrt(l.unknown[k])))
			}
			if k > 0 {
				profit = profit.before(variance, lead, math.Sqrt(l.unknown[k]), math.Sqrt(l.unknown[0]-l.unknown[k]))
			}
		}
	}
	return l
}

// Rungs returns how many there are.
func (l *Ladder) Rungs() int { return len(l.progress) }

// Price returns the share of a full trial's cost that it takes to go from a position until so many rungs are passed.
func (l *Ladder) Price(from Position, passed int) float64 {
	done := 0.0
	if from.Passed > 0 {
		done = l.progress[from.Passed-1]
	}
	if from.Running {
		return (1 - l.overhead) * (l.progress[passed-1] - done)
	}
	return l.overhead + (1-l.overhead)*(l.progress[passed-1]-done*(1-l.redo))
}

// Unknown returns the share of what is unknown after passing some rungs that still is after passing more.
func (l *Ladder) Unknown(from, passed int) float64 { return l.unknown[passed] / l.unknown[from] }

// Committed returns the index of a trial that will not be dropped: its expected improvement over its price.
func (l *Ladder) Committed(p Position, lead, variance float32) float32 {
	return vec.Improvement(0, variance, lead) / float32(l.Price(p, l.Rungs()))
}

// Index returns that of a trial whose lead has some variance.
func (l *Ladder) Index(p Position, lead, variance float32) float32 {
	if p.Passed == l.Rungs()-1 {
		return l.Committed(p, lead, variance)
	}
	leads := l.leads[p.Passed][0]
	if p.Running {
		leads = l.leads[p.Passed][1]
	}
	deviation := float32(math.Sqrt(float64(max(variance, 1e-20))))
	u := min(lead/deviation, leads[prices-1])
	i := max(sort.Search(prices, func(i int) bool { return leads[i] >= u }), 1)
	at := float64(i) - float64((leads[i]-u)/(leads[i]-leads[i-1]))
	index := deviation * float32(math.Exp(max(lowest+spacing*at, -80))/math.Sqrt(l.unknown[p.Passed]))
	return max(index, l.Committed(p, lead, variance)) // which is exact for a trial that is sure to finish
}

// hinges are a convex, rising function of the lead: Σ slope·max(0, lead − knot).
type hinges []struct{ knot, slope float64 }

// expected returns the function's mean when the lead moves by a normal amount.
func (h hinges) expected(lead, variance float64) (sum float64) {
	for _, hinge := range h {
		sum += hinge.slope * float64(vec.Improvement(0, float32(variance), float32(lead-hinge.knot)))
	}
	return sum
}

// breakEven returns the lead at which that mean is the cost. Its logarithm is concave, so the secant method is quick.
func (h hinges) breakEven(variance, cost float64) float64 {
	miss := func(lead float64) float64 { return math.Log(max(h.expected(lead, variance), 1e-30) / cost) }
	low, high := h[0].knot-7*math.Sqrt(variance), h[0].knot
	below, above := miss(low), miss(high)
	for step := math.Sqrt(variance) + cost; above < 0; step *= 2 {
		low, below, high = high, above, high+step
		above = miss(high)
	}
	for range 20 { // the Illinois form, which keeps the root between the two
		middle := high - above*(high-low)/(above-below)
		switch m := miss(middle); {
		case math.Abs(m) < 0.01:
			return middle
		case m > 0:
			high, above, below = middle, m, below/2
		default:
			low, below, above = middle, m, above/2
		}
	}
	return (low + high) / 2
}

// before returns the profit one rung earlier, which is zero below the lead that breaks even. It is
// interpolated at knots whose gaps grow, from a part of the deviation that is still to come to
// several times that which has been.
func (h hinges) before(variance, breakEven, coming, past float64) hinges {
	var earlier hinges
	knot, value, slope := breakEven, h.expected(breakEven, variance), 0.0
	for gap := min(coming, past) / 4; knot < breakEven+4*max(coming, past); gap *= 1.5 {
		next := h.expected(knot+gap, variance)
		rise := max((next-value)/gap, slope+1e-12)
		earlier = append(earlier, hinges{{knot, rise - slope}}...)
		knot, value, slope = knot+gap, next, rise
	}
	return earlier
}
