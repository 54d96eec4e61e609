package task

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/searchspace"
)

var model = &planner.FixedModel{Lengthscale: 0.1, Variance: 4}

func TestDrawsHaveTheModelsCovariance(t *testing.T) {
	rng, at := rand.New(rand.NewPCG(1, 2)), [][]float64{{0, 0}, {0.06, 0.08}, {0.5, 1}}
	values := make([][]float64, len(at))
	for range 4000 {
		f := waves(model, 2, rng)
		for i, x := range at {
			values[i] = append(values[i], f(x))
		}
	}
	for i, a := range at {
		for j, b := range at {
			gap := math.Hypot(a[0]-b[0], a[1]-b[1]) / 0.1
			if got, want := stat.Covariance(values[i], values[j], nil), 4*math.Exp(-gap*gap/2); math.Abs(got-want) > 0.25 {
				t.Errorf("between %v and %v: %.2f, want %.2f", a, b, got, want)
			}
		}
	}
}

func TestAGridFindsADrawsMinimum(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 8 {
		draw, least := Draw(model, 2, rng), math.Inf(1)
		for i := range 151 * 151 {
			least = min(least, draw.Loss([]float64{float64(i/151) / 150, float64(i%151) / 150}))
		}
		if math.Abs(least-draw.Least) > 0.02 {
			t.Errorf("a grid reaches %v, and the minimum is %v", least, draw.Least)
		}
	}
}

func TestANarrowedTableIsScaledByWhatItCanReach(t *testing.T) {
	grid := &Task{Dims: []planner.Axis{{Levels: 9}, {Levels: 4}, {Levels: 3, Unordered: true}}}
	grid.Loss = func(x []float64) float64 { return math.Sin(3*x[0]) + x[1]/3 + x[2]/7 }
	lossesOf := func(t *Task) (losses []float64) {
		for x := range t.Points() {
			losses = append(losses, t.Loss(x))
		}
		return losses
	}
	rows := &table{axes: grid.Dims, points: slices.Collect(grid.Points()), losses: lossesOf(grid)}
	for i, axis := range grid.Dims {
		rows.parameters = append(rows.parameters, searchspace.Definition{Name: fmt.Sprint(i), Type: searchspace.TypeOrdinal, Values: []any{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}[:axis.Levels]})
	}
	rows.index()
	whole := rows.task()
	source, cut := Narrowed([]Source{{"a/b", func(int) *Task { return whole }}})[0], 0
	for seed := range 30 {
		part := source.Make(seed)
		losses := slices.Sorted(slices.Values(lossesOf(part)))
		if losses[0] != part.Least || losses[len(losses)/2] != part.Typical || part.Dims[2] != whole.Dims[2] ||
			part != whole && len(part.Space.Definitions()[0].Values) != part.Dims[0].Levels {
			t.Errorf("%v runs from %v to %v, but its losses are %v", part.Dims, part.Least, part.Typical, losses)
		}
		if len(losses) < len(rows.points) {
			cut++
		}
	}
	if source.Name != "narrowed/a-b" || cut < 10 {
		t.Errorf("%s was cut on %d of 30 seeds", source.Name, cut)
	}
}

func TestASampledRowAnswersOnlyOneConfiguration(t *testing.T) {
	rows := &table{axes: make([]planner.Axis, 1), points: [][]float64{{0.1}, {0.5}, {0.8}}, losses: []float64{1, 2, 3}}
	rows.index()
	for range 2 { // each study begins afresh
		var got []float64
		for study, xs := rows.task(), []float64{0.5, 0.51, 0.5, 0.52, 0.53}; len(xs) > 0; xs = xs[1:] {
			got = append(got, study.Loss(xs[:1]))
		}
		if want := []float64{2, 3, 2, 1, 2}; !slices.Equal(got, want) {
			t.Errorf("the losses are %v, want %v", got, want)
		}
	}
}
