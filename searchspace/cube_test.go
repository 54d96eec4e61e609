package searchspace_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	ss "github.com/foretune/foretune/searchspace"
)

type fataler interface {
	Helper()
	Fatal(args ...any)
}

func mustNew(t fataler, parameters ...ss.Parameter) *ss.Space {
	t.Helper()
	space, err := ss.New(parameters...)
	if err != nil {
		t.Fatal(err)
	}
	return space
}

// fromJSON returns a configuration that need not belong to any space.
func fromJSON(t fataler, object string) (p ss.Params) {
	t.Helper()
	if err := json.Unmarshal([]byte(object), &p); err != nil {
		t.Fatal(err)
	}
	return p
}

// valueAt returns the value of a space's one parameter, x, at a coordinate.
func valueAt(space *ss.Space, u float64) any {
	value, _ := space.At([]float64{u}).Value("x")
	return value
}

func samePoint(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) })
}

func allConfigurations(space *ss.Space) (all []string) {
	for x := range space.Points() {
		all = append(all, space.At(x).String())
	}
	return all
}

func TestBoundsAreInclusiveAndExact(t *testing.T) {
	for _, c := range []struct {
		parameter ss.Parameter
		low, high any
	}{
		{ss.Float("x", 0.1, 0.7), 0.1, 0.7},
		{ss.Float("x", 1e-5, 1e-1).Log(), 1e-5, 1e-1},
		{ss.Float("x", 1e-300, 1e300).Log(), 1e-300, 1e300},
		{ss.Float("x", 0.1, 0.3).Step(0.1), 0.1, 0.3},
		{ss.Float("x", 0, 1).Step(0.3), 0.0, 0.9},
		{ss.Float("x", 0.001, 1).Step(0.1).Log(), 0.001, 0.901},
		{ss.Int("x", -3, 3), -3, 3},
		{ss.Int("x", 1, 1_000_000).Log(), 1, 1_000_000},
		{ss.Int("x", 0, 1<<32-1), 0, 1<<32 - 1},
		{ss.Int("x", 1-1<<53, 1<<53-1), 1 - 1<<53, 1<<53 - 1},
		{ss.Int("x", 1, 1<<53-1).Log(), 1, 1<<53 - 1},
		{ss.Ordinal("x", 64, 32, 16), 64, 16},
	} {
		space := mustNew(t, c.parameter)
		for u, want := range map[float64]any{math.Inf(-1): c.low, 0: c.low, 1: c.high, 7: c.high} {
			if got := valueAt(space, u); got != want {
				t.Errorf("%v: at %v got %v, want %v", space.Definitions(), u, got, want)
			}
		}
	}
}

func TestEachLevelOwnsItsShareOfTheAxis(t *testing.T) {
	logShare := func(v float64) float64 { return math.Log((v+0.5)/(v-0.5)) / math.Log(4.5/0.5) }
	normal := distuv.Normal{Mu: 0, Sigma: 0.25}
	beta := distuv.Beta{Alpha: 2, Beta: 5}
	for _, c := range []struct {
		parameter ss.Parameter
		want      map[any]float64
	}{
		{ss.Int("x", 1, 4), map[any]float64{1: 0.25, 2: 0.25, 3: 0.25, 4: 0.25}},
		{ss.Int("x", 1, 4).Log(), map[any]float64{1: logShare(1), 2: logShare(2), 3: logShare(3), 4: logShare(4)}},
		{
			ss.Definition{Name: "x", Type: ss.TypeChoice, Values: []any{"a", "b", "c"}, Weights: []float64{18, 1, 1}},
			map[any]float64{"a": 0.9, "b": 0.05, "c": 0.05},
		},
		{
			ss.Definition{Name: "x", Type: ss.TypeInt, Min: -1, Max: 1, Normal: &ss.Normal{Deviation: 0.25}},
			map[any]float64{-1: normal.CDF(-0.5), 0: 1 - 2*normal.CDF(-0.5), 1: normal.CDF(-0.5)},
		},
		{
			ss.Definition{Name: "x", Type: ss.TypeFloat, Max: 1, Step: 0.5, Beta: &ss.Beta{A: 2, B: 5}},
			map[any]float64{0.0: beta.CDF(0.25), 0.5: beta.CDF(0.75) - beta.CDF(0.25), 1.0: beta.Survival(0.75)},
		},
	} {
		const draws = 2000
		space, got := mustNew(t, c.parameter), map[any]float64{}
		for i := range draws {
			got[valueAt(space, (float64(i)+0.3)/draws)] += 1.0 / draws
		}
		for value, want := range c.want {
			if math.Abs(got[value]-want) > 2.0/draws {
				t.Errorf("%v: %v has %.4f of the axis, want %.4f", space.Definitions(), value, got[value], want)
			}
		}
		if n := len(allConfigurations(space)); n != len(c.want) {
			t.Errorf("%v: %d points, want %d", space.Definitions(), n, len(c.want))
		}
	}
}

