package report

import (
	"cmp"
	"slices"

	"github.com/foretune/foretune/tuner"
)

// Findings are what a study's results say about its parameters.
type Findings struct {
	// Importance has every tuned parameter, the most important first.
	// It is empty while there are too few results to model, or if they show no variation.
	Importance []Importance
	// Advice is a few sentences for each thing that is worth acting on. It quotes the user's names and values as they are.
	Advice []string
}

// An Importance is a parameter's share of the variation of the loss over the whole space, by the model.
// It is the total Sobol index, which counts interactions, scaled so that all the shares sum to 1.
type Importance struct {
	Name  string
	Share float64
}

// Explain fits a study's model and reads it. The same result always gives the same findings.
func Explain(result *tuner.Result) Findings {
	return explain(result, survey(result))
}

// explain takes a nil landscape if there is no model.
func explain(result *tuner.Result, l *landscape) Findings {
	hazards := findHazards(result)
	findings := Findings{Advice: each(hazards, func(h hazard) string { return h.advice })}
	if l == nil {
		return findings
	}
	findings.Advice = slices.Concat(l.advise(hazards), findings.Advice)
	for _, f := range l.ranked() {
		findings.Importance = append(findings.Importance, Importance{f.Name, f.share})
	}
	return findings
}

// ranked returns the factors by falling importance, or none if nothing varies.
func (l *landscape) ranked() []*factor {
	if !slices.ContainsFunc(l.factors, func(f *factor) bool { return f.share > 0 }) {
		return nil
	}
	return slices.SortedStableFunc(slices.Values(l.factors), func(a, b *factor) int { return cmp.Compare(b.share, a.share) })
}
