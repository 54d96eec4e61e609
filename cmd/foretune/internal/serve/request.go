package serve

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

// A request is one line of input. Its getters keep the first mistake in err.
type request struct {
	fields map[string]json.RawMessage
	err    error
}

func parse(line []byte) (*request, error) {
	r := new(request)
	line = bytes.TrimPrefix(line, []byte("\ufeff")) // .NET and PowerShell begin a stream with it
	if err := json.Unmarshal(quoteNonFinite(line), &r.fields); err != nil || r.fields == nil {
		const advice = `send one JSON object a line, such as {"op":"ask"}`
		if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
			return nil, fmt.Errorf("%w; %s", err, advice)
		}
		return nil, errors.New(advice)
	}
	return r, nil
}

var stringOrNonFinite = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)
})

// quoteNonFinite makes strings of the bare NaN and Infinity with which Python writes a diverged loss.
func quoteNonFinite(line []byte) []byte {
	if json.Valid(line) {
		return line
	}
	return stringOrNonFinite().ReplaceAllFunc(line, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return strconv.AppendQuote(nil, string(token))
	})
}

func (r *request) failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// want records that a value is missing or wrong.
func (r *request) want(key string, value json.RawMessage, kind string) {
	if value == nil {
		r.failf("%s is missing; give %s", key, kind)
	} else {
		r.failf("%s is %.40s; give %s", key, value, kind)
	}
}

// only refuses any other key, since a misspelt one would lose its value silently.
func (r *request) only(keys ...string) {
	for _, key := range slices.Sorted(maps.Keys(r.fields)) {
		if !slices.Contains(keys, key) && key != "id" {
			r.failf("unknown key %.40q; this op takes %s", key, strings.Join(keys, ", "))
		}
	}
}

func isNull(value json.RawMessage) bool { return bytes.Equal(value, []byte("null")) }

func (r *request) has(key string) bool { return r.fields[key] != nil && !isNull(r.fields[key]) }

func (r *request) decode(key, kind string, target any) {
	if !r.has(key) || json.Unmarshal(r.fields[key], target) != nil {
		r.want(key, r.fields[key], kind)
	}
}

// optional is decode for a key that may be left out.
func (r *request) optional(key, kind string, target any) {
	if r.has(key) {
		r.decode(key, kind, target)
	}
}

// count reads a positive integer, which languages with one type of number may write as 3.0.
func (r *request) count(key string) int {
	const kind = "a whole number from 1"
	var v float64
	if r.decode(key, kind, &v); v < 1 || v > math.MaxInt32 || v != math.Trunc(v) {
		r.want(key, r.fields[key], kind)
		return 0
	}
	return int(v)
}

func (r *request) number(key string, value json.RawMessage) float64 {
	v, err := strconv.ParseFloat(strings.Trim(string(value), `"`), 64)
	isString := bytes.HasPrefix(value, []byte(`"`))
	if (err != nil && !errors.Is(err, strconv.ErrRange)) || (isString && !math.IsNaN(v) && !math.IsInf(v, 0)) {
		r.want(key, value, `a number, "nan" or "inf"`)
	}
	return v
}

func (r *request) params() map[string]any {
	var params searchspace.Params // unlike a plain map, it keeps large integers exact
	r.decode("params", "an object with a value for each parameter", &params)
	return params.Map()
}

func (r *request) outcome() (outcome tuner.Outcome) {
	if r.has("error") {
		var cause string
		if r.decode("error", "the cause of the failure, as text", &cause); cause == "" {
			r.failf("error is empty; give the cause of the failure, or leave the key out")
		}
		outcome.Err = errors.New(cause)
	}
	var stopped bool
	if r.optional("stopped", "true or false", &stopped); stopped && outcome.Err == nil {
		outcome.Err = sdk.ErrStopped
	}
	// JavaScript writes NaN as null, so a null loss must not stand for the last report.
	if r.has("loss") || (r.fields["loss"] != nil && outcome.Err == nil) {
		outcome.Loss = new(r.number("loss", r.fields["loss"]))
	}
	var curve []json.RawMessage
	r.optional("curve", "an array of the loss after each step", &curve)
	for _, loss := range curve {
		outcome.Curve = append(outcome.Curve, r.number("a loss of the curve", loss))
	}
	if r.has("cost") {
		outcome.Cost = new(float64)
		r.decode("cost", "a number", outcome.Cost)
	}
	if r.has("metrics") {
		var metrics map[string]json.RawMessage
		r.decode("metrics", "an object of numbers", &metrics)
		outcome.Metrics = make(map[string]float64, len(metrics))
		for name, value := range metrics {
			outcome.Metrics[name] = r.number(fmt.Sprintf("metric %.40q", name), value)
		}
	}
	return outcome
}
