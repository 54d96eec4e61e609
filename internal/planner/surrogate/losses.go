package surrogate

import (
	"math"
	"slices"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/parallel"
)

const (
	mostIncumbents = 24  // the best eligible trials, among which a sample looks for its own best
	likely         = 0.8 // the chance of being feasible at which a running trial may set the loss to improve on
)

// A Sample is one belief about the final loss, and the loss to improve on in its units.
type Sample struct {
	*gp.Process
	Best float32
}

// learnLoss sets the beliefs about the loss. It models the curves, unless the final losses alone explain
// themselves better: then early steps say too little to stop a trial by, and there is only one rung.
func (m *Model) learnLoss(b *Beliefs, h, settled History) {
	b.Rungs = []int{h.Steps}
	var processes []*gp.Process
	b.Known, processes = m.losses("loss", h, settled, func(h History) []int { return []int{h.Steps} })
	if rungs := h.Rungs(); len(rungs) > 1 {
		known, staged := m.losses("curves", h, settled, func(h History) []int { return h.Rungs() })
		if evidence(staged) >= evidence(processes) {
			b.Rungs, b.Known, processes = rungs, known, staged
		}
	}
	incumbents := b.Incumbents()
	points, pending := b.Points(incumbents), b.pending()
	b.Samples = make([]Sample, len(processes))
	parallel.For(len(processes), func(k int) {
		s := Sample{processes[k], 1} // with no incumbent, any fair loss is an improvement
		if len(incumbents) > 0 {
			s.Best = slices.Min(s.Predict(points).Mean[:len(incumbents)])
		}
		b.Samples[k] = pending(s)
	})
}

// evidence returns the mean log likelihood that some processes give the final losses.
func evidence(processes []*gp.Process) (mean float64) {
	for _, p := range processes {
		mean += p.Evidence / float64(len(processes))
	}
	return mean
}

// losses models the loss at some rungs. It returns nothing until a trial has completed with one.
func (m *Model) losses(name string, h, settled History, rungs func(History) []int) ([]Observation, []*gp.Process) {
	known := m.observe(h, rungs(h), MostKnown)
	if len(known) == 0 {
		return nil, nil
	}
	models := []gp.Model{m.Fixed}
	if m.Fixed == nil {
		models = m.fit(name, settled, func(h History, seed uint64) []gp.Model {
			known := m.observe(h, rungs(h), mostFitted)
			if len(known) == 0 {
				return nil
			}
			effort := m.Effort(len(known))
			if len(h.Rungs()) > 1 { // a wrong move can be stopped, and there are many more
				effort.Samples = 2 * max(effort.Samples/4, 1)
			}
			data := m.data(known, rungs(h))
			return gp.Fit(data, m.Prior, m.hints(data), effort, seed)
		})
	}
	return known, given(models, m.data(known, rungs(h)))
}

// Incumbents returns the indices in Known of the best few trials that could be the study's best, in that order.
func (b *Beliefs) Incumbents() (indices []int) {
	for j, o := range b.Known {
		if o.Eligible {
			indices = append(indices, j)
		}
	}
	slices.SortFunc(indices, func(i, j int) int { return byPromise(b.Known[i], b.Known[j]) })
	return indices[:min(len(indices), mostIncumbents)]
}

// Resumable returns the indices in Finished of up to most stopped trials that can be returned to, the latest first.
func (b *Beliefs) Resumable(most int) (indices []int) {
	superseded := map[int]bool{}
	for _, t := range b.Running {
		superseded[t.Return-1] = true
	}
	for i := len(b.Finished) - 1; i >= 0 && len(indices) < most && b.returnable; i-- {
		t := &b.Finished[i]
		if superseded[t.Return-1] = true; t.State == Stopped && !t.Closed && !t.Foreign && !superseded[i] {
			indices = append(indices, i)
		}
	}
	return indices
}

// Stall returns how many trials have completed since an eligible one last improved on the best loss.
// That is evidence against a learned model's variances, and none against those that a user has fixed.
func (m *Model) Stall(h History) (trials int) {
	if m.Fixed != nil {
		return 0
	}
	least, recent := math.Inf(1), latest(h.Finished, MostKnown)
	for i := range recent {
		if t := &recent[i]; t.State == Complete && !t.Foreign && !t.Unusable() && m.withinBounds(t) {
			if trials++; t.Loss < least {
				least, trials = t.Loss, 0
			}
		}
	}
	return trials
}

// Widened returns the beliefs with the loss's variances multiplied by a factor.
func (b *Beliefs) Widened(factor float64) *Beliefs {
	wide := *b
	wide.Samples = slices.Clone(b.Samples)
	for k, s := range b.Samples {
		wide.Samples[k].Process = s.Widened(float32(factor))
	}
	return &wide
}

// Points lays out some of Known.
func (b *Beliefs) Points(indices []int) gp.Points {
	xs := make([][]float64, len(indices))
	for i, j := range indices {
		xs[i] = b.Known[j].X
	}
	return gp.NewPoints(b.Axes, xs).Same(indices)
}

// pending returns what conditions a sample on the points that have no final loss, so that none is tried again
// nearby: a running trial is given its expected loss, and a failed one a loss that is no improvement.
func (b *Beliefs) pending() func(Sample) Sample {
	var xs [][]float64
	for _, t := range latest(b.Running, MostKnown) {
		xs = append(xs, t.X)
	}
	running := len(xs)
	for i := len(b.Finished) - 1; i >= 0 && len(xs) < running+MostKnown/4; i-- {
		if t := &b.Finished[i]; t.Unusable() {
			xs = append(xs, t.X)
		}
	}
	points := gp.NewPoints(b.Axes, xs)
	chances := b.Feasibility(points, running)
	return func(s Sample) Sample {
		if len(xs) == 0 {
			return s
		}
		losses := s.Predict(points).Mean[:len(xs)]
		for j, chance := range chances {
			if chance > likely {
				s.Best = min(s.Best, losses[j])
			}
		}
		for j := running; j < len(xs); j++ {
			losses[j] = max(losses[j], s.Best)
		}
		return Sample{s.Given(xs, losses), s.Best}
	}
}
