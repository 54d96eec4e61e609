package report

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

// An objective is also a model that is exactly right.
func (f objective) Predict(ps []searchspace.Params) []tuner.Estimate {
	return each(each(ps, f), func(v float64) tuner.Estimate { return tuner.Estimate{Low: v, Median: v, High: v} })
}

func exact(space *searchspace.Space, f objective) *landscape {
	result := invent(space, 200, 0, f)
	return newLandscape(result, &tuner.Model{Believed: result.Best, Expected: tuner.Estimate{Median: result.Best.Loss}}, f)
}

func checkShares(t *testing.T, got []Importance, want map[string]float64, tolerance float64) {
	t.Helper()
	total := 0.0
	for _, index := range want {
		total += index
	}
	if len(got) < len(want) || !slices.IsSortedFunc(got, func(a, b Importance) int { return cmp.Compare(b.Share, a.Share) }) {
		t.Fatalf("got %v", got)
	}
	for _, importance := range got {
		if share := want[importance.Name] / total; !(math.Abs(importance.Share-share) <= tolerance) {
			t.Errorf("%s has a share of %.3f, want %.3f", importance.Name, importance.Share, share)
		}
	}
}

// Each function's total Sobol indices are known in closed form, up to a factor.
var knownFunctions = []struct {
	name    string
	f       objective
	indices map[string]float64
}{
	{"linear", onCube(func(a, b, c float64) float64 { return 3*a + 2*b + c }), map[string]float64{"x0": 9, "x1": 4, "x2": 1}},
	{"interaction alone", onCube(func(a, _, c float64) float64 { return (a - 0.5) * (c - 0.5) }), map[string]float64{"x0": 1, "x2": 1}},
	{"Ishigami", onCube(func(a, b, c float64) float64 {
		a, b, c = math.Pi*(2*a-1), math.Pi*(2*b-1), math.Pi*(2*c-1)
		return math.Sin(a)*(1+0.1*math.Pow(c, 4)) + 7*math.Pow(math.Sin(b), 2)
	}), map[string]float64{"x0": 0.5576, "x1": 0.4424, "x2": 0.2437}},
}

func TestImportanceOfKnownFunctions(t *testing.T) {
	for _, c := range knownFunctions {
		t.Run(c.name+", exactly", func(t *testing.T) {
			l := exact(cube(4), c.f)
			checkShares(t, explain(l.result, l).Importance, c.indices, 0.03)
		})
		t.Run(c.name+", by the model", func(t *testing.T) {
			checkShares(t, Explain(invent(cube(4), 150, 0, c.f)).Importance, c.indices, 0.08)
		})
	}
}

func TestImportanceInAConditionalSpace(t *testing.T) {
	kind := searchspace.Choice("kind", "flat", "sloped")
	space := must(searchspace.New(kind, searchspace.Float("slope", -1, 1).When(kind.Is("sloped")), searchspace.Float("lr", 1e-4, 1).Log()))
	l := exact(space, func(p searchspace.Params) float64 { return number(p, "slope") + math.Log10(number(p, "lr"))/2 })
	// The mean squared change is 2/3 for lr, half of that for slope, which is active half the time, and 1/6 for kind.
	checkShares(t, explain(l.result, l).Importance, map[string]float64{"lr": 4, "slope": 2, "kind": 1}, 0.03)
}

func TestABlowUpDoesNotHideOtherEffects(t *testing.T) {
	l := exact(cube(3), onCube(func(a, b, _ float64) float64 {
		if a > 0.97 {
			return 1e30
		}
		return b
	}))
	if share := l.factors[1].share; share < 0.2 {
		t.Errorf("x1 has a share of %v", share)
	}
}

