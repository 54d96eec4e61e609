package searchspace

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A dimension is a valid parameter, with its place in a space.
type dimension struct {
	Definition
	scale
	axis    int         // its index in a point, or -1 if it has only one value
	levelOf map[any]int // of a list, by each value's key
	gates   []*gate     // all must be open for it to be active
}

// A gate is a condition on a parameter that has an axis.
type gate struct {
	parent *dimension
	levels []int // sorted
}

func newDimension(def Definition) (*dimension, error) {
	def, err := def.normalised()
	if err != nil {
		return nil, err
	}
	d := &dimension{Definition: def, axis: -1}
	if def.numeric() {
		if d.scale, err = numberScale(def); err != nil {
			return nil, err
		}
		return d, d.checkGuess()
	}
	d.scale = listScale(def)
	d.levelOf = make(map[any]int, len(def.Values))
	for k, value := range def.Values {
		if _, twice := d.levelOf[key(value)]; twice {
			return nil, fmt.Errorf("the value %s is listed twice; remove one", describe(value))
		}
		d.levelOf[key(value)] = k
	}
	return d, d.checkGuess()
}

// checkGuess also gives the guess d's own spelling.
func (d *dimension) checkGuess() error {
	for i, guess := range d.Guess {
		var inside bool
		if d.Guess[i], _, inside = d.locate(guess); !inside {
			return fmt.Errorf("its guess must be %s, not %s", d.domain(), describe(guess))
		}
	}
	return nil
}

// dependOn makes d active only if the parent, whose own gates are complete, has one of the values.
func (d *dimension) dependOn(parent *dimension, values []any) error {
	if parent.levels == 0 || parent.levels > maxLevels {
		return errorf(d.Name, "it depends on %q, which is continuous; depend on a choice, an ordinal or a stepped number", parent.Name)
	}
	if len(values) == 0 {
		return errorf(d.Name, "its condition on %q has no values; list at least one", parent.Name)
	}
	g := &gate{parent: parent}
	for _, value := range values {
		k, ok := parent.find(value)
		if !ok {
			return errorf(d.Name, "it depends on %q being %s, but that is always %s", parent.Name, describe(value), parent.domain())
		}
		g.levels = append(g.levels, k)
	}
	slices.Sort(g.levels)
	if parent.axis >= 0 {
		d.gates = append(d.gates, g)
		return nil
	}
	for _, inherited := range parent.gates { // a constant has its value whenever it is active
		if !slices.Contains(d.gates, inherited) {
			d.gates = append(d.gates, inherited)
		}
	}
	return nil
}

// active reports whether d's conditions hold at x, in which the axes that it depends on are snapped.
func (d *dimension) active(x []float64) bool {
	for _, g := range d.gates {
		u := x[g.parent.axis]
		if math.IsNaN(u) {
			return false
		}
		if _, open := slices.BinarySearch(g.levels, g.parent.level(clamp(u, 0, 1))); !open {
			return false
		}
	}
	return true
}

// valueAt returns d's value at the snapped point x, where it is active.
func (d *dimension) valueAt(x []float64) any {
	switch {
	case d.axis < 0:
		return d.value(0)
	case d.levels == 0:
		return d.continuous(x[d.axis])
	}
	return d.value(d.level(x[d.axis]))
}

// value returns the value of level k.
func (d *dimension) value(k int) any {
	switch {
	case k == zeroLevel && d.Type == TypeInt:
		return 0
	case k == zeroLevel:
		return 0.0
	case d.Type == TypeInt:
		return int(d.low) + k*int(d.step)
	case d.Type == TypeFloat:
		return d.stepped(k)
	default:
		return d.Values[k]
	}
}

// find returns the level of a discrete parameter that has the value.
func (d *dimension) find(value any) (k int, ok bool) {
	if !d.numeric() {
		k, ok = d.levelOf[key(value)]
		return k, ok
	}
	v, ok := asFloat(value)
	if !ok {
		return 0, false
	}
	if d.zero && v == 0 {
		return zeroLevel, true
	}
	if d.Type == TypeInt {
		if !whole(v) || v < d.low || v > d.high {
			return 0, false
		}
		offset := int(v) - int(d.low)
		return offset / int(d.step), offset%int(d.step) == 0
	}
	k = d.nearestLevel(v)
	if d.Step == 0 {
		return k, v == d.low
	}
	return k, math.Abs(v-d.stepped(k)) <= stepTolerance*d.step
}

// locate returns d's own spelling of a value and its snapped coordinate. If d cannot take the value,
// inside is false, and x is where the value would lie, or NaN if there is no such place.
func (d *dimension) locate(value any) (own any, x float64, inside bool) {
	v, isNumber := asFloat(value)
	if d.levels > 0 || d.zero && isNumber && v == 0 {
		if k, ok := d.find(value); ok {
			return d.value(k), d.snap(d.position(k)), true
		}
	} else if isNumber && d.low <= v && v <= d.high {
		return v, d.snap(d.coordinate(v)), true
	}
	if isNumber && d.numeric() && finite(d.coordinate(v)) {
		return nil, d.coordinate(v), false
	}
	return nil, math.NaN(), false
}

// accept is locate for a value from a user, which must be one that d can take.
func (d *dimension) accept(value any) (own any, x float64, err error) {
	if value, err = normalise(value, 0); err != nil {
		return nil, 0, &ParameterError{d.Name, err}
	}
	own, x, inside := d.locate(value)
	if !inside {
		return nil, 0, errorf(d.Name, "it must be %s, not %s", d.domain(), describe(value))
	}
	return own, x, nil
}

// domain describes the values that d takes, for an error.
func (d *dimension) domain() string {
	if d.levels == 1 {
		return describe(d.value(0))
	}
	if !d.numeric() {
		return "one of " + brief(mapSlice(d.Values, describe))
	}
	text := fmt.Sprintf("a number from %s to %s", bare(d.Min), bare(d.Max))
	if d.Type == TypeInt {
		text = "a whole" + strings.TrimPrefix(text, "a")
	}
	if d.Step > 0 {
		text += " in steps of " + bare(d.Step)
	}
	if d.zero {
		text = "0, or " + text
	}
	return text
}

// brief joins the first few of a list that may be very long.
func brief(items []string) string {
	const shown = 12
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}
