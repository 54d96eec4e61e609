package surrogate

import (
	"math"
	"slices"

	"github.com/foretune/foretune/internal/gp"
)

// plateaus predicts whether a trial would only repeat a loss that is known, as when a trainer rounds a
// parameter, or when a score on a small test set moves in steps. A smooth process can't express that.
type plateaus struct {
	axes    []gp.Axis
	centres [][]float64 // the latest trials
	radius  float64     // at which a neighbour repeats a loss half the time; 0 if none has
}

const mostCentres = 64 // finished ones, and as many running

// Losses also tie by coincidence, however far apart: seldom, sometimes or often.
var coincidences = []struct{ rate, prior float64 }{{0.01, 0.6}, {0.1, 0.3}, {0.4, 0.1}}

// plateaus learns the radius from the latest trials: its posterior mean, under a prior that is flat in its logarithm.
func (m *Model) plateaus(h History) plateaus {
	p := plateaus{axes: m.Axes}
	var losses []float64
	for _, t := range latest(h.Finished, mostCentres) {
		// One configuration that was added twice is no plateau.
		if t.State == Complete && !t.Foreign && !t.Unusable() && !slices.Contains(p.gaps(nil, t.X, len(p.centres)), 0) {
			p.centres, losses = append(p.centres, t.X), append(losses, t.Loss)
		}
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(losses)))
	if len(distinct) == len(losses) {
		return plateaus{}
	}
	// Only ties in the better half count. A wide plateau of bad losses says nothing of the ground near the best.
	var repeats, novelties [][]float64
	for i, loss := range losses {
		if !slices.Contains(losses[:i], loss) {
			novelties = append(novelties, p.gaps(nil, p.centres[i], i))
		} else if loss <= distinct[(len(distinct)-1)/2] {
			repeats = append(repeats, p.gaps(nil, p.centres[i], i))
		}
	}
	if len(repeats) == 0 {
		return plateaus{}
	}
	var sum, weights float64
	for radius := 1e-4; radius < 0.7; radius = max(1.25*radius, 0.0125) { // the first stands for none
		for _, c := range coincidences {
			apart, weight := 1-c.rate, c.prior
			for _, gaps := range novelties {
				weight *= apart * escape(gaps, radius)
			}
			for _, gaps := range repeats {
				weight *= 1 - apart*escape(gaps, radius)
			}
			sum, weights = sum+weight*radius, weights+weight
		}
	}
	p.radius = sum / weights
	for _, t := range latest(h.Running, mostCentres) {
		p.centres = append(p.centres, t.X)
	}
	return p
}

// Novelty returns the probability that the loss at x is off every known plateau.
func (p plateaus) Novelty(x []float64) float64 {
	var buffer [2 * mostCentres]float64
	return escape(p.gaps(buffer[:0], x, len(p.centres)), p.radius)
}

// gaps appends the squared distances from x to the first n centres.
func (p plateaus) gaps(dst, x []float64, n int) []float64 {
	for _, centre := range p.centres[:n] {
		sum := 0.0
		for i, axis := range p.axes {
			switch gap := x[i] - centre[i]; {
			case gap == 0 || math.IsNaN(x[i]) && math.IsNaN(centre[i]):
			case axis.Unordered || math.IsNaN(gap):
				sum++
			default:
				sum += gap * gap
			}
		}
		dst = append(dst, sum)
	}
	return dst
}

// escape returns the probability of missing every plateau, from squared distances to their centres.
func escape(gaps []float64, radius float64) float64 {
	const floor = 0.02 // the nearest point may lie across a step
	chance, reach := 1.0, radius*radius*radius*radius
	for _, gap := range gaps {
		chance *= gap * gap / (gap*gap + reach)
	}
	return floor + (1-floor)*chance
}
