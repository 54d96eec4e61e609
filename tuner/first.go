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

// wishes returns the space's guesses, if no entry of c.First holds them all, and then those entries.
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
		if !slices.ContainsFunc(wishes, func(w wish) bool { return guess.metBy(w.x) }) {
			wishes = slices.Insert(wishes, 0, guess)
		}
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

// granted reports whether a trial has been started for w, or would do as well.
func (w *wish) granted(s *study.State) bool {
	if w.whole != nil {
		trials, _ := s.At(*w.whole)
		return len(trials) > w.after
	}
	return s.Count(w.metBy) > w.after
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
	for len(s.first) > 0 && s.first[0].granted(&s.state) {
		s.first = s.first[1:]
	}
	if len(s.first) == 0 || s.state.NeedsProbe(s.freeSlot()) {
		return nil
	}
	return &s.first[0]
}

func (s *Study) noteRepeats() {
	for _, w := range s.first {
		if w.whole != nil && w.after > 0 && !w.granted(&s.state) {
			s.notef("%s is listed more than once to try first, so it runs again, with another seed.", w.whole)
			return
		}
	}
}

// baseline returns the best of the user's own trials that have ended, or the first of them if none has a loss.
func (r *Result) baseline() (own *Trial) {
	merit := func(t *Trial) []float64 {
		switch {
		case t.Eligible:
			return []float64{0, r.Config.Metric.signed(t.Loss)}
		case t.State == Complete && finite(t.Loss):
			return []float64{1, r.Config.Metric.signed(t.Loss)}
		}
		return []float64{2}
	}
	for i := range r.Trials {
		if t := &r.Trials[i]; t.First && t.State != Running && (own == nil || slices.Compare(merit(t), merit(own)) < 0) {
			own = t
		}
	}
	return own
}
