package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize/functions"
	"gonum.org/v1/gonum/stat"

	"github.com/foretune/foretune/benchmarks/contestant"
	"github.com/foretune/foretune/benchmarks/game"
	"github.com/foretune/foretune/benchmarks/task"
	"github.com/foretune/foretune/internal/parallel"
	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/tuner"
)

// paperTrials follow one random point.
const paperTrials = 15

// paperModel is the Gaussian process that the paper's tuners are given, and that its Table 1 draws from.
var paperModel = planner.FixedModel{Kernel: "squared-exponential", Lengthscale: 0.1, Variance: 4, Noise: 1e-3}

// A problem is a column of one of the paper's tables.
type problem struct {
	name    string
	make    func(*rand.Rand) *task.Task
	printed map[tuner.Strategy]string // the paper's mean and median gaps
}

var greedy = tuner.Strategy{Name: "greedy"}

func lam2016(h int, gamma float64) tuner.Strategy {
	return tuner.Strategy{Name: "lam2016", Horizon: h, Discount: gamma}
}

// paperTables follows R. Lam, K. Willcox and D. Wolpert, "Bayesian Optimization with a Finite Budget:
// An Approximate Dynamic Programming Approach", NeurIPS 2016. Its expected improvement is our greedy strategy.
func paperTables() map[int][]problem {
	draw := func(rng *rand.Rand) *task.Task { return task.Draw(&paperModel, 2, rng) }
	draws := problem{"Draws from the model", draw, map[tuner.Strategy]string{greedy: ".762 / .777"}}
	for gamma, byHorizon := range map[float64][4]string{
		0.5: {".790 / .849", ".811 / .862", ".799 / .858", ".817 / .856"},
		0.7: {".787 / .849", ".786 / .830", ".787 / .806", ".836 / .878"},
		0.9: {".816 / .896", ".767 / .839", ".827 / .876", ".828 / .850"},
		1.0: {".818 / .870", ".793 / .861", ".842 / .917", ".812 / .858"},
	} {
		for i, gaps := range byHorizon {
			draws.printed[lam2016(2+i, gamma)] = gaps
		}
	}
	rows := func(ei, r49, r410, r59, r510 string) map[tuner.Strategy]string {
		return map[tuner.Strategy]string{greedy: ei, lam2016(4, 0.9): r49, lam2016(4, 1): r410, lam2016(5, 0.9): r59, lam2016(5, 1): r510}
	}
	return map[int][]problem{1: {draws}, 2: {
		{"Branin-Hoo", onBox(functions.BraninHoo{}.Func, -5, 10, 0, 15, 0.397887),
			rows(".818 / .909", ".904 / .959", ".898 / .943", ".887 / .921", ".903 / .950")},
		{"Goldstein-Price", onBox(task.GoldsteinPrice, -2, 2, -2, 2, 3),
			rows(".866 / .981", ".895 / .991", ".784 / .985", ".861 / .989", ".743 / .928")},
		{"Griewank", onBox(functions.Griewank{}.Func, -600, 600, -600, 600, 0),
			rows(".884 / .953", ".882 / .967", ".885 / .962", ".930 / .960", ".867 / .954")},
		{"Six-hump camel", onBox(functions.CamelSix{}.Func, -3, 3, -2, 2, -1.031629),
			rows(".887 / .970", ".860 / .926", ".825 / .900", ".793 / .941", ".803 / .907")},
	}}
}

// onBox makes a task of a function as it is: neither moved nor scaled.
func onBox(f func([]float64) float64, left, right, bottom, top, least float64) func(*rand.Rand) *task.Task {
	loss := func(x []float64) float64 { return f([]float64{left + x[0]*(right-left), bottom + x[1]*(top-bottom)}) }
	return func(*rand.Rand) *task.Task {
		return &task.Task{Dims: make([]planner.Axis, 2), Loss: loss, Least: least}
	}
}

