package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/foretune/foretune/benchmarks/game"
	"github.com/foretune/foretune/benchmarks/task"
	"github.com/foretune/foretune/internal/planner"
)

// A gauge measures some named quantities of one study. It returns nil where they don't apply.
type gauge struct {
	names   []string
	measure func(rules game.Rules, t *task.Task, opts setup, seed int) []float64
}

var gauges = map[string]gauge{
	"forecast": {[]string{"inside", "below", "above", "width"}, forecast},
	"failures": {[]string{"failed", "regret"}, failures},
	"noise":    {[]string{"luckiest", "believed", "difference", "inside"}, noise},
	"stops":    {[]string{"trials", "returns", "complete", "regret", "best tried"}, stops},
	"explore":  {[]string{"1 left", "3 left", "10 left", "40 left"}, explore},
}

// read prints the mean of each quantity, with its standard error.
func (l *lab) read(g gauge, variants []string) {
	for _, variant := range variants {
		fmt.Println(variant)
		opts := l.options(variant)
		results := each(l, func(_ int, t *task.Task, seed int) []float64 { return g.measure(l.Rules, t, opts, seed) })
		for _, group := range l.groups() {
			fmt.Printf("  %-22.22s", group.name)
			for k, name := range g.names {
				var values []float64
				for _, i := range group.sources {
					for _, result := range results[i] {
						if result != nil {
							values = append(values, result[k])
						}
					}
				}
				mean, deviation := stat.MeanStdDev(values, nil)
				fmt.Printf("  %s %.3f ±%.3f", name, mean, deviation/math.Sqrt(float64(len(values))))
			}
			fmt.Println()
		}
	}
}

func count(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// forecast asks, between a quarter and three quarters of the way through a study, how it will end.
// It returns where the end lay against the 80% interval, and that interval's width in regret.
func forecast(rules game.Rules, t *task.Task, opts setup, seed int) []float64 {
	s, _ := play(rules, t, opts, seed)
	n, more := len(s.Finished)*(1+seed/seedsApart%3)/4, s.Left
	for _, later := range s.Finished[n:] {
		more.Trials, more.Cost = more.Trials+s.Ran(&later), more.Cost+later.Cost
	}
	f, err := must(planner.New(t, opts.tell(t, seed))).Forecast(planner.History{Finished: s.Finished[:n], Steps: s.Steps, Left: more, Spent: planner.Budget{Trials: s.Spent.Trials - more.Trials, Cost: s.Spent.Cost + s.Left.Cost - more.Cost}}, more, math.Inf(-1))
	if err != nil {
		return nil
	}
	end := s.Finished[s.luckiest(len(s.Finished))].Loss
	return []float64{count(end >= f.Low && end <= f.High), count(end < f.Low), count(end > f.High), min((f.High-f.Low)/(t.Typical-t.Least), 1)}
}

// failures makes a third or so of the cube fail, up to a plane through the best of many random points.
func failures(rules game.Rules, t *task.Task, opts setup, seed int) []float64 {
	rng := rand.New(rand.NewPCG(uint64(seed), 4))
	xs, losses := make([][]float64, 2000), make([]float64, 2000)
	for i := range xs {
		xs[i] = t.Random(rng)
		losses[i] = t.Loss(xs[i])
	}
	optimum, normal := xs[floats.MinIdx(losses)], make([]float64, len(t.Dims))
	for _, i := range rng.Perm(len(normal))[:2] { // as memory grows with a batch size and a width
		normal[i] = math.Copysign(0.3+rng.Float64(), optimum[i]-0.5)
	}
	cliff := *t
	cliff.Loss = func(x []float64) float64 {
		if floats.Dot(normal, x) > floats.Dot(normal, optimum)+0.01 {
			return math.Inf(1)
		}
		return t.Loss(x)
	}
	s, regrets := play(rules, &cliff, opts, seed)
	failed := slices.DeleteFunc(slices.Clone(s.Finished), func(t planner.Trial) bool { return !math.IsInf(t.Loss, 1) })
	return []float64{float64(len(failed)) / float64(len(s.Finished)), regrets[len(regrets)-1]}
}

// noise adds noise of a fifth of the way from the least loss to a typical one. It returns the true regrets of the
// luckiest trial and of the one that the model believes in, and whether the latter's true loss is in its 80% interval.
func noise(rules game.Rules, t *task.Task, opts setup, seed int) []float64 {
	noisy := *t
	noisy.Noise = (t.Typical - t.Least) / 5
	s, regrets := play(rules, &noisy, opts, seed)
	surface, err := s.Surface(s.History)
	if err != nil || surface.Believed < 0 {
		return nil
	}
	x := s.Finished[surface.Believed].X
	luckiest, truth, expected := regrets[len(regrets)-1], t.Loss(x), surface.Predict([][]float64{x})[0]
	return []float64{luckiest, t.Regret(truth), t.Regret(truth) - luckiest, count(truth >= expected.Low && truth <= expected.High)}
}

// explore asks for the next trial of one half-finished study with various budgets left. It returns how far each
// answer is from the nearest finished trial.
func explore(rules game.Rules, t *task.Task, opts setup, seed int) []float64 {
	rules.Budget /= 2
	s, _ := play(rules, t, setup{Options: planner.Options{Strategy: "greedy"}}, seed)
	opts.Seed = int64(seed)
	var distances []float64
	for _, left := range []int{1, 3, 10, 40} {
		x, nearest := must(must(planner.New(t, opts.tell(t, seed))).Next(planner.History{Finished: s.Finished, Left: trials(left)})).X, math.Inf(1)
		for _, trial := range s.Finished {
			nearest = min(nearest, floats.Distance(x, trial.X, 2))
		}
		distances = append(distances, nearest)
	}
	return distances
}

// stops returns how many trials started, were returned to and completed, the regret, and the regret of the best configuration
// that was tried: the gap between the two is what stopping threw away.
func stops(rules game.Rules, t *task.Task, opts setup, seed int) []float64 {
	s, regrets := play(rules, t, opts, seed)
	returns, complete, tried := 0.0, 0.0, 1.0
	for _, trial := range s.Finished {
		returns, complete, tried = returns+count(trial.Return > 0), complete+count(trial.State == planner.Complete), min(tried, t.Regret(t.Loss(trial.X)))
	}
	return []float64{float64(len(s.Finished)) - returns, returns, complete, regrets[len(regrets)-1], tried}
}
