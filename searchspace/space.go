// Package searchspace declares the parameters that a study searches, and maps their values
// to and from the unit hypercube in which the planner works.
//
// Declare parameters with [Float], [Int], [Ordinal], [Choice] and [Const], and join them with [New].
// Read a trial's [Params] through those same handles, or decode them into a struct.
package searchspace

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
)

// A Space is the set of configurations that a study may try. It is immutable, and safe for concurrent use.
type Space struct {
	declared []*dimension // in the user's order
	ordered  []*dimension // each after those that it depends on
	searched []*dimension // the same, without constants
	byName   map[string]*dimension
	allowed  []func(Params) bool
}

// New returns the space of the parameters, which may come in any order.
// A mistake in one of them is a [*ParameterError].
func New(parameters ...Parameter) (*Space, error) {
	if len(parameters) == 0 {
		return nil, errors.New("the space has no parameters; declare at least one")
	}
	s := &Space{byName: make(map[string]*dimension, len(parameters))}
	axes := 0
	for _, parameter := range parameters {
		if parameter == nil {
			return nil, errors.New("a parameter is nil; declare each with Float, Int, Ordinal, Choice or Const")
		}
		def := parameter.definition()
		d, err := newDimension(def)
		if err != nil {
			return nil, &ParameterError{def.Name, err}
		}
		if s.byName[d.Name] != nil {
			return nil, errorf(d.Name, "it is declared twice; rename or remove one")
		}
		if d.levels != 1 {
			d.axis = axes
			axes++
		}
		s.byName[d.Name] = d
		s.declared = append(s.declared, d)
	}
	linked := make(map[*dimension]bool, len(parameters))
	for _, d := range s.declared {
		if err := s.link(d, linked); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// link resolves d's conditions, after those of its parents. In linked, one that is under way is false.
func (s *Space) link(d *dimension, linked map[*dimension]bool) error {
	if done, begun := linked[d]; done {
		return nil
	} else if begun {
		return errorf(d.Name, "its conditions lead back to itself; remove one of them")
	}
	linked[d] = false
	for _, condition := range d.When {
		parent := s.byName[condition.Name]
		if parent == nil {
			return errorf(d.Name, "it depends on %q, which is not in the space; the space has %s", condition.Name, s.names())
		}
		if err := s.link(parent, linked); err != nil {
			return err
		}
		if err := d.dependOn(parent, condition.Values); err != nil {
			return err
		}
	}
	linked[d] = true
	s.ordered = append(s.ordered, d)
	if d.axis >= 0 {
		s.searched = append(s.searched, d)
	}
	return nil
}

func (s *Space) names() string {
	return brief(mapSlice(s.declared, func(d *dimension) string { return strconv.Quote(d.Name) }))
}

// Where returns the part of s in which allowed is true. The function is called thousands of times for
// each decision, from several goroutines, so it must be quick and depend on its argument alone.
func (s *Space) Where(allowed func(Params) bool) *Space {
	part := *s
	part.allowed = append(slices.Clip(s.allowed), allowed)
	return &part
}

func (s *Space) allows(p Params) bool {
	return !slices.ContainsFunc(s.allowed, func(allowed func(Params) bool) bool { return !allowed(p) })
}

// Definitions returns the parameters in the order in which they were declared.
func (s *Space) Definitions() []Definition {
	return mapSlice(s.declared, func(d *dimension) Definition { return d.mapValues(clone) })
}

// Params checks that the values are a configuration of s, and gives each its parameter's type.
// Every active parameter needs a value, except constants, and no other may have one.
func (s *Space) Params(values map[string]any) (Params, error) {
	if err := s.checkNames(values); err != nil {
		return Params{}, err
	}
	x := make([]float64, len(s.searched))
	own := make(map[*dimension]any, len(values))
	for _, d := range s.ordered {
		value, given := values[d.Name]
		u := math.NaN()
		switch active := d.active(x); {
		case !active && given:
			return Params{}, errorf(d.Name, "it is inactive in this configuration; leave it out")
		case !active:
		case given:
			var err error
			if own[d], u, err = d.accept(value); err != nil {
				return Params{}, err
			}
		case d.axis < 0:
			own[d] = d.value(0)
		default:
			return Params{}, errorf(d.Name, "it has no value; give %s", d.domain())
		}
		if d.axis >= 0 {
			x[d.axis] = u
		}
	}
	p := s.collect(x, func(d *dimension) any { return own[d] })
	if !s.allows(p) {
		return Params{}, errors.New("the space's predicate rules out " + p.String())
	}
	return p, nil
}

func (s *Space) checkNames(values map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if s.byName[name] == nil {
			return errorf(name, "it is not in the space, which has %s", s.names())
		}
	}
	return nil
}

// collect returns the values of the parameters that are active at the snapped point x.
func (s *Space) collect(x []float64, value func(*dimension) any) Params {
	entries := make([]entry, 0, len(s.declared))
	for _, d := range s.declared {
		if d.active(x) {
			entries = append(entries, entry{d.Name, value(d)})
		}
	}
	return Params{entries}
}

// MarshalJSON writes the definitions as an array. A predicate is not stored.
func (s *Space) MarshalJSON() ([]byte, error) {
	return json.Marshal(mapSlice(s.declared, func(d *dimension) Definition { return d.mapValues(forJSON) }))
}

// UnmarshalJSON reads what [Space.MarshalJSON] wrote, into a space that is not yet in use.
func (s *Space) UnmarshalJSON(data []byte) error {
	var definitions []Definition
	if err := newDecoder(data).Decode(&definitions); err != nil {
		return err
	}
	read, err := New(mapSlice(definitions, func(d Definition) Parameter { return d })...)
	if err != nil {
		return err
	}
	*s = *read
	return nil
}

// newDecoder returns a decoder that keeps numbers as they are written.
func newDecoder(data []byte) *json.Decoder {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder
}
