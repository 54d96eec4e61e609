package planner

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/parallel"
	"github.com/foretune/foretune/internal/planner/surrogate"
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
	beliefs []surrogate.Sample
	unseen  float64 // the share of the noise that widens an estimate
}

// Surface fits the model of the loss, or returns [ErrTooFewResults].
func (p *Planner) Surface(h History) (*Surface, error) {
	if len(p.axes) == 0 {
		return nil, ErrTooFewResults
	}
	effort := func(n int) gp.Effort {
		e := p.effort(max(n, typicalKnown))
		e.Sweeps += surfaceSteps / (len(p.axes) + 8)
		return e
	}
	results := History{Finished: h.Finished, Steps: h.Steps}
	b := p.newModel(p.tuning.Report(), effort).Results(results)
	if len(b.Known) < leastResults {
		return nil, ErrTooFewResults
	}
	// Some of what a learned model takes for luck is merit too fine for it to see.
	kept, unseen := p.tuning.ReportNugget, p.tuning.ReportNoise
	if p.opts.Fixed != nil {
		kept, unseen = 0, 0
	}
	s := &Surface{Believed: -1, axes: p.axes, beliefs: b.Samples, unseen: unseen}
	share, n := 0.0, float64(len(b.Samples))
	for _, sample := range b.Samples {
		at, deviation := math.Inf(1), math.Sqrt(float64(sample.Noise()))
		for j, o := range b.Known {
			if o.State == Complete {
				at = min(at, float64(sample.Value(j)))
			}
		}
		s.Noise += (sample.Warp.Invert(at+deviation) - sample.Warp.Invert(at)) / n
		share += deviation * deviation / n
	}
	if p.opts.Fixed == nil && share < exactShare {
		kept = 1
	}
	incumbents, least := b.Incumbents(), math.Inf(1)
	xs := make([][]float64, len(incumbents))
	for i, j := range incumbents {
		xs[i] = b.Known[j].X
	}
	for i, e := range s.Predict(xs) {
		o := b.Known[incumbents[i]]
		if loss := (1-kept)*e.Median + kept*o.Loss; loss < least {
			s.Believed, least = o.Index, loss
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
				reach := z * math.Sqrt(float64(max(marginals[k].Variance[i], 0))+s.unseen*float64(b.Noise()))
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
