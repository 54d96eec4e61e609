package planner

import (
	"cmp"
	"math"
	"slices"
)

// This file holds the moves for when trials fail, or seem too dear to run.

// worked returns the points of the study's own trials that ran without an error, the latest first.
func (d *decision) worked() (xs [][]float64) {
	for _, t := range slices.Backward(d.Finished) {
		if t.State != Failed && !t.Foreign && len(xs) < mostIncumbents {
			xs = append(xs, t.X)
		}
	}
	return xs
}

// probe returns a fresh point that differs as little as can be from one that has worked, or nil.
func (d *decision) probe() []float64 {
	var nearest []float64
	least := math.Inf(1)
	for _, anchor := range d.worked() {
		for _, x := range d.around([][]float64{anchor}, 8, 1e-4, 1e-3) {
			gap := 0.0
			for i := range x {
				if math.IsNaN(x[i]) != math.IsNaN(anchor[i]) || d.axes[i].Unordered && math.Abs(x[i]-anchor[i]) > 0 {
					gap++
				} else if !math.IsNaN(x[i]) {
					gap += math.Abs(x[i] - anchor[i])
				}
			}
			if gap < least {
				nearest, least = x, gap
			}
		}
	}
	return nearest
}

// cornerInset keeps a corner off the very ends of the ranges, where a value such as 0 often fails for reasons of its own.
const cornerInset = 0.05

// corner returns the k-th of some corners, or nil if it is not fresh. Trials mostly fail, or are dear, for being large,
// so the first is the lowest. The first six between them give any two of ten axes all four pairs of ends.
func (d *decision) corner(k int, inset float64) []float64 {
	// The ten ways to choose three of five corners: any two share one, and each has one that the other lacks.
	highs := [...]int{0b00111, 0b11001, 0b01110, 0b10011, 0b11100, 0b01011, 0b10110, 0b01101, 0b11010, 0b10101}
	x := make([]float64, len(d.axes))
	for i, axis := range d.axes {
		switch {
		case axis.Unordered:
			x[i] = (float64((k+i)%axis.Levels) + 0.5) / float64(axis.Levels)
		case k > 0 && highs[(i+i/len(highs))%len(highs)]>>(k-1)&1 == 1:
			x[i] = 1 - inset
		default:
			x[i] = inset
		}
	}
	if !d.admitted(x) {
		return nil
	}
	return x
}

// gamble returns a point that may be cheap enough although none seems so, or nil. The first trials are often slow to
// start, and say nothing of how cost varies; a few more only show which way it falls.
func (d *decision) gamble() []float64 {
	own := slices.DeleteFunc(slices.Clone(d.Finished[max(0, len(d.Finished)-mostKnown):]), func(t Trial) bool { return t.Foreign || t.State == Failed })
	if len(d.Running) > 0 || len(own) > d.opts.Slots+2 {
		return nil
	}
	if len(own) <= d.opts.Slots {
		return d.corner(0, 3*cornerInset)
	}
	used := costOf
	if !finite(d.Left.Cost) {
		used = secondsOf
	}
	byUse := func(a, b Trial) int { return cmp.Compare(used(a)/d.progress(a), used(b)/d.progress(b)) }
	cheap, dear := slices.MinFunc(own, byUse), slices.MaxFunc(own, byUse)
	// Twice as far, and cheaper by the same factor again.
	if ratio := used(cheap) / used(dear); !(used(cheap)*ratio <= min(d.Left.Cost, d.Left.Seconds)) {
		return nil
	}
	x := slices.Clone(cheap.X)
	for i, axis := range d.axes {
		if !axis.Unordered && finite(dear.X[i]) {
			x[i] = clamp(2*x[i] - dear.X[i])
		}
	}
	if !d.admitted(x) {
		return nil
	}
	return x
}
