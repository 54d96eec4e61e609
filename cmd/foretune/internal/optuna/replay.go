package optuna

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// Limits on a journal, far above what Optuna itself can work with.
const (
	maxFile   = 1 << 30
	maxLine   = 16 << 20
	maxTrials = 200_000
	// maxStudies also bounds the search for a study's name.
	maxStudies = 10_000
)

// An entry is a line of a journal, with the fields that matter here, whatever its operation.
type entry struct {
	Op      *operation `json:"op_code"`
	StudyID int        `json:"study_id"`
	TrialID int        `json:"trial_id"`

	StudyName  string      `json:"study_name"`
	Directions []direction `json:"directions"`

	State  state    `json:"state"`
	Value  *number  `json:"value"`
	Values []number `json:"values"`

	Step         int            `json:"step"`
	Intermediate number         `json:"intermediate_value"`
	Curve        map[int]number `json:"intermediate_values"`
	Started      string         `json:"datetime_start"`
	Finished     string         `json:"datetime_complete"`

	Params        map[string]number `json:"params"`
	Distributions map[string]string `json:"distributions"`
	ParamName     string            `json:"param_name"`
	ParamValue    number            `json:"param_value_internal"`
	Distribution  string            `json:"distribution"`

	UserAttr   map[string]json.RawMessage `json:"user_attr"`
	UserAttrs  map[string]json.RawMessage `json:"user_attrs"`
	SystemAttr map[string]json.RawMessage `json:"system_attr"`
}

type study struct {
	name        string
	directions  []direction
	metricNames []string
	trials      []*trial
	deleted     bool
}

type trial struct {
	state   state
	values  []number
	params  map[string]json.RawMessage
	metrics map[string]float64
	curve   map[int]number

	started, finished string
}

// A storage is what a journal's lines add up to. An id is an index.
type storage struct {
	studies       []*study
	trials        []*trial
	distributions map[string]*distribution // by their text, which every trial repeats
}

// replay returns the studies in a journal.
func replay(r io.Reader) ([]*study, error) {
	s := storage{distributions: map[string]*distribution{}}
	limited := &io.LimitedReader{R: r, N: maxFile + 1}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, maxLine)
	ended := true
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := bufio.ScanLines(data, atEOF)
		ended = advance > 0 && data[advance-1] == '\n'
		return advance, line, err
	})
	n := 0
	for lines.Scan() {
		n++
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		if line = quoteConstants(line); !ended && n > 1 && !json.Valid(line) {
			break // Optuna is still writing this line, or was killed while it did
		}
		if err := s.apply(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", n, err)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is longer than %d MiB", n+1, maxLine>>20)
	case err != nil:
		return nil, err
	case limited.N == 0:
		return nil, fmt.Errorf("it is larger than %d GiB", maxFile>>30)
	}
	return slices.DeleteFunc(s.studies, func(st *study) bool { return st.deleted }), nil
}

// apply follows Optuna's own replay. Workers race to append, so a journal can hold operations that
// lost: a second study of one name, or a change to a finished trial. They have no effect.
func (s *storage) apply(line []byte) error {
	var e entry
	if err := json.Unmarshal(line, &e); err != nil {
		return fmt.Errorf("not an entry of an Optuna journal: %w", err)
	}
	if e.Op == nil {
		return errors.New("not an entry of an Optuna journal: it has no op_code")
	}
	st, t := &study{deleted: true}, &trial{state: failed}
	if 0 <= e.StudyID && e.StudyID < len(s.studies) {
		st = s.studies[e.StudyID]
	}
	if 0 <= e.TrialID && e.TrialID < len(s.trials) {
		t = s.trials[e.TrialID]
	}

	switch op := *e.Op; {
	case op == reserved:
	case op < createStudy || op > setTrialSystemAttr:
		return fmt.Errorf("unknown op_code %d; is the journal from a newer Optuna?", op)
	case op == createStudy && len(s.studies) == maxStudies:
		return fmt.Errorf("more than %d studies", maxStudies)
	case op == createStudy:
		if !slices.ContainsFunc(s.studies, func(old *study) bool { return old.name == e.StudyName && !old.deleted }) {
			s.studies = append(s.studies, &study{name: e.StudyName, directions: e.Directions})
		}
	case op == deleteStudy:
		st.deleted = true
	case op == setStudySystemAttr && e.SystemAttr[metricNamesAttr] != nil:
		return json.Unmarshal(e.SystemAttr[metricNamesAttr], &st.metricNames)
	case op == createTrial && !st.deleted:
		return s.create(st, e)
	case t.state.finished():
	case op == setTrialParam:
		return s.setParam(t, e.ParamName, e.ParamValue, e.Distribution)
	case op == setTrialState:
		t.state, t.started, t.finished = e.State, cmp.Or(e.Started, t.started), e.Finished
		if e.Values != nil {
			t.values = e.Values
		}
	case op == setTrialIntermediateValue:
		t.curve[e.Step] = e.Intermediate
	case op == setTrialUserAttr:
		t.setMetrics(e.UserAttr)
	}
	return nil
}

func (s *storage) create(st *study, e entry) error {
	if len(s.trials) == maxTrials {
		return fmt.Errorf("more than %d trials", maxTrials)
	}
	t := &trial{state: e.State, values: e.Values, params: map[string]json.RawMessage{}, metrics: map[string]float64{}, curve: map[int]number{}}
	t.started, t.finished = e.Started, e.Finished
	maps.Copy(t.curve, e.Curve)
	if e.Value != nil {
		t.values = []number{*e.Value}
	}
	t.setMetrics(e.UserAttrs)
	s.trials, st.trials = append(s.trials, t), append(st.trials, t)
	for name, value := range e.Params {
		if err := s.setParam(t, name, value, e.Distributions[name]); err != nil {
			return err
		}
	}
	return nil
}

func (s *storage) setParam(t *trial, name string, internal number, text string) (err error) {
	d := s.distributions[text]
	if d == nil {
		if err := json.Unmarshal(quoteConstants([]byte(text)), &d); err != nil || d == nil {
			return fmt.Errorf("parameter %q: %.60q is not a distribution", name, text)
		}
		s.distributions[text] = d
	}
	if t.params[name], err = d.external(float64(internal)); err != nil {
		return fmt.Errorf("parameter %q: %w", name, err)
	}
	return nil
}

// setMetrics keeps the attributes that are numbers.
func (t *trial) setMetrics(attributes map[string]json.RawMessage) {
	for name, text := range attributes {
		var value number
		if value.UnmarshalJSON(text) == nil {
			t.metrics[name] = float64(value)
		}
	}
}
