package rollout

import (
	"slices"

	"github.com/foretune/foretune/internal/parallel"
)

// An Outcome is one simulated study.
type Outcome struct {
	World int
	Best  []float32 // the best loss after each of some equal parts of the budget
}

// Outlook follows the base policy on some pairs of paths in each world, until a trial would pass one of
// the budget's limits. For each limit, shares has the part of it that a full trial at each point uses. The policy knows
// nothing of them, so a larger budget only follows the same paths further.
func (p *Problem) Outlook(shares [][]float32, pairs, parts int) []Outcome {
	unlimited := *p
	unlimited.Share = make([]float32, len(p.Share))
	unlimited.Inflation, unlimited.TargetShift = p.Inflation/2, 0 // the mean over a budget, and as at its end
	outcomes := make([]Outcome, 2*pairs*len(p.Worlds))
	parallel.For(len(p.Worlds), func(w int) {
		world, rng := p.Worlds[w], p.rng(w)
		player := unlimited.player(world)
		for pair := range pairs {
			for side, path := range p.paths(world, rng) {
				bests, used := slices.Repeat([]float32{world.Best}, parts), make([]float32, len(shares))
				player.trace = func(i int, price, best float32) bool {
					most := float32(0)
					for limit, share := range shares {
						used[limit] += price * share[i]
						most = max(most, used[limit])
					}
					for k := parts; k > 0 && float32(k)/float32(parts)+rounding >= most; k-- {
						bests[k-1] = best
					}
					return most <= 1+rounding
				}
				player.play(-1, path)
				outcomes[2*(w*pairs+pair)+side] = Outcome{w, bests}
			}
		}
	})
	return outcomes
}
