package main

import (
	"bytes"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat"

	"github.com/foretune/foretune/benchmarks/task"
	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/role"
)

// A sighting is one parameter of one table, and its main effect there.
type sighting struct {
	family, kin, role string
	axis              gp.Axis
	knots             []role.Knot
	places, effects   []float64 // of each bin or label
	variances         []float64 // of the effects of each of the table's parameters
}

const bins = 12 // of a sampled parameter

// sightings measures the main effects of every table's parameters, on a scale that stresses the best runs.
func sightings(t *task.Task) (all []sighting) {
	const offset, worst = 0.3, 3 // in regret
	points, losses := t.Rows()
	zs := make([]float64, len(losses))
	for r, loss := range losses {
		zs[r] = math.Log(offset + min((loss-t.Least)/(t.Typical-t.Least), worst))
	}
	mean, deviation := stat.MeanStdDev(zs, nil)
	roles := role.Of(t.Space.Definitions())
	for i, axis := range t.Space.Axes() {
		s := sighting{family: path.Dir(t.Name), kin: kin(t), role: roles[axis.Name], axis: t.Dims[i], knots: role.Knots(t.Space.Definitions()[i])}
		n := axis.Levels
		if n == 0 {
			n = bins
		}
		sums, counts := make([]float64, n), make([]float64, n)
		for r, x := range points {
			if !math.IsNaN(x[i]) {
				sums[task.Level(x[i], n)] += (zs[r] - mean) / deviation
				counts[task.Level(x[i], n)]++
			}
		}
		for k, count := range counts {
			if place := (float64(k) + 0.5) / float64(n); count > 0 {
				if axis.Unordered {
					place = float64(k)
				}
				s.places, s.effects = append(s.places, place), append(s.effects, sums[k]/count)
			}
		}
		floats.AddConst(-stat.Mean(s.effects, nil), s.effects)
		all = append(all, s)
	}
	variances := make([]float64, len(all))
	for i, s := range all {
		variances[i] = stat.PopVariance(s.effects, nil)
	}
	for i := range all {
		all[i].variances = variances
	}
	return all
}

// kin names a table by its parameters. Two families that share them all are left out together.
func kin(t *task.Task) string {
	var names []string
	for _, axis := range t.Space.Axes() {
		names = append(names, axis.Name)
	}
	return strings.Join(names, " ")
}

// The fit pays so much for each squared step away from the lore: in a weight, and in reaches of the usual values. Of the
// values that were tried, these best predicted the families that were left out. The lore's relevance counts as so many families.
const weightPenalty, placePenalty, loreFamilies = 1, 0.1, 2.5

// leastVariance is what sampling alone leaves in a main effect.
const leastVariance = 0.01

// fitRoles moves each role from its lore toward the tables' main effects. Every family counts the same.
func fitRoles(tables [][]sighting) []role.Role {
	fitted, tie := slices.Clone(lore), gp.LossPrior.WeightTie
	for k, was := range lore {
		var seen []sighting
		var scales, weights, relevances []float64
		for _, table := range tables {
			total, logs := 0.0, 0.0
			for i, s := range table {
				total += math.Exp(tie * loreRelevance(s.role))
				logs += (math.Log(s.variances[i]+leastVariance)/tie - loreRelevance(s.role)) / float64(len(table))
			}
			for i, s := range table {
				if s.role == was.Name {
					seen, scales = append(seen, s), append(scales, math.Sqrt(4*math.Exp(tie*was.Relevance)/total))
					relevances = append(relevances, math.Log(s.variances[i]+leastVariance)/tie-logs)
				}
			}
		}
		if len(seen) == 0 {
			continue
		}
		for _, s := range seen {
			n := 0.0
			for _, other := range seen {
				n += count(other.family == s.family)
			}
			weights = append(weights, 1/(n+1))
		}
		at := func(v []float64) role.Role {
			r := was
			r.Slope, r.Bowl, r.Pull = r.Slope+v[0], r.Bowl+v[1], r.Pull+v[2]
			r.Usual.Low, r.Usual.High = shift(r.Usual, r.Usual.Low, v[3]), shift(r.Usual, r.Usual.High, v[4])
			return r
		}
		misfit := func(v []float64) float64 {
			sum, r := weightPenalty*floats.Dot(v[:3], v[:3])+placePenalty*floats.Dot(v[3:], v[3:]), at(v)
			for j, s := range seen {
				profile, errors := r.Hint(s.knots).Profile, make([]float64, len(s.places))
				for b, x := range s.places {
					effect := s.axis.Effect(profile, x)
					if !s.axis.Unordered {
						effect += r.Bowl * (2*x - 1) * (2*x - 1)
					}
					errors[b] = scales[j]*effect - s.effects[b]
				}
				sum += weights[j] * stat.PopVariance(errors, nil)
			}
			return sum
		}
		result := must(optimize.Minimize(optimize.Problem{Func: misfit}, make([]float64, 5), &optimize.Settings{FuncEvaluations: 200}, &optimize.NelderMead{SimplexSize: 0.2}))
		fitted[k] = at(result.X)
		fitted[k].Relevance = (floats.Dot(weights, relevances) + loreFamilies*was.Relevance) / (floats.Sum(weights) + loreFamilies)
	}
	return fitted
}

