package tuner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/study"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/searchspace"
)

// resume compares today's space and settings with the journal's, if there is one, and records them.
func (s *Study) resume(space *searchspace.Space) error {
	// What this run does not know stays, for the next resume to compare.
	was := s.state.Settings
	if s.given.Trainer = cmp.Or(s.given.Trainer, was.Trainer); s.given.Inputs == nil {
		s.given.Inputs = was.Inputs
	}
	e := &journal.Event{Kind: journal.Opened, Settings: s.given.settings(), Space: space}
	if prior := s.prior(); len(prior)+len(s.state.Prior) > 0 && !sameJSON(prior, s.state.Prior) {
		e.Prior = prior
	}
	if s.state.Space != nil {
		s.state.Tally()
		s.state.InterruptAll()
		if err := s.reconcile(e); err != nil {
			return err
		}
	}
	s.zeroTime = time.Now().Add(-s.state.Elapsed)
	if err := s.commit(e); err != nil {
		return err
	}
	s.notePrior()
	s.noteRepeats()
	return s.journal.Sync()
}

// reconcile decides what becomes of the trials so far, and notes what has changed.
func (s *Study) reconcile(e *journal.Event) error {
	var forget []*study.Trial
	if obstacle, _ := s.state.Obstacle(s.state.Elapsed); reasons[obstacle] == ReasonFailures || reasons[s.state.Reason(s.state.Elapsed, "")] == ReasonFailures {
		forget, _ = s.state.Blamed()
	}
	stale, err := staleness(&s.state, s.given)
	if err != nil {
		return err
	}
	if stale != "" && !s.state.HasResults() {
		// This is someone mending a set-up. Output that was saved can still be read, unless the code or data has changed.
		forget = slices.DeleteFunc(slices.Clone(s.state.Trials), func(t *study.Trial) bool {
			return t.Interrupted && t.Error != "" && s.state.Settings.Version == s.given.Version
		})
	} else if stale != "" {
		s.notef("Going on although %s.", stale)
	}
	if len(forget) > 0 {
		s.notef("Forgot and refunded the last %s, which gave no result.", text.Count(len(forget), "trial"))
	}
	for _, t := range forget {
		e.Forget = append(e.Forget, t.Number)
		if t.State == study.Running {
			s.abandoned = append(s.abandoned, t)
		}
	}
	if len(forget) == len(s.state.Trials) {
		return nil // no change can matter
	}

	changes := append(spaceChanges(s.state.Space, e.Space), configOf(&s.state.Settings).changesIn(s.given)...)
	if len(changes) > 0 {
		s.notef("Since the last run, %s.", strings.Join(changes, "; "))
	}
	if e.Held = held(&s.state, e.Space); len(e.Held) > 0 && !slices.Equal(e.Held, s.state.Held) {
		s.notef("The trials with other values of %q still count, since those made no difference.", e.Held)
	}
	// Readers cannot call the space's predicate, so the journal says which trials it rules out.
	for _, t := range s.state.Trials {
		if _, inside := study.Point(e.Space, e.Held, t.Params); !inside && !slices.Contains(forget, t) {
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
func staleness(s *study.State, now Config) (string, error) {
	was := configOf(&s.Settings)
	var inputs []string
	for _, name := range slices.Sorted(maps.Keys(now.Inputs)) {
		if digest, known := was.Inputs[name]; known && digest != now.Inputs[name] {
			inputs = append(inputs, name+" has changed")
		}
	}
	changes := strings.Join(slices.Concat(
		changed("the metric", "%q", was.Metric.Name, now.Metric.Name),
		changed("the goal", "%s", was.Metric.Goal, now.Metric.Goal),
		changed("the summary", "%s", was.Metric.Summary, now.Metric.Summary),
		// A study that is only asked and told has no trainer, which is not another trainer.
		changed("the trainer", "%q", cmp.Or(was.Trainer, now.Trainer), cmp.Or(now.Trainer, was.Trainer)),
		changed("the version", "%q", was.Version, now.Version), inputs,
	), " and ")
	if changes != "" && s.HasResults() && now.Resume != ResumeAnyway {
		return "", fmt.Errorf("%w: %s; retune, which sets the old study aside and learns from it; or start fresh; or go on anyway", ErrStale, changes)
	}
	return changes, nil
}

// changesIn lists the other changes that alter what the trials so far mean.
func (c Config) changesIn(now Config) []string {
	changes := slices.Concat(changed("steps", "%d", c.Steps, now.Steps), changed("the parameter that gives the steps", "%q", c.StepsFrom, now.StepsFrom), changed("the seed", "%d", c.Seed, now.Seed))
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
		before, known := old[d.Name]
		switch before.Role, before.Guess = d.Role, d.Guess; { // which alter no result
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

func (s *Study) notef(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}
