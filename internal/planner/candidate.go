package planner

import (
	"cmp"
	"math"
	"slices"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/parallel"
	"github.com/foretune/foretune/internal/vec"
)

// A candidate is a fresh point, and what the model expects of it.
type candidate struct {
	x        []float64
	chance   float64 // that it doesn't fail, break a bound or repeat a loss, understated by [Tuning.Caution]
	finishes float64 // the probability that it ends within the budget
	share    float64 // of the remaining budget, that it would use
	appeal   float64 // what the base policy multiplies its expected improvement by
	score    float64 // appeal × expected improvement
	refined  bool    // found by climbing, and so very like others
}

// affordable is false for a trial that probably can't finish.
func (c candidate) affordable() bool { return c.finishes >= 0.5 }

// byScore orders the best first.
func byScore(a, b candidate) int { return cmp.Compare(b.score, a.score) }

// appraise predicts all but the loss of some points.
func (m *model) appraise(xs [][]float64) []candidate {
	points := gp.NewPoints(m.axes, xs)
	candidates := make([]candidate, len(xs))
	for i, chance := range m.chances(points, len(xs)) {
		candidates[i] = candidate{x: xs[i], chance: chance * math.Pow(m.plateaus.novelty(xs[i]), m.tuning.Caution)}
	}
	m.costs.appraise(candidates, points)
	for i := range candidates {
		c := &candidates[i]
		c.appeal = c.chance * c.finishes
		if len(m.costs.resources) > 0 {
			c.appeal *= math.Pow(c.share, -m.costs.thrift)
		}
		if !c.affordable() {
			c.appeal *= 1e-6 // not zero, so that the search can climb toward what is affordable
		}
	}
	return candidates
}

// score appraises some points, and averages their expected improvement over the beliefs. It averages square
// roots, so that a point which most beliefs like beats one on which a single belief pins great hopes.
func (m *model) score(xs [][]float64) []candidate {
	if len(xs) == 0 {
		return nil
	}
	candidates, points := m.appraise(xs), gp.NewPoints(m.axes, xs)
	gains, ones := vec.NewMatrix(len(m.beliefs), len(xs)), slices.Repeat([]float32{1}, vec.Pad(len(xs)))
	parallel.For(len(m.beliefs), func(k int) {
		b := m.beliefs[k]
		marginal := b.Predict(points)
		for i := range marginal.Variance {
			marginal.Variance[i] += m.luck() * b.Noise
		}
		vec.Improvements(gains.Row(k), marginal.Mean, marginal.Variance, ones, b.best, 1+m.boldness())
	})
	for i := range candidates {
		roots := 0.0
		for k := range m.beliefs {
			roots += math.Sqrt(float64(gains.Row(k)[i]))
		}
		candidates[i].score = candidates[i].appeal * roots * roots
	}
	return candidates
}
