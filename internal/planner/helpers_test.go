package planner

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"testing"
)

// A cube is a domain with an optional rule, which may deactivate axes and refuse points.
type cube struct {
	axes []Axis
	rule func(x []float64) bool
}

func continuous(d int) cube { return cube{axes: make([]Axis, d)} }

func (c cube) Axes() []Axis { return c.axes }

func (c cube) Snap(x []float64) bool {
	for i, a := range c.axes {
		if n := float64(a.Levels); n > 0 {
			x[i] = (min(math.Floor(x[i]*n), n-1) + 0.5) / n
		}
	}
	return c.rule == nil || c.rule(x)
}

func (c cube) Points() iter.Seq[[]float64] {
	size := 1
	for _, a := range c.axes {
		size *= a.Levels
	}
	if size == 0 {
		return nil
	}
	return func(yield func([]float64) bool) {
		for index := range size {
			x := make([]float64, len(c.axes))
			for i, a := range c.axes {
				x[i], index = (float64(index%a.Levels)+0.5)/float64(a.Levels), index/a.Levels
			}
			if c.Snap(x) && !yield(x) {
				return
			}
		}
	}
}

var inf = math.Inf(1)

func trials(n float64) Budget { return Budget{Trials: n, Cost: inf, Seconds: inf} }
func cost(c float64) Budget   { return Budget{Trials: inf, Cost: c, Seconds: inf} }

func newPlanner(t testing.TB, domain Domain, opts Options) *Planner {
	t.Helper()
	p, err := New(domain, opts)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// A trainer returns a finished trial, without its point.
type trainer func(x []float64) Trial

func exactly(loss func([]float64) float64) trainer {
	return func(x []float64) Trial { return Trial{State: Complete, Loss: loss(x), Cost: 1} }
}

// study runs trials one at a time, until the budget ends or the planner refuses. A trial's Curve is
// reported step by step, and it may be stopped. On a return it starts over.
func study(p *Planner, budget Budget, train trainer) (History, error) {
	h, whole := History{Left: budget}, map[string]Trial{}
	for h.Left.Trials > 1-1e-9 && h.Left.Cost > 1e-9 {
		move, err := p.Next(h)
		if err != nil {
			return h, err
		}
		reached := 0
		if move.Return > 0 {
			reached = len(h.Finished[move.Return-1].Curve)
		} else {
			whole[fmt.Sprint(move.X)] = train(move.X)
		}
		t := whole[fmt.Sprint(move.X)]
		t.X, t.Return, h.Steps = move.X, move.Return, len(t.Curve)
		for step := reached + 1; step < len(t.Curve); step++ {
			part := Trial{X: t.X, Return: t.Return, Curve: t.Curve[:step], Cost: t.Cost * float64(step) / float64(h.Steps), Loss: t.Curve[step-1].Loss}
			if h.Running = []Trial{part}; p.ShouldStop(h, 0) {
				t, t.State = part, Stopped
			}
		}
		h.Finished, h.Running = append(h.Finished, t), nil
		h.Left.Trials, h.Left.Cost = h.Left.Trials-h.Ran(&t), h.Left.Cost-t.Cost
		h.Spent.Trials, h.Spent.Cost = h.Spent.Trials+h.Ran(&t), h.Spent.Cost+t.Cost
	}
	return h, nil
}

// mustStudy is study, for one that may only end for its budget.
func mustStudy(t testing.TB, p *Planner, budget Budget, train trainer) History {
	t.Helper()
	h, err := study(p, budget, train)
	if err != nil && !errors.Is(err, ErrUnaffordable) {
		t.Fatal(err)
	}
	return h
}

func next(t testing.TB, p *Planner, h History) Move {
	t.Helper()
	move, err := p.Next(h)
	if err != nil {
		t.Fatal(err)
	}
	return move
}

// winner returns the best eligible trial.
func winner(p *Planner, h History) Trial {
	best := Trial{Loss: inf}
	for _, t := range h.Finished {
		within := len(p.opts.Bounds) == 0 || t.State == Complete && t.Metrics[0] <= p.opts.Bounds[0].Max
		if t.State == Complete && t.Loss < best.Loss && finite(t.Loss) && within {
			best = t
		}
	}
	return best
}

// overSeeds averages a measure of a study over some seeds.
func overSeeds(t *testing.T, seeds int, domain Domain, opts Options, budget Budget, train trainer, measure func(*Planner, History) float64) (mean float64) {
	t.Helper()
	for seed := range seeds {
		opts.Seed = int64(seed)
		p := newPlanner(t, domain, opts)
		mean += measure(p, mustStudy(t, p, budget, train)) / float64(seeds)
	}
	return mean
}

func bestLoss(p *Planner, h History) float64 { return winner(p, h).Loss }

// bowl is least, 0, at the given point. It ignores further axes.
func bowl(centre ...float64) func([]float64) float64 {
	return func(x []float64) (sum float64) {
		for i, c := range centre {
			sum += (x[i] - c) * (x[i] - c)
		}
		return sum
	}
}
