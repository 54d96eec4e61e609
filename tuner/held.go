package tuner

import (
	"cmp"
	"math"
	"slices"

	"github.com/foretune/foretune/internal/study"
	"github.com/foretune/foretune/searchspace"
)

const (
	// A parameter is idle if setting it moves the predicted losses of the leading trials by less than this share of their lead.
	idleEffect = 0.1
	// leading is how many of the best trials that is judged on, and leastJudged how many results it takes.
	leading, leastJudged = 5, 10
)

// held returns the constants of a space whose earlier values made no difference, by the model of the study as it last ran.
// The trials that had other values of them still count, so holding an idle parameter constant loses nothing.
func held(s *study.State, space *searchspace.Space) (names []string) {
	was := map[string]searchspace.Definition{}
	for _, d := range s.Space.Definitions() {
		was[d.Name] = d
	}
	var (
		result *Result
		model  *Model
	)
	for _, d := range space.Definitions() {
		switch before, known := was[d.Name]; {
		case len(d.Values) != 1 || !known:
		case len(before.Values) == 1:
			if slices.Contains(s.Held, d.Name) && sameJSON(before.Values, d.Values) {
				names = append(names, d.Name)
			}
		default:
			if result == nil {
				result = resultOf(s, false, s.Elapsed, nil)
				model, _ = result.Model() // without one, nothing is known to be idle
			}
			if model != nil && model.idle(result, d.Name, d.Values[0]) {
				names = append(names, d.Name)
			}
		}
	}
	return names
}

func (m *Model) idle(r *Result, name string, value any) bool {
	trials := slices.DeleteFunc(slices.Clone(r.Trials), func(t Trial) bool { return !t.Eligible })
	if len(trials) < leastJudged {
		return false
	}
	slices.SortFunc(trials, func(a, b Trial) int { return cmp.Compare(m.metric.signed(a.Loss), m.metric.signed(b.Loss)) })
	effect := 0.0
	for _, t := range trials[:leading] {
		values := t.Params.Map()
		if _, active := values[name]; active {
			values[name] = value
		}
		moved, err := r.Space.Params(values)
		if err != nil {
			return false // the value was never in the range, so nothing is known of it
		}
		estimates := m.Predict([]searchspace.Params{t.Params, moved})
		effect += math.Abs(estimates[1].Median-estimates[0].Median) / leading
	}
	return effect < idleEffect*math.Abs(trials[len(trials)*3/4].Loss-trials[0].Loss)
}
