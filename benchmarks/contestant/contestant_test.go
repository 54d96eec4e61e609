//go:debug randseednop=0

package contestant

import (
	"math"
	"math/rand"
	"slices"
	"strings"
	"testing"

	"github.com/foretune/foretune/benchmarks/game"
	"github.com/foretune/foretune/benchmarks/task"
	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/tuner"
)

// mixed has every kind of axis, costs and curves. It notes each point that it is asked for.
func mixed(asked *[][]float64) *task.Task {
	loss := func(x []float64) float64 { return math.Abs(x[0]-0.7) + x[1]/4 + x[2]/4 }
	return &task.Task{
		Dims: []planner.Axis{{}, {Levels: 2}, {Levels: 3, Unordered: true}, {Levels: 1}}, Typical: 1,
		Loss: func(x []float64) float64 {
			if *asked = append(*asked, x); x[0] < 0.1 {
				return math.Inf(1)
			}
			return loss(x)
		},
		Cost:  func(x []float64) float64 { return 0.5 + x[0] },
		Steps: 4,
		Curve: func(x []float64) []float64 { return []float64{loss(x) + 3, loss(x) + 2, loss(x) + 1, loss(x)} },
	}
}

func open(t *testing.T, name string) Contestant {
	t.Helper()
	c, err := Open(name, Options{Python: "python"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

// points returns those that a contestant tries on the mixed task.
func points(t *testing.T, c Contestant, suite game.Suite, budget int) (asked [][]float64) {
	t.Helper()
	rand.Seed(1) //nolint:staticcheck // goptuna draws its choices from the global source
	problem, rules := mixed(&asked), game.Rules{Suite: suite, Budget: budget}
	study, err := c.Begin(rules.Study(problem, 1))
	if err == nil {
		_, err = rules.Play(problem, study, 1)
	}
	if err != nil {
		t.Fatalf("%s: %v", suite, err)
	}
	return slices.CompactFunc(asked, slices.Equal)
}

func testEverySuite(t *testing.T, c Contestant) {
	for _, suite := range []game.Suite{game.Trials, game.Parallel, game.Cost, game.Curves, game.Pause, game.Steps} {
		asked := points(t, c, suite, 14)
		if len(asked) < 7 {
			t.Errorf("%s: only %d trials", suite, len(asked))
		}
		for _, x := range asked {
			snapped := slices.Clone(x)
			if mixed(nil).Snap(snapped); !slices.Equal(x, snapped) {
				t.Errorf("%s: %v is no configuration", suite, x)
			}
		}
		if !slices.ContainsFunc(asked, func(x []float64) bool { return x[1] > 0.5 }) {
			t.Errorf("%s: the top of the grid was never tried", suite)
		}
	}
}

// testLearning fails a contestant whose losses or points are garbled on their way, since it then does no better than chance.
func testLearning(t *testing.T, c Contestant) {
	problem, gap := mixed(new([][]float64)), 0.0
	study, err := c.Begin(game.Rules{Suite: game.Trials, Budget: 10}.Study(problem, 1))
	for i := 0; i < 60 && err == nil; i++ {
		x := []float64{float64(i) / 60, float64(i % 2), float64(i%3) / 2, 0}
		problem.Snap(x)
		err = study.Add(x, problem.Loss(x))
	}
	for i := 0; i < 5 && err == nil; i++ {
		var trial int
		var x []float64
		if trial, x, err = study.Ask(); err == nil {
			gap, err = gap+math.Abs(x[0]-0.7)/5, study.Tell(trial, problem.Loss(x), 1)
		}
	}
	if err != nil || gap > 0.15 { // chance is 0.29
		t.Errorf("its trials are %.2f from the best value on average; error %v", gap, err)
	}
}

func TestGoContestants(t *testing.T) {
	for _, name := range []string{"foretune:greedy", "random", "goptuna-tpe", "goptuna-cmaes"} {
		t.Run(name, func(t *testing.T) { testEverySuite(t, open(t, name)) })
	}
	testLearning(t, open(t, "foretune"))
}

func TestStrategySettings(t *testing.T) {
	got, err := parseStrategy("lam2016,horizon=2,discount=0.5,nodes=4,effort=3")
	if want := (tuner.Strategy{Name: "lam2016", Horizon: 2, Discount: 0.5, Nodes: 4, Effort: 3}); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOpenNamesTheMistake(t *testing.T) {
	for name, want := range map[string]string{
		"hyperopt": "no such contestant", "foretune:efort=2": `"efort=2"`, "foretune:effort=much": `"effort=much"`,
		"foretune:gredy": `"gredy"`, "optuna-tpe": "environment.yml", "optuna-tpx": "no such contestant",
	} {
		if _, err := Open(name, Options{Python: "no-such-python"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}
