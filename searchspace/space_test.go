package searchspace_test

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	ss "github.com/foretune/foretune/searchspace"
)

// wantMistake checks that err names the parameter, and says what is wrong or how to mend it.
func wantMistake(t *testing.T, err error, name, phrase string) {
	t.Helper()
	mistake, ok := errors.AsType[*ss.ParameterError](err)
	if !ok || mistake.Name != name || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want a mistake in %q with %q", err, name, phrase)
	}
}

func TestBadSpaces(t *testing.T) {
	opt, lr := ss.Choice("opt", "sgd", "adam"), ss.Float("lr", 0, 1)
	endless := []any{nil}
	endless[0] = endless
	for phrase, bad := range map[string]ss.Parameter{
		"swap them":                      ss.Float("x", 2, 1),
		"not finite":                     ss.Float("x", math.NaN(), 1),
		"narrow it":                      ss.Float("x", -math.MaxFloat64, math.MaxFloat64),
		"raise min, and set zero":        ss.Int("x", 0, 9).Log(),
		"step must be above 0":           ss.Int("x", 0, 9).Step(-1),
		"use a smaller step":             ss.Float("x", 0, 1).Step(2),
		"too fine":                       ss.Float("x", 0, 1).Step(1e-30),
		"2^53":                           ss.Int("x", 0, math.MaxInt),
		"whole numbers":                  ss.Definition{Name: "x", Type: ss.TypeInt, Max: 3.9},
		"list at least one":              ss.Choice[string]("x"),
		`"a" is listed twice`:            ss.Choice("x", "a", "b", "a"),
		"1.0 is listed twice":            ss.Definition{Name: "x", Type: ss.TypeChoice, Values: []any{1, 1.0}},
		"NaN is not a finite number":     ss.Ordinal("x", 1, math.NaN()),
		"cannot be a value":              ss.Const[uint64]("x", math.MaxUint64),
		"UTF-8":                          ss.Const("x", "\xff"),
		"nests more than":                ss.Definition{Name: "x", Type: ss.TypeConst, Values: endless},
		"unknown type":                   ss.Definition{Name: "x", Type: "real"},
		"for a range use float":          ss.Definition{Name: "x", Type: ss.TypeChoice, Values: []any{1}, Log: true},
		"one for each value":             ss.Definition{Name: "x", Type: ss.TypeChoice, Values: []any{1, 2}, Weights: []float64{1}},
		"weight -1":                      ss.Definition{Name: "x", Type: ss.TypeChoice, Values: []any{1, 2}, Weights: []float64{1, -1}},
		"deviation above 0":              ss.Definition{Name: "x", Type: ss.TypeFloat, Max: 1, Normal: &ss.Normal{}},
		"move the mean":                  ss.Definition{Name: "x", Type: ss.TypeFloat, Max: 1, Normal: &ss.Normal{Mean: 99, Deviation: 1}},
		"a and b above 0":                ss.Definition{Name: "x", Type: ss.TypeFloat, Max: 1, Beta: &ss.Beta{A: 1}},
		`"other", which is not in`:       ss.Int("x", 0, 1).When(ss.Choice("other", 1).Is(1)),
		`"SGD", but that is always one`:  ss.Int("x", 0, 1).When(opt.Is("SGD")),
		`condition on "opt" has no valu`: ss.Int("x", 0, 1).When(opt.Is()),
		"which is continuous":            ss.Int("x", 0, 1).When(lr.Is(0.5)),
		"lead back to itself":            ss.Int("x", 0, 1).When(ss.Int("x", 0, 1).Is(1)),
	} {
		_, err := ss.New(opt, lr, bad)
		wantMistake(t, err, "x", phrase)
	}
	_, err := ss.New(lr, lr)
	wantMistake(t, err, "lr", "declared twice")
	_, err = ss.New(ss.Float("", 0, 1))
	wantMistake(t, err, "", "not empty")
	for _, none := range [][]ss.Parameter{nil, {nil}} {
		if _, err := ss.New(none...); err == nil {
			t.Errorf("%v is a space", none)
		}
	}
}

