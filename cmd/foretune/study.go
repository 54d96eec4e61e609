package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/foretune/foretune/cmd/foretune/internal/render"
	"github.com/foretune/foretune/cmd/foretune/internal/studyfile"
	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/tuner"
)

var studyExtensions = []string{"yaml", "yml", "json"}

// loadStudy reads a study file, and tells the user its notes.
func loadStudy(path string) (*studyfile.File, error) {
	if isFolder(path) {
		return nil, fmt.Errorf("%s is a folder; name the study file", path)
	}
	file, err := studyfile.Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no study file %s; to write one: %s", path, text.Command("foretune", "init", path))
	}
	if err != nil {
		return nil, err
	}
	tell(file.Notes)
	return file, nil
}

func tell(notes []string) {
	for _, note := range notes {
		console.Printf("%s", note)
	}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// studyDir returns the folder of the study that path names: its file, or that folder itself.
func studyDir(path string) (string, error) {
	if isFolder(path) {
		return path, nil
	}
	dir := studyfile.Dir(path)
	if file, err := studyfile.Load(path); err == nil {
		dir = file.Config.Dir
	}
	if _, err := os.Stat(path); err != nil && !isFolder(dir) {
		return "", err
	}
	return dir, nil
}

// readResult reads the study that path names. Unless it is running, its file's space and bounds decide which trial is best.
func readResult(path string) (*tuner.Result, error) { return (&reader{path: path}).read() }

// A reader does what [readResult] does, again and again, without repeating its warning.
type reader struct{ path, warned string }

func (r *reader) read() (*tuner.Result, error) {
	path := r.path
	dir, err := studyDir(path)
	if err != nil {
		return nil, err
	}
	if dir == path || journal.Live(dir) {
		return tuner.Read(dir)
	}
	var result *tuner.Result
	file, err := studyfile.Load(path)
	if err == nil {
		result, err = tuner.Preview(file.Space, file.Config)
	}
	switch {
	case err == nil:
		return result, nil
	case errors.Is(err, tuner.ErrNoStudy):
		return nil, fmt.Errorf("%w yet; to start: %s", tuner.ErrNoStudy, text.Command("foretune", "run", path))
	case !isFolder(dir):
		return nil, err
	}
	// No edit of the file hides the results.
	result, readErr := tuner.Read(dir)
	if readErr == nil && r.warned != err.Error() {
		r.warned = err.Error()
		console.Printf("warning: showing the study as it last ran: %v", err)
	}
	return result, readErr
}

// priorTrials reads the studies that a study starts from.
func priorTrials(file *studyfile.File) (prior []tuner.Trial, _ error) {
	for i, path := range file.StartFrom {
		trials, err := trialsAt(path, file)
		if err != nil {
			return nil, fmt.Errorf("start_from %s: %w", render.Path(path), err)
		}
		for _, t := range trials {
			t.Study = strconv.Itoa(i)
			prior = append(prior, t)
		}
	}
	return prior, nil
}

func trialsAt(path string, file *studyfile.File) ([]tuner.Trial, error) {
	ours := file.Config.Metric
	if extension := strings.TrimPrefix(filepath.Ext(path), "."); !isFolder(path) && !slices.Contains(studyExtensions, extension) {
		return optunaTrials(path, file.Space, ours)
	}
	other, err := readResult(path)
	switch {
	case err != nil:
		return nil, err
	case other.Config.Dir == file.Config.Dir:
		return nil, errors.New("that is this study, which resumes by itself; remove it from the list")
	case other.Config.Metric.Name != ours.Name || other.Config.Metric.Goal != ours.Goal:
		return nil, fmt.Errorf("it set out to %s %q, but this study is to %s %q; remove it from the list",
			other.Config.Metric.Goal, other.Config.Metric.Name, ours.Goal, ours.Name)
	}
	return other.Trials, nil
}

// opening holds the flags of the subcommands that write to a study.
type opening struct {
	trials                int
	retune, fresh, anyway bool
}

func (o *opening) addTo(cmd *cobra.Command) {
	cmd.Flags().Var(count(&o.trials), "trials", "a budget of `N` trials in total, over all resumes")
	cmd.Flags().BoolVar(&o.retune, "retune", false, "set the old study aside, and start a new one that learns from it")
	cmd.Flags().BoolVar(&o.fresh, "fresh", false, "set the old study aside, and start a new one")
	cmd.Flags().BoolVar(&o.anyway, "anyway", false, "resume although the metric, the trainer, its script or the version has changed")
	cmd.MarkFlagsMutuallyExclusive("retune", "fresh", "anyway")
}

// load reads a study file, and completes its settings.
func (o *opening) load(path string) (*studyfile.File, error) {
	file, err := loadStudy(path)
	if err != nil {
		return nil, err
	}
	config := &file.Config
	if o.trials > 0 {
		config.Budget.Trials = o.trials
	}
	if config.Budget == (tuner.Budget{}) {
		return nil, fmt.Errorf("%s has no budget; pass --trials 30, or add budget: {trials: 30}", path)
	}
	switch {
	case o.retune:
		config.Resume = tuner.Retune
	case o.fresh:
		config.Resume = tuner.StartFresh
	case o.anyway:
		config.Resume = tuner.ResumeAnyway
	}
	config.Logger = console.Logger(slog.LevelWarn)
	config.Prior, err = priorTrials(file)
	return file, err
}

// openStudy begins or resumes a study, and tells the user what has changed.
func openStudy(cmd *cobra.Command, file *studyfile.File) (*tuner.Study, error) {
	study, err := tuner.Open(file.Space, file.Config)
	if errors.Is(err, tuner.ErrStale) {
		return nil, fmt.Errorf("%w:\n  %s --retune\n  %[2]s --fresh\n  %[2]s --anyway", err, resumeCommand(cmd))
	}
	if err != nil {
		return nil, err
	}
	tell(study.Notes())
	return study, nil
}

// resumeCommand is the command that goes on with what cmd began. It repeats no switch, such as --fresh.
func resumeCommand(cmd *cobra.Command) string {
	args := append(strings.Fields(cmd.CommandPath()), cmd.Flags().Args()...)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.NoOptDefVal == "" {
			args = append(args, "--"+flag.Name, flag.Value.String())
		}
	})
	return text.Command(args...)
}
