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

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/searchspace"
)

// Tables reads every FAMILY/TASK.csv.gz in a folder. A table has a column for each parameter, then
// "loss", and optionally "cost" and "curve" (the losses after each step, with spaces between).
// A trial returns the nearest row. Two real runs never tie, so where rows were sampled from a
// larger space, it is the nearest that no other configuration of the study has had.
func Tables(folder string) ([]Source, error) {
	paths, _ := filepath.Glob(filepath.Join(folder, "*", "*.csv.gz"))
	if len(paths) == 0 {
		return nil, fmt.Errorf("no FAMILY/TASK.csv.gz in %s", folder)
	}
	var sources []Source
	for _, path := range paths {
		table, err := readTable(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		name := filepath.Base(filepath.Dir(path)) + "/" + strings.TrimSuffix(filepath.Base(path), ".csv.gz")
		table.name = name
		sources = append(sources, Source{name, func(int) *Task { return table.task() }})
	}
	return sources, nil
}

// A table is the runs of one file.
type table struct {
	name          string // family/task
	axes          []planner.Axis
	parameters    []searchspace.Definition
	points        [][]float64 // NaN where a parameter is inactive
	losses, costs []float64
	curves        []string

	exact   map[string]int // the row at each point, unless the rows are a sample
	typical float64
	space   *searchspace.Space
}

func readTable(path string) (*table, error) {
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
	t := &table{points: make([][]float64, len(rows)-1)}
	for c, name := range rows[0] {
		cells := make([]string, len(rows)-1)
		for r, row := range rows[1:] {
			cells[r] = row[c]
		}
		switch name {
		case "loss":
			t.losses = numbers(cells)
		case "cost":
			t.costs = numbers(cells)
			floats.Scale(1/stat.Mean(t.costs, nil), t.costs)
		case "curve":
			t.curves = cells
		case "loss2", "seeds": // results that no suite here uses
		default:
			if axis, places := column(cells, numbers(cells)); axis.Levels != 1 {
				t.axes, t.parameters = append(t.axes, axis), append(t.parameters, declare(name, axis, cells))
				for r, place := range places {
					t.points[r] = append(t.points[r], place)
				}
			}
		}
	}
	t.index()
	t.space, err = NewSpace(t.parameters)
	return t, err
}

// index decides whether the rows are a grid or a sample.
func (t *table) index() {
	t.typical = slices.Sorted(slices.Values(t.losses))[len(t.losses)/2]
	cells := 1.0
	for _, axis := range t.axes {
		cells *= float64(axis.Levels)
	}
	// Configurations that differ only in an inactive parameter do tie.
	conditional := slices.ContainsFunc(t.points, floats.HasNaN)
	if t.exact = nil; cells > 0 && (conditional || cells <= 4*float64(len(t.points))) {
		t.exact = map[string]int{}
		for r, point := range t.points {
			t.exact[key(point)] = r
		}
	}
}

// task returns the table for one study.
func (t *table) task() *Task {
	given, used := map[string]int{}, make([]bool, len(t.points))
	row := func(x []float64) int {
		r, ok := t.exact[key(x)]
		if !ok {
			if r, ok = given[key(x)]; !ok {
				r = t.nearest(x, used)
				given[key(x)], used[r] = r, t.exact == nil
			}
		}
		return r
	}
	task := &Task{Name: t.name, Family: filepath.Dir(t.name), Dims: t.axes, Space: t.space, Least: slices.Min(t.losses), Typical: t.typical, table: t}
	task.Loss = func(x []float64) float64 { return t.losses[row(x)] }
	if t.costs != nil {
		task.Cost = func(x []float64) float64 { return t.costs[row(x)] }
	}
	if t.curves != nil {
		task.Steps = len(strings.Fields(t.curves[0]))
		task.Curve = func(x []float64) []float64 { return numbers(strings.Fields(t.curves[row(x)])) }
	}
	return task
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

// declare returns a column as its user would declare it. A sampled one gets the scale on which its values lie more evenly.
func declare(name string, axis planner.Axis, cells []string) searchspace.Definition {
	cells = slices.DeleteFunc(slices.Sorted(slices.Values(cells)), func(s string) bool { return s == "" })
	d, values := searchspace.Definition{Name: name}, slices.Sorted(slices.Values(numbers(cells)))
	switch {
	case axis.Unordered:
		d.Type = searchspace.TypeChoice
		for _, label := range slices.Compact(cells) {
			d.Values = append(d.Values, label)
		}
	case axis.Levels > 0:
		d.Type = searchspace.TypeOrdinal
		for _, v := range slices.Compact(values) {
			d.Values = append(d.Values, v)
		}
	default:
		d.Type, d.Min, d.Max = searchspace.TypeFloat, values[0], values[len(values)-1]
		unevenness := func(scale func(float64) float64) (worst float64) {
			for r, v := range values {
				worst = max(worst, math.Abs((scale(v)-scale(d.Min))/(scale(d.Max)-scale(d.Min))-float64(r)/float64(len(values)-1)))
			}
			return worst
		}
		d.Log = d.Min > 0 && unevenness(math.Log) < unevenness(func(v float64) float64 { return v })
	}
	return d
}

// NewSpace returns the space of some definitions.
func NewSpace(definitions []searchspace.Definition) (*searchspace.Space, error) {
	parameters := make([]searchspace.Parameter, len(definitions))
	for i, d := range definitions {
		parameters[i] = d
	}
	return searchspace.New(parameters...)
}

// Rows returns a table's points, with NaN where a parameter is inactive, and their losses.
func (t *Task) Rows() (points [][]float64, losses []float64) { return t.table.points, t.table.losses }

func key(x []float64) string {
	var b []byte
	for _, v := range x {
		b = strconv.AppendFloat(append(b, ' '), v, 'x', -1, 64)
	}
	return string(b)
}

// nearest returns the row nearest to a snapped point, among those with its choices. It is unused unless all are.
func (t *table) nearest(x []float64, used []bool) int {
	scales := make([]float64, len(x))
	for i, axis := range t.axes {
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
	for r, point := range t.points {
		sum := 0.0
		if used[r] {
			sum = 1e6
		}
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
