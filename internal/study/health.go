package study

import "slices"

// A run of failures is a failing region or a broken set-up. Trials beside a configuration that has worked tell which.
const (
	// ProbeAfter is how many failures in a row make the next trials such probes.
	ProbeAfter = 5
	// Probes that fail too are a broken set-up.
	Probes = 3
	// Unworked failures with no success at all are a broken set-up: by then the planner has tried the space's corners.
	Unworked = 10
	// flatTrials is how many complete trials must give the very same loss before that is more than chance.
	flatTrials = 3
)

// health says whether the set-up works.
type health struct {
	failures     []*Trial         // the unbroken run of them that came last
	slotFailures map[int][]*Trial // the same run, for each slot
	brokenSlot   []*Trial         // one of those, if it has gone on even after another slot's success
	worked       bool             // some trial has run without failing

	Completed int     // how many trials have run to their end
	Varied    bool    // the trainer's results have differed
	sameLoss  float64 // the loss of the first complete trial
	opening   Report  // the first report of the first trial that made one
}

// watch looks for a broken set-up: trials that keep failing, or results that never differ.
func (h *health) watch(t *Trial) {
	if h.slotFailures == nil {
		h.slotFailures = map[int][]*Trial{}
	}
	if t.futile { // a return that got nowhere says nothing of other trials
		return
	}
	if t.State == Failed {
		h.failures, h.slotFailures[t.Slot] = append(h.failures, t), append(h.slotFailures[t.Slot], t)
		if own := h.slotFailures[t.Slot]; h.worked && h.broken(own) && !slices.Contains(h.failures, own[0]) {
			h.brokenSlot = own
		}
		return
	}
	delete(h.slotFailures, t.Slot)
	h.failures, h.worked = nil, true
	if len(t.Reports) > 0 {
		if h.opening.Step == 0 {
			h.opening = t.Reports[0]
		}
		// A stopped trial has no loss to compare, but it does show whether trials begin alike.
		h.Varied = h.Varied || (t.State == Stopped && t.Reports[0] != h.opening)
	}
	if t.State == Complete {
		if h.Completed++; h.Completed == 1 {
			h.sameLoss = t.Loss
		}
		h.Varied = h.Varied || t.Loss != h.sameLoss || !finite(t.Loss)
	}
}

// broken reports whether a run of failures shows a broken set-up.
func (h *health) broken(failures []*Trial) bool {
	if !h.worked {
		return len(failures) >= Unworked
	}
	probes := 0
	for _, t := range failures {
		if t.probe {
			probes++
		}
	}
	return probes >= Probes
}

// NeedsProbe reports whether the next trial in a slot should be beside a configuration that has worked.
func (h *health) NeedsProbe(slot int) bool {
	return h.worked && max(len(h.failures), len(h.slotFailures[slot])) >= ProbeAfter
}

// Blamed returns the failures for which a study halts, in order of finishing, and whether they are one slot's alone.
func (h *health) Blamed() (_ []*Trial, inOneSlot bool) {
	if h.brokenSlot != nil {
		return h.brokenSlot, true
	}
	return h.failures, false
}

// Flat reports whether the trainer seems to ignore its parameters.
func (h *health) Flat() bool { return h.Completed >= flatTrials && !h.Varied }

// Unread returns the first trial of this run whose loss could not be read, if no other's has been.
func (s *State) Unread() *Trial {
	for _, t := range s.Unfinished {
		if t.unread && !s.worked {
			return t
		}
	}
	return nil
}
