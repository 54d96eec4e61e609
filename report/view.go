package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

// A view is everything that the page's script draws.
type view struct {
	Version string `json:"version,omitempty"` // on a dashboard, it changes whenever anything else does
	Problem string `json:"problem,omitempty"` // why a dashboard could not read its study

	Name     string            `json:"name"`
	Metric   string            `json:"metric"`
	Maximize bool              `json:"maximize"`
	Answers  map[string]string `json:"answers"`
	Status   string            `json:"status"`
	Best     *winner           `json:"best"`
	Budget   []meter           `json:"budget"`

	Cautions  []string           `json:"cautions,omitempty"`
	Advice    []string           `json:"advice,omitempty"`
	Contours  []contour          `json:"contours,omitempty"`
	Unit      unit               `json:"unit"`
	Forecasts map[unit]*forecast `json:"forecasts"`

	table
}

// A winner is the best trial, with its values exact.
type winner struct {
	Number int         `json:"number"`
	Loss   string      `json:"loss"`
	Values [][2]string `json:"values,omitempty"`
	JSON   string      `json:"json"`
	Flags  string      `json:"flags"`
	Note   string      `json:"note"`
}

// A meter is the use of one resource.
type meter struct {
	Name  string  `json:"name"`
	Text  string  `json:"text"`
	Share *approx `json:"share"` // nil if it has no limit
}

func newView(result *tuner.Result, a *analysis) *view {
	name := "study"
	if dir := result.Config.Dir; dir != "" {
		name = strings.TrimSuffix(filepath.Base(dir), ".foretune")
	}
	return &view{
		Name:      name,
		Metric:    cmp.Or(result.Config.Metric.Name, "loss"),
		Maximize:  sign(result) < 0,
		Answers:   a.answers(result),
		Status:    status(result),
		Best:      newWinner(result, a.landscape),
		Budget:    meters(result),
		Cautions:  Cautions(result),
		Advice:    a.Advice,
		Contours:  a.contours,
		Unit:      budgetUnit(result),
		Forecasts: a.forecasts,
		table:     newTable(result, a.landscape),
	}
}

func status(result *tuner.Result) string {
	switch {
	case result.Reason != "":
		return "The study ended because " + string(result.Reason) + "."
	case result.Live:
		return "The study is running."
	}
	return "The study has not begun."
}

func newWinner(result *tuner.Result, l *landscape) *winner {
	best := result.Best
	if best == nil {
		return nil
	}
	w := &winner{Number: best.Number, Loss: text.Number(best.Loss, 6)}
	var flags, notes []string
	for name, value := range best.Params.All() {
		w.Values = append(w.Values, [2]string{name, searchspace.Format(value)})
		flags = append(flags, "--"+name+"="+searchspace.Format(value))
	}
	w.Flags = strings.TrimPrefix(text.Command(append([]string{"train"}, flags...)...), "train ")
	var indented bytes.Buffer
	compact, _ := best.Params.MarshalJSON() // every value that Params can hold has a JSON form
	_ = json.Indent(&indented, compact, "", "  ")
	w.JSON = indented.String()

	if gain := Gain(result); gain != "" {
		notes = append(notes, gain)
	}
	if l != nil && l.noisy() {
		notes = append(notes, fmt.Sprintf("Allowing for noise, the model bets on trial %d, and expects %s of it.",
			l.model.Believed.Number, interval(l.model.Expected)))
	}
	// A page gets passed around, so it shows no more of the path than the study's own folder.
	if dir, err := filepath.Rel(filepath.Dir(result.Config.Dir), best.Dir); best.Dir != "" && err == nil {
		notes = append(notes, fmt.Sprintf("The files of trial %d are in %s.", best.Number, dir))
	}
	w.Note = strings.Join(notes, " ")
	return w
}

func meters(result *tuner.Result) []meter {
	number := func(v float64) string { return text.Number(v, 4) }
	seconds := func(v float64) string { return text.Duration(time.Duration(v * float64(time.Second))) }
	use := func(name string, spent, limit float64, write func(float64) string) meter {
		if limit == 0 {
			return meter{Name: name, Text: write(spent)}
		}
		return meter{name, fmt.Sprintf("%s of %s, %s left", write(spent), write(limit), write(max(limit-spent, 0))), new(approx(spent / limit))}
	}
	spent, budget := result.Spent, result.Config.Budget
	return []meter{
		use("Trials", spent.Trials, float64(budget.Trials), number),
		use("Cost", spent.Cost, budget.Cost, number),
		use("Time", spent.Time.Seconds(), budget.Time.Seconds(), seconds),
	}
}
