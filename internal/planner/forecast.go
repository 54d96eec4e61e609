package planner

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/foretune/foretune/internal/gp"
)

const (
	forecastPool    = 256
	forecastHorizon = 127 // trials beyond it add nothing that a pool could show
	forecastPaths   = 400
	forecastParts   = 12
	// The base policy plays as if this many trials were left, whatever the budget.
	forecastTrials = 20
)

// Forecast predicts the best loss after more budget, which is never below floor, or returns [ErrTooFewResults].
// It plays the base policy, and counts running trials as not yet started. The budget only says where
// each simulated study is cut off, so a larger one never gets a worse forecast.
func (p *Planner) Forecast(h History, more Budget, floor float64) (Forecast, error) {
	if len(p.axes) == 0 {
		return Forecast{}, ErrTooFewResults
	}
	past := History{Finished: h.Finished, Steps: h.Steps, Left: Budget{forecastTrials, math.Inf(1), math.Inf(1)}}
	// A study that pays for cost or time prefers cheap trials.
	if spent := total(h.Finished, costOf); finite(h.Left.Cost) && spent > 0 {
		past.Left.Cost = 2 * spent
	}
	if spent := total(h.Finished, secondsOf); finite(h.Left.Seconds) && spent > 0 {
		past.Left.Seconds = 2 * spent
	}
	m := p.decision(past).model()
	incumbents := m.incumbents(m.observations)
	if len(m.observations) < leastResults || len(incumbents) == 0 {
		return Forecast{}, ErrTooFewResults
	}
	now := incumbents[0].loss
	f := Forecast{Estimate: Estimate{now, now, now}}
	f.Path = slices.Repeat([]Estimate{f.Estimate}, forecastParts)

	m.fit(&p.tuning.Prior, m.effort(typicalKnown, 1))
	m.anticipate(math.Exp(p.tuning.Widen), 0)
	candidates, err := m.search()
	if err != nil || more.Trials < 1 {
		return f, nil // nothing more can run
	}
	pool := m.pool(candidates, forecastPool)
	problem := m.problem(pool, forecastHorizon, 1)
	problem.Horizon = int(min(more.Trials-1, forecastHorizon))
	outcomes := problem.Outlook(p.shares(past, pointsAt(pool), more), forecastPaths/2/len(m.beliefs)+1, forecastParts)
	// A process is too sure of itself, so each outcome's gain is scattered. And configurations that tie for
	// the best suggest a limit, such as no errors, which it can't express: only one in as many outcomes gains.
	tied := len(slices.DeleteFunc(incumbents, func(o observation) bool { return o.loss > now }))
	factors, losses := make([]float64, len(outcomes)), make([]float64, len(outcomes))
	for i := 0; i < len(factors); i += tied {
		factors[i] = 1 + p.tuning.Scatter*m.rng.NormFloat64()
	}
	for part := range f.Path {
		for i, o := range outcomes {
			b := m.beliefs[o.World]
			if gain := factors[i] * float64(b.best-o.Best[part]); gain > 0 {
				losses[i] = approach(floor, now, b.Warp.Invert(float64(b.best)-gain))
			} else {
				losses[i] = now
			}
		}
		slices.Sort(losses)
		at := func(q float64) float64 { return stat.Quantile(q, stat.Empirical, losses, nil) }
		f.Path[part] = Estimate{at(0.1), at(0.5), at(0.9)}
	}
	f.Estimate, f.Gain = f.Path[forecastParts-1], math.Max(0, now-stat.Mean(losses, nil))
	return f, nil
}

// shares returns, for each limit of a budget, the part of it that a trial at each point would use.
func (p *Planner) shares(past History, xs [][]float64, budget Budget) (shares [][]float32) {
	if finite(budget.Trials) {
		shares = append(shares, slices.Repeat([]float32{float32(1 / budget.Trials)}, len(xs)))
	}
	for i, used := range []meter{costOf, secondsOf} {
		amount := []float64{budget.Cost, budget.Seconds * float64(p.opts.Slots)}[i]
		if r, _, ok := p.decision(past).resource(amount, used); ok {
			share := make([]float32, len(xs))
			for j, normal := range r.predict(gp.NewPoints(p.axes, xs), len(xs)) {
				share[j] = float32(math.Exp(normal.Mu) / amount)
			}
			shares = append(shares, share)
		}
	}
	return shares
}

// approach bends a fall from now to a loss so that it never passes the floor. A small fall is hardly changed.
func approach(floor, now, loss float64) float64 {
	room, fall := now-floor, max(now-loss, 0)
	switch {
	case math.IsInf(room, 1):
		return now - fall
	case room <= 0:
		return now
	}
	return max(now-room*math.Tanh(fall/room), floor)
}
