package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/foretune/foretune/cmd/foretune/internal/studyfile"
)

const workerStudy = `
seed: 1
version: v1
parallel: 2
budget: {trials: 5}
metric: {name: error, goal: minimize}
bounds: {latency: {max: 10}}
parameters: {x: {type: float, min: 0, max: 1}}
trainer: {command: [train, "${x}"], env: {DATA: cats}, gpus: [0, 1]}
temporal: {lost_after: 30s}
`

// editedWorkerStudy loads workerStudy, with one edit, from a folder of its own.
func editedWorkerStudy(t *testing.T, old, replacement string) *studyfile.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "study.yaml")
	if err := os.WriteFile(path, []byte(strings.Replace(workerStudy, old, replacement, 1)), 0o666); err != nil {
		t.Fatal(err)
	}
	file, err := studyfile.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestWorkersMatchOnWhatAResultMeans(t *testing.T) {
	identity := func(old, replacement string) string {
		config, err := temporalConfig(editedWorkerStudy(t, old, replacement))
		if err != nil {
			t.Fatal(err)
		}
		return config.Study + config.Version
	}
	original := identity("", "")
	for _, edit := range []struct {
		old, replacement string
		matches          bool
	}{
		{"parallel: 2", "parallel: 32", true},
		{"trials: 5", "trials: 50", true},
		{"gpus: [0, 1]", "gpus: [3], grace: 1m", true},
		{"max: 10", "max: 20", true},
		{"seed: 1", "seed: 2", false},
		{"v1", "v2", false},
		{"name: error", "name: regret", false},
		{"latency", "memory", false},
		{"trials: 5", "cost: 5", false},
		{"[train,", "[other,", false},
		{"cats", "dogs", false},
	} {
		if matches := identity(edit.old, edit.replacement) == original; matches != edit.matches {
			t.Errorf("after %q became %q, the files match: %v", edit.old, edit.replacement, matches)
		}
	}
}

func TestWorkerRefusesABadFile(t *testing.T) {
	for want, file := range map[string]*studyfile.File{
		"add temporal:":       editedWorkerStudy(t, "temporal:", "#"),
		"has no trainer":      editedWorkerStudy(t, "trainer:", "#"),
		"trainer.gpus, not 2": editedWorkerStudy(t, "", ""),
	} {
		if err := work(t.Context(), file, 3); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v; want it to say %q", err, want)
		}
	}
}
