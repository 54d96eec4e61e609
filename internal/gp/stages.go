package gp

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// The stages of a value form an autoregressive process (Kennedy and O'Hagan 2000). With z₀ the first,
//
//	zₖ(x) = aₖ·zₖ₋₁(x) + bₖ·zₖ₋₂(x) + δₖ(x),
//
// where each δₖ is an independent process with the kernel and noise of z₀, times a variance σₖ² of its own.
// The points that reached a stage are the first ones, so one factorisation serves every stage, and the
// innovations (each value less its mean given the earlier points) follow an ordinary regression for aₖ, bₖ and σₖ².
// Whether a point goes on depends only on what has been seen, so that choice does not bias it.
type stage struct {
	z        []float32 // the warped values
	a, b     float64
	variance float64 // σ²
}

// column returns the column of the factor that holds stage k's innovations.
func (p *Process) column(k int) int { return len(p.x) + len(p.stages) - 1 - k }

// A scaling is what a stage's warp needs of its values, whatever the hyperparameters.
type scaling struct {
	Warp            // without its offset and standardisation
	ranks []float64 // the values' normal scores; nil for the final stage
}

func scalings(data Data) []scaling {
	var all []scaling
	for _, ys := range data.Early {
		all = append(all, scaling{newWarp(ys), NormalScores(ys)})
	}
	return append(all, scaling{Warp: newWarp(data.Y)})
}

// NormalScores returns the quantile of the standard normal at each value's rank.
func NormalScores(ys []float64) []float64 {
	sorted, zs := slices.Sorted(slices.Values(ys)), make([]float64, len(ys))
	for j, y := range ys {
		below, upTo := sort.SearchFloat64s(sorted, y), sort.Search(len(sorted), func(i int) bool { return sorted[i] > y })
		zs[j] = distuv.UnitNormal.Quantile(float64(below+upTo) / float64(2*len(ys)))
	}
	return zs
}

// warp sets each stage's values, and returns about the logarithm of the Jacobian. An early value is the mean of its
// warped size and its normal score: sizes show a rare breakthrough, and ranks the order within a plateau.
// The points at a later stage are a chosen few, so there they keep the mean and deviation that they had before.
func (p *Process) warp(data Data, scalings []scaling, offset float64) (logJacobian float64) {
	var before []float64
	for k, s := range scalings {
		ys, from := data.Y, 0
		if k < len(data.Early) {
			ys, from = data.Early[k], data.Bare
		}
		s.offset = offset
		zs, jacobian := s.standardise(ys)
		if s.ranks != nil {
			floats.Add(zs, s.ranks)
			floats.Scale(0.5, zs)
			jacobian /= 2
		}
		if shared := zs[data.Bare-from:]; k > 0 {
			jacobian += float64(len(ys)-1) * math.Log(s.match(zs, shared, before[:len(shared)]))
		}
		for j, z := range zs {
			p.stages[k].z[from+j] = float32(z)
		}
		p.Warp, before, logJacobian = s.Warp, zs, logJacobian+jacobian
	}
	for _, s := range p.stages {
		copy(s.z[:data.Bare], p.final())
	}
	return logJacobian
}

// match rescales a warp, and its values zs, so that the shared part of them has the mean and about the
// deviation of like. Two or three values say little of a deviation, so each side gets one more. It returns the factor.
func (w *Warp) match(zs, shared, like []float64) (factor float64) {
	n := float64(len(like))
	mean, variance := stat.PopMeanVariance(shared, nil)
	wantMean, wantVariance := stat.PopMeanVariance(like, nil)
	factor = math.Sqrt((n*wantVariance + 1) / (n*variance + 1))
	for j, z := range zs {
		zs[j] = wantMean + factor*(z-mean)
	}
	w.mean, w.deviation = w.mean+w.deviation*(mean-wantMean/factor), w.deviation/factor
	return factor
}

func (p *Process) final() []float32 { return p.stages[len(p.stages)-1].z }

