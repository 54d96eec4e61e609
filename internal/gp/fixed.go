package gp

import (
	"fmt"
	"math"
)

// Fixed is a zero-mean process of which nothing is learned or warped.
type Fixed struct {
	Kernel      string // "squared-exponential" or "matern52"
	Lengthscale float64
	Variance    float64
	Noise       float64 // a variance
}

// Given implements [Model]. Values beyond float32's reach are cut short.
func (f *Fixed) Given(data Data) *Process {
	p := newProcess(data, Hints{}.of(data.Axes))
	p.noise, p.kernel.Joint, p.kernel.Smooth = float32(max(f.Noise, leastNoise*f.Variance)), float32(f.Variance), 0.5
	if f.Kernel == "matern52" {
		p.kernel.Rough, p.kernel.Smooth, p.kernel.Soft = float32(math.Sqrt(5)), 0, 1
	}
	for i, axis := range data.Axes {
		p.scales[i], p.kernel.Axes[i].Cap = float32(1/f.Lengthscale), 1e12
		if axis.Unordered {
			p.kernel.Axes[i].Cap = p.scales[i] * p.scales[i]
		}
	}
	p.warp(data, scalings(data), 0)
	for k, s := range p.stages { // back to the final value's units
		for j, z := range s.z {
			y := p.Warp.Invert(float64(z))
			if k == len(data.Early) {
				y = data.Y[j]
			}
			s.z[j] = float32(max(-1e12, min(y, 1e12)))
		}
	}
	p.Warp = Warp{}
	p.factorise(NewPoints(data.Axes, data.X))
	signal := p.impute(data, &LossPrior) // which only says how stages follow each other
	for k := range p.Reveals {
		p.Reveals[k] /= signal
	}
	return p
}

// Validate returns an error that names a bad field.
func (f *Fixed) Validate() error {
	const least, most = 1e-9, 1e9
	switch {
	case f.Kernel != "squared-exponential" && f.Kernel != "matern52":
		return fmt.Errorf("model kernel is %q: use squared-exponential or matern52", f.Kernel)
	case !(f.Lengthscale >= 1e-4 && f.Lengthscale <= 1e4):
		return fmt.Errorf("model lengthscale is %v: use a share of each range, from 1e-4 to 1e4", f.Lengthscale)
	case !(f.Variance >= least && f.Variance <= most):
		return fmt.Errorf("model variance is %v: use %g to %g", f.Variance, least, most)
	case !(f.Noise >= 0 && f.Noise <= most):
		return fmt.Errorf("model noise is %v: use a variance from 0 to %g", f.Noise, most)
	}
	return nil
}
