package surrogate

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/parallel"
)

// A regression models a quantity other than the loss.
type regression struct {
	base      base
	processes []*gp.Process // of what the base leaves
}

// A quantity gives each trial of a history a value, or NaN.
type quantity func(History) func(*Trial) float64

// A base is what a quantity is expected to be at each of some points, as by an earlier study. A regression learns its level, and its errors.
type base func(points gp.Points, n int) []float64

func noBase(_ gp.Points, n int) []float64 { return make([]float64, n) }

// base returns that of the latest study which had a quantity, or else another.
func (m *Model) base(name string, q quantity, otherwise base) base {
	once, _ := m.bases.LoadOrStore(name, sync.OnceValue(func() base {
		for _, l := range m.Lessons {
			data := m.residuals(l.history, q, noBase, mostFitted)
			if len(data.Y) < leastBased {
				continue
			}
			model, _ := gp.Consensus(gp.Fit(data, m.Prior.Auxiliary(), gp.Hints{}, m.AuxiliaryEffort, m.Seed))
			p := model.Given(data)
			mean := p.Mean()
			return func(points gp.Points, n int) []float64 {
				values := make([]float64, n)
				for i, z := range mean(points)[:n] {
					values[i] = p.Warp.Invert(float64(z))
				}
				return values
			}
		}
		return otherwise
	}))
	return once.(func() base)()
}

// leastBased is how many values an earlier study needs to give a base.
const leastBased = 5

// residuals returns what a base leaves of the latest trials' finite values.
func (m *Model) residuals(h History, q quantity, b base, most int) gp.Data {
	data, value := gp.Data{Axes: m.Axes}, q(h)
	for i := len(h.Finished) - 1; i >= 0 && len(data.X) < most; i-- {
		if y := value(&h.Finished[i]); finite(y) {
			data.X, data.Y = append(data.X, h.Finished[i].X), append(data.Y, y)
		}
	}
	for j, v := range b(gp.NewPoints(m.Axes, data.X), len(data.X)) {
		data.Y[j] -= v
	}
	if n := min(len(data.Y), 16); n > 0 && slices.Min(data.Y) > slices.Max(data.Y)-1e-9 { // a few show that it is constant
		data.X, data.Y = data.X[:n], data.Y[:n]
	}
	return data
}

// regress models a quantity. It returns nil if no trial has a finite value.
func (m *Model) regress(name string, h, settled History, q quantity, b base) *regression {
	all := m.residuals(h, q, b, MostKnown/2)
	if alone := m.residuals(h, q, noBase, MostKnown/2); stat.Variance(alone.Y, nil) <= stat.Variance(all.Y, nil) {
		name, b, all = name+" alone", noBase, alone // the study's own values have overruled it, or it is flat
	}
	models := m.fit(name, settled, func(h History, seed uint64) []gp.Model {
		if data := m.residuals(h, q, b, mostFitted/2); len(data.X) > 0 {
			return gp.Fit(data, m.Prior.Auxiliary(), gp.Hints{}, m.AuxiliaryEffort, seed)
		}
		return nil
	})
	if models != nil && len(all.X) > 0 {
		return &regression{b, given(models, all)}
	}
	return nil
}

// predict returns the distribution of what would be observed at each of n points.
func (r *regression) predict(points gp.Points, n int) []distuv.Normal {
	if n == 0 {
		return nil
	}
	marginals := make([]gp.Marginal, len(r.processes))
	parallel.For(len(marginals), func(k int) { marginals[k] = r.processes[k].Predict(points) })
	warp, members := r.processes[0].Warp, float64(len(marginals)) // all have one linear warp
	origin, unit := warp.Invert(0), warp.Invert(1)-warp.Invert(0)
	normals := make([]distuv.Normal, n)
	for i, base := range r.base(points, n) {
		mean, square := 0.0, 0.0
		for k, m := range marginals {
			mean += float64(m.Mean[i]) / members
			square += float64(m.Mean[i]*m.Mean[i]+max(m.Variance[i], 0)+r.processes[k].Noise()) / members
		}
		normals[i] = distuv.Normal{Mu: base + origin + unit*mean, Sigma: unit * math.Sqrt(max(square-mean*mean, 1e-9))}
	}
	return normals
}
