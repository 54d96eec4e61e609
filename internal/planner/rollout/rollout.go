// Package rollout chooses a trial by playing out the rest of the budget on a pool of points.
//
// It follows Lam, Willcox and Wolpert, "Bayesian Optimization with a Finite Budget: An Approximate
// Dynamic Programming Approach" (NeurIPS 2016). A trial's reward is its improvement on the best loss,
// r = max(0, best − f). The value of a first move is its reward plus the discounted rewards of a
// cheap base policy that spends what is left. [Problem.Race] estimates that value on sample paths,
// and [Problem.Lam2016] by the paper's quadrature.
package rollout

import (
	"math"
	"math/rand/v2"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/planner/gittins"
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
	// Ladder says what each part of a trial costs and reveals, and From where on it each point stands. It is not padded.
	Ladder *gittins.Ladder
	From   []gittins.Position
	// Share is the part of the remaining budget that a full trial uses.
	Share []float32
	// Weight defines the base policy, which maximises Weight × the Gittins index. It
	// stops a trial whose index falls below the one with which it started.
	Weight []float32
	// Inflation and TargetShift make it explore. With a share s of the budget left, it multiplies
	// variances by 1 + s × Inflation, and aims s × TargetShift below the best loss.
	Inflation, TargetShift float32
	// Discount is γ for each full trial: what its reward and all later ones keep of their worth.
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
	// wander has, for each point and then each rung, a standard normal number that
	// says how far the curve there strays from the final loss. Its sign is for the antithetic path.
	wander []float32
	sign   float32
}

// paths draws an antithetic pair.
func (p *Problem) paths(w World, rng *rand.Rand) [2]path {
	a, b := w.Sample(rng)
	wander := make([]float32, w.Len()*(p.Ladder.Rungs()-1))
	for i := range wander {
		wander[i] = float32(rng.NormFloat64())
	}
	pair := [2]path{{a, make([]bool, w.Len()), wander, 1}, {b, make([]bool, w.Len()), wander, -1}}
	for i := range w.Len() {
		u := rng.Float32()
		pair[0].counts[i], pair[1].counts[i] = u < p.Chance[i], 1-u <= p.Chance[i]
	}
	return pair
}

// A reward is two unbiased estimates of the discounted improvement along a path.
type reward struct {
	expected float32 // the sum of each trial's expected improvement, just before its last rung
	realised float32 // the sum of the improvements that the path gave
}

// A player simulates studies in one world.
type player struct {
	*Problem
	world     World
	posterior *gp.Posterior
	initial   []float32 // the weight of each point's expected improvement
	weight    []float32 // the same, but 0 once it has run
	needs     []float32 // the share of the budget that would finish it
	scores    []float32
	dearest   float32
	// trace, if set, is told of each run's point, its price in full trials, and the best loss after it. It says whether to go on.
	trace func(i int, price, best float32) bool
}

func (p *Problem) player(w World) *player {
	n := len(p.Weight)
	pl := &player{
		Problem: p, world: w, posterior: w.Posterior(p.Horizon + 1),
		initial: make([]float32, n), weight: make([]float32, n), needs: make([]float32, n), scores: make([]float32, n),
	}
	for i, from := range p.From {
		// A sweep of expected improvements is far quicker than one of indices, so their ratio is held as it is now.
		lead, variance := w.Best-p.TargetShift-w.Mean[i], w.Variance[i]*(1+p.Inflation)
		lead = max(lead, -4*float32(math.Sqrt(float64(max(variance, 0)))))
		pl.initial[i] = p.Weight[i] * (p.Ladder.Index(from, lead, variance) + 1e-20) / (vec.Improvement(0, variance, lead) + 1e-20)
		pl.needs[i] = p.Share[i] * float32(p.Ladder.Price(from, p.Ladder.Rungs()))
		pl.dearest = max(pl.dearest, pl.needs[i])
	}
	return pl
}

// play runs point i, and then follows the base policy until the budget, the horizon or the rewards' worth ends.
// A negative i leaves the first move to the base policy too.
func (pl *player) play(i int, path path) reward {
	var total reward
	belief, best, left, worth := pl.posterior, pl.world.Best, float32(1+rounding), float32(1)
	belief.Rewind(0, pl.world.Marginal)
	copy(pl.weight, pl.initial)
	for step := 0; step <= pl.Horizon && worth > faint; step, i = step+1, -1 {
		if i < 0 {
			if i = pl.basePolicy(best, left); i < 0 {
				break
			}
		}
		passed, mean, unknown := pl.climb(i, path, best, left)
		price, variance := float32(pl.Ladder.Price(pl.From[i], passed)), belief.Variance[i]
		if price == 1 {
			worth *= pl.Discount[i]
		} else {
			worth *= float32(math.Pow(float64(pl.Discount[i]), float64(price)))
		}
		if passed < pl.Ladder.Rungs() { // what it showed is a noisy look at its final loss
			belief.Observe(i, belief.Mean[i]+(mean-belief.Mean[i])/(1-unknown), variance*unknown/(1-unknown))
		} else {
			total.expected += worth * pl.Chance[i] * vec.Improvement(mean, variance*unknown, best)
			belief.Observe(i, path.losses[i], 0)
			// The new mean is the loss without its noise.
			if loss := belief.Mean[i]; path.counts[i] && loss < best {
				total.realised += worth * (best - loss)
				best = loss
			}
		}
		pl.weight[i], left = 0, left-price*pl.Share[i]
		if pl.trace != nil && !pl.trace(i, price, best) {
			break
		}
	}
	return total
}

// climb follows point i's curve until the base policy stops it, and returns how many rungs it then has passed. It also returns
// the final loss to expect, and the share of its variance that is unknown, at that stop or else at the last chance of one.
// That expectation is a Brownian bridge, from the present mean to the path's loss.
func (pl *player) climb(i int, path path, best, left float32) (passed int, mean, unknown float32) {
	from, rungs, variance := pl.From[i], pl.Ladder.Rungs(), max(pl.posterior.Variance[i], 0)
	if mean, unknown = pl.posterior.Mean[i], 1; from.Passed == rungs-1 {
		return rungs, mean, unknown
	}
	target, inflated := best-pl.TargetShift*left, variance*(1+pl.Inflation*left)
	start := pl.Ladder.Index(from, target-mean, inflated)
	for passed = from.Passed + 1; passed < rungs; passed++ {
		next := min(float32(pl.Ladder.Unknown(from.Passed, passed)), unknown*(1-1e-4))
		moved := 1 - next/unknown
		mean += moved*(path.losses[i]-mean) + path.sign*path.wander[i*(rungs-1)+passed-1]*float32(math.Sqrt(float64(variance*moved*next)))
		unknown = next
		spare := left-pl.Share[i]*float32(pl.Ladder.Price(from, passed)) >= pl.needs[i]
		if spare && pl.Ladder.Index(gittins.Position{Passed: passed, Running: true}, target-mean, inflated*unknown) < start {
			break
		}
	}
	return passed, mean, unknown
}

// basePolicy returns the best affordable point that has not run, or −1.
func (pl *player) basePolicy(best, left float32) int {
	if left < pl.dearest {
		for i, need := range pl.needs {
			if need > left {
				pl.weight[i] = 0
			}
		}
	}
	i := vec.Improvements(pl.scores, pl.posterior.Mean, pl.posterior.Variance, pl.weight, best-pl.TargetShift*left, 1+pl.Inflation*left)
	if pl.weight[i] == 0 {
		return -1
	}
	return i
}

func (p *Problem) rng(stream int) *rand.Rand { return rand.New(rand.NewPCG(p.Seed, uint64(stream))) }
