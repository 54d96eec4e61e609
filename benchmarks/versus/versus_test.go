package main

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/foretune/foretune/benchmarks/game"
	"github.com/foretune/foretune/benchmarks/task"
)

// inScratch makes a test independent of its folder and of the user's tables.
func inScratch(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("FORETUNE_TABLES", "")
}

func succeed(t *testing.T, line string, patterns ...string) {
	t.Helper()
	var out strings.Builder
	if err := versus(strings.Fields(line), &out); err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(strings.ReplaceAll(pattern, "|", `\|`)).MatchString(out.String()) {
			t.Errorf("%s: no %s in\n%s", line, pattern, &out)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestAnInterruptedRunResumesToTheSameResults(t *testing.T) {
	inScratch(t)
	const run = "run -budget 6 -seeds 2 -only functions/branin,edges/slope8 foretune:greedy random"
	read := func() []result {
		results, _, err := readResults("results.jsonl")
		if err != nil {
			t.Fatal(err)
		}
		return results
	}
	succeed(t, run, "random, trials, seed 1: 2 new runs")
	whole, data := read(), must(os.ReadFile("results.jsonl"))
	firstLine := bytes.IndexByte(data, '\n')
	for _, cut := range []int{0, 1, firstLine, firstLine + 1, firstLine + 20, len(data)} {
		write(t, "results.jsonl", data[:cut])
		succeed(t, run)
		if got := read(); len(got) != 8 || !slices.EqualFunc(got, whole, func(a, b result) bool { return a.fixture == b.fixture && slices.Equal(a.Regret, b.Regret) }) {
			t.Errorf("cut at byte %d: got %v, want %v", cut, got, whole)
		}
	}
}

// invent writes results in which each contestant has the same regrets on every task and seed.
func invent(t *testing.T, path, version string, regrets map[string][][]float32) {
	var lines []byte
	for name, studies := range regrets {
		for _, regret := range studies {
			for i, task := range []string{"nets/a", "nets/a", "trees/b", "trees/b", "functions/c", "functions/c"} {
				f := fixture{name, game.Rules{Suite: game.Trials, Budget: len(regret)}, task, i % 2}
				lines = append(append(lines, must(json.Marshal(result{fixture: f, Version: version, Regret: regret}))...), '\n')
			}
		}
	}
	write(t, path, lines)
}

func TestScoreAndPlot(t *testing.T) {
	inScratch(t)
	invent(t, "a", "1", map[string][][]float32{
		"foretune": {{.9, .39, .09, .09}, {.29, .19}},
		"weak":     {{.9, .9, .9, .39, 0}},
		"strong":   {{.09, .04}},
	})
	succeed(t, "score -by family a",
		// The study with a budget of 2 is scored at 2, and the strongest rival comes first.
		`| real | strong | 0.2000 | 0.0500 | 4.00 \(4.00–4.00\) | 0 of 2 | over 2 | 2 |\n| real | weak | 0.2000 | 0.9100 | .* | 2 of 2 | 1 |`,
		`budget of 4\n\n.*\n.*\n| real | weak | 0.1000 | 0.4000 | 0.25 .* | 2 of 2 | 2 | 2 |\n| functions | weak |`,
		`| trees | 4.00 .* | 0.22 `)

	succeed(t, "plot -budget 4 a")
	var figure struct {
		Text []string `xml:"g>text"`
	}
	if err := xml.Unmarshal(must(os.ReadFile("regret.svg")), &figure); err != nil {
		t.Fatal(err)
	}
	for _, label := range []string{"foretune", "strong", "weak", "Real training runs (tasks: 2, seeds: 2)", "0.1", "4"} {
		if !slices.Contains(figure.Text, label) {
			t.Errorf("no %q among %q", label, figure.Text)
		}
	}
}

func TestOnlySharedTasksAndSeedsAreCompared(t *testing.T) {
	ours := record{"a": {0: {1}, 1: {2}, 2: {3}}, "b": {0: {4}}, "c": {0: {5}}}
	theirs := record{"a": {1: {6}, 2: {7}, 3: {8}}, "b": {1: {9}}}
	if got := fmt.Sprint(sides(within("real", task.GroupOf), ours, theirs)); got != "[[[[2] [3]]] [[[6] [7]]]]" {
		t.Errorf("got %s", got)
	}
}

func TestMistakesAreNamedAndLoseNothing(t *testing.T) {
	inScratch(t)
	invent(t, "old", "build 0", map[string][][]float32{"foretune": {{1}}, "random": {{1}}})
	invent(t, "new", "build 1", map[string][][]float32{"foretune": {{1}}})
	const notes = `{"not": "results"`
	write(t, "notes", []byte(notes))
	for line, want := range map[string]string{
		"":                             "usage",
		"run":                          "CONTESTANT",
		"run random -seeds 2":          "[flags]",
		"run -only nothing random":     "no task fits",
		"run -suite cost random":       "-tables",
		"run -o old foretune":          "must not be mixed",
		"run -o notes random":          "line 1",
		"score old new":                "must not be mixed",
		"score -budget 2 old":          "a budget of 2",
		"score -ours nobody old":       "[foretune random]",
		"score -suite cost old":        "no results of the cost suite",
		"score -by colour old":         `"colour"`,
		"plot -groups wide old":        "wide",
		"plot -show nobody old":        "nobody",
		"latency -parameters 2 random": "at least 6",
		"paper -table 3":               "-table",
		"paper -runs 2 -discount 12":   "discount",
		"digits":                       "-tables",
	} {
		if err := versus(strings.Fields(line), new(strings.Builder)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", line, err, want)
		}
	}
	if got := must(os.ReadFile("notes")); string(got) != notes {
		t.Errorf("another kind of file became %q", got)
	}
}

func TestLatency(t *testing.T) {
	succeed(t, "latency -results 10 -parameters 6,8 -repeats 2 foretune goptuna-tpe",
		`| 8 | 10 | [\d.]+ ms | [\d.]+ ms \(×[\d.]+\) | [\d.]+ ms | [1-9]\d* MB |`)
}

func TestPaper(t *testing.T) {
	succeed(t, "paper -table 1 -runs 2 -horizon 2", `| lam2016, h = 2, γ = 0.9 | [01].\d+ ± .* | .816 / .896 |`, `| rollout |`)
}

func TestPaperFunctionsHaveTheirMinima(t *testing.T) {
	for _, p := range paperTables()[2] {
		f, least := p.make(nil), math.Inf(1)
		for i := range 401 * 401 {
			least = min(least, f.Loss([]float64{float64(i/401) / 400, float64(i%401) / 400}))
		}
		if least < f.Least || least > f.Least+0.002 {
			t.Errorf("%s: the least on a grid is %v, not %v", p.name, least, f.Least)
		}
	}
}

func TestWideFunctionsHaveAHundredParameters(t *testing.T) {
	for _, source := range task.Large() {
		if f := source.Make(0); (len(f.Dims) == 100) != (task.GroupOf(source.Name) == "wide") || f.Typical <= f.Least {
			t.Errorf("%s has %d parameters, a median of %v and a minimum of %v", source.Name, len(f.Dims), f.Typical, f.Least)
		}
	}
}

func TestDigitsMakeATableWithCostsAndCurves(t *testing.T) {
	inScratch(t)
	succeed(t, "digits -tables tables -runs 4", regexp.QuoteMeta(filepath.Join("digits", "mlp.csv.gz")))
	table := must(task.Tables("tables"))[0].Make(0)
	x := table.Random(rand.New(rand.NewPCG(0, 0)))
	if curve := table.Curve(x); len(table.Dims) != 8 || len(curve) != 20 || curve[19] != table.Loss(x) || !(table.Cost(x) > 0) {
		t.Errorf("%d parameters; a loss of %v, a cost of %v and the curve %v", len(table.Dims), table.Loss(x), table.Cost(x), curve)
	}
	for _, suite := range []string{"cost", "curves"} {
		succeed(t, fmt.Sprintf("run -tables tables -suite %s -budget 3 -seeds 1 foretune", suite), "1 new runs")
	}
}
