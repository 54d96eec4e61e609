package planner

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/parallel"
)

// leastResults is how many losses a surface or a forecast needs to say anything.
const leastResults = 3

// A surface is fitted seldom, so its chains are longer, by about so many steps.
const surfaceSteps = 200

// exactShare is the noise, as a share of the warped losses' variance, below which the best loss owes nothing to luck.
const exactShare = 1e-3

// A Surface is the model's belief about the loss. It is safe for concurrent use.
type Surface struct {
	Believed int     // the index in Finished of the eligible trial that is the best bet, or -1
	Noise    float64 // the deviation between repeated runs of a configuration near the best

	axes    []Axis
	beliefs []belief
	unseen  float64 // the share of the noise that widens an estimate
}

// Surface fits the model of the loss, or returns [ErrTooFewResults].
func (p *Planner) Surface(h History) (*Surface, error) {
	m := &model{decision: p.decision(History{Finished: h.Finished, Steps: h.Steps})}
	m.observations = m.decision.observations()
	if len(m.observations) < leastResults || len(p.axes) == 0 {
		return nil, ErrTooFewResults
	}
	effort := m.effort(max(len(m.observations), typicalKnown), 1)
	effort.Sweeps += surfaceSteps / (len(p.axes) + 8)
	m.fit(p.tuning.Sober(), effort)
	// Some of what a learned model takes for luck is merit too fine for it to see.
	kept, unseen := p.tuning.Kept, p.tuning.Unseen
	if p.opts.Fixed != nil {
		kept, unseen = 0, 0
	}
	s := &Surface{Believed: -1, axes: p.axes, beliefs: m.beliefs, unseen: unseen}
	share := 0.0
	for _, b := range m.beliefs {
		at, deviation := b.Warp.Apply(m.observations[0].loss), math.Sqrt(float64(b.Noise))
		s.Noise += (b.Warp.Invert(at+deviation) - b.Warp.Invert(at)) / float64(len(m.beliefs))
		share += float64(b.Noise) / float64(len(m.beliefs))
	}
	if p.opts.Fixed == nil && share < exactShare {
		kept = 1
	}
	incumbents := m.incumbents(m.observations)
	least := math.Inf(1)
	for i, e := range s.Predict(m.pointsOf(incumbents)) {
		if loss := (1-kept)*e.Median + kept*incumbents[i].loss; loss < least {
			s.Believed, least = incumbents[i].trial, loss
		}
	}
	return s, nil
}

// Predict estimates the loss at each snapped point, without the luck of any one run.
func (s *Surface) Predict(xs [][]float64) []Estimate {
	const batch = 128 // its rows stay in cache
	estimates, z := make([]Estimate, len(xs)), distuv.UnitNormal.Quantile(0.9)
	parallel.For((len(xs)+batch-1)/batch, func(job int) {
		part := xs[job*batch : min((job+1)*batch, len(xs))]
		points, marginals := gp.NewPoints(s.axes, part), make([]gp.Marginal, len(s.beliefs))
		for k, b := range s.beliefs {
			marginals[k] = b.Predict(points)
		}
		opinions := make([]Estimate, len(s.beliefs))
		for i := range part {
			for k, b := range s.beliefs {
				mean := float64(marginals[k].Mean[i])
				reach := z * math.Sqrt(float64(max(marginals[k].Variance[i], 0))+s.unseen*float64(b.Noise))
				opinions[k] = Estimate{b.Warp.Invert(mean - reach), b.Warp.Invert(mean), b.Warp.Invert(mean + reach)}
			}
			estimates[job*batch+i] = combine(opinions, z)
		}
	})
	return estimates
}

// combine averages the beliefs' estimates, and widens the result by z deviations of their disagreement.
func combine(opinions []Estimate, z float64) Estimate {
	var below, above, middle, square float64
	n := float64(len(opinions))
	for _, e := range opinions {
		middle += e.Median / n
		below += (e.Median - e.Low) / n
		above += (e.High - e.Median) / n
	}
	for _, e := range opinions {
		square = math.Hypot(square, e.Median-middle)
	}
	between := z * square / math.Sqrt(n)
	return Estimate{middle - math.Hypot(below, between), middle, middle + math.Hypot(above, between)}
}
