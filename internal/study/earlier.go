package study

import (
	"encoding/json"
	"math"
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
				x, _ = s.Space.Point(rounded(p.Params, definitions))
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

// rounded moves each number that lies between two values of a list to the nearer one.
func rounded(params searchspace.Params, definitions []searchspace.Definition) (moved searchspace.Params) {
	number := func(value any) float64 {
		if n, ok := value.(int); ok {
			return float64(n)
		} else if v, ok := value.(float64); ok {
			return v
		}
		return math.NaN()
	}
	values := params.Map()
	for _, d := range definitions {
		v, below, above := number(values[d.Name]), math.Inf(-1), math.Inf(1)
		for _, value := range d.Values {
			if listed := number(value); listed <= v {
				below = max(below, listed)
			} else if listed > v {
				above = min(above, listed)
			}
		}
		if finite(above - below) {
			if values[d.Name] = below; above-v < v-below {
				values[d.Name] = above
			}
		}
	}
	text, _ := json.Marshal(values) // every value that Params can hold has a JSON form
	_ = moved.UnmarshalJSON(text)
	return moved
}
