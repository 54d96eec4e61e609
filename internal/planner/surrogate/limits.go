package surrogate

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/parallel"
)

// A regression models a quantity other than the loss.
type regression []*gp.Process

// regress models the finite values of the latest trials. It returns nil if there is none.
func (m *Model) regress(name string, h, settled History, values func(History) func(*Trial) float64) regression {
	data := func(h History, most int) gp.Data {
		data, value := gp.Data{Axes: m.Axes}, values(h)
		for i := len(h.Finished) - 1; i >= 0 && len(data.X) < most; i-- {
			if y := value(&h.Finished[i]); finite(y) {
				data.X, data.Y = append(data.X, h.Finished[i].X), append(data.Y, y)
			}
		}
		if n := min(len(data.Y), 16); n > 0 && slices.Min(data.Y) > slices.Max(data.Y)-1e-9 { // a few show that it is constant
			data.X, data.Y = data.X[:n], data.Y[:n]
		}
		return data
	}
	models := m.fit(name, settled, func(h History, seed uint64) []gp.Model {
		if data := data(h, mostFitted/2); len(data.X) > 0 {
			return gp.Fit(data, m.Prior.Auxiliary(), m.AuxiliaryEffort, seed)
		}
		return nil
	})
	if all := data(h, MostKnown/2); models != nil && len(all.X) > 0 {
		return given(models, all)
	}
	return nil
}

// predict returns the distribution of what would be observed at each of n points.
func (r regression) predict(points gp.Points, n int) []distuv.Normal {
	if n == 0 {
		return nil
	}
	marginals := make([]gp.Marginal, len(r))
	parallel.For(len(r), func(k int) { marginals[k] = r[k].Predict(points) })
	warp, members := r[0].Warp, float64(len(r)) // all have one linear warp
	origin, unit := warp.Invert(0), warp.Invert(1)-warp.Invert(0)
	normals := make([]distuv.Normal, n)
	for i := range normals {
		mean, square := 0.0, 0.0
		for k, m := range marginals {
			mean += float64(m.Mean[i]) / members
			square += float64(m.Mean[i]*m.Mean[i]+max(m.Variance[i], 0)+r[k].Noise()) / members
		}
		normals[i] = distuv.Normal{Mu: origin + unit*mean, Sigma: unit * math.Sqrt(max(square-mean*mean, 1e-9))}
	}
	return normals
}

// A Bound limits an extra metric. An open side is infinite.
type Bound struct{ Min, Max float64 }

// A limit is a modelled quantity that must lie within a bound for a trial to count.
type limit struct {
	regression
	Bound
}

// safeRisk is the most that the regression of failure, from 0 to 1, may say of a safe point. It is under
// a half, because a search that bisects its way to an optimum on the brink fails every other time.
const safeRisk = 0.25

// limits models where trials fail, if any has, and each bounded metric.
func (m *Model) limits(h, settled History) []limit {
	var limits []limit
	add := func(name string, bound Bound, value func(*Trial) float64) {
		if r := m.regress(name, h, settled, func(History) func(*Trial) float64 { return value }); r != nil {
			limits = append(limits, limit{r, bound})
		}
	}
	failures := 0
	for i := range h.Finished {
		failures += count(h.Finished[i].Unusable())
	}
	if failures > 0 && failures < len(h.Finished) {
		add("failure", Bound{math.Inf(-1), safeRisk}, func(t *Trial) float64 { return float64(count(t.Unusable())) })
	}
	for i, bound := range m.Bounds {
		// Sizes and latencies multiply, so they are modelled by their logarithm where they have one.
		name, scale := "log metric ", func(v float64) float64 { return math.Log(max(v, 0)) }
		if bound.Max <= 0 || slices.ContainsFunc(h.Finished, func(t Trial) bool { return t.metric(i) <= 0 }) {
			name, scale = "metric ", func(v float64) float64 { return v }
		}
		add(fmt.Sprint(name, i), Bound{scale(bound.Min), scale(bound.Max)}, func(t *Trial) float64 { return scale(t.metric(i)) })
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
