// Gen writes the AVX2 twins of package vec's portable loops. It is a module of its own to keep avo
// out of foretune's dependencies.
package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // avo's idiom: the code reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // likewise
	"github.com/mmcloughlin/avo/reg"
)

const (
	lanes  = 8
	vector = 4 * lanes // bytes
)

func main() {
	ConstraintExpr("!purego")
	covariances()
	subtract()
	condition()
	improvements()
	Generate()
}

func covariances() {
	function("covariancesAVX2", "func(dst []float32, k *float32, axes *float32, count int, points *float32, stride int, at *float32, atStride int)")
	dst, n := slice("dst")
	k, axes, count, points, at := integer("k"), integer("axes"), integer("count"), integer("points"), integer("at")
	stride, atStride := integer("stride"), integer("atStride")
	one := load(constant(1))

	Label("vector")
	r2, sum := zero(), broadcast(Mem{Base: k})
	axis, x, y, left := clone(axes), clone(points), clone(at), clone(count)
	Label("axis")
	d2 := broadcast(Mem{Base: y})
	VSUBPS(Mem{Base: x}, d2, d2)
	VMULPS(d2, d2, d2)
	VMINPS(broadcast(Mem{Base: axis}), d2, d2)
	VADDPS(d2, r2, r2)
	q := broadcast(Mem{Base: axis, Disp: 8})
	VFMADD213PS(one, d2, q)
	VMULPS(q, q, q)
	VDIVPS(q, broadcast(Mem{Base: axis, Disp: 4}), q)
	VADDPS(q, sum, sum)
	ADDQ(Imm(12), axis)
	LEAQ(Mem{Base: x, Index: stride, Scale: 4}, x)
	LEAQ(Mem{Base: y, Index: atStride, Scale: 4}, y)
	DECQ(left)
	JNZ(LabelRef("axis"))

	rho := YMM()
	VSQRTPS(r2, rho)
	VMULPS(broadcast(Mem{Base: k, Disp: 8}), rho, rho)
	joint := polynomial(rho, 1, 1.0/3)
	VMULPS(rho, joint, joint)
	VFMADD132PS(broadcast(Mem{Base: k, Disp: 16}), one, joint)
	VMULPS(broadcast(Mem{Base: k, Disp: 4}), joint, joint)
	VFMADD231PS(broadcast(Mem{Base: k, Disp: 12}), r2, rho)
	VFMADD231PS(decay(rho), joint, sum)
	VMOVUPS(sum, Mem{Base: dst})
	advance(1, n, dst, points)
	JG(LabelRef("vector"))
	leave()
}

func subtract() {
	function("subtractAVX2", "func(dst []float32, src *float32, rows *float32, stride int, weights []float32)")
	dst, n := slice("dst")
	weights, count := slice("weights")
	src, rows, stride := integer("src"), integer("rows"), integer("stride")
	// Wide blocks keep several sums in flight; narrower ones take what is left.
	for _, width := range []int{8, 4, 2, 1} {
		block, row, done := fmt.Sprint("block", width), fmt.Sprint("row", width), fmt.Sprint("done", width)
		Label(block)
		CMPQ(n, Imm(uint64(width*lanes)))
		JL(LabelRef(done))
		sums := make([]reg.VecVirtual, width)
		for i := range sums {
			sums[i] = load(Mem{Base: src, Disp: i * vector})
		}
		r, k := clone(rows), GP64()
		XORQ(k, k)
		Label(row)
		w := broadcast(Mem{Base: weights, Index: k, Scale: 4})
		for i, sum := range sums {
			VFNMADD231PS(Mem{Base: r, Disp: i * vector}, w, sum)
		}
		LEAQ(Mem{Base: r, Index: stride, Scale: 4}, r)
		INCQ(k)
		CMPQ(k, count)
		JL(LabelRef(row))
		for i, sum := range sums {
			VMOVUPS(sum, Mem{Base: dst, Disp: i * vector})
		}
		advance(width, n, dst, src, rows)
		JMP(LabelRef(block))
		Label(done)
	}
	leave()
}

func condition() {
	function("conditionAVX2", "func(mean []float32, variance *float32, row *float32, shift float32, precision float32)")
	mean, n := slice("mean")
	variance, row := integer("variance"), integer("row")
	shift, precision := scalar("shift"), scalar("precision")
	Label("vector")
	c, m, v := load(Mem{Base: row}), load(Mem{Base: mean}), load(Mem{Base: variance})
	VFMADD231PS(c, shift, m)
	VMULPS(c, c, c)
	VFNMADD231PS(c, precision, v)
	VMOVUPS(m, Mem{Base: mean})
	VMOVUPS(v, Mem{Base: variance})
	advance(1, n, mean, variance, row)
	JG(LabelRef("vector"))
	leave()
}

