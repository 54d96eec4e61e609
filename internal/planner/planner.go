package planner

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/planner/search"
	"github.com/foretune/foretune/internal/planner/surrogate"
)

// A Planner makes a study's decisions. Each is a function of the options and the history alone.
// Its methods are safe for concurrent use, and ShouldStop never waits for Next.
type Planner struct {
	axes   []Axis
	opts   Options
	tuning *Tuning
	policy policy
	space  search.Space
	model  *surrogate.Model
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
	p := &Planner{space: search.Space{Domain: domain}, axes: domain.Axes(), tuning: cmp.Or(opts.Tuning, &DefaultTuning), policy: policies[opts.Strategy]}
	if opts.Strategy == "lam2016" { // the paper's R-4-9
		opts.Horizon, opts.Discount, opts.Nodes = cmp.Or(opts.Horizon, 4), cmp.Or(opts.Discount, 0.9), cmp.Or(opts.Nodes, 3)
	}
	p.opts = opts
	switch {
	case p.policy == nil:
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
	p.model = p.newModel(&p.tuning.Prior, p.effort)
	if opts.Fixed == nil && len(p.axes) > 0 {
		p.model.Hints, p.model.Guess = opts.Hints, opts.Guess
		p.model.Lessons = p.model.Recall(opts.Earlier)
	}
	return p, nil
}

func (p *Planner) newModel(prior *gp.Prior, effort func(trials int) gp.Effort) *surrogate.Model {
	auxiliary := p.effort(typicalKnown)
	auxiliary.Samples = 2 * max(auxiliary.Samples/12, 1)
	return &surrogate.Model{
		Axes: p.axes, Prior: prior, Fixed: p.opts.Fixed, Bounds: p.opts.Bounds, Slots: p.opts.Slots, Seed: uint64(p.opts.Seed) * 0x9e3779b97f4a7c15,
		Effort: effort, AuxiliaryEffort: auxiliary,
	}
}

// The work of a fit to typicalKnown trials, at the default effort.
const typicalKnown, typicalSamples, typicalSweeps = 32, 12, 6

// effort returns that of a fit to n trials. Fewer samples do as the posterior narrows, and each costs more.
func (p *Planner) effort(n int) gp.Effort {
	samples := typicalSamples * math.Pow(p.opts.Effort, 0.7) * max(1.0/3, min(typicalKnown/float64(n), 3))
	return gp.Effort{Samples: 2 * int(max(math.Round(samples/2), 1)), Sweeps: int(math.Ceil(typicalSweeps * math.Pow(p.opts.Effort, 0.3)))}
}

// Next returns the trial to start or return to, or [ErrExhausted] or [ErrUnaffordable].
func (p *Planner) Next(h History) (Move, error) {
	if h.Probe && len(p.axes) > 0 {
		if x := probe(p.sampler(h), p.axes, h); x != nil {
			return Move{X: x}, nil
		}
	}
	if p.opts.Strategy == "random" || len(p.axes) == 0 {
		xs, err := p.sampler(h).Draw(1, 0)
		if err != nil {
			return Move{}, err
		}
		return Move{X: xs[0]}, nil
	}
	move, err := p.decide(p.inflateForStall(p.model.Believe(h)), p.sampler(h)).next()
	if errors.Is(err, ErrUnaffordable) {
		if x := p.gamble(h); x != nil {
			return Move{X: x}, nil
		}
	}
	return move, err
}

// ShouldStop reports whether h.Running[i], which has just reported, should end now. It decides only on
// a report that reaches a new rung.
func (p *Planner) ShouldStop(h History, i int) bool {
	rungs, curve := h.Rungs(), h.Running[i].Curve
	if len(p.axes) == 0 || len(curve) == 0 || surrogate.Passed(rungs, curve) == surrogate.Passed(rungs, curve[:len(curve)-1]) {
		return false
	}
	return p.decide(p.inflateForStall(p.model.Pause(h, i)), p.sampler(h)).stops()
}

// sampler returns the source of one decision's random numbers and fresh points.
func (p *Planner) sampler(h History) *search.Sampler {
	s := p.space.Sampler(uint64(p.opts.Seed), uint64(len(h.Finished)+len(h.Running)+len(h.Avoid)), len(h.Finished), func(i int) []float64 {
		if t := &h.Finished[i]; !t.Foreign {
			return t.X
		}
		return nil
	})
	s.Pinned = h.Pinned
	for _, t := range h.Running {
		s.Exclude(t.X)
	}
	return s
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
