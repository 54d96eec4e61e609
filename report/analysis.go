package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/tuner"
)

const (
	// leastForecast is the fewest trials that a forecast looks ahead once the budget is spent. It is otherwise half as many again.
	leastForecast = 10
	// A headline names the fewest parameters that have the bulk of the importance between them, but only so many.
	bulk, headlined = 0.8, 3
)

// An analysis is the costly part of a page. It depends only on the finished trials and the settings.
type analysis struct {
	Findings
	landscape *landscape // nil if there is no model
	contours  []contour
	forecasts map[unit]*forecast
}

// A unit is what spending is measured in.
type unit string

const (
	inTrials unit = "Trials"
	inCost   unit = "Cost"
)

// A forecast is a [tuner.Forecast] of what is left of the budget, or else of half as much again.
type forecast struct {
	estimates
	More    float64 `json:"more"`
	outcome tuner.Forecast
	subject string // what would be spent, to begin a sentence
}

// estimates holds a series of [tuner.Estimate] for the page.
type estimates struct {
	Low    []approx `json:"low"`
	Median []approx `json:"median"`
	High   []approx `json:"high"`
}

func (s *estimates) add(e tuner.Estimate) {
	s.Low, s.Median, s.High = append(s.Low, approx(e.Low)), append(s.Median, approx(e.Median)), append(s.High, approx(e.High))
}

func analyse(result *tuner.Result) *analysis {
	a := &analysis{}
	var forecasting sync.WaitGroup
	forecasting.Go(func() {
		a.forecasts = map[unit]*forecast{inTrials: forecastIn(inTrials, result), inCost: forecastIn(inCost, result)}
	})
	if a.landscape = survey(result); a.landscape != nil {
		a.contours = a.landscape.contours()
	}
	a.Findings = explain(result, a.landscape)
	forecasting.Wait()
	return a
}

// forecastIn returns nil if there can be no forecast.
func forecastIn(u unit, result *tuner.Result) *forecast {
	budget, spent := result.Config.Budget, result.Spent
	var f forecast
	var more tuner.Budget
	left := tuner.Budget{Trials: max(int(float64(budget.Trials)-spent.Trials), 0), Cost: max(budget.Cost-spent.Cost, 0), Time: max(budget.Time-spent.Time, 0)}
	over := slices.Contains([]tuner.Reason{tuner.ReasonTrials, tuner.ReasonCost, tuner.ReasonTime, tuner.ReasonUnaffordable}, result.Reason)
	switch {
	case result.Best == nil || result.Reason == tuner.ReasonExhausted:
		return nil
	case u == inTrials && left.Trials > 0 && !over:
		more, f.More, f.subject = left, float64(left.Trials), "The "+text.Count(left.Trials, "trial")+" left"
	case u == inTrials:
		more.Trials = max(int(math.Round(spent.Trials/2)), leastForecast)
		f.More, f.subject = float64(more.Trials), "Another "+text.Count(more.Trials, "trial")
	case left.Cost > 0 && !over:
		more, f.More, f.subject = left, left.Cost, "The "+text.Number(left.Cost, 3)+" of cost left"
	default:
		more.Cost = spent.Cost / 2
		f.More, f.subject = more.Cost, "Another "+text.Number(more.Cost, 3)+" of cost"
	}
	if more != (tuner.Budget{Trials: more.Trials}) && more != (tuner.Budget{Cost: more.Cost}) {
		// The first limit to run out ends the study, so the chart does too, at today's rate of spending.
		f.subject = "The budget that is left"
		used := map[unit]float64{inTrials: spent.Trials, inCost: spent.Cost}[u]
		for _, r := range [][2]float64{{float64(left.Trials), spent.Trials}, {left.Cost, spent.Cost}, {left.Time.Seconds(), spent.Time.Seconds()}} {
			if r[0] > 0 && r[1] > 0 && used > 0 {
				f.More = min(f.More, used*r[0]/r[1])
			}
		}
	}
	var err error
	if f.outcome, err = result.Forecast(more); err != nil {
		return nil
	}
	for _, estimate := range f.outcome.Path {
		f.add(estimate)
	}
	return &f
}

// budgetUnit is the unit that the page shows first.
func budgetUnit(result *tuner.Result) unit {
	if result.Config.Budget.Cost > 0 {
		return inCost
	}
	return inTrials
}

// answers returns the sentence that opens each section of the page, by the section's id.
func (a *analysis) answers(result *tuner.Result) map[string]string {
	return map[string]string{"won": whatWon(result), "mattered": a.whatMattered(), "ranges": a.rangesRight(), "next": a.goOn(result)}
}

func whatWon(result *tuner.Result) string {
	switch {
	case result.Best != nil:
		return fmt.Sprintf("Trial %d is the best of %s.", result.Best.Number, text.Count(len(result.Trials), "trial"))
	case len(result.Trials) == 0:
		return "No trial has run yet."
	case result.Reason == tuner.ReasonFailures: // its error quotes a log
		return "There is no best trial: trials keep failing. The table gives each cause."
	}
	why := result.Err().Error()
	return strings.ToUpper(why[:1]) + why[1:] + "."
}

func (a *analysis) whatMattered() string {
	if a.landscape == nil {
		return "There are too few complete trials to tell."
	}
	if a.landscape.drowned() || len(a.Importance) == 0 {
		return "No parameter stands out from chance yet."
	}
	var names []string
	share := 0.0
	for _, importance := range a.Importance {
		if share < bulk && len(names) < headlined {
			names, share = append(names, importance.Name), share+importance.Share
		}
	}
	return fmt.Sprintf("%s mattered most, with %.0f%% of the variation.", enumerate(names), 100*share)
}

func (a *analysis) rangesRight() string {
	l := a.landscape
	if l == nil || l.result.Best == nil || l.drowned() {
		return "The results can't tell yet."
	}
	if names := l.those(func(f *factor) bool { return l.edge(f) != 0 }); len(names) > 0 {
		return "Perhaps not: the best trial is at the edge of " + enumerate(names) + "."
	}
	return "Nothing suggests a better value outside them."
}

func (a *analysis) goOn(result *tuner.Result) string {
	f := a.forecasts[budgetUnit(result)]
	switch {
	case result.Reason == tuner.ReasonExhausted:
		return "Not in this space: every configuration has been tried."
	case result.Best == nil:
		return "There is no best trial to improve on yet."
	case f == nil:
		return "There are too few complete trials for a forecast."
	}
	best, hope := result.Best.Loss, f.outcome.Low
	if sign(result) < 0 {
		hope = f.outcome.High
	}
	switch {
	case loss(hope) == loss(best):
		return fmt.Sprintf("Probably not. %s would be unlikely to beat %s.", f.subject, loss(best))
	case loss(f.outcome.Median) == loss(best):
		return fmt.Sprintf("Probably not. %s would most likely not beat %s, with one chance in ten of reaching %s.", f.subject, loss(best), loss(hope))
	}
	answer := fmt.Sprintf("%s would probably take %s from %s to %s.", f.subject, result.Config.Metric.Name, loss(best), interval(f.outcome.Estimate))
	if a.landscape != nil && a.landscape.noisy() && math.Abs(f.outcome.Median-best) < a.landscape.model.Noise {
		answer += " That gain is within the noise."
	}
	return answer
}
