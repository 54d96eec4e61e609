package contestant

import (
	"math/rand/v2"

	"github.com/foretune/foretune/benchmarks/game"
	"github.com/foretune/foretune/benchmarks/task"
)

// random is plain random search, which may repeat itself and stops no trial.
type random struct {
	cube   task.Task
	rng    *rand.Rand
	trials int
}

func beginRandom(s game.Study) (game.Tuner, error) {
	return &random{cube: task.Task{Dims: s.Axes}, rng: rand.New(rand.NewPCG(uint64(s.Seed), 0))}, nil
}

func (r *random) Ask() (int, []float64, error) {
	r.trials++
	return r.trials, r.cube.Random(r.rng), nil
}

func (r *random) Report(_, _ int, _, _ float64) (bool, error) { return false, nil }
func (r *random) Tell(_ int, _, _ float64) error              { return nil }
func (r *random) Add([]float64, float64) error                { return nil }
