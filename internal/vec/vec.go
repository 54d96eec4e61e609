// Package vec holds the four loops in which the model and the planner spend their time.
//
// Each has a portable form, which defines it, and a generated AVX2 form, chosen at run time; the two
// agree up to rounding. The build tag purego, or GODEBUG=cpu.avx2=off, selects the portable one.
// A destination's length must be a positive multiple of [Lanes], and no source may be shorter.
package vec

import "math"

// Lanes is the number of float32 values in one vector register.
const Lanes = 8

// Pad rounds n up to a positive multiple of [Lanes].
func Pad(n int) int { return max(Lanes, (n+Lanes-1)&^(Lanes-1)) }

// A Matrix is stored by rows, each starting Stride values after the one before.
type Matrix struct {
	Data   []float32
	Stride int
}

// NewMatrix returns a zero matrix with padded rows.
func NewMatrix(rows, columns int) Matrix {
	return Matrix{make([]float32, rows*Pad(columns)), Pad(columns)}
}

// Row returns row i, with its padding.
func (m Matrix) Row(i int) []float32 { return m.Data[i*m.Stride : (i+1)*m.Stride] }

// From returns the view of m that starts at column j.
func (m Matrix) From(j int) Matrix { return Matrix{m.Data[min(j, len(m.Data)):], m.Stride} }

// A Kernel is a covariance function. With δᵢ² = min((xᵢ − yᵢ)², Capᵢ) and r² = Σ δᵢ², it is
//
//	Constant + Joint·(1 + Soft·(ρ + ρ²/3))·exp(−ρ − Smooth·r²) + Σ Weightᵢ/(1 + Sharpnessᵢ·δᵢ²)²,  ρ = Rough·r:
//
// a mix of Matérn 1/2 and 5/2 times a squared exponential, plus a rational quadratic for each axis alone.
// The assembly relies on the order of the fields.
type Kernel struct {
	Constant, Joint, Rough, Smooth, Soft float32
	Axes                                 []KernelAxis // at least one
}

// A KernelAxis is one axis's part of a [Kernel].
type KernelAxis struct{ Cap, Weight, Sharpness float32 }

// Variance returns the covariance of a point with itself.
func (k *Kernel) Variance() float32 {
	sum := k.Constant + k.Joint
	for _, a := range k.Axes {
		sum += a.Weight
	}
	return sum
}

const (
	mostExponent = 60    // exp(−60) is as good as zero, and far from the slow subnormal numbers
	mostTail     = 10    // likewise for the normal tail, in deviations
	tinyVariance = 1e-12 // stands in for a variance that rounding has left at or below zero
)

func covariancesGo(dst []float32, k *Kernel, points, at Matrix) {
	for j := 0; j < len(dst); j += Lanes {
		var r2, sum [Lanes]float32
		for i, a := range k.Axes {
			y := at.Data[i*at.Stride]
			for l, x := range (*[Lanes]float32)(points.Data[i*points.Stride+j:]) {
				d2 := (x - y) * (x - y)
				if d2 > a.Cap {
					d2 = a.Cap
				}
				q := 1 + a.Sharpness*d2
				r2[l] += d2
				sum[l] += a.Weight / (q * q)
			}
		}
		for l, r2 := range r2 {
			rho := k.Rough * sqrt(r2)
			dst[j+l] = k.Constant + sum[l] + k.Joint*(1+k.Soft*rho*(1+rho*(1.0/3)))*decay(rho+k.Smooth*r2)
		}
	}
}

func subtractGo(dst, src []float32, rows Matrix, weights []float32) {
	for j := 0; j < len(dst); j += Lanes {
		s := (*[Lanes]float32)(src[j:])
		s0, s1, s2, s3, s4, s5, s6, s7 := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
		for k, w := range weights {
			r := (*[Lanes]float32)(rows.Data[k*rows.Stride+j:])
			s0, s1, s2, s3 = s0-w*r[0], s1-w*r[1], s2-w*r[2], s3-w*r[3]
			s4, s5, s6, s7 = s4-w*r[4], s5-w*r[5], s6-w*r[6], s7-w*r[7]
		}
		*(*[Lanes]float32)(dst[j:]) = [Lanes]float32{s0, s1, s2, s3, s4, s5, s6, s7}
	}
}

func conditionGo(mean, variance, row []float32, shift, precision float32) {
	variance = variance[:len(mean)]
	for j, c := range row[:len(mean)] {
		mean[j] += shift * c
		variance[j] -= precision * c * c
	}
}

func improvementsGo(dst, mean, variance, weight []float32, best, widen float32) int {
	top := 0
	for j := range dst {
		dst[j] = weight[j] * Improvement(mean[j], widen*variance[j], best)
		if dst[j] > dst[top] {
			top = j
		}
	}
	return top
}

// Improvement returns E[max(0, best − f)] for a normal f, to five digits.
func Improvement(mean, variance, best float32) float32 {
	if variance < tinyVariance {
		variance = tinyVariance
	}
	deviation, gain := sqrt(variance), best-mean
	a := float32(math.Abs(float64(gain))) / deviation
	if a > mostTail {
		a = mostTail
	}
	// The ratio is a least-squares fit of (φ(a) − a·Φ(−a))/φ(a) on [0, mostTail].
	ratio := (1 + a*(0.41159038+a*0.07908253)) / (1 + a*(1.6644291+a*(1.1685066+a*(0.41749001+a*0.07887547))))
	tail := deviation * ratio * decay(a*a/2) * (1 / (math.Sqrt2 * math.SqrtPi))
	if gain > 0 {
		return gain + tail
	}
	return tail
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// decay returns exp(−x) for x ≥ 0, as a power of two times a polynomial in the remainder.
func decay(x float32) float32 {
	if x > mostExponent {
		x = mostExponent
	}
	x *= math.Log2E
	whole := int32(x + 0.5)
	f := float32(whole) - x
	p := 1 + f*(0.69314694+f*(0.24022317+f*(0.055508354+f*(0.009666845+f*0.001321674))))
	return p * math.Float32frombits(uint32(127-whole)<<23)
}
