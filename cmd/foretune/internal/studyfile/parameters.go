package studyfile

import (
	"errors"
	"math"

	"github.com/foretune/foretune/internal/role"
	"github.com/foretune/foretune/searchspace"
)

// A parameter is a definition and the place where it is written.
type parameter struct {
	searchspace.Definition
	source *node
}

// readSpace sets f.Space from the parameters that read finds, and puts a line to any mistake in them.
func (f *File) readSpace(root *node, read func(*node) []parameter) {
	section := root.need("parameters", "{lr: {type: float, min: 1e-5, max: 0.1, log: true}}")
	written := read(section)
	if root.doc.err != nil {
		return
	}
	if len(written) > maxParameters {
		section.failf("%d parameters are more than the limit of %d", len(written), maxParameters)
		return
	}
	parameters := make([]searchspace.Parameter, len(written))
	lines := make(map[string]int, len(written))
	for i, p := range written {
		parameters[i], lines[p.Name] = p.Definition, p.source.line
	}
	var err error
	f.Space, err = searchspace.New(parameters...)
	if mistake, ok := errors.AsType[*searchspace.ParameterError](err); ok {
		root.doc.failf(lines[mistake.Name], "%v", err)
	} else if err != nil {
		section.failf("%v", err)
	}
}

func readParameter(n *node) parameter {
	n.only("type", "min", "max", "log", "zero", "step", "normal", "beta", "values", "weights", "value", "when", "guess", "role")
	kind := n.need("type", "float (or int, ordinal, choice, const)").word("float", "int", "ordinal", "choice", "const")
	d := searchspace.Definition{Name: n.key, Type: searchspace.Type(kind), Role: n.get("role").word(role.Names()...)}
	switch d.Type {
	case searchspace.TypeFloat, searchspace.TypeInt:
		n.only("type", "min", "max", "log", "zero", "step", "normal", "beta", "when", "guess", "role")
		d.Min, d.Max = readRange(n)
		d.Log, d.Zero, d.Step = n.get("log").boolean(), n.get("zero").boolean(), n.get("step").positive()
		d.Normal = readNormal(n.get("normal"), d.Log)
		if beta := n.get("beta").only("a", "b"); beta != nil {
			d.Beta = &searchspace.Beta{A: beta.need("a", "2").positive(), B: beta.need("b", "5").positive()}
		}
	case searchspace.TypeOrdinal, searchspace.TypeChoice:
		n.only("type", "values", "weights", "when", "guess", "role")
		d.Values, d.Weights = each(valuesOf(n), (*node).value), each(n.get("weights").items(), (*node).positive)
	case searchspace.TypeConst:
		n.only("type", "value", "when")
		d.Values = readConstant(n)
	}
	if guess := n.find("guess"); guess != nil && d.Values != nil { // which may be null
		d.Guess = []any{guess.value()}
	} else if guess != nil {
		d.Guess = []any{guess.number()}
	}
	if err := role.Check(d); err != nil {
		n.failf("%v", err)
	}
	for _, condition := range n.get("when").entries() {
		d.When = append(d.When, searchspace.Condition{Name: condition.key, Values: each(condition.oneOrMore(), (*node).value)})
	}
	return parameter{d, n}
}

// readNormal reads a normal distribution. On a log scale it has keys of its own, since a mean could be that of the value or of its logarithm.
func readNormal(n *node, log bool) *searchspace.Normal {
	switch {
	case n == nil:
		return nil
	case !log:
		n.only("mean", "deviation")
		return &searchspace.Normal{Mean: n.need("mean", "0.5").number(), Deviation: n.need("deviation", "0.1").positive()}
	case n.get("mean") != nil || n.get("deviation") != nil:
		n.failf("on a log scale, these could be of the value or of its logarithm; write {median: 1e-3, factor: 3} for a deviation of 3 times up or down")
	}
	n.only("median", "factor")
	median, factor := n.need("median", "1e-3").positive(), n.need("factor", "3").positive()
	if factor <= 1 {
		n.failf("its factor must be above 1")
	}
	return &searchspace.Normal{Mean: tidy(math.Log(median)), Deviation: tidy(math.Log(factor))}
}

func readRange(n *node) (low, high float64) {
	return n.need("min", "1").number(), n.need("max", "10").number()
}

func valuesOf(n *node) []*node { return n.need("values", "[16, 32, 64]").items() }

func readConstant(n *node) []any {
	if value := n.find("value"); value != nil { // which may be null
		return []any{value.value()}
	}
	n.need("value", "1")
	return nil
}

func (f *File) readFirst(n *node) []map[string]any {
	configurations := n.oneOrMore()
	if len(configurations) > maxFirst {
		n.failf("%d configurations are more than the limit of %d", len(configurations), maxFirst)
	}
	return each(configurations, f.readConfiguration)
}

// readConfiguration reads values that must be a configuration of f.Space, or a part of one.
func (f *File) readConfiguration(n *node) map[string]any {
	values := map[string]any{}
	for _, entry := range n.entries() {
		values[entry.key] = entry.value()
	}
	if n.doc.err != nil {
		return nil
	}
	if _, err := f.Space.Partial(values); err != nil {
		n.failf("%v", err)
	} else if len(values) == 0 {
		n.failf("it names no parameter; give at least one value")
	}
	return values
}
