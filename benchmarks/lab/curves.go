package main

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/foretune/foretune/benchmarks/task"
	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/internal/planner/surrogate"
)

// An ending is a study with steps, and the loss at which each of its runs would have ended.
type ending struct {
	planner.History
	axes   []planner.Axis
	losses []float64
}

// curves prints how well each variant foresees, at several points of the same studies, which stopped trials would have won.
func (l *lab) curves(variants []string) {
	endings := each(l, func(_ int, t *task.Task, seed int) ending {
		s, _ := play(l.Rules, t, l.options("-"), seed)
		e := ending{History: s.History, axes: t.Dims}
		for _, run := range s.Finished {
			e.losses = append(e.losses, t.Loss(run.X))
		}
		return e
	})
	var first []float64
	for _, variant := range variants {
		tuning := l.options(variant).Tuning
		marks := each(l, func(i int, _ *task.Task, seed int) [3]float64 {
			return endings[i][seed/seedsApart-l.first].grade(tuning, seed)
		})
		var surprises, gaps []float64
		var foreseen, happened float64
		for _, m := range slices.Concat(marks...) {
			surprises, foreseen, happened = append(surprises, m[0]), foreseen+m[1], happened+m[2]
		}
		if first == nil {
			first = surprises
		}
		for i := range first {
			gaps = append(gaps, surprises[i]-first[i])
		}
		gap, deviation := stat.MeanStdDev(gaps, nil)
		fmt.Printf("%-44s surprise %.3f (%+.3f ±%.3f); %.0f wins foreseen, and %.0f happened\n",
			variant, stat.Mean(surprises, nil), gap, deviation/math.Sqrt(float64(len(gaps))), foreseen, happened)
	}
}

// grade returns the sum of −log P(whether a stopped trial would have beaten the best loss, and the
// third best), and how many wins were foreseen and happened.
func (e ending) grade(tuning *planner.Tuning, seed int) (mark [3]float64) {
	for n := len(e.Finished); n >= 12; n /= 2 {
		model := surrogate.Model{
			Axes: e.axes, Prior: &tuning.Prior, Seed: uint64(seed),
			Effort: func(int) gp.Effort { return gp.Effort{Samples: 4, Sweeps: 6} },
		}
		b := model.Results(planner.History{Finished: e.Finished[:n], Steps: e.Steps})
		var stopped []int
		for j, o := range b.Known {
			if o.State == planner.Stopped {
				stopped = append(stopped, j)
			}
		}
		incumbents := b.Incumbents()
		for _, rank := range []int{0, min(2, len(incumbents)-1)}[:2*min(len(stopped), 1)] {
			bar, chances := b.Known[incumbents[rank]].Loss, make([]float64, len(stopped))
			for _, s := range b.Samples {
				m := s.Predict(b.Points(stopped))
				for i := range chances {
					final := distuv.Normal{Mu: float64(m.Mean[i]), Sigma: math.Sqrt(float64(max(m.Variance[i], 0) + 1e-12))}
					chances[i] += final.CDF(s.Warp.Apply(bar)) / float64(len(b.Samples))
				}
			}
			for i, chance := range chances {
				won := e.losses[b.Known[stopped[i]].Index] < bar
				if rank == 0 {
					mark[1], mark[2] = mark[1]+chance, mark[2]+count(won)
				}
				if !won {
					chance = 1 - chance
				}
				mark[0] -= math.Log(chance+1e-4) / math.Sqrt(float64(len(stopped)))
			}
		}
	}
	return mark
}
