package surrogate

import (
	"math"
	"slices"
	"sort"
)

const (
	leastComplete = 2     // trials with curves, before any is stopped
	rungRatio     = 2.5   // between one rung's step and the next's
	firstRung     = 0.015 // the least share of a trial that it takes, which makes at most five
	mostSmoothed  = 8     // reports before a rung's own
)

// Rungs returns the steps at which curves are compared, which grow geometrically up to a full trial.
// There is only that last one until enough curves are complete to say how they end.
func (h *History) Rungs() []int {
	rungs := []int{h.Steps}
	var curves [][]Report
	for i := 0; i < len(h.Finished) && len(curves) < leastComplete && h.Steps > 0; i++ {
		if t := &h.Finished[i]; t.State == Complete && t.hasCurve() && finite(t.Loss) {
			curves = append(curves, t.Curve)
		}
	}
	if len(curves) < leastComplete {
		return rungs
	}
	for share := 1 / rungRatio; share >= firstRung; share /= rungRatio {
		step := max(int(math.Round(share*float64(h.Steps))), 1)
		if i := reaching(curves[0], step); i < len(curves[0]) { // a trainer need not report every step
			step = curves[0][i].Step
		}
		if step < rungs[len(rungs)-1] {
			rungs = append(rungs, step)
		}
	}
	slices.Reverse(rungs)
	return rungs
}

func (t *Trial) hasCurve() bool { return len(t.Curve) > 0 && !t.Foreign }

// reaching returns the index of the first report at or after a step, or the curve's length.
func reaching(curve []Report, step int) int {
	return sort.Search(len(curve), func(i int) bool { return curve[i].Step >= step })
}

// Passed returns how many rungs, short of the last, a curve has reached.
func Passed(rungs []int, curve []Report) int {
	if len(curve) == 0 {
		return 0
	}
	return sort.SearchInts(rungs[:len(rungs)-1], curve[len(curve)-1].Step+1)
}

// AtRungs returns a trial's curve with a report for each rung that it has reached, short of the last.
func (t *Trial) AtRungs(rungs []int) (curve []Report) {
	for _, rung := range rungs[:Passed(rungs, t.Curve)] {
		curve = append(curve, Report{rung, t.lossAt(rung)})
	}
	return curve
}

// lossAt returns a trial's loss at a rung: the mean of the last third of its reports, which calms a noisy curve.
// A trial that ended by itself before the rung stayed where it was.
func (t *Trial) lossAt(rung int) (loss float64) {
	end := reaching(t.Curve, rung)
	if end == len(t.Curve) {
		return t.Loss
	}
	window := t.Curve[end-min(end/3, mostSmoothed) : end+1]
	for _, r := range window {
		loss += r.Loss / float64(len(window))
	}
	return loss
}
