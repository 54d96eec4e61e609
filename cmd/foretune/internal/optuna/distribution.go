package optuna

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/foretune/foretune/searchspace"
)

const (
	floatDistribution       = "FloatDistribution"
	intDistribution         = "IntDistribution"
	categoricalDistribution = "CategoricalDistribution"
)

// A distribution is a parameter's range. A journal holds its JSON as a string, beside a value's internal
// form: the number itself, or the index of a choice.
type distribution struct {
	Name       string `json:"name"`
	Attributes struct {
		Low     json.RawMessage   `json:"low,omitempty"`
		High    json.RawMessage   `json:"high,omitempty"`
		Log     bool              `json:"log,omitempty"`
		Step    json.RawMessage   `json:"step,omitempty"`
		Choices []json.RawMessage `json:"choices,omitempty"`
	} `json:"attributes"`
}

// external returns the JSON of the value that an internal form stands for.
func (d *distribution) external(internal float64) (json.RawMessage, error) {
	whole := internal == math.Trunc(internal) && math.Abs(internal) <= 1<<53
	// Older versions name the same three kinds differently, such as LogUniformDistribution and IntUniformDistribution.
	switch choices := d.Attributes.Choices; {
	case d.Name == categoricalDistribution:
		if whole && 0 <= internal && int(internal) < len(choices) {
			return choices[int(internal)], nil
		}
	case strings.HasPrefix(d.Name, "Int"):
		if whole {
			return literal(int(internal)), nil
		}
	case d.Name == floatDistribution || strings.HasSuffix(d.Name, "UniformDistribution"):
		if finite(internal) {
			return literal(internal), nil
		}
	default:
		return nil, fmt.Errorf("unknown distribution %.60q", d.Name)
	}
	return nil, fmt.Errorf("%v is not a value of its %s", internal, d.Name)
}

// literal is the JSON of a parameter's value, in which a float never looks like an integer.
// Optuna's choices are scalars, so a list or a map becomes a string.
func literal(value any) json.RawMessage {
	switch value.(type) {
	case nil, bool, int, float64:
		return json.RawMessage(searchspace.Format(value))
	}
	text, _ := json.Marshal(searchspace.Format(value))
	return text
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func asNumber(value any) (float64, bool) {
	if n, ok := value.(int); ok {
		return float64(n), true
	}
	v, ok := value.(float64)
	return v, ok
}

// An encoding is one distribution for all of a parameter's values. Optuna refuses a value outside its distribution,
// and a distribution whose choices change, so it is wider than today's definition if the space has been edited.
type encoding struct {
	text  string
	index map[string]int // of each choice, by its JSON; nil for a number
}

func (e encoding) internal(value any) any {
	if e.index != nil {
		return e.index[string(literal(value))]
	}
	return literal(value)
}

// newEncoding takes a zero definition for a parameter that is no longer in the space.
func newEncoding(def searchspace.Definition, values []any) encoding {
	var d distribution
	var e encoding
	if def.Values != nil || slices.ContainsFunc(values, func(v any) bool { _, ok := asNumber(v); return !ok }) {
		d.Name, e.index = categoricalDistribution, map[string]int{}
		for _, value := range slices.Concat(def.Values, values) {
			if _, listed := e.index[string(literal(value))]; !listed {
				e.index[string(literal(value))] = len(d.Attributes.Choices)
				d.Attributes.Choices = append(d.Attributes.Choices, literal(value))
			}
		}
	} else {
		d = numberDistribution(def, values)
	}
	text, _ := json.Marshal(d)
	e.text = string(text)
	return e
}

func numberDistribution(def searchspace.Definition, values []any) (d distribution) {
	if def.Type == "" {
		def.Type, def.Min, def.Max = searchspace.TypeInt, math.Inf(1), math.Inf(-1)
	}
	low, high, step, integer := def.Min, def.Max, def.Step, def.Type == searchspace.TypeInt
	for _, value := range values {
		v, _ := asNumber(value)
		_, isInt := value.(int)
		low, high, integer = min(low, v), max(high, v), integer && isInt
		const tolerance = 1e-9 // Optuna's own is 1e-8
		if step > 0 && math.Abs(math.Remainder((v-def.Min)/step, 1)) > tolerance {
			step = 0
		}
	}
	d.Name = floatDistribution
	write := func(v float64) json.RawMessage { return literal(v) }
	if integer {
		d.Name, write = intDistribution, func(v float64) json.RawMessage { return literal(int(v)) }
	}
	d.Attributes.Low, d.Attributes.High, d.Attributes.Log = write(low), write(high), def.Log && low > 0
	if step > 0 && !d.Attributes.Log { // Optuna has no steps on a log scale
		d.Attributes.Step = write(step)
	}
	return d
}
