package studyfile

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

const oneParameter = "parameters: {x: {type: int, min: 1, max: 3}}\n"

func mustParse(t testing.TB, source string) *File {
	t.Helper()
	f, err := parse("s.yaml", []byte(source))
	if err != nil {
		t.Fatalf("%v, in:\n%.1000s", err, source)
	}
	return f
}

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// wantErrors checks that each source is refused with an error that holds the phrase.
func wantErrors(t *testing.T, phrases map[string]string) {
	t.Helper()
	for source, phrase := range phrases {
		if _, err := parse("s.yaml", []byte(source)); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%.200q:\n got %v\nwant %s", source, err, phrase)
		}
	}
}

func TestEveryKey(t *testing.T) {
	path := filepath.Join("testdata", "full.yaml")
	got, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	folder, _ := filepath.Abs("testdata")
	optimizer := searchspace.Choice("optimizer", "sgd", "adam")
	space, _ := searchspace.New(
		searchspace.Float("lr", 1e-5, 1e-1).Log(), searchspace.Float("dropout", 0, 0.5).Step(0.05),
		searchspace.Float("momentum", 0, 0.99).When(optimizer.Is("sgd")), searchspace.Int("layers", 1, 8),
		searchspace.Ordinal("batch", 16, 32, 64, 128), optimizer, searchspace.Const("data", "café"))
	want := &File{
		Path: path, Folder: folder, Space: space,
		Config: tuner.Config{
			Budget: tuner.Budget{Trials: 40, Cost: 1000, Time: 36 * time.Hour},
			Metric: tuner.Metric{Name: "val_acc", Goal: tuner.Maximize, Summary: tuner.SummaryBest},
			Seed:   7, Parallel: 2, Steps: 50, Version: "1.10",
			Strategy: tuner.Strategy{Name: "lam2016", Horizon: 3, Discount: 0.9, Nodes: 5, Effort: 2},
			Model:    &tuner.FixedModel{Kernel: "squared-exponential", Lengthscale: 0.1, Variance: 4, Noise: 1e-3},
			Bounds:   map[string]tuner.Bound{"latency": tuner.AtMost(10), "recall": tuner.Between(0.5, 1)},
			Stop:     tuner.Stop{Target: new(0.0), MinGain: 0.001},
			First:    []map[string]any{{"lr": 0.001, "dropout": 0, "layers": 2, "batch": 32, "optimizer": "adam"}},
			Timeout:  2 * time.Hour, Grace: 45*time.Second + killTime,
			Dir:     filepath.Join(folder, "runs", "full.foretune"),
			Retries: 2, Range: new(tuner.Between(0, 100)), Inputs: got.Config.Inputs,
			Trainer: "python train.py '${args}' --tag 1.50",
		},
		StartFrom: []string{filepath.Join(folder, "old.yaml")},
		Trainer: Trainer{
			Command: []string{"python", "train.py", "${args}", "--tag", "1.50"},
			Env:     map[string]string{"OMP_NUM_THREADS": "4"}, GPUs: []string{"0", "1,2"},
			Grace: 45 * time.Second, Pattern: `acc (\S+)`, Cost: "gpu_hours",
		},
		Temporal: &Temporal{Address: "127.0.0.1:7233", Namespace: "team", LostAfter: time.Minute},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestDefaults(t *testing.T) {
	f := mustParse(t, oneParameter)
	want := tuner.Config{Metric: tuner.Metric{Name: "loss", Goal: tuner.Minimize}, Dir: filepath.Join(f.Folder, "s.foretune")}
	if !reflect.DeepEqual(f.Config, want) || !reflect.DeepEqual(f.Trainer, Trainer{}) || f.Temporal != nil || f.Notes != nil {
		t.Errorf("a file with only parameters gave %+v", f)
	}
	f = mustParse(t, oneParameter+"strategy: random\ntemporal: {}\ntrainer: {plugin: [./t], gpus: [0, 1, 1]}")
	if f.Config.Strategy.Name != "random" || f.Temporal == nil || f.Config.Parallel != 3 || f.Config.Trainer != "plugin: ./t" {
		t.Errorf("the short forms gave %+v", f)
	}
}

func TestValuesKeepTheirTypes(t *testing.T) {
	f := mustParse(t, `parameters:
  x: {type: choice, values: [1e-5, 1, "1", 2.0, 1_000_000, no, true, null, 2024-01-02, [64, 64], {k: []}, "007"]}
  y: {type: int, min: "1e3", max: 1e6}`)
	want := []any{1e-5, 1, "1", 2.0, 1_000_000, "no", true, nil, "2024-01-02", []any{64, 64}, map[string]any{"k": []any{}}, "007"}
	if got := f.Space.Definitions()[0].Values; !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
	if got := f.Space.At([]float64{0, 1}).String(); got != "x=1e-05 y=1000000" {
		t.Errorf("got %s", got)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := fixture(t, "full.yaml")
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, source := range map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte order mark":  "\uFEFF" + clean,
		"UTF-16":           string(wide),
		"document markers": "---\n" + clean + "---\n",
		"trailing spaces":  strings.ReplaceAll(clean, "\n", "  \n\n"),
		"spelling":         strings.NewReplacer("maximize", "maximise", "log: true", "log: yes", "[sgd]", "sgd", "1d12h", "36 h").Replace(clean),
		"anchors": strings.NewReplacer("dropout:   {", "dropout: &d {", "{type: float, min: 0, max: 0.99,", "{<<: *d, step: null, max: 0.99,").
			Replace(clean),
	} {
		if got := mustParse(t, source); !reflect.DeepEqual(got, mustParse(t, clean)) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestJSON(t *testing.T) {
	f := mustParse(t, "{\n\t\"seed\":9007199254740993,\n\t\"parameters\":{\"x\":{\"type\":\"const\",\"value\":\"a\\/\\u00e9\\ud83d\\ude00\"}}}")
	if got := f.Space.At(nil).String(); got != "x=a/é😀" || f.Config.Seed != 1<<53+1 {
		t.Errorf("got %s and seed %d", got, f.Config.Seed)
	}
}

func TestErrorsCarryTheLineAndTheFix(t *testing.T) {
	const head, parameter = oneParameter + "\n", "parameters:\n  a: {type: choice, values: [p, q]}\n  x: "
	wantErrors(t, map[string]string{
		"":                          "s.yaml:1: the file is empty",
		"- a":                       "s.yaml:1: a study file holds keys such as parameters, not a list",
		"seed: 1":                   "s.yaml:1: parameters is missing",
		"parameters: {}":            "s.yaml:1: parameters: the space has no parameters",
		"parameters: [a]":           "s.yaml:1: parameters: want keys and values, not a list",
		head + "---\nseed: 1":       "s.yaml:4: a second YAML document",
		head + "seed: 1\nseed: 2":   "s.yaml:4: seed is already set on line 3",
		head + "[a]: 1":             "s.yaml:3: a key must be a name",
		head + "seed: !env SEED":    "s.yaml:3: the tag !env",
		head + "version: caf\xe9!":  "s.yaml:3: not valid YAML: incomplete UTF-8 octet sequence; save the file as UTF-8",
		"seed:\u00a01\n" + head:     "no-break space",
		"```yaml\n" + head:          "any token, at \"```yaml\"",
		head + "stop:\n\ttarget: 1": "indent with spaces",
		head + "trainer: {command: [a, ${args}]}":           `s.yaml:3: not valid YAML: did not find expected ',' or ']'; inside [ ], put each macro in quotes`,
		head + "budget: {trials: 3\nseed: 1\n":              "that starts on line 3",
		head + "budegt: {trials: 3}":                        `s.yaml:3: unknown key "budegt"; did you mean budget?`,
		head + "budget:\n  cost: 1\n  trails: 3":            `s.yaml:5: budget: unknown key "trails"; did you mean trials?`,
		head + "budget: {hours: 3}":                         "use one of trials, cost, time",
		head + "budget: {trials:3}":                         "put a space after the colon",
		head + "budget: 30":                                 `budget: want a mapping with keys from trials, cost, time, not "30"`,
		head + "budget: {trials: 3.9}":                      `s.yaml:3: budget.trials: want a whole number, not "3.9"`,
		head + "budget: {trials: 0}":                        "a whole number from 1",
		head + "budget: {cost: .inf}":                       "want a finite number",
		head + "budget: {time: 8}":                          "with its unit",
		head + "metric: {name: accuracy}":                   "s.yaml:3: metric: say whether accuracy should fall or rise",
		head + "metric: {name: a, goal: Maximize}":          "did you mean maximize?",
		head + "strategy: {name: tpe}":                      "use one of rollout, greedy, lam2016, random",
		head + "strategy: {discount: 2}":                    "s.yaml:3: strategy discount is 2",
		head + "model: {kernel: matern52}":                  "model: lengthscale is missing",
		head + "bounds: {size: {}}":                         "bounds.size: give a min, a max or both",
		head + "bounds: {size: {min: 2, max: 1}}":           "swap them",
		head + "first:\n- {x: 1}\n- {x: 4}":                 `s.yaml:5: first: parameter "x": it must be a whole number from 1 to 3, not 4`,
		head + "trainer: {command: python train.py}":        "trainer.command: want a list such as",
		head + "trainer: {command: []}":                     "name the program",
		head + "trainer: {command: [a], plugin: [b]}":       "keep one of them",
		head + "trainer: {plugin: [b], pattern: x}":         "trainer.pattern: only a command's output",
		head + "trainer: {pattern: (}":                      "trainer.pattern: error parsing regexp",
		head + "trainer: {env: {A=1}}":                      "write NAME: value",
		head + "trainer: {gpus: 2}":                         "trainer.gpus: want a list",
		head + "parallel: 2\ntrainer: {gpus: [0]}":          "s.yaml:4: trainer.gpus: parallel is 2",
		parameter + "{min: 0, max: 1}":                      "s.yaml:3: parameters.x: type is missing",
		parameter + "{type: flaot, min: 0, max: 1}":         "did you mean float?",
		parameter + "{type: float, min: 0}":                 "max is missing",
		parameter + "{type: float, min: 0,5, max: 1}":       `unknown key "5"`,
		parameter + "{type: float, min: '0,5', max: 1}":     `parameters.x.min: want a finite number, such as 0.5 or 1e-5, not "0,5"`,
		parameter + "{type: float, min: 2, max: 1}":         `s.yaml:3: parameter "x": min 2 is above max 1`,
		parameter + "{type: int, min: 1, max: 3.9}":         "must be whole numbers",
		parameter + "{type: int, min: 1, max: 010}":         "YAML reads 010 as the number 8",
		parameter + "{type: choice, values: [64_64]}":       "YAML reads 64_64 as the number 6464",
		parameter + "{type: choice, values: [a], log: 1}":   `unknown key "log"`,
		parameter + "{type: const}":                         "value is missing",
		parameter + "{type: const, value: 1, when: {a: r}}": `s.yaml:3: parameter "x": it depends on "a" being "r"`,
	})
}

func TestLimits(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 20; i++ {
		laughs += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	wantErrors(t, map[string]string{
		strings.Repeat("#", maxBytes+1):                           "larger than 2 MiB",
		"a: " + strings.Repeat("[", 1_000_000):                    "depth",
		"a: " + strings.Repeat("[", 40) + strings.Repeat("]", 40): "nest more than 32 deep",
		"a: &a [*a]": "an alias holds itself",
		laughs:       "past the limit",
		"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 9) + "]": "past the limit",
		largeStudy(maxParameters+1, 1):                                           "more than the limit of 2000",
		oneParameter + "first: [" + strings.Repeat("{x: 1}, ", maxFirst+1) + "]": "more than the limit of 1000",
		oneParameter + "parallel: 20000":                                         "from 1 to 10000",
	})
	if got := mustParse(t, largeStudy(maxParameters, 50_000)).Space.Axes(); len(got) != maxParameters || got[0].Levels != 50_000 {
		t.Errorf("a large study has %d axes", len(got))
	}
}

func largeStudy(parameters, choices int) string {
	var source strings.Builder
	source.WriteString("parameters:\n  c: {type: choice, values: [")
	for i := range choices {
		fmt.Fprintf(&source, "v%d, ", i)
	}
	source.WriteString("]}\n")
	for i := 1; i < parameters; i++ {
		fmt.Fprintf(&source, "  x%d: {type: float, min: 0, max: 1, when: {c: v%d}}\n", i, i%choices)
	}
	return source.String()
}

func TestStudyFilesInTheDocs(t *testing.T) {
	pages, _ := filepath.Glob("../../../../docs/*.md")
	readme, _ := filepath.Glob("../../../../README.md")
	blocks := regexp.MustCompile("(?s)```yaml\r?\n(.*?)```")
	complete := regexp.MustCompile(`(?m)^parameters:`)
	count := 0
	for _, page := range append(pages, readme...) {
		markdown, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range blocks.FindAllSubmatch(markdown, -1) {
			if !complete.Match(block[1]) {
				continue
			}
			count++
			if _, err := parse(page, block[1]); err != nil {
				t.Errorf("%v, in:\n%s", err, block[1])
			}
		}
	}
	if count == 0 {
		t.Error("the docs show no study file")
	}
}

// fuzzParse checks that any input gives either a space that works or one printable line.
func fuzzParse(t *testing.T, source string) {
	f, err := parse("s.yaml", []byte(source))
	if err != nil {
		if !strings.HasPrefix(err.Error(), "s.yaml:") || strings.ContainsFunc(err.Error(), unicode.IsControl) {
			t.Errorf("the error is %q", err)
		}
		return
	}
	var stored searchspace.Space
	if data, err := json.Marshal(f.Space); err != nil || json.Unmarshal(data, &stored) != nil {
		t.Fatalf("the space %s cannot be stored: %v", data, err)
	}
	for _, u := range []float64{0, 0.37, 1} {
		x := make([]float64, len(stored.Axes()))
		for i := range x {
			x[i] = u
		}
		p := f.Space.At(x)
		if _, inside := stored.Point(p); !inside {
			t.Errorf("%v is outside its own space", p)
		}
	}
}

func FuzzStudyFile(f *testing.F) {
	f.Add(fixture(f, "full.yaml"))
	f.Add("parameters:\n  a: &a {type: int, min: 1, max: 9, log: true, step: 2}\n  b: {<<: [*a], when: {a: 3}}")
	f.Add(`{"parameters": {"x": {"type": "choice", "values": ["\ud83d\ude00", [1.0], null]}}}`)
	f.Fuzz(fuzzParse)
}

func BenchmarkLoad(b *testing.B) {
	for _, size := range [][2]int{{10, 10}, {100, 1000}, {maxParameters, 100_000}} {
		source := largeStudy(size[0], size[1])
		b.Run(fmt.Sprintf("parameters=%d/choices=%d", size[0], size[1]), func(b *testing.B) {
			for b.Loop() {
				mustParse(b, source)
			}
		})
	}
}

func TestGuessesRolesAndDistributions(t *testing.T) {
	f := mustParse(t, `
parameters:
  a: {type: float, min: 1e-6, max: 1, log: true, zero: true, guess: 0, role: weight-decay}
  b: {type: float, min: 1e-6, max: 1, log: true, normal: {median: 1, factor: 2.718281828459045}, guess: "3e-4"}
  c: {type: int, min: 0, max: 9, normal: {mean: 3, deviation: 2}, guess: 4}
  d: {type: float, min: 0, max: 1, beta: {a: 2, b: 5}}
  e: {type: choice, values: [null, 5], weights: [3, 1], guess: null}
first: [{d: 0.5}]`)
	want := `[{"name":"a","type":"float","min":0.000001,"max":1,"log":true,"zero":true,"role":"weight-decay","guess":[0.0]},` +
		`{"name":"b","type":"float","min":0.000001,"max":1,"log":true,"normal":{"mean":0,"deviation":1},"guess":[0.0003]},` +
		`{"name":"c","type":"int","max":9,"normal":{"mean":3,"deviation":2},"guess":[4]},` +
		`{"name":"d","type":"float","max":1,"beta":{"a":2,"b":5}},` +
		`{"name":"e","type":"choice","values":[null,5],"weights":[3,1],"guess":[null]}]`
	if got, _ := json.Marshal(f.Space); string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	one := func(keys string) string { return "\nparameters: {x: {type: float, min: 1, max: 9, " + keys + "}}" }
	wantErrors(t, map[string]string{
		one("guess: 10"):                                   `s.yaml:2: parameter "x": its guess must be a number from 1 to 9`,
		one("guess: [1, 2]"):                               "s.yaml:2: parameters.x.guess: want",
		one("role: learning_rat"):                          "learning-rate",
		one("role: activation"):                            "s.yaml:2: parameters.x: the role activation is not for",
		one("zero: true"):                                  "on a log scale",
		one("log: true, normal: {mean: 3, deviation: 1}"):  "of the value or of its logarithm",
		one("log: true, normal: {median: 3, factor: 0.5}"): "above 1",
		one("normal: {mean: 3}"):                           "deviation",
		one("guess: 2") + "\nfirst: [{}]":                  "s.yaml:3: first",
	})
}
