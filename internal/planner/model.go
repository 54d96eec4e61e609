package planner

import (
	"math"
	"slices"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/parallel"
)

// A model is all that the planner believes at one decision.
type model struct {
	*decision
	observations []observation
	beliefs      []belief // about the loss; none until [model.fit]
	limits       []limit
	costs        costs
	plateaus     plateaus
}

// A belief is one sample of the loss's process, and the loss to improve on in its units.
type belief struct {
	*gp.Process
	best float32
}

func (d *decision) model() *model {
	return &model{decision: d, observations: d.observations(), limits: d.limits(), costs: d.costs(), plateaus: d.plateaus()}
}

const (
	mostFitted   = 128 // observations from which hyperparameters are learned
	typicalKnown = 32  // observations, at which a fit draws [Tuning.Samples]
)

// effort returns that of a fit to n observations. Fewer samples do as the posterior narrows, and each costs more.
func (d *decision) effort(n int, share float64) gp.Effort {
	samples := d.tuning.Samples * share * math.Pow(d.opts.Effort, 0.7) * max(1.0/3, min(typicalKnown/float64(n), 3))
	sweeps := d.tuning.Sweeps * math.Pow(d.opts.Effort, 0.3)
	return gp.Effort{Samples: 2 * int(max(math.Round(samples/2), 1)), Sweeps: int(math.Ceil(sweeps)), Fitted: mostFitted}
}

// fit learns the loss. There must be an observation.
func (m *model) fit(prior *gp.Prior, effort gp.Effort) {
	var processes []*gp.Process
	if data := m.data(m.observations); m.opts.Fixed != nil {
		processes = []*gp.Process{m.opts.Fixed.Given(data)}
	} else {
		processes = gp.Fit(data, prior, effort, m.rng.Uint64())
	}
	incumbents := m.incumbents(m.observations)
	points := gp.NewPoints(m.axes, m.pointsOf(incumbents))
	for _, p := range processes {
		b := belief{Process: p, best: 1} // with no incumbent, any fair loss is an improvement
		for i, mean := range p.Predict(points).Mean[:len(incumbents)] {
			if loss := mean + m.luck()*(float32(p.Warp.Apply(incumbents[i].loss))-mean); i == 0 || loss < b.best {
				b.best = loss
			}
		}
		m.beliefs = append(m.beliefs, b)
	}
}

// luck is the share of the noise that counts as part of the loss.
func (m *model) luck() float32 {
	if m.opts.Fixed != nil {
		return 0
	}
	return float32(m.tuning.Luck)
}

// anticipate conditions on the points that have no loss to learn from, so that none is tried again nearby:
// a running trial is given its expected loss, and a failed one a loss that is no improvement.
// It also widens each belief's variance by a factor, and has it aim below the best.
func (m *model) anticipate(widen, aim float64) {
	var xs [][]float64
	for _, t := range m.Running[max(0, len(m.Running)-mostKnown):] {
		xs = append(xs, t.X)
	}
	running := len(xs)
	for _, t := range slices.Backward(m.Finished) {
		if failed(t) && len(xs) < running+mostKnown/4 {
			xs = append(xs, t.X)
		}
	}
	points := gp.NewPoints(m.axes, xs)
	chances := m.chances(points, running)
	parallel.For(len(m.beliefs), func(k int) {
		b := &m.beliefs[k]
		losses := b.Predict(points).Mean[:len(xs)]
		for j, chance := range chances {
			if chance > 0.5 {
				b.best = min(b.best, losses[j])
			}
		}
		for j := running; j < len(xs); j++ {
			losses[j] = max(losses[j], b.best)
		}
		b.Process, b.best = b.Given(xs, losses, float32(widen)), b.best-float32(aim)
	})
}

// restlessness returns what to [model.anticipate] with. A process is too sure of what it has not seen, so
// it polishes one spot for ever. Its variance therefore grows while nothing improves, and small gains stop
// counting when running trials will probably make them.
func (m *model) restlessness() (widen, aim float64) {
	if m.opts.Fixed != nil {
		return 1, 0
	}
	const stall = 4 // trials
	since, least := 0.0, math.Inf(1)
	for _, t := range m.Finished[max(0, len(m.Finished)-mostKnown):] {
		if t.Foreign || failed(t) {
			continue
		}
		if since++; t.State == Complete && t.Loss < least {
			least, since = t.Loss, 0
		}
	}
	return math.Pow(1+since/stall, m.tuning.Restless), m.tuning.FlightAim * math.Log1p(float64(len(m.Running)))
}
