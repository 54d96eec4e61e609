// Package role says what a parameter is for, such as a learning rate or a dropout, and what that
// suggests about the loss: how much the parameter matters, which way it leans, and where good values lie.
// The roles are in table.go, their spellings in names.go, and what settles a vague name in context.go.
package role

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/searchspace"
)

// A Role is what is usual for one kind of parameter. With u running from −1 to 1 over the user's range,
// and d the distance from the usual values in reaches, its effect on the loss is
//
//	Slope·u + Bowl·u² + Pull·d²/(1 + d²),
//
// in deviations of the loss, for one of four parameters that matter equally.
type Role struct {
	Name              string
	Relevance         float64 // log, against the other parameters
	Slope, Bowl, Pull float64
	Cost              float64 // the power of its value to which a trial's cost is proportional
	Usual             Values
}

// Values are those that usually work: numbers from Low to High, or some labels.
type Values struct {
	Low, High float64
	Reach     float64  // in powers of ten
	Odds      bool     // distances are those of v/(1 − v), so 0.99 is as far from 0.9 as that is from 0.5
	Labels    []string // in lower case; a label with one of these words in it counts
}

// NeutralBowl is the [Role.Bowl] of a parameter that has no role.
const NeutralBowl = 0.7

// A Knot is one value of a parameter.
type Knot struct {
	Rank  float64 // u; 0 if it is no number
	Value any
}

// knots is how many values stand for a range. Between them, effects are interpolated.
const knots = 65

// Knots returns a parameter's values at the places of a [gp.AxisHint.Profile]. It must be valid, and have an axis.
func Knots(d searchspace.Definition) []Knot {
	d.When = nil
	alone, _ := searchspace.New(d)
	var numbers []float64
	for _, value := range d.Values {
		if v, ok := number(value); ok {
			numbers = append(numbers, v)
		}
	}
	slices.Sort(numbers) // a list may be in any order
	values := d.Values
	if d.Type != searchspace.TypeChoice {
		values = make([]any, knots)
		for k := range values {
			values[k], _ = alone.At([]float64{float64(k) / (knots - 1)}).Value(d.Name)
		}
	}
	all := make([]Knot, len(values))
	for k, value := range values {
		all[k].Value = value
		if v, ok := number(value); ok && d.Values == nil {
			all[k].Rank = 2*float64(k)/(knots-1) - 1
		} else if ok {
			all[k].Rank = float64(2*slices.Index(numbers, v)+1)/float64(len(numbers)) - 1
		}
	}
	if coded(d.Name) { // only their order has the role's meaning
		for k := range all {
			all[k].Value = nil
		}
	}
	return all
}

func number(value any) (float64, bool) {
	if n, ok := value.(int); ok {
		return float64(n), true
	}
	v, ok := value.(float64)
	return v, ok
}

// Hint returns what the role says of a parameter with these knots.
func (r Role) Hint(knots []Knot) gp.AxisHint {
	hint := gp.AxisHint{Relevance: r.Relevance, Bowl: r.Bowl/NeutralBowl - 1, Profile: make([]float64, len(knots))}
	for k, knot := range knots {
		hint.Profile[k] = r.Slope*knot.Rank + r.Pull*r.Usual.strangeness(knot.Value)
	}
	floats.AddConst(-stat.Mean(hint.Profile, nil), hint.Profile)
	unpriced := func(knot Knot) bool { v, _ := number(knot.Value); return v <= 0 }
	if r.Cost != 0 && !slices.ContainsFunc(knots, unpriced) {
		for _, knot := range knots {
			v, _ := number(knot.Value)
			hint.LogCost = append(hint.LogCost, r.Cost*math.Log(v))
		}
	}
	return hint
}

// strangeness is 0 for a usual value, and nears 1 far from those.
func (u Values) strangeness(value any) float64 {
	if label, ok := value.(string); ok && u.Labels != nil {
		if slices.ContainsFunc(u.Labels, func(usual string) bool { return strings.Contains(strings.ToLower(label), usual) }) {
			return 0
		}
		return 1
	}
	v, ok := number(value)
	if !ok || v < 0 || u.Reach == 0 || u.Odds && v > 1 { // such as −1 for no limit
		return 0
	}
	d := 0.0
	if usual := max(u.Low, min(v, u.High)); usual != v {
		d = (u.Place(v) - u.Place(usual)) / u.Reach
	}
	return 1 - 1/(1+d*d)
}

// Place returns a number on the scale of [Values.Reach].
func (u Values) Place(v float64) float64 {
	if u.Odds {
		v /= 1 - v
	}
	return math.Log10(v)
}

// Hints returns what the roles in a table say of each axis of a space.
func Hints(space *searchspace.Space, table []Role) []gp.AxisHint {
	definitions, axes := space.Definitions(), space.Axes()
	roles, hints := Of(definitions), make([]gp.AxisHint, len(axes))
	for _, d := range definitions {
		i := slices.IndexFunc(axes, func(a searchspace.Axis) bool { return a.Name == d.Name })
		if k := index(table, roles[d.Name]); i >= 0 && k >= 0 {
			hints[i] = table[k].Hint(Knots(d))
		}
	}
	return hints
}

func index(table []Role, name string) int {
	return slices.IndexFunc(table, func(r Role) bool { return r.Name == name })
}
