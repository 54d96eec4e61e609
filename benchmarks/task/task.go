// Package task holds what the benchmarks minimise: test functions, and tables of real training runs.
package task

import (
	"iter"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/searchspace"
)

// A Task is a loss on the unit cube. Level k of an axis with n levels is the cell from k/n to (k+1)/n.
// It is a [planner.Domain].
type Task struct {
	Name, Family string // of a table
	Dims         []planner.Axis
	Space        *searchspace.Space // the same axes with their real names and values; nil for a function
	Loss         func(x []float64) float64
	Least        float64
	Typical      float64                     // the median loss over the cube
	Noise        float64                     // the deviation of what a tuner is told; regret is free of it
	Cost         func(x []float64) float64   // in mean trials; nil if unknown
	Curve        func(x []float64) []float64 // the loss after each step; nil if unknown
	Steps        int                         // the length of a curve
	Model        *planner.FixedModel         // the process that it was drawn from; nil if there is none

	table *table // nil for a function
}

// A Source makes a task for each seed. A table's remembers the rows that it has given, so it serves one study.
type Source struct {
	Name string // family/task
	Make func(seed int) *Task
}

// Groups are the sets of tasks that are scored together: all the real tables, then each other family.
var Groups = []string{"real", "narrowed", "functions", "edges", "draws", "twenty", "wide", "deep"}

// GroupOf returns the one of [Groups] that a task's name belongs to.
func GroupOf(name string) string {
	if family := path.Dir(name); slices.Contains(Groups, family) {
		return family
	}
	return Groups[0]
}

// Matching returns the sources whose names match one of some comma-separated patterns.
func Matching(sources []Source, patterns string) []Source {
	return slices.DeleteFunc(slices.Clone(sources), func(s Source) bool {
		return !slices.ContainsFunc(strings.Split(patterns, ","), func(pattern string) bool {
			ok, _ := path.Match(pattern, s.Name)
			return ok
		})
	})
}

// Regret is 0 at the best configuration, and 1 at a typical one or any worse.
func (t *Task) Regret(loss float64) float64 {
	return max(0, min((loss-t.Least)/(t.Typical-t.Least), 1))
}

// Axes implements [planner.Domain].
func (t *Task) Axes() []planner.Axis { return t.Dims }

// Snap implements [planner.Domain].
func (t *Task) Snap(x []float64) bool {
	for i, axis := range t.Dims {
		if axis.Levels > 0 {
			x[i] = (float64(Level(x[i], axis.Levels)) + 0.5) / float64(axis.Levels)
		}
	}
	return true
}

// Level returns the cell that holds x.
func Level(x float64, levels int) int { return min(int(math.Floor(x*float64(levels))), levels-1) }

// Points implements [planner.Domain].
func (t *Task) Points() iter.Seq[[]float64] {
	size := 1
	for _, axis := range t.Dims {
		size *= axis.Levels
	}
	if size == 0 {
		return nil
	}
	return func(yield func([]float64) bool) {
		for index := range size {
			x := make([]float64, len(t.Dims))
			for i, axis := range t.Dims {
				x[i], index = (float64(index%axis.Levels)+0.5)/float64(axis.Levels), index/axis.Levels
			}
			if !yield(x) {
				return
			}
		}
	}
}