func TestEffectsStayInsideAPredicate(t *testing.T) {
	space := cube(3).Where(func(p searchspace.Params) bool { return number(p, "x0") <= 0.5 })
	l := exact(space, onCube(func(a, b, _ float64) float64 { return a + b }))
	if effect := l.factors[0].effect; len(effect) == 0 || effect[len(effect)-1].value != 0.5 {
		t.Errorf("got %v", effect)
	}
	if l := exact(space, onCube(func(a, _, _ float64) float64 { return -a })); l.edge(l.factors[0]) != 0 {
		t.Error("the predicate's limit was taken for the edge of the range")
	}
	if c := l.contours()[0]; c.X != "x1" || !finite(float64(c.Median[0][0])) || finite(float64(c.Median[0][contourNodes-1])) {
		t.Errorf("got %v", c)
	}
}

func TestAnEffectIsOnItsTrueScaleAndPassesThroughATrialThatUsesIt(t *testing.T) {
	l := exact(network())
	if _, active := l.result.Best.Params.Value("momentum"); active {
		t.Fatal("the best trial should not use momentum")
	}
	for name, want := range map[string]float64{"lr": math.Pow(10, -2.7), "layers": 8, "momentum": 0.7} {
		f := l.factors[slices.IndexFunc(l.factors, func(f *factor) bool { return f.Name == name })]
		best, _ := l.extremes(f)
		if got := reflect.ValueOf(best.value).Convert(reflect.TypeFor[float64]()).Float(); math.Abs(got/want-1) > 0.02 {
			t.Errorf("%s is best at %v, want %v", name, got, want)
		}
	}
}

func TestAdvice(t *testing.T) {
	var rng *rand.Rand
	bowl := func(a, b, c float64) float64 { return (a-0.4)*(a-0.4) + (b-0.6)*(b-0.6) + (c-0.5)*(c-0.5) }
	for name, c := range map[string]struct {
		f    func(a, b, c float64) float64
		want []string
	}{
		"none is needed": {f: bowl},
		"top edge":       {func(a, b, c float64) float64 { return bowl(0, b, c) - a }, []string{"The best x0, 0.9"}},
		"bottom edge":    {func(a, b, c float64) float64 { return bowl(a, 0, c) + b }, []string{"is at the bottom edge"}},
		"idle":           {func(a, b, _ float64) float64 { return bowl(a, b, 0) }, []string{"x2 shows no effect"}},
		"noisy":          {func(a, b, c float64) float64 { return bowl(a, b, c) + 0.04*rng.NormFloat64() }, []string{"are within the noise, about ±0.0"}},
	} {
		t.Run(name, func(t *testing.T) {
			rng = rand.New(rand.NewPCG(1, 2))
			advice := Explain(invent(cube(3), 80, 3, onCube(c.f))).Advice
			if !slices.EqualFunc(advice, c.want, strings.Contains) {
				t.Errorf("got %q, want %q", advice, c.want)
			}
		})
	}
	t.Run("only noise", func(t *testing.T) {
		rng, fooled := rand.New(rand.NewPCG(1, 2)), 0
		for seed := range uint64(20) {
			advice := Explain(invent(cube(3), 40, seed, func(searchspace.Params) float64 { return rng.NormFloat64() })).Advice
			if len(advice) != 1 || !strings.Contains(advice[0], "between configurations are within the noise") {
				fooled++
			}
		}
		if fooled > 4 { // one is to be expected
			t.Errorf("%d of 20 studies found something in pure noise", fooled)
		}
	})
}

