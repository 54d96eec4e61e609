package studyfile

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/foretune/foretune/tuner"
)

func sweepOf(parameter string) string { return "method: random\nparameters:\n  x: " + parameter + "\n" }

func TestSweep(t *testing.T) {
	f := mustParse(t, fixture(t, "sweep.yaml"))
	c := f.Config
	if c.Budget.Trials != 25 || c.Metric != (tuner.Metric{Name: "dev/f1", Goal: tuner.Maximize}) || *c.Stop.Target != 0.97 {
		t.Errorf("got %+v", c)
	}
	trainer := Trainer{
		Command: []string{"${env}", "${interpreter}", "fit.py", "${args}"}, PythonSpelling: true,
		Paths: map[string][]string{"encoder.width": {"encoder", "width"}, "encoder.attention.heads": {"encoder", "attention", "heads"}},
	}
	if !reflect.DeepEqual(f.Trainer, trainer) {
		t.Errorf("got %+v", f.Trainer)
	}
	want := map[string]any{"augment": false, "encoder.width": 256, "encoder.attention.heads": 4, "schedule.warmup": nil}
	if got := f.Space.At([]float64{1, 1, 1}).Map(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
	if axes := f.Space.Axes(); !axes[0].Unordered || axes[1].Unordered {
		t.Errorf("only numbers should be ordered: %v", axes)
	}
	if len(f.Notes) != 2 || !strings.Contains(f.Notes[0], "method (bayes) gives way") || !strings.Contains(f.Notes[1], "early_terminate gives way") {
		t.Errorf("got notes %q", f.Notes)
	}
}

func TestSweepCommandAndAddedKeys(t *testing.T) {
	f := mustParse(t, sweepOf("{value: 1}")+`program: a b.py
command: [python3, "--file=${program}", 3, "${args_json}"]
metric: {name: accuracy}
steps: 9
trainer: {gpus: [0, 1]}`)
	if want := []string{"python3", "--file=a b.py", "3", "${args_json}"}; !slices.Equal(f.Trainer.Command, want) {
		t.Errorf("got %q", f.Trainer.Command)
	}
	if c := f.Config; c.Steps != 9 || c.Parallel != 2 || c.Metric.Goal != tuner.Minimize || !strings.Contains(f.Notes[0], "no goal") {
		t.Errorf("got %+v and notes %q", c, f.Notes)
	}
	if f = mustParse(t, sweepOf("{value: 1}")); f.Trainer.Command != nil || !strings.Contains(f.Notes[0], "no metric") {
		t.Errorf("a sweep with no program or metric gave %+v", f)
	}
}

// continuousDistributions gives the quantile function that each parameter should have.
var continuousDistributions = map[string]func(u float64) float64{
	"{min: 0, max: 1.0}":                                       func(u float64) float64 { return u },
	"{distribution: uniform, min: 2, max: 4}":                  func(u float64) float64 { return 2 + 2*u },
	"{distribution: log_uniform, min: -9, max: -6}":            func(u float64) float64 { return math.Exp(-9 + 3*u) },
	"{distribution: log_uniform_values, min: 1e-5, max: 0.1}":  func(u float64) float64 { return math.Pow(10, -5+4*u) },
	"{distribution: inv_log_uniform, min: 1, max: 3}":          func(u float64) float64 { return 1 / math.Exp(3-2*u) },
	"{distribution: inv_log_uniform_values, min: 0.1, max: 1}": func(u float64) float64 { return 1 / math.Pow(10, 1-u) },
	"{distribution: normal}":                                   distuv.UnitNormal.Quantile,
	"{distribution: normal, mu: 100, sigma: 10}":               distuv.Normal{Mu: 100, Sigma: 10}.Quantile,
	"{distribution: log_normal, mu: -3, sigma: 0.5}":           distuv.LogNormal{Mu: -3, Sigma: 0.5}.Quantile,
	"{distribution: beta, a: 2, b: 5}":                         distuv.Beta{Alpha: 2, Beta: 5}.Quantile,
	"{distribution: beta}":                                     func(u float64) float64 { return u },
}

func TestContinuousDistributions(t *testing.T) {
	for parameter, quantile := range continuousDistributions {
		space := mustParse(t, sweepOf(parameter)).Space
		for _, u := range []float64{0.1, 0.4, 0.8} {
			value, _ := space.At([]float64{u}).Value("x")
			if got, want := value.(float64), quantile(u); math.Abs(got-want) > 1e-3*math.Abs(want) {
				t.Errorf("%s: quantile %v is %v, want %v", parameter, u, got, want)
			}
		}
	}
}

// discreteDistributions gives every value that each parameter should take.
var discreteDistributions = map[string]string{
	"{min: 1, max: 3}":                                              "1 2 3",
	"{min: '1', max: '2'}":                                          "1 2",
	"{distribution: int_uniform, min: -1, max: 1}":                  "-1 0 1",
	"{distribution: constant, value: [1, 2]}":                       "[1,2]",
	"{values: [[64], [64, 64], {a: no}, 'no', None]}":               `[64] [64,64] {"a":false} no None`,
	"{distribution: categorical, values: [0.1, 0, 1e-2, 0.1]}":      "0 0.01 0.1",
	"{values: [a, b, c, a], probabilities: [0.5, 0, 0.25, 0.25]}":   "a c",
	"{distribution: q_uniform, min: 10, max: 40, q: 8}":             "16 24 32 40",
	"{distribution: q_uniform, min: 0.5, max: 3}":                   "1 2 3",
	"{distribution: q_uniform, min: -0.05, max: 0.3, q: 0.1}":       "0.0 0.1 0.2 0.3",
	"{distribution: q_log_uniform, min: 3.466, max: 4.158, q: 16}":  "32 48 64",
	"{distribution: q_log_uniform_values, min: 1, max: 30, q: 8.0}": "8.0 16.0 24.0",
	"{distribution: q_normal, mu: 10, sigma: 1, q: 2}":              "6 8 10 12 14",
	"{distribution: q_log_normal, mu: 1, sigma: 0.1}":               "2 3 4",
	"{distribution: q_beta, a: 2, b: 2, q: 0.25}":                   "0.0 0.25 0.5 0.75 1.0",
}

func TestDiscreteDistributions(t *testing.T) {
	for parameter, want := range discreteDistributions {
		space := mustParse(t, sweepOf(parameter)).Space
		var got []string
		for x := range space.Points() {
			got = append(got, strings.TrimPrefix(space.At(x).String(), "x="))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", parameter, got, want)
		}
	}
	f := mustParse(t, sweepOf("{distribution: categorical_w_probabilities, values: [1, 2, 1], probabilities: [0.5, 0.25, 0.25]}"))
	if got := f.Space.Definitions()[0].Weights; !slices.Equal(got, []float64{0.75, 0.25}) {
		t.Errorf("got weights %v", got)
	}
}

func TestWhatASweepCannotHaveIsRefusedByName(t *testing.T) {
	valid := sweepOf("{value: 1}")
	wantErrors(t, map[string]string{
		valid + "job: team/job:latest":                                 "s.yaml:4: job: this cannot be honoured",
		valid + "controller: {type: local}":                            "controller: this cannot be honoured",
		valid + "metric: {name: a, impute: best}":                      "metric.impute: this cannot be honoured",
		valid + "runcap: 3":                                            "did you mean run_cap?",
		valid + "run_cap: 3\nbudget: {trials: 4}":                      "run_cap: budget.trials says the same",
		valid + "command: ['${program}']":                              "the sweep has no program",
		valid + "program: a\ntrainer: {command: [b]}":                  "keep one of them",
		strings.Replace(valid, "random", "custom", 1):                  `method: "custom" is unknown`,
		sweepOf("{distribution: loguniform}"):                          "did you mean log_uniform?",
		sweepOf("0.1"):                                                 "parameters.x: want a mapping",
		sweepOf("{}"):                                                  "give it a value, values",
		sweepOf("{min: 1}"):                                            "max is missing",
		sweepOf("{min: 1, max: 9, q: 2}"):                              `unknown key "q"`,
		sweepOf("{values: [a, b], probabilities: [1]}"):                "1 probabilities for 2 values",
		sweepOf("{distribution: normal, sigma: 0}"):                    "parameters.x.sigma: want a number above 0",
		sweepOf("{distribution: log_uniform, min: 32, max: 1024}"):     "use log_uniform_values",
		sweepOf("{distribution: log_uniform_values, min: 0, max: 1}"):  `s.yaml:3: parameter "x": a log scale`,
		sweepOf("{distribution: q_uniform, min: 0.1, max: 0.5}"):       "no multiple of q",
		sweepOf("{parameters: {y: {value: 1}}}") + "  x.y: {value: 2}": "declared twice",
	})
}

func FuzzSweepFile(f *testing.F) {
	f.Add(fixture(f, "sweep.yaml"))
	for parameter := range continuousDistributions {
		f.Add(sweepOf(parameter))
	}
	for parameter := range discreteDistributions {
		f.Add(sweepOf(parameter))
	}
	f.Fuzz(fuzzParse)
}
