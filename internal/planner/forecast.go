package planner

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/planner/search"
)

const (
	forecastPool    = 256
	forecastHorizon = 255 // moves beyond it add nothing that a pool could show
	forecastPaths   = 400
	forecastParts   = 12
	// The base policy plays as if this many trials were left, whatever the budget.
	forecastTrials = 20
)

// Forecast predicts the best loss after more budget, which is never below floor, or returns [ErrTooFewResults].
// It plays the base policy, stops included, and counts running trials as not yet started. The budget only says where
// each simulated study is cut off, so a larger one never gets a worse forecast.
func (p *Planner) Forecast(h History, more Budget, floor float64) (Forecast, error) {
	if len(p.axes) == 0 {
		return Forecast{}, ErrTooFewResults
	}
	past := History{Finished: h.Finished, Steps: h.Steps, Spent: h.Spent, Left: Budget{Trials: forecastTrials, Cost: math.Inf(1), Seconds: math.Inf(1)}}
	// A study that pays for cost or time prefers cheap trials.
	if finite(h.Left.Cost) && h.Spent.Cost > 0 {
		past.Left.Cost = 2 * h.Spent.Cost
	}
	if finite(h.Left.Seconds) && h.Spent.Seconds > 0 {
		past.Left.Seconds = 2 * h.Spent.Seconds
	}
	model := p.newModel(&p.tuning.Prior, func(int) gp.Effort { return p.effort(typicalKnown) })
	model.Knowledge = p.model.Knowledge
	b := model.Believe(past)
	incumbents := b.Incumbents()
	if len(b.Known) < leastResults || len(incumbents) == 0 {
		return Forecast{}, ErrTooFewResults
	}
	now := b.Known[incumbents[0]].Loss
	f := Forecast{Estimate: Estimate{now, now, now}}
	f.Path = slices.Repeat([]Estimate{f.Estimate}, forecastParts)

	d := p.decide(b.Widened(math.Exp(p.tuning.LogForecastInflation)), p.sampler(past))
	candidates, err := d.candidates()
	if err != nil || more.Trials < 1 {
		return f, nil // nothing more can run
	}
	if len(b.Rungs) > 1 { // the search was sized for one move, and the pool must last for many
		xs, _ := d.sampler.Draw(forecastPool, -search.Overhang)
		candidates.broad = append(candidates.broad, d.scoreStarts(xs)...)
	}
	pool := d.pool(candidates, forecastPool)
	problem := d.problem(pool, forecastHorizon, 1)
	shares := model.Shares(past, d.Layout(pool).Same(nil), len(pool), more)
	outcomes := problem.Outlook(shares, forecastPaths/2/len(b.Samples)+1, forecastParts)
	// A process is too sure of itself, so each outcome's gain is scattered. And configurations that tie for
	// the best suggest a limit, such as no errors, which it can't express: only one in as many outcomes gains.
	tied := len(slices.DeleteFunc(incumbents, func(j int) bool { return b.Known[j].Loss > now }))
	factors, losses := make([]float64, len(outcomes)), make([]float64, len(outcomes))
	for i := 0; i < len(factors); i += tied {
		factors[i] = 1 + p.tuning.ForecastScatter*d.sampler.NormFloat64()
	}
	for part := range f.Path {
		for i, o := range outcomes {
			s := b.Samples[o.World]
			if gain := factors[i] * float64(s.Best-o.Best[part]); gain > 0 {
				losses[i] = approach(floor, now, s.Warp.Invert(float64(s.Best)-gain))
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
