// Package optuna reads and writes the journal files of Optuna's JournalStorage: one JSON object a line,
// each an operation on a study or a trial.
package optuna

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"sync"
)

// An operation is a line's op_code.
type operation int

const (
	createStudy operation = iota
	deleteStudy
	setStudyUserAttr
	setStudySystemAttr
	createTrial
	setTrialParam
	setTrialState
	setTrialIntermediateValue
	setTrialUserAttr
	setTrialSystemAttr
	reserved // by later versions, whose own readers skip it
)

// A state is Optuna's TrialState.
type state int

const (
	running state = iota
	complete
	pruned
	failed
	waiting
)

func (s state) finished() bool { return s == complete || s == pruned || s == failed }

// A direction is Optuna's StudyDirection.
type direction int

const (
	minimize direction = iota + 1
	maximize
)

// The attributes to which Optuna, or its dashboard, gives a meaning.
const (
	metricNamesAttr = "study:metric_names" // of a study: a name for each objective
	constraintsAttr = "constraints"        // of a trial: it is feasible if none is above zero
	failReasonAttr  = "fail_reason"        // of a trial
)

// timeLayout is Python's isoformat. Optuna's times are local, and name no zone.
const timeLayout = "2006-01-02T15:04:05.000000"

// A number is a float that Python wrote. It may be NaN or infinite, once [quoteConstants] has made it a string.
type number float64

func (n *number) UnmarshalJSON(data []byte) error {
	value, err := strconv.ParseFloat(string(bytes.Trim(data, `"`)), 64)
	if err != nil {
		return fmt.Errorf("%.40s is not a number", data)
	}
	*n = number(value)
	return nil
}

var stringOrConstant = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)
})

// quoteConstants makes JSON of Python's dialect, which has bare NaN, Infinity and -Infinity.
func quoteConstants(text []byte) []byte {
	if json.Valid(text) {
		return text
	}
	return stringOrConstant().ReplaceAllFunc(text, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return strconv.AppendQuote(nil, string(token))
	})
}
