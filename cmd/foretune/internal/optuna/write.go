package optuna

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

// numberAttr is the user attribute that holds a trial's own number. Optuna's count from 0, with no gaps.
const numberAttr = "foretune_trial"

type object = map[string]any

// Write writes a study, under the given name, as a journal that Optuna can open and go on with.
func Write(w io.Writer, name string, result *tuner.Result) error {
	buffer := bufio.NewWriter(w)
	encoder := json.NewEncoder(buffer)
	var err error
	write := func(op operation, fields object) {
		fields["op_code"], fields["worker_id"] = op, "foretune"
		err = cmp.Or(err, encoder.Encode(fields))
	}
	metric := result.Config.Metric
	write(createStudy, object{"study_name": name, "directions": []direction{directionOf(metric.Goal)}})
	write(setStudySystemAttr, object{"study_id": 0, "system_attr": object{metricNamesAttr: []string{cmp.Or(metric.Name, "loss")}}})
	encodings := encodingsOf(result)
	for _, t := range result.Trials {
		write(createTrial, trialFields(t, encodings, result.Config.Bounds))
	}
	return cmp.Or(err, buffer.Flush())
}

func encodingsOf(result *tuner.Result) map[string]encoding {
	definitions, values := map[string]searchspace.Definition{}, map[string][]any{}
	for _, d := range result.Space.Definitions() {
		definitions[d.Name] = d
	}
	for _, t := range result.Trials {
		for name, value := range t.Params.All() {
			values[name] = append(values[name], value)
		}
	}
	encodings := map[string]encoding{}
	for name := range values {
		encodings[name] = newEncoding(definitions[name], values[name])
	}
	return encodings
}

func trialFields(t tuner.Trial, encodings map[string]encoding, bounds map[string]tuner.Bound) object {
	params, distributions, steps, user, system := object{}, object{}, object{}, object{}, object{}
	fields := object{
		"study_id": 0, "datetime_start": localTime(t.Started), "params": params, "distributions": distributions,
		"intermediate_values": steps, "user_attrs": user, "system_attrs": system,
	}
	for name, value := range t.Params.All() {
		params[name], distributions[name] = encodings[name].internal(value), encodings[name].text
	}
	for _, report := range t.Reports {
		if finite(report.Loss) {
			steps[strconv.Itoa(report.Step)] = literal(report.Loss)
		}
	}
	for name, value := range t.Metrics {
		if user[name] = value; !finite(value) {
			user[name] = strconv.FormatFloat(value, 'g', -1, 64)
		}
	}
	user["cost"], user[numberAttr] = t.Cost, t.Number
	if len(bounds) > 0 {
		system[constraintsAttr] = violations(t.Metric, bounds)
	}

	switch {
	case t.State == tuner.Running:
		fields["state"] = running
		return fields
	case t.State == tuner.Failed:
		fields["state"], system[failReasonAttr] = failed, t.Error
	case t.State == tuner.Stopped:
		fields["state"] = pruned
	case !finite(t.Loss): // Optuna refuses NaN, and could name an infinite loss the best
		fields["state"], system[failReasonAttr] = failed, "diverged"
	default:
		fields["state"] = complete
	}
	if fields["state"] != failed && finite(t.Loss) {
		fields["value"] = literal(t.Loss)
	}
	fields["datetime_complete"] = localTime(t.Finished)
	return fields
}

func localTime(t time.Time) string { return t.Local().Format(timeLayout) }

// violations says by how much each bound is broken, in order of name. A metric with no finite value breaks its bound by 1.
func violations(metric func(name string) (float64, bool), bounds map[string]tuner.Bound) []float64 {
	var amounts []float64
	for _, name := range slices.Sorted(maps.Keys(bounds)) {
		amount := 1.0
		if value, ok := metric(name); ok && finite(value) {
			amount = min(max(bounds[name].Min-value, value-bounds[name].Max, -math.MaxFloat64), math.MaxFloat64)
		}
		amounts = append(amounts, amount)
	}
	return amounts
}
