// Package search finds allowed, untried points of the unit cube that some function scores highly.
package search

import (
	"cmp"
	"math"
	"slices"
)

const (
	// Overhang is how far beyond the cube random points are drawn, so that some lie on its edges.
	Overhang = 0.05

	randomPoints   = 256 // all over the cube
	localPoints    = 150 // around the leaders
	climbingPoints = 72  // in each round of climbing
	climbers       = 6   // the best candidates, from which a round starts
	leastRounds    = 4   // more axes need more
)

// A Candidate is a point with its score.
type Candidate interface {
	Point() []float64
	Worth() float64
}

// An Effort multiplies how many points a search scores.
type Effort struct {
	Random float64 // all over the cube
	Local  float64 // near others
}

// Broad scores points all over the cube and around some leaders, the best first.
func Broad[C Candidate](s *Sampler, leaders [][]float64, effort Effort, score func([][]float64) []C) ([]C, error) {
	xs, err := s.Draw(int(randomPoints*effort.Random)+1, -Overhang)
	if err != nil {
		return nil, err
	}
	for _, x := range leaders { // one from outside the space may have a fresh point at its edge
		if x = slices.Clone(x); s.Admit(x) {
			xs = append(xs, x)
		}
	}
	return score(append(xs, s.Around(leaders, int(localPoints*effort.Local), 0.02, 0.4)...)), nil
}

// Climb scores ever closer neighbours of the best candidates so far, and returns those.
func Climb[C Candidate](s *Sampler, from []C, effort Effort, score func([][]float64) []C) (refined []C) {
	rounds, top := leastRounds+len(s.axes)/8, best(from)
	for round := range rounds {
		step := 0.25 * math.Pow(0.2, float64(round)/float64(rounds))
		centres := make([][]float64, len(top))
		for i, c := range top {
			centres[i] = c.Point()
		}
		found := score(s.Around(centres, int(climbingPoints*effort.Local), step/6, step))
		refined, top = append(refined, found...), best(append(top, found...))
	}
	return refined
}

// best returns the climbers among some candidates, in order.
func best[C Candidate](candidates []C) []C {
	top := make([]C, 0, climbers+1)
	for _, c := range candidates {
		if len(top) < climbers || c.Worth() > top[climbers-1].Worth() {
			i, _ := slices.BinarySearchFunc(top, c, func(a, b C) int { return cmp.Compare(b.Worth(), a.Worth()) })
			top = slices.Insert(top, i, c)[:min(len(top)+1, climbers)]
		}
	}
	return top
}

// Around returns up to n fresh neighbours of the centres, more of the earlier ones, at steps between two sizes.
func (s *Sampler) Around(centres [][]float64, n int, least, most float64) [][]float64 {
	var xs [][]float64
	for tries := 0; len(centres) > 0 && len(xs) < n && tries < 2*n; tries++ {
		centre := centres[int(float64(len(centres))*s.Float64()*s.Float64())]
		if x := s.neighbour(centre, least*math.Pow(most/least, s.Float64())); s.Admit(x) {
			xs = append(xs, x)
		}
	}
	return xs
}
