package gittins

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/foretune/foretune/internal/vec"
)

// profit is W at a position, by backward induction on a fine grid of leads.
func profit(l *Ladder, variances []float64, from Position, lead, price float64) float64 {
	const step, reach = 0.01, 700
	values := make([]float64, 2*reach+1)
	for i := range values {
		values[i] = lead + step*float64(i-reach)
	}
	for k := len(variances) - 1; k >= from.Passed; k-- {
		move, at := distuv.Normal{Sigma: math.Sqrt(variances[k])}, Position{k, k > from.Passed || from.Running}
		chances, earlier := make([]float64, len(values)), make([]float64, len(values))
		for gap := range chances {
			chances[gap] = move.Prob(step*float64(gap)) * step
		}
		for i := range earlier {
			for j, value := range values {
				earlier[i] += chances[max(i-j, j-i)] * max(value, 0)
			}
			earlier[i] -= price * l.Price(at, k+1)
		}
		values = earlier
	}
	return values[reach]
}

func TestTheIndexIsThePriceThatBreaksEven(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 12 {
		variances := []float64{0.02 + rng.Float64()/2, 0.02 + rng.Float64()/3, 0.02 + rng.Float64()/5, 0.02 + rng.Float64()/5}
		l := New([]float64{0.02, 0.1, 0.4, 1}, variances, rng.Float64()/10, float64(rng.IntN(2)))
		from, variance := Position{rng.IntN(4), rng.IntN(2) == 0}, 0.0
		for _, v := range variances[from.Passed:] {
			variance += v
		}
		lead := (3.5*rng.Float64() - 2.5) * math.Sqrt(variance)
		index := float64(l.Index(from, float32(lead), float32(variance)))
		if profit(l, variances, from, lead, index/1.15) < 0 || profit(l, variances, from, lead, index*1.15) > 0 {
			t.Errorf("with variances %.2f, at %+v and a lead of %.2f, %.4f is not the price that breaks even", variances, from, lead, index)
		}
	}
}

func TestPrices(t *testing.T) {
	for redo, back := range map[float64]float64{0: 0.2 + 0.8*0.75, 1: 1} {
		l := New([]float64{0.25, 1}, []float64{1, 1}, 0.2, redo)
		for got, want := range map[*float64]float64{
			new(l.Price(Position{}, 1)): 0.4, new(l.Price(Position{}, 2)): 1,
			new(l.Price(Position{1, true}, 2)): 0.6, new(l.Price(Position{1, false}, 2)): back,
		} {
			if math.Abs(*got-want) > 1e-12 {
				t.Errorf("redo %v: a price is %v, want %v", redo, *got, want)
			}
		}
	}
}

func TestRungsThatRevealNothingAreWorthNothing(t *testing.T) {
	l := New([]float64{0.1, 0.4, 1}, []float64{0, 0, 1}, 0, 1)
	for _, lead := range []float32{-3, -1, 0, 2} {
		if got, want := l.Index(Position{}, lead, 1), vec.Improvement(0, 1, lead); math.Abs(float64(got/want)-1) > 0.1 {
			t.Errorf("with a lead of %v the index is %v, and the expected improvement %v", lead, got, want)
		}
	}
}

func TestTheIndexIsFiniteAndRisesWithTheLead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		variances := rapid.SliceOfN(rapid.SampledFrom([]float64{1e-30, 1e-4, 0.3, 1, 50}), 3, 3).Draw(t, "variances")
		l := New([]float64{0.01, 0.4, 1}, variances, rapid.Float64Range(0, 0.9).Draw(t, "overhead"), rapid.Float64Range(0, 1).Draw(t, "redo"))
		from, before := Position{rapid.IntRange(0, 2).Draw(t, "passed"), rapid.Bool().Draw(t, "running")}, float32(0)
		for lead := float32(-20); lead < 100; lead += 0.25 {
			index := l.Index(from, lead, 1)
			if !(index >= 0.9*before && index < 1e6) {
				t.Fatalf("at a lead of %v the index is %v, after %v", lead, index, before)
			}
			before = index
		}
	})
}
