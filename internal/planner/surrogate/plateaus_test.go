package surrogate

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/gp/gptest"
)

func bowl(a, b float64) func([]float64) float64 {
	return func(x []float64) float64 { return (x[0]-a)*(x[0]-a) + (x[1]-b)*(x[1]-b) }
}

// rounded evaluates a loss as a trainer would that rounds each parameter to one of some levels.
func rounded(levels int, loss func([]float64) float64) func([]float64) float64 {
	return func(x []float64) float64 {
		cell := make([]float64, len(x))
		for i, v := range x {
			cell[i] = math.Round(v*float64(levels-1)) / float64(levels-1)
		}
		return loss(cell)
	}
}

func TestPlateausPredictRepeats(t *testing.T) {
	for _, levels := range []int{5, 10} {
		var predicted, actual float64
		for seed := range 20 {
			rng, loss := rand.New(rand.NewPCG(uint64(seed), 1)), rounded(levels, bowl(0.213, 0.737))
			var h History
			seen := map[float64]bool{}
			for _, x := range gptest.Points(rng, 3*levels, 2) {
				h.Finished, seen[loss(x)] = append(h.Finished, Trial{X: x, State: Complete, Loss: loss(x)}), true
			}
			plateaus := (&Model{Axes: make([]gp.Axis, 2)}).plateaus(h)
			for _, x := range gptest.Points(rng, 50, 2) {
				if predicted += (1 - plateaus.Novelty(x)) / 1000; seen[loss(x)] {
					actual += 1.0 / 1000
				}
			}
		}
		if predicted < actual/2 || predicted > 1.3*actual {
			t.Errorf("with %d levels, %.0f%% of points repeat a loss, but %.0f%% are predicted to", levels, 100*actual, 100*predicted)
		}
	}
}

func TestTiesThatAreNoPlateau(t *testing.T) {
	points, loss := gptest.Points(rand.New(rand.NewPCG(1, 1)), 30, 3), bowl(0.62, 0.3)
	radius := func(points [][]float64, loss func([]float64) float64) float64 {
		var h History
		for _, x := range points {
			h.Finished = append(h.Finished, Trial{X: x, State: Complete, Loss: loss(x)})
		}
		return (&Model{Axes: make([]gp.Axis, 3)}).plateaus(h).radius
	}
	if got := radius(points, func(x []float64) float64 { return min(loss(x), 0.1) }); got != 0 {
		t.Errorf("ties at chance level give a radius of %v", got)
	}
	if got := radius(append(points, points...), loss); got != 0 {
		t.Errorf("results that were added twice give a radius of %v", got)
	}
	refining := append(points, []float64{0.62, 0.3, 0.1}, []float64{0.62, 0.3, 0.9})
	for i := range 8 {
		refining = append(refining, []float64{0.621 + 0.002*float64(i), 0.3, 0.1})
	}
	if got := radius(refining, loss); got > 0.001 {
		t.Errorf("a tie along an idle axis gives a radius of %v", got)
	}
}

func TestANewlyActiveParameterLeavesAPlateau(t *testing.T) {
	p := plateaus{axes: []gp.Axis{{Levels: 10}, {}}, centres: [][]float64{{0.05, math.NaN()}}, radius: 0.15}
	if off, on := p.Novelty([]float64{0.15, math.NaN()}), p.Novelty([]float64{0.15, 0.5}); off > 0.3 || on < 0.99 {
		t.Errorf("the next level is new with probability %.2f, and %.2f if it activates a parameter", off, on)
	}
}
