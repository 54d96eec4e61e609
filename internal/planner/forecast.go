package planner

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

const (
	forecastPool    = 256
	forecastHorizon = 127 // trials beyond it add nothing that a pool could show
	forecastPaths   = 400
	forecastParts   = 12
)

// Forecast predicts the best loss after more budget, or returns [ErrTooFewResults].
// It plays the base policy, and counts running trials as not yet started.
func (p *Planner) Forecast(h History, more Budget) (Forecast, error) {
	if len(p.axes) == 0 {
		return Forecast{}, ErrTooFewResults
	}
	m := p.decision(History{Finished: h.Finished, Left: more}).model()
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
	outcomes := m.problem(m.pool(candidates, forecastPool), forecastHorizon, 1).Outlook(forecastPaths/2/len(m.beliefs)+1, forecastParts)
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
				losses[i] = min(now, b.Warp.Invert(float64(b.best)-gain))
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
