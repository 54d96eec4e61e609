package gp

import (
	"math"

	"github.com/foretune/foretune/internal/vec"
)

// A Prior says what values are like before any is seen, in units of their own mean and deviation.
// Each hyperparameter is normal on the scale that its comment names, with a centre and a spread.
type Prior struct {
	Noise, NoiseSpread float64 // log variance of the noise, against the signal's
	NoiseTail          float64 // added spread above noiseKnee: most losses are nearly exact, but some are mostly noise

	Scale, ScaleSpread float64 // log inverse lengthscale, common to all axes
	ScaleDims          float64 // its fall with log(axes/4)
	Relevance          float64 // the spread of each axis around that
	RelevanceDims      float64 // its rise with log(axes/4): among many parameters, most are idle
	Coarse             float64 // how much less relevant an ordered axis with only three levels is; with more, by less
	Choice             float64 // log distance between two labels

	Smooth           float64 // the squared exponential's part in the joint kernel, from 0 to 1
	Cusp, CuspSpread float64 // logit of the share of Matérn 1/2 in it, which allows steps and kinks

	Additive, AdditiveSpread float64 // logit of the share of the signal that single axes explain
	Sharp, SharpSpread       float64 // log sharpness of those main effects
	WeightTie                float64 // how an axis's main effect grows with its relevance

	Level            float64 // the mean; above 0 because a search samples the good places
	Constant         float64 // log variance of the mean
	Bowl, BowlSpread float64 // the mean's rise from the middle of an axis to its edge; data can reverse it
	BowlDims         float64 // its fall with log(axes/4)
	BowlTie          float64 // how it grows with an axis's relevance

	Signal, SignalWeight float64 // log variance of the signal, and how many observations that guess is worth

	Offset, OffsetSpread float64 // log offset of a logarithmic [Warp]
	Quantile             float64 // of the values, that sets a warp's spread
}

// LossPrior is the prior for a search. `lab fit` in the benchmarks refits it, first to held-out
// predictions and then to regret; docs/method.md has the commands.
var LossPrior = Prior{
	Noise: -8.3, NoiseSpread: 2.8, NoiseTail: 1.5,
	Scale: 0.53, ScaleSpread: 0.45, ScaleDims: 0.35, Relevance: 0.57, RelevanceDims: 0.2, Coarse: 0.3, Choice: -0.45,
	Smooth: 0.3, Cusp: -4.2, CuspSpread: 2.5,
	Additive: -1.1, AdditiveSpread: 1.3, Sharp: 1.4, SharpSpread: 0.8, WeightTie: 1.4,
	Level: 0.27, Constant: -0.15, Bowl: 1.1, BowlSpread: 0.68, BowlDims: 0.5, BowlTie: 0.45,
	Signal: 0.95, SignalWeight: 3.2,
	Offset: 0.75, OffsetSpread: 2, Quantile: 0.53,
}

// Sober returns the prior for explaining losses rather than searching them. A search gains by chasing
// every wrinkle and shunning the edges; an explanation must tell luck from merit, favour no place,
// and prefer few causes, since a search moves idle parameters along with those that matter.
func (pr Prior) Sober() *Prior {
	pr.Noise, pr.NoiseTail, pr.Cusp, pr.CuspSpread = -3, 0, -20, 0
	pr.Scale, pr.Sharp, pr.Level, pr.Bowl, pr.BowlSpread = pr.Scale-0.5, pr.Sharp-0.7, 0, 0, 0
	pr.Relevance, pr.Coarse, pr.WeightTie, pr.Additive = 0.9, 0, 1.8, 0
	pr.Offset, pr.OffsetSpread = 1.5, 1.2
	return &pr
}

// Plain returns the prior for a cost, a metric or a risk: smoother than a loss, and with no bowl.
func (pr Prior) Plain() *Prior {
	pr.Noise, pr.Scale, pr.Sharp, pr.Additive = -6, 0, 0.3, 0.5
	pr.Level, pr.Constant, pr.Bowl, pr.BowlSpread = 0, 0, 0, 0
	return &pr
}

// The hyperparameters, each standard normal under the prior. Each axis's relevance follows them.
const (
	noiseAt = iota
	scaleAt
	cuspAt
	additiveAt
	sharpAt
	bowlAt
	offsetAt
	relevancesAt
)

const (
	leastNoise = 2e-5 // of the signal's variance: it keeps float32 factorisations sound
	mostNoise  = 20
	noiseKnee  = 0.7
)

// configure gives p the hyperparameters theta, with all its variances multiplied by signal.
func (pr *Prior) configure(p *Process, theta []float64, signal float64) {
	d := float64(len(p.axes))
	dims := math.Log(d / 4)
	logScale := pr.Scale + pr.ScaleSpread*theta[scaleAt] - pr.ScaleDims*dims
	sharpness := math.Exp(pr.Sharp + pr.SharpSpread*theta[sharpAt])
	var weights, bowls float32
	for i, axis := range p.axes {
		relevance := (pr.Relevance + pr.RelevanceDims*min(dims, 2)) * theta[relevancesAt+i]
		if axis.Levels > 0 && !axis.Unordered {
			relevance -= pr.Coarse * 3 / float64(axis.Levels)
		}
		scale, limit := math.Exp(logScale+relevance), math.MaxFloat32
		k, s := &p.kernel.Axes[i], &p.shapes[i]
		k.Sharpness = float32(sharpness / (scale * scale)) // the kernel sees scaled coordinates
		if axis.Unordered {
			scale *= math.Exp(pr.Choice)
			limit = scale * scale
		}
		k.Cap, k.Weight = float32(limit), float32(math.Exp(pr.WeightTie*relevance))
		s.scale, s.bowl = float32(scale), float32(math.Exp(pr.BowlTie*relevance))
		weights, bowls = weights+k.Weight, bowls+s.bowl
	}
	additive := logistic(pr.Additive + pr.AdditiveSpread*theta[additiveAt])
	bowl := (pr.Bowl + pr.BowlSpread*theta[bowlAt]) * math.Exp(-pr.BowlDims*dims)
	for i := range p.axes {
		p.kernel.Axes[i].Weight *= float32(signal*additive) / weights
		p.shapes[i].bowl *= float32(bowl*d) / bowls
	}
	p.kernel = vec.Kernel{
		Constant: float32(signal * math.Exp(pr.Constant)), Joint: float32(signal * (1 - additive)),
		Rough: float32(math.Sqrt(5 * max(1-pr.Smooth, 0))), Smooth: float32(max(pr.Smooth, 0) / 2),
		Soft: float32(logistic(-pr.Cusp - pr.CuspSpread*theta[cuspAt])), Axes: p.kernel.Axes,
	}
	noise := math.Exp(pr.Noise + pr.NoiseSpread*theta[noiseAt] + pr.NoiseTail*max(theta[noiseAt]-noiseKnee, 0))
	p.Noise, p.level = float32(signal*(leastNoise+min(noise, mostNoise))), float32(pr.Level)
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
