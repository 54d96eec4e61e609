package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// A Warp is a rising map from a trainer's values to a process's. The zero Warp is the identity.
//
// Losses have a long tail of bad values whose size says little, so a logarithmic warp takes
// log(offset + (y − least)/spread). Any warp then standardises.
type Warp struct {
	least, spread   float64 // both halved, so that no difference of finite values overflows
	offset          float64 // 0 if there is no logarithm
	mean, deviation float64
}

// farthest, in spreads, is where a value stops getting worse: beyond it, a run has simply diverged.
const farthest = 1e3

// newWarp places ys, which must be finite: the least at 0, and the median of the others at 1.
// Ties count once, since a plateau says nothing of scale.
func newWarp(ys []float64) Warp {
	sorted := slices.Compact(slices.Sorted(slices.Values(ys)))
	for i := range sorted {
		sorted[i] /= 2
	}
	w := Warp{least: sorted[0], spread: max(math.Abs(sorted[0]), 1) * 1e-9, deviation: 1}
	if len(sorted) > 1 {
		w.spread = max(stat.Quantile(0.5, stat.LinInterp, sorted[1:], nil)-w.least, math.SmallestNonzeroFloat64)
	}
	return w
}

// standardise fits the warp's last stage to ys. It returns their images, and
// the logarithm of the warp's Jacobian, up to a constant.
func (w *Warp) standardise(ys []float64) (zs []float64, logJacobian float64) {
	w.mean, w.deviation = 0, 1
	zs = make([]float64, len(ys))
	for i, y := range ys {
		zs[i] = w.Apply(y)
	}
	w.mean, w.deviation = stat.PopMeanStdDev(zs, nil)
	if !(w.deviation > 1e-9) {
		w.deviation = 1
	}
	for i, z := range zs {
		zs[i] = (z - w.mean) / w.deviation
	}
	if w.offset > 0 {
		// The least value is left out: it always lands on the offset, where the slope has no limit.
		logJacobian = math.Log(w.offset) - w.mean*float64(len(ys))
	}
	return zs, logJacobian - float64(len(ys)-1)*math.Log(w.deviation)
}

// Apply maps a trainer's value to the process's units.
func (w Warp) Apply(y float64) float64 {
	if w.spread == 0 {
		return y
	}
	z := max(-farthest, min((y/2-w.least)/w.spread, farthest))
	if w.offset > 0 {
		z = math.Log(max(z+w.offset, w.offset/farthest))
	}
	return (z - w.mean) / w.deviation
}

// logSlope returns the logarithm of the derivative of [Warp.Apply], up to a constant of the values.
func (w Warp) logSlope(y float64) float64 {
	switch {
	case w.spread == 0:
		return 0
	case w.offset == 0:
		return -math.Log(w.deviation)
	}
	return -(w.Apply(y)*w.deviation + w.mean) - math.Log(w.deviation)
}

// Invert maps a value in the process's units back to the trainer's.
func (w Warp) Invert(z float64) float64 {
	if w.spread == 0 {
		return z
	}
	z = z*w.deviation + w.mean
	if w.offset > 0 {
		z = math.Exp(z) - w.offset
	}
	return max(-math.MaxFloat64, min(2*(w.least+z*w.spread), math.MaxFloat64))
}
