package studyfile

import (
	"errors"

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
	n.only("type", "min", "max", "log", "step", "values", "value", "when")
	kind := n.need("type", "float (or int, ordinal, choice, const)").word("float", "int", "ordinal", "choice", "const")
	d := searchspace.Definition{Name: n.key, Type: searchspace.Type(kind)}
	switch d.Type {
	case searchspace.TypeFloat, searchspace.TypeInt:
		n.only("type", "min", "max", "log", "step", "when")
		d.Min, d.Max = readRange(n)
		d.Log, d.Step = n.get("log").boolean(), n.get("step").positive()
	case searchspace.TypeOrdinal, searchspace.TypeChoice:
		n.only("type", "values", "when")
		d.Values = each(valuesOf(n), (*node).value)
	case searchspace.TypeConst:
		n.only("type", "value", "when")
		d.Values = readConstant(n)
	}
	for _, condition := range n.get("when").entries() {
		d.When = append(d.When, searchspace.Condition{Name: condition.key, Values: each(condition.oneOrMore(), (*node).value)})
	}
	return parameter{d, n}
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

// readConfiguration reads values that must be a configuration of f.Space.
func (f *File) readConfiguration(n *node) map[string]any {
	values := map[string]any{}
	for _, entry := range n.entries() {
		values[entry.key] = entry.value()
	}
	if n.doc.err != nil {
		return nil
	}
	if _, err := f.Space.Params(values); err != nil {
		n.failf("%v", err)
	}
	return values
}
