package tuner

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/internal/text"
)

// flatTrials is how many complete trials must give the very same loss before that is more than chance.
const flatTrials = 3

// A ledger is what follows from the trials under today's space and settings. It is kept up to date
// a trial at a time, so that the work for each does not grow with the study.
type ledger struct {
	placed, entered int // how many of state.trials and of state.finished it has taken in

	seen    map[string][]*record // the trials of each configuration, by key
	history []planner.Trial      // only ever appended to, so that a slice of it is a snapshot
	numbers []int                // of the trials in history; 0 for another study's

	spent    Spent     // without Time
	best     *record   // by loss alone; see [state.winner]
	failures []*record // the unbroken run of them that came last
	worked   bool      // some trial has run without failing

	slotFailures map[int][]*record // the same run, for each slot
	brokenSlot   []*record         // one of those, if it has gone on even after the study waited for another slot's success

	complete int     // how many trials have run to their end
	sameLoss float64 // the loss of the first of those
	opening  Report  // the first report of the first trial that made one
	varied   bool    // the trainer's results have differed

	givenCost, givenShare float64 // totals over the trials that gave their cost
}

// tally brings the ledger up to date.
func (s *state) tally() {
	if s.seen == nil {
		s.seen, s.slotFailures = map[string][]*record{}, map[int][]*record{}
		for _, p := range s.prior {
			t := &record{Trial: Trial{State: State(p.State), Loss: float64(p.Loss), Metrics: floats[float64](p.Metrics), Outside: true}}
			if t.x, _ = s.space.Point(p.Params); slices.ContainsFunc(t.x, finite) { // else it shares no parameter with this study
				s.teach(t)
			}
		}
	}
	for _, t := range s.trials[s.placed:] {
		var inside bool
		t.x, inside = s.space.Point(t.Params)
		if t.Outside = t.Outside || !inside; !t.Outside {
			k := key(t.x)
			s.seen[k] = append(s.seen[k], t)
		}
	}
	for _, t := range s.finished[s.entered:] {
		s.enter(t)
	}
	s.placed, s.entered = len(s.trials), len(s.finished)
}

// key identifies a configuration by its point, in which inactive parameters tell no two apart.
func key(x []float64) string {
	bits := make([]byte, 0, 8*len(x))
	for _, u := range x {
		bits = binary.LittleEndian.AppendUint64(bits, math.Float64bits(u))
	}
	return string(bits)
}

// enter takes in a finished trial.
func (s *state) enter(t *record) {
	if !t.Added {
		s.charge(t)
		s.watch(t)
	}
	t.Eligible = t.State == Complete && finite(t.Loss) && !t.Outside && s.config.meetsBounds(t.Metrics)
	if t.Eligible && (s.best == nil || s.config.Metric.signed(t.Loss) < s.config.Metric.signed(s.best.Loss)) {
		s.best = t
	}
	s.teach(t)
}

func (c Config) meetsBounds(metrics map[string]float64) bool {
	for name, bound := range c.Bounds {
		if value, given := metricNamed(metrics, name); !given || !(bound.Min <= value && value <= bound.Max) {
			return false
		}
	}
	return true
}

// metricNamed finds a metric by its name, or else by the only one that differs in case and joints alone, as "val acc" does from "val_acc".
func metricNamed(metrics map[string]float64, name string) (value float64, given bool) {
	if value, given = metrics[name]; given {
		return value, true
	}
	alike := 0
	for other, v := range metrics {
		if len(other) == len(name) && text.Key(other) == text.Key(name) {
			value, alike = v, alike+1
		}
	}
	return value, alike == 1
}

func (l *ledger) charge(t *record) {
	switch {
	case t.costGiven:
		l.givenCost, l.givenShare = l.givenCost+t.Cost, l.givenShare+t.Share
	case t.State != Complete:
		l.capCost(t, t.Share)
	}
	l.spent.Trials += t.Share
	l.spent.Cost += t.Cost
}

// capCost limits the cost of a trial that has not got far enough to give one to the average of those that did,
// for the share of it that has run. Its seconds could dwarf a budget in another unit.
func (l *ledger) capCost(t *record, share float64) {
	if !t.costGiven && l.givenShare > 0 {
		t.Cost = min(t.trained(), share*l.givenCost/l.givenShare)
	}
}

// watch looks for a broken set-up: trials that keep failing, or results that never differ.
func (l *ledger) watch(t *record) {
	if t.State == Failed {
		l.failures = append(l.failures, t)
		if l.slotFailures[t.Slot] = append(l.slotFailures[t.Slot], t); len(l.slotFailures[t.Slot]) > maxFailures {
			l.brokenSlot = l.slotFailures[t.Slot]
		}
		return
	}
	delete(l.slotFailures, t.Slot)
	l.failures, l.worked = nil, true
	if len(t.Reports) > 0 {
		if l.opening.Step == 0 {
			l.opening = t.Reports[0]
		}
		// A stopped trial has no loss to compare, but it does show whether trials begin alike.
		l.varied = l.varied || (t.State == Stopped && t.Reports[0] != l.opening)
	}
	if t.State == Complete {
		if l.complete++; l.complete == 1 {
			l.sameLoss = t.Loss
		}
		l.varied = l.varied || t.Loss != l.sameLoss || !finite(t.Loss)
	}
}

// blamed returns the failures for which a study halts, in order of finishing.
func (l *ledger) blamed() []*record {
	if l.brokenSlot != nil {
		return l.brokenSlot
	}
	return l.failures
}

// flat reports whether the trainer seems to ignore its parameters.
func (l *ledger) flat() bool { return l.complete >= flatTrials && !l.varied }

// winner returns the best trial, unless it is one of many that a flat trainer made alike.
func (s *state) winner() *record {
	if s.best != nil && s.flat() && s.best.Loss == s.sameLoss {
		return nil
	}
	return s.best
}

// teach adds a finished trial to the planner's history, if it has a place in today's space.
func (s *state) teach(t *record) {
	if t.x != nil {
		s.history, s.numbers = append(s.history, s.planned(t)), append(s.numbers, t.Number)
	}
}