func TestParamsChecksAndTypesValues(t *testing.T) {
	opt := ss.Choice("opt", "sgd", "adam")
	space := mustNew(t, ss.Float("lr", 0, 1), ss.Int("width", 16, 64).Step(16), opt,
		ss.Float("momentum", 0, 0.9).Step(0.1).When(opt.Is("sgd")), ss.Const("epochs", 5))
	tenth := 0.1
	valid := func() map[string]any {
		return map[string]any{"lr": json.Number("1"), "width": 32.0, "opt": "sgd", "momentum": 3 * tenth}
	}
	const want = "lr=1.0 width=32 opt=sgd momentum=0.3 epochs=5"
	if p, err := space.Params(valid()); err != nil || p.String() != want {
		t.Errorf("got %v, %v; want %s", p, err, want)
	}
	for _, c := range []struct {
		name           string
		value          any
		blamed, phrase string
	}{
		{"lr", 1.5, "lr", "a number from 0 to 1, not 1.5"},
		{"lr", "0.5", "lr", `not "0.5"`},
		{"lr", math.NaN(), "lr", "not a finite number"},
		{"width", 32.5, "width", "a whole number from 16 to 64 in steps of 16"},
		{"width", 33, "width", "not 33"},
		{"width", 80, "width", "not 80"},
		{"momentum", 0.35, "momentum", "in steps of 0.1"},
		{"opt", "lion", "opt", `one of "sgd", "adam"`},
		{"opt", "adam", "momentum", "inactive"},
		{"epochs", 6, "epochs", "must be 5"},
		{"typo", 1, "typo", `has "lr", "width"`},
	} {
		values := valid()
		values[c.name] = c.value
		_, err := space.Params(values)
		wantMistake(t, err, c.blamed, c.phrase)
	}
	_, err := space.Params(nil)
	wantMistake(t, err, "lr", "has no value")
}

func TestHandlesKeepNamedTypes(t *testing.T) {
	type activation string
	type flag bool
	act, on := ss.Choice[activation]("act", "relu", "tanh"), ss.Choice[flag]("on", false, true)
	wait := ss.Ordinal("wait", time.Second, time.Minute).When(act.Is("tanh"))
	rate, bits := ss.Ordinal[float32]("rate", 0.3, 0.1), ss.Const[uint8]("bits", 200)
	space := mustNew(t, act, on, wait, rate, bits)

	p := space.At([]float64{1, 1, 1, 1})
	if act.Get(p) != "tanh" || !on.Get(p) || wait.Get(p) != time.Minute || rate.Get(p) != 0.1 || bits.Get(p) != 200 {
		t.Errorf("the handles misread %v", p)
	}
	if want := "act=tanh on=true wait=60000000000 rate=0.1 bits=200"; p.String() != want {
		t.Errorf("got %v, want %s", p, want)
	}
	if value, active := wait.Lookup(space.At(make([]float64, 4))); active || value != 0 {
		t.Errorf("an inactive parameter is %v, active %v", value, active)
	}
}

func TestNothingSharesMemoryWithItsCaller(t *testing.T) {
	list := []any{1, 2}
	space := mustNew(t, ss.Definition{Name: "x", Type: ss.TypeConst, Values: []any{list}})
	list[0] = 9
	space.Definitions()[0].Values[0].([]any)[0] = 9
	p := space.At(nil)
	value, _ := p.Value("x")
	value.([]any)[0] = 9
	p.Map()["x"].([]any)[0] = 9
	if p.String() != "x=[1,2]" {
		t.Errorf("the value changed to %v", p)
	}
}

func TestFormat(t *testing.T) {
	for want, value := range map[string]any{
		"1000000": 1_000_000, "1000000.0": 1e6, "1e-05": 1e-5, "0.0001": 1e-4, "1e+16": 1e16, "0.0": 0.0,
		"true": true, "null": nil, "a b": "a b", `[1,2.0,"<"]`: []any{1, 2.0, "<"}, `{"k":[]}`: map[string]any{"k": []any{}},
	} {
		if got := ss.Format(value); got != want {
			t.Errorf("%#v is %s, want %s", value, got, want)
		}
	}
	p := fromJSON(t, `{"a":"x y","b":"\u001b[2J","c":""}`)
	if want := `a="x y" b="\x1b[2J" c=""`; p.String() != want {
		t.Errorf("got %s, want %s", p, want)
	}
}

func TestEqualIgnoresOrderButNotType(t *testing.T) {
	p := fromJSON(t, `{"a":1,"b":[1,"x"],"c":null}`)
	for object, want := range map[string]bool{
		`{"c":null,"b":[1.0,"x"],"a":1.0}`:   true,
		`{"a":"1","b":[1,"x"],"c":null}`:     false,
		`{"a":1,"b":"[1,\"x\"]","c":null}`:   false,
		`{"a":1,"b":[1,"x"],"d":null}`:       false,
		`{"a":1,"b":[1,"x"],"c":null,"d":1}`: false,
	} {
		if p.Equal(fromJSON(t, object)) != want {
			t.Errorf("%v equals %s: want %v", p, object, want)
		}
	}
}

func FuzzParamsJSON(f *testing.F) {
	f.Add(`{"z":9007199254740993,"a":1.0,"lr":1e-05,"s":"é","l":[1,{"k":2.0}],"n":null,"b":true}`)
	f.Add(`{"a":1,"a":2}`)
	f.Add(`{"a":1e999}`)
	f.Add(`[1]`)
	f.Fuzz(func(t *testing.T, object string) {
		var p ss.Params
		if json.Unmarshal([]byte(object), &p) != nil {
			return
		}
		encoded, err := json.Marshal(p)
		if q := fromJSON(t, string(encoded)); err != nil || !q.Equal(p) || q.String() != p.String() {
			t.Errorf("%v came back as %v: %v", p, q, err)
		}
	})
}
