package planner

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// A Planner makes a study's decisions. Each is a function of the options and the history alone.
// Its methods are safe for concurrent use, and ShouldStop never waits for Next.
type Planner struct {
	domain   Domain
	axes     []Axis
	opts     Options
	tuning   *Tuning
	strategy strategy
	tried    triedSet
	curves   curveCache
}

// A strategy picks the next point.
type strategy func(*decision) ([]float64, error)

var strategies = map[string]strategy{
	"rollout": modelled((*model).rollout),
	"lam2016": modelled((*model).lam2016),
	"greedy":  modelled((*model).greedy),
	"random":  (*decision).random,
}

// Limits of the options, beyond which one decision would take many minutes.
const (
	mostEffort    = 100
	mostHorizon   = 250
	mostScenarios = 100_000 // of lam2016: nodes^horizon
)

// New returns a planner, or an error that names the bad option.
func New(domain Domain, opts Options) (*Planner, error) {
	opts.Strategy, opts.Effort, opts.Slots = cmp.Or(opts.Strategy, "rollout"), cmp.Or(opts.Effort, 1), max(opts.Slots, 1)
	p := &Planner{domain: domain, axes: domain.Axes(), tuning: cmp.Or(opts.Tuning, &DefaultTuning), strategy: strategies[opts.Strategy]}
	if opts.Strategy == "lam2016" { // the paper's R-4-9
		opts.Horizon, opts.Discount, opts.Nodes = cmp.Or(opts.Horizon, 4), cmp.Or(opts.Discount, 0.9), cmp.Or(opts.Nodes, 3)
	}
	p.opts = opts
	switch {
	case p.strategy == nil:
		return nil, fmt.Errorf("unknown strategy %q: use rollout, greedy, lam2016 or random", opts.Strategy)
	case opts.Horizon < 0 || opts.Horizon > mostHorizon:
		return nil, fmt.Errorf("strategy horizon is %d: use 1 to %d", opts.Horizon, mostHorizon)
	case !(opts.Discount >= 0 && opts.Discount <= 1):
		return nil, fmt.Errorf("strategy discount is %v: use a number above 0 and at most 1", opts.Discount)
	case !(opts.Effort > 0 && opts.Effort <= mostEffort):
		return nil, fmt.Errorf("strategy effort is %v: use a number above 0 and at most %d", opts.Effort, mostEffort)
	case opts.Nodes < 0 || opts.Nodes > 100:
		return nil, fmt.Errorf("strategy nodes is %d: use 1 to 100", opts.Nodes)
	case opts.Strategy == "lam2016" && math.Pow(float64(opts.Nodes), float64(opts.Horizon)) > mostScenarios:
		return nil, fmt.Errorf("lam2016 with %d nodes and horizon %d has over %d scenarios: lower either, or use rollout",
			opts.Nodes, opts.Horizon, mostScenarios)
	case opts.Fixed != nil:
		if err := opts.Fixed.Validate(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Next returns the snapped point to try next, or [ErrExhausted] or [ErrUnaffordable].
func (p *Planner) Next(h History) ([]float64, error) {
	if h.Probe && len(p.axes) > 0 {
		if x := p.decision(h).probe(); x != nil {
			return x, nil
		}
	}
	x, err := p.strategy(p.decision(h))
	if errors.Is(err, ErrUnaffordable) {
		if x := p.decision(h).gamble(); x != nil {
			return x, nil
		}
	}
	return x, err
}

// A decision is the working state of one call of the planner.
type decision struct {
	*Planner
	History
	rng  *rand.Rand
	seen map[uint64]bool // the running points, and the candidates so far
}

func (p *Planner) decision(h History) *decision {
	p.tried.catchUp(h.Finished)
	d := &decision{Planner: p, History: h, seen: map[uint64]bool{}}
	d.rng = rand.New(rand.NewPCG(mix(uint64(p.opts.Seed)), mix(uint64(len(h.Finished)+len(h.Running)+len(h.Avoid)))))
	for _, t := range h.Running {
		d.seen[hash(t.X)] = true
	}
	return d
}

// modelled makes a strategy of a choice among the candidates that the model has scored.
// The first trials come before there is a model.
func modelled(choose func(*model, []candidate) candidate) strategy {
	return func(d *decision) ([]float64, error) {
		if len(d.axes) == 0 {
			return d.random()
		}
		m := d.model()
		if m.starting() {
			return m.start()
		}
		glancing, effort := m.glancing(), m.effort(len(m.observations), 1)
		if glancing {
			effort = m.sideEffort()
		}
		m.fit(&m.tuning.Prior, effort)
		m.anticipate(m.restlessness())
		if glancing {
			if x := m.glance(); x != nil {
				return x, nil
			}
		}
		candidates, err := m.search()
		if err != nil {
			return nil, err
		}
		return choose(m, candidates).x, nil
	}
}

func (d *decision) random() ([]float64, error) {
	xs, err := d.draw(1, 0)
	if err != nil {
		return nil, err
	}
	return xs[0], nil
}

// greedy maximises expected improvement, per unit of cost if cost or time is limited.
func (m *model) greedy(candidates []candidate) candidate {
	return slices.MinFunc(candidates, byScore)
}
