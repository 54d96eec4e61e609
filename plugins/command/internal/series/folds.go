package series

import (
	"fmt"
	"slices"
	"strings"
)

// folds is the curve of summary: mean, with a step for each fold, which has that fold's last value.
// A fold is a name such as "fold 2", or else a run of a counter that starts again.
type folds struct {
	Curve
	names  []string // by step, with those of an interrupted run
	losses map[int]float64
	name   string // of the open fold
	before Field  // its value before the last
	split  bool   // the values do fall into folds
	final  bool   // a fold's value has been called final
	sizes  []int  // how many values each fold before the open one had
	recaps int    // how many runs have ended on a recap
	lone   bool   // one value followed a single run of the counter, so it sums that run up
}

func isNamed(fold string) bool {
	fold = strings.ToLower(fold)
	return strings.Contains(fold, "fold") || strings.HasPrefix(fold, "cv")
}

func (c *folds) add(r *Record, f *Field, restarts int, final bool) {
	name := r.Fold
	if !isNamed(name) {
		name += fmt.Sprint("#", restarts+c.recaps)
	}
	if final && c.n > 0 && !c.final && name == c.name {
		return // the program's last word, and not this fold's
	}
	if name != c.name && c.values > 0 {
		if c.values == 1 && c.n == 0 && c.name == "#0" && isNamed(name) {
			c.open = false // a look before the first fold
		} else {
			c.sizes = append(c.sizes, c.values)
		}
		c.split, c.values = true, 0
		c.end()
	}
	c.name, c.before, c.field, c.open, c.final = name, c.field, *f, true, c.final || final
	c.values++
	counted := r.Epoch.Found || r.Step.Found || r.Progress.Found
	c.recap = c.values > 1 && (!r.Epoch.Found || r.Epoch.Held) && !r.Step.Found && !r.Recap
	c.lone = restarts == 1 && c.values == 1 && len(c.sizes) == 1 && c.sizes[0] > 1 && !isNamed(name) && !r.Epoch.Found && !r.Recap
	if c.recaps += one01(r.Recap); r.Recap || r.Fold != "" && !r.Held && !counted && (!r.Exact || isNamed(r.Fold)) {
		c.split = true
		c.end()
	}
}

// advance ends the open fold when another is named.
func (c *folds) advance(r *Record) {
	if c.open && isNamed(r.Fold) && isNamed(c.name) && r.Fold != c.name {
		c.split = true
		c.end()
	}
}

func (c *folds) end() {
	if !c.open {
		return
	}
	step := slices.Index(c.names, c.name) + 1
	if step == 0 {
		c.names = append(c.names, c.name)
		step = len(c.names)
	}
	c.open, c.losses[step] = false, c.field.Value
	c.Points, c.n = append(c.Points, Point{Step: step, Value: c.field.Value}), len(c.losses)
}

// close ends the last fold. A last line that gives the mean of the folds is not that fold's value.
func (c *folds) close() {
	sum := c.before.Value
	for _, loss := range c.losses {
		sum += loss
	}
	if mean := (Field{Value: sum / float64(c.n+1), Text: c.before.Text}); c.open && c.recap && c.n > 0 && mean.agrees(&c.field) {
		c.field, c.recap = c.before, false
	}
	c.end()
}

// overfull reports whether the last fold has a second value, where every other has one.
func (c *folds) overfull() bool { return c.recap && len(c.sizes) > 0 && slices.Max(c.sizes) == 1 }
