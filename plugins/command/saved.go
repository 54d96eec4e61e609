package command

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/foretune/foretune/internal/process"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/plugins/command/internal/metricfile"
	"github.com/foretune/foretune/plugins/command/internal/series"
	"github.com/foretune/foretune/sdk"
)

// errNotSaved means that only training again can give the loss.
var errNotSaved = errors.New("the run's output is not saved")

// reread reads a saved run under today's settings. It tells the trial nothing unless that works.
func (t *Trainer) reread(trial *sdk.Trial, run *savedRun) (float64, error) {
	log, err := os.Open(filepath.Join(trial.Dir, process.LogName))
	if err != nil {
		return 0, errNotSaved
	}
	defer log.Close()
	// A file that all trials share may begin with other runs' rows, which only the last value is safe from.
	if t.shares() && trial.Summary != "" && trial.Summary != "last" {
		return 0, errNotSaved
	}
	r, err := t.newReading(trial, memo{Settings: t.settings(trial), Unread: run}, false, nil)
	if err != nil {
		return 0, err
	}
	if r.named != nil {
		until := time.Now()
		if t.shares() {
			until = run.End
		}
		r.named.files.Skip(func(path string) bool { return !metricfile.WrittenBetween(path, run.Begun, until) })
	}
	if n, _ := io.Copy(r.stream(0), io.NewSectionReader(log, run.From, run.To-run.From)); n != run.To-run.From {
		return 0, errNotSaved // the log grew so long that its middle was cut
	}
	result, err := r.close(true)
	switch {
	case err != nil && t.tracker != "" && r.sources()[0].Empty():
		return 0, errNotSaved
	case errors.Is(err, series.ErrUnclear):
		return 0, err
	}
	trial.Started(time.Now().Add(-run.Took))
	r.learn(result)
	return result.Loss, errors.Join(err, r.deliver(result))
}

// unreadable returns the error of a saved run, with all that the user can do about it.
func (t *Trainer) unreadable(trial *sdk.Trial, run *savedRun, cause error) error {
	var advice strings.Builder
	if dir, err := filepath.Abs(trial.Dir); err == nil {
		if settings := t.suggestSources(dir, run.Begun, run.End); len(settings) > 0 {
			advice.WriteString("\nThe trial wrote these metrics files; to read one, add under metric:\n  " + strings.Join(settings, "\n  "))
		}
	}
	fmt.Fprintf(&advice, "\nIts output is saved in %s. Change the setting and run again: that is read, and not trained again.", filepath.Join(trial.Dir, process.LogName))
	return fmt.Errorf("%w: %w%s", sdk.ErrUnreadable, cause, &advice)
}

// setAside moves what an earlier run left, but for its log, out of a trial's folder: its checkpoints would say that there is nothing left to train.
func setAside(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	aside, err := os.MkdirTemp(filepath.Dir(dir), filepath.Base(dir)+"-unread-")
	for _, entry := range entries {
		if err == nil && entry.Name() != process.LogName {
			err = os.Rename(filepath.Join(dir, entry.Name()), filepath.Join(aside, entry.Name()))
		}
	}
	return err
}

// Describe says what a trial would give whose output is in a file. That may also be a metrics file, or a folder of them.
// Of the trial it uses Steps, Summary, Maximize and Params.
func (t *Trainer) Describe(path string, trial *sdk.Trial) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	config := t.config
	config.From, config.Sweep = "", false
	reader, err := New(config)
	if err != nil {
		return "", err
	}
	quiet := &sdk.Trial{Params: trial.Params, Steps: trial.Steps, Summary: trial.Summary, Maximize: trial.Maximize}
	r, err := reader.newReading(quiet, memo{}, false, nil)
	if err != nil {
		return "", err
	}
	named, _ := filepath.Match(filepath.Base(t.config.From), filepath.Base(path))
	if info.IsDir() || metricfile.Is(path) || named && t.from != nil && filepath.Base(path) != process.LogName {
		r.own.files = metricfile.Follow(metricfile.Escape(path), "")
	} else if err := copyFile(r.stream(0), path); err != nil {
		return "", err
	}
	result, err := r.close(true)
	if err == nil {
		err = r.deliver(result)
	}
	if err != nil {
		return "", err
	}
	return r.describe(result), nil
}

func copyFile(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

func (r *reading) describe(result series.Result) string {
	const shown = 10 // steps at each end
	var out strings.Builder
	fmt.Fprintf(&out, "The %s would be %v, from this series:\n%s\n", r.config.Metric, result.Loss, result.Series)
	curve := map[int]float64{}
	if result.Curve != nil {
		for _, p := range result.Curve.Points {
			curve[p.Step] = p.Value
		}
	}
	steps := slices.Sorted(maps.Keys(curve))
	fmt.Fprintf(&out, "Its curve has %s.\n", text.Count(len(steps), "step"))
	for i, step := range steps {
		if i < shown || i >= len(steps)-shown {
			fmt.Fprintf(&out, "  step %-6d %v\n", step, curve[step])
		} else if i == shown {
			out.WriteString("  …\n")
		}
	}
	if full := r.trial.Steps; full > 0 && (len(steps) == 0 || steps[len(steps)-1] != full) {
		fmt.Fprintf(&out, "It does not end at step %d, which the study says that a full run does.\n", full)
	}
	if r.cost >= 0 {
		fmt.Fprintf(&out, "Its cost would be %v.\n", r.cost)
	}
	if len(r.metrics) > 0 {
		out.WriteString("Other metrics:\n")
	}
	for _, name := range slices.Sorted(maps.Keys(r.metrics)) {
		fmt.Fprintf(&out, "  %s: %v\n", name, r.metrics[name])
	}
	return out.String()
}
