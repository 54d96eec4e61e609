package gp

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/foretune/foretune/internal/gp/gptest"
)

var quick, thorough = Effort{Samples: 2, Sweeps: 4}, Effort{Samples: 8, Sweeps: 20}

func near(t *testing.T, name string, got float32, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= tolerance) {
		t.Fatalf("%s = %g, want %g ± %g", name, got, want, tolerance)
	}
}

func observe(xs [][]float64, f func(x []float64) float64) Data {
	data := Data{Axes: make([]Axis, len(xs[0])), X: xs}
	for _, x := range xs {
		data.Y = append(data.Y, f(x))
	}
	return data
}

func fit(data Data, prior *Prior, effort Effort) (processes []*Process) {
	for _, model := range Fit(data, prior, Hints{}, effort, 1) {
		processes = append(processes, model.Given(data))
	}
	return processes
}

func wave(x []float64) float64 { return math.Sin(5*x[0]) + x[1] }

// twins returns one process in its fast and its direct form.
func twins(rng *rand.Rand, n int) (*Process, gptest.Process) {
	data := observe(gptest.Points(rng, n, 2), wave)
	fixed := Fixed{Kernel: "squared-exponential", Lengthscale: 0.2, Variance: 2, Noise: 0.01}
	return fixed.Given(data), gptest.Process{Lengthscale: 0.2, Variance: 2, Noise: 0.01, X: data.X, Y: data.Y}
}

func TestPosteriorMatchesTheTextbook(t *testing.T) {
	for _, n := range []int{1, 7, 8, 9, 40, 150} {
		rng := rand.New(rand.NewPCG(1, uint64(n)))
		fast, slow := twins(rng, n)
		xs := gptest.Points(rng, 21, 2)
		joint := fast.Joint(NewPoints(fast.axes, xs))
		mean, cov := slow.Posterior(xs)
		for i := range xs {
			near(t, "mean", joint.Mean[i], mean[i], 1e-3)
			near(t, "variance", joint.Variance[i], cov.At(i, i), 1e-4)
			for j := range xs {
				near(t, "covariance", joint.cov.Row(i)[j], cov.At(i, j), 1e-4)
			}
		}
	}
}

func TestUpdatesMatchARefit(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	fast, slow := twins(rng, 10)
	xs := gptest.Points(rng, 30, 2)
	points := NewPoints(fast.axes, xs)
	joint := fast.Joint(points)
	posterior := joint.Posterior(12)
	posterior.Observe(3, 100, 0)
	posterior.Rewind(0, joint.Marginal)
	for i := range 12 {
		y := float32(wave(xs[i]))
		posterior.Observe(i, y, 0)
		fast, slow = fast.Given(xs[i:i+1], []float32{y}), slow.With(xs[i], float64(y))
	}
	mean, cov := slow.Posterior(xs)
	for _, m := range []Marginal{posterior.Marginal, fast.Predict(points)} {
		for i := range xs {
			near(t, "mean", m.Mean[i], mean[i], 1e-3)
			near(t, "variance", m.Variance[i], cov.At(i, i), 1e-4)
		}
	}
	wide := fast.Widened(3).Predict(points)
	near(t, "widened mean", wide.Mean[20], mean[20], 1e-3)
	near(t, "widened variance", wide.Variance[20], 3*cov.At(20, 20), 1e-3)
	if allocations := testing.AllocsPerRun(10, func() {
		posterior.Rewind(0, joint.Marginal)
		posterior.Observe(1, 0, 0)
	}); allocations > 0 {
		t.Errorf("a simulated trial allocates %v times", allocations)
	}
}

func TestSamplesHaveTheJointDistribution(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	fast, slow := twins(rng, 6)
	xs := gptest.Points(rng, 10, 2)
	joint, samples := fast.Joint(NewPoints(fast.axes, xs)), mat.NewDense(20000, len(xs), nil)
	joint.Noise = 0.5 // enough to show
	mean, cov := slow.Posterior(xs)
	for r := range 20000 {
		draw, mirror := joint.Sample(rng)
		near(t, "centre of a pair", (draw[4]+mirror[4])/2, mean[4], 1e-3)
		for i := range xs {
			samples.Set(r, i, float64(draw[i]))
		}
	}
	var got mat.SymDense
	stat.CovarianceMatrix(&got, samples, nil)
	for i := range xs {
		cov.Set(i, i, cov.At(i, i)+0.5)
		for j := range i + 1 {
			near(t, "covariance", float32(got.At(i, j)), cov.At(i, j), 0.08)
		}
	}
}

