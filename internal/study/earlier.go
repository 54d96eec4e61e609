package study

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/searchspace"
)

// Abridge puts the curves of one earlier study's results on one scale of steps, summarises them as
// the settings say, and keeps only what the planner reads of them: their losses at its rungs.
func Abridge(results []journal.Prior, settings journal.Settings) []journal.Prior {
	s, longest := &State{Settings: settings}, 0
	s.Settings.StepsFrom = ""
	for _, p := range results {
		for _, r := range p.Curve {
			longest = max(longest, r.Step)
		}
	}
	h := planner.History{Steps: longest}
	ownLengths := slices.ContainsFunc(results, func(p journal.Prior) bool { return p.Steps != results[0].Steps })
	if ownLengths {
		h.Steps = commonSteps
	}
	for _, p := range results {
		t := planner.Trial{State: plannerStates[p.State], Loss: s.signed(float64(p.Loss))}
		for _, r := range p.Curve {
			if ownLengths && p.Steps > 0 {
				r.Step = int(math.Ceil(float64(r.Step) * commonSteps / float64(p.Steps)))
			}
			t.Curve = s.extend(nil, t.Curve, Report{Step: r.Step, Loss: float64(r.Loss)})
		}
		h.Finished = append(h.Finished, t)
	}
	rungs := h.Rungs()
	for i := range results {
		p := &results[i]
		p.Curve, p.Steps = nil, 0
		for _, r := range h.Finished[i].AtRungs(rungs) {
			p.Curve, p.Steps = append(p.Curve, journal.Step{Step: r.Step, Loss: journal.Float(s.signed(r.Loss))}), h.Steps
		}
	}
	return slices.DeleteFunc(results, func(p journal.Prior) bool { return p.State == Stopped && p.Curve == nil })
}

// byStudy splits the results to start from into their studies.
func byStudy(prior []journal.Prior) (studies [][]journal.Prior) {
	for i, p := range prior {
		if i == 0 || p.Study != prior[i-1].Study {
			studies = append(studies, nil)
		}
		studies[len(studies)-1] = append(studies[len(studies)-1], p)
	}
	return studies
}

// Aside returns those of the studies to start from that were set aside from this one's folder.
func Aside(prior []journal.Prior) [][]journal.Prior {
	return slices.DeleteFunc(byStudy(prior), func(results []journal.Prior) bool { return !results[0].Aside })
}

// placeEarlier returns the studies to start from as the planner sees them, without the results that have no place in today's space.
func (s *State) placeEarlier() (studies []planner.History) {
	definitions := s.Space.Definitions()
	for _, results := range byStudy(s.Prior) {
		var h planner.History
		for _, p := range results {
			x, _ := s.Space.Point(p.Params)
			if x == nil {
				x, _ = s.Space.Point(fitted(p.Params, definitions, results))
			}
			if !slices.ContainsFunc(x, finite) { // it shares no parameter with this study
				continue
			}
			t := planner.Trial{
				X: x, State: plannerStates[p.State], Loss: s.signed(float64(p.Loss)), Cost: p.Cost, Seconds: p.Cost,
				Metrics: s.boundedMetrics(journal.Floats[float64](p.Metrics)),
			}
			for _, r := range p.Curve {
				t.Curve = append(t.Curve, planner.Report{Step: r.Step, Loss: s.signed(float64(r.Loss))})
			}
			h.Finished, h.Steps = append(h.Finished, t), max(h.Steps, p.Steps)
		}
		studies = append(studies, h)
	}
	return studies
}

// fitted returns a result of a study without the values that it never varied, and with each number that has no place
// in its parameter moved to the nearest that has.
func fitted(params searchspace.Params, definitions []searchspace.Definition, study []journal.Prior) searchspace.Params {
	values := params.Map()
	for _, d := range definitions {
		value, given := values[d.Name]
		switch v := number(value); {
		case !given:
		case !slices.ContainsFunc(study, func(p journal.Prior) bool {
			other, _ := p.Params.Value(d.Name)
			return !reflect.DeepEqual(other, value)
		}):
			delete(values, d.Name)
		case d.Log && !d.Zero && v <= 0:
			values[d.Name] = d.Min
		default:
			least := math.Inf(1)
			for _, listed := range d.Values {
				if gap := math.Abs(number(listed) - v); gap < least {
					values[d.Name], least = listed, gap
				}
			}
		}
	}
	return Params(values)
}

// number returns NaN for any other value.
func number(value any) float64 {
	switch v := value.(type) {
	case int:
		return float64(v)
	case float64:
		return v
	}
	return math.NaN()
}

// Params returns some values that a space has accepted, which need not be a configuration of any.
func Params(values map[string]any) (params searchspace.Params) {
	text, _ := json.Marshal(values) // every such value has a JSON form
	_ = params.UnmarshalJSON(text)
	return params
}
