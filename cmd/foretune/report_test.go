package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/foretune/foretune/cmd/foretune/internal/studyfile"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/tuner"
)

const bowlStudy = `
budget: {trials: 12}
parameters: {x: {type: float, min: 0, max: 1}}
`

// inFinishedStudy moves to a new folder, in which bowl.yaml has run. Its best x is 0.8.
func inFinishedStudy(t *testing.T) {
	t.Chdir(t.TempDir())
	file := savedStudy(t, "bowl.yaml", bowlStudy)
	train := sdk.Func(func(_ context.Context, _ *sdk.Trial, p map[string]any) (float64, error) {
		x := p["x"].(float64)
		return (x - 0.8) * (x - 0.8), nil
	})
	if _, err := tuner.Run(t.Context(), file.Space, train, file.Config); err != nil {
		t.Fatal(err)
	}
}

func savedStudy(t *testing.T, path, content string) *studyfile.File {
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	file, err := studyfile.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func executeHere(ctx context.Context, stdout io.Writer, args ...string) error {
	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	return root.ExecuteContext(ctx)
}

func TestReportAndExportDestroyNothing(t *testing.T) {
	inFinishedStudy(t)
	journals, _ := filepath.Glob(filepath.Join("bowl.foretune", "journal*"))
	for _, c := range []struct {
		subcommand, output, want string // with no want, it is refused
	}{
		{"report", "page.html", "best of 12 trials"},
		{"report", "page.html", "best of 12 trials"},
		{"export", "optuna.log", `"study_name":"bowl"`},
		{"export", "optuna.log", ""},
		{"report", "optuna.log", ""},
		{"report", "bowl.yaml", ""},
		{"export", "bowl.yaml", ""},
		{"report", journals[0], ""},
		{"export", journals[0], ""},
	} {
		before, _ := os.ReadFile(c.output)
		err := executeHere(t.Context(), io.Discard, c.subcommand, "bowl.yaml", "-o", c.output)
		after, _ := os.ReadFile(c.output)
		if c.want != "" && (err != nil || !strings.Contains(string(after), c.want)) {
			t.Errorf("%v: wrote %d bytes: %v", c, len(after), err)
		}
		if c.want == "" && (err == nil || !strings.Contains(err.Error(), "already exists") || string(after) != string(before)) {
			t.Errorf("%v was not refused: %v", c, err)
		}
	}
}

func TestAnOptunaJournalSeedsAStudy(t *testing.T) {
	inFinishedStudy(t)
	var journal strings.Builder
	if err := executeHere(t.Context(), &journal, "export", "bowl.yaml"); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("run#1.log", []byte(journal.String()), 0o666); err != nil {
		t.Fatal(err)
	}

	for content, want := range map[string]string{
		bowlStudy + `start_from: ["run#1.log#plate"]`:                                         `no study named "plate"`,
		bowlStudy + `start_from: ["run#2.log"]`:                                               "run#2.log",
		bowlStudy + "start_from: [\"run#1.log\"]\nmetric: {name: loss, goal: maximize}":       "opposite goal",
		strings.Replace(bowlStudy, "{x:", "{learning_rate:", 1) + `start_from: ["run#1.log"]`: "use the same names",
	} {
		if _, err := priorTrials(savedStudy(t, "next.yaml", content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}

	file := savedStudy(t, "next.yaml", bowlStudy+`start_from: ["run#1.log#bowl"]`)
	var err error
	if file.Config.Prior, err = priorTrials(file); err != nil {
		t.Fatal(err)
	}
	study, err := tuner.Open(file.Space, file.Config)
	if err != nil {
		t.Fatal(err)
	}
	defer study.Close()
	trial, err := study.Ask()
	if err != nil {
		t.Fatal(err)
	}
	if x, _ := trial.Params.Value("x"); x.(float64) < 0.7 || x.(float64) > 0.9 {
		t.Errorf("the first trial has x = %v, far from what the journal shows to be best", x)
	}
}

func TestDashboardServesUntilItIsStopped(t *testing.T) {
	inFinishedStudy(t)
	savedStudy(t, "bowl.yaml", strings.Replace(bowlStudy, "max: 1", "max: 0.7", 1))
	ctx, stop := context.WithCancel(t.Context())
	printed, stdout := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- executeHere(ctx, stdout, "dashboard", "bowl.yaml", "--listen", "127.0.0.1:0", "--allow-host", "gpu-box")
		stdout.Close()
	}()
	url, _ := bufio.NewReader(printed).ReadString('\n')

	for host, want := range map[string]string{"": "best of 12 trials", "gpu-box": "best of 12 trials", "other.example": "does not answer"} {
		request, _ := http.NewRequest(http.MethodGet, strings.TrimSpace(url), nil)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		page, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if !strings.Contains(string(page), want) {
			t.Errorf("host %q: got %.100q", host, page)
		}
	}
	response, err := http.Get(strings.TrimSpace(url) + "?format=json")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var shown struct{ Best struct{ Number int } }
	if err := json.NewDecoder(response.Body).Decode(&shown); err != nil {
		t.Fatal(err)
	}
	asRun, _ := tuner.Read("bowl.foretune")
	if today, _ := readResult("bowl.yaml"); shown.Best.Number != today.Best.Number || shown.Best.Number == asRun.Best.Number {
		t.Errorf("it shows trial %d; the best is %d in the file's space, and was %d", shown.Best.Number, today.Best.Number, asRun.Best.Number)
	}
	stop()
	if err := <-done; err != nil {
		t.Error(err)
	}
	if address := dashboardCommand().Flag("listen").DefValue; !strings.HasPrefix(address, "127.0.0.1:") {
		t.Errorf("by default it listens on %s", address)
	}
}