func TestAnExactFunctionIsNeverCalledNoisy(t *testing.T) {
	for name, f := range map[string]func(a, b float64) float64{
		"bowl": func(a, b float64) float64 { return (a-0.3)*(a-0.3) + (b-0.7)*(b-0.7) },
		"cusp": func(a, _ float64) float64 { return math.Abs(a - 0.3) },
		"valley": func(a, b float64) float64 {
			wall := 4*b - 2 - (4*a-2)*(4*a-2)
			return 100*wall*wall + (3-4*a)*(3-4*a)
		},
	} {
		train := sdk.Func(func(_ context.Context, _ *sdk.Trial, p map[string]float64) (float64, error) {
			return f(p["x0"], p["x1"]), nil
		})
		for _, trials := range []int{15, 25} {
			for seed := range int64(2) {
				result := must(tuner.Run(t.Context(), cube(2), train, tuner.Config{Budget: tuner.Budget{Trials: trials}, Seed: seed}))
				a := analyse(result)
				// The floor of the valley is too fine for the model, which may well bet on a close second.
				if believed := a.landscape.model.Believed; trials == 25 && name != "valley" && believed.Number != result.Best.Number {
					t.Errorf("on the %s with seed %d, the model prefers a loss of %v to %v", name, seed, believed.Loss, result.Best.Loss)
				}
				if said := strings.Join(a.Advice, " ") + a.goOn(result); strings.Contains(said, "noise") {
					t.Errorf("the %s, after %d trials with seed %d: %s", name, trials, seed, said)
				}
			}
		}
	}
}

func TestMaximisingGivesTheSameFindings(t *testing.T) {
	space, f := network()
	want := Explain(invent(space, 60, 0, f))
	result := inventFor(tuner.Maximize, space, 60, 0, func(p searchspace.Params) float64 { return -f(p) })
	if got := Explain(result); !reflect.DeepEqual(got, want) || len(got.Advice) == 0 {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFailureClusters(t *testing.T) {
	optimizer := searchspace.Choice("optimizer", "sgd", "adam", "lion", "adagrad")
	space := must(searchspace.New(searchspace.Int("width", 1, 10), optimizer, searchspace.Float("lr", 0, 1)))
	result := invent(space, 100, 0, func(p searchspace.Params) float64 {
		switch {
		case number(p, "width") >= 8:
			return math.NaN()
		case optimizer.Get(p) == "lion":
			return math.Inf(1)
		}
		return number(p, "lr")
	})
	advice := explain(result, nil).Advice
	if !slices.EqualFunc(advice, []string{"where width is 8 or more: ", "where optimizer is lion: "}, strings.Contains) {
		t.Errorf("got %q", advice)
	}
}

func TestRandomFailuresAreRarelyCalledACluster(t *testing.T) {
	const studies = 300
	space, _ := network()
	rng := rand.New(rand.NewPCG(1, 2))
	alarms := 0
	for seed := range uint64(studies) {
		alarms += len(findHazards(invent(space, 50, seed, func(searchspace.Params) float64 {
			return math.Sqrt(rng.Float64() - 0.2) // NaN one time in five
		})))
	}
	if alarms > falseAlarms*studies {
		t.Errorf("%d false alarms in %d studies", alarms, studies)
	}
}

func TestStoppedTrialsAreEvidence(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	result := invent(cube(3), 60, 0, onCube(func(a, _, _ float64) float64 { return max(a, 0.3) + 0.01*rng.Float64() }))
	for i := range result.Trials {
		if trial := &result.Trials[i]; trial.Loss > 0.31 {
			trial.State, trial.Eligible = tuner.Stopped, false
		}
	}
	if !predictable(result) {
		t.Error("the complete trials differ only by noise, but the stopped ones show an effect")
	}
}

// Its trials crowd round the optimum, and keep away from the edges. Neither may pass for noise or for an effect.
func TestAPlannedStudyShowsItsOneEffect(t *testing.T) {
	train := sdk.Func(func(_ context.Context, _ *sdk.Trial, p map[string]float64) (float64, error) {
		return (p["x0"] - 0.4) * (p["x0"] - 0.4), nil
	})
	for seed := range int64(4) {
		l := survey(must(tuner.Run(t.Context(), cube(5), train, tuner.Config{Budget: tuner.Budget{Trials: 20}, Seed: seed})))
		if share := l.factors[0].share; l.doubtful || share < 0.75 {
			t.Errorf("with seed %d, the only parameter that matters has a share of %.2f; doubtful: %v", seed, share, l.doubtful)
		}
	}
}
