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
				if t := whole.table.narrow(rng); t != nil {
					return t.task()
				}
			}
			return whole
		}})
	}
	return sources
}

// narrow cuts up to half off one end of some ordered axes. It returns nil if too little is left to tune.
func (t *table) narrow(rng *rand.Rand) *table {
	const chance, leastShare = 0.4, 0.2 // that an axis is cut; of the rows
	part := &table{name: t.name, axes: slices.Clone(t.axes), parameters: slices.Clone(t.parameters)}
	low, width := make([]float64, len(t.axes)), all(len(t.axes), 1)
	for i, axis := range t.axes {
		if axis.Unordered || rng.Float64() > chance {
			continue
		}
		if width[i] -= rng.Float64() / 2; axis.Levels > 0 {
			part.axes[i].Levels = Level(width[i], axis.Levels) + 1
			width[i] = float64(part.axes[i].Levels) / float64(axis.Levels)
		}
		low[i] = float64(rng.IntN(2)) * (1 - width[i])
		if d := &part.parameters[i]; axis.Levels > 0 {
			d.Values = d.Values[int(math.Round(low[i]*float64(axis.Levels))):][:part.axes[i].Levels]
		} else {
			at := func(x float64) float64 {
				v, _ := t.space.At(all(len(t.axes), x)).Value(d.Name)
				return v.(float64)
			}
			d.Min, d.Max = at(low[i]), at(low[i]+width[i])
		}
	}
rows:
	for r, point := range t.points {
		x := make([]float64, len(point))
		for i, v := range point {
			if x[i] = (v - low[i]) / width[i]; x[i] < 0 || x[i] > 1 {
				continue rows
			}
			if n := part.axes[i].Levels; n > 0 && !math.IsNaN(v) {
				x[i] = (float64(Level(x[i], n)) + 0.5) / float64(n)
			}
		}
		part.points, part.losses = append(part.points, x), append(part.losses, t.losses[r])
	}
	if float64(len(part.losses)) < leastShare*float64(len(t.losses)) {
		return nil
	}
	if part.index(); !(slices.Min(part.losses) < part.typical) || math.IsInf(part.typical, 1) {
		return nil
	}
	part.space, _ = NewSpace(part.parameters) // a part of a valid space is valid
	return part
}
