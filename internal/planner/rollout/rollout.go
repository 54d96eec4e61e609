// Package rollout chooses a trial by playing out the rest of the budget on a pool of points.
//
// It follows Lam, Willcox and Wolpert, "Bayesian Optimization with a Finite Budget: An Approximate
// Dynamic Programming Approach" (NeurIPS 2016). A trial's reward is its improvement on the best loss,
// r = max(0, best − f). The value of a first move is its reward plus the discounted rewards of a
// cheap base policy that spends what is left. [Problem.Race] estimates that value on sample paths,
// and [Problem.Lam2016] by the paper's quadrature.
package rollout

import (
	"math/rand/v2"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/vec"
)

// A World is one of the equally likely beliefs about the losses on the pool.
type World struct {
	*gp.Joint
	Best float32 // the loss to improve on
}

// A Problem is the dynamic program. Its slices have an entry for each point of the pool, padded with zeros.
type Problem struct {
	Worlds []World
	// Chance is the probability that a trial counts: that it doesn't fail, break a bound or repeat a loss.
	Chance []float32
	// Share is the part of the remaining budget that a trial uses.
	Share []float32
	// Appeal defines the base policy, which maximises Appeal × expected improvement.
	Appeal []float32
	// Boldness makes it explore: it multiplies variances by 1 + Boldness × the share of the budget that is left.
	Boldness float32
	// Discount is γ for each trial: what its reward and all later ones keep of their worth.
	Discount []float32
	// Horizon is the most trials to simulate after the first.
	Horizon int
	Seed    uint64
}

const (
	rounding = 1e-4 // how far shares may add up beyond the budget
	faint    = 0.01 // the worth of a reward at which a simulation ends
)

// A path is one way that things could turn out at every point of the pool.
type path struct {
	losses []float32
	counts []bool
}

// paths draws an antithetic pair.
func (p *Problem) paths(w World, rng *rand.Rand) [2]path {
	a, b := w.Sample(rng)
	pair := [2]path{{a, make([]bool, w.Len())}, {b, make([]bool, w.Len())}}
	for i := range w.Len() {
		u := rng.Float32()
		pair[0].counts[i], pair[1].counts[i] = u < p.Chance[i], 1-u <= p.Chance[i]
	}
	return pair
}

// A reward is two unbiased estimates of the discounted improvement along a path.
type reward struct {
	expected float32 // the sum of each trial's expected improvement, just before it ran
	realised float32 // the sum of the improvements that the path gave
}

// A player simulates studies in one world.
type player struct {
	*Problem
	world     World
	posterior *gp.Posterior
	appeal    []float32
	scores    []float32
	dearest   float32
	// trace, if set, is told of each trial's point and the best loss after it, and says whether to go on.
	trace func(i int, best float32) bool
}

func (p *Problem) player(w World) *player {
	pl := &player{
		Problem: p, world: w, posterior: w.Posterior(p.Horizon + 1),
		appeal: make([]float32, len(p.Appeal)), scores: make([]float32, len(p.Appeal)),
	}
	for _, share := range p.Share {
		pl.dearest = max(pl.dearest, share)
	}
	return pl
}

// play tries point i, and then follows the base policy until the budget, the horizon or the rewards' worth ends.
// A negative i leaves the first trial to the base policy too.
func (pl *player) play(i int, path path) reward {
	var total reward
	belief, best, left, worth := pl.posterior, pl.world.Best, float32(1+rounding), float32(1)
	belief.Rewind(0, pl.world.Marginal)
	copy(pl.appeal, pl.Appeal)
	for step := 0; step <= pl.Horizon && worth > faint; step, i = step+1, -1 {
		if i < 0 {
			if i = pl.basePolicy(best, left); i < 0 {
				break
			}
		}
		worth *= pl.Discount[i]
		total.expected += worth * pl.Chance[i] * vec.Improvement(belief.Mean[i], belief.Variance[i], best)
		belief.Observe(i, path.losses[i])
		// The new mean is the loss without its noise.
		if loss := belief.Mean[i]; path.counts[i] && loss < best {
			total.realised += worth * (best - loss)
			best = loss
		}
		pl.appeal[i], left = 0, left-pl.Share[i]
		if pl.trace != nil && !pl.trace(i, best) {
			break
		}
	}
	return total
}

// basePolicy returns the most appealing untried point that is affordable, or −1.
func (pl *player) basePolicy(best, left float32) int {
	if left < pl.dearest {
		for i, share := range pl.Share {
			if share > left {
				pl.appeal[i] = 0
			}
		}
	}
	i := vec.Improvements(pl.scores, pl.posterior.Mean, pl.posterior.Variance, pl.appeal, best, 1+pl.Boldness*left)
	if pl.appeal[i] == 0 {
		return -1
	}
	return i
}

func (p *Problem) rng(stream int) *rand.Rand { return rand.New(rand.NewPCG(p.Seed, uint64(stream))) }
