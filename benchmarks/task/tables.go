package task

import (
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/foretune/foretune/internal/planner"
)

// Tables reads every FAMILY/TASK.csv.gz in a folder. A table has a column for each parameter, then
// "loss", and optionally "cost" and "curve" (the losses after each step, with spaces between).
// A trial returns the nearest row.
func Tables(folder string) ([]Source, error) {
	paths, _ := filepath.Glob(filepath.Join(folder, "*", "*.csv.gz"))
	if len(paths) == 0 {
		return nil, fmt.Errorf("no FAMILY/TASK.csv.gz in %s", folder)
	}
	var sources []Source
	for _, path := range paths {
		t, err := readTable(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		name := filepath.Base(filepath.Dir(path)) + "/" + strings.TrimSuffix(filepath.Base(path), ".csv.gz")
		sources = append(sources, Source{name, func(int) *Task { return t }})
	}
	return sources, nil
}

func readTable(path string) (*Task, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	rows, err := csv.NewReader(text).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(rows) < 2 || !slices.Contains(rows[0], "loss") {
		return nil, errors.New("a table needs a loss column, and rows")
	}
	t, index := &Task{}, &rowIndex{points: make([][]float64, len(rows)-1)}
	for c, name := range rows[0] {
		cells := make([]string, len(rows)-1)
		for r, row := range rows[1:] {
			cells[r] = row[c]
		}
		switch values := numbers(cells); name {
		case "loss":
			t.setRows(index.points, values)
			t.Loss = func(x []float64) float64 { return values[index.nearest(x)] }
		case "cost":
			mean := stat.Mean(values, nil)
			t.Cost = func(x []float64) float64 { return values[index.nearest(x)] / mean }
		case "curve":
			t.Curve = func(x []float64) []float64 { return numbers(strings.Fields(cells[index.nearest(x)])) }
		default:
			axis, places := column(cells, values)
			t.Dims = append(t.Dims, axis)
			for r, place := range places {
				index.points[r] = append(index.points[r], place)
			}
		}
	}
	index.axes, index.exact = t.Dims, map[string]int{}
	for r, point := range index.points {
		index.exact[key(point)] = r
	}
	return t, nil
}

// setRows records a table's points and losses, and scales its regret by them.
func (t *Task) setRows(rows [][]float64, losses []float64) {
	t.rows, t.losses = rows, losses
	t.Least, t.Typical = slices.Min(losses), slices.Sorted(slices.Values(losses))[len(losses)/2]
}

// numbers parses cells, with NaN for those that are not numbers.
func numbers(cells []string) []float64 {
	values := make([]float64, len(cells))
	for i, cell := range cells {
		var err error
		if values[i], err = strconv.ParseFloat(cell, 64); err != nil {
			values[i] = math.NaN()
		}
	}
	return values
}

// mostLevels is the most distinct numbers in a column that is a grid.
const mostLevels = 25

// column describes a parameter, and places each row on its axis. A sampled parameter is placed by
// rank, which recovers the scale that it was drawn on. An empty cell is an inactive parameter.
func column(cells []string, values []float64) (planner.Axis, []float64) {
	labels := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(cells))), func(s string) bool { return s == "" })
	axis := planner.Axis{Levels: len(labels), Unordered: slices.ContainsFunc(numbers(labels), math.IsNaN)}
	ranked := slices.Sorted(slices.Values(numbers(labels)))
	if !axis.Unordered && axis.Levels > mostLevels {
		axis.Levels, ranked = 0, slices.DeleteFunc(slices.Sorted(slices.Values(values)), math.IsNaN)
	}
	places := make([]float64, len(cells))
	for r, cell := range cells {
		rank, _ := slices.BinarySearch(ranked, values[r])
		if axis.Unordered {
			rank = slices.Index(labels, cell)
		}
		if places[r] = (float64(rank) + 0.5) / float64(len(ranked)); cell == "" {
			places[r] = math.NaN()
		}
	}
	return axis, places
}

type rowIndex struct {
	axes   []planner.Axis
	points [][]float64
	exact  map[string]int
}

func key(x []float64) string {
	var b []byte
	for _, v := range x {
		b = strconv.AppendFloat(append(b, ' '), v, 'x', -1, 64)
	}
	return string(b)
}

// nearest returns the row nearest to a snapped point, among those with its choices.
func (index *rowIndex) nearest(x []float64) int {
	if r, ok := index.exact[key(x)]; ok {
		return r
	}
	scales := make([]float64, len(x))
	for i, axis := range index.axes {
		switch n := float64(axis.Levels); {
		case axis.Unordered:
			scales[i] = 10 * n
		case n > 1:
			scales[i] = n / (n - 1) // from the first level to the last is 1
		default:
			scales[i] = 1
		}
	}
	nearest, least := 0, math.Inf(1)
	for r, point := range index.points {
		sum := 0.0
		for i, v := range point {
			if gap := scales[i] * (v - x[i]); !math.IsNaN(gap) {
				sum += gap * gap
			}
		}
		if sum < least {
			nearest, least = r, sum
		}
	}
	return nearest
}
