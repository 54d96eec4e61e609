package serve

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

const askLine = `{"op":"ask"}`

func open(t *testing.T, config tuner.Config) *tuner.Study {
	t.Helper()
	kind := searchspace.Choice("kind", "a", "b")
	space, err := searchspace.New(kind, searchspace.Int("n", 1, 1<<40).When(kind.Is("a")))
	if err != nil {
		t.Fatal(err)
	}
	config.Strategy.Name, config.First = "random", []map[string]any{{"kind": "b"}, {"kind": "a", "n": 1000000000000}}
	study, err := tuner.Open(space, config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { study.Close() })
	return study
}

func trials(n int) tuner.Config { return tuner.Config{Budget: tuner.Budget{Trials: n}} }

// converse sends every other line, and wants a reply that holds the line after it.
func converse(t *testing.T, study *tuner.Study, lines ...string) {
	t.Helper()
	var requests []string
	for i := 0; i < len(lines); i += 2 {
		requests = append(requests, lines[i])
	}
	var out strings.Builder
	if err := Serve(study, strings.NewReader(strings.Join(requests, "\n")), &out); err != nil {
		t.Fatal(err)
	}
	replies := strings.SplitAfter(out.String(), "\n")
	if len(replies) != len(requests)+1 {
		t.Fatalf("%d requests got:\n%s", len(requests), &out)
	}
	for i, request := range requests {
		if want := lines[2*i+1]; !strings.Contains(replies[i], want) {
			t.Errorf("%.100s got %s, want %s", request, replies[i], want)
		}
	}
}

func TestTheProtocol(t *testing.T) {
	config := trials(4)
	config.Dir = t.TempDir()
	study := open(t, config)
	converse(t, study,
		"\ufeff"+askLine, `{"trial":1,"params":{"kind":"b"}}`,
		askLine+"\r", `{"trial":2,"params":{"kind":"a","n":1000000000000}}`,
		`{"op":"report","trial":1.0,"step":3,"loss":0.4,"cost":0.06,"metrics":{"size":7}}`, `{"stop":false}`,
		`{"op":"tell","trial":1,"error":null}`, "{}",
		`{"op":"tell","trial":1,"loss":0}`, "{}",
		`{"op":"tell","trial":2,"error":"out of memory","loss":null}`, "{}",
		askLine, `"trial":3`,
		`{"op":"tell","trial":3,"loss":"nan"}`, "{}",
		askLine, `"trial":4`,
		askLine, `{"done":true,"reason":"`,
		`{"op": "tell", "trial": 4, "loss": -Infinity, "metrics": {"a \" NaN": NaN}}`, "{}",
		`{"op":"add","params":{"kind":"a","n":5},"loss":0.5,"cost":2}`, "{}",
	)
	result, err := tuner.Read(config.Dir)
	if err != nil {
		t.Fatal(err)
	}
	first, got := result.Trials[0], result.Trials
	if first.Loss != 0.4 || first.Cost != 0.06 || first.Metrics["size"] != 7 || result.Best.Number != 1 ||
		got[1].Error != "out of memory" || !math.IsNaN(got[2].Loss) ||
		!math.IsInf(got[3].Loss, -1) || !math.IsNaN(got[3].Metrics[`a " NaN`]) ||
		!got[4].Added || got[4].Cost != 2 || result.Spent.Trials != 4 {
		t.Errorf("the study has %+v", got)
	}
}

func TestDoneSaysWhenToAskAgain(t *testing.T) {
	config := trials(1)
	config.Steps = 5
	converse(t, open(t, config),
		askLine, `"trial":1`,
		askLine, `{"done":true,"wait":true,"reason":"`,
		`{"op":"tell","trial":1,"loss":1}`, "{}",
		askLine, `{"done":true,"reason":"`)
}

func TestABadRequestChangesNothing(t *testing.T) {
	for request, want := range map[string]string{
		``:                       "one JSON object a line",
		`ask`:                    "invalid character",
		`null`:                   "one JSON object a line",
		`[1]`:                    "one JSON object a line",
		askLine + askLine:        "after top-level value",
		`{}`:                     "op is missing",
		`{"op":"quit"}`:          `op is \"quit\"; give \"ask\"`,
		`{"op":"ask","n":2}`:     `unknown key \"n\"`,
		`{"op":"tell","loss":1}`: "trial is missing",

		`{"op":"tell","trial":1}`:                              "needs a loss or an error",
		`{"op":"tell","trial":9,"loss":1}`:                     "there is no trial 9",
		`{"op":"tell","trial":1.5,"loss":1}`:                   "trial is 1.5; give a whole number",
		`{"op":"tell","trial":1e99,"loss":1}`:                  "give a whole number",
		`{"op":"tell","trial":1,"los":1}`:                      `unknown key \"los\"`,
		`{"op":"tell","trial":1,"loss":null}`:                  "loss is null",
		`{"op":"tell","trial":1,"loss":"0.5"}`:                 "give a number",
		`{"op":"tell","trial":1,"loss":1,"cost":-1}`:           "the cost is -1",
		`{"op":"tell","trial":1,"loss":1,"cost":NaN}`:          "cost is",
		`{"op":"tell","trial":1,"loss":1,"error":""}`:          "error is empty",
		`{"op":"tell","trial":1,"error":true}`:                 "as text",
		`{"op":"tell","trial":1,"loss":1,"metrics":{"a":[1]}}`: `metric \"a\" is [1]`,
		`{"op":"report","trial":1,"step":0,"loss":1}`:          "step is 0",
		`{"op":"report","trial":1,"step":1}`:                   "without a loss",
		`{"op":"add","loss":1}`:                                "params is missing",
		`{"op":"add","params":{"kind":"c"},"loss":1}`:          "kind",

		strings.Repeat("[", 1<<20):             "exceeded max depth",
		askLine + strings.Repeat(" ", maxLine): "limit of 4 MiB",
	} {
		study := open(t, trials(3))
		converse(t, study, askLine, `"trial":1`, request, want, askLine, `"trial":2`)
		if got := study.Result().Trials; len(got) != 2 || got[0].State != tuner.Running || len(got[0].Reports) > 0 {
			t.Errorf("%.100s left %+v", request, got)
		}
	}
}

