package report

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/foretune/foretune/internal/role"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

// These keep the page of a huge study small and quick.
const (
	// maxDrawn is how many trials the crowded charts show, of which bestDrawn are the best ones and the rest an even sample.
	maxDrawn, bestDrawn = 400, 50
	// curvePoints is how many reports of a learning curve are drawn: about one for every five pixels.
	curvePoints = 100
	// errorBytes is shared among the causes of failures, of which each gets at least leastError.
	errorBytes, leastError = 1 << 20, 200
	// maxMetrics is how many extra metrics have a column, besides those with bounds.
	maxMetrics = 30
)

// A table is every trial, with a column for each parameter and each extra metric.
type table struct {
	Parameters []column `json:"parameters"`
	Metrics    []string `json:"metrics"`
	Trials     []row    `json:"trials"`
}

// A column is a parameter. One that is not tuned is a constant, or has been removed from the space.
type column struct {
	Name   string  `json:"name"`
	Tuned  bool    `json:"tuned"`
	Levels []any   `json:"levels,omitempty"`
	Min    approx  `json:"min"`
	Max    approx  `json:"max"`
	Log    bool    `json:"log"`
	Zero   bool    `json:"zero,omitempty"`
	Role   string  `json:"role,omitempty"`
	Whole  bool    `json:"whole"`
	Share  float64 `json:"share"`
	Effect *effect `json:"effect,omitempty"`
}

type effect struct {
	Values []any `json:"values"`
	estimates
}

type row struct {
	Number   int         `json:"number"`
	State    string      `json:"state"` // a [tuner.State], "diverged" or "interrupted"
	Loss     *float64    `json:"loss"`
	Cost     approx      `json:"cost"`
	Share    approx      `json:"share"`
	Slot     int         `json:"slot"`
	Start    float64     `json:"start"` // in seconds since the first trial started
	End      float64     `json:"end"`
	Values   []any       `json:"values"` // nil where inactive
	Metrics  []approx    `json:"metrics"`
	Curve    [][2]approx `json:"curve,omitempty"`
	Error    string      `json:"error,omitempty"`
	Added    bool        `json:"added,omitempty"`
	Eligible bool        `json:"eligible,omitempty"`
	Drawn    bool        `json:"drawn,omitempty"`
}

// An approx is a number for a chart or a table: it is written to seven digits, and as null unless it is finite.
type approx float64

func (a approx) MarshalJSON() ([]byte, error) {
	if !finite(float64(a)) {
		return []byte("null"), nil
	}
	return strconv.AppendFloat(nil, float64(a), 'g', 7, 64), nil
}

// cell returns a parameter's value as the page holds it: a number if JavaScript can hold it, else text.
func cell(value any) any {
	switch v := value.(type) {
	case float64:
		return approx(v)
	case int:
		if int(float64(v)) == v {
			return v
		}
	}
	return searchspace.Format(value)
}

func newTable(result *tuner.Result, l *landscape) table {
	t := table{Parameters: columns(result, l), Metrics: metricNames(result), Trials: make([]row, len(result.Trials))}
	index := map[string]int{}
	for i, c := range t.Parameters {
		index[c.Name] = i
	}
	var first time.Time
	failures := 0
	for _, trial := range result.Trials {
		if !trial.Added && (first.IsZero() || trial.Started.Before(first)) {
			first = trial.Started
		}
		if trial.Error != "" {
			failures++
		}
	}
	since := func(moment time.Time) float64 { return max(moment.Sub(first).Round(time.Microsecond).Seconds(), 0) }
	drawn := sampleTrials(result)

	for i, trial := range result.Trials {
		r := row{
			Number: trial.Number, State: string(trial.State), Cost: approx(trial.Cost), Share: approx(trial.Share), Slot: trial.Slot,
			Start: since(trial.Started), End: since(trial.Finished), Values: make([]any, len(t.Parameters)),
			Error: text.Abridge(trial.Error, max(errorBytes/max(failures, 1), leastError)),
			Added: trial.Added, Eligible: trial.Eligible, Drawn: drawn[trial.Number],
		}
		switch {
		case diverged(trial):
			r.State = "diverged"
		case trial.Interrupted:
			r.State, r.End = "interrupted", r.Start
		case trial.State == tuner.Running:
			r.End = since(time.Now())
		}
		if finite(trial.Loss) {
			r.Loss = &trial.Loss
		}
		for name, value := range trial.Params.All() {
			r.Values[index[name]] = cell(value)
		}
		r.Metrics = each(t.Metrics, func(name string) approx {
			if value, ok := trial.Metric(name); ok {
				return approx(value)
			}
			return approx(math.NaN())
		})
		if r.Drawn {
			r.Curve = each(thin(trial.Reports, curvePoints), func(p tuner.Report) [2]approx { return [2]approx{approx(p.Step), approx(p.Loss)} })
		}
		t.Trials[i] = r
	}
	return t
}

// columns lists the tuned parameters, and then any other that a trial has.
func columns(result *tuner.Result, l *landscape) []column {
	var factors []*factor
	var roles map[string]string
	if result.Space != nil {
		factors, roles = factorsOf(result.Space), role.Of(result.Space.Definitions())
	}
	if l != nil {
		factors = l.factors
	}
	seen := map[string]bool{}
	columns := each(factors, func(f *factor) column {
		seen[f.Name] = true
		c := column{Name: f.Name, Tuned: true, Levels: each(f.Values, cell), Min: approx(f.Min), Max: approx(f.Max),
			Log: f.Log, Zero: f.Zero, Role: roles[f.Name], Whole: f.Type == searchspace.TypeInt, Share: f.share}
		if len(f.effect) > 0 {
			c.Effect = &effect{}
			for _, s := range f.effect {
				c.Effect.Values = append(c.Effect.Values, cell(s.value))
				c.Effect.add(s.Estimate)
			}
		}
		return c
	})
	for _, trial := range result.Trials {
		for name := range trial.Params.All() {
			if !seen[name] {
				seen[name] = true
				columns = append(columns, column{Name: name})
			}
		}
	}
	return columns
}

// metricNames lists the extra metrics, those with bounds first.
func metricNames(result *tuner.Result) []string {
	others := map[string]bool{}
	for _, trial := range result.Trials {
		for name := range trial.Metrics {
			if _, bounded := result.Config.Bounds[name]; !bounded {
				others[name] = true
			}
		}
	}
	names := append([]string{}, slices.Sorted(maps.Keys(result.Config.Bounds))...)
	return append(names, slices.Sorted(maps.Keys(others))[:min(len(others), maxMetrics)]...)
}

// sampleTrials returns the numbers of the trials that crowded charts show.
func sampleTrials(result *tuner.Result) map[int]bool {
	drawn := map[int]bool{}
	best := byMerit(result)
	for _, trial := range best[:min(len(best), bestDrawn)] {
		drawn[trial.Number] = true
	}
	rest := slices.DeleteFunc(slices.Clone(result.Trials), func(trial tuner.Trial) bool { return drawn[trial.Number] })
	for _, trial := range thin(rest, maxDrawn-len(drawn)) {
		drawn[trial.Number] = true
	}
	return drawn
}

// thin returns at most n ≥ 2 items, evenly spaced, with the first and the last.
func thin[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	kept := make([]T, n)
	for i := range kept {
		kept[i] = items[i*(len(items)-1)/(n-1)]
	}
	return kept
}