func TestASteppedBetaRoundsItsQuantile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := rapid.Float64Range(0.2, 30)
		beta := distuv.Beta{Alpha: shape.Draw(t, "a"), Beta: shape.Draw(t, "b")}
		space := mustNew(t, ss.Definition{Name: "x", Type: ss.TypeInt, Max: 50, Beta: &ss.Beta{A: beta.Alpha, B: beta.Beta}})
		x := []float64{rapid.Float64Range(1e-4, 1-1e-4).Draw(t, "u")}
		want, got := 50*beta.Quantile(x[0]), valueAt(space, x[0]).(int)
		if space.Snap(x); math.Abs(float64(got)-want) > 0.5+1e-6 || valueAt(space, x[0]) != got {
			t.Fatalf("got %d, and %v once snapped; want %v rounded", got, valueAt(space, x[0]), want)
		}
	})
}

func TestDistributionsMatchGonum(t *testing.T) {
	type quantiler interface{ Quantile(float64) float64 }
	references := map[quantiler]ss.Definition{
		distuv.Normal{Mu: 3, Sigma: 2}:       {Min: -17, Max: 23, Normal: &ss.Normal{Mean: 3, Deviation: 2}},
		distuv.LogNormal{Mu: -5, Sigma: 0.5}: {Min: 1e-6, Max: 10, Log: true, Normal: &ss.Normal{Mean: -5, Deviation: 0.5}},
	}
	for _, ab := range [][2]float64{{1, 1}, {2, 5}, {0.5, 0.5}, {0.1, 3}, {300, 40}} {
		references[distuv.Beta{Alpha: ab[0], Beta: ab[1]}] = ss.Definition{Max: 1, Beta: &ss.Beta{A: ab[0], B: ab[1]}}
	}
	for reference, definition := range references {
		definition.Name, definition.Type = "x", ss.TypeFloat
		space := mustNew(t, definition)
		for _, u := range []float64{0.01, 0.2, 0.5, 0.77, 0.999} {
			got, want := valueAt(space, u).(float64), reference.Quantile(u)
			if math.Abs(got-want) > 1e-5*math.Abs(want) {
				t.Errorf("%+v: quantile %v is %v, want %v", reference, u, got, want)
			}
		}
	}
}

func TestStepsAreCountedInDecimal(t *testing.T) {
	var want []string
	for hundredths := 5; hundredths <= 95; hundredths += 5 {
		want = append(want, fmt.Sprint("x=", float64(hundredths)/100))
	}
	if got := allConfigurations(mustNew(t, ss.Float("x", 0.05, 0.95).Step(0.05))); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	tenth := 0.1
	if got := allConfigurations(mustNew(t, ss.Float("x", 0, 0.9).Step(3*tenth))); len(got) != 4 || got[3] != "x=0.9" {
		t.Errorf("a step computed in binary lost its last value: %v", got)
	}
}

func TestTypedValuesSurviveTheCube(t *testing.T) {
	space := mustNew(t, ss.Float("lr", 1e-30, 1).Log(), ss.Float("shift", -3, 7), ss.Int("seed", 0, 1<<32-1))
	for _, object := range []string{
		`{"lr":0.0003,"shift":0.0,"seed":4294967294}`,
		`{"lr":1.25e-27,"shift":-2.71828,"seed":1}`,
	} {
		p := fromJSON(t, object)
		x, inside := space.Point(p)
		if got := space.At(x); !inside || got.String() != p.String() {
			t.Errorf("%v came back as %v, inside %v", p, got, inside)
		}
	}
}

