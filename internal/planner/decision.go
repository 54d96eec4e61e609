package planner

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/foretune/foretune/internal/planner/acquisition"
	"github.com/foretune/foretune/internal/planner/search"
	"github.com/foretune/foretune/internal/planner/surrogate"
)

// A decision is one choice, on one set of beliefs.
type decision struct {
	*Planner
	*acquisition.Function
	sampler *search.Sampler
}

// longest is the default horizon. A discount usually ends a simulation sooner.
const longest = 40

// inflateForStall returns beliefs whose variances grow while nothing improves. A process is too sure
// of what it has not seen, and would polish one spot for ever.
func (p *Planner) inflateForStall(b *surrogate.Beliefs) *surrogate.Beliefs {
	return b.Widened(math.Sqrt(1 + p.tuning.StallInflation*float64(p.model.Stall(b.History))))
}

func (p *Planner) decide(b *surrogate.Beliefs, sampler *search.Sampler) *decision {
	t := p.tuning
	s := acquisition.Settings{
		FeasibilityExponent: t.FeasibilityExponent, TargetShift: float32(t.PendingShift * math.Log1p(float64(len(b.Running)))),
		LeastOverhead: t.LeastOverhead, NewFactor: float32(math.Exp(t.LogNewFactor)), RunningFactor: float32(math.Exp(t.LogRunningFactor)),
	}
	if p.opts.Strategy == "rollout" {
		// Its base policy explores while there is budget to refine what it finds, which a pool is too coarse to show.
		// And it is in no hurry to finish a small gain that later trials will probably outdo.
		ahead := max(0, min(b.Full-1, float64(cmp.Or(p.opts.Horizon, longest))))
		s.Inflation = float32(t.Inflation * ahead)
		s.TargetShift += float32(t.TargetShift * earlyDeviation(b) * math.Log(max(ahead, 1)))
	}
	return &decision{p, acquisition.New(b, s), sampler}
}

// earlyDeviation returns the deviation in a typical trial's final loss that shows before its last rung.
func earlyDeviation(b *surrogate.Beliefs) (mean float64) {
	for _, s := range b.Samples {
		mean += math.Sqrt(floats.Sum(s.Reveals[:len(s.Reveals)-1])) / float64(len(b.Samples))
	}
	return mean
}

// care is the share of the usual work that a decision gets. While most trials are stopped early, a
// poor start costs little, and there are many more decisions. The last few refine the best, in full.
func (d *decision) care() float64 {
	const recent, least, refining = 20, 0.25, 3
	if len(d.Rungs) == 1 || d.Full < refining {
		return 1
	}
	runs, ran := d.Finished[max(0, len(d.Finished)-recent):], 0.0
	for i := range runs {
		ran += d.Ran(&runs[i]) / float64(len(runs))
	}
	return max(least, min(2*ran, 1))
}

// A policy picks one of the candidates.
type policy func(*decision, candidates) acquisition.Move

var policies = map[string]policy{
	"rollout": (*decision).rollout,
	"lam2016": (*decision).lam2016,
	"greedy":  (*decision).greedy,
	"random":  (*decision).greedy, // it only decides stops
}

// next returns the move to make with a free slot.
func (d *decision) next() (Move, error) {
	if d.starting() {
		if x, err := d.start(); err == nil || len(d.Samples) == 0 {
			return Move{X: x}, err
		}
	}
	c, err := d.candidates()
	if err != nil {
		return Move{}, err
	}
	move := d.policy(d, c)
	return Move{move.X, move.Return}, nil
}

// stops reports whether some other move is worth more than going on with the trial that the beliefs have paused.
func (d *decision) stops() bool {
	j := slices.IndexFunc(d.Known, func(o surrogate.Observation) bool { return o.Index == len(d.Finished)-1 })
	if j < 0 || len(d.Incumbents()) == 0 {
		return false
	}
	own := acquisition.Move{X: d.Known[j].X, Known: j}
	own.Passed, own.Running = d.Known[j].Passed, true
	// Reports wait for this answer, so the search is a short one. If it finds no new point, there may still be returns.
	starts, _ := search.Broad(d.sampler, d.leaders(), search.Effort{Random: 0.1, Local: 0.025}, d.scoreStarts)
	moves := d.Score(append([]acquisition.Move{own}, d.Returns()...))
	return slices.ContainsFunc(append(starts, moves[1:]...), func(m acquisition.Move) bool { return m.Affordable() && m.Score > moves[0].Score })
}

// candidates are the affordable moves that a search has scored. Those found by climbing are very like each other.
type candidates struct{ broad, refined []acquisition.Move }

// candidates searches for new points, and adds the returns to stopped trials.
// Where trials can be stopped it looks less near the best ones: a neighbour would share its curve, run long, and teach little.
func (d *decision) candidates() (c candidates, err error) {
	size := d.care() * math.Pow(d.opts.Effort, 0.3)
	effort := search.Effort{Random: size, Local: size * d.care()}
	if c.broad, err = search.Broad(d.sampler, d.leaders(), effort, d.scoreStarts); err == nil {
		c.refined, err = search.Climb(d.sampler, c.broad, effort, d.scoreStarts), ErrUnaffordable
	} else if !errors.Is(err, ErrExhausted) {
		return c, err
	}
	dear := func(m acquisition.Move) bool { return !m.Affordable() }
	c.broad, c.refined = slices.DeleteFunc(append(c.broad, d.Score(d.Returns())...), dear), slices.DeleteFunc(c.refined, dear)
	if len(c.broad)+len(c.refined) == 0 {
		return c, err
	}
	return c, nil
}

func (d *decision) scoreStarts(xs [][]float64) []acquisition.Move {
	return d.Score(acquisition.Starts(xs))
}

// leaders returns the points of the few trials whose final losses look best.
func (d *decision) leaders() (xs [][]float64) {
	const most = 5
	order, sample := make([]int, len(d.Known)), d.Samples[0]
	for j := range order {
		order[j] = j
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(sample.Value(i), sample.Value(j)) })
	order = order[:min(len(order), most)]
	if incumbents := d.Incumbents(); len(incumbents) > 0 && incumbents[0] != order[0] { // the others may all break a bound
		order = append(incumbents[:1], order...)
	}
	for _, j := range order {
		xs = append(xs, d.Known[j].X)
	}
	return xs
}

// greedy takes the highest score.
func (d *decision) greedy(c candidates) acquisition.Move {
	return slices.MinFunc(slices.Concat(c.broad, c.refined), acquisition.ByScore)
}
