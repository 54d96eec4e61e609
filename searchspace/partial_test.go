package searchspace_test

import (
	"fmt"
	"maps"
	"math"
	"testing"

	"pgregory.net/rapid"

	ss "github.com/foretune/foretune/searchspace"
)

func TestZeroOwnsAnEighthOfALogAxis(t *testing.T) {
	space := mustNew(t, ss.Float("x", 1e-7, 1).Log().OrZero())
	for u, want := range map[float64]any{0: 0.0, 0.124: 0.0, 0.125: 1e-7, 0.25: 1e-6, 1: 1.0} {
		if got := valueAt(space, u); got != want {
			t.Errorf("at %v got %v, want %v", u, got, want)
		}
	}
	if _, err := space.Params(map[string]any{"x": 1e-8}); fmt.Sprint(err) != `parameter "x": it must be 0, or a number from 1e-07 to 1, not 1e-08` {
		t.Errorf("a value in the gap gives %v", err)
	}
	warmup := ss.Int("warmup", 2, 4).Log().OrZero()
	got := allConfigurations(mustNew(t, warmup, ss.Choice("hot", false, true).When(warmup.Is(0))))
	if want := "[warmup=0 hot=false warmup=0 hot=true warmup=2 warmup=3 warmup=4]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

// Listing the configurations is a second route to whether some values can be active together.
func TestPartialAgreesWithTheConfigurations(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var parameters []ss.Parameter
		values := map[string]any{}
		for i := range 5 {
			p := ss.Int(fmt.Sprint(i), 0, 2)
			for _, parent := range rapid.SliceOfN(rapid.IntRange(0, max(i-1, 0)), 0, min(i, 2)).Draw(t, "parents") {
				p = p.When(ss.Int(fmt.Sprint(parent), 0, 2).Is(rapid.SliceOfN(rapid.IntRange(0, 2), 1, 2).Draw(t, "values")...))
			}
			if rapid.Bool().Draw(t, "given") {
				v := rapid.IntRange(0, 2).Draw(t, "value")
				p, values[fmt.Sprint(i)] = p.Guess(v), v
			}
			parameters = append(parameters, p)
		}
		space := mustNew(t, parameters...)
		possible := func(values map[string]any) bool {
			for x := range space.Points() {
				held := 0
				for name, value := range space.At(x).All() {
					if values[name] == value {
						held++
					}
				}
				if held == len(values) {
					return true
				}
			}
			return false
		}
		x, err := space.Partial(values)
		if (err == nil) != possible(values) {
			t.Fatalf("%v gives %v", values, err)
		}
		for i, u := range x {
			v, given := values[fmt.Sprint(i)].(int)
			for other := range 3 { // a coordinate that was not given must be the only one possible
				with := maps.Clone(values)
				if with[fmt.Sprint(i)] = other; !given && !math.IsNaN(u) && possible(with) != (other == int(3*u)) {
					t.Fatalf("%v does not imply %v", values, x)
				}
			}
			if given && u != (float64(v)+0.5)/3 {
				t.Fatalf("%v lies at %v", values, x)
			}
		}
		if guesses := space.Guesses(); !possible(guesses) || possible(values) && len(guesses) < len(values) {
			t.Fatalf("of %v, the guesses are %v", values, guesses)
		}
	})
}
