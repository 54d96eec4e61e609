package searchspace

import (
	"iter"
	"math"
	"slices"
)

// An Axis is one coordinate of the unit cube. Every parameter with more than one value has one.
type Axis struct {
	Name      string
	Levels    int  // how many values it has, or 0 if it is continuous or has 2³¹ or more
	Unordered bool // it is a choice, and its level k lies at (k+½)/Levels
}

// Axes describes the coordinates of a point, which follow the order of declaration.
func (s *Space) Axes() []Axis {
	axes := make([]Axis, len(s.searched))
	for _, d := range s.searched {
		axes[d.axis] = Axis{Name: d.Name, Unordered: d.Type == TypeChoice}
		if first, _ := d.firstLevel(); d.levels > 0 && d.levels-first <= maxLevels {
			axes[d.axis].Levels = d.levels - first
		}
	}
	return axes
}

// Snap moves x to the one point that stands for its configuration, and reports whether that is allowed.
// Inactive axes become NaN, and a NaN on an active axis is read as ½. Snapping twice changes nothing.
// Snap allocates only if the space has a predicate.
func (s *Space) Snap(x []float64) (allowed bool) {
	s.snap(x)
	return s.allowsPoint(x)
}

func (s *Space) snap(x []float64) {
	for _, d := range s.searched {
		if len(d.gates) == 0 || d.active(x) {
			x[d.axis] = d.snap(x[d.axis])
		} else {
			x[d.axis] = math.NaN()
		}
	}
}

func (s *Space) allowsPoint(x []float64) bool {
	return len(s.allowed) == 0 || s.allows(s.atSnapped(x))
}

// At returns the configuration at x, which has a coordinate for each axis and need not be snapped.
// A uniformly random x gives a random configuration, though not always one that is allowed.
func (s *Space) At(x []float64) Params {
	x = slices.Clone(x)
	s.snap(x)
	return s.atSnapped(x)
}

func (s *Space) atSnapped(x []float64) Params {
	return s.collect(x, func(d *dimension) any { return d.valueAt(x) })
}

// Point is the inverse of [Space.At]: it returns the snapped point of p, and whether p is an allowed
// configuration of s.
//
// If it is not, as when the space has since been edited, x is the best stand-in: a number out of range lies
// outside [0, 1], and a parameter that p lacks is NaN. If there is none, as for a removed choice, x is nil.
func (s *Space) Point(p Params) (x []float64, inside bool) {
	values := make(map[string]any, len(p.entries))
	for _, e := range p.entries {
		values[e.name] = e.value
	}
	x = make([]float64, len(s.searched))
	matched, active := 0, 0
	for _, d := range s.ordered {
		u := math.NaN()
		if d.active(x) {
			active++
			if value, given := values[d.Name]; given {
				var ok bool
				if _, u, ok = d.locate(value); ok {
					matched++
				} else if math.IsNaN(u) && d.axis >= 0 {
					return nil, false
				}
			}
		}
		if d.axis >= 0 {
			x[d.axis] = u
		}
	}
	return x, matched == active && matched == p.Len() && s.allows(p)
}

// Points yields every allowed snapped point, lazily and each in a new slice.
// It is nil if an axis is continuous.
func (s *Space) Points() iter.Seq[[]float64] {
	if slices.ContainsFunc(s.Axes(), func(a Axis) bool { return a.Levels == 0 }) {
		return nil
	}
	return func(yield func([]float64) bool) {
		s.enumerate(make([]float64, len(s.searched)), s.searched, yield)
	}
}

// enumerate yields x with every setting of the remaining axes, and reports whether to go on.
func (s *Space) enumerate(x []float64, remaining []*dimension, yield func([]float64) bool) bool {
	if len(remaining) == 0 {
		return !s.allowsPoint(x) || yield(slices.Clone(x))
	}
	d := remaining[0]
	if !d.active(x) {
		x[d.axis] = math.NaN()
		return s.enumerate(x, remaining[1:], yield)
	}
	for k, _ := d.firstLevel(); k < d.levels; k++ {
		x[d.axis] = d.position(k)
		reachable := d.level(x[d.axis]) == k // a cell far out in a distribution's tail has no width
		if reachable && !s.enumerate(x, remaining[1:], yield) {
			return false
		}
	}
	return true
}
