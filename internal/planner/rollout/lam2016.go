package rollout

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/parallel"
	"github.com/foretune/foretune/internal/vec"
)

// Lam2016 returns the paper's U(x) for each first move x, averaged over the worlds. With h = Horizon,
// Gauss-Hermite nodes f_q and weights w_q of the belief S at x, and the base policy π:
//
//	U(x)   = Σ w_q [r(S, x, f_q)    + γ·H_1(S ∪ {(x, f_q)})]
//	H_n(S) = Σ w_q [r(S, π(S), f_q) + γ·H_{n+1}(S ∪ {(π(S), f_q)})]   for n < h, where π maximises EI
//	H_h(S) = EI(π(S); S)                                              where π minimises the mean
//
// When h is 0, U is EI. One value costs O(nodes^h) sweeps of the pool. Costs play no part.
func (p *Problem) Lam2016(moves []int, nodes int) []float64 {
	z, w := make([]float64, nodes), make([]float64, nodes)
	quad.Hermite{}.FixedLocations(z, w, math.Inf(-1), math.Inf(1))
	values := make([]float64, len(moves))
	parallel.For(len(moves), func(k int) {
		for _, world := range p.Worlds {
			t := tree{player: p.player(world), nodes: z, weights: w}
			for range p.Horizon {
				t.saved = append(t.saved, gp.Marginal{Mean: slices.Clone(world.Mean), Variance: slices.Clone(world.Variance)})
			}
			copy(t.weight, t.initial)
			values[k] += t.value(0, moves[k], world.Best) / float64(len(p.Worlds))
		}
	})
	return values
}

// A tree walks the quadrature's scenarios depth first.
type tree struct {
	*player
	nodes, weights []float64     // for the weight function exp(−z²)
	saved          []gp.Marginal // the belief at each depth
}

// value is the worth of trying point i as simulated trial n, and going on by the base policy.
func (t *tree) value(n, i int, best float32) float64 {
	belief, chance := t.posterior, float64(t.Chance[i])
	mean, variance := belief.Mean[i], belief.Variance[i]
	if n == t.Horizon {
		return chance * float64(vec.Improvement(mean, variance, best))
	}
	copy(t.saved[n].Mean, belief.Mean)
	copy(t.saved[n].Variance, belief.Variance)
	weight, total := t.weight[i], 0.0
	t.weight[i] = 0 // no configuration runs twice
	for q, z := range t.nodes {
		f := mean + float32(z*math.Sqrt(2*float64(max(variance, 0))))
		belief.Observe(i, f, 0)
		value := chance * float64(max(0, best-f))
		if next := t.policy(n+1, min(best, f)); next >= 0 {
			value += float64(t.Discount[i]) * t.value(n+1, next, min(best, f))
		}
		total += t.weights[q] / math.SqrtPi * value
		belief.Rewind(n, t.saved[n])
	}
	t.weight[i] = weight
	return total
}

// policy returns π's point for simulated trial n, or −1 if the pool is used up.
func (t *tree) policy(n int, best float32) int {
	if n < t.Horizon {
		return t.basePolicy(best, 1)
	}
	least := -1
	for i, mean := range t.posterior.Mean {
		if t.weight[i] > 0 && (least < 0 || mean < t.posterior.Mean[least]) {
			least = i
		}
	}
	return least
}
