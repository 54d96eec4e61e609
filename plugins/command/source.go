package command

import (
	"cmp"
	_ "embed" // for the hook
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/foretune/foretune/plugins/command/internal/metricfile"
	"github.com/foretune/foretune/plugins/command/internal/metricline"
	"github.com/foretune/foretune/sdk"
)

// In a trial's folder, metricsFile is $FORETUNE_METRICS. hookFolder holds the hook, and what that has copied from a tracker.
const metricsFile, hookFolder = "foretune-metrics.jsonl", ".foretune-hook"

//go:embed sitecustomize.py
var hook []byte

// ownMacro is a macro that differs for every trial, with no wildcard beside it by which trial 1 would match trial 10.
var ownMacro = regexp.MustCompile(`(^|[^*?])\$\{trial(_dir|_seed)?\}($|[^*?])|\$\{trial_dir\}`)

// setSource reads the settings that say where the loss is.
func (t *Trainer) setSource() (err error) {
	switch from := t.config.From; {
	case t.config.Pattern != "" && from != "":
		return errors.New("a pattern finds the loss in printed text, and from in a file; keep one of them")
	case t.config.Pattern != "":
		t.pattern, err = metricline.Compile(t.config.Pattern)
	case from == "wandb" || from == "mlflow" || from == "" && t.config.Sweep:
		t.tracker = cmp.Or(from, "wandb")
	case from != "":
		if t.from, err = parseTemplate(filepath.ToSlash(from), false); err != nil {
			return fmt.Errorf("the metrics file %q: %w", from, err)
		}
		if t.config.Parallel {
			return t.refuseSharing()
		}
	}
	return err
}

// shares reports whether every trial's metrics file has the same pattern.
func (t *Trainer) shares() bool {
	return t.from != nil && !ownMacro.MatchString(path.Clean(filepath.ToSlash(t.config.From)))
}

func (t *Trainer) refuseSharing() error {
	if !t.shares() {
		return nil
	}
	return fmt.Errorf("trials that run at once would read each other's values from %q; "+
		"have the program write into ${trial_dir}, or a folder named by ${trial}, and put that macro in the path", t.config.From)
}

// source returns the pattern of the files that the configuration names for a trial, if it names any.
func (t *Trainer) source(trial *sdk.Trial) (pattern string, named bool, _ error) {
	e := expansion{trial: trial, params: t.params(trial)}
	if t.tracker != "" {
		return metricfile.Escape(e.path(filepath.Join(hookFolder, t.tracker+".jsonl"))), true, e.err
	}
	for i, part := range t.from {
		if i%2 == 1 {
			text, active := e.fill(template{"", part, ""}, e.params.spell)
			if !active {
				return "", false, fmt.Errorf("the metrics file %q names ${%s}, which is inactive in trial %d; use ${trial_dir}", t.config.From, part, trial.Number)
			}
			part = metricfile.Escape(text)
		}
		pattern += part
	}
	if !metricfile.Valid(pattern) {
		return "", false, fmt.Errorf(`the metrics file %q has a bracket or a brace that is not closed; write \[ or \{ for the character itself`, t.config.From)
	}
	return pattern, t.from != nil, e.err
}

// prepareSources empties the files that only this run may write, and adds the variables that lead the program to them.
// Under srun, the hook also gives the terminal a size.
func (t *Trainer) prepareSources(dir string, env map[string]string, srun bool) error {
	folder := filepath.Join(dir, hookFolder)
	env["FORETUNE_METRICS"] = filepath.Join(dir, metricsFile)
	if err := os.RemoveAll(filepath.Join(dir, metricsFile)); err != nil || t.tracker == "" && !srun {
		return err
	}
	path, set := env["PYTHONPATH"]
	if !set {
		path = os.Getenv("PYTHONPATH")
	}
	env["FORETUNE_TRACKER"], env["PYTHONPATH"] = t.tracker, strings.TrimSuffix(folder+string(os.PathListSeparator)+path, string(os.PathListSeparator))
	if err := errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o777)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "sitecustomize.py"), hook, 0o666)
}

var numbered = regexp.MustCompile(`[^/]*\d[^/]*/`)

// suggestSources returns the settings that would read the metrics files which a run wrote.
func (t *Trainer) suggestSources(dir string, from, to time.Time) (settings []string) {
	here, _ := filepath.Abs(t.config.Dir)
	for i, root := range []string{dir, here} {
		for _, path := range metricfile.Written(root, from, to) {
			relative, _ := filepath.Rel(root, path)
			if strings.Contains(filepath.Base(path), "tfevents") {
				relative = filepath.Join(filepath.Dir(relative), "*tfevents*")
			}
			pattern := []string{"${trial_dir}/", ""}[i] + numbered.ReplaceAllString(filepath.ToSlash(relative), "*/")
			setting := fmt.Sprintf("from: %q", pattern)
			if !slices.Contains(settings, setting) && relative != metricsFile && pattern != t.config.From && (i == 0 || !strings.HasPrefix(path, filepath.Dir(dir))) {
				settings = append(settings, setting)
			}
		}
	}
	return settings
}
