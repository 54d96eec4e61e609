package tuner

import (
	"math"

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
		Seed: c.Seed, Slots: c.Parallel,
	}
	for _, name := range c.bounded() {
		options.Bounds = append(options.Bounds, planner.Bound(c.Bounds[name]))
	}
	return planner.New(domain{space}, options)
}

// amounts returns a budget as the planner takes it, with +Inf for what is not limited.
func (b Budget) amounts() planner.Budget {
	limit := func(amount float64) float64 {
		if amount == 0 {
			return math.Inf(1)
		}
		return amount
	}
	return planner.Budget{Trials: limit(float64(b.Trials)), Cost: limit(b.Cost), Seconds: limit(b.Time.Seconds())}
}