func loreRelevance(name string) float64 {
	if i := slices.IndexFunc(lore, func(r role.Role) bool { return r.Name == name }); i >= 0 {
		return lore[i].Relevance
	}
	return 0
}

// shift moves a bound of the usual values by some reaches.
func shift(u role.Values, bound, reaches float64) float64 {
	v := math.Pow(10, u.Place(bound)+reaches*u.Reach)
	if u.Odds {
		return v / (1 + v)
	}
	return v
}

// rolesWithout returns the roles as fitted on the other families than one.
func (l *lab) rolesWithout(family string) []role.Role {
	once, _ := l.fits.LoadOrStore(family, sync.OnceValue(func() []role.Role {
		all := l.sightings()
		var kins []string
		for _, table := range all {
			if table[0].family == family {
				kins = append(kins, table[0].kin)
			}
		}
		return fitRoles(slices.DeleteFunc(slices.Clone(all), func(table []sighting) bool { return slices.Contains(kins, table[0].kin) }))
	}))
	return once.(func() []role.Role)()
}

// roles prints internal/role/table.go, as fitted on every table but those of one family.
func (l *lab) roles(without string) {
	var b bytes.Buffer
	b.WriteString(tableHeader)
	for _, r := range l.rolesWithout(without) {
		var usual []string
		if u := r.Usual; u.Labels != nil {
			usual = append(usual, fmt.Sprintf("Labels: %#v", u.Labels))
		} else if u.Reach > 0 {
			usual = append(usual, "Low: "+bound(u, u.Low), "High: "+bound(u, u.High), fmt.Sprint("Reach: ", u.Reach))
		}
		if r.Usual.Odds {
			usual = append(usual, "Odds: true")
		}
		row := fmt.Sprintf("\t{%q, %.2f, %.2f, %.2f, %.2f, %v, Values{%s}},\n", r.Name, r.Relevance, r.Slope, r.Bowl, r.Pull, r.Cost, strings.Join(usual, ", "))
		b.WriteString(strings.ReplaceAll(row, "-0.00", "0.00"))
	}
	fmt.Println(b.String() + "}")
}

const tableHeader = `// Code generated by "lab roles" in the benchmarks; docs/method.md has the command. DO NOT EDIT.

package role

import "math"

var inf = math.Inf(1)

// Table holds the roles: each one's name, relevance, slope, bowl, pull, cost and usual values.
var Table = []Role{
`

// bound writes one end of the usual values to two digits, of its distance from 1 if that is what matters.
func bound(u role.Values, v float64) string {
	round := func(v float64) float64 { return must(strconv.ParseFloat(fmt.Sprintf("%.2g", v), 64)) }
	switch {
	case math.IsInf(v, 1):
		return "inf"
	case u.Odds && v > 0.5:
		return fmt.Sprintf("%.6g", 1-round(1-v))
	}
	return fmt.Sprint(round(v))
}
