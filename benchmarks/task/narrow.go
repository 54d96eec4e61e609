package task

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// mostCuts are tried before a table is left whole.
const mostCuts = 100

// Narrowed returns each table again, as "narrowed/FAMILY-TASK", with some ranges cut short by the seed. That is what a
// user who guessed the ranges less well would face: the optimum is often on an edge, and the centre is never the same.
// They have no costs or curves.
func Narrowed(tables []Source) []Source {
	var sources []Source
	for _, s := range tables {
		sources = append(sources, Source{"narrowed/" + strings.ReplaceAll(s.Name, "/", "-"), func(seed int) *Task {
			whole, rng := s.Make(seed), rand.New(rand.NewPCG(uint64(seed), 5))
			for range mostCuts {
				if t := whole.narrow(rng); t != nil {
					return t
				}
			}
			return whole
		}})
	}
	return sources
}

// narrow cuts up to half off one end of some ordered axes. It returns nil if too little is left to tune.
func (t *Task) narrow(rng *rand.Rand) *Task {
	const chance, leastShare = 0.4, 0.2 // that an axis is cut; of the rows
	part := &Task{Dims: slices.Clone(t.Dims)}
	low, width := make([]float64, len(t.Dims)), all(len(t.Dims), 1)
	for i, axis := range t.Dims {
		if axis.Unordered || rng.Float64() > chance {
			continue
		}
		if width[i] -= rng.Float64() / 2; axis.Levels > 0 {
			part.Dims[i].Levels = Level(width[i], axis.Levels) + 1
			width[i] = float64(part.Dims[i].Levels) / float64(axis.Levels)
		}
		low[i] = float64(rng.IntN(2)) * (1 - width[i])
	}
	var losses []float64
	index := &rowIndex{axes: t.Dims}
rows:
	for r, row := range t.rows {
		for i, v := range row {
			if v < low[i] || v > low[i]+width[i] {
				continue rows
			}
		}
		index.points, losses = append(index.points, row), append(losses, t.losses[r])
	}
	if float64(len(losses)) < leastShare*float64(len(t.rows)) {
		return nil
	}
	if part.setRows(nil, losses); !(part.Least < part.Typical) || math.IsInf(part.Typical, 1) {
		return nil
	}
	part.Loss = func(x []float64) float64 {
		whole := make([]float64, len(x))
		for i, v := range x {
			whole[i] = low[i] + v*width[i]
		}
		return losses[index.nearest(whole)]
	}
	return part
}
