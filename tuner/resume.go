package tuner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/searchspace"
)

// resume compares today's space and settings with the journal's, if there is one, and records them.
func (s *Study) resume(space *searchspace.Space) error {
	s.given.Trainer = cmp.Or(s.given.Trainer, s.config.Trainer) // for the next resume to compare
	e := &journal.Event{Kind: journal.Opened, Settings: s.given.settings(), Space: space}
	if prior := priorOf(s.given.Prior); len(prior)+len(s.prior) > 0 && !sameJSON(prior, s.prior) {
		e.Prior = prior
	}
	if s.space != nil {
		s.tally()
		s.interruptAll()
		if err := s.reconcile(e); err != nil {
			return err
		}
	}
	s.zeroTime = time.Now().Add(-s.elapsed)
	if err := s.commit(e); err != nil {
		return err
	}
	s.notePrior()
	return s.journal.Sync()
}

// notePrior says what the model cannot learn from the results to start from. Names that differ are the usual cause.
func (s *Study) notePrior() {
	if taught := len(slices.DeleteFunc(slices.Clone(s.numbers), func(n int) bool { return n > 0 })); taught < len(s.prior) {
		s.notef("Of the %s to start from, %d cannot be placed in this space, and are not used.", text.Count(len(s.prior), "result"), len(s.prior)-taught)
	}
	var missing []string
	for _, axis := range s.space.Axes() {
		if !slices.ContainsFunc(s.prior, func(p journal.Prior) bool { _, given := p.Params.Value(axis.Name); return given }) {
			missing = append(missing, axis.Name)
		}
	}
	if len(s.prior) > 0 && len(missing) > 0 {
		s.notef("No result to start from has a value for %q; if that study tuned it, use the same name here.", missing)
	}
}

// reconcile decides what becomes of the trials so far, and notes what has changed.
func (s *Study) reconcile(e *journal.Event) error {
	var forget []*record
	if obstacle, _ := s.obstacle(s.elapsed); obstacle == ReasonFailures || s.reason(s.elapsed, "") == ReasonFailures {
		forget = s.blamed()
	}
	stale, err := s.staleness(s.given)
	if err != nil {
		return err
	}
	if stale != "" && !s.hasResults() {
		// This is someone mending a set-up. Output that was saved can still be read, unless the code or data has changed.
		forget = slices.DeleteFunc(slices.Clone(s.trials), func(t *record) bool {
			return t.Interrupted && t.Error != "" && s.config.Version == s.given.Version
		})
	} else if stale != "" {
		s.notef("Going on although %s.", stale)
	}
	if len(forget) > 0 {
		s.notef("Forgot and refunded the last %s, which gave no result.", text.Count(len(forget), "trial"))
	}
	for _, t := range forget {
		e.Forget = append(e.Forget, t.Number)
		if t.State == Running {
			s.abandoned = append(s.abandoned, t)
		}
	}
	if len(forget) == len(s.trials) {
		return nil // no change can matter
	}

	changes := append(spaceChanges(s.space, e.Space), s.config.changesIn(s.given)...)
	if len(changes) > 0 {
		s.notef("Since the last run, %s.", strings.Join(changes, "; "))
	}
	// Readers cannot call the space's predicate, so the journal says which trials it rules out.
	for _, t := range s.trials {
		if _, inside := e.Space.Point(t.Params); !inside && !slices.Contains(forget, t) {
			e.Outside = append(e.Outside, t.Number)
		}
	}
	if len(e.Outside) > 0 {
		s.notef("Today's space leaves out %s: kept, but never named the best.", text.Count(len(e.Outside), "trial"))
	}
	return nil
}

// staleness says why the results so far cannot be compared with new ones, if they can't.
// That is an error unless there are none, or the user has said to go on.
func (s *state) staleness(now Config) (string, error) {
	was := s.config
	changes := strings.Join(slices.Concat(
		changed("the metric", "%q", was.Metric.Name, now.Metric.Name),
		changed("the goal", "%s", was.Metric.Goal, now.Metric.Goal),
		changed("the summary", "%s", was.Metric.Summary, now.Metric.Summary),
		// A study that is only asked and told has no trainer, which is not another trainer.
		changed("the trainer", "%q", cmp.Or(was.Trainer, now.Trainer), cmp.Or(now.Trainer, was.Trainer)),
		changed("the version", "%q", was.Version, now.Version),
	), " and ")
	if changes != "" && s.hasResults() && now.Resume != ResumeAnyway {
		return "", fmt.Errorf("%w: %s; go on anyway, or start fresh, which sets the old study aside", ErrStale, changes)
	}
	return changes, nil
}

func (s *state) hasResults() bool {
	return slices.ContainsFunc(s.finished, func(t *record) bool { return t.State != Failed })
}

// changesIn lists the other changes that alter what the trials so far mean.
func (c Config) changesIn(now Config) []string {
	changes := slices.Concat(changed("steps", "%d", c.Steps, now.Steps), changed("the seed", "%d", c.Seed, now.Seed))
	if !sameJSON(c.settings().Bounds, now.settings().Bounds) {
		changes = append(changes, "the bounds have changed")
	}
	return changes
}

func changed[T comparable](what, verb string, was, is T) []string {
	if was == is {
		return nil
	}
	return []string{fmt.Sprintf("%s was "+verb+" and is now "+verb, what, was, is)}
}

func spaceChanges(was, is *searchspace.Space) (changes []string) {
	old := map[string]searchspace.Definition{}
	for _, d := range was.Definitions() {
		old[d.Name] = d
	}
	for _, d := range is.Definitions() {
		switch before, known := old[d.Name]; {
		case !known:
			changes = append(changes, fmt.Sprintf("parameter %q is new", d.Name))
		case before.Min != d.Min || before.Max != d.Max:
			changes = append(changes, fmt.Sprintf("parameter %q ranged from %v to %v and now from %v to %v", d.Name, before.Min, before.Max, d.Min, d.Max))
		case !sameJSON(before, d):
			changes = append(changes, fmt.Sprintf("parameter %q has changed", d.Name))
		}
		delete(old, d.Name)
	}
	for _, d := range was.Definitions() {
		if _, gone := old[d.Name]; gone {
			changes = append(changes, fmt.Sprintf("parameter %q is gone", d.Name))
		}
	}
	return changes
}

// sameJSON compares values as the journal would hold them, where NaN equals NaN.
func sameJSON(a, b any) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && slices.Equal(x, y)
}

// priorOf returns what another study's trials can teach. Their costs and curves may be in other units, and are left out.
func priorOf(trials []Trial) []journal.Prior {
	prior := []journal.Prior{}
	for _, t := range trials {
		if state := cmp.Or(t.State, Complete); state == Complete || state == Failed {
			prior = append(prior, journal.Prior{Params: t.Params, State: string(state), Loss: journal.Float(t.Loss), Metrics: floats[journal.Float](t.Metrics)})
		}
	}
	return prior
}

func (s *Study) notef(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}
