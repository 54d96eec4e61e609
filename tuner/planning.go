package tuner

import (
	"math"

	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/internal/role"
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

// knowledge returns the options that tell a planner the parameters' roles, and some earlier studies.
func knowledge(space *searchspace.Space, earlier []planner.History) planner.Options {
	return planner.Options{Hints: role.Hints(space, role.Table), Earlier: earlier}
}

// planner returns the one that c describes, with what else some options say is known.
func (c Config) planner(space *searchspace.Space, options planner.Options) (*planner.Planner, error) {
	options.Strategy, options.Horizon, options.Discount = c.Strategy.Name, c.Strategy.Horizon, c.Strategy.Discount
	options.Nodes, options.Effort, options.Fixed = c.Strategy.Nodes, c.Strategy.Effort, (*planner.FixedModel)(c.Model)
	options.Seed, options.Slots = c.Seed, c.Parallel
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
