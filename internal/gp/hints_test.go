package gp

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/foretune/foretune/internal/gp/gptest"
)

func TestMeanAgreesWithPredict(t *testing.T) {
	for _, n := range []int{1, 8, 9, 70} {
		rng := rand.New(rand.NewPCG(5, uint64(n)))
		data := observe(gptest.Points(rng, n, 2), wave)
		model, _ := Consensus(Fit(data, LossPrior.Report(), Hints{Axes: []AxisHint{{Profile: []float64{1, 0, 2}}, {}}}, quick, 1))
		p, points := model.Given(data), NewPoints(data.Axes, gptest.Points(rng, 21, 2))
		for i, mean := range p.Mean()(points)[:21] {
			near(t, "the mean", mean, float64(p.Predict(points).Mean[i]), 2e-3)
		}
	}
}

func TestThePriorMeanIsItsFormula(t *testing.T) {
	axes, prior := []Axis{{}, {Levels: 2, Unordered: true}, {}, {}}, LossPrior
	prior.ProfileTie = 0
	hints := Hints{
		Axes:   []AxisHint{{Profile: []float64{0, 1, 4}, Bowl: -1}, {Profile: []float64{-1, 1}}, {}, {}},
		Trends: []Trend{{At: Well(axes, []float64{math.NaN(), 0.25, 0.2, math.NaN()}, 0.3), Weight: 0.5}},
	}
	s := newSample(axes, &prior, hints)
	p := newProcess(Data{Axes: axes}, s.hints)
	prior.configure(p, s.theta)
	got := p.Predict(NewPoints(axes, [][]float64{{0.75, 0.75, 0.5, 1}})).Mean[0]
	// The well's terms are one label away, which counts as a radius, and one radius away.
	near(t, "the prior mean", got, prior.Profile*(2.5+1)+prior.Bowl*(-1.0/3+2.0/3)-0.5*(0.25+0.25), 1e-5)
}

func TestDataOverruleAWrongHint(t *testing.T) {
	data := observe(gptest.Points(rand.New(rand.NewPCG(6, 6)), 12, 2), func(x []float64) float64 { return x[0] + x[1] })
	ends := NewPoints(data.Axes, [][]float64{{0, 0}, {1, 1}})
	for name, hints := range map[string]Hints{
		"a profile": {Axes: []AxisHint{{Profile: []float64{0.5, -0.5}}, {Profile: []float64{0.5, -0.5}}}},
		"a trend":   {Trends: []Trend{{At: Well(data.Axes, []float64{1, 1}, 0.3), Weight: 1}}},
	} {
		model, _ := Consensus(Fit(data, &LossPrior, hints, thorough, 1))
		if mean := model.Given(data).Mean()(ends); mean[1]-mean[0] < 2 {
			t.Errorf("with %s, the low corner is at %.2f and the high one at %.2f", name, mean[0], mean[1])
		}
	}
}
