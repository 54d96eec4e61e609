// Package gp is Gaussian process regression on the unit cube.
//
// [Fit] returns posterior samples of the hyperparameters, each of which makes a [Process] of some data. That
// predicts at any points, or gives their [Joint] distribution, on which a [Posterior] plays trials.
//
// One step does all the linear algebra. Observing y at a point j, with noise σ², changes a belief by
//
//	c = cov(j, ·),  d = c[j] + σ²,  mean += c·(y − mean[j])/d,  cov −= c·cᵀ/d.
//
// The rows c and pivots d of successive observations are the LDLᵀ factorisation of their covariance.
// The arithmetic is float32, which a floor under the noise makes safe.
package gp

import (
	"math"
	"slices"
	"sync"

	"github.com/foretune/foretune/internal/vec"
)

// An Axis is one coordinate of the unit cube. NaN on it means that it is inactive.
type Axis struct {
	Levels    int  // how many values it has, or 0 if it is continuous
	Unordered bool // its values are labels: level k of n lies at (k+½)/n, and no two are nearer than others
}

// Points are points of the cube, laid out for prediction.
type Points struct {
	n      int
	coords vec.Matrix // a row for each axis
	same   []int      // see [Points.Same]
	terms  *sync.Map  // by [Hints], what works out their [Hints.terms] here once
}

// Same returns the points with each one's index in a process's data, or −1 if it is new.
// A point shares its nugget with that observation.
func (p Points) Same(indices []int) Points {
	p.same = indices
	return p
}

// NewPoints lays out xs. An inactive axis sits at its middle, or at a label of its own.
func NewPoints(axes []Axis, xs [][]float64) Points {
	p := Points{n: len(xs), coords: vec.NewMatrix(len(axes), len(xs)), terms: new(sync.Map)}
	for i, axis := range axes {
		row := p.coords.Row(i)
		for j, x := range xs {
			switch v := x[i]; {
			case axis.Unordered && math.IsNaN(v):
				row[j] = -1
			case axis.Unordered:
				row[j] = float32(math.Floor(v * float64(axis.Levels)))
			case math.IsNaN(v):
				row[j] = 0.5
			default:
				row[j] = float32(max(-1, min(v, 2)))
			}
		}
	}
	return p
}

// Along returns the points with only some of their axes.
func (p Points) Along(axes []int) Points {
	along := Points{n: p.n, coords: vec.NewMatrix(len(axes), p.n), terms: new(sync.Map)}
	for k, i := range axes {
		copy(along.coords.Row(k), p.coords.Row(i))
	}
	return along
}

// A Process is a Gaussian process with fixed hyperparameters, conditioned on data. It predicts final
// values, in the units of Warp. It is safe for concurrent use.
type Process struct {
	Warp Warp
	// Reveals has, for each stage, the variance of a typical point's final value that reaching it resolves.
	Reveals []float64
	// Evidence is the log density of the final values that have stages, given those, up to a constant of the values.
	Evidence float64

	axes   []Axis
	hints  *Hints
	scales []float32 // each axis's inverse lengthscale
	loads  []float32 // the weight of each of the hints' terms in the prior mean
	kernel vec.Kernel
	noise  float32 // the variance of an observation around the smooth function
	nugget float32 // the part of that which belongs to the point, and so counts as the function's
	scale  float32 // the factor on all these variances

	x      [][]float64
	bare   int
	stages []stage   // only the final one, after [Process.impute]
	known  []float32 // the share of each point's final variance that its stages have revealed
	excess []float32 // each point's variance beyond noise

	embedded   vec.Matrix // x, as the kernel sees it
	priorMean  []float32  // at x
	factor     vec.Matrix // row k is observation k's c, and after that each stage's y − mean, the final one first
	precisions []float32  // 1/d
	weights    []float32  // scratch
}

// Noise returns the variance of an observation around the function.
func (p *Process) Noise() float32 { return p.scale * (p.noise - p.nugget) }

// Value returns the final value of the data's point j, or the one to expect if it is still on its way.
func (p *Process) Value(j int) float32 { return p.final()[j] }

// embed stretches points into dst, and sets their prior mean, which is padded.
func (p *Process) embed(dst vec.Matrix, mean []float32, points Points) {
	for i, scale := range p.scales {
		to := dst.Row(i)[:points.n]
		for j, x := range points.coords.Row(i)[:len(to)] {
			to[j] = scale * x
		}
	}
	clear(mean)
	vec.Subtract(mean, mean, p.hints.terms(p.axes, points), p.loads)
}

// newProcess returns a process on the data's points, whose hyperparameters and values are still to be set.
func newProcess(data Data, hints *Hints) *Process {
	n, d := len(data.X), len(data.Axes)
	p := &Process{
		axes: data.Axes, hints: hints, scales: make([]float32, d), loads: make([]float32, d+hints.profiles()+len(hints.Trends)),
		kernel: vec.Kernel{Axes: make([]vec.KernelAxis, d)}, scale: 1,
		x: data.X, bare: data.Bare, known: slices.Repeat([]float32{1}, n), excess: make([]float32, n),
	}
	for _, ys := range data.Early {
		p.stages = append(p.stages, stage{z: make([]float32, data.Bare+len(ys))})
	}
	p.stages = append(p.stages, stage{z: make([]float32, len(data.Y))})
	for j, doubt := range data.Doubt {
		p.excess[j] = float32(doubt)
	}
	p.allocate()
	return p
}

