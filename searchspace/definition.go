package searchspace

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Type says which values a parameter takes.
type Type string

// The types of parameter, as a study file spells them.
const (
	TypeFloat   Type = "float"
	TypeInt     Type = "int"
	TypeOrdinal Type = "ordinal"
	TypeChoice  Type = "choice"
	TypeConst   Type = "const"
)

// A Definition is a parameter as plain data, for programs that read or write spaces.
type Definition struct {
	Name string `json:"name"`
	Type Type   `json:"type"`

	// For a float or an int. A step of 0 means none for a float, and 1 for an int.
	Min    float64 `json:"min,omitempty"`
	Max    float64 `json:"max,omitempty"`
	Log    bool    `json:"log,omitempty"`
	Zero   bool    `json:"zero,omitempty"` // on a log scale, 0 is a value too
	Step   float64 `json:"step,omitempty"`
	Normal *Normal `json:"normal,omitempty"`
	Beta   *Beta   `json:"beta,omitempty"`

	// For an ordinal, a choice or a const, which has one value. See [Params] for what a value can be.
	Values []any `json:"values,omitempty"`
	// Weights, if given, make a random draw take each of a choice's values in proportion.
	Weights []float64 `json:"weights,omitempty"`

	// When lists conditions that must all hold for the parameter to be active.
	When []Condition `json:"when,omitempty"`

	// Role says what the parameter is for, such as "learning-rate", or "none". If empty, it is read from the name.
	Role string `json:"role,omitempty"`
	// Guess holds the value to try first, if there is one. It is a list so that nil can be that value.
	Guess []any `json:"guess,omitempty"`
}

// A Condition holds when the named parameter is active and has one of the values.
type Condition struct {
	Name   string `json:"name"`
	Values []any  `json:"values"`
}

// A ParameterError is a mistake in one parameter's definition, value or struct field.
type ParameterError struct {
	Name string
	Err  error
}

func (e *ParameterError) Error() string { return fmt.Sprintf("parameter %q: %v", e.Name, e.Err) }

func (e *ParameterError) Unwrap() error { return e.Err }

func errorf(name, format string, args ...any) error {
	return &ParameterError{name, fmt.Errorf(format, args...)}
}

// maxWhole bounds integers, and counts of steps: a float64 holds every integer below it.
const maxWhole = 1 << 53

func (d Definition) definition() Definition { return d }

func (d Definition) numeric() bool { return d.Type == TypeFloat || d.Type == TypeInt }

// mapValues returns a copy of d that shares no memory with it, with f applied to every value.
func (d Definition) mapValues(f func(any) any) Definition {
	d.Values, d.Guess = mapSlice(d.Values, f), mapSlice(d.Guess, f)
	d.Weights = slices.Clone(d.Weights)
	d.When = slices.Clone(d.When)
	for i := range d.When {
		d.When[i].Values = mapSlice(d.When[i].Values, f)
	}
	if d.Normal != nil {
		d.Normal = new(*d.Normal)
	}
	if d.Beta != nil {
		d.Beta = new(*d.Beta)
	}
	return d
}

// normalised returns a valid copy of d, whose values have the types that [Params] holds.
func (d Definition) normalised() (Definition, error) {
	var invalid error
	d = d.mapValues(func(value any) any {
		value, err := normalise(value, 0)
		if invalid == nil {
			invalid = err
		}
		return value
	})
	switch {
	case d.Name == "" || !utf8.ValidString(d.Name) || strings.ContainsFunc(d.Name, unicode.IsControl):
		return d, errors.New("the name must be printable text, and not empty")
	case invalid != nil:
		return d, invalid
	case len(d.Guess) > 1:
		return d, fmt.Errorf("it has %d guesses; keep one", len(d.Guess))
	case d.numeric():
		return d, d.validateNumber()
	case d.Type == TypeOrdinal || d.Type == TypeChoice || d.Type == TypeConst:
		return d, d.validateList()
	}
	return d, fmt.Errorf("unknown type %q; use float, int, ordinal, choice or const", d.Type)
}

func (d Definition) validateNumber() error {
	switch {
	case len(d.Values) > 0 || len(d.Weights) > 0:
		return fmt.Errorf("type %s takes min and max; for a list of values use ordinal or choice", d.Type)
	case !finite(d.Max - d.Min):
		return fmt.Errorf("the range %v to %v is not finite; narrow it", d.Min, d.Max)
	case d.Min > d.Max:
		return fmt.Errorf("min %s is above max %s; swap them", bare(d.Min), bare(d.Max))
	case d.Log && d.Min <= 0 && d.Zero:
		return fmt.Errorf("min is the least value above 0, so it cannot be %s; raise it", bare(d.Min))
	case d.Log && d.Min <= 0:
		return fmt.Errorf("a log scale needs min above 0, not %s; raise min, and set zero if 0 should be tried too", bare(d.Min))
	case d.Zero && (!d.Log || d.Min == d.Max):
		return errors.New("zero adds 0 to a range on a log scale; for another range, let min be 0, and for two values use an ordinal")
	case d.Step < 0 || !finite(d.Step):
		return fmt.Errorf("step must be above 0, not %s", bare(d.Step))
	case d.Type == TypeInt && max(-d.Min, d.Max) >= maxWhole:
		return fmt.Errorf("an int must lie between -2^53 and 2^53; narrow the range %s to %s", bare(d.Min), bare(d.Max))
	case d.Type == TypeInt && (!whole(d.Min) || !whole(d.Max) || !whole(d.Step)):
		return errors.New("the min, max and step of an int must be whole numbers; use a float for fractions")
	case d.Step > 0 && (d.Max-d.Min)/d.Step >= 2*maxWhole:
		return fmt.Errorf("step %s is too fine for the range; drop it", bare(d.Step))
	case d.Min < d.Max && d.Step > (d.Max-d.Min)*(1+stepTolerance):
		return fmt.Errorf("step %s is wider than the range %s to %s; use a smaller step", bare(d.Step), bare(d.Min), bare(d.Max))
	case d.Normal != nil && d.Beta != nil:
		return errors.New("it has both a normal and a beta distribution; keep one")
	case d.Normal != nil:
		return d.Normal.validate()
	case d.Beta != nil:
		return d.Beta.validate()
	}
	return nil
}

func (d Definition) validateList() error {
	switch {
	case d.Min != 0 || d.Max != 0 || d.Log || d.Zero || d.Step != 0 || d.Normal != nil || d.Beta != nil:
		return fmt.Errorf("type %s takes values; for a range use float or int", d.Type)
	case len(d.Values) == 0:
		return errors.New("it has no values; list at least one")
	case d.Type == TypeConst && len(d.Values) > 1:
		return errors.New("a const has one value; use a choice for several")
	case len(d.Weights) == 0:
		return nil
	case d.Type != TypeChoice || len(d.Weights) != len(d.Values):
		return fmt.Errorf("%d weights for %d values; only a choice takes weights, one for each value", len(d.Weights), len(d.Values))
	}
	for _, weight := range d.Weights {
		if !(weight > 0 && weight < maxWhole) {
			return fmt.Errorf("weight %v must be above 0 and below 2^53", weight)
		}
	}
	return nil
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func whole(v float64) bool { return v == math.Trunc(v) }

// bare prints a bound as the user probably wrote it: 8 rather than 8.0.
func bare(v float64) string { return strings.TrimSuffix(formatFloat(v), ".0") }
