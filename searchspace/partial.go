package searchspace

import (
	"maps"
	"math"
	"slices"
)

// Guesses returns the parameters' guesses, by name. It leaves out any that cannot be active beside those before it,
// such as the guess at a momentum where the guess at the optimizer has none.
func (s *Space) Guesses() map[string]any {
	guesses, needs := map[string]any{}, needs{}
	for _, d := range s.searched {
		for _, guess := range d.Guess {
			if with := maps.Clone(needs); with.give(d, guess) {
				guesses[d.Name], needs = clone(guess), with
			}
		}
	}
	return guesses
}

// Partial checks that some values can be part of a configuration of s, predicates aside.
// It returns their coordinates and any that follow from them, with NaN on the other axes.
func (s *Space) Partial(values map[string]any) ([]float64, error) {
	x, needs := slices.Repeat([]float64{math.NaN()}, len(s.searched)), needs{}
	if err := s.checkNames(values); err != nil {
		return nil, err
	}
	for _, d := range s.ordered {
		value, given := values[d.Name]
		if !given {
			continue
		}
		own, u, err := d.accept(value)
		if err != nil {
			return nil, err
		}
		if !needs.give(d, own) {
			return nil, errorf(d.Name, "it is inactive in this configuration; leave it out")
		}
		if d.axis >= 0 {
			x[d.axis] = u
		}
		for _, g := range d.gates { // a constant has no axis that could show it to be active
			if d.axis < 0 {
				needs[g.parent] = needs[g.parent][:1]
			}
		}
	}
	for d, levels := range needs {
		if len(levels) == 1 && d.axis >= 0 && math.IsNaN(x[d.axis]) {
			x[d.axis] = d.position(levels[0])
		}
	}
	return x, nil
}

// needs holds the levels that are left to each parameter, if some others are to be active.
type needs map[*dimension][]int

// give gives d one of its values, and reports whether that leaves every parameter a level.
func (n needs) give(d *dimension, value any) bool {
	if d.levels == 0 {
		return n.activate(d)
	}
	k, _ := d.find(value)
	return n.narrow(d, []int{k})
}

func (n needs) activate(d *dimension) bool {
	return !slices.ContainsFunc(d.gates, func(g *gate) bool { return !n.narrow(g.parent, g.levels) })
}

func (n needs) narrow(d *dimension, levels []int) bool {
	before, active := n[d]
	if n[d] = levels; active {
		n[d] = slices.DeleteFunc(slices.Clone(levels), func(k int) bool { return !slices.Contains(before, k) })
	}
	return len(n[d]) > 0 && (active || n.activate(d))
}
