package studyfile

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/foretune/foretune/internal/text"
)

// A node is a value in a document. A nil node is one that is absent, and reads as the zero value.
// So does a wrong one, after it has failed the document.
type node struct {
	doc      *document
	parent   *node
	key      string // under which a mapping holds it
	line     int    // of its key, if it has one
	kind     yaml.Kind
	scalar   *yaml.Node
	children []*node // of a list or a mapping, in order
}

// shownWidth is how much of the user's text an error repeats.
const shownWidth = 60

// path names the node as the docs do, such as budget.trials. An item has the path of its list.
func (n *node) path() string {
	if n.parent == nil {
		return ""
	}
	return strings.Trim(n.parent.path()+"."+text.Clip(n.key, shownWidth), ".")
}

func (n *node) failf(format string, args ...any) {
	n.doc.failf(n.line, "%s", strings.TrimPrefix(n.path()+": ", ": ")+fmt.Sprintf(format, args...))
}

func (n *node) want(what string) { n.failf("want %s, not %s", what, n.describe()) }

func (n *node) describe() string {
	switch {
	case n.kind == yaml.SequenceNode:
		return "a list"
	case n.scalar == nil:
		return "a mapping"
	case n.scalar.Value == "":
		return "nothing"
	}
	return fmt.Sprintf("%q", text.Clip(n.scalar.Value, shownWidth))
}

// is reports whether n is a scalar of a YAML type, such as "!!int".
func (n *node) is(tag string) bool { return n != nil && n.scalar != nil && n.scalar.ShortTag() == tag }

// find returns the entry of a mapping under a key, even if its value is null.
func (n *node) find(key string) *node {
	if n == nil || n.kind != yaml.MappingNode {
		return nil
	}
	for _, entry := range n.children {
		if entry.key == key {
			return entry
		}
	}
	return nil
}

// get is like find, but takes a key with no value as absent.
func (n *node) get(key string) *node {
	if entry := n.find(key); !entry.is("!!null") {
		return entry
	}
	return nil
}

// need is like get, but fails if the key is absent. The node must be present.
func (n *node) need(key, example string) *node {
	entry := n.get(key)
	if entry == nil {
		n.failf("%s is missing; add it, as in %s: %s", key, key, example)
	}
	return entry
}

// entries returns those of a mapping whose keys the user chooses.
func (n *node) entries() []*node {
	if n == nil {
		return nil
	}
	if n.kind != yaml.MappingNode {
		n.want("keys and values")
		return nil
	}
	return n.children
}

// only checks that n is a mapping with no key but the known ones, and returns it.
func (n *node) only(known ...string) *node {
	if n != nil && n.kind != yaml.MappingNode {
		n.want("a mapping with keys from " + strings.Join(known, ", "))
	}
	for _, entry := range n.entries() {
		if !slices.Contains(known, entry.key) {
			at := *n
			at.line = entry.line
			at.failf("unknown key %q; %s", text.Clip(entry.key, shownWidth), suggest(entry.key, known))
			break
		}
	}
	return n
}

// items returns those of a list.
func (n *node) items() []*node {
	if n == nil {
		return nil
	}
	if n.kind != yaml.SequenceNode {
		n.want("a list in [ ]")
		return nil
	}
	return n.children
}

// oneOrMore returns the items of a list, or else n itself.
func (n *node) oneOrMore() []*node {
	if n != nil && n.kind != yaml.SequenceNode {
		return []*node{n}
	}
	return n.items()
}

// each reads the nodes in turn, until the document fails.
func each[T any](nodes []*node, read func(*node) T) []T {
	var values []T
	for _, n := range nodes {
		if n.doc.err != nil {
			break
		}
		values = append(values, read(n))
	}
	return values
}

// suggest names the known word that the user most likely meant, or else all of them.
func suggest(word string, known []string) string {
	word = strings.ToLower(strings.TrimSpace(text.Clip(word, shownWidth)))
	if before, _, found := strings.Cut(word, ":"); found && slices.Contains(known, before) {
		return "put a space after the colon"
	}
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(word, a) - distance(word, b) })
	if 3*distance(word, nearest) <= max(len(word), len(nearest)) {
		return fmt.Sprintf("did you mean %s?", nearest)
	}
	return "use one of " + strings.Join(known, ", ")
}

// distance counts the insertions, deletions, substitutions and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-2][j-2])
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
