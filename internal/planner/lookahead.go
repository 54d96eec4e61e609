package planner

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/parallel"
	"github.com/foretune/foretune/internal/planner/rollout"
	"github.com/foretune/foretune/internal/vec"
)

// longest is the default horizon. A discount usually ends a simulation sooner.
const longest = 40

// rollout races the pool's first points against each other, over what is left of the budget.
func (m *model) rollout(candidates []candidate) candidate {
	if m.costs.trials < 2 {
		return m.greedy(candidates)
	}
	// The discount stands for distrust of the model, so a process that is known to be right has none.
	// It also spends on moves and paths the time that it saves by learning nothing.
	discount, breadth, jobs := m.tuning.Discount, math.Pow(m.opts.Effort, 0.25), m.tuning.Jobs*math.Pow(m.opts.Effort, 0.5)
	if m.opts.Fixed != nil {
		discount, breadth, jobs = 1, 2*breadth, 4*jobs
	}
	pool := m.pool(candidates, int(math.Ceil(breadth*m.tuning.Pool)))
	moves := firstMoves(pool, int(math.Ceil(breadth*m.tuning.Moves)))
	problem := m.problem(pool, cmp.Or(m.opts.Horizon, longest), cmp.Or(m.opts.Discount, discount))
	// Rewards fade with what is spent before them, in units of a typical first move.
	typical := 0.0
	for _, move := range moves {
		typical += pool[move].share / float64(len(moves))
	}
	for i, c := range pool {
		problem.Discount[i] = float32(math.Pow(float64(problem.Discount[i]), c.share/typical))
	}
	return pool[problem.Race(moves, int(math.Ceil(jobs)), m.tuning.Margin)]
}

// boldness is the share by which rollout's base policy widens variances now. It fades to nothing by the last
// trial: a far-off find is only worth having while trials are left to refine it, which a pool is too coarse to show.
func (m *model) boldness() float32 {
	if m.opts.Strategy != "rollout" {
		return 0
	}
	boldness := m.tuning.Boldness * max(0, min(m.costs.full-1, float64(cmp.Or(m.opts.Horizon, longest))))
	if m.opts.Fixed != nil { // its far-off promises are kept
		boldness *= 4
	}
	return float32(boldness)
}

// lam2016 maximises the paper's U over the first quarter of a large pool.
func (m *model) lam2016(candidates []candidate) candidate {
	pool := m.pool(candidates, int(math.Ceil(4*m.tuning.Pool*math.Pow(m.opts.Effort, 0.25))))
	values := m.problem(pool, m.opts.Horizon, m.opts.Discount).Lam2016(firstMoves(pool, len(pool)/4+1), m.opts.Nodes)
	return pool[floats.MaxIdx(values)]
}

func firstMoves(pool []candidate, n int) []int {
	moves := make([]int, min(n, len(pool)))
	for i := range moves {
		moves[i] = i
	}
	return moves
}

// pool picks up to n promising candidates that differ from each other, the highest-scoring first:
// each pick discounts the others by how much its result would say of theirs.
func (m *model) pool(candidates []candidate, n int) []candidate {
	var broad, refined []candidate
	for _, c := range candidates {
		if c.refined {
			refined = append(refined, c)
		} else {
			broad = append(broad, c)
		}
	}
	slices.SortFunc(broad, byScore)
	slices.SortFunc(refined, byScore)
	list := slices.Concat(broad[:min(len(broad), 2*n)], refined[:min(len(refined), n/2)])
	joint := m.beliefs[len(m.beliefs)-1].Joint(gp.NewPoints(m.axes, pointsAt(list)))
	novelty := slices.Repeat([]float64{1}, len(list))
	var pool []candidate
	for range min(n, len(list)) {
		pick := -1
		for i := range list {
			if novelty[i] >= 0 && (pick < 0 || novelty[i]*list[i].score > novelty[pick]*list[pick].score) {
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

// problem states the dynamic program on a pool, for at most horizon trials after the first.
func (m *model) problem(pool []candidate, horizon int, discount float64) *rollout.Problem {
	width := vec.Pad(len(pool))
	p := &rollout.Problem{
		Worlds: make([]rollout.World, len(m.beliefs)), Horizon: int(min(float64(horizon), m.costs.trials-1)), Seed: m.rng.Uint64(),
		Chance: make([]float32, width), Share: make([]float32, width), Appeal: make([]float32, width),
		Discount: slices.Repeat([]float32{float32(discount)}, width), Boldness: m.boldness(),
	}
	for i, c := range pool {
		p.Chance[i], p.Share[i], p.Appeal[i] = float32(c.chance*c.finishes), float32(c.share), float32(c.appeal/pool[0].appeal)
	}
	points := gp.NewPoints(m.axes, pointsAt(pool))
	parallel.For(len(m.beliefs), func(k int) {
		b := m.beliefs[k]
		p.Worlds[k] = rollout.World{Joint: b.Joint(points), Best: b.best}
		p.Worlds[k].Absorb(m.luck())
	})
	return p
}