// regress learns each stage's coefficients and variance from the factorisation, and returns the log likelihood,
// up to a constant. Their prior is inverse Wishart, around stages that are correlated only through their neighbours.
func (p *Process) regress(prior *Prior) (logLikelihood float64) {
	first, misfit := &p.stages[0], 0.0
	for j, precision := range p.precisions {
		e := p.factor.Row(j)[p.column(0)]
		misfit += float64(e) * float64(e) * float64(precision)
	}
	weight := priorWeight + float64(len(p.x))
	first.variance = (priorWeight*priorSignal + misfit) / weight
	logLikelihood = -(p.logDet(0, len(p.x)) + weight*math.Log(first.variance)) / 2

	c, unit := logistic(prior.StageCorrelation), priorWeight*first.variance
	for k := 1; k < len(p.stages); k++ {
		// Sums of products of the innovations at this stage (y), the one before (u) and the one before that (v).
		yy, uu, vv, yu, yv, uv := unit, unit, unit, unit*c, unit*c*c, unit*c
		s := &p.stages[k]
		for j := p.bare; j < len(s.z); j++ {
			row, w := p.factor.Row(j)[p.column(k):], float64(p.precisions[j])
			y, u := float64(row[0]), float64(row[1])
			yy, uu, yu = yy+w*y*y, uu+w*u*u, yu+w*y*u
			if k > 1 {
				v := float64(row[2])
				vv, yv, uv = vv+w*v*v, yv+w*y*v, uv+w*u*v
			}
		}
		if s.a, s.b = yu/uu, 0; k > 1 {
			det := uu*vv - uv*uv
			s.a, s.b = (vv*yu-uv*yv)/det, (uu*yv-uv*yu)/det
		}
		weight := priorWeight + float64(len(s.z)-p.bare)
		s.variance = max(yy-s.a*yu-s.b*yv, 1e-6*unit) / weight
		logLikelihood -= (p.logDet(p.bare, len(s.z)) + weight*math.Log(s.variance) - priorWeight*math.Log(first.variance)) / 2
	}
	return logLikelihood
}

// logDet returns the sum of the logarithms of some points' pivots.
func (p *Process) logDet(from, to int) (sum float64) {
	product := 1.0
	for j, precision := range p.precisions[from:to] {
		if product *= float64(precision); j%16 == 15 {
			sum, product = sum-math.Log(product), 1
		}
	}
	return sum - math.Log(product)
}

// evidence returns [Process.Evidence], after [Process.regress].
func (p *Process) evidence(ys []float64) (sum float64) {
	k := len(p.stages) - 1
	s, least := p.stages[k], slices.Min(ys)
	for j := p.bare; j < len(ys); j++ {
		row := p.factor.Row(j)[p.column(k):]
		surprise, variance := float64(row[0]), s.variance/float64(p.precisions[j])
		for i, coefficient := range []float64{s.a, s.b}[:min(k, 2)] {
			surprise -= coefficient * float64(row[1+i])
		}
		if ys[j] > least { // where the warp's slope has no limit
			sum += p.Warp.logSlope(ys[j]) - (math.Log(variance)+surprise*surprise/variance)/2
		}
	}
	return sum
}

// impute makes a factorised process one of the final value alone, and returns that value's signal variance.
// A point that is still on its way gets its expected final value, and the share of the variance that it has revealed.
func (p *Process) impute(data Data, prior *Prior) (signal float64) {
	p.regress(prior)
	p.Evidence = p.evidence(data.Y)
	n, last := len(p.x), len(p.stages)-1
	// A surprise at one stage carries on through the later ones.
	parts := make([]float64, last+1)
	for k, load, next := last, 1.0, 0.0; k >= 0; k-- {
		s := p.stages[k]
		parts[k], load, next = load*load*s.variance, load*s.a+next, load*s.b
		signal += parts[k]
	}
	p.Reveals = make([]float64, last+1)
	for k, s := range p.stages {
		later := p.precisions[len(s.z)/2 : len(s.z)] // the first points were predicted from too few others
		for _, precision := range later {
			p.Reveals[k] += parts[k] / float64(precision) / float64(len(later))
		}
		for j := len(s.z); j < n; j++ {
			row := p.factor.Row(j)[p.column(k):]
			if row[0] = float32(s.a) * row[1]; k > 1 {
				row[0] += float32(s.b) * row[2]
			}
			p.known[j] -= float32(parts[k] / signal)
		}
	}
	final := p.final()
	for j := len(final); j < n; j++ {
		z := p.priorMean[j] + p.factor.Row(j)[n]
		for i, precision := range p.precisions[:j] {
			row := p.factor.Row(i)
			z += row[j] * precision * row[n]
		}
		final = append(final, z)
	}
	p.stages = []stage{{z: final}}
	return signal
}
