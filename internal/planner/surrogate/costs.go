package surrogate

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/foretune/foretune/internal/gp"
)

// Costs predict what share of the remaining budget a trial would use: that of its scarcest resource.
type Costs struct {
	Trials float64 // left for moves that have not started; +Inf if they are not limited
	Full   float64 // further trials that every resource would pay for, if none were stopped

	// Overhead is the share of a full trial that goes on starting up, in the scarcest resource.
	Overhead float64
	// Redo is the share of its steps that a stopped trial repeats on a return: 0 with checkpoints, and 1 without.
	Redo float64

	returnable bool // false once returns have shown that the trainer cannot run a trial twice
	resources  []resource
}

// A resource is a limited cost or time.
type resource struct {
	*regression         // of the logarithm of what a full trial uses
	left        float64 // for all moves that have not started
	most        float64 // for any one of them
	seconds     bool
}

// A meter reads what a run has used of a resource.
type meter func(*Trial) float64

func costOf(t *Trial) float64    { return t.Cost }
func secondsOf(t *Trial) float64 { return t.Seconds }

// unpricedTrials is how many trials a cost or time budget is taken to buy until one has shown its price.
const unpricedTrials = 20

func (m *Model) costs(h, settled History) Costs {
	c := Costs{Trials: max(h.Left.Trials-float64(len(h.Running)), 0)}
	c.Redo, c.returnable = h.returns()
	if len(h.Finished) == len(settled.Finished) { // whoever asks for a move allows one
		c.Trials = max(c.Trials, 1)
	}
	c.Full = c.Trials
	slots := float64(m.Slots)
	for _, limited := range []struct {
		name string
		used meter
		left float64
	}{{"cost", costOf, h.Left.Cost}, {"seconds", secondsOf, h.Left.Seconds}} {
		if !finite(limited.left) {
			continue
		}
		used, r := limited.used, resource{seconds: limited.name == "seconds"}
		logPrice := func(h History) func(*Trial) float64 { return h.logPrice(used, m.Slots) }
		if r.regression = m.regress(limited.name, h, settled, logPrice, m.base(limited.name, logPrice, m.hintedCost)); r.regression == nil {
			c.Full = min(c.Full, unpricedTrials)
			continue
		}
		paid, owed := m.owed(h, r.regression, used)
		if r.left, r.most = limited.left-paid-owed, limited.left-paid-owed; r.seconds {
			// The idle slot has the rest of the time to itself, and the others follow when they are free.
			r.left, r.most = max(limited.left*slots-owed, limited.left), limited.left
		}
		overhead := h.overhead(used)
		if full := max(r.left, 0) / h.meanPrice(used, overhead); full <= c.Full {
			c.Full, c.Overhead = full, overhead
		}
		c.resources = append(c.resources, r)
	}
	if math.IsInf(c.Full, 1) {
		c.Full = unpricedTrials
	}
	return c
}

// hintedCost is the [base] that the hints give the logarithm of a price.
func (m *Model) hintedCost(points gp.Points, n int) []float64 {
	sum := make([]float64, n)
	for i, hint := range m.Hints {
		if hint.LogCost != nil {
			floats.Add(sum, points.Effects(m.Axes, i, hint.LogCost))
		}
	}
	return sum
}

// owed returns what the running trials have used, and what they still need.
func (m *Model) owed(h History, r *regression, used meter) (paid, owed float64) {
	xs := make([][]float64, len(h.Running))
	for i, t := range h.Running {
		xs[i] = t.X
	}
	for i, normal := range r.predict(gp.NewPoints(m.Axes, xs), len(xs)) {
		t := &h.Running[i]
		paid, owed = paid+used(t), owed+max(math.Exp(normal.Mu)*(1-float64(t.From)/float64(max(h.Steps, 1)))-used(t), 0)
	}
	return paid, owed
}

// logPrice returns what a run says of the logarithm of a full trial's price, or NaN.
func (h *History) logPrice(used meter, slots int) func(*Trial) float64 {
	overhead, cold := h.overhead(used), h.coldStart(used, slots)
	return func(t *Trial) float64 {
		if !t.priced() || used(t) >= cold {
			return math.NaN()
		}
		return math.Log(h.inFull(t, used, overhead))
	}
}

// priced is false for a run that failed, which ended early by no known share.
func (t *Trial) priced() bool { return t.State != Failed && !t.Futile }

