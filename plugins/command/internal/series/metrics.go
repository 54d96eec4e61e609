package series

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/foretune/foretune/internal/text"
)

// A trial keeps this many metrics, with names this long. Every kind of trainer can carry them.
const maxMetrics, maxName = 1000, 256

// A metric is a series, or the folds of one, under the name that it is recorded by.
type metric struct {
	name  string
	folds []*series
}

// A Metric is the value of a series other than the loss.
type Metric struct {
	Value float64
	Unit  string
}

// Metrics yields every other metric: its value at a point of the loss's curve, which only summary: best remembers,
// or else its last. Under summary: mean that is averaged over the folds. Those of [Options.Extra] come first.
func (t *Table) Metrics(at Point) iter.Seq2[string, Metric] {
	if t.names == nil {
		t.names = t.name()
	}
	return func(yield func(string, Metric) bool) {
		for _, m := range t.names {
			sum, sound := 0.0, true
			for _, s := range m.folds {
				if at.Step > 0 && len(s.values) > 0 {
					sum += s.values[s.at(at.mark)].Value
				} else {
					sum, sound = sum+s.last.Value, sound && s.last.Fault == ""
				}
			}
			if sound && !yield(m.name, Metric{sum / float64(len(m.folds)), m.folds[0].last.Unit}) {
				return
			}
		}
	}
}

// Best returns the best point so far.
func (c *Curve) Best() Point { return c.best }

func (t *Table) name() []metric {
	mean, names, done := t.options.Summary == "mean", []metric{}, map[*series]bool{}
	take := func(name string, folds []*series) {
		names = append(names, metric{name, folds})
		for _, s := range folds {
			done[s] = true
		}
	}
	for _, name := range t.options.Extra {
		if chosen := t.find(name); one(chosen, mean) {
			take(name, chosen)
		}
	}
	for _, s := range t.all {
		if len(names) < maxMetrics && !done[s] && s.kind != "setting" && !slices.Contains(t.chosen, s) {
			name := t.selector(s, mean)
			if name == s.name && s.context != "" && !strings.Contains(s.context, "|") { // as a later bound may name it
				name = s.context + " " + name
			}
			if len(name) <= maxName && !slices.Contains(t.options.Extra, name) {
				take(name, slices.DeleteFunc(t.choose(name), func(o *series) bool { return o.across() != s.across() }))
				names = slices.DeleteFunc(names, func(m metric) bool { return len(m.folds) == 0 })
			}
		}
	}
	return names
}

// find is choose, for a name as a user wrote it.
func (t *Table) find(name string) []*series {
	if chosen := t.choose(name); len(chosen) > 0 {
		return chosen
	}
	name, _ = tidy(name, false)
	return t.choose(name)
}

// An aggregate gives a value to a name such as "acc.max", by which a Weights & Biases sweep means the highest "acc" so far.
type aggregate struct {
	name, of, how string
	value         float64
	n             int
}

func newAggregate(name string) aggregate {
	if i := strings.LastIndexByte(name, '.'); i > 0 && slices.Contains([]string{"min", "max", "mean", "last"}, name[i+1:]) {
		return aggregate{name: name, of: text.Key(name[:i]), how: name[i+1:]}
	}
	return aggregate{}
}

func (a *aggregate) add(f *Field) (Field, bool) {
	if a.how != "" && len(f.Name) == len(a.name) && text.Key(f.Name) == text.Key(a.name) {
		a.how = "" // the program gives it itself
	}
	if a.how == "" || len(f.Name) != len(a.of) || text.Key(f.Name) != a.of || f.Fault != "" {
		return Field{}, false
	}
	switch a.n++; {
	case a.how == "mean":
		a.value += (f.Value - a.value) / float64(a.n)
	case a.n == 1 || a.how == "last" || math.IsNaN(a.value) || cmp.Less(a.value, f.Value) == (a.how == "max") && !math.IsNaN(f.Value):
		a.value = f.Value
	}
	g := *f
	g.Name, g.Value = a.name, a.value
	return g, true
}
