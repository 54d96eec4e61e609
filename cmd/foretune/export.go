package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foretune/foretune/cmd/foretune/internal/optuna"
	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

func exportCommand() *cobra.Command {
	var output string
	cmd := studyCommand("export STUDY", "Write the study as an Optuna journal",
		"Write the study as a journal that Optuna can open, analyse and go on with.",
		func(cmd *cobra.Command, path string) error {
			result, err := readResult(path)
			if err != nil {
				return err
			}
			var journal bytes.Buffer
			if err := optuna.Write(&journal, strings.TrimSuffix(filepath.Base(result.Config.Dir), ".foretune"), result); err != nil {
				return err
			}
			return save(cmd, output, journal.Bytes(), "") // not even an earlier export, to which Optuna may have added
		})
	cmd.Flags().StringVarP(&output, "output", "o", "-", "a new `FILE` to write, or - for standard output")
	return cmd
}

// optunaTrials reads a study in an Optuna journal or database. A path that ends in #NAME picks one of several.
func optunaTrials(path string, space *searchspace.Space, metric tuner.Metric) ([]tuner.Trial, error) {
	var name string
	journal, err := os.Open(path)
	for at := len(path); errors.Is(err, fs.ErrNotExist) && strings.Contains(path[:at], "#"); { // folders and names may hold a # too
		at = strings.LastIndex(path[:at], "#")
		if named, namedErr := os.Open(path[:at]); namedErr == nil {
			journal, name, err = named, path[at+1:], nil
		}
	}
	if err != nil {
		return nil, err
	}
	defer journal.Close()
	var trials []tuner.Trial
	lines := bufio.NewReader(journal)
	if header, _ := lines.Peek(len(optuna.SQLiteHeader)); string(header) == optuna.SQLiteHeader {
		trials, err = optuna.ReadSQLite(journal.Name(), name, metric)
	} else {
		trials, err = optuna.Read(lines, name, metric)
	}
	if err != nil {
		return nil, err
	}
	if len(trials) == 0 {
		return nil, errors.New("it has no finished trial; remove it from the list")
	}
	return trials, compareNames(trials, space)
}

// compareNames warns of parameters that only the trials have, since one is probably misspelt. The study's notes name those that only the space has.
func compareNames(trials []tuner.Trial, space *searchspace.Space) error {
	theirs := map[string]bool{}
	for _, trial := range trials {
		for name := range trial.Params.All() {
			theirs[name] = true
		}
	}
	var missing []string
	for _, axis := range space.Axes() {
		if !theirs[axis.Name] {
			missing = append(missing, axis.Name)
		}
	}
	for _, d := range space.Definitions() {
		delete(theirs, d.Name)
	}
	extra := slices.Sorted(maps.Keys(theirs))
	if len(missing) == len(space.Axes()) {
		return fmt.Errorf("its trials have the parameters %q, and this study %q; use the same names", extra, missing)
	}
	if len(extra) > 0 {
		slog.Warn(fmt.Sprintf("the Optuna study's parameters %q are not in this study, and are ignored", extra))
	}
	return nil
}
