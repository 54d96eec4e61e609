package task

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/foretune/foretune/internal/planner"
)

// Draws returns the family "draws", each named for its number of axes. They are about equally hard.
func Draws() (sources []Source) {
	for _, size := range []struct {
		axes        int
		lengthscale float64
	}{{2, 0.1}, {4, 0.3}, {6, 0.5}} {
		model := &planner.FixedModel{Kernel: "squared-exponential", Lengthscale: size.lengthscale, Variance: 4, Noise: 1e-3}
		sources = append(sources, Source{fmt.Sprint("draws/", size.axes), func(seed int) *Task {
			return Draw(model, size.axes, rand.New(rand.NewPCG(uint64(seed), 6)))
		}})
	}
	return sources
}

// Draw returns a function drawn from a squared-exponential process. Its least loss is found by
// climbing down from the best of many random points.
func Draw(model *planner.FixedModel, axes int, rng *rand.Rand) *Task {
	const points, climbs = 1500, 12
	t := &Task{Dims: make([]planner.Axis, axes), Loss: waves(model, axes, rng), Model: model}
	xs, losses, order := make([][]float64, points), make([]float64, points), make([]int, points)
	for i := range xs {
		xs[i] = t.Random(rng)
		losses[i] = t.Loss(xs[i])
	}
	floats.Argsort(losses, order)
	t.Least, t.Typical = losses[0], losses[points/2]
	for rank, least := range losses[:climbs] {
		x := xs[order[rank]]
		for step := model.Lengthscale / 2; step > model.Lengthscale/50; step *= 0.97 {
			next := slices.Clone(x)
			for i := range next {
				next[i] = max(0, min(next[i]+step*rng.NormFloat64(), 1))
			}
			if loss := t.Loss(next); loss < least {
				x, least = next, loss
			}
		}
		t.Least = min(t.Least, least)
	}
	return t
}

// waves returns a sum of random cosines. Their frequencies are normal, as the kernel's spectrum is,
// so the sum has the process's covariance, and is nearly Gaussian.
func waves(model *planner.FixedModel, axes int, rng *rand.Rand) func([]float64) float64 {
	const count = 256
	frequencies, phases := make([][]float64, count), make([]float64, count)
	for k := range count {
		for range axes {
			frequencies[k] = append(frequencies[k], rng.NormFloat64()/model.Lengthscale)
		}
		phases[k] = 2 * math.Pi * rng.Float64()
	}
	return func(x []float64) (sum float64) {
		for k, frequency := range frequencies {
			sum += math.Cos(floats.Dot(frequency, x) + phases[k])
		}
		return sum * math.Sqrt(2*model.Variance/count)
	}
}
