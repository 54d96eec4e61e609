package curve

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/foretune/foretune/internal/vec"
)

// A Stopper solves the optimal stopping of a trial. Finishing pays the improvement on the best loss,
// every step has a price, and the trial may be dropped at any rung. The price is the one at which
// a fresh trial, run by the same rule, just breaks even: what the cost would buy elsewhere.
type Stopper struct {
	model    *Model
	best     float64 // a level
	price    float64 // of a unit of cost
	overhead float64
}

// Stopper returns the rule for beating the given loss, with so much cost left to spend.
// Overhead is the share of a trial's cost that comes before its first step.
func (m *Model) Stopper(best, left, overhead float64) *Stopper {
	s := &Stopper{model: m, best: m.level(best), overhead: overhead}
	prospects := make([]prospect, len(m.fresh))
	for i, run := range m.fresh {
		prospects[i] = m.predict(0, m.states(run.Reports)[0])
	}
	low, high := -25.0, 3.0 // logarithms of the price of a typical trial
	typical := 0.0
	for _, run := range m.fresh {
		typical += run.Cost / float64(len(m.fresh))
	}
	if !(typical > 0) {
		return s // steps are free
	}
	ahead := math.Log(max(1, min(left/typical, 100))) / math.Log(20)
	s.best -= m.rule.Ambition * ahead
	for range 8 {
		middle, profit := (low+high)/2, 0.0
		for i, run := range m.fresh {
			price := math.Exp(middle) * run.Cost / typical
			profit += max(s.value(prospects[i], price), 0) - price*(overhead+s.share(0, m.rungs[0]))
		}
		if profit > 0 {
			low = middle
		} else {
			high = middle
		}
	}
	s.price = math.Exp(low+m.rule.Price-m.rule.Patience*ahead) / typical
	return s
}

// Stops reports whether a trial with these reports, which costs so much in full, should end now.
// It decides only on a report that reaches a new rung.
func (s *Stopper) Stops(reports []Report, cost float64) bool {
	m := s.model
	if rung := m.rung(reports); rung == 0 || rung == m.rung(reports[:len(reports)-1]) {
		return false
	}
	states := m.states(reports)
	if m.misleading[len(states)-1] || m.leads(len(states)-1, states[len(states)-1]) {
		return false
	}
	return s.value(m.predict(len(states)-1, states[len(states)-1]), s.price*cost) < 0
}

// leads reports whether a curve is among the best that were seen at a rung. Such a curve goes on whatever
// the model says: the rare start that ends in a breakthrough is just what a normal model underrates.
func (m *Model) leads(rung int, s state) bool {
	ahead, others := 0.0, m.moves[rung]
	for _, other := range others {
		if other.level <= s.level {
			ahead++
		}
	}
	return ahead < m.rule.Lead*float64(len(others)+1)
}

// share is the part of a trial's cost between two steps.
func (s *Stopper) share(from, to int) float64 {
	return (1 - s.overhead) * float64(to-from) / float64(s.model.rungs[len(s.model.rungs)-1])
}

// value is the profit of going on to the next rung and deciding again, when a whole trial has this price.
//
// The profit at a rung is convex in the lead over the best, and zero below some threshold. Taking it as a
// single hinge there, slope·max(0, lead − threshold), gives the one before in closed form; the slope is
// matched one deviation above the threshold.
func (s *Stopper) value(p prospect, price float64) float64 {
	rungs := s.model.rungs[p.rung:]
	threshold, slope := 0.0, 1.0
	for k, deviation := range slices.Backward(p.deviations) {
		deviation = max(deviation, 1e-4)
		toll := price * s.share(rungs[k], rungs[k+1])
		profit := func(lead float64) float64 {
			return slope*float64(vec.Improvement(float32(threshold), float32(deviation*deviation), float32(lead))) - toll
		}
		if k == 0 {
			return profit(s.best - p.mean)
		}
		low, high := threshold-10*deviation, threshold+toll/slope
		for range 12 {
			if middle := (low + high) / 2; profit(middle) > 0 {
				high = middle
			} else {
				low = middle
			}
		}
		reach := floats.Norm(p.deviations[:k], 2)/2 + 1e-4
		threshold, slope = high, max(profit(high+reach)/reach, 1e-12)
	}
	return 0
}
