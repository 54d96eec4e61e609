package searchspace

import (
	"reflect"
	"slices"
)

// A Parameter is one entry of a [Space]: a [Number], a [List] or a [Definition].
type Parameter interface {
	definition() Definition
}

// A Number is a handle on a parameter that ranges over numbers.
// Its methods return a changed copy. [New] reports any mistake.
type Number[T int | float64] struct{ handle[T] }

// Float declares a real number from low to high, both included.
func Float(name string, low, high float64) Number[float64] {
	return Number[float64]{handle[float64]{Definition{Name: name, Type: TypeFloat, Min: low, Max: high}}}
}

// Int declares an integer from low to high, both included.
func Int(name string, low, high int) Number[int] {
	return Number[int]{handle[int]{Definition{Name: name, Type: TypeInt, Min: float64(low), Max: float64(high)}}}
}

// Log searches each order of magnitude equally. The range must lie above zero.
func (n Number[T]) Log() Number[T] {
	n.def.Log = true
	return n
}

// OrZero adds 0 to a range on a log scale, as for a penalty that may be best left out.
func (n Number[T]) OrZero() Number[T] {
	n.def.Zero = true
	return n
}

// Step allows only low, low+step, low+2·step and so on, counted in decimal.
func (n Number[T]) Step(step T) Number[T] {
	n.def.Step = float64(step)
	return n
}

// When makes the parameter active only if all the conditions hold.
func (n Number[T]) When(conditions ...Condition) Number[T] {
	return Number[T]{n.when(conditions)}
}

// Guess gives the value to try first, such as the one in use today.
func (n Number[T]) Guess(value T) Number[T] {
	n.def.Guess = []any{value}
	return n
}

// Role says what the parameter is for, where its name does not. "none" gives it no role.
func (n Number[T]) Role(role string) Number[T] {
	n.def.Role = role
	return n
}

// Scalar is the types that a [List] can hold.
type Scalar interface {
	~bool | ~string | ~float32 | ~float64 |
		~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// A List is a handle on a parameter that takes one of a list of values.
// Its methods return a changed copy. [New] reports any mistake.
type List[T Scalar] struct{ handle[T] }

// Choice declares one of several values that have no order.
func Choice[T Scalar](name string, values ...T) List[T] {
	return list(name, TypeChoice, values)
}

// Ordinal declares one of several values, of which neighbours in the list are expected to behave alike.
func Ordinal[T Scalar](name string, values ...T) List[T] {
	return list(name, TypeOrdinal, values)
}

// Const declares a value that is passed to every trial and is not searched.
func Const[T Scalar](name string, value T) List[T] {
	return list(name, TypeConst, []T{value})
}

func list[T Scalar](name string, kind Type, values []T) List[T] {
	return List[T]{handle[T]{Definition{Name: name, Type: kind, Values: boxed(values)}}}
}

// When makes the parameter active only if all the conditions hold.
func (l List[T]) When(conditions ...Condition) List[T] {
	return List[T]{l.when(conditions)}
}

// Guess is like [Number.Guess].
func (l List[T]) Guess(value T) List[T] {
	l.def.Guess = []any{value}
	return l
}

// Role is like [Number.Role].
func (l List[T]) Role(role string) List[T] {
	l.def.Role = role
	return l
}

// A handle is what every typed parameter has in common.
type handle[T Scalar] struct{ def Definition }

func (h handle[T]) definition() Definition { return h.def }

func (h handle[T]) when(conditions []Condition) handle[T] {
	h.def.When = slices.Concat(h.def.When, conditions)
	return h
}

// Is returns the condition that this parameter is active and has one of the values.
func (h handle[T]) Is(values ...T) Condition {
	return Condition{Name: h.def.Name, Values: boxed(values)}
}

// Get returns the parameter's value in p, or the zero value if it is inactive.
func (h handle[T]) Get(p Params) T {
	value, _ := h.Lookup(p)
	return value
}

// Lookup returns the parameter's value in p, and whether it is active.
// A value that T cannot hold, which only another space can give, counts as inactive.
func (h handle[T]) Lookup(p Params) (value T, active bool) {
	stored, _ := p.Value(h.def.Name)
	if exact, ok := stored.(T); ok {
		return exact, true
	}
	var converted T
	if stored == nil || decodeValue(stored, reflect.ValueOf(&converted).Elem()) != nil {
		return value, false
	}
	return converted, true
}

func boxed[T any](values []T) []any {
	boxes := make([]any, len(values))
	for i, value := range values {
		boxes[i] = value
	}
	return boxes
}
