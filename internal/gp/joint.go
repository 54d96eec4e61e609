package gp

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/foretune/foretune/internal/vec"
)

// A Joint is a process's distribution at a finite set of points. It is safe for concurrent use.
type Joint struct {
	Marginal
	Noise float32 // the variance of an observation around the function

	n    int
	cov  vec.Matrix
	once sync.Once
	root *Posterior // after an observation of every point, whose rows factorise the covariance
}

// Len returns the number of points.
func (j *Joint) Len() int { return j.n }

// Correlation returns that of the function at points a and b.
func (j *Joint) Correlation(a, b int) float32 {
	return j.cov.Row(a)[b] / float32(math.Sqrt(float64((max(j.Variance[a], 0)+j.Noise)*(max(j.Variance[b], 0)+j.Noise))))
}

// Sample draws what would be observed at every point, noise included, and the mirror image of that
// draw about the mean. The first call takes O(n³), and later ones O(n²).
func (j *Joint) Sample(rng *rand.Rand) (draw, mirror []float32) {
	j.once.Do(func() {
		j.root = j.Posterior(j.n)
		for i := range j.n {
			j.root.Observe(i, j.root.Mean[i], 0)
			row := j.root.rows.Row(i)
			clear(row[:i]) // their noise is already drawn
			row[i] = 1 / j.root.precisions[i]
		}
	})
	weights := make([]float32, j.n)
	for i, precision := range j.root.precisions {
		weights[i] = float32(rng.NormFloat64() * math.Sqrt(float64(precision)))
	}
	draw, mirror = make([]float32, len(j.Mean)), make([]float32, len(j.Mean))
	vec.Subtract(draw, j.Mean, j.root.rows, weights)
	for i, mean := range j.Mean {
		mirror[i] = 2*mean - draw[i]
	}
	return draw, mirror
}

// A Posterior is a [Joint] after some simulated observations. It never allocates.
type Posterior struct {
	Marginal
	joint      *Joint
	rows       vec.Matrix
	precisions []float32
	weights    []float32
}

// Posterior returns a posterior with no observation, and room for depth of them.
func (j *Joint) Posterior(depth int) *Posterior {
	return &Posterior{
		Marginal:   Marginal{slices.Clone(j.Mean), slices.Clone(j.Variance)},
		joint:      j,
		rows:       vec.NewMatrix(depth, j.n),
		precisions: make([]float32, 0, depth),
		weights:    make([]float32, depth),
	}
}

// Observe conditions on the observation y at point i, with some extra variance, in O(points × observations).
func (p *Posterior) Observe(i int, y, extra float32) {
	depth, noise := len(p.precisions), p.joint.Noise+extra
	row := p.rows.Row(depth)
	vec.Subtract(row, p.joint.cov.Row(i), p.rows, gather(p.weights[:depth], p.rows, i, p.precisions))
	if !(row[i] > -noise/2) {
		clear(row) // as in factorise
	}
	precision := 1 / (row[i] + noise)
	p.precisions = append(p.precisions, precision)
	vec.Condition(p.Mean, p.Variance, row, (y-p.Mean[i])*precision, precision)
}

// Rewind returns to the state after the first depth observations, when the marginal was m.
func (p *Posterior) Rewind(depth int, m Marginal) {
	p.precisions = p.precisions[:depth]
	copy(p.Mean, m.Mean)
	copy(p.Variance, m.Variance)
}