func TestTheLongestLine(t *testing.T) {
	converse(t, open(t, trials(1)), askLine+strings.Repeat(" ", maxLine-len(askLine)), `"trial":1`)
}

func TestABrokenStreamEndsIt(t *testing.T) {
	if err := Serve(open(t, trials(1)), iotest.ErrReader(io.ErrClosedPipe), io.Discard); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("reading: %v", err)
	}
	reader, writer := io.Pipe()
	reader.Close()
	if err := Serve(open(t, trials(1)), strings.NewReader(askLine), writer); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("writing: %v", err)
	}
}

// FuzzServe wants one JSON object for each line.
func FuzzServe(f *testing.F) {
	f.Add(askLine + "\n" + `{"op":"report","trial":1,"step":2,"loss":"inf","cost":1e308}` + "\n" + `{"op":"tell","trial":1,"loss":NaN,"metrics":{"a":1e999}}`)
	f.Add(`{"op":"add","params":{"kind":"a","n":3},"error":"\ud800"}` + "\n\n" + `{"op":"tell","trial":1,"loss":-1e308}`)
	f.Fuzz(func(t *testing.T, input string) {
		config := trials(5)
		config.Steps = 3
		study := open(t, config)
		input = askLine + "\n" + input + "\n"
		var out strings.Builder
		if err := Serve(study, strings.NewReader(input), &out); err != nil || strings.Count(out.String(), "\n") != strings.Count(input, "\n") {
			t.Fatalf("%v:\n%s", err, &out)
		}
		for line := range strings.Lines(out.String()) {
			if err := json.Unmarshal([]byte(line), new(map[string]any)); err != nil {
				t.Errorf("%s: %v", line, err)
			}
		}
	})
}

func TestTheRequestsOfAFullClient(t *testing.T) {
	config := trials(4)
	config.Steps = 4
	study := open(t, config)
	converse(t, study,
		`{"op":"ask","details":true}`, `"steps":4}`,
		`{"op":"set","trial":1,"cost":7,"metrics":{"size":2},"started":true}`, `{}`,
		`{"op":"set","trial":1,"cost":-1}`, `not negative`,
		`{"op":"report","trial":1,"step":1,"loss":3}`, `{"stop":false}`,
		`{"op":"tell","trial":1,"stopped":true}`, `{}`,
		`{"op":"set","trial":1,"cost":8}`, `trial 1 is not running`,
		`{"op":"status"}`, `"share":0.0625}`,
		`{"op":"add","params":{"kind":"a","n":5},"curve":[3,"nan",2],"stopped":true}`, `{}`,
		`{"op":"what","id":["a"]}`, `{"id":["a"],"error":`,
	)
	if got := study.Result().Trials[0]; got.State != tuner.Stopped || got.Cost != 7 || got.Metrics["size"] != 2 {
		t.Errorf("the trial is %+v", got)
	}
	if got := study.Result().Trials[1]; fmt.Sprint(got.State, got.Loss, got.Reports) != "stopped2 [{1 3} {2 NaN} {3 2}]" {
		t.Errorf("the added trial is %+v", got)
	}
}

// signalling passes on each reply.
type signalling chan string

func (s signalling) Write(line []byte) (int, error) {
	s <- string(line)
	return len(line), nil
}

func TestAnAskHoldsUpNoReport(t *testing.T) {
	var slow atomic.Bool
	entered, release := make(chan bool, 1), make(chan bool)
	space, _ := searchspace.New(searchspace.Float("x", 0, 1))
	study, err := tuner.Open(space.Where(func(searchspace.Params) bool {
		if slow.Swap(false) { // in the middle of a decision
			entered <- true
			<-release
		}
		return true
	}), trials(4))
	if err != nil {
		t.Fatal(err)
	}
	defer study.Close()
	in, requests := io.Pipe()
	replies, ended := make(signalling, 3), make(chan error)
	go func() { ended <- Serve(study, in, replies) }()
	fmt.Fprintln(requests, askLine)
	<-replies
	slow.Store(true)
	fmt.Fprintln(requests, `{"op":"ask","id":1}`)
	<-entered
	fmt.Fprintln(requests, `{"op":"report","id":2,"trial":1,"step":1,"loss":1}`)
	first := <-replies
	requests.Close()
	close(release)
	if err, second := <-ended, <-replies; err != nil || first != "{\"id\":2,\"stop\":false}\n" || !strings.HasPrefix(second, `{"id":1,"trial":2,`) {
		t.Errorf("got %s and %s: %v", first, second, err)
	}
}
