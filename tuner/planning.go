package tuner

import (
	"math"
	"slices"

	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/searchspace"
)

// domain is a space as the planner sees it.
type domain struct{ *searchspace.Space }

func (d domain) Axes() []planner.Axis {
	var axes []planner.Axis
	for _, a := range d.Space.Axes() {
		axes = append(axes, planner.Axis{Levels: a.Levels, Unordered: a.Unordered})
	}
	return axes
}

func (c Config) planner(space *searchspace.Space) (*planner.Planner, error) {
	options := planner.Options{
		Strategy: c.Strategy.Name, Horizon: c.Strategy.Horizon, Discount: c.Strategy.Discount,
		Nodes: c.Strategy.Nodes, Effort: c.Strategy.Effort, Fixed: (*planner.FixedModel)(c.Model),
		Seed: c.Seed, Slots: c.Parallel, Steps: c.Steps,
	}
	for _, name := range c.bounded() {
		options.Bounds = append(options.Bounds, planner.Bound(c.Bounds[name]))
	}
	return planner.New(domain{space}, options)
}

// less returns what is left of b after spent, with +Inf for what is not limited.
func (b Budget) less(spent Spent) planner.Budget {
	left := func(limit, used float64) float64 {
		if limit == 0 {
			return math.Inf(1)
		}
		return max(limit-used, 0)
	}
	trials := left(float64(b.Trials), spent.Trials)
	if whole := math.Round(trials); math.Abs(trials-whole) < rounding {
		trials = whole
	}
	return planner.Budget{Trials: trials, Cost: left(b.Cost, spent.Cost), Seconds: left(b.Time.Seconds(), spent.Time.Seconds())}
}

var plannerStates = map[State]planner.State{
	Running: planner.Running, Complete: planner.Complete, Stopped: planner.Stopped, Failed: planner.Failed,
}

// planned returns a trial as the planner sees it. It shares nothing that changes with t.
func (s *state) planned(t *record) planner.Trial {
	metric := s.config.Metric
	p := planner.Trial{
		X: t.x, State: plannerStates[t.State], Loss: metric.signed(t.Loss), Cost: t.Cost, Seconds: t.trained(),
		Curve: make([]planner.Report, 0, len(t.Reports)), Foreign: t.Outside,
	}
	for _, r := range t.Reports {
		p.Curve = extend(p.Curve, r, metric)
	}
	for _, name := range s.config.bounded() {
		value, given := metricNamed(t.Metrics, name)
		if !given {
			value = math.NaN()
		}
		p.Metrics = append(p.Metrics, value)
	}
	return p
}

// extend appends a report to a planner's curve, which shows the loss that the trial would have if it ended there.
func extend(curve []planner.Report, r Report, metric Metric) []planner.Report {
	if n := len(curve); n > 0 {
		switch before := metric.signed(curve[n-1].Loss); metric.Summary {
		case SummaryBest:
			r.Loss = metric.better(before, r.Loss)
		case SummaryMean:
			r.Loss = (before*float64(n) + r.Loss) / float64(n+1)
		}
	}
	return append(curve, planner.Report{Step: r.Step, Loss: metric.signed(r.Loss)})
}

// view returns the study as the planner sees it, with the given trials as the running ones.
func (s *state) view(running []*record, spent Spent) planner.History {
	h := planner.History{Finished: slices.Clip(s.history), Left: s.config.Budget.less(spent)}
	for _, t := range running {
		if t.x != nil {
			h.Running = append(h.Running, s.planned(t))
		}
	}
	return h
}
