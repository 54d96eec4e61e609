package series

import (
	"slices"
	"strings"

	"github.com/foretune/foretune/internal/text"
)

// plain, in front of a name, says that the name leaves out none of its series' tags.
const plain = "plain "

// An identity is all that tells one series from another.
type identity struct{ fold, place, context, kind, name string }

// A series is the values of one identity.
type series struct {
	identity
	tags  []string // the phrases of its fold, place, context and kind, in that order
	aside bool
	exact bool

	n            int
	first, seq   int    // the numbers of its first and last records
	sum          uint64 // of its values' bits
	opening      string
	closing      string // its first and last lines
	last         Field
	signed       bool // it has been written with : or =
	namesItsFold bool // on the same line as its values, with no counter
	history
}

// A fit says how well a series fits a name. Only those that fit best are considered.
type fit int

const (
	noFit    fit = iota
	asideFit     // an echo of a setting
	partFit      // the name leaves out words: "loss" for "val loss"
	namesake     // the name leaves out only a context: "loss" for "Test set: loss"
	wholeFit
)

// fit matches the end of a name with the series' last whole words, and its start with any of the series' tags.
func (s *series) fit(name string) fit {
	rest, strict := strings.CutPrefix(text.Key(name), plain)
	own, used := text.Key(s.name), 0
	ends := func() bool {
		from := len(own) - len(rest)
		return from >= 0 && own[from:] == rest && (from == 0 || from <= len(s.name) && s.name[from-1] == ' ')
	}
	for _, tag := range s.tags {
		if after, ok := strings.CutPrefix(rest, text.Key(tag)+" "); ok && !ends() {
			rest, used = after, used+1
		}
	}
	omits := func(phrases string) bool {
		return !strings.Contains(text.Key(name), text.Key(strings.ReplaceAll(phrases, "|", " ")))
	}
	switch {
	case !ends() || strict && (used < len(s.tags) || rest != own):
		return noFit
	case s.aside:
		return asideFit
	case rest != own || omits(s.kind):
		return partFit
	case omits(s.context):
		return namesake
	}
	return wholeFit
}

// lastWord indexes series, since a name fits only those that end as it does.
func lastWord(name string) string {
	key := text.Key(name)
	return key[strings.LastIndexByte(key, ' ')+1:]
}

// choose returns the series that fit a name best. A namesake competes with whatever fits best, but outranks nothing.
func (t *Table) choose(name string) (chosen []*series) {
	candidates, best := t.index[lastWord(name)], asideFit
	fits := make([]fit, len(candidates))
	for i, s := range candidates {
		fits[i] = s.fit(name)
		best = max(best, fits[i])
	}
	for i, s := range candidates {
		if fits[i] == best || fits[i] >= min(best, namesake) || best == namesake && fits[i] == partFit {
			chosen = append(chosen, s)
		}
	}
	if slices.ContainsFunc(chosen, func(s *series) bool { return s.exact && s.name == name }) { // "val/loss" beside "val_loss"
		chosen = slices.DeleteFunc(chosen, func(s *series) bool { return s.name != name })
	}
	if i := slices.IndexFunc(chosen, func(s *series) bool { return s.namesItsFold }); i >= 0 && t.options.Summary == "mean" {
		folds := chosen[i] // what has no fold is a look before them, or the program's own summary
		chosen = slices.DeleteFunc(chosen, func(s *series) bool { return s.fold == "" && (isNamed(folds.fold) || s.first > folds.first) })
	}
	return chosen
}

// across returns what a series shares with its other folds.
func (s *series) across() identity {
	id := s.identity
	id.fold = ""
	return id
}

// one reports whether the series are one metric: one series, or with folds, the folds of one.
func one(list []*series, folds bool) bool {
	return len(list) == 1 || folds && len(list) > 1 && !slices.ContainsFunc(list, func(s *series) bool { return s.across() != list[0].across() })
}

// selector returns the shortest name that selects a series, or with folds, that series in every fold.
func (t *Table) selector(s *series, folds bool) string {
	tags := s.tags
	if folds {
		tags = tags[len(phrases(s.fold)):]
	}
	for i := range len(tags) + 1 {
		name := strings.Join(append(slices.Clone(tags[len(tags)-i:]), s.name), " ")
		if chosen := t.choose(name); one(chosen, folds) && slices.Contains(chosen, s) && (folds || !t.premature(s, name)) {
			return name
		}
	}
	return plain + strings.Join(append(slices.Clone(tags), s.name), " ")
}

func phrases(joined ...string) []string {
	return strings.FieldsFunc(strings.Join(joined, "|"), func(r rune) bool { return r == '|' })
}

// tidy returns a printed name without the words that don't make it another metric's, and whether one was "final".
func tidy(name string, keepFinal bool) (_ string, final bool) {
	words := strings.Fields(strings.ReplaceAll(name, "'s ", " "))
	for len(words) > 1 {
		word := strings.ToLower(words[0])
		if word != "the" && word != "info" && word != "debug" && (word != "final" || keepFinal) {
			break
		}
		words, final = words[1:], final || word == "final"
	}
	return strings.Join(words, " "), final
}
