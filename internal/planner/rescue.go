package planner

import (
	"cmp"
	"math"
	"slices"

	"github.com/foretune/foretune/internal/planner/search"
	"github.com/foretune/foretune/internal/planner/surrogate"
)

// This file holds the moves for when trials fail, or seem too dear to run.

// worked returns the points of the study's own trials that ran without an error, the latest first.
func worked(h History) (xs [][]float64) {
	const mostAnchors = 24
	for _, t := range slices.Backward(h.Finished) {
		if t.State != Failed && !t.Foreign && len(xs) < mostAnchors {
			xs = append(xs, t.X)
		}
	}
	return xs
}

// probe returns a fresh point that differs as little as can be from one that has worked, or nil.
func probe(s *search.Sampler, axes []Axis, h History) []float64 {
	var nearest []float64
	least := math.Inf(1)
	for _, anchor := range worked(h) {
		for _, x := range s.Around([][]float64{anchor}, 8, 1e-4, 1e-3) {
			gap := 0.0
			for i := range x {
				if math.IsNaN(x[i]) != math.IsNaN(anchor[i]) || axes[i].Unordered && math.Abs(x[i]-anchor[i]) > 0 {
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
func corner(s *search.Sampler, axes []Axis, k int, inset float64) []float64 {
	// The ten ways to choose three of five corners: any two share one, and each has one that the other lacks.
	highs := [...]int{0b00111, 0b11001, 0b01110, 0b10011, 0b11100, 0b01011, 0b10110, 0b01101, 0b11010, 0b10101}
	x := make([]float64, len(axes))
	for i, axis := range axes {
		switch {
		case axis.Unordered:
			x[i] = (float64((k+i)%axis.Levels) + 0.5) / float64(axis.Levels)
		case k > 0 && highs[(i+i/len(highs))%len(highs)]>>(k-1)&1 == 1:
			x[i] = 1 - inset
		default:
			x[i] = inset
		}
	}
	if !s.Admit(x) {
		return nil
	}
	return x
}

// gamble returns a point that may be cheap enough although none seems so, or nil. The first trials are often slow to
// start, and say nothing of how cost varies; a few more only show which way it falls.
func (p *Planner) gamble(h History) []float64 {
	own := slices.DeleteFunc(slices.Clone(h.Finished[max(0, len(h.Finished)-surrogate.MostKnown):]), func(t Trial) bool { return t.Foreign || t.State == Failed })
	if len(h.Running) > 0 || len(own) > p.opts.Slots+2 {
		return nil
	}
	if len(own) <= p.opts.Slots {
		return corner(p.sampler(h), p.axes, 0, 3*cornerInset)
	}
	used := func(t Trial) float64 {
		if finite(h.Left.Cost) {
			return t.Cost
		}
		return t.Seconds
	}
	byUse := func(a, b Trial) int { return cmp.Compare(used(a)/h.Ran(&a), used(b)/h.Ran(&b)) }
	cheap, dear := slices.MinFunc(own, byUse), slices.MaxFunc(own, byUse)
	// Twice as far, and cheaper by the same factor again.
	if ratio := used(cheap) / used(dear); !(used(cheap)*ratio <= min(h.Left.Cost, h.Left.Seconds)) {
		return nil
	}
	x := slices.Clone(cheap.X)
	for i, axis := range p.axes {
		if !axis.Unordered && finite(dear.X[i]) {
			x[i] = max(0, min(2*x[i]-dear.X[i], 1))
		}
	}
	if !p.sampler(h).Admit(x) {
		return nil
	}
	return x
}
