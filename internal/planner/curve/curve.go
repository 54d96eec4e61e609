// Package curve predicts a trial's final loss from the start of its learning curve, and decides
// whether the rest of it is worth its cost.
//
// Curves are compared at rungs: steps that grow geometrically up to the last. How a loss moves from
// one rung to the next is learned from the trials that made that move from a similar level and slope.
// Stopping depends only on what a curve has shown, so those trials are a fair sample.
package curve

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"
)

// A Report is a trial's loss after a step, counted from 1.
type Report struct {
	Step int
	Loss float64
}

// A Run is a finished trial's curve.
type Run struct {
	Reports  []Report // by rising step
	Complete bool
	Loss     float64 // if complete
	Cost     float64 // what the whole trial costs, or would have
}

// A Rule holds the constants of early stopping, which `lab fit` in the benchmarks refits. A level is
// log(offset + (loss − best)/spread), where the spread reaches from the best result to a good first step.
type Rule struct {
	RungRatio   float64 // between one rung's step and the next's
	LevelOffset float64 // log of that offset
	Wander      float64 // log of the prior deviation of a move, which is worth one trial
	Reach       float64 // log of the distance, in level and slope, at which another curve counts a quarter
	Ridge       float64 // log of the prior precision of a move's dependence on level and slope
	Momentum    float64 // the share of its last move that a curve is expected to repeat
	Ambition    float64 // the levels by which the best will still fall, with some twenty trials to go
	Price       float64 // log of a factor on the price of a step, when little budget is left
	Patience    float64 // its fall with some twenty trials to go: early on, finished curves also teach
	Lead        float64 // the share of curves at a rung that are never stopped
}

// DefaultRule is what every study uses.
var DefaultRule = Rule{
	RungRatio: 1.9, LevelOffset: -1.2, Wander: -2.2, Reach: -1.35, Ridge: 1.35, Momentum: 0.35,
	Ambition: 0.3, Price: 0.5, Patience: 1.5, Lead: 0.1,
}

const (
	leastComplete = 2    // trials before any is stopped
	firstRung     = 0.01 // the least share of a trial that it takes
	goodStart     = 0.3  // the quantile of first steps that sets the spread
	worst         = 4.5  // in spreads: beyond it, a loss has simply diverged
	mostAnalogs   = 150  // the latest moves from each rung that a prediction looks at
	mostFresh     = 24   // the latest trials, which show what a fresh one is worth
	halfDoubt     = 0.1  // the variance of a final level at which the doubt is a half
)

// A Model is what finished trials say about curves. It is safe for concurrent use.
type Model struct {
	rule                  *Rule
	rungs                 []int // the last is a full trial
	least, spread, offset float64
	moves                 [][]move // from each rung but the last
	fresh                 []Run
	misleading            []bool // at each of those rungs, whether the complete trials that were ahead ended behind
}

// A state is a curve at a rung.
type state struct {
	level float64
	slope float64 // the change since the rung before
}

// A move is the change of level from a state to the next rung.
type move struct {
	state
	change float64
}

// Fit learns from runs, which are in order of finishing. It returns nil until enough are complete.
func Fit(runs []Run, steps int, rule *Rule) *Model {
	m := &Model{rule: rule, offset: math.Exp(rule.LevelOffset), rungs: []int{steps}}
	for step := float64(steps) / rule.RungRatio; step >= float64(steps)*firstRung; step /= rule.RungRatio {
		m.rungs = append(m.rungs, max(int(math.Round(step)), 1))
	}
	slices.Reverse(m.rungs)
	m.rungs = slices.Compact(m.rungs)

	var firsts, finals []float64
	for _, run := range runs {
		if len(run.Reports) > 0 && finite(run.Reports[0].Loss) {
			firsts = append(firsts, run.Reports[0].Loss)
			if run.Complete && finite(run.Loss) {
				finals = append(finals, run.Loss)
			}
		}
	}
	if len(finals) < leastComplete || len(m.rungs) < 2 {
		return nil
	}
	slices.Sort(firsts)
	slices.Sort(finals)
	m.least = finals[0]
	m.spread = max(stat.Quantile(goodStart, stat.Empirical, firsts, nil), finals[1]) - m.least
	if !(m.spread > 0) || !finite(m.spread) {
		return nil
	}

	m.moves = make([][]move, len(m.rungs)-1)
	levels := make([][]float64, len(m.rungs)) // of the complete trials, at each rung
	for _, run := range slices.Backward(runs) {
		if !run.Complete && len(m.moves[max(m.rung(run.Reports)-2, 0)]) == mostAnalogs {
			continue // there are enough moves from each of its rungs
		}
		states := m.states(run.Reports)
		if len(states) == 0 {
			continue
		}
		if run.Complete { // one that ended by itself stayed where it was
			for len(states) < len(m.rungs) {
				states = append(states, state{level: m.level(run.Loss)})
			}
			for k, s := range states {
				levels[k] = append(levels[k], s.level)
			}
		}
		for k := range len(states) - 1 {
			if len(m.moves[k]) < mostAnalogs {
				m.moves[k] = append(m.moves[k], move{states[k], states[k+1].level - states[k].level})
			}
		}
		if len(m.fresh) < mostFresh {
			m.fresh = append(m.fresh, run)
		}
	}
	for k := range m.moves {
		m.misleading = append(m.misleading, !(stat.Covariance(levels[k], levels[len(m.moves)], nil) >= 0))
	}
	return m
}

