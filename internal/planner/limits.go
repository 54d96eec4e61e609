package planner

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/parallel"
)

// A regression models a quantity other than the loss.
type regression []*gp.Process

// sideEffort is that of a fit whose errors cost little: a regression's, or a glance's.
func (d *decision) sideEffort() gp.Effort {
	effort := d.effort(typicalKnown, 1.0/6)
	effort.Fitted /= 2
	return effort
}

// safeRisk is the most that the regression of failure, from 0 to 1, may say of a safe point. It is under
// a half, because a search that bisects its way to an optimum on the brink fails every other time.
const safeRisk = 0.25

// regress fits the finite values of the latest trials. It returns nil if there is none.
func (d *decision) regress(value func(Trial) float64) regression {
	data := gp.Data{Axes: d.axes}
	for _, t := range slices.Backward(d.Finished) {
		if y := value(t); finite(y) {
			if data.X, data.Y = append(data.X, t.X), append(data.Y, y); len(data.X) == mostKnown/2 {
				break
			}
		}
	}
	if len(data.X) == 0 {
		return nil
	}
	if n := min(len(data.Y), 16); slices.Min(data.Y) > slices.Max(data.Y)-1e-9 { // a few show that it is constant
		data.X, data.Y = data.X[:n], data.Y[:n]
	}
	return gp.Fit(data, d.tuning.Plain(), d.sideEffort(), d.rng.Uint64())
}

// predict returns the distribution of what would be observed at each of n points.
func (r regression) predict(points gp.Points, n int) []distuv.Normal {
	marginals := make([]gp.Marginal, len(r))
	parallel.For(len(r), func(k int) { marginals[k] = r[k].Predict(points) })
	warp, members := r[0].Warp, float64(len(r)) // all have one linear warp
	origin, unit := warp.Invert(0), warp.Invert(1)-warp.Invert(0)
	normals := make([]distuv.Normal, n)
	for i := range normals {
		mean, square := 0.0, 0.0
		for k, m := range marginals {
			mean += float64(m.Mean[i]) / members
			square += float64(m.Mean[i]*m.Mean[i]+max(m.Variance[i], 0)+r[k].Noise) / members
		}
		normals[i] = distuv.Normal{Mu: origin + unit*mean, Sigma: unit * math.Sqrt(max(square-mean*mean, 1e-9))}
	}
	return normals
}

// A limit is a modelled quantity that must lie within a bound for a trial to count.
type limit struct {
	regression
	Bound
}

// limits models where trials fail, if any has, and each bounded metric.
func (d *decision) limits() []limit {
	var limits []limit
	if slices.ContainsFunc(d.Finished, failed) && slices.ContainsFunc(d.Finished, func(t Trial) bool { return !failed(t) }) {
		limits = append(limits, limit{Bound: Bound{Min: math.Inf(-1), Max: safeRisk}, regression: d.regress(func(t Trial) float64 {
			if failed(t) {
				return 1
			}
			return 0
		})})
	}
	for i, bound := range d.opts.Bounds {
		// Sizes and latencies multiply, so they are modelled by their logarithm where they have one.
		scale := func(v float64) float64 { return math.Log(max(v, 0)) }
		if bound.Max <= 0 || slices.ContainsFunc(d.Finished, func(t Trial) bool { return metric(t, i) <= 0 }) {
			scale = func(v float64) float64 { return v }
		}
		if r := d.regress(func(t Trial) float64 { return scale(metric(t, i)) }); r != nil {
			limits = append(limits, limit{r, Bound{scale(bound.Min), scale(bound.Max)}})
		}
	}
	return limits
}

// chances returns the probability that each of n points is within every limit.
func (m *model) chances(points gp.Points, n int) []float64 {
	chances := slices.Repeat([]float64{1}, n)
	for _, l := range m.limits {
		for i, normal := range l.predict(points, n) {
			// The floor keeps the search going where nothing seems possible.
			chances[i] *= max(math.Pow(normal.CDF(l.Max)-normal.CDF(l.Min), m.tuning.Caution), 1e-6)
		}
	}
	return chances
}

// failed is true of a trial that gave no usable loss.
func failed(t Trial) bool { return t.State == Failed || t.State == Complete && !finite(t.Loss) }

// metric returns NaN unless t is complete: the metric of a trial that ended early may not be its last word.
func metric(t Trial, i int) float64 {
	if t.State != Complete || i >= len(t.Metrics) {
		return math.NaN()
	}
	return t.Metrics[i]
}

func (p *Planner) withinBounds(t Trial) bool {
	for i, bound := range p.opts.Bounds {
		if v := metric(t, i); !(v >= bound.Min && v <= bound.Max) {
			return false
		}
	}
	return true
}