// The likelihood of a learned kernel, on mixed axes, against gonum's factorisation of the same matrix.
func TestLikelihoodMatchesCholesky(t *testing.T) {
	const n = 37
	data := observe(gptest.Points(rand.New(rand.NewPCG(4, 4)), n, 4), wave)
	data.Axes[2] = Axis{Levels: 3, Unordered: true}
	data.X[5][2], data.X[6][3] = math.NaN(), math.NaN()
	p := fit(data, &LossPrior, quick)[0]
	p.noise = 0.01
	p.factorise(NewPoints(data.Axes, data.X))
	likelihood := p.regress(&LossPrior)
	k, residuals, row := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil), make([]float32, p.embedded.Stride)
	for i := range n {
		p.kernel.Covariances(row, p.embedded, p.embedded.From(i))
		row[i] += p.noise
		for j := i; j < n; j++ {
			k.SetSym(i, j, float64(row[j]))
		}
		residuals.SetVec(i, float64(p.Value(i)-p.priorMean[i]))
	}
	var cholesky mat.Cholesky
	var solved mat.VecDense
	if !cholesky.Factorize(k) || cholesky.SolveVecTo(&solved, residuals) != nil {
		t.Fatal("the kernel is not positive definite")
	}
	signal := (priorWeight*priorSignal + mat.Dot(&solved, residuals)) / (priorWeight + n)
	near(t, "log likelihood", float32(likelihood), -(cholesky.LogDet()+(priorWeight+n)*math.Log(signal))/2, 0.01)
}

func average(processes []*Process, of func(*Process) float64) (mean float64) {
	for _, p := range processes {
		mean += of(p) / float64(len(processes))
	}
	return mean
}

func TestFitLearnsNoiseAndRelevance(t *testing.T) {
	for _, noise := range []float64{0, 0.3} {
		rng := rand.New(rand.NewPCG(5, 5))
		data := observe(gptest.Points(rng, 100, 5), func(x []float64) float64 { return wave(x) + noise*rng.NormFloat64() })
		processes := fit(data, LossPrior.Report(), thorough)
		near(t, "noise", float32(average(processes, func(p *Process) float64 {
			return p.Warp.Invert(math.Sqrt(float64(p.Noise()))) - p.Warp.Invert(0)
		})), noise, 0.08)
		scale := func(axis int) float64 {
			return average(processes, func(p *Process) float64 { return math.Log(float64(p.scales[axis])) })
		}
		if scale(0) < scale(4)+0.5 {
			t.Errorf("noise %v: log scale is %.2f on the wave's axis, and %.2f on an idle one", noise, scale(0), scale(4))
		}
		for _, x := range gptest.Points(rng, 20, 5) {
			near(t, "prediction", float32(average(processes, func(p *Process) float64 {
				return p.Warp.Invert(float64(p.Predict(NewPoints(data.Axes, [][]float64{x})).Mean[0]))
			})), wave(x), 0.15+noise)
		}
	}
}

func TestAnyFiniteLossesGiveAFiniteModel(t *testing.T) {
	extremes := []float64{0, 1, 1 + 1e-15, 5e-324, 1e-300, 1e300, math.MaxFloat64, -math.MaxFloat64}
	rapid.Check(t, func(t *rapid.T) {
		ys := rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(extremes), rapid.Float64()), 1, 12).Draw(t, "losses")
		data := Data{Axes: make([]Axis, 2), Y: ys, Skew: rapid.Bool().Draw(t, "skew")}
		for range ys { // many at one point
			data.X = append(data.X, []float64{rapid.SampledFrom([]float64{0, 0.5, 1, math.NaN()}).Draw(t, "x"), 0.5})
		}
		for _, p := range fit(data, &LossPrior, quick) {
			m := p.Predict(NewPoints(data.Axes, [][]float64{{0.5, 0.5}, {0.1, 0.9}}))
			for _, v := range []float64{float64(m.Mean[0]), float64(m.Mean[1]), float64(m.Variance[1]), p.Warp.Invert(float64(m.Mean[1]))} {
				if math.IsNaN(v) || math.IsInf(v, 0) {
					t.Fatalf("predicted %+v with warp %+v", m, p.Warp)
				}
			}
		}
	})
}

func TestTheModelIgnoresTheScaleOfTheLoss(t *testing.T) {
	xs := gptest.Points(rand.New(rand.NewPCG(6, 6)), 15, 2)
	var means [][]float32
	for _, scale := range []float64{1, 0x1p-900, 0x1p900} {
		data := observe(xs, func(x []float64) float64 { return scale * wave(x) })
		data.Skew = true
		p := fit(data, &LossPrior, quick)[0]
		means = append(means, p.Predict(NewPoints(data.Axes, xs)).Mean)
		near(t, "round trip", float32(p.Warp.Invert(p.Warp.Apply(data.Y[3]))/scale), wave(xs[3]), 1e-6)
	}
	if !slices.Equal(means[0], means[1]) || !slices.Equal(means[0], means[2]) {
		t.Errorf("the means differ: %v", means)
	}
}