// allocate makes room for the factorisation of p.x.
func (p *Process) allocate() {
	n := len(p.x)
	p.embedded, p.factor = vec.NewMatrix(len(p.axes), n+len(p.stages)), vec.NewMatrix(n, n+len(p.stages))
	p.priorMean, p.precisions, p.weights = make([]float32, vec.Pad(n)), make([]float32, n), make([]float32, n)
}

// factorise conditions on the data, whose layout is points, in O(n³/6).
func (p *Process) factorise(points Points) {
	n := len(p.x)
	p.embed(p.embedded, p.priorMean, points)
	for j := range n {
		start, row := j&^(vec.Lanes-1), p.factor.Row(j)
		noise := p.noise + p.excess[j]
		p.kernel.Covariances(row[start:], p.embedded.From(start), p.embedded.From(j))
		for k := range p.stages {
			if z := p.stages[k].z; j < len(z) {
				row[p.column(k)] = z[j] - p.priorMean[j]
			}
		}
		vec.Subtract(row[start:], row[start:], p.factor.From(start), gather(p.weights[:j], p.factor, j, p.precisions))
		pivot := noise
		if row[j] > -noise/2 {
			pivot += row[j]
		} else {
			clear(row[start:n]) // rounding has won: the observation teaches nothing, and can't do harm
		}
		p.precisions[j] = 1 / pivot
	}
}

// gather sets dst to the multiples of the first rows that [vec.Subtract] must take from a covariance
// with point j, to condition it on the observations that made those rows.
func gather(dst []float32, rows vec.Matrix, j int, precisions []float32) []float32 {
	for k, precision := range precisions[:len(dst)] {
		dst[k] = rows.Data[j] * precision
		j += rows.Stride
	}
	return dst
}

// Given returns the process after further final values, in its own units.
func (p *Process) Given(x [][]float64, y []float32) *Process {
	if len(x) == 0 {
		return p
	}
	q := *p
	q.x, q.stages = slices.Concat(p.x, x), []stage{{z: slices.Concat(p.final(), y)}}
	q.known, q.excess = slices.Concat(p.known, slices.Repeat([]float32{1}, len(x))), slices.Concat(p.excess, make([]float32, len(x)))
	q.allocate()
	q.factorise(NewPoints(q.axes, q.x))
	return &q
}

// Widened returns the process with every variance multiplied by a factor, which leaves the mean as it is.
func (p *Process) Widened(factor float32) *Process {
	q := *p
	q.scale *= factor
	return &q
}

// A Marginal is the function's mean and variance at each of some points, padded for package vec.
type Marginal struct{ Mean, Variance []float32 }

// Predict returns the posterior at points, in O(n²/2) each.
func (p *Process) Predict(points Points) Marginal {
	m, _, _ := p.predict(points)
	return m
}

// predict also returns the embedded points, and each observation's c over them.
func (p *Process) predict(points Points) (m Marginal, embedded, rows vec.Matrix) {
	n, width := len(p.x), vec.Pad(points.n)
	m = Marginal{make([]float32, width), slices.Repeat([]float32{p.kernel.Variance() + p.nugget}, width)}
	embedded, rows = vec.NewMatrix(len(p.axes), width), vec.NewMatrix(n, width)
	p.embed(embedded, m.Mean, points)
	weights := make([]float32, n)
	for j, precision := range p.precisions {
		row := rows.Row(j)
		if p.factor.Row(j)[j] == 0 {
			continue
		}
		p.kernel.Covariances(row, embedded, p.embedded.From(j))
		if i := slices.Index(points.same, j); i >= 0 {
			row[i] += p.nugget
		}
		vec.Subtract(row, row, rows, gather(weights[:j], p.factor, j, p.precisions))
		vec.Condition(m.Mean, m.Variance, row, p.factor.Row(j)[n]*precision, p.known[j]*precision)
	}
	for i := range m.Variance {
		m.Variance[i] *= p.scale
	}
	return m, embedded, rows
}

// Mean returns the function that gives the posterior mean at any points, in O(n) each.
func (p *Process) Mean() func(Points) []float32 {
	// Back substitution gives the weight of each observation's covariances.
	n := len(p.x)
	weights := make([]float32, n)
	for j := n - 1; j >= 0; j-- {
		row := p.factor.Row(j)
		if row[j] == 0 {
			continue // as in predict
		}
		sum := row[n]
		for i := j + 1; i < n; i++ {
			sum += row[i] * weights[i]
		}
		weights[j] = -sum * p.precisions[j] // negated, for vec.Subtract
	}
	return func(points Points) []float32 {
		width := vec.Pad(points.n)
		mean, embedded, row := make([]float32, width), vec.NewMatrix(len(p.axes), width), vec.NewMatrix(1, width)
		p.embed(embedded, mean, points)
		for j := range weights {
			p.kernel.Covariances(row.Data, embedded, p.embedded.From(j))
			vec.Subtract(mean, mean, row, weights[j:j+1])
		}
		return mean
	}
}

// Joint returns the joint posterior at points, in O(n) for each pair.
func (p *Process) Joint(points Points) *Joint {
	m, embedded, rows := p.predict(points)
	joint := &Joint{Marginal: m, Noise: p.Noise(), cov: vec.NewMatrix(points.n, points.n), n: points.n}
	weights, precisions := make([]float32, len(p.x)), make([]float32, len(p.x))
	for j, known := range p.known {
		precisions[j] = known * p.precisions[j]
	}
	for j := range points.n {
		row := joint.cov.Row(j)
		p.kernel.Covariances(row, embedded, embedded.From(j))
		row[j] += p.nugget
		vec.Subtract(row, row, rows, gather(weights, rows, j, precisions))
		for i := range row {
			row[i] *= p.scale
		}
	}
	return joint
}
