package gp

import (
	"math"

	"github.com/foretune/foretune/internal/vec"
)

// A Prior says what values are like before any is seen, in units of their own mean and deviation.
// Each hyperparameter is normal on the scale that its comment names. One without a spread of its own is fixed, unless it says otherwise.
type Prior struct {
	Noise, NoiseSpread float64 // log variance of the noise, against the signal's
	Repeats            bool    // the noise differs between runs of a configuration; otherwise it is a nugget, and part of the function

	Scale, ScaleSpread float64 // log inverse lengthscale, common to all axes
	ScaleDims          float64 // its fall with log(axes/4)
	Relevance          float64 // the spread of each axis around that
	Choice             float64 // log distance between two labels
	Smooth             float64 // the squared exponential's part in the joint kernel, from 0 to 1
	Cusp, CuspSpread   float64 // logit of the share of Matérn 1/2 in it, which allows steps and kinks

	Additive           float64 // logit of the share of the signal that single axes explain, with a spread of 1
	Sharp, SharpSpread float64 // log sharpness of those main effects
	WeightTie          float64 // how an axis's main effect grows with its relevance

	Bowl, BowlSpread     float64 // the mean's rise from the middle of an axis to its edge; data can reverse it
	Offset, OffsetSpread float64 // log offset of a logarithmic [Warp]

	StageCorrelation float64 // logit of the correlation between a stage and the next

	// These weigh the [Hints]. The trust in the axes' hints, and that in each trend, is expected to be 1.
	Profile, ProfileTie float64 // the weight of a profile among four equal axes; the power of its axis's share by which that grows
	AxisTrustSpread     float64
	TrendTrustSpread    float64 // of what the trends' trusts have in common, and of each one's own part
}

// The signal's variance is expected to be e. That guess, and the one at how stages follow each other, are each worth so many points.
const priorSignal, priorWeight = math.E, 3

// LossPrior is the prior for a search. `lab fit` in the benchmarks refits it; docs/method.md has the commands.
var LossPrior = Prior{
	Noise: -8.3, NoiseSpread: 3.8,
	Scale: 0.53, ScaleSpread: 0.4, ScaleDims: 0.35, Relevance: 0.65, Choice: -0.5, Smooth: 0.3, Cusp: -4.2, CuspSpread: 2.5,
	Additive: -1, Sharp: 1.4, SharpSpread: 0.6, WeightTie: 1.4,
	Bowl: 1, BowlSpread: 0.6, Offset: 0.75, OffsetSpread: 2,
	StageCorrelation: 2,
	Profile:          2.3, ProfileTie: 0.2, AxisTrustSpread: 0.55, TrendTrustSpread: 0.75,
}

// Report returns the prior for explaining losses rather than searching them. A search gains by chasing
// every wrinkle and shunning the edges; an explanation must tell luck from merit, favour no place,
// and prefer few causes, since a search moves idle parameters along with those that matter.
func (pr Prior) Report() *Prior {
	pr.Noise, pr.NoiseSpread, pr.Repeats, pr.Cusp, pr.CuspSpread = -3, 2.8, true, -20, 0
	pr.Scale, pr.Sharp, pr.Bowl, pr.BowlSpread = 0, 0.7, 0, 0
	pr.Relevance, pr.WeightTie, pr.Additive = 0.9, 1.8, 0
	pr.Offset, pr.OffsetSpread = 1.5, 1.2
	return &pr
}

// Auxiliary returns the prior for a cost, a metric or a risk: smoother than a loss, and with no bowl.
func (pr Prior) Auxiliary() *Prior {
	pr.Noise, pr.Scale, pr.Sharp, pr.Additive, pr.Bowl, pr.BowlSpread = -6, 0, 0.3, 0.5, 0, 0
	return &pr
}

// The hyperparameters, each standard normal under the prior. Each axis's relevance follows them, and then the trust in any hints.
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
)

// configure gives p the hyperparameters theta, for a signal of unit variance.
func (pr *Prior) configure(p *Process, theta []float64) {
	d, trusts, trust := float64(len(p.axes)), theta[relevancesAt+len(p.axes):], 1.0
	if p.hints.profiles() > 0 {
		trust, trusts = 1+pr.AxisTrustSpread*trusts[0], trusts[1:]
	}
	logScale := pr.Scale + pr.ScaleSpread*theta[scaleAt] - pr.ScaleDims*math.Log(d/4)
	sharpness := math.Exp(pr.Sharp + pr.SharpSpread*theta[sharpAt])
	var weights float32
	for i, axis := range p.axes {
		relevance := pr.Relevance*theta[relevancesAt+i] + trust*p.hints.Axes[i].Relevance
		scale, limit := math.Exp(logScale+relevance), math.MaxFloat32
		k := &p.kernel.Axes[i]
		k.Sharpness = float32(sharpness / (scale * scale)) // the kernel sees scaled coordinates
		if axis.Unordered {
			scale *= math.Exp(pr.Choice)
			limit = scale * scale
		}
		k.Cap, k.Weight, p.scales[i] = float32(limit), float32(math.Exp(pr.WeightTie*relevance)), float32(scale)
		weights += k.Weight
	}
	additive, bowl := logistic(pr.Additive+theta[additiveAt]), pr.Bowl+pr.BowlSpread*theta[bowlAt]
	next := len(p.axes) // of the loads
	for i, hint := range p.hints.Axes {
		// The bowls share their variance among the axes as the main effects do. Four equal axes have one each.
		k := &p.kernel.Axes[i]
		share := float64(k.Weight / weights)
		p.loads[i] = float32(bowl * math.Sqrt(4*share) * (1 + min(trust, 1)*hint.Bowl))
		if hint.Profile != nil {
			p.loads[next], next = float32(trust*pr.Profile*math.Sqrt(4/d)*math.Pow(share*d, pr.ProfileTie)), next+1
		}
		k.Weight *= float32(additive) / weights
	}
	for k, trend := range p.hints.Trends {
		p.loads[next+k] = float32(trend.Weight * (1 + pr.TrendTrustSpread*(trusts[0]+trusts[1+k])))
	}
	p.kernel = vec.Kernel{
		Constant: 1, Joint: float32(1 - additive), Axes: p.kernel.Axes,
		Rough: float32(math.Sqrt(5 * max(1-pr.Smooth, 0))), Smooth: float32(max(pr.Smooth, 0) / 2),
		Soft: float32(logistic(-pr.Cusp - pr.CuspSpread*theta[cuspAt])),
	}
	noise := min(math.Exp(pr.Noise+pr.NoiseSpread*theta[noiseAt]), mostNoise)
	if p.noise = float32(leastNoise + noise); !pr.Repeats {
		p.nugget = float32(noise)
	}
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
