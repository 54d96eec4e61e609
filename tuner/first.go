package tuner

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/foretune/foretune/internal/study"
	"github.com/foretune/foretune/searchspace"
)

// A wish is a configuration, or a part of one, that the user wants to have tried first.
type wish struct {
	values map[string]any
	x      []float64           // their coordinates, and NaN on the other axes
	whole  *searchspace.Params // nil if the planner is to fill in the rest
	after  int                 // how many of the earlier wishes would satisfy this one too
}

// wishes returns the space's guesses, or the entry of c.First that holds them all, and then the other entries.
func (c Config) wishes(space *searchspace.Space) ([]wish, error) {
	wishes := make([]wish, len(c.First))
	for i, values := range c.First {
		var err error
		if wishes[i], err = newWish(space, values); err != nil {
			return nil, fmt.Errorf("configuration %d of those to try first: %w", i+1, err)
		}
	}
	if values := space.Guesses(); len(values) > 0 {
		guess, err := newWish(space, values)
		if err != nil {
			return nil, fmt.Errorf("the guesses: %w", err)
		}
		if i := slices.IndexFunc(wishes, func(w wish) bool { return guess.metBy(w.x) }); i >= 0 {
			guess = wishes[i]
			wishes = slices.Delete(wishes, i, i+1)
		}
		wishes = slices.Insert(wishes, 0, guess)
	}
	for i := range wishes {
		for _, earlier := range wishes[:i] {
			if wishes[i].metBy(earlier.x) {
				wishes[i].after++
			}
		}
	}
	return wishes, nil
}

func newWish(space *searchspace.Space, values map[string]any) (w wish, err error) {
	if w.x, err = space.Partial(values); err != nil {
		return w, err
	}
	w.values = values
	switch params, err := space.Params(values); {
	case err == nil:
		w.whole = &params
	case !errors.As(err, new(*searchspace.ParameterError)): // the only such mistake that is left is a missing value
		return w, err
	case len(values) == 0:
		return w, errors.New("it names no parameter; give at least one value")
	}
	return w, nil
}

// metBy reports whether a point has all of w's values.
func (w *wish) metBy(x []float64) bool {
	for i, u := range w.x {
		if !math.IsNaN(u) && x[i] != u {
			return false
		}
	}
	return true
}

// trial returns the one that has been started for w, or that would do as well; or nil.
func (w *wish) trial(s *study.State) *study.Trial {
	var trials []*study.Trial
	if w.whole != nil {
		trials, _ = s.At(*w.whole)
	} else {
		trials = s.Where(w.metBy)
	}
	if len(trials) <= w.after {
		return nil
	}
	return trials[w.after]
}

// complete returns the configuration at a point that meets w, with w's values exactly as they were given.
func (w *wish) complete(space *searchspace.Space, x []float64) (searchspace.Params, error) {
	values := space.At(x).Map()
	for name, value := range w.values {
		values[name] = value
	}
	return space.Params(values)
}

// nextWish returns the first wish that is still to be tried, or nil. A probe comes before it. The caller holds mu.
func (s *Study) nextWish() *wish {
	for len(s.first) > 0 && s.first[0].trial(&s.state) != nil {
		s.first = s.first[1:]
	}
	if len(s.first) == 0 || s.state.NeedsProbe(s.freeSlot()) {
		return nil
	}
	return &s.first[0]
}

func (s *Study) noteRepeats() {
	for _, w := range s.first {
		if w.whole != nil && w.after > 0 && w.trial(&s.state) == nil {
			s.notef("%s is listed more than once to try first, so it runs again, with another seed.", w.whole)
			return
		}
	}
}

// A Baseline is the trial of one of the user's own configurations: the space's guesses, or one of [Config.First].
type Baseline struct {
	*Trial       // it has ended, but may have failed
	Partial bool // the user gave only some of its values
}

// baseline returns the best of the user's own trials, or nil. One that is all their own comes before any other.
func (r *Result) baseline(s *study.State) *Baseline {
	merit := func(b *Baseline) []float64 {
		partial := map[bool]float64{true: 1}[b.Partial]
		switch {
		case b.Eligible:
			return []float64{partial, 0, r.Config.Metric.signed(b.Loss)}
		case b.State == Complete && finite(b.Loss):
			return []float64{partial, 1, r.Config.Metric.signed(b.Loss)}
		}
		return []float64{partial, 2}
	}
	var own []*Baseline
	wishes, _ := r.Config.wishes(r.Space) // they were checked when the study was opened
	for _, w := range wishes {
		if t := w.trial(s); t != nil && t.State != study.Running {
			own = append(own, &Baseline{r.trial(t.Number), w.whole == nil})
		}
	}
	if own == nil {
		return nil
	}
	return slices.MinFunc(own, func(a, b *Baseline) int { return slices.Compare(merit(a), merit(b)) })
}