// meanPrice returns that of the latest trials, had they run in full.
func (h *History) meanPrice(used meter, overhead float64) float64 {
	var prices []float64
	for i := len(h.Finished) - 1; i >= 0 && len(prices) < MostKnown/2; i-- {
		if t := &h.Finished[i]; t.priced() && used(t) > 0 {
			prices = append(prices, h.inFull(t, used, overhead))
		}
	}
	return stat.Mean(prices, nil)
}

// coldStart returns the least that a first trial used, if each did far more than all later ones, as
// when it downloads data or compiles kernels. Otherwise it returns +Inf.
func (h *History) coldStart(used meter, slots int) float64 {
	const factor = 4
	first, later, n := math.Inf(1), 0.0, 0
	for i := range min(len(h.Finished), MostKnown) {
		t := &h.Finished[i]
		if !t.priced() || !(used(t) > 0) {
			continue
		}
		if n++; n <= slots {
			first = min(first, used(t))
		} else {
			later = max(later, used(t)/h.Ran(t))
		}
	}
	if n < slots+2 || first < factor*later || len(h.Finished) > MostKnown {
		return math.Inf(1)
	}
	return first
}

// inFull is what t would use if it ran from start to end, when overhead is the share of that before its first step.
func (h *History) inFull(t *Trial, used meter, overhead float64) float64 {
	return used(t) / (overhead + (1-overhead)*h.Ran(t))
}

// overhead estimates the share of a full trial that goes on starting up: the one that makes the latest
// runs, stopped or not, look most alike in full.
func (h *History) overhead(used meter) (overhead float64) {
	if h.Steps == 0 {
		return 0
	}
	least, runs := math.Inf(1), latest(h.Finished, MostKnown/4)
	logs := make([]float64, 0, len(runs))
	for _, share := range []float64{0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9} {
		logs = logs[:0]
		for i := range runs {
			if t := &runs[i]; t.priced() && used(t) > 0 {
				logs = append(logs, math.Log(h.inFull(t, used, share)))
			}
		}
		if variance := stat.Variance(logs, nil); variance < least-1e-9 {
			overhead, least = share, variance
		}
	}
	return overhead
}

// returns gives the share of their earlier steps that returning trials have repeated: all, until one shows
// otherwise. They work unless the latest two have closed their trials.
func (h *History) returns() (redo float64, work bool) {
	var reached, kept, failures int
	for i := range h.Finished {
		switch t := &h.Finished[i]; {
		case t.Return == 0:
		case t.priced():
			reached, kept, failures = reached+h.Finished[t.Return-1].step(), kept+t.From, 0
		case t.Closed:
			failures++
		}
	}
	return max(1-float64(kept)/float64(max(reached, 1)), 0), failures < 2
}

// A Price is what a trial at some point would take of the remaining budget.
type Price struct {
	Share    float64 // of the budget, for a full trial
	Finishes float64 // the probability that what it has left to run fits
}

// Prices returns that of each point, when so much of a full trial there is still to run.
func (c *Costs) Prices(points gp.Points, remaining []float64) []Price {
	prices := make([]Price, len(remaining))
	for i := range prices {
		// Only a trial that has run is known to use less than a whole one, so a move needs room for that.
		if prices[i] = (Price{1 / max(c.Trials, 1), float64(count(c.Trials > 1-1e-9))}); len(c.resources) == 0 {
			prices[i].Share = 1 / max(c.Full, 1)
		}
	}
	for _, r := range c.resources {
		for i, normal := range r.predict(points, len(prices)) {
			p := &prices[i]
			p.Share = max(p.Share, min(math.Exp(normal.Mu)/max(r.left, 0), 1/remaining[i]), 1e-9)
			p.Finishes = min(p.Finishes, normal.CDF(math.Log(max(r.most, 0)/remaining[i])+1e-6))
		}
	}
	return prices
}

// Shares returns, for each limit of another budget, the part of it that a full trial at each of n points would use.
func (m *Model) Shares(h History, points gp.Points, n int, budget Budget) (shares [][]float32) {
	add := func(share func(i int) float64) {
		shares = append(shares, make([]float32, n))
		for i := range n {
			shares[len(shares)-1][i] = float32(share(i))
		}
	}
	if finite(budget.Trials) {
		add(func(int) float64 { return 1 / budget.Trials })
	}
	h.Left = budget
	for _, r := range m.costs(h, h).resources {
		normals := r.predict(points, n)
		add(func(i int) float64 { return math.Exp(normals[i].Mu) / r.left })
	}
	return shares
}
