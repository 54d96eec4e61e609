package planner

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/foretune/foretune/internal/gp"
)

// costs predicts what share of the remaining budget a trial would use: that of its scarcest resource.
type costs struct {
	trials    float64 // left for trials that have not started
	full      float64 // further trials that every resource would pay for, if none were stopped
	resources []resource
	unspent   float64 // the share of the whole budget that is left
	thrift    float64 // the base policy divides by the share to this power
}

// A resource is a limited cost or time.
type resource struct {
	regression         // of the logarithm of what a full trial uses
	left       float64 // for all trials that have not started
	most       float64 // for any one of them
}

// A meter reads what a trial has used of a resource.
type meter func(Trial) float64

func costOf(t Trial) float64    { return t.Cost }
func secondsOf(t Trial) float64 { return t.Seconds }

func (d *decision) costs() costs {
	c := costs{trials: max(d.Left.Trials-float64(len(d.Running)), 1), unspent: 1, thrift: 1}
	if finite(d.Left.Trials) {
		c.unspent = d.unspent(d.Left.Trials, d.progress)
	}
	if r, owed, ok := d.resource(d.Left.Cost, costOf); ok {
		for _, t := range d.Running { // nothing of theirs is charged yet
			owed += t.Cost
		}
		r.left, r.most = d.Left.Cost-owed, d.Left.Cost-owed
		c.resources, c.unspent = append(c.resources, r), min(c.unspent, d.unspent(d.Left.Cost, costOf))
	}
	if r, owed, ok := d.resource(d.Left.Seconds, secondsOf); ok {
		// The idle slot has the rest of the time to itself, and the others follow when they are free.
		all := d.Left.Seconds * float64(d.opts.Slots)
		r.left, r.most = max(all-owed, d.Left.Seconds), d.Left.Seconds
		c.resources, c.unspent = append(c.resources, r), min(c.unspent, d.unspent(all, secondsOf))
	}
	if c.full = c.trials; len(c.resources) > 0 && c.unspent < 1 {
		c.full = min(c.full, total(d.Finished, d.progress)*c.unspent/(1-c.unspent)-float64(len(d.Running)))
	}
	if d.opts.Strategy != "greedy" {
		c.thrift = min(d.tuning.Thrift*c.unspent, 1) // cheap trials first, to learn; the last ones may as well be dear
	}
	return c
}

// resource models one, if it is limited and anything is known. It also returns what the running trials still need.
func (d *decision) resource(left float64, used meter) (r resource, owed float64, ok bool) {
	if !finite(left) {
		return r, 0, false
	}
	overhead := d.overhead(used)
	cold := d.coldStart(used)
	r.regression = d.regress(func(t Trial) float64 {
		if t.State == Failed || used(t) >= cold { // a failure ended early, by no known share
			return math.NaN()
		}
		return math.Log(d.inFull(t, used, overhead))
	})
	if r.regression == nil {
		return r, 0, false
	}
	xs := make([][]float64, len(d.Running))
	for i, t := range d.Running {
		xs[i] = t.X
	}
	for i, normal := range r.predict(gp.NewPoints(d.axes, xs), len(xs)) {
		owed += max(math.Exp(normal.Mu)-used(d.Running[i]), 0)
	}
	return r, owed, true
}

// coldStart returns the least that a first trial used, if each did far more than all later ones, as
// when it downloads data or compiles kernels. Otherwise it returns +Inf.
func (d *decision) coldStart(used meter) float64 {
	const factor = 4
	first, later, n := math.Inf(1), 0.0, 0
	for _, t := range d.Finished[:min(len(d.Finished), mostKnown)] {
		if t.State == Failed || !(used(t) > 0) {
			continue
		}
		if n++; n <= d.opts.Slots {
			first = min(first, used(t))
		} else {
			later = max(later, used(t)/d.progress(t))
		}
	}
	if n < d.opts.Slots+2 || first < factor*later || len(d.Finished) > mostKnown {
		return math.Inf(1)
	}
	return first
}

// inFull is what t would use if it ran to the end, when overhead is the share of that before its first step.
func (h *History) inFull(t Trial, used meter, overhead float64) float64 {
	return used(t) / (overhead + (1-overhead)*h.progress(t))
}

// overhead estimates the share of a full trial that goes on starting up: the one that makes the latest
// trials, stopped or not, look most alike in full.
func (h *History) overhead(used meter) (overhead float64) {
	least := math.Inf(1)
	for _, share := range []float64{0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9} {
		var logs []float64
		for _, t := range h.Finished[max(0, len(h.Finished)-mostKnown/2):] {
			if t.State != Failed && used(t) > 0 {
				logs = append(logs, math.Log(h.inFull(t, used, share)))
			}
		}
		if variance := stat.Variance(logs, nil); variance < least-1e-9 {
			overhead, least = share, variance
		}
	}
	return overhead
}

// unspent returns the share of a resource that is left.
func (d *decision) unspent(left float64, used meter) float64 {
	return max(left, 0) / (max(left, 0) + total(d.Finished, used) + math.SmallestNonzeroFloat64)
}

// total is what the study's own trials have used.
func total(trials []Trial, used meter) (sum float64) {
	for _, t := range trials {
		if !t.Foreign {
			sum += used(t)
		}
	}
	return sum
}

// progress is the share of a full trial that t ran.
func (h *History) progress(t Trial) float64 {
	if t.State == Complete || len(t.Curve) == 0 || h.Steps == 0 {
		return 1
	}
	return min(float64(t.Curve[len(t.Curve)-1].Step)/float64(h.Steps), 1)
}

// appraise sets each candidate's share, and its probability of finishing.
func (c costs) appraise(candidates []candidate, points gp.Points) {
	for i := range candidates {
		candidates[i].share, candidates[i].finishes = 1/c.trials, 1
	}
	for _, r := range c.resources {
		for i, normal := range r.predict(points, len(candidates)) {
			cand := &candidates[i]
			cand.share = max(cand.share, min(math.Exp(normal.Mu)/max(r.left, 0), 1), 1e-9)
			cand.finishes = min(cand.finishes, normal.CDF(math.Log(max(r.most, 0))+1e-6))
		}
	}
}
