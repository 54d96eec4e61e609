package optuna

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

// Optuna 4.8 wrote these two: python testdata/write_journal.py testdata/journal.log > testdata/journal.json
func fixture(t testing.TB) (journal, optunaSaw []byte) {
	journal, err1 := os.ReadFile("testdata/journal.log")
	optunaSaw, err2 := os.ReadFile("testdata/journal.json")
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	return journal, optunaSaw
}

// checkRead compares our reading of a journal by write_journal.py with Optuna's.
func checkRead(t *testing.T, journal, optunaSaw []byte) {
	t.Helper()
	got, err := Read(bytes.NewReader(journal), "main", tuner.Metric{})
	checkTrials(t, got, err, optunaSaw)
}

func checkTrials(t *testing.T, got []tuner.Trial, err error, optunaSaw []byte) {
	t.Helper()
	var want []struct {
		Number  int
		State   tuner.State
		Params  searchspace.Params
		Loss    string
		Latency float64
	}
	if err := json.Unmarshal(optunaSaw, &want); err != nil {
		t.Fatal(err)
	}
	if err != nil || len(got) != len(want) || len(got) != 8 {
		t.Fatalf("read %d trials, Optuna %d: %v", len(got), len(want), err)
	}
	for i, w := range want {
		loss, _ := strconv.ParseFloat(w.Loss, 64)
		g := got[i]
		const form = "%d %s %#v %v %v"
		if got, want := fmt.Sprintf(form, g.Number, g.State, g.Params.Map(), g.Loss, g.Metrics),
			fmt.Sprintf(form, w.Number, w.State, w.Params.Map(), loss, map[string]float64{"latency": w.Latency}); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestReadAgreesWithOptuna(t *testing.T) {
	journal, optunaSaw := fixture(t)
	for op := createStudy; op <= setTrialSystemAttr; op++ {
		if !bytes.Contains(journal, fmt.Appendf(nil, `"op_code":%d,`, op)) {
			t.Errorf("the fixture has no operation %d", op)
		}
	}
	text := string(journal)
	for name, variant := range map[string]string{
		"as written":     text,
		"from Windows":   "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"blank lines":    strings.ReplaceAll(text, "\n", "\n\n"),
		"no final break": strings.TrimSpace(text),
		"torn last line": text + `{"op_code":4,"worker_`,
		"a lost race":    text + `{"op_code":6,"trial_id":1,"state":1,"values":[-5]}` + "\n" + `{"op_code":6,"trial_id":999,"state":1}` + "\n",
	} {
		t.Run(name, func(t *testing.T) { checkRead(t, []byte(variant), optunaSaw) })
	}
}

func TestReadKeepsCurvesAndTimes(t *testing.T) {
	journal, _ := fixture(t)
	trials, err := Read(bytes.NewReader(journal), "main", tuner.Metric{})
	if err != nil {
		t.Fatal(err)
	}
	pruned := trials[slices.IndexFunc(trials, func(t tuner.Trial) bool { return t.State == tuner.Stopped })]
	if r := pruned.Reports; len(r) != 2 || r[0].Step != 1 || !math.IsNaN(r[0].Loss) || r[1].Loss != pruned.Loss || !(pruned.Cost > 0 && pruned.Cost < 60) {
		t.Errorf("a pruned trial is %+v", pruned)
	}
}

func TestReadPicksOneOfSeveralObjectives(t *testing.T) {
	journal, _ := fixture(t)
	trials, err := Read(bytes.NewReader(journal), "pair", tuner.Metric{Name: "accuracy", Goal: tuner.Maximize})
	if err != nil || len(trials) != 1 || trials[0].Loss != 0.75 || trials[0].Metrics["size"] != 30 {
		t.Errorf("got %+v, %v", trials, err)
	}
}

func TestReadNamesTheCause(t *testing.T) {
	journal, _ := fixture(t)
	const start = `{"op_code":0,"study_name":"s","directions":[1]}` + "\n"
	const created = start + `{"op_code":4,"study_id":0}` + "\n"
	param := func(value, distribution string) string {
		return created + fmt.Sprintf(`{"op_code":5,"param_name":"p","param_value_internal":%s,"distribution":%q}`, value, distribution) + "\n"
	}
	for _, c := range []struct {
		journal, study string
		metric         tuner.Metric
		want           string
	}{
		{journal: string(journal), want: `2 studies, ["main" "pair"]; choose one`},
		{journal: string(journal), study: "mian", want: `no study named "mian"`},
		{journal: string(journal), study: "main", metric: tuner.Metric{Name: "auc", Goal: tuner.Maximize}, want: "opposite goal"},
		{journal: string(journal), study: "pair", want: `measures ["size" "accuracy"], not "loss"`},
		{journal: `{"op_code":0,"directions":[1,2]}`, want: "has 2 objectives"},
		{journal: "", want: "no Optuna study"},
		{journal: "number,value", want: "line 1: not an entry"},
		{journal: `{"event":"opened"}`, want: "no op_code"},
		{journal: start + "{\"op_\n" + start, want: "line 2: not an entry"},
		{journal: start + `{"op_code":10}` + "\n" + `{"op_code":11}`, want: "line 3: unknown op_code 11"},
		{journal: start + `{"op_code":4,"state":1}`, want: "0 values for 1 objectives"},
		{journal: start + strings.Repeat("x", maxLine+1), want: "line 2 is longer than 16 MiB"},
		{journal: start + strings.Repeat(`{"op_code":4}`+"\n", maxTrials+1), want: "more than 200000 trials"},
		{journal: param("2", `{"name":"CategoricalDistribution","attributes":{"choices":[1,2]}}`), want: `line 3: parameter "p": 2 is not a value`},
		{journal: param("NaN", `{"name":"FloatDistribution"}`), want: "NaN is not a value"},
		{journal: param("1.5", `{"name":"IntDistribution"}`), want: "1.5 is not a value"},
		{journal: param("1", `{"name":"Zipf"}`), want: `unknown distribution "Zipf"`},
		{journal: param("1", `null`), want: "is not a distribution"},
	} {
		if _, err := Read(strings.NewReader(c.journal), c.study, c.metric); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q: got %v, want %q", c.journal, err, c.want)
		}
	}
	if _, err := Read(iotest.ErrReader(io.ErrClosedPipe), "", tuner.Metric{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, want the reader's error", err)
	}
}

// awkwardStudy has every kind of parameter and every end of a trial, and some trials of a space that has since been edited.
func awkwardStudy(t testing.TB) *tuner.Result {
	optimizer := searchspace.Choice("optimizer", "sgd", `<b>"é"</b>`)
	space, err := searchspace.New(
		searchspace.Float("lr", 1e-5, 1e-1).Log(),
		searchspace.Float("dropout", 0, 0.5).Step(0.05),
		searchspace.Int("width", 16, 1024).Log().Step(16),
		searchspace.Int("layers", 2, 9).Step(2),
		searchspace.Ordinal("batch", 16, 32, 64),
		searchspace.Choice("bias", true, false),
		searchspace.Const("epochs", 10),
		optimizer,
		searchspace.Float("momentum", 0, 1).When(optimizer.Is("sgd")),
	)
	if err != nil {
		t.Fatal(err)
	}
	result := &tuner.Result{Space: space, Config: tuner.Config{
		Metric: tuner.Metric{Name: "accuracy", Goal: tuner.Maximize},
		Bounds: map[string]tuner.Bound{"latency": tuner.AtMost(10)},
	}}
	for i, trial := range []tuner.Trial{
		{State: tuner.Complete, Loss: 0.5, Reports: []tuner.Report{{Step: 1, Loss: math.NaN()}, {Step: 2, Loss: 0.5}}},
		{State: tuner.Complete, Loss: 1, Metrics: map[string]float64{"latency": 11, "size": math.Inf(1)}},
		{State: tuner.Complete, Loss: 0.75},
		{State: tuner.Complete, Loss: math.Inf(1)},
		{State: tuner.Stopped, Loss: 0.25, Reports: []tuner.Report{{Step: 1, Loss: 0.25}}},
		{State: tuner.Failed, Loss: math.NaN(), Error: "out of memory"},
		{State: tuner.Complete, Loss: 0.1, Outside: true},
		{State: tuner.Running, Loss: math.NaN()},
	} {
		u := float64(i) / 7
		trial.Number, trial.Params = 2*i+1, space.At([]float64{u, u, u, u, u, u, u, u})
		trial.Started, trial.Finished = time.Now(), time.Now()
		if trial.Metrics == nil {
			trial.Metrics = map[string]float64{"latency": 3}
		}
		if trial.Outside {
			if err := trial.Params.UnmarshalJSON([]byte(`{"lr":0.5,"dropout":0.123,"layers":3,"batch":128,"optimizer":null,"gone":7}`)); err != nil {
				t.Fatal(err)
			}
		}
		result.Trials = append(result.Trials, trial)
	}
	return result
}

func TestWriteThenReadKeepsEveryValue(t *testing.T) {
	result := awkwardStudy(t)
	rapid.Check(t, func(t *rapid.T) {
		result.Trials = make([]tuner.Trial, rapid.IntRange(0, 6).Draw(t, "trials"))
		for i := range result.Trials {
			result.Trials[i] = tuner.Trial{
				State:  rapid.SampledFrom([]tuner.State{tuner.Complete, tuner.Stopped}).Draw(t, "state"),
				Params: result.Space.At(rapid.SliceOfN(rapid.Float64Range(0, 1), 8, 8).Draw(t, "x")),
				Loss:   rapid.Float64().Draw(t, "loss"),
				Cost:   float64(i), Reports: []tuner.Report{{Step: 2, Loss: 1}, {Step: 10, Loss: float64(i)}}, Finished: time.Unix(1e9+int64(i), 0),
			}
		}
		var journal bytes.Buffer
		if err := Write(&journal, "s", result); err != nil {
			t.Fatal(err)
		}
		trials, err := Read(&journal, "", result.Config.Metric)
		if err != nil || len(trials) != len(result.Trials) {
			t.Fatalf("read %d trials: %v", len(trials), err)
		}
		for i, want := range result.Trials {
			if got := trials[i]; got.State != want.State || got.Loss != want.Loss || !got.Params.Equal(want.Params) ||
				got.Cost != want.Cost || !slices.Equal(got.Reports, want.Reports) || !got.Finished.Equal(want.Finished) {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
	})
}

func TestWriteReportsAFailedWrite(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	if err := Write(w, "s", awkwardStudy(t)); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

// FuzzRead checks that whatever is accepted can seed a study, and survives an export.
func FuzzRead(f *testing.F) {
	result := awkwardStudy(f)
	result.Config = tuner.Config{}
	f.Add([]byte(`{"op_code":0,"directions":[1]}
{"op_code":4,"state":1,"value":-Infinity,"params":{"lr":0},"distributions":{"lr":"{\"name\":\"CategoricalDistribution\",\"attributes\":{\"choices\":[NaN,1]}}"}}
{"op_code":4}
{"op_code":5,"trial_id":1,"param_name":"layers","param_value_internal":3,"distribution":"{\"name\":\"IntDistribution\"}"}
{"op_code":8,"trial_id":1,"user_attr":{"latency":NaN}}
{"op_code":6,"trial_id":1,"state":2,"values":[0.5]}
{"op_code":3,"system_attr":{"study:metric_names":["loss"]}}
`))
	f.Fuzz(func(t *testing.T, journal []byte) {
		trials, err := Read(bytes.NewReader(journal), "", tuner.Metric{})
		if err != nil {
			return
		}
		for _, trial := range trials {
			result.Space.Point(trial.Params)
		}
		var again bytes.Buffer
		if err := Write(&again, "s", &tuner.Result{Space: result.Space, Trials: trials}); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(&again, "s", tuner.Metric{}); err != nil {
			t.Fatal(err)
		}
	})
}
