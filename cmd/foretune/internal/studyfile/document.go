package studyfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/foretune/foretune/internal/text"
)

// A document is a file being read. It keeps the first error, so that reading need not stop at each value.
type document struct {
	path  string
	sweep bool // it was written for PyYAML, and for Weights & Biases
	err   error

	values, bytes int // expanded so far
}

func (d *document) failf(line int, format string, args ...any) {
	if d.err != nil {
		return
	}
	if d.err = errors.New(text.Printable(fmt.Sprintf(format, args...))); d.path != "" {
		d.err = fmt.Errorf("%s:%d: %w", d.path, max(line, 1), d.err)
	}
}

// parse returns the root of the one YAML document in data, which is a mapping unless d.err is set.
func (d *document) parse(data []byte) *node {
	var documents []yaml.Node
	if err := yaml.Load(joinSurrogates(data), &documents, yaml.WithAllDocuments()); err != nil {
		d.failSyntax(err, data)
		return nil
	}
	var root *node
	for _, document := range documents {
		switch content := document.Content[0]; {
		case content.ShortTag() == "!!null": // as after a closing ---
		case root != nil:
			d.failf(content.Line, "a second YAML document starts here; keep one study in a file")
		default:
			root = d.expand(content, nil, 0)
		}
	}
	if root == nil {
		d.failf(1, "the file is empty; a study needs at least parameters")
	} else if root.kind != yaml.MappingNode {
		d.failf(root.line, "a study file holds keys such as parameters, not %s", root.describe())
	}
	return root
}

// joinSurrogates rewrites the one part of JSON that is not YAML: a character escaped as two UTF-16 halves.
func joinSurrogates(data []byte) []byte {
	if !json.Valid(data) {
		return data
	}
	escapes := regexp.MustCompile(`(?i)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w`) // an escaped backslash starts no pair
	return escapes.ReplaceAllFunc(data, func(escape []byte) []byte {
		var character string
		if json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &character) != nil || character == `\` {
			return escape
		}
		return []byte(character)
	})
}

func (d *document) failSyntax(err error, data []byte) {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		d.failf(1, "not valid YAML: %v", err)
		return
	}
	lines := strings.Split(string(data), "\n")
	line := min(max(syntax.Mark.Line, 1), len(lines))
	var help string
	switch source := lines[line-1]; {
	case syntax.Stage == yaml.ReaderStage:
		line, help = 1+strings.Count(string(data[:min(syntax.Mark.Index, len(data))]), "\n"), "; save the file as UTF-8 text"
	case strings.Contains(strings.Join(lines[max(line-2, 0):line], ""), "\u00a0"):
		help = "; this line or the one before has a no-break space, so type its spaces again"
	case strings.Contains(source, "${") && strings.Contains(source, "["):
		help = `; inside [ ], put each macro in quotes, as in "${args}"`
	case strings.HasPrefix(strings.TrimLeft(source, " "), "\t") && !strings.Contains(syntax.ContextMsg, "flow"):
		help = "; indent with spaces, not tabs"
	case syntax.ContextMsg != "" && syntax.ContextMark.Line != line:
		help = fmt.Sprintf(", %s that starts on line %d", syntax.ContextMsg, syntax.ContextMark.Line)
	default:
		help = fmt.Sprintf(", at %q", text.Clip(strings.TrimSpace(source), shownWidth))
	}
	d.failf(line, "not valid YAML: %s%s", syntax.Message, help)
}

// expand copies source into a plain tree, following aliases and merging << keys, within the limits.
func (d *document) expand(source *yaml.Node, parent *node, depth int) *node {
	n := &node{doc: d, parent: parent, line: source.Line}
	if source.Kind == yaml.AliasNode {
		source = source.Alias
	}
	n.kind = source.Kind
	d.values++
	d.bytes += len(source.Value)
	switch {
	case depth > maxDepth:
		d.failf(n.line, "values nest more than %d deep, or an alias holds itself", maxDepth)
	case d.values > maxValues || d.bytes > maxText:
		d.failf(n.line, "with its aliases expanded, the file is past the limit of %d values or %d MiB", maxValues, maxText>>20)
	case source.Style&yaml.TaggedStyle != 0 && !standardTag(source.ShortTag()):
		d.failf(n.line, "the tag %s is not supported; write the value without it", source.ShortTag())
	}
	switch {
	case d.err != nil:
	case n.kind == yaml.ScalarNode:
		n.scalar = source
	case n.kind == yaml.SequenceNode:
		for _, item := range source.Content {
			n.children = append(n.children, d.expand(item, n, depth+1))
		}
	default:
		d.expandMapping(source, n, depth)
	}
	return n
}

func standardTag(tag string) bool {
	switch tag {
	case "!!str", "!!int", "!!float", "!!bool", "!!null", "!!seq", "!!map", "!!merge":
		return true
	}
	return false
}

func (d *document) expandMapping(source *yaml.Node, n *node, depth int) {
	lines := make(map[string]int, len(source.Content)/2)
	var merged []*node
	for i := 0; i+1 < len(source.Content) && d.err == nil; i += 2 {
		key, value := d.expand(source.Content[i], n, depth+1), d.expand(source.Content[i+1], n, depth+1)
		if key.scalar == nil {
			d.failf(key.line, "a key must be a name, not %s", key.describe())
			return
		}
		value.key, value.line = key.scalar.Value, key.line
		if first, twice := lines[value.key]; twice {
			d.failf(key.line, "%s is already set on line %d; remove one", value.path(), first)
		}
		lines[value.key] = key.line
		switch {
		case !key.is("!!merge"):
			n.children = append(n.children, value)
		case value.kind == yaml.SequenceNode:
			merged = value.children
		default:
			merged = []*node{value}
		}
	}
	for _, mapping := range merged {
		for _, entry := range mapping.entries() {
			if _, set := lines[entry.key]; !set {
				lines[entry.key], entry.parent = entry.line, n
				n.children = append(n.children, entry)
			}
		}
	}
}
