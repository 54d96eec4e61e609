package render

import (
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/foretune/foretune/internal/signpost"
	"github.com/foretune/foretune/report"
	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

// example has a trial of each kind, and text that tries to drive a terminal and a spreadsheet.
func example(t *testing.T) *tuner.Result {
	space, err := searchspace.New(searchspace.Float("cost", -1, 1), searchspace.Choice("=kind", "@a", "b\x1b[2J"))
	if err != nil {
		t.Fatal(err)
	}
	params := func(object string) (p searchspace.Params) {
		if err := p.UnmarshalJSON([]byte(object)); err != nil {
			t.Fatal(err)
		}
		return p
	}
	r := &tuner.Result{
		Space: space, Reason: tuner.ReasonInterrupted, Spent: tuner.Spent{Trials: 3.25, Cost: 12, Time: 65 * time.Second},
		Config: tuner.Config{
			Budget: tuner.Budget{Trials: 9, Cost: 50}, Metric: tuner.Metric{Name: "acc"}, Bounds: map[string]tuner.Bound{"size": tuner.AtMost(9)},
		},
		Trials: []tuner.Trial{
			{
				Number: 1, State: tuner.Complete, Params: params(`{"cost":-0.123456789,"=kind":"@a"}`), Loss: -0.5, Cost: 2, Eligible: true,
				Metrics: map[string]float64{"size": 3}, Dir: "/runs/1", Started: time.Unix(0, 0).UTC(), Finished: time.Unix(2, 0).UTC(),
			},
			{Number: 2, State: tuner.Complete, Params: params(`{"old":1000000}`), Loss: math.NaN(), Outside: true},
			{Number: 3, State: tuner.Stopped, Params: params(`{"=kind":"b\u001b[2J"}`), Loss: 7, Reports: []tuner.Report{{Step: 2, Loss: 7}}},
			{Number: 4, State: tuner.Failed, Loss: math.NaN(), Error: "=cmd():\n  first\n  last\u009b"},
			{Number: 5, State: tuner.Running, Loss: math.NaN(), Interrupted: true},
		},
	}
	r.Best = &r.Trials[0]
	return r
}

func want(t *testing.T, write func(io.Writer) error, text string) {
	t.Helper()
	var b strings.Builder
	if err := write(&b); err != nil || b.String() != text[1:] {
		t.Errorf("got %v:\n%s\nwant:%s", err, &b, text)
	}
}

func TestTrials(t *testing.T) {
	r := example(t)
	want(t, func(w io.Writer) error { return TrialsTable(w, r) }, `
trial  state     acc   cost  step  size  cost     =kind     old      note
1      complete  -0.5  2     -     3     -0.1235  @a        -        best
2      complete  nan   0     -     -     -        -         1000000  outside today's space; diverged
3      stopped   7     0     2     -     -        b\x1b[2J  -
4      failed    -     0     -     -     -        -         -        =cmd(): last\u009b
5      running   -     0     -     -     -        -         -        interrupted
`)
	want(t, func(w io.Writer) error { return TrialsCSV(w, r) }, `
trial,state,loss,cost,step,started,finished,dir,error,params.cost,'=kind,old,size
1,complete,-0.5,2,,1970-01-01T00:00:00Z,1970-01-01T00:00:02Z,/runs/1,,-0.123456789,'@a,,3
2,complete,nan,0,,,,,,,,1000000,
3,stopped,7,0,2,,,,,,b\x1b[2J,,
4,failed,,0,,,,,"'=cmd():
  first
  last\u009b",,,,
5,running,,0,,,,,,,,,
`)
	r.Trials = r.Trials[1:]
	want(t, func(w io.Writer) error { return TrialsJSON(w, r) }, `
[{"trial":2,"state":"complete","params":{"old":1000000},"loss":"nan","cost":0,"eligible":false,"outside":true},
 {"trial":3,"state":"stopped","params":{"=kind":"b\u001b[2J"},"loss":7,"cost":0,"step":2,"eligible":false},
 {"trial":4,"state":"failed","params":{},"loss":null,"cost":0,"error":"=cmd():\n  first\n  last\u009b","eligible":false},
 {"trial":5,"state":"running","params":{},"loss":null,"cost":0,"eligible":false,"interrupted":true}]
`)
}

func TestSummary(t *testing.T) {
	r := example(t)
	summary := Summary{
		Result: r, Command: "train -1",
		Model:    &tuner.Model{Believed: &r.Trials[2], Expected: tuner.Estimate{Low: 1, Median: 2, High: 3}},
		Findings: report.Findings{Importance: []report.Importance{{Name: "cost", Share: 1}, {Name: "=kind"}}, Advice: []string{"Widen\nit."}},
		Forecast: &Forecast{r, tuner.Budget{Trials: 1, Time: time.Hour}, tuner.Forecast{Estimate: tuner.Estimate{Low: -3, Median: -2, High: -1}, Gain: 1.5}},
	}
	want(t, summary.Text, `
The study ended: it was interrupted.
Spent 3.3/9 trials, cost 12/50, 1m05s: 2 complete, 1 stopped early, 1 failed, 1 unfinished.

Best: trial 1, acc -0.5, size 3
  cost   -0.123456789
  =kind  @a
Folder:  /runs/1
Command: train -1

Allowing for noise, the model prefers trial 3. It gave 7; expect 2 (80% interval: 1 to 3).
  =kind  b\x1b[2J

Importance:
  cost   100% ████████████████████
  =kind    0%

Advice:
  - Widen\nit.

With 1 trial or 1h00m more, expect a best acc of -2 (80% interval: -3 to -1); it is now -0.5.
`)
	want(t, summary.Forecast.JSON, "\n"+`{"low":-3,"median":-2,"high":-1,"gain":1.5,"best":-0.5}`+"\n")

	var b strings.Builder
	const end = `"step":2,"eligible":false,"expected":{"low":1,"median":2,"high":3}},"importance":{"=kind":0,"cost":1},"advice":["Widen\nit."]}`
	if err := summary.JSON(&b); err != nil || !strings.HasPrefix(b.String(), `{"trial":1,`) || !strings.HasSuffix(b.String(), end+"\n") {
		t.Errorf("got %s, %v", &b, err)
	}
}

func TestACauseIsGivenOnce(t *testing.T) {
	for failure, want := range map[string]string{
		"ValueError: boom; its output ends:\n  Traceback\n  ValueError: boom":        "ValueError: boom",
		"OutOfMemoryError: 2 GiB; its output ends:\n  torch.OutOfMemoryError: 2 GiB": "OutOfMemoryError: 2 GiB",
		"python: exit status 1; its output ends:\n  Traceback\n  ValueError: boom":   "python: exit status 1; its output ends: ValueError: boom",
		"out of time": "out of time",
	} {
		if got := Cause(failure); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheFolderOfATrialThatRanOnAWorker(t *testing.T) {
	r := example(t)
	r.Best.Dir = t.TempDir()
	if err := signpost.Write(r.Best.Dir, "gpu-1", "/my runs/workers/7"); err != nil {
		t.Fatal(err)
	}
	var b strings.Builder
	if err := (Summary{Result: r}).Text(&b); err != nil || !strings.Contains(b.String(), "Folder:  /my runs/workers/7 on the worker gpu-1\n") {
		t.Errorf("got %v:\n%s", err, &b)
	}
}