func paperCommand(flags *flag.FlagSet) action {
	number := func(text string) (float64, error) { return strconv.ParseFloat(text, 64) }
	var (
		tables    = parsedFlag(flags, "table", "1,2", "the paper's `tables` to replay", listOf(count))
		horizons  = parsedFlag(flags, "horizon", "4", "the `horizons` h of lam2016; 0 leaves it out", listOf(strconv.Atoi))
		discounts = parsedFlag(flags, "discount", "0.9", "the `discounts` γ of lam2016", listOf(number))
		runs      = parsedFlag(flags, "runs", "200", "the `number` of studies for each figure", count)
		firstSeed = flags.Int("first-seed", 0, "the first `seed`")
	)
	return func(_ []string, out io.Writer) error {
		if slices.Max(*tables) > len(paperTables()) || *runs < 2 {
			return errors.New("-table must be 1, 2 or 1,2, and -runs at least 2")
		}
		strategies := []tuner.Strategy{greedy, {Name: "rollout"}}
		for _, h := range *horizons {
			for _, gamma := range *discounts {
				if h != 0 {
					strategies = append(strategies, lam2016(h, gamma))
				}
			}
		}
		for _, table := range *tables {
			fmt.Fprintf(out, "### Table %d: the gap in %d runs, with standard errors\n\n", table, *runs)
			heading(out, "Function", "Strategy", "Mean", "Median", "Gain on greedy", "The paper's mean / median")
			for _, p := range paperTables()[table] {
				if err := p.replay(out, strategies, *firstSeed, *runs); err != nil {
					return err
				}
			}
			fmt.Fprintln(out)
		}
		return nil
	}
}

// replay prints a row for each strategy. All get the same functions and first points, so gains on the first are paired.
func (p problem) replay(out io.Writer, strategies []tuner.Strategy, firstSeed, runs int) error {
	var baseline []float64
	for _, strategy := range strategies {
		name := strategy.Name
		if strategy.Horizon != 0 {
			name += fmt.Sprintf(", h = %d, γ = %g", strategy.Horizon, strategy.Discount)
		}
		gaps, errs := make([]float64, runs), make([]error, runs)
		parallel.For(runs, func(i int) { gaps[i], errs[i] = p.gap(strategy, firstSeed+i) })
		if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
			return fmt.Errorf("%s on %s, seed %d: %w", name, p.name, firstSeed+i, errs[i])
		}
		gain := ""
		if baseline == nil {
			baseline = gaps
		} else {
			gain = meanAndError("%+.3f", floats.SubTo(make([]float64, runs), gaps, baseline))
		}
		median := stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(gaps)), nil)
		row(out, p.name, name, meanAndError("%.3f", gaps), fmt.Sprintf("%.3f", median), gain, p.printed[strategy])
	}
	return nil
}

func meanAndError(format string, values []float64) string {
	mean, deviation := stat.MeanStdDev(values, nil)
	return fmt.Sprintf(format+" ± %.3f", mean, deviation/math.Sqrt(float64(len(values))))
}

// gap is the share of the way from a random first point down to the minimum that a study covers.
func (p problem) gap(strategy tuner.Strategy, seed int) (float64, error) {
	rng := rand.New(rand.NewPCG(uint64(seed), 2016))
	t, rules := p.make(rng), game.Rules{Suite: game.Trials, Budget: paperTrials}
	first := t.Random(rng)
	t.Typical = max(t.Loss(first), t.Least+1e-12) // which makes the regret 1 − the gap
	study, err := contestant.Foretune(rules.Study(t, seed), strategy, (*tuner.FixedModel)(&paperModel))
	if err == nil {
		err = study.Add(first, t.Loss(first))
	}
	if err != nil {
		return 0, err
	}
	regrets, err := rules.Play(t, study, seed)
	if err != nil {
		return 0, err
	}
	return 1 - regrets[paperTrials-1], nil
}
