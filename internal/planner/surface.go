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
	m := &model{decision: p.decision(History{Finished: h.Finished})}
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
	incumbents := m.incumbents(m.observations)
	least := math.Inf(1)
	for i, e := range s.Predict(m.pointsOf(incumbents)) {
		if loss := (1-kept)*e.Median + kept*incumbents[i].loss; loss < least {
			s.Believed, least = incumbents[i].trial, loss
		}
	}
	for _, b := range m.beliefs {
		at, deviation := b.Warp.Apply(m.observations[0].loss), math.Sqrt(float64(b.Noise))
		s.Noise += (b.Warp.Invert(at+deviation) - b.Warp.Invert(at)) / float64(len(m.beliefs))
	}
	return s, nil
}

// Predict estimates the loss at each snapped point, without the luck of any one run.
func (s *Surface) Predict(points [][]float64) []Estimate {
	estimates, z := make([]Estimate, len(points)), distuv.UnitNormal.Quantile(0.9)
	s.each(points, func(i int, normals []distuv.Normal) {
		var below, above, middle, square float64
		n := float64(len(normals))
		for k, normal := range normals {
			warp := s.beliefs[k].Warp
			median := warp.Invert(normal.Mu)
			middle += median / n
			below += (median - warp.Invert(normal.Mu-z*normal.Sigma)) / n
			above += (warp.Invert(normal.Mu+z*normal.Sigma) - median) / n
		}
		for k, normal := range normals {
			square = math.Hypot(square, s.beliefs[k].Warp.Invert(normal.Mu)-middle)
		}
		between := z * square / math.Sqrt(n)
		estimates[i] = Estimate{middle - math.Hypot(below, between), middle, middle + math.Hypot(above, between)}
	})
	return estimates
}

// each calls use, concurrently, with each point's index and every belief's posterior there.
func (s *Surface) each(xs [][]float64, use func(i int, normals []distuv.Normal)) {
	const batch = 128 // its rows stay in cache
	parallel.For((len(xs)+batch-1)/batch, func(job int) {
		part := xs[job*batch : min((job+1)*batch, len(xs))]
		points, marginals := gp.NewPoints(s.axes, part), make([]gp.Marginal, len(s.beliefs))
		for k, b := range s.beliefs {
			marginals[k] = b.Predict(points)
		}
		normals := make([]distuv.Normal, len(marginals))
		for i := range part {
			for k, m := range marginals {
				normals[k] = distuv.Normal{Mu: float64(m.Mean[i]), Sigma: math.Sqrt(float64(max(m.Variance[i], 0)) + s.unseen*float64(s.beliefs[k].Noise))}
			}
			use(job*batch+i, normals)
		}
	})
}