func improvements() {
	function("improvementsAVX2", "func(dst []float32, mean *float32, variance *float32, weight *float32, best float32, widen float32) int")
	start, length := slice("dst")
	dst, n := clone(start), clone(length)
	mean, variance, weight := integer("mean"), integer("variance"), integer("weight")
	best, widen, top := scalar("best"), scalar("widen"), load(constant(-math.MaxFloat32))

	Label("vector")
	deviation, gain, a := load(Mem{Base: variance}), YMM(), YMM()
	VMULPS(widen, deviation, deviation)
	VMAXPS(constant(1e-12), deviation, deviation)
	VSQRTPS(deviation, deviation)
	VSUBPS(Mem{Base: mean}, best, gain)
	VSUBPS(gain, zero(), a)
	VMAXPS(gain, a, a)
	VDIVPS(deviation, a, a)
	VMINPS(constant(10), a, a)
	const density = 1 / (math.Sqrt2 * math.SqrtPi)
	ratio := polynomial(a, density, density*0.41159038, density*0.07908253)
	VDIVPS(polynomial(a, 1, 1.6644291, 1.1685066, 0.41749001, 0.07887547), ratio, ratio)
	VMULPS(deviation, ratio, ratio)
	VMULPS(a, a, a)
	VMULPS(constant(0.5), a, a)
	VMAXPS(zero(), gain, gain)
	VFMADD231PS(decay(a), ratio, gain)
	VMULPS(Mem{Base: weight}, gain, gain)
	VMOVUPS(gain, Mem{Base: dst})
	VMAXPS(top, gain, top)
	advance(1, n, dst, mean, variance, weight)
	JG(LabelRef("vector"))

	Comment("Spread the greatest value over all lanes, and find where it first stands.")
	other := YMM()
	VPERM2F128(Imm(1), top, top, other)
	VMAXPS(other, top, top)
	for _, order := range []uint64{0b01001110, 0b10110001} {
		VPERMILPS(Imm(order), top, other)
		VMAXPS(other, top, top)
	}
	index, mask := GP64(), GP64()
	XORQ(index, index)
	Label("find")
	VCMPPS(Imm(0), Mem{Base: start, Index: index, Scale: 4}, top, other)
	VMOVMSKPS(other, mask.As32())
	BSFL(mask.As32(), mask.As32())
	JNZ(LabelRef("found"))
	ADDQ(Imm(lanes), index)
	CMPQ(index, length)
	JL(LabelRef("find"))
	XORQ(index, index)
	XORQ(mask, mask)
	Label("found")
	ADDQ(mask, index)
	Store(index, ReturnIndex(0))
	leave()
}

// decay returns exp(−x), and overwrites x.
func decay(x reg.VecVirtual) reg.VecVirtual {
	VMINPS(constant(60), x, x)
	VMULPS(constant(-math.Log2E), x, x)
	whole, rounded := YMM(), YMM()
	VCVTPS2DQ(x, whole)
	VCVTDQ2PS(whole, rounded)
	VSUBPS(rounded, x, x)
	p := polynomial(x, 1, 0.69314694, 0.24022317, 0.055508354, 0.009666845, 0.001321674)
	VPSLLD(Imm(23), whole, whole)
	VPADDD(whole, p, p)
	return p
}

// polynomial returns Σ c[i]·xⁱ.
func polynomial(x reg.VecVirtual, c ...float32) reg.VecVirtual {
	p := load(constant(c[len(c)-1]))
	for i := len(c) - 2; i >= 0; i-- {
		VFMADD213PS(constant(c[i]), x, p)
	}
	return p
}

var constants = map[float32]Mem{}

// constant returns a vector in memory with v in every lane.
func constant(v float32) Mem {
	if _, ok := constants[v]; !ok {
		constants[v] = GLOBL(fmt.Sprintf("c%08x", math.Float32bits(v)), RODATA|NOPTR)
		for i := range lanes / 2 {
			DATA(8*i, U64(uint64(math.Float32bits(v))*(1<<32+1)))
		}
	}
	return constants[v]
}

func function(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

// advance moves pointers on by some vectors, and sets the flags by what is left of n.
func advance(vectors int, n reg.Register, pointers ...reg.Register) {
	for _, p := range pointers {
		ADDQ(U32(vectors*vector), p)
	}
	SUBQ(U32(vectors*lanes), n)
}

func leave() {
	VZEROUPPER()
	RET()
}

func slice(name string) (base, length reg.Register) {
	return Load(Param(name).Base(), GP64()), Load(Param(name).Len(), GP64())
}

func integer(name string) reg.Register { return Load(Param(name), GP64()) }

func scalar(name string) reg.VecVirtual {
	address, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return broadcast(address.Addr)
}

func clone(r reg.Register) reg.Register {
	c := GP64()
	MOVQ(r, c)
	return c
}

func load(m Mem) reg.VecVirtual {
	v := YMM()
	VMOVUPS(m, v)
	return v
}

func broadcast(m Mem) reg.VecVirtual {
	v := YMM()
	VBROADCASTSS(m, v)
	return v
}

func zero() reg.VecVirtual {
	v := YMM()
	VXORPS(v, v, v)
	return v
}
