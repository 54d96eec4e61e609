package render

import (
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

// cellWidth keeps one long value or failure from pushing the rest of a table out of sight.
const cellWidth = 120

// A record is a trial as programs read it.
type record struct {
	Trial       int                      `json:"trial"`
	State       tuner.State              `json:"state"`
	Params      searchspace.Params       `json:"params"`
	Loss        *journal.Float           `json:"loss"`
	Cost        float64                  `json:"cost"`
	Step        int                      `json:"step,omitempty"`
	Metrics     map[string]journal.Float `json:"metrics,omitempty"`
	Error       string                   `json:"error,omitempty"`
	Dir         string                   `json:"dir,omitempty"`
	Started     time.Time                `json:"started,omitzero"`
	Finished    time.Time                `json:"finished,omitzero"`
	Best        bool                     `json:"best,omitempty"`
	Eligible    bool                     `json:"eligible"`
	Added       bool                     `json:"added,omitempty"`
	Interrupted bool                     `json:"interrupted,omitempty"`
	Outside     bool                     `json:"outside,omitempty"`
}

func recordOf(result *tuner.Result, t *tuner.Trial) *record {
	r := &record{
		Trial: t.Number, State: t.State, Params: t.Params, Cost: t.Cost, Error: t.Error, Dir: t.Dir,
		Started: t.Started, Finished: t.Finished, Metrics: map[string]journal.Float{},
		Best: t == result.Best, Eligible: t.Eligible, Added: t.Added, Interrupted: t.Interrupted, Outside: t.Outside,
	}
	if len(t.Reports) > 0 {
		r.Step = t.Reports[len(t.Reports)-1].Step
	}
	if t.State != tuner.Failed && (t.State != tuner.Running || r.Step > 0) {
		r.Loss = new(journal.Float(t.Loss))
	}
	for name, value := range t.Metrics {
		r.Metrics[name] = journal.Float(value)
	}
	return r
}

// Remark says what a trial's state does not, if anything.
func Remark(t *tuner.Trial) string {
	var remarks []string
	add := func(applies bool, remark string) {
		if applies {
			remarks = append(remarks, remark)
		}
	}
	complete, diverged := t.State == tuner.Complete, math.IsNaN(t.Loss) || math.IsInf(t.Loss, 0)
	add(t.Added, "added")
	add(t.Interrupted, "interrupted")
	add(t.Outside, "outside today's space")
	add(complete && diverged, "diverged")
	add(complete && !diverged && !t.Outside && !t.Eligible, "does not meet the bounds")
	add(t.Error != "", Cause(t.Error))
	return strings.Join(remarks, "; ")
}

// TrialsJSON writes an array with one trial a line.
func TrialsJSON(w io.Writer, result *tuner.Result) error {
	lines := make([]string, len(result.Trials))
	for i := range result.Trials {
		line, err := text.JSON(recordOf(result, &result.Trials[i]))
		if err != nil {
			return err
		}
		lines[i] = line
	}
	_, err := fmt.Fprintf(w, "[%s]\n", strings.Join(lines, ",\n "))
	return err
}

// TrialsTable writes a table for people, with rounded numbers and only the bounded metrics.
func TrialsTable(w io.Writer, result *tuner.Result) error {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	write := func(cells []string) {
		for i, cell := range cells {
			cells[i] = text.Clip(text.Printable(cell), cellWidth)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	metrics, params := slices.Sorted(maps.Keys(result.Config.Bounds)), parameterNames(result)
	write(slices.Concat([]string{"trial", "state", result.Config.Metric.Name, "cost", "step"}, metrics, params, []string{"note"}))
	for i := range result.Trials {
		t := &result.Trials[i]
		r := recordOf(result, t)
		cells := []string{fmt.Sprint(r.Trial), string(r.State), "-", Brief(r.Cost), "-"}
		if r.Loss != nil {
			cells[2] = Loss(t.Loss)
		}
		if r.Step > 0 {
			cells[4] = fmt.Sprint(r.Step)
		}
		bounded := map[string]float64{}
		for _, name := range metrics {
			if value, given := t.Metric(name); given {
				bounded[name] = value
			}
		}
		note := Remark(t)
		if r.Best {
			note = strings.TrimSuffix("best; "+note, "; ")
		}
		write(slices.Concat(cells, named(metrics, bounded, Brief, "-"), named(params, t.Params.Map(), briefValue, "-"), []string{note}))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	var trimmed strings.Builder
	for line := range strings.Lines(b.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	_, err := io.WriteString(w, trimmed.String())
	return err
}

// TrialsCSV writes exact values, and no text that a spreadsheet would run.
func TrialsCSV(w io.Writer, result *tuner.Result) error {
	seen := map[string]float64{}
	for _, t := range result.Trials {
		maps.Copy(seen, t.Metrics)
	}
	params, metrics := parameterNames(result), slices.Sorted(maps.Keys(seen))

	header := []string{"trial", "state", "loss", "cost", "step", "started", "finished", "dir", "error"}
	name := func(prefix string, names []string) {
		for _, name := range names {
			for slices.Contains(header, text.Cell(name)) {
				name = prefix + name
			}
			header = append(header, text.Cell(name))
		}
	}
	name("params.", params)
	name("metrics.", metrics)

	out := csv.NewWriter(w)
	_ = out.Write(header) // an error lasts, and is returned at the end
	for i := range result.Trials {
		t := &result.Trials[i]
		r := recordOf(result, t)
		cells := []string{fmt.Sprint(r.Trial), string(r.State), "", exact(r.Cost), "", stamp(r.Started), stamp(r.Finished), text.Cell(r.Dir), text.Cell(r.Error)}
		if r.Loss != nil {
			cells[2] = exact(t.Loss)
		}
		if r.Step > 0 {
			cells[4] = fmt.Sprint(r.Step)
		}
		_ = out.Write(slices.Concat(cells, named(params, t.Params.Map(), cell, ""), named(metrics, t.Metrics, exact, "")))
	}
	out.Flush()
	return out.Error()
}

func exact(v float64) string { return strings.ToLower(strings.TrimPrefix(fmt.Sprint(v), "+")) }

func cell(value any) string {
	switch value.(type) {
	case int, float64:
		return searchspace.Format(value)
	}
	return text.Cell(searchspace.Format(value))
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}

// named returns a cell for each name.
func named[V any](names []string, values map[string]V, format func(V) string, absent string) []string {
	cells := make([]string, len(names))
	for i, name := range names {
		cells[i] = absent
		if value, ok := values[name]; ok {
			cells[i] = format(value)
		}
	}
	return cells
}

// parameterNames lists today's parameters, then those that only older trials have.
func parameterNames(result *tuner.Result) (names []string) {
	seen := map[string]bool{}
	add := func(name string) {
		if !seen[name] {
			seen[name], names = true, append(names, name)
		}
	}
	for _, d := range result.Space.Definitions() {
		add(d.Name)
	}
	for _, t := range result.Trials {
		for name := range t.Params.All() {
			add(name)
		}
	}
	return names
}
