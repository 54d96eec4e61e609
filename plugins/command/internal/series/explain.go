package series

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/foretune/foretune/internal/text"
)

// maxListed is how many series an error shows.
const maxListed = 12

// An Unclear is an error that is [ErrUnclear].
type Unclear string

func (e Unclear) Error() string { return string(e) }
func (e Unclear) Unwrap() error { return ErrUnclear }

// doubt says why the loss's name does not have one reading, if it doesn't.
func (t *Table) doubt() error {
	agreed := len(t.twins) > 0 && !slices.ContainsFunc(t.twins, func(s *series) bool { return s.sum != t.chosen[0].sum })
	if err := t.Missing(t.options.Loss); err != nil && !agreed {
		return err
	}
	s, last := t.chosen[0], t.loss.latest()
	switch clash := t.loss.clash; {
	case len(t.chosen) == 1 && t.premature(s, t.options.Loss):
		return t.ambiguous(t.options.Loss, t.chosen)
	case t.looksLikeFolds():
		return Unclear(fmt.Sprintf("the counter of %q starts again, for another fold or another phase; choose one:\n  summary: mean    (under metric, if they are folds)\n  steps: %d    (if they are phases)\n      %s\n      %s",
			t.options.Loss, t.loss.curve(true).last.Step, strings.TrimSpace(s.opening), strings.TrimSpace(s.closing)))
	case clash != nil && s.exact:
		return Unclear(fmt.Sprintf("%q has values from two writers for the same steps; log it from one, or give each its own file or name:\n  %s %s\n  %s %s",
			t.options.Loss, clash[0].line, clash[0].Wording, clash[1].line, clash[1].Wording))
	case clash != nil:
		return Unclear(fmt.Sprintf("%q fits two series that only their lines' wording tells apart; choose one under trainer:\n  %s\n      %s\n  %s\n      %s",
			t.options.Loss, clash[0].pattern(), quote(clash[0].line), clash[1].pattern(), quote(clash[1].line)))
	case last.Value == 0 && last.Fault == "" && last.Rough && last.grain() < 1:
		return Unclear(fmt.Sprintf("%q is shown as %s, rounded until no digit is left; read it from a file, with metric.from:\n      %s", t.options.Loss, last.Text, quote(last.line)))
	}
	return nil
}

// looksLikeFolds reports whether a counter that starts again may not be going on to another phase:
// it had reached the study's steps, or with none given, it has run three times to the same count.
func (t *Table) looksLikeFolds() bool {
	c := t.loss.curve(true)
	if c == nil || len(c.runs) == 0 || t.options.Summary == "mean" {
		return false
	}
	first, runs := c.runs[0], len(c.runs)+1
	if t.options.Steps > 0 {
		return first >= t.options.Steps && c.last.Step >= 2*first
	}
	return runs >= 3 && first > 1 && c.runs[1] == 2*first && c.last.Step == runs*first
}

var numbers = regexp.MustCompile(`\d+`)

// pattern returns the setting that selects the lines that begin as this one does.
func (r reading) pattern() string {
	before := r.line[:max(0, strings.Index(r.line, r.Name))]
	var own []string // the prefix keeps its numbers
	for _, part := range stamps.Split(r.prefix, -1) {
		own = append(own, regexp.QuoteMeta(part))
	}
	expression := "^" + strings.Join(own, `\S+?`) + numbers.ReplaceAllString(regexp.QuoteMeta(strings.TrimPrefix(before, r.prefix)+r.Name), `\d+`) + `\W+?([-+\w.]+)`
	return "pattern: '" + strings.ReplaceAll(expression, "'", "''") + "'"
}

// Missing returns nil if a name fits exactly one metric, and otherwise an [ErrUnclear] that shows what to choose from.
func (t *Table) Missing(name string) error {
	chosen := t.find(name)
	numeric := slices.DeleteFunc(slices.Clone(t.all), func(s *series) bool { return s.last.Fault != "" })
	switch {
	case one(chosen, t.options.Summary == "mean"):
		return nil
	case len(chosen) > 0:
		return t.ambiguous(name, chosen)
	case len(numeric) == 0:
		return Unclear(fmt.Sprintf("found no %q, nor any other metric", name))
	}
	words := strings.Fields(text.Key(name))
	unlike := func(s *series) int {
		return len(slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.Contains(text.Key(s.name), word) }))
	}
	likeliest := slices.SortedStableFunc(slices.Values(numeric), func(a, b *series) int { return cmp.Or(unlike(a)-unlike(b), b.n-a.n) })
	return Unclear(fmt.Sprintf("found no %q; choose one of these, under metric:\n%s", name, t.describe(likeliest)))
}

// premature reports whether a series with no counter may only lead up to another that fits the name:
// its one value came before training, or its several are folds, and their mean follows.
func (t *Table) premature(s *series, name string) bool {
	return !s.exact && max(s.mark.epoch, s.mark.step) < 0 && slices.ContainsFunc(t.index[lastWord(name)], func(o *series) bool {
		isMean := slices.ContainsFunc(strings.Fields(text.Key(o.context+" "+o.name)), func(word string) bool { return usual.Of(word)&(MeanWord|FoldWord) != 0 })
		return o.first > s.seq && o.fit(name) >= partFit && (s.n == 1 && o.n > 1 || s.n > 1 && isMean && t.options.Summary != "mean")
	})
}

func (t *Table) ambiguous(name string, chosen []*series) error {
	rivals := slices.DeleteFunc(slices.Clone(t.index[lastWord(name)]), func(s *series) bool { return s.fit(name) < partFit && !slices.Contains(chosen, s) })
	return Unclear(fmt.Sprintf("%q fits %d series of values; choose one, under metric:\n%s", name, len(rivals), t.describe(rivals)))
}

// describe lists series, each with the setting that selects it and its first and last lines. Folds are listed as one.
func (t *Table) describe(list []*series) string {
	var out []string
	for listed := 0; len(list) > 0; listed++ {
		if listed == maxListed {
			return strings.Join(append(out, fmt.Sprintf("  and %d more", len(list))), "\n")
		}
		s, folds := list[0], []*series(nil)
		list = slices.DeleteFunc(slices.Clone(list), func(o *series) bool {
			same := o == s || s.fold != "" && o.fold != "" && o.across() == s.across()
			if same {
				folds = append(folds, o)
			}
			return same
		})
		last := folds[len(folds)-1]
		if len(folds) > 1 {
			out = append(out, fmt.Sprintf("  name: %q, summary: mean    (the mean of %d, from %q to %q)", t.selector(s, true), len(folds), t.selector(s, false), t.selector(last, false)))
		} else {
			out = append(out, fmt.Sprintf("  name: %q    (%s, the last %s)", t.selector(s, false), text.Count(s.n, "value"), cmp.Or(s.last.Fault, fmt.Sprint(s.last.Value))))
		}
		for _, line := range slices.Compact([]string{s.opening, last.closing}) {
			out = append(out, "      "+strings.TrimSpace(line))
		}
	}
	return strings.Join(out, "\n")
}
