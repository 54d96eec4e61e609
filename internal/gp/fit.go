package gp

import (
	"math"
	"math/rand/v2"

	"github.com/foretune/foretune/internal/parallel"
)

// Data are finite observations at points of the cube. There must be at least one, and one axis.
type Data struct {
	Axes  []Axis
	X     [][]float64
	Y     []float64
	Doubt []float64 // each observation's extra variance, as a share of the signal's; nil if there is none
	Skew  bool      // Y has a long tail of high values, as losses do, and gets a logarithmic warp
}

// Effort bounds the work of a fit: O(Samples × Sweeps × axes) factorisations of Fitted observations.
type Effort struct {
	Samples int
	Sweeps  int // over the hyperparameters, for each sample
	Fitted  int // the first observations, from which they are learned
}

// Fit returns a process for each of some samples of the hyperparameters. Each ends its own short chain of
// Metropolis steps from the prior's centre, which predicts better than one long chain for the same work.
// The result depends on nothing but the arguments.
func Fit(data Data, prior *Prior, effort Effort, seed uint64) []*Process {
	warp, n := newWarp(data.Y, prior.Quantile), min(len(data.X), effort.Fitted)
	points, all := NewPoints(data.Axes, data.X[:n]), NewPoints(data.Axes, data.X)
	processes := make([]*Process, effort.Samples)
	parallel.For(len(processes), func(i int) {
		c := chain{prior: prior, data: data, warp: warp, theta: make([]float64, relevancesAt+len(data.Axes))}
		signal := c.run(points, effort.Sweeps, rand.New(rand.NewPCG(seed, uint64(i))))
		p := newProcess(data.Axes, data.X)
		c.rewarp(p)
		c.set(p, signal)
		p.factorise(all)
		processes[i] = p
	})
	return processes
}

// A chain is a Markov chain over the hyperparameters.
type chain struct {
	prior *Prior
	data  Data
	warp  Warp // without its offset and standardisation
	theta []float64
}

// stride is the mean length of a step, in prior deviations. Steps of about one length mix faster than
// normal ones, which are often too short to matter.
const stride = 1.15

// run moves one hyperparameter at a time, and returns the signal variance to expect where it ends.
// That variance has an inverse gamma prior and is integrated out, which spares the chain its ridge with
// the lengthscales.
func (c *chain) run(points Points, sweeps int, rng *rand.Rand) (signal float64) {
	p := newProcess(c.data.Axes, c.data.X[:points.n])
	logJacobian := c.rewarp(p)
	evaluate := func() (logDensity, signal float64) {
		c.set(p, 1)
		misfit, logDet := p.factorise(points)
		weight := c.prior.SignalWeight + float64(points.n)
		signal = (c.prior.SignalWeight*math.Exp(c.prior.Signal) + misfit) / weight
		return logJacobian - (logDet+weight*math.Log(signal))/2, signal
	}
	density, signal := evaluate()
	for range sweeps {
		for i, old := range c.theta {
			c.theta[i] += math.Copysign(stride*(0.3+1.4*rng.Float64()), rng.Float64()-0.5)
			if i == offsetAt {
				logJacobian = c.rewarp(p)
			}
			if d, s := evaluate(); d-c.theta[i]*c.theta[i]/2 > density-old*old/2-rng.ExpFloat64() {
				density, signal = d, s
			} else if c.theta[i] = old; i == offsetAt {
				logJacobian = c.rewarp(p)
			}
		}
	}
	return signal
}

// rewarp gives p the chain's warp, and the observations through it. It returns the warp's log Jacobian.
func (c *chain) rewarp(p *Process) float64 {
	if p.Warp = c.warp; c.data.Skew {
		p.Warp.offset = math.Exp(c.prior.Offset + c.prior.OffsetSpread*c.theta[offsetAt])
	}
	return p.Warp.standardise(p.y, c.data.Y[:len(p.y)])
}

// set gives p the chain's other hyperparameters.
func (c *chain) set(p *Process, signal float64) {
	c.prior.configure(p, c.theta, signal)
	for j, doubt := range c.data.Doubt[:min(len(c.data.Doubt), len(p.y))] {
		p.excess[j] = float32(signal * doubt)
	}
}
