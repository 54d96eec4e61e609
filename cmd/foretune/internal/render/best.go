package render

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/foretune/foretune/report"
	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

// A Summary says how a study stands. Only Result is required.
type Summary struct {
	Result   *tuner.Result
	Command  string       // the shell command that trains the best trial
	Model    *tuner.Model // names the trial that the model believes in
	Findings report.Findings
	Forecast *Forecast
}

// Text writes the summary for people.
func (s Summary) Text(w io.Writer) error {
	var b strings.Builder
	for _, caution := range report.Cautions(s.Result) {
		linef(&b, "%s", caution)
		linef(&b, "")
	}
	s.status(&b)
	if best := s.Result.Best; best != nil {
		s.best(&b, best)
	}
	if gain := report.Gain(s.Result); gain != "" {
		linef(&b, "")
		linef(&b, "%s", gain)
	}
	if believed := s.believed(); believed != nil && believed.Number != s.Result.Best.Number {
		linef(&b, "")
		linef(&b, "Allowing for noise, the model prefers trial %d. It gave %s; expect %s.",
			believed.Number, Loss(believed.Loss), interval(s.Model.Expected))
		configuration(&b, believed.Params)
	}
	s.findings(&b)
	if s.Forecast != nil {
		linef(&b, "")
		linef(&b, "%s", s.Forecast)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (s Summary) believed() *tuner.Trial {
	if s.Model == nil {
		return nil
	}
	return s.Model.Believed
}

func (s Summary) status(b *strings.Builder) {
	r := s.Result
	if r.Reason == "" {
		linef(b, "The study is running.")
	} else if r.Reason == tuner.ReasonFailures && slices.ContainsFunc(r.Trials, func(t tuner.Trial) bool { return t.Interrupted && t.Error != "" }) {
		linef(b, "The study ended: a trial's loss could not be read.")
	} else {
		linef(b, "The study ended: %s.", r.Reason)
	}
	counts := map[tuner.State]int{}
	for _, t := range r.Trials {
		counts[t.State]++
	}
	tally := []string{fmt.Sprintf("%d complete", counts[tuner.Complete])}
	add := func(n int, word string) {
		if n > 0 {
			tally = append(tally, fmt.Sprintf("%d %s", n, word))
		}
	}
	add(counts[tuner.Stopped], "stopped early")
	add(counts[tuner.Failed], "failed")
	add(counts[tuner.Running], "unfinished")
	linef(b, "Spent %s: %s.", Spent(r.Spent, r.Config.Budget), strings.Join(tally, ", "))
}

func (s Summary) best(b *strings.Builder, best *tuner.Trial) {
	scores := s.Result.Config.Metric.Name + " " + Loss(best.Loss)
	for _, name := range slices.Sorted(maps.Keys(s.Result.Config.Bounds)) {
		value, _ := best.Metric(name)
		scores += ", " + name + " " + Loss(value)
	}
	linef(b, "")
	linef(b, "Best: trial %d, %s", best.Number, scores)
	configuration(b, best.Params)
	if best.Dir != "" {
		linef(b, "Folder:  %s", TrialFile(best, ""))
	}
	if s.Command != "" {
		linef(b, "Command: %s", s.Command)
	}
}

func (s Summary) findings(b *strings.Builder) {
	if len(s.Findings.Importance) > 0 {
		const fullBar = 20
		var rows [][2]string
		for _, i := range s.Findings.Importance {
			bar := strings.Repeat("█", int(i.Share*fullBar+0.5))
			rows = append(rows, [2]string{i.Name, strings.TrimRight(fmt.Sprintf("%3.0f%% %s", 100*i.Share, bar), " ")})
		}
		linef(b, "")
		linef(b, "Importance:")
		columns(b, rows)
	}
	if len(s.Findings.Advice) > 0 {
		linef(b, "")
		linef(b, "Advice:")
		for _, advice := range s.Findings.Advice {
			linef(b, "  - %s", advice)
		}
	}
}

func configuration(b *strings.Builder, params searchspace.Params) {
	var rows [][2]string
	for name, value := range params.All() {
		rows = append(rows, [2]string{name, searchspace.Format(value)})
	}
	columns(b, rows)
}

func columns(b *strings.Builder, rows [][2]string) {
	width := 0
	for _, row := range rows {
		width = max(width, utf8.RuneCountInString(row[0]))
	}
	for _, row := range rows {
		linef(b, "  %-*s  %s", min(width, cellWidth), row[0], row[1])
	}
}

// JSON writes the best trial, which must exist, as one object with the findings.
func (s Summary) JSON(w io.Writer) error {
	type believed struct {
		*record
		Expected estimate `json:"expected"`
	}
	out := struct {
		*record
		Command    string             `json:"command,omitempty"`
		Baseline   *record            `json:"baseline,omitempty"`
		Believed   *believed          `json:"believed,omitempty"`
		Importance map[string]float64 `json:"importance"`
		Advice     []string           `json:"advice"`
	}{
		record: recordOf(s.Result, s.Result.Best), Command: s.Command,
		Importance: map[string]float64{}, Advice: append(append([]string{}, report.Cautions(s.Result)...), s.Findings.Advice...),
	}
	if t := s.Result.Baseline; t != nil {
		out.Baseline = recordOf(s.Result, t.Trial)
	}
	if t := s.believed(); t != nil {
		out.Believed = &believed{recordOf(s.Result, t), estimateOf(s.Model.Expected)}
	}
	for _, i := range s.Findings.Importance {
		out.Importance[i.Name] = i.Share
	}
	return JSON(w, out)
}
