package optuna

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/foretune/foretune/tuner"
)

// Read returns the finished trials of a study in a journal, for [tuner.Config.Prior]. Their numbers count from 1.
// The study's name may be empty if the journal holds only one.
//
// A trial's loss is the objective that is the metric, and it is an error if the study has none.
// Its other objectives, and those of its user attributes that are numbers, are its extra metrics.
func Read(r io.Reader, name string, metric tuner.Metric) ([]tuner.Trial, error) {
	studies, err := replay(r)
	if err != nil {
		return nil, err
	}
	return trialsOf(studies, name, metric)
}

func trialsOf(studies []*study, name string, metric tuner.Metric) ([]tuner.Trial, error) {
	st, err := choose(studies, name)
	if err != nil {
		return nil, err
	}
	objective, err := st.objective(metric)
	if err != nil {
		return nil, fmt.Errorf("study %q %w", st.name, err)
	}

	var trials []tuner.Trial
	for i, t := range st.trials {
		out := tuner.Trial{Number: i + 1, State: tuner.Failed, Loss: math.NaN(), Metrics: t.metrics}
		switch measured := len(t.values) == len(st.directions); {
		case t.state == complete && !measured:
			return nil, fmt.Errorf("trial %d is complete with %d values for %d objectives", i, len(t.values), len(st.directions))
		case t.state == complete:
			out.State, out.Loss = tuner.Complete, float64(t.values[objective])
		case t.state == pruned && measured:
			out.State, out.Loss = tuner.Stopped, float64(t.values[objective])
		case t.state != failed:
			continue
		}
		t.describe(&out)
		for k, other := range st.metricNames {
			if k != objective && k < len(t.values) {
				out.Metrics[other] = float64(t.values[k])
			}
		}
		params, err := json.Marshal(t.params)
		if err := errors.Join(err, out.Params.UnmarshalJSON(params)); err != nil {
			return nil, fmt.Errorf("trial %d: %w", i, err)
		}
		trials = append(trials, out)
	}
	return trials, nil
}

// describe gives a trial its curve, and its times, which stand for its cost.
func (t *trial) describe(out *tuner.Trial) {
	steps := slices.Sorted(maps.Keys(t.curve))
	for _, step := range steps {
		out.Reports = append(out.Reports, tuner.Report{Step: step + max(1-steps[0], 0), Loss: float64(t.curve[step])}) // most count from 0
	}
	// The layout takes any fraction of a second, or none. A time that is missing stays zero.
	out.Started, _ = time.ParseInLocation("2006-01-02T15:04:05", t.started, time.Local)
	out.Finished, _ = time.ParseInLocation("2006-01-02T15:04:05", t.finished, time.Local)
	if cost, exported := t.metrics["cost"]; exported {
		out.Cost = cost
	} else if !out.Started.IsZero() && out.Finished.After(out.Started) {
		out.Cost = out.Finished.Sub(out.Started).Seconds()
	}
}

func choose(studies []*study, name string) (*study, error) {
	var names []string
	for _, st := range studies {
		if st.name == name || name == "" && len(studies) == 1 {
			return st, nil
		}
		names = append(names, st.name)
	}
	const listed = 20
	names = names[:min(len(names), listed)]
	switch {
	case len(studies) == 0:
		return nil, errors.New("it holds no Optuna study")
	case name == "":
		return nil, fmt.Errorf("it holds %d studies, %q; choose one by ending the path with #NAME", len(studies), names)
	}
	return nil, fmt.Errorf("it holds no study named %q, only %q", name, names)
}

// objective returns the index of the metric among the study's objectives. An error follows the study's name.
func (st *study) objective(metric tuner.Metric) (int, error) {
	name := cmp.Or(metric.Name, "loss")
	k := slices.Index(st.metricNames, name)
	// The default name says nothing of what is measured, and most Optuna studies name nothing.
	if len(st.directions) == 1 && (st.metricNames == nil || name == "loss") {
		k = 0
	}
	switch goal := cmp.Or(metric.Goal, tuner.Minimize); {
	case k < 0 && st.metricNames != nil:
		return 0, fmt.Errorf("measures %q, not %q; give the metric one name in both, with study.set_metric_names in Optuna", st.metricNames, name)
	case k < 0 || k >= len(st.directions):
		return 0, fmt.Errorf("has %d objectives; name one of them %q, with study.set_metric_names in Optuna", len(st.directions), name)
	case st.directions[k] != directionOf(goal):
		return 0, fmt.Errorf("has the opposite goal to this one, which is to %s %s; its results would mislead the search", goal, name)
	}
	return k, nil
}

func directionOf(goal tuner.Goal) direction {
	if goal == tuner.Maximize {
		return maximize
	}
	return minimize
}
