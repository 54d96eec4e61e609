package surrogate

import (
	"fmt"
	"math"
	"slices"

	"github.com/foretune/foretune/internal/gp"
)

// A Bound limits an extra metric. An open side is infinite.
type Bound struct{ Min, Max float64 }

// A limit is a modelled quantity that must lie within a bound for a trial to count.
type limit struct {
	*regression
	Bound
}

// safeRisk is the most that the regression of failure, from 0 to 1, may say of a safe point. It is under
// a half, because a search that bisects its way to an optimum on the brink fails every other time.
const safeRisk = 0.25

// limits models where trials fail, if any has, and each bounded metric.
func (m *Model) limits(h, settled History) []limit {
	var limits []limit
	add := func(name string, bound Bound, q quantity, b base) {
		if r := m.regress(name, h, settled, q, b); r != nil {
			limits = append(limits, limit{r, bound})
		}
	}
	failures := 0
	for i := range h.Finished {
		failures += count(h.Finished[i].Unusable())
	}
	if failures > 0 && failures < len(h.Finished) {
		// An earlier study's failures are not a base, which nothing would test: they count as its worst losses.
		failed := func(t *Trial) float64 { return float64(count(t.Unusable())) }
		add("failure", Bound{math.Inf(-1), safeRisk}, func(History) func(*Trial) float64 { return failed }, noBase)
	}
	for i, bound := range m.Bounds {
		// Sizes and latencies multiply, so they are modelled by their logarithm where they have one.
		name, scale := "log metric ", func(v float64) float64 { return math.Log(max(v, 0)) }
		if bound.Max <= 0 || slices.ContainsFunc(h.Finished, func(t Trial) bool { return t.metric(i) <= 0 }) {
			name, scale = "metric ", func(v float64) float64 { return v }
		}
		metric := func(History) func(*Trial) float64 { return func(t *Trial) float64 { return scale(t.metric(i)) } }
		name = fmt.Sprint(name, i)
		add(name, Bound{scale(bound.Min), scale(bound.Max)}, metric, m.base(name, metric, noBase))
	}
	return limits
}

// Feasibility returns the probability that each of n points neither fails nor breaks a bound.
func (b *Beliefs) Feasibility(points gp.Points, n int) []float64 {
	chances := slices.Repeat([]float64{1}, n)
	for _, l := range b.limits {
		for i, normal := range l.predict(points, n) {
			// The floor keeps the search going where nothing seems possible.
			chances[i] *= max(normal.CDF(l.Max)-normal.CDF(l.Min), 1e-3)
		}
	}
	return chances
}

// metric returns NaN unless t is complete: the metric of a trial that ended early may not be its last word.
func (t *Trial) metric(i int) float64 {
	if t.State != Complete || i >= len(t.Metrics) {
		return math.NaN()
	}
	return t.Metrics[i]
}

func (m *Model) withinBounds(t *Trial) bool {
	for i, bound := range m.Bounds {
		if v := t.metric(i); !(v >= bound.Min && v <= bound.Max) {
			return false
		}
	}
	return true
}