func (m *Model) level(loss float64) float64 {
	t := (loss - m.least) / m.spread
	if !finite(loss) || t > worst {
		t = worst
	}
	if t < 0 { // the tangent, as there is no telling how low a loss can go
		return math.Log(m.offset) + max(t, -worst)/m.offset
	}
	return math.Log(t + m.offset)
}

func (m *Model) loss(level float64) float64 {
	if below := level - math.Log(m.offset); below < 0 {
		return m.least + m.spread*below*m.offset
	}
	return m.least + m.spread*(math.Exp(level)-m.offset)
}

// rung returns how many rungs, short of the last, some reports have reached.
func (m *Model) rung(reports []Report) int {
	if len(reports) == 0 {
		return 0
	}
	return min(sort.SearchInts(m.rungs, reports[len(reports)-1].Step+1), len(m.rungs)-1)
}

// states returns the curve at each rung that it has reached, short of the last. A level is a mean over the
// last fifth of the steps, which calms a noisy curve.
func (m *Model) states(reports []Report) []state {
	states := make([]state, m.rung(reports))
	for k := range states {
		end := sort.Search(len(reports), func(i int) bool { return reports[i].Step >= m.rungs[k] })
		window := reports[end-min(end/5, 8) : end+1]
		for _, r := range window {
			states[k].level += m.level(r.Loss) / float64(len(window))
		}
		if k > 0 {
			states[k].slope = states[k].level - states[k-1].level
		}
	}
	return states
}

// A prospect is the belief about a final level: normal, and revealed a little at each rung.
type prospect struct {
	rung       int
	mean       float64
	deviations []float64 // of the change in the mean, at each later rung
}

// predict follows the expected path from a state at a rung to the end.
func (m *Model) predict(rung int, s state) prospect {
	fits := make([]local, 0, len(m.moves)-rung)
	for _, moves := range m.moves[rung:] {
		fit := m.regress(moves, s)
		fits, s = append(fits, fit), state{s.level + fit.change, fit.change}
	}
	// A surprise at one rung carries on through the level and the slope of the later ones.
	p := prospect{rung: rung, mean: s.level, deviations: make([]float64, len(fits))}
	byLevel, bySlope := 1.0, 0.0
	for k, fit := range slices.Backward(fits) {
		byChange := byLevel + bySlope
		p.deviations[k] = math.Abs(byChange) * fit.deviation
		byLevel, bySlope = byLevel+byChange*fit.byLevel, byChange*fit.bySlope
	}
	return p
}

// Final predicts the loss at which a curve would have ended, with a doubt between 0 and 1.
// It reports false if the model is nil, or the curve is too short.
func (m *Model) Final(reports []Report) (loss, doubt float64, ok bool) {
	if m == nil || m.rung(reports) == 0 {
		return 0, 0, false
	}
	states := m.states(reports)
	p, variance := m.predict(len(states)-1, states[len(states)-1]), 0.0
	for _, deviation := range p.deviations {
		variance += deviation * deviation
	}
	return m.loss(p.mean), variance / (variance + halfDoubt), true
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
