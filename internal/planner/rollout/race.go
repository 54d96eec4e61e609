package rollout

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/foretune/foretune/internal/parallel"
)

// pairsPerJob antithetic pairs of paths, all in one world, are a unit of parallel work.
const pairsPerJob = 2

// Race returns the best of some first moves. All play the same paths; after each round the worse half
// drops out, with any that trail, and the rest play as many paths again. The first move listed is the default:
// it stays to the end, and loses only by margin standard errors, or the planner would follow its own noise.
func (p *Problem) Race(moves []int, jobs int, margin float64) int {
	type runner struct {
		move        int
		rewards     []reward
		lead, error float64
	}
	runners := make([]*runner, len(moves))
	for i, move := range moves {
		runners[i] = &runner{move: move}
	}
	for done := 0; len(runners) > 1; done, jobs = jobs, 2*jobs {
		moves = moves[:0:0]
		for _, r := range runners {
			moves = append(moves, r.move)
		}
		for i, rewards := range p.rewards(moves, done, jobs) {
			r := runners[i]
			r.rewards = append(r.rewards, rewards...)
			r.lead, r.error = lead(r.rewards, runners[0].rewards)
		}
		slices.SortStableFunc(runners[1:], func(a, b *runner) int { return cmp.Compare(b.lead, a.lead) })
		if r := runners[1]; len(runners) <= 3 && r.lead > margin*r.error {
			return r.move
		}
		if len(runners) <= 3 {
			break
		}
		runners = slices.DeleteFunc(runners[:1+len(runners)/2], func(r *runner) bool { return r.lead < -r.error/2 })
	}
	return runners[0].move
}

// rewards plays each move on the paths of jobs first to last−1. An entry is the mean over a pair.
func (p *Problem) rewards(moves []int, first, last int) [][]reward {
	rewards := make([][]reward, len(moves))
	for i := range rewards {
		rewards[i] = make([]reward, (last-first)*pairsPerJob)
	}
	parallel.For(last-first, func(job int) {
		world, rng := p.Worlds[(first+job)%len(p.Worlds)], p.rng(first+job)
		player := p.player(world)
		for pair := range pairsPerJob {
			paths := p.paths(world, rng)
			for i, move := range moves {
				a, b := player.play(move, paths[0]), player.play(move, paths[1])
				rewards[i][job*pairsPerJob+pair] = reward{(a.expected + b.expected) / 2, (a.realised + b.realised) / 2}
			}
		}
	})
	return rewards
}

// lead estimates by how much a's value exceeds b's, with its standard error. The two kinds of reward
// have one mean, so any mix of them is unbiased; it takes the mix whose differences vary least.
func lead(a, b []reward) (mean, standardError float64) {
	expected, surprise := make([]float64, len(a)), make([]float64, len(a))
	for i := range a {
		expected[i] = float64(a[i].expected - b[i].expected)
		surprise[i] = float64(a[i].realised-b[i].realised) - expected[i]
	}
	if variance := stat.Variance(surprise, nil); variance > 0 {
		mix := max(0, min(-stat.Covariance(expected, surprise, nil)/variance, 1))
		for i := range expected {
			expected[i] += mix * surprise[i]
		}
	}
	mean, deviation := stat.MeanStdDev(expected, nil)
	return mean, deviation / math.Sqrt(float64(len(a)))
}
