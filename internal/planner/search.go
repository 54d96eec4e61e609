package planner

import (
	"math"
	"slices"
)

const (
	overhang    = 0.05 // random candidates are drawn from a larger cube, so that some lie on the edges
	mostLeaders = 5    // the best trials, around which candidates are drawn
	climbers    = 6    // the best candidates, from which a round of climbing starts
	leastRounds = 4    // of climbing; more axes need more
)

// search scores points all over the cube and around the best trials, and then climbs from the best of them.
// It returns the affordable ones.
func (m *model) search() ([]candidate, error) {
	scale := math.Pow(m.opts.Effort, 0.3)
	xs, err := m.draw(int(m.tuning.Random*scale)+1, -overhang)
	if err != nil {
		return nil, err
	}
	incumbents := m.incumbents(m.observations)
	leaders := m.pointsOf(m.observations[:min(len(m.observations), mostLeaders)])
	if len(incumbents) > 0 && incumbents[0] != m.observations[0] { // the others may all break a bound
		leaders = slices.Concat(m.pointsOf(incumbents[:1]), leaders)
	}
	for _, x := range leaders { // those of another study may run again
		if x = slices.Clone(x); m.admitted(x) {
			xs = append(xs, x)
		}
	}
	candidates := m.score(append(xs, m.around(leaders, int(m.tuning.Local*scale), 0.02, 0.4)...))

	rounds := leastRounds + len(m.axes)/8
	for round := range rounds {
		step := 0.25 * math.Pow(0.2, float64(round)/float64(rounds))
		for _, c := range m.score(m.around(best(candidates, climbers), int(m.tuning.Refined*scale), step/6, step)) {
			c.refined = true
			candidates = append(candidates, c)
		}
	}
	if candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return !c.affordable() }); len(candidates) == 0 {
		return nil, ErrUnaffordable
	}
	return candidates, nil
}

// glancing reports whether the next trial should be a glance: most trials are being stopped early, so
// that a poor guess costs little, and it is not yet time to refine the best.
func (m *model) glancing() bool {
	const (
		recent, shallow = 20, 0.5 // glance when so many of the latest trials got, on average, less far than this
		share, trials   = 0.12, 3 // keep this share of the budget for refining, and at least so many full trials
	)
	latest := m.Finished[max(0, len(m.Finished)-recent):]
	if !slices.ContainsFunc(latest, stopped) || total(latest, m.progress) > shallow*float64(len(latest)) {
		return false
	}
	return m.costs.unspent > share && m.costs.full > trials
}

// glance returns the most promising of a few random points, or nil. The true maximum of the expected
// improvement lies beside the best trial, whose curve it shares: it would run long, and teach little.
func (m *model) glance() []float64 {
	xs, _ := m.draw(int(m.tuning.Glance), 0)
	if candidates := m.score(xs); len(candidates) > 0 && slices.MinFunc(candidates, byScore).affordable() {
		return slices.MinFunc(candidates, byScore).x
	}
	return nil
}

func (d *decision) admitted(x []float64) bool {
	_, fresh := d.admit(x)
	return fresh
}

// around returns up to n fresh neighbours of the centres, more of the earlier ones, at steps between two sizes.
func (d *decision) around(centres [][]float64, n int, least, most float64) [][]float64 {
	var xs [][]float64
	for tries := 0; len(centres) > 0 && len(xs) < n && tries < 2*n; tries++ {
		centre := centres[int(float64(len(centres))*d.rng.Float64()*d.rng.Float64())]
		if x := d.neighbour(centre, least*math.Pow(most/least, d.rng.Float64())); d.admitted(x) {
			xs = append(xs, x)
		}
	}
	return xs
}

// best returns the points of up to n of the highest-scoring candidates, in order.
func best(candidates []candidate, n int) [][]float64 {
	top := make([]candidate, 0, n+1)
	for _, c := range candidates {
		if len(top) < n || c.score > top[n-1].score {
			i, _ := slices.BinarySearchFunc(top, c, byScore)
			top = slices.Insert(top, i, c)[:min(len(top)+1, n)]
		}
	}
	return pointsAt(top)
}

func pointsAt(candidates []candidate) [][]float64 {
	xs := make([][]float64, len(candidates))
	for i, c := range candidates {
		xs[i] = c.x
	}
	return xs
}
