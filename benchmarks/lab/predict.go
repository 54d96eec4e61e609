package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/foretune/foretune/benchmarks/game"
	"github.com/foretune/foretune/benchmarks/task"
	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/planner"
)

// A quiz is the start of a study, and points whose losses the model must predict from it:
// random ones, and ones near the best trials, which are what a planner asks about.
type quiz struct {
	known  gp.Data
	points gp.Points
	losses []float64
	edges  []float64 // of the bins that the score is for
}

// quizzes cuts a greedy study at several lengths.
func (l *lab) quizzes(t *task.Task, seed int) []quiz {
	s, _ := play(l.Rules, t, setup{Options: planner.Options{Strategy: "greedy"}}, seed)
	trials, rng := s.Finished, rand.New(rand.NewPCG(uint64(seed), 2))
	var quizzes []quiz
	for n := len(trials); n >= 6; n = n * 2 / 3 {
		q := quiz{known: gp.Data{Axes: t.Dims, Skew: true}}
		ranked := slices.SortedFunc(slices.Values(trials[:n]), func(a, b planner.Trial) int { return int(math.Copysign(1, a.Loss-b.Loss)) })
		for _, trial := range slices.DeleteFunc(slices.Clone(ranked), func(t planner.Trial) bool { return math.IsInf(t.Loss, 0) }) {
			q.known.X, q.known.Y = append(q.known.X, trial.X), append(q.known.Y, trial.Loss)
		}
		y := q.known.Y
		if len(y) == 0 {
			break
		}
		n, tie := len(y), game.Floor*(t.Typical-t.Least) // no bin is too narrow to matter
		q.edges = []float64{y[0] - (y[n/2]-y[0])/4 - 3*tie, y[0] - tie, y[n/6] + tie, y[n/3] + 3*tie, y[2*n/3] + 5*tie}
		var xs [][]float64
		for i := range 96 {
			x := t.Random(rng)
			if i%3 > 0 {
				pull := math.Sqrt(rng.Float64())
				for k, v := range ranked[rng.IntN(2)*rng.IntN(4)].X {
					if !t.Dims[k].Unordered {
						x[k] += pull * (v - x[k])
					} else if rng.Float64() < pull {
						x[k] = v
					}
				}
				t.Snap(x)
			}
			if !slices.ContainsFunc(q.known.X, func(known []float64) bool { return slices.Equal(known, x) }) {
				xs, q.losses = append(xs, x), append(q.losses, t.Loss(x)+t.Noise*rng.NormFloat64())
			}
		}
		q.points = gp.NewPoints(t.Dims, xs)
		quizzes = append(quizzes, q)
	}
	return quizzes
}

// A mark is how well a model did on some quizzes.
type mark struct {
	// surprise is the mean of −log P(the loss's bin). Bins make it comparable across warps, and indifferent to
	// ties and to how bad a bad loss is.
	surprise float64
	covered  float64 // the share of losses inside the 80% interval
}

func grade(quizzes []quiz, tuning *planner.Tuning, seed int) (m mark) {
	for _, q := range quizzes {
		processes := gp.Fit(q.known, &tuning.Prior, gp.Hints{}, gp.Effort{Samples: 12, Sweeps: 6}, uint64(seed))
		chances, ranks := make([]float64, len(q.losses)), make([]float64, len(q.losses))
		for _, model := range processes {
			p := model.Given(q.known)
			marginal := p.Predict(q.points)
			edges := []float64{math.Inf(-1)}
			for _, edge := range q.edges {
				edges = append(edges, p.Warp.Apply(edge))
			}
			edges = append(edges, math.Inf(1))
			for i, loss := range q.losses {
				normal := distuv.Normal{Mu: float64(marginal.Mean[i]), Sigma: math.Sqrt(float64(max(marginal.Variance[i], 0) + p.Noise()))}
				bin, _ := slices.BinarySearch(q.edges, loss)
				chances[i] += (normal.CDF(edges[bin+1]) - normal.CDF(edges[bin])) / float64(len(processes))
				ranks[i] += normal.CDF(p.Warp.Apply(loss)) / float64(len(processes))
			}
		}
		weight := 1 / float64(len(quizzes)*len(q.losses))
		for i, chance := range chances {
			m.surprise -= weight * math.Log(max(chance, 0)+1e-3)
			if ranks[i] >= 0.1 && ranks[i] <= 0.9 {
				m.covered += weight
			}
		}
	}
	return m
}

// predict prints each variant's marks on the same quizzes.
func (l *lab) predict(variants []string) {
	quizzes := each(l, func(_ int, t *task.Task, seed int) []quiz { return l.quizzes(t, seed) })
	for _, variant := range variants {
		tuning := l.options(variant).Tuning
		marks := each(l, func(i int, _ *task.Task, seed int) mark {
			return grade(quizzes[i][seed/seedsApart-l.first], tuning, seed)
		})
		fmt.Printf("%-44s", variant)
		for _, g := range l.groups() {
			var sum mark
			for _, i := range g.sources {
				for _, m := range marks[i] {
					sum.surprise, sum.covered = sum.surprise+m.surprise, sum.covered+m.covered
				}
			}
			n := float64(len(g.sources) * l.seeds)
			fmt.Printf("  %s: surprise %.4f, covered %.0f%%", g.name, sum.surprise/n, 100*sum.covered/n)
		}
		fmt.Println()
	}
}
