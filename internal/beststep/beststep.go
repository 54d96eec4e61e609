// Package beststep keeps the extra metrics that a trial had at its best report.
package beststep

import (
	"maps"
	"math"
)

// Metrics follows one run of a trial. A trainer sets a step's metrics either before it reports the step or
// after, and the first value of each name shows which. The methods of a nil Metrics do nothing.
type Metrics struct {
	Maximize bool
	Earlier  map[string]float64 // what an interrupted run had at its best report

	latest   map[string]float64
	trailing map[string]bool // the name is set after its report
	reported bool

	step    int // of the best report, or 0
	loss    float64
	best    map[string]float64
	open    bool // the last report was the best
	changed bool
}

// Set takes a value that comes with no report.
func (m *Metrics) Set(name string, value float64) {
	if m == nil {
		return
	}
	if _, known := m.latest[name]; !known {
		if m.latest == nil {
			m.latest, m.trailing = map[string]float64{}, map[string]bool{}
		}
		m.trailing[name] = m.reported
	}
	if m.latest[name] = value; m.open && m.trailing[name] {
		m.best[name], m.changed = value, true
	}
}

// SetWithReport takes values that came with the last report.
func (m *Metrics) SetWithReport(values map[string]float64) {
	for name, value := range values {
		m.Set(name, value)
		if m.trailing[name] = false; m.open {
			m.best[name] = value
		}
	}
}

// Report takes the loss after a step. If the best step comes again, its metrics can be set again.
func (m *Metrics) Report(step int, loss float64) {
	if m == nil {
		return
	}
	if m.reported, m.open = true, step == m.step || m.beats(loss); m.open {
		m.step, m.loss, m.best, m.changed = step, loss, map[string]float64{}, true
		maps.Copy(m.best, m.latest)
	}
}

// Inherit takes a report of an interrupted run, from whose checkpoint this one goes on.
func (m *Metrics) Inherit(step int, loss float64) {
	if m.beats(loss) {
		m.step, m.loss, m.best = step, loss, m.Earlier
	}
}

// beats reports whether a loss is the best so far. A diverged one loses to any other.
func (m *Metrics) beats(loss float64) bool {
	finite := func(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
	return m.step == 0 || !finite(m.loss) || finite(loss) && loss != m.loss && (loss > m.loss) == m.Maximize
}

// Retract forgets the reports.
func (m *Metrics) Retract() {
	if m != nil {
		*m = Metrics{Maximize: m.Maximize}
	}
}

// Changed reports whether the best step's values have changed since it was last called.
func (m *Metrics) Changed() bool {
	changed := m.changed
	m.changed = false
	return changed
}

// Values returns each metric's value at the best report, or its last if it had none by then.
func (m *Metrics) Values() map[string]float64 {
	values := map[string]float64{}
	for _, layer := range []map[string]float64{m.Earlier, m.latest, m.best} {
		maps.Copy(values, layer)
	}
	return values
}