func drawDefinition(t *rapid.T, name string) ss.Definition {
	d := ss.Definition{Name: name}
	switch rapid.IntRange(0, 3).Draw(t, "kind") {
	case 0:
		d.Type, d.Min = ss.TypeFloat, float64(rapid.IntRange(-1000, 1000).Draw(t, "min"))/100
		d.Max = d.Min + float64(rapid.IntRange(1, 100_000).Draw(t, "width"))/100
		d.Step = rapid.SampledFrom([]float64{0, 0, 0.01, 0.003}).Draw(t, "step")
	case 1:
		d.Type, d.Min = ss.TypeInt, float64(rapid.IntRange(-10, 1000).Draw(t, "min"))
		d.Max = d.Min + float64(int(1)<<rapid.IntRange(0, 52).Draw(t, "bits")-rapid.IntRange(0, 1).Draw(t, "less"))
	default:
		d.Type = rapid.SampledFrom([]ss.Type{ss.TypeChoice, ss.TypeOrdinal}).Draw(t, "type")
		d.Values = []any{"a", 1, 2.5, true, nil, []any{1, 2.0}, map[string]any{"k": "v"}}[:rapid.IntRange(1, 7).Draw(t, "count")]
		if d.Type == ss.TypeChoice && rapid.Bool().Draw(t, "weighted") {
			d.Weights = rapid.SliceOfN(rapid.Float64Range(0.01, 1), len(d.Values), len(d.Values)).Draw(t, "weights")
		}
		return d
	}
	d.Log = d.Min > 0 && rapid.Bool().Draw(t, "log")
	d.Zero = d.Log && d.Min < d.Max && rapid.Bool().Draw(t, "zero")
	if !d.Log && d.Max-d.Min < 1e6 && d.Max > d.Min && rapid.Bool().Draw(t, "normal") {
		d.Normal = &ss.Normal{Mean: (d.Min + d.Max) / 2, Deviation: (d.Max - d.Min) / 8}
	}
	return d
}

func drawSpace(t *rapid.T) *ss.Space {
	var parameters []ss.Parameter
	var conditions []ss.Condition
	for i := range rapid.IntRange(1, 6).Draw(t, "parameters") {
		d := drawDefinition(t, fmt.Sprint("p", i))
		if len(conditions) > 0 {
			d.When = rapid.SliceOfN(rapid.SampledFrom(conditions), 0, 2).Draw(t, "when")
		}
		if len(d.Values) > 0 {
			conditions = append(conditions, ss.Condition{Name: d.Name, Values: d.Values[:(len(d.Values)+1)/2]})
		}
		parameters = append(parameters, d)
	}
	return mustNew(t, rapid.Permutation(parameters).Draw(t, "order")...)
}

func TestTheMapIsExactBothWays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		space := drawSpace(t)
		stored, err := json.Marshal(space)
		var reread ss.Space
		if err != nil || json.Unmarshal(stored, &reread) != nil {
			t.Fatalf("%s does not read back: %v", stored, err)
		}
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for range 30 {
			x := make([]float64, len(space.Axes()))
			for i := range x {
				x[i] = rng.Float64()*1.1 - 0.05
			}
			p := space.At(x)
			space.Snap(x)
			again := slices.Clone(x)
			space.Snap(again)
			back, inside := space.Point(p)
			if !inside || !samePoint(again, x) || !samePoint(back, x) {
				t.Fatalf("%v: snapped %v, snapped again %v, from its values %v, inside %v", p, x, again, back, inside)
			}
			encoded, _ := json.Marshal(p)
			checked, err := space.Params(p.Map())
			for _, q := range []ss.Params{space.At(x), reread.At(x), fromJSON(t, string(encoded)), checked} {
				if err != nil || !q.Equal(p) || q.String() != p.String() {
					t.Fatalf("%v became %v: %v", p, q, err)
				}
			}
		}
	})
}

func TestNestedConditions(t *testing.T) {
	model := ss.Choice("model", "tree", "net")
	layers := ss.Int("layers", 1, 2).When(model.Is("net"))
	fixed := ss.Const("fixed", true).When(layers.Is(2))
	space := mustNew(t, ss.Choice("skip", false, true).When(fixed.Is(true)), fixed, layers, model)
	want := []string{
		"model=tree", "layers=1 model=net",
		"skip=false fixed=true layers=2 model=net", "skip=true fixed=true layers=2 model=net",
	}
	if got := allConfigurations(space); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	wantAxes := []ss.Axis{{Name: "skip", Levels: 2, Unordered: true}, {Name: "layers", Levels: 2}, {Name: "model", Levels: 2, Unordered: true}}
	if got := space.Axes(); !slices.Equal(got, wantAxes) {
		t.Errorf("axes %v, want %v", got, wantAxes)
	}
	x := []float64{0.9, 0.9, 0.1}
	if space.Snap(x); !samePoint(x, []float64{math.NaN(), math.NaN(), 0.25}) {
		t.Errorf("inactive axes tell configurations apart: %v", x)
	}
	x[2] = 0.9
	if space.Snap(x); !samePoint(x, []float64{0.75, 0.75, 0.75}) {
		t.Errorf("axes that became active were not read as the middle: %v", x)
	}
}

