package studyfile

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// text returns a scalar exactly as it is written, so that the version 1.10 is not 1.1.
func (n *node) text() string {
	if n == nil {
		return ""
	}
	if n.scalar == nil {
		n.want("text")
		return ""
	}
	return n.scalar.Value
}

// word returns text that is one of the known words.
func (n *node) word(known ...string) string {
	word := n.text()
	if n != nil && !slices.Contains(known, word) {
		n.failf("%s is unknown; %s", n.describe(), suggest(word, known))
		return ""
	}
	return word
}

// yaml11Bool reads the words that YAML 1.1, and so PyYAML, takes as booleans.
func yaml11Bool(word string) (value, ok bool) {
	switch word {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return true, true
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}

func (n *node) boolean() bool {
	value, ok := yaml11Bool(n.text())
	if n != nil && !ok {
		n.want("true or false")
	}
	return value
}

// value returns what a parameter would pass to its trainer: a scalar, or a list or map of them.
func (n *node) value() any {
	switch n.kind {
	case yaml.SequenceNode:
		return append([]any{}, each(n.children, (*node).value)...)
	case yaml.MappingNode:
		fields := make(map[string]any, len(n.children))
		for _, entry := range n.children {
			fields[entry.key] = entry.value()
		}
		return fields
	}
	written, plain := n.scalar.Value, n.scalar.Style == 0
	if truth, ok := yaml11Bool(written); ok && plain && n.doc.sweep {
		return truth
	}
	if n.is("!!str") || n.is("!!timestamp") || n.is("!!merge") {
		return written
	}
	var value any
	if n.scalar.Decode(&value) != nil {
		n.want("a value of the type " + n.scalar.ShortTag())
	}
	if plain && !n.doc.sweep && n.ambiguous() {
		n.failf("YAML reads %s as the number %v; write that, or put the text in quotes", written, value)
	}
	return value
}

// ambiguous reports whether YAML reads n as a number that its author may not mean: 010 as 8, or 64_64 as 6464.
func (n *node) ambiguous() bool {
	digits := strings.TrimLeft(n.scalar.Value, "+-")
	if strings.Trim(digits, "0123456789_") != "" {
		return false
	}
	groups := strings.Split(digits, "_")
	thousands := len(groups) == 1 ||
		len(groups[0]) <= 3 && !slices.ContainsFunc(groups[1:], func(group string) bool { return len(group) != 3 })
	return len(digits) > 1 && digits[0] == '0' || !thousands
}

// number reads a finite number, also from quotes, which programs that write YAML often put round 1e-5.
func (n *node) number() float64 {
	if n == nil {
		return 0
	}
	number := math.NaN()
	switch v := n.value().(type) {
	case int:
		number = float64(v)
	case uint64:
		number = float64(v)
	case float64:
		number = v
	case string:
		if parsed, err := strconv.ParseFloat(strings.TrimSpace(v), 64); err == nil {
			number = parsed
		}
	}
	if math.IsNaN(number) || math.IsInf(number, 0) {
		n.want("a finite number, such as 0.5 or 1e-5")
		return 0
	}
	return number
}

// numberOr returns the number, or a default if it is absent.
func (n *node) numberOr(absent float64) float64 {
	if n == nil {
		return absent
	}
	return n.number()
}

func (n *node) positive() float64 {
	number := n.number()
	if n != nil && number <= 0 {
		n.want("a number above 0")
	}
	return number
}

// integer reads a whole number from least to most, however it is spelled: 1e3 is one, and 3.9 is not.
func (n *node) integer(least, most int) int {
	if n == nil {
		return 0
	}
	whole, ok := n.value().(int)
	if !ok {
		number := n.number()
		whole, ok = int(number), number == math.Trunc(number) && math.Abs(number) < 1<<53
	}
	switch {
	case !ok:
		n.want("a whole number")
	case whole < least || whole > most:
		n.want(fmt.Sprintf("a whole number from %d to %d", least, most))
	}
	return whole
}

func (n *node) count() int { return n.integer(1, math.MaxInt32) }

// duration reads Go's spelling of one, such as 1h30m, which may also start with days.
func (n *node) duration() time.Duration {
	if n == nil {
		return 0
	}
	written := strings.ReplaceAll(n.text(), " ", "")
	if days, rest, found := strings.Cut(written, "d"); found {
		if count, err := strconv.ParseFloat(days, 64); err == nil {
			written = strconv.FormatFloat(count*24, 'f', -1, 64) + "h" + rest
		}
	}
	duration, err := time.ParseDuration(written)
	if err != nil || duration <= 0 {
		n.want("a time above 0 with its unit, such as 90s, 45m, 1h30m or 2d")
	}
	return duration
}
