package planner

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/foretune/foretune/internal/gp/gptest"
)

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
			plateaus := newPlanner(t, continuous(2), Options{}).decision(h).plateaus()
			for _, x := range gptest.Points(rng, 50, 2) {
				if predicted += (1 - plateaus.novelty(x)) / 1000; seen[loss(x)] {
					actual += 1.0 / 1000
				}
			}
		}
		if predicted < actual/2 || predicted > 1.3*actual {
			t.Errorf("with %d levels, %.0f%% of points repeat a loss, but %.0f%% are predicted to", levels, 100*actual, 100*predicted)
		}
	}
}

func TestFewTrialsRepeatARoundedLoss(t *testing.T) {
	repeats := overSeeds(t, 4, continuous(4), Options{Effort: 0.5}, trials(30), exactly(rounded(5, bowl(0.213, 0.737, 0.41, 0.58))), func(_ *Planner, h History) float64 {
		distinct := map[float64]bool{}
		for _, trial := range h.Finished {
			distinct[trial.Loss] = true
		}
		return float64(len(h.Finished) - len(distinct))
	})
	if repeats > 7 {
		t.Errorf("%.1f of 30 trials repeated a loss", repeats)
	}
}

// Most of the space scores as chance does, and a small smooth well holds the optimum.
func TestABadPlateauDoesNotHinderRefining(t *testing.T) {
	loss := func(x []float64) float64 { return min(bowl(0.62, 0.3)(x), 0.04) }
	if got := overSeeds(t, 4, continuous(2), Options{Effort: 0.5}, trials(30), exactly(loss), bestLoss); got > 1e-4 {
		t.Errorf("the best loss is %.5f, on a plateau of 0.04", got)
	}
}
