//go:build integration

package optuna

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

// python runs a script on a journal with the given content, and returns its output and the journal afterwards.
func python(t *testing.T, script string, content []byte) (output, journal []byte) {
	path := filepath.Join(t.TempDir(), "journal.log")
	if err := os.WriteFile(path, content, 0o666); err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "python", filepath.Join("testdata", script), path)
	cmd.Stderr = &log
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	if journal, err = os.ReadFile(path); err != nil {
		t.Fatal(err)
	}
	return output, journal
}

func TestImportFromRealOptuna(t *testing.T) {
	optunaSaw, journal := python(t, "write_journal.py", nil)
	checkRead(t, journal, optunaSaw)
}

func TestImportFromARealDatabase(t *testing.T) {
	path := filepath.Join(t.TempDir(), "my #1 é.db")
	optunaSaw, err := exec.CommandContext(t.Context(), "python", "testdata/write_journal.py", path).Output()
	if err != nil {
		t.Fatal(err)
	}
	got, err := ReadSQLite(path, "main", tuner.Metric{})
	checkTrials(t, got, err, optunaSaw)
	if r := got[2].Reports; len(r) != 2 || !math.IsNaN(r[0].Loss) || r[1].Loss != got[2].Loss || !(got[2].Cost > 0) {
		t.Errorf("the pruned trial is %+v", got[2])
	}
	pair, err := ReadSQLite(path, "pair", tuner.Metric{Name: "accuracy", Goal: tuner.Maximize})
	if err != nil || pair[0].Loss != 0.75 || pair[0].Metrics["size"] != 30 {
		t.Errorf("of two objectives, read %+v, %v", pair, err)
	}
	if err := os.Truncate(path, 5000); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadSQLite(path, "main", tuner.Metric{}); err == nil || !strings.Contains(err.Error(), "cannot be read") {
		t.Errorf("a database that was cut short gives %v", err)
	}
}

func TestExportToRealOptuna(t *testing.T) {
	result := awkwardStudy(t)
	var exported bytes.Buffer
	if err := Write(&exported, "étude", result); err != nil {
		t.Fatal(err)
	}
	output, journal := python(t, "read_journal.py", exported.Bytes())
	var seen struct {
		Name, Direction string
		Metric          []string
		Best            int
		Trials          []struct {
			State  string
			Params searchspace.Params
			Value  any
			Steps  map[int]float64
		}
	}
	if err := json.Unmarshal(output, &seen); err != nil {
		t.Fatal(err)
	}
	// Trial 3 scores higher, but breaks its bound, and trial 7 diverged.
	if got, want := fmt.Sprintln(seen.Name, seen.Direction, seen.Metric, seen.Best, len(seen.Trials)), "étude MAXIMIZE [accuracy] 5 8\n"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	for i, want := range []string{
		"COMPLETE 0.5 map[2:0.5]", "COMPLETE 1 map[]", "COMPLETE 0.75 map[]", "FAIL <nil> map[]",
		"PRUNED 0.25 map[1:0.25]", "FAIL <nil> map[]", "COMPLETE 0.1 map[]", "RUNNING <nil> map[]",
	} {
		trial := seen.Trials[i]
		if got := fmt.Sprintf("%s %v %v", trial.State, trial.Value, trial.Steps); got != want {
			t.Errorf("trial %d: got %s, want %s", i, got, want)
		}
		if want := result.Trials[i].Params; !trial.Params.Equal(want) {
			t.Errorf("trial %d: got %v, want %v", i, trial.Params, want)
		}
	}

	trials, err := Read(bytes.NewReader(journal), "", result.Config.Metric)
	if err != nil || len(trials) != 8 || trials[7].Loss != 0.125 {
		t.Errorf("after Optuna went on with the study, read %+v, %v", trials, err)
	}
}

func TestTheManualsPythonRuns(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/optuna.md")
	if err != nil {
		t.Fatal(err)
	}
	var script string
	for _, block := range regexp.MustCompile("(?s)```python\n(.*?)```").FindAllSubmatch(manual, -1) {
		script += string(block[1])
	}
	var exported bytes.Buffer
	result := awkwardStudy(t)
	t.Chdir(t.TempDir())
	if err := errors.Join(Write(&exported, "s", result), os.WriteFile("exported.log", exported.Bytes(), 0o666)); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.CommandContext(t.Context(), "python", "-c", script).CombinedOutput(); err != nil || !strings.Contains(string(output), "'epochs': 10") {
		t.Fatalf("%v\n%s", err, output)
	}
}
