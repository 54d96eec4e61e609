package gp

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/foretune/foretune/internal/gp/gptest"
	"github.com/foretune/foretune/internal/vec"
)

// staged returns data in which so many points have reached each stage.
func staged(rng *rand.Rand, counts []int, value func(x []float64, stage int) float64) Data {
	data := Data{Axes: make([]Axis, 2), X: gptest.Points(rng, counts[0], 2)}
	for k, n := range counts {
		var ys []float64
		for _, x := range data.X[:n] {
			ys = append(ys, value(x, k))
		}
		data.Early = append(data.Early, ys)
	}
	data.Early, data.Y = data.Early[:len(counts)-1], data.Early[len(counts)-1]
	return data
}

// One factorisation for all stages, against a dense process over every pair of a point and a stage.
func TestStagesMatchADenseProcess(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	counts := []int{30, 17, 9, 4}
	data := staged(rng, counts, func(x []float64, k int) float64 { return wave(x) + float64(k)*x[0]*x[1] + 0.2*rng.NormFloat64() })
	prior := LossPrior
	prior.Noise = -2
	p := newProcess(data, Hints{}.of(data.Axes))
	p.warp(data, scalings(data), 1)
	prior.configure(p, make([]float64, relevancesAt+2))
	p.factorise(NewPoints(data.Axes, data.X))
	p.regress(&prior)
	stages, last := p.stages, len(counts)-1

	// The covariance between stages is L·Lᵀ, where row k of L says how stage k depends on each surprise.
	loads := mat.NewDense(len(counts), len(counts), nil)
	for k, s := range stages {
		for m := range k {
			loads.Set(k, m, s.a*loads.At(k-1, m)+s.b*loads.At(max(k-2, 0), m))
		}
		loads.Set(k, k, math.Sqrt(s.variance))
	}
	var between mat.Dense
	between.Mul(loads, loads.T())

	xs := append(data.X[:counts[0]:counts[0]], gptest.Points(rng, 3, 2)...)
	all, means := newProcess(Data{Axes: data.Axes, X: xs}, Hints{}.of(data.Axes)), make([]float32, vec.Pad(len(xs)))
	prior.configure(all, make([]float64, relevancesAt+2))
	all.embed(all.embedded, means, NewPoints(data.Axes, xs))
	type pair struct{ point, stage int }
	covariance := func(as, bs []pair) *mat.Dense {
		k, row := mat.NewDense(len(as), len(bs), nil), make([]float32, all.embedded.Stride)
		k.Apply(func(i, j int, _ float64) float64 {
			all.kernel.Covariances(row, all.embedded, all.embedded.From(as[i].point))
			row[as[i].point] += p.noise
			return between.At(as[i].stage, bs[j].stage) * float64(row[bs[j].point])
		}, k)
		return k
	}
	var seen []pair
	var residuals []float64
	for k, s := range stages {
		for j, z := range s.z {
			seen, residuals = append(seen, pair{j, k}), append(residuals, float64(z-means[j]))
		}
	}
	asked := []pair{{2, last}, {6, last}, {12, last}, {25, last}, {30, last}, {32, last}}
	var weights, explained mat.Dense
	if err := weights.Solve(covariance(seen, seen), covariance(seen, asked)); err != nil {
		t.Fatal(err)
	}
	var shifts mat.VecDense
	shifts.MulVec(weights.T(), mat.NewVecDense(len(seen), residuals))
	explained.Mul(covariance(asked, seen), &weights)
	explained.Sub(covariance(asked, asked), &explained)

	p.scale = float32(p.impute(data, &prior))
	joint := p.Joint(NewPoints(data.Axes, [][]float64{xs[2], xs[6], xs[12], xs[25], xs[30], xs[32]}).Same([]int{2, 6, 12, 25, -1, -1}))
	for i, a := range asked {
		near(t, "mean", joint.Mean[i], float64(means[a.point])+shifts.AtVec(i), 2e-3)
		near(t, "variance", joint.Variance[i], explained.At(i, i), 1e-3)
		if a.point < counts[0] {
			near(t, "expected value", p.Value(a.point), float64(joint.Mean[i]), 2e-3)
		}
		for j := range asked {
			near(t, "covariance", joint.cov.Row(i)[j], explained.At(i, j), 1e-3)
		}
	}
}

func TestStagesLearnHowMuchTheFirstOneSays(t *testing.T) {
	for name, c := range map[string]struct {
		kept      float64 // of a point's own luck, from the first stage to the last
		low, high float64
	}{"all": {1, 0.85, 1}, "nothing": {0, 0, 0.15}} {
		rng, luck := rand.New(rand.NewPCG(3, 4)), map[float64]float64{}
		data := staged(rng, []int{100, 60}, func(x []float64, k int) float64 {
			if k == 0 || c.kept == 0 {
				luck[x[0]] = rng.NormFloat64()
			}
			return luck[x[0]]
		})
		share := average(fit(data, &LossPrior, thorough), func(p *Process) float64 { return p.Reveals[0] / (p.Reveals[0] + p.Reveals[1]) })
		if share < c.low || share > c.high {
			t.Errorf("where the first stage says %s, it seems to reveal %.2f", name, share)
		}
	}
}

func TestPointsWithOnlyAFinalValueJoinTheOthers(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	data := staged(rng, []int{50, 30}, func(x []float64, k int) float64 { return wave(x) + 5*float64(1-k) })
	data.Bare, data.Early[0] = 25, data.Early[0][25:]
	for j := 30; j < 50; j++ {
		expected := average(fit(data, &LossPrior, quick), func(p *Process) float64 { return p.Warp.Invert(float64(p.Value(j))) })
		near(t, "a final value", float32(expected), wave(data.X[j]), 0.35)
	}
}
