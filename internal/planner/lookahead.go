package planner

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/foretune/foretune/internal/parallel"
	"github.com/foretune/foretune/internal/planner/acquisition"
	"github.com/foretune/foretune/internal/planner/gittins"
	"github.com/foretune/foretune/internal/planner/rollout"
	"github.com/foretune/foretune/internal/vec"
)

// The work of a rollout, at the default effort: points in its pool, first moves, and jobs in the first round of their race.
const poolSize, firstMoves, firstJobs = 64, 12, 8

// rollout races the pool's first moves against each other, over what is left of the budget.
func (d *decision) rollout(c candidates) acquisition.Move {
	if d.Trials < 2 {
		return d.greedy(c)
	}
	pool, moves, problem := d.race(c)
	return pool[problem.Race(moves, int(math.Ceil(d.care()*firstJobs*math.Pow(d.opts.Effort, 0.5))), d.tuning.Margin)]
}

// race returns the pool, the indices of its first moves, and the dynamic program on it.
func (d *decision) race(c candidates) ([]acquisition.Move, []int, *rollout.Problem) {
	breadth := math.Pow(d.opts.Effort, 0.25)
	pool := d.pool(c, int(math.Ceil(breadth*poolSize)))
	moves := first(pool, int(math.Ceil(breadth*firstMoves)))
	problem := d.problem(pool, cmp.Or(d.opts.Horizon, longest), cmp.Or(d.opts.Discount, d.tuning.Discount))
	// Rewards fade with what is spent before them, in units of a typical first move in full.
	typical := 0.0
	for _, move := range moves {
		typical += pool[move].Share / float64(len(moves))
	}
	for i, m := range pool {
		problem.Discount[i] = float32(math.Pow(float64(problem.Discount[i]), m.Share/typical))
	}
	return pool, moves, problem
}

// lam2016 maximises the paper's U over the first quarter of a large pool.
func (d *decision) lam2016(c candidates) acquisition.Move {
	pool := d.pool(c, int(math.Ceil(4*poolSize*math.Pow(d.opts.Effort, 0.25))))
	problem := d.problem(pool, int(min(float64(d.opts.Horizon), d.Trials-1)), d.opts.Discount)
	return pool[floats.MaxIdx(problem.Lam2016(first(pool, len(pool)/4+1), d.opts.Nodes))]
}

// first returns the indices of the pool's first n moves.
func first(pool []acquisition.Move, n int) []int {
	moves := make([]int, min(n, len(pool)))
	for i := range moves {
		moves[i] = i
	}
	return moves
}

// pool picks up to n promising candidates that differ from each other, the highest-scoring first:
// each pick discounts the others by how much its result would say of theirs.
func (d *decision) pool(c candidates, n int) []acquisition.Move {
	slices.SortFunc(c.broad, acquisition.ByScore)
	slices.SortFunc(c.refined, acquisition.ByScore)
	list := slices.Concat(c.broad[:min(len(c.broad), 2*n)], c.refined[:min(len(c.refined), n/2)])
	joint := d.Samples[len(d.Samples)-1].Joint(d.Layout(list))
	novelty := slices.Repeat([]float64{1}, len(list))
	var pool []acquisition.Move
	for range min(n, len(list)) {
		pick := -1
		for i := range list {
			if novelty[i] >= 0 && (pick < 0 || novelty[i]*list[i].Score > novelty[pick]*list[pick].Score) {
				pick = i
			}
		}
		pool, novelty[pick] = append(pool, list[pick]), -1
		for i := range list {
			r := float64(joint.Correlation(pick, i))
			novelty[i] = min(novelty[i], max(0, 1-r*math.Abs(r)))
		}
	}
	return pool
}

// problem states the dynamic program on a pool, for at most horizon moves after the first.
func (d *decision) problem(pool []acquisition.Move, horizon int, discount float64) *rollout.Problem {
	width := vec.Pad(len(pool))
	p := &rollout.Problem{
		Worlds: make([]rollout.World, len(d.Samples)), Horizon: horizon, Seed: d.sampler.Uint64(),
		Ladder: d.Ladder, From: make([]gittins.Position, len(pool)),
		Chance: make([]float32, width), Share: make([]float32, width), Weight: make([]float32, width),
		Discount: slices.Repeat([]float32{float32(discount)}, width), Inflation: d.Inflation, TargetShift: d.TargetShift,
	}
	for i, m := range pool {
		p.From[i], p.Chance[i], p.Share[i], p.Weight[i] = m.Position, float32(m.Chance*m.Finishes), float32(m.Share), float32(m.Weight/pool[0].Weight)
	}
	points := d.Layout(pool)
	parallel.For(len(d.Samples), func(k int) { p.Worlds[k] = rollout.World{Joint: d.Samples[k].Joint(points), Best: d.Samples[k].Best} })
	return p
}
