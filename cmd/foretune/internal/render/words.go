// Package render writes a study's results for the command line: as text for people, and as JSON or CSV for programs.
package render

import (
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/foretune/foretune/internal/signpost"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

// Significant digits in text. JSON, CSV and the best configuration are exact.
const (
	lossDigits  = 6
	briefDigits = 4
)

// Loss returns a metric's value as text.
func Loss(v float64) string { return text.Number(v, lossDigits) }

// Brief returns a number that only has to be told from its neighbours.
func Brief(v float64) string { return text.Number(v, briefDigits) }

func briefValue(value any) string {
	if v, ok := value.(float64); ok {
		return Brief(v)
	}
	return searchspace.Format(value)
}

// Params returns a configuration in one short line, with its floats rounded.
func Params(params searchspace.Params) string {
	var words []string
	for name, value := range params.All() {
		words = append(words, name+"="+briefValue(value))
	}
	return strings.Join(words, " ")
}

// Cause returns a failure in one line: what happened, and the last line of any output quoted after it.
func Cause(failure string) string {
	first, rest, _ := strings.Cut(strings.TrimSpace(failure), "\n")
	last := strings.TrimSpace(rest[strings.LastIndexByte(rest, '\n')+1:])
	// A traceback ends with the exception that is the failure, under its full name or its short one.
	if what, _, _ := strings.Cut(first, "; its output ends:"); strings.HasSuffix(what, last) || strings.HasSuffix(last, what) {
		return what
	}
	return first + " " + last
}

// TrialFile says where a file in a trial's folder is, which may be on a worker.
func TrialFile(t *tuner.Trial, name string) string {
	worker, folder := signpost.Follow(t.Dir)
	if worker != "" {
		return path.Join(folder, name) + " on the worker " + worker
	}
	return Path(filepath.Join(folder, name))
}

// Path returns a path relative to the working folder, if it lies inside it.
func Path(path string) string {
	here, _ := os.Getwd()
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// Budget returns its limits in words, such as "40 trials or 8h00m".
func Budget(b tuner.Budget) string {
	var limits []string
	if b.Trials > 0 {
		limits = append(limits, text.Count(b.Trials, "trial"))
	}
	if b.Cost > 0 {
		limits = append(limits, "a cost of "+Brief(b.Cost))
	}
	if b.Time > 0 {
		limits = append(limits, text.Duration(b.Time))
	}
	return strings.Join(limits, " or ")
}

// Spent returns what has been used of a budget, such as "12/40 trials, 7m05s".
func Spent(spent tuner.Spent, b tuner.Budget) string {
	var parts []string
	if b.Trials > 0 {
		parts = append(parts, fmt.Sprintf("%.10g/%s", math.Round(spent.Trials*10)/10, text.Count(b.Trials, "trial")))
	}
	if b.Cost > 0 {
		parts = append(parts, "cost "+Brief(spent.Cost)+"/"+Brief(b.Cost))
	}
	elapsed := text.Duration(spent.Time.Truncate(100 * time.Millisecond))
	if b.Time > 0 {
		elapsed += "/" + text.Duration(b.Time)
	}
	return strings.Join(append(parts, elapsed), ", ")
}

// Status returns one line on a study's progress, and the share of its scarcest budget that is spent.
func Status(r *tuner.Result) (line string, share float64) {
	b := r.Config.Budget
	for _, part := range [][2]float64{{r.Spent.Trials, float64(b.Trials)}, {r.Spent.Cost, b.Cost}, {r.Spent.Time.Seconds(), b.Time.Seconds()}} {
		if part[1] > 0 {
			share = max(share, min(part[0]/part[1], 1))
		}
	}
	if line = Spent(r.Spent, b); r.Best != nil {
		line += fmt.Sprintf("; best %s %s (trial %d)", r.Config.Metric.Name, Loss(r.Best.Loss), r.Best.Number)
	}
	return text.Printable(line), share
}

// JSON writes v as one line.
func JSON(w io.Writer, v any) error {
	line, err := text.JSON(v)
	if err == nil {
		_, err = fmt.Fprintln(w, line)
	}
	return err
}

// linef writes one line, which no argument can break or turn into a terminal's codes.
func linef(b *strings.Builder, format string, args ...any) {
	b.WriteString(text.Printable(fmt.Sprintf(format, args...)) + "\n")
}
