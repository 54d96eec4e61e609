package gp

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/foretune/foretune/internal/parallel"
)

// Data are finite observations at points of the cube. There must be at least one final value, and one axis.
//
// A value may be seen in stages, as a loss is at the rungs of its learning curve. The points that got
// furthest come first, so those that reached any one stage are a run of X.
type Data struct {
	Axes  []Axis
	X     [][]float64
	Y     []float64   // the final values, of the first points
	Early [][]float64 // for each earlier stage, the values of the points from Bare on
	Bare  int         // how many of the first points have only a final value
	Doubt []float64   // each point's extra variance, as a share of the signal's; nil if there is none
	Skew  bool        // the values have a long tail of high ones, as losses do, and get a logarithmic warp
}

// A Model is a process whose hyperparameters are settled.
type Model interface {
	// Given conditions it on data, in O(n³/6).
	Given(Data) *Process
}

// Effort sets the work of a fit: O(Samples × Sweeps × axes) factorisations of the data.
type Effort struct {
	Samples int
	Sweeps  int // over the hyperparameters, for each sample
}

// Fit returns samples of the hyperparameters' posterior. Each ends its own short chain of Metropolis
// steps from the prior's centre, which predicts better than one long chain for the same work.
// The result depends on nothing but the arguments.
func Fit(data Data, prior *Prior, hints Hints, effort Effort, seed uint64) []Model {
	models, centre, points := make([]Model, effort.Samples), newSample(data.Axes, prior, hints), NewPoints(data.Axes, data.X)
	parallel.For(len(models), func(i int) {
		s := centre
		s.theta = slices.Clone(s.theta)
		s.walk(data, points, effort.Sweeps, rand.New(rand.NewPCG(seed, uint64(i))))
		models[i] = s
	})
	return models
}

// A sample is one value of the hyperparameters.
type sample struct {
	prior *Prior
	hints *Hints
	theta []float64
}

// newSample returns the prior's centre.
func newSample(axes []Axis, prior *Prior, hints Hints) sample {
	n := relevancesAt + len(axes) + min(hints.profiles(), 1) + min(len(hints.Trends), 1) + len(hints.Trends)
	return sample{prior, hints.of(axes), make([]float64, n)}
}

// Consensus returns the mean of the samples of one [Fit], and each axis's log relevance there, beyond its hint.
func Consensus(models []Model) (_ Model, relevances []float64) {
	mean := models[0].(sample)
	mean.theta = make([]float64, len(mean.theta))
	for _, m := range models {
		floats.AddScaled(mean.theta, 1/float64(len(models)), m.(sample).theta)
	}
	relevances = slices.Clone(mean.theta[relevancesAt:][:len(mean.hints.Axes)])
	floats.Scale(mean.prior.Relevance, relevances)
	return mean, relevances
}

// Given implements [Model].
func (s sample) Given(data Data) *Process {
	p := newProcess(data, s.hints)
	p.warp(data, scalings(data), s.offset(data))
	s.prior.configure(p, s.theta)
	p.factorise(NewPoints(data.Axes, data.X))
	p.scale = float32(p.impute(data, s.prior))
	return p
}

func (s sample) offset(data Data) float64 {
	if !data.Skew {
		return 0
	}
	return math.Exp(s.prior.Offset + s.prior.OffsetSpread*s.theta[offsetAt])
}

// stride is the mean length of a step, in prior deviations. Steps of about one length mix faster than
// normal ones, which are often too short to matter.
const stride = 1.15

// walk moves one hyperparameter at a time. The signal's variance has an inverse gamma prior and is
// integrated out, which spares the chain its ridge with the lengthscales.
func (s sample) walk(data Data, points Points, sweeps int, rng *rand.Rand) {
	p, scaled := newProcess(data, s.hints), scalings(data)
	logJacobian := p.warp(data, scaled, s.offset(data))
	evaluate := func() float64 {
		s.prior.configure(p, s.theta)
		p.factorise(points)
		return logJacobian + p.regress(s.prior)
	}
	density := evaluate()
	for range sweeps {
		for i, old := range s.theta {
			s.theta[i] += math.Copysign(stride*(0.3+1.4*rng.Float64()), rng.Float64()-0.5)
			if i == offsetAt {
				logJacobian = p.warp(data, scaled, s.offset(data))
			}
			if d := evaluate(); d-s.theta[i]*s.theta[i]/2 > density-old*old/2-rng.ExpFloat64() {
				density = d
			} else if s.theta[i] = old; i == offsetAt {
				logJacobian = p.warp(data, scaled, s.offset(data))
			}
		}
	}
}
