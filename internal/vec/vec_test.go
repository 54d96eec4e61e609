package vec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

func random(rng *rand.Rand, n int, low, high float32) []float32 {
	v := make([]float32, n)
	for i := range v {
		v[i] = low + (high-low)*rng.Float32()
	}
	return v
}

func near(t *testing.T, name string, got, want []float32, absolute, relative float64) {
	t.Helper()
	for i := range want {
		if g, w := float64(got[i]), float64(want[i]); !(math.Abs(g-w) <= absolute+relative*math.Abs(w)) {
			t.Fatalf("%s[%d] of %d = %g, want %g", name, i, len(want), g, w)
		}
	}
}

// eachSize runs a check on every block width of the assembly, and on their sums.
func eachSize(check func(rng *rand.Rand, n int)) {
	for n := Lanes; n <= 20*Lanes; n += Lanes {
		check(rand.New(rand.NewPCG(1, uint64(n))), n)
	}
}

func TestCovariances(t *testing.T) {
	eachSize(func(rng *rand.Rand, n int) {
		k := &Kernel{Constant: rng.Float32(), Joint: rng.Float32(), Rough: 3 * rng.Float32(), Smooth: rng.Float32(), Soft: rng.Float32()}
		for range 1 + rng.IntN(9) {
			k.Axes = append(k.Axes, KernelAxis{Cap: 9 * rng.Float32(), Weight: rng.Float32(), Sharpness: 5 * rng.Float32()})
		}
		points := Matrix{random(rng, len(k.Axes)*(n+3), 0, 3), n + 3}
		got, twin, want := make([]float32, n), make([]float32, n), make([]float32, n)
		for j := range want {
			r2, sum := 0.0, float64(k.Constant)
			for i, a := range k.Axes {
				d2 := math.Min(math.Pow(float64(points.Row(i)[j]-points.Row(i)[2]), 2), float64(a.Cap))
				r2 += d2
				sum += float64(a.Weight) * math.Pow(1+float64(a.Sharpness)*d2, -2)
			}
			rho := float64(k.Rough) * math.Sqrt(r2)
			want[j] = float32(sum + float64(k.Joint)*(1+float64(k.Soft)*(rho+rho*rho/3))*math.Exp(-rho-float64(k.Smooth)*r2))
		}
		k.Covariances(got, points, points.From(2))
		covariancesGo(twin, k, points, points.From(2))
		near(t, "portable", twin, want, 0, 1e-6)
		near(t, "chosen", got, twin, 0, 1e-6)
		near(t, "variance", got[2:], []float32{k.Variance()}, 0, 1e-6)
	})
}

func TestSubtract(t *testing.T) {
	eachSize(func(rng *rand.Rand, n int) {
		weights := random(rng, rng.IntN(12), -1, 1)
		rows, src := Matrix{random(rng, 12*(n+1), -1, 1), n + 1}, random(rng, n, -1, 1)
		got, twin, want := slices.Clone(src), make([]float32, n), slices.Clone(src)
		for k, w := range weights {
			for j := range want {
				want[j] -= w * rows.Row(k)[j]
			}
		}
		Subtract(got, got, rows, weights)
		subtractGo(twin, src, rows, weights)
		near(t, "portable", twin, want, 1e-6, 0)
		near(t, "chosen", got, twin, 2e-6, 0)
	})
}

func TestCondition(t *testing.T) {
	eachSize(func(rng *rand.Rand, n int) {
		mean, variance, row := random(rng, n, -1, 1), random(rng, n, 0, 1), random(rng, n, -1, 1)
		twinMean, twinVariance := slices.Clone(mean), slices.Clone(variance)
		first := []float32{mean[0] + 0.3*row[0], variance[0] - 0.7*row[0]*row[0]}
		Condition(mean, variance, row, 0.3, 0.7)
		conditionGo(twinMean, twinVariance, row, 0.3, 0.7)
		near(t, "portable", []float32{twinMean[0], twinVariance[0]}, first, 1e-6, 0)
		near(t, "mean", mean, twinMean, 1e-6, 0)
		near(t, "variance", variance, twinVariance, 1e-6, 0)
	})
}

func TestImprovements(t *testing.T) {
	eachSize(func(rng *rand.Rand, n int) {
		mean, variance, weight := random(rng, n, -1, 4), random(rng, n, 0.2, 2), random(rng, n, 0, 1)
		got, twin, want := make([]float32, n), make([]float32, n), make([]float32, n)
		for j := range want {
			s := math.Sqrt(1.5 * float64(variance[j]))
			u := (0.1 - float64(mean[j])) / s
			want[j] = weight[j] * float32(s*(u*distuv.UnitNormal.CDF(u)+distuv.UnitNormal.Prob(u)))
		}
		top, twinTop := Improvements(got, mean, variance, weight, 0.1, 1.5), improvementsGo(twin, mean, variance, weight, 0.1, 1.5)
		near(t, "portable", twin, want, 0, 1e-4)
		near(t, "chosen", got, twin, 0, 1e-4)
		if wantTop := slices.Index(want, slices.Max(want)); top != wantTop || twinTop != wantTop {
			t.Fatalf("the greatest of %d is at %d, or portably %d; want %d", n, top, twinTop, wantTop)
		}
	})
}

func TestImprovementsWithoutVariance(t *testing.T) {
	mean := []float32{1, 0, -2, -2, 5, 0, 0, 0}
	variance := []float32{0, -1e-7, 0, 0, 0, 0, 0, 0}
	got := make([]float32, Lanes)
	if top := Improvements(got, mean, variance, slices.Repeat([]float32{1}, Lanes), 0, 1); top != 2 {
		t.Errorf("top = %d, want the first of the tie", top)
	}
	near(t, "improvement", got, []float32{0, 0, 2, 2, 0}, 1e-6, 0)
}

func TestShortSourcePanics(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("read past a source")
		}
	}()
	Condition(make([]float32, 16), make([]float32, 16), make([]float32, 8), 1, 1)
}

func BenchmarkImprovements(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	dst, mean, variance := make([]float32, 128), random(rng, 128, 0, 2), random(rng, 128, 0, 1)
	for b.Loop() {
		Improvements(dst, mean, variance, variance, 0, 1)
	}
}