func TestPredicate(t *testing.T) {
	a, b := ss.Int("a", 1, 3), ss.Int("b", 1, 3)
	whole := mustNew(t, a, b)
	space := whole.Where(func(p ss.Params) bool { return a.Get(p) < b.Get(p) }).Where(func(p ss.Params) bool { return b.Get(p) == 3 })
	if got, want := allConfigurations(space), []string{"a=1 b=3", "a=2 b=3"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	ruledOut := space.At([]float64{1, 0})
	_, inside := space.Point(ruledOut)
	_, err := space.Params(ruledOut.Map())
	if space.Snap([]float64{1, 0}) || inside || err == nil {
		t.Errorf("%v is allowed: inside %v, error %v", ruledOut, inside, err)
	}
	if !whole.Snap([]float64{1, 0}) {
		t.Error("Where changed the space that it was called on")
	}
}

func TestPoints(t *testing.T) {
	if mustNew(t, ss.Int("a", 1, 2), ss.Float("b", 0, 1)).Points() != nil {
		t.Error("a continuous space lists its points")
	}
	if got := allConfigurations(mustNew(t, ss.Const("a", 1), ss.Float("b", 2, 2))); !slices.Equal(got, []string{"a=1 b=2.0"}) {
		t.Errorf("a space of constants has %q", got)
	}
	count := 0
	for range mustNew(t, ss.Int("a", 0, 1e9), ss.Int("b", 0, 1e9)).Points() {
		if count++; count == 10 {
			break
		}
	}
	if count != 10 {
		t.Errorf("a huge space gave %d points", count)
	}
}

func TestPointOfAnOlderConfiguration(t *testing.T) {
	space := mustNew(t, ss.Float("lr", 1e-3, 1e-1).Log(), ss.Choice("opt", "sgd", "adam"), ss.Const("epochs", 10))
	for object, want := range map[string][]float64{
		`{"lr":1.0,"opt":"sgd","epochs":10}`:            {1.5, 0.25},
		`{"opt":"adam","epochs":10}`:                    {math.NaN(), 0.75},
		`{"lr":0.01,"opt":"sgd","epochs":20}`:           {0.5, 0.25},
		`{"lr":0.01,"opt":"sgd"}`:                       {0.5, 0.25},
		`{"lr":0.01,"opt":"sgd","epochs":10,"gone":1}`:  {0.5, 0.25},
		`{"lr":0.01,"opt":"lion","epochs":10}`:          nil,
		`{"lr":0,"opt":"sgd","epochs":10}`:              nil,
		`{"lr":"auto","opt":"sgd","epochs":10,"x":[1]}`: nil,
	} {
		x, inside := space.Point(fromJSON(t, object))
		for i := range x {
			x[i] = math.Round(x[i]*1e9) / 1e9
		}
		if inside || !samePoint(x, want) {
			t.Errorf("%s: got %v, inside %v; want %v, outside", object, x, inside, want)
		}
	}
}

// mixedSpace has copies of each common kind of parameter.
func mixedSpace(t fataler, copies, choices int) *ss.Space {
	var parameters []ss.Parameter
	for i := range copies {
		values := make([]int, choices)
		for k := range values {
			values[k] = k
		}
		choice := ss.Choice(fmt.Sprint("choice", i), values...)
		parameters = append(parameters, choice,
			ss.Float(fmt.Sprint("lr", i), 1e-5, 1).Log(),
			ss.Int(fmt.Sprint("width", i), 8, 1024).Log(),
			ss.Float(fmt.Sprint("dropout", i), 0, 0.5).Step(0.05),
			ss.Float(fmt.Sprint("momentum", i), 0, 1).When(choice.Is(values[:choices/2]...)))
	}
	return mustNew(t, parameters...)
}

func TestSnapDoesNotAllocate(t *testing.T) {
	space := mixedSpace(t, 2, 5000)
	x := make([]float64, len(space.Axes()))
	if allocations := testing.AllocsPerRun(10, func() { space.Snap(x) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkCube(b *testing.B) {
	for _, size := range [][2]int{{1, 4}, {20, 4}, {1, 10_000}} {
		space := mixedSpace(b, size[0], size[1])
		allowed := space.Where(func(ss.Params) bool { return true })
		x := make([]float64, len(space.Axes()))
		p := space.At(x)
		run := func(name string, f func()) {
			b.Run(fmt.Sprintf("%s/parameters=%d/choices=%d", name, len(x), size[1]), func(b *testing.B) {
				rng := rand.New(rand.NewPCG(1, 2))
				for b.Loop() {
					for i := range x {
						x[i] = rng.Float64()
					}
					f()
				}
			})
		}
		run("Snap", func() { space.Snap(x) })
		run("SnapWithPredicate", func() { allowed.Snap(x) })
		run("Point", func() { space.Point(p) })
	}
}
