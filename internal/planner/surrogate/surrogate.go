// Package surrogate turns a study's history into beliefs: about each configuration's final loss and
// how its learning curve reveals that (losses.go, curves.go), its cost (costs.go), whether it is
// feasible (limits.go), and whether it would only repeat a loss (plateaus.go). What was known beforehand enters in earlier.go.
package surrogate

import (
	"hash/fnv"
	"math/bits"
	"slices"
	"sync"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/parallel"
)

// These bound the work of a decision.
const (
	MostKnown  = 320 // trials in a process
	mostFitted = 128 // trials from which its hyperparameters are learned
)

// A Model makes beliefs, each a function of its fields and a history alone. It needs an axis.
// It is safe for concurrent use, and its fields must not change.
type Model struct {
	Axes   []gp.Axis
	Prior  *gp.Prior
	Fixed  *gp.Fixed // if set, the process of the loss, of which nothing is learned
	Bounds []Bound
	Slots  int
	Seed   uint64

	Knowledge

	Effort          func(trials int) gp.Effort // of a fit of the loss
	AuxiliaryEffort gp.Effort                  // of a fit of anything else

	fits  sync.Map // the latest [fit] of each quantity, by name
	bases sync.Map // what [Model.base] has worked out, by name
}

// Beliefs are what a history says. They never change, and are safe for concurrent use.
type Beliefs struct {
	History
	Axes []gp.Axis

	// Samples are equally likely beliefs about the loss. There are none until a trial has completed with one.
	Samples []Sample
	// Known are the trials that the samples have learned from, in their order.
	Known []Observation
	// Rungs are the steps at which curves are compared. The last is a full trial, and may be the only one.
	Rungs []int
	Costs

	plateaus
	limits []limit
}

// Believe returns the beliefs that follow from a history.
func (m *Model) Believe(h History) *Beliefs { return m.believe(h, h) }

// Results returns beliefs about the loss alone, in which a failure counts for nothing.
func (m *Model) Results(h History) *Beliefs {
	b := &Beliefs{History: History{Steps: h.Steps}, Axes: m.Axes}
	m.learnLoss(b, h, h)
	return b
}

// Pause returns the beliefs that would follow if h.Running[i] stopped now. It is then the last of their
// Finished, but its state shows that it could go on with no new start.
func (m *Model) Pause(h History, i int) *Beliefs {
	paused, t := h, h.Running[i]
	paused.Finished, paused.Running = append(slices.Clip(h.Finished), t), slices.Delete(slices.Clone(h.Running), i, i+1)
	paused.Left.Trials, paused.Left.Cost = h.Left.Trials-h.Ran(&t), h.Left.Cost-t.Cost
	return m.believe(paused, h)
}

// believe learns hyperparameters from the settled history, and conditions on h.
func (m *Model) believe(h, settled History) *Beliefs {
	b := &Beliefs{History: h, Axes: m.Axes}
	b.limits, b.plateaus, b.Costs = m.limits(h, settled), m.plateaus(h), m.costs(h, settled)
	m.learnLoss(b, h, settled)
	return b
}

// A fit is some samples of hyperparameters, and the history that they were learned from.
type fit struct {
	finished, steps int
	models          []gp.Model
}

// fit returns samples of a quantity's hyperparameters, or nil if there are no data. One more result hardly moves them,
// so beyond 32 they are learned anew only when the history has grown by about a sixth.
func (m *Model) fit(name string, h History, learn func(h History, seed uint64) []gp.Model) []gp.Model {
	n := len(h.Finished)
	coarse := n
	if n > 32 {
		coarse &^= 1<<(bits.Len(uint(n))-3) - 1
	}
	for _, n := range []int{coarse, n} {
		if f, ok := m.fits.Load(name); ok && f.(fit).finished == n && f.(fit).steps == h.Steps && n == coarse {
			return f.(fit).models
		}
		stream := fnv.New64a()
		stream.Write([]byte(name))
		if models := learn(History{Finished: h.Finished[:n], Steps: h.Steps}, m.Seed^stream.Sum64()+uint64(n)); models != nil {
			m.fits.Store(name, fit{n, h.Steps, models})
			return models
		}
	}
	return nil
}

func given(models []gp.Model, data gp.Data) []*gp.Process {
	processes := make([]*gp.Process, len(models))
	parallel.For(len(models), func(k int) { processes[k] = models[k].Given(data) })
	return processes
}
