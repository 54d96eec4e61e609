package series

import "slices"

// maxHistory bounds the values that are remembered for summary: best. Beyond it, each series keeps only
// its value at the best step so far, and its last.
const maxHistory = 200_000

// A mark says when a value was given.
type mark struct {
	seq, phase  int     // the record's number, and how often the series' counters had started again
	epoch, step float64 // -1 if it has none
	held        bool    // the epoch is a heading's
}

func (m mark) sameCount(o mark) bool {
	return m.phase == o.phase && m.held == o.held && m.epoch == o.epoch && m.step == o.step && max(m.epoch, m.step) >= 0
}

// A history finds the value that a series had at a step of the loss.
type history struct {
	mark   mark // of the last value
	values []Point
	leads  bool // in each step, its value comes before the loss
}

func (h *history) note(r *Record, seq int) {
	m := mark{seq, h.mark.phase, -1, -1, r.Epoch.Held}
	if r.Epoch.Found {
		m.epoch = r.Epoch.N
	}
	if r.Step.Found && !r.Step.Held {
		m.step = r.Step.N
	}
	if m.epoch >= 0 && m.epoch < h.mark.epoch || m.epoch < 0 && m.step >= 0 && m.step < h.mark.step {
		m.phase++
	}
	h.mark = m
}

// at returns the index of the value with the same counters as m; else of the nearest on its own side of the loss.
func (h *history) at(m mark) int {
	i, found := slices.BinarySearchFunc(h.values, m.seq, func(p Point, seq int) int { return p.mark.seq - seq })
	if !found && h.leads {
		i--
	}
	i = max(0, min(i, len(h.values)-1))
	if !found && !h.values[i].mark.sameCount(m) {
		if j := slices.IndexFunc(h.values, func(p Point) bool { return p.mark.sameCount(m) }); j >= 0 {
			return j
		}
	}
	return i
}

func (h *history) prune(best mark) {
	if n := len(h.values); n > 2 {
		h.values = append(h.values[:0], h.values[min(h.at(best), n-2)], h.values[n-1])
	}
}
