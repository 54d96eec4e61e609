package gp

import (
	"math"
	"sync"

	"github.com/foretune/foretune/internal/vec"
)

// Hints are what is known of some values before any is seen. They make the prior mean,
//
//	m(x) = Σᵢ bᵢ·((2xᵢ − 1)² − ⅓) + Σᵢ pᵢ·Profileᵢ(xᵢ) + Σₖ wₖ·Trendₖ(x),
//
// whose weights are hyperparameters, so that data can overrule each. The zero value knows nothing, and leaves the bowls bᵢ.
type Hints struct {
	Axes   []AxisHint // none, or one for each axis
	Trends []Trend
}

// An AxisHint is what is known of one axis alone.
type AxisHint struct {
	Relevance float64   // added to the logarithm of its inverse lengthscale
	Bowl      float64   // the share by which its bowl is deeper than the prior's
	Profile   []float64 // its effect at evenly spaced points from 0 to 1, or at each label; nil if that is unknown
	LogCost   []float64 // its effect on the logarithm of a trial's cost, likewise; a process ignores it
}

// A Trend is a shape that the values are expected to follow, whatever their level.
type Trend struct {
	At     func(Points) []float32 // in deviations of the values
	Weight float64                // the expected one
}

// of returns a copy of h that has a hint for each axis.
func (h Hints) of(axes []Axis) *Hints {
	if h.Axes == nil {
		h.Axes = make([]AxisHint, len(axes))
	}
	return &h
}

func (h *Hints) profiles() (n int) {
	for _, a := range h.Axes {
		if a.Profile != nil {
			n++
		}
	}
	return n
}

// terms returns a row for each term of the prior mean, at some points. They are negated, for [vec.Subtract].
func (h *Hints) terms(axes []Axis, points Points) vec.Matrix {
	once, ok := points.terms.Load(h)
	if !ok {
		once, _ = points.terms.LoadOrStore(h, sync.OnceValue(func() vec.Matrix { return h.evaluate(axes, points) }))
	}
	return once.(func() vec.Matrix)()
}

func (h *Hints) evaluate(axes []Axis, points Points) vec.Matrix {
	terms, next := vec.NewMatrix(len(axes)+h.profiles()+len(h.Trends), points.n), len(axes)
	for i, axis := range axes {
		if row := terms.Row(i); !axis.Unordered {
			for j, x := range points.coords.Row(i)[:points.n] {
				row[j] = 1.0/3 - (2*x-1)*(2*x-1)
			}
		}
		if profile := h.Axes[i].Profile; profile != nil {
			row := terms.Row(next)
			for j, effect := range points.Effects(axes, i, profile) {
				row[j] = -float32(effect)
			}
			next++
		}
	}
	for k, trend := range h.Trends {
		row := terms.Row(next + k)
		for j, v := range trend.At(points)[:points.n] {
			row[j] = -v
		}
	}
	return terms
}

// Effects returns a profile's effect at each point.
func (p Points) Effects(axes []Axis, i int, profile []float64) []float64 {
	effects := make([]float64, p.n)
	for j, x := range p.coords.Row(i)[:p.n] {
		effects[j] = axes[i].Effect(profile, float64(x))
	}
	return effects
}

// Effect reads a profile at a coordinate, or at a label's index, which is −1 if the axis is inactive.
func (a Axis) Effect(profile []float64, x float64) float64 {
	if a.Unordered {
		if x < 0 {
			return 0
		}
		return profile[min(int(x), len(profile)-1)]
	}
	x = max(0, min(x, 1)) * float64(len(profile)-1)
	k := min(int(x), len(profile)-2)
	return profile[k] + (x-float64(k))*(profile[k+1]-profile[k])
}

// Well returns a trend's shape that is least at a point. It is a sum over the axes on which that is not NaN,
// each term of which has risen by three quarters of its depth at the radius.
func Well(axes []Axis, x []float64, radius float64) func(Points) []float32 {
	centre, kernel := NewPoints(axes, [][]float64{x}), vec.Kernel{Axes: make([]vec.KernelAxis, len(axes))}
	for i, axis := range axes {
		if !math.IsNaN(x[i]) {
			kernel.Axes[i] = vec.KernelAxis{Cap: 1, Weight: -float32(math.Sqrt(4 / float64(len(axes)))), Sharpness: float32(1 / (radius * radius))}
		}
		if axis.Unordered {
			kernel.Axes[i].Cap = float32(radius * radius)
		}
	}
	return func(points Points) []float32 {
		values := make([]float32, vec.Pad(points.n))
		kernel.Covariances(values, points.coords, centre.coords)
		return values
	}
}
