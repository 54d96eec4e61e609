package series

import (
	"math"
	"slices"
)

const (
	// maxStep keeps a counter that is really something else, such as a timestamp, from becoming a step.
	maxStep = math.MaxInt32 / 2
	// A curve keeps its first denseSteps points, or up to MaxFolds if a full trial has so many.
	// Later ones are a hundredth of their count apart, so a billion steps leave under 4,000.
	denseSteps = 1000
	// MaxFolds is the most values that a mean is taken over.
	MaxFolds = 10_000
)

// A Point is the loss after a step, counted from 1.
type Point struct {
	Step  int
	Value float64
	mark  mark
}

// A Numbering says how a counter became steps. A run that resumes from a checkpoint cannot tell that by itself.
type Numbering struct {
	First float64 // the counter's first value
	Base  int     // added to the counter
}

// A unit is what a curve counts its steps in. Each gives way to those after it.
type unit int

const (
	lines unit = iota
	bars
	steps
	epochs
)

// A Curve turns the values of one series into steps. A step's loss is the last value given during it.
type Curve struct {
	// Points only grows. A point replaces any earlier one of its step.
	Points []Point
	Numbering

	options *Options
	inner   bool // it counts by the inner counter, even where there are epochs

	unit     unit
	count    Count // at the last value
	position float64
	field    Field // the last value
	draft    bool
	values   int
	restarts int
	ordinal  bool // the counter tells steps apart, but does not number them
	several  bool // a step has had more than one value, so a value does not end its step

	point     Point
	open      bool // point has not been added yet
	untrained bool // it may be from before training
	recap     bool // it is no step if nothing follows it

	n, kept     int   // how many steps have ended, and had when a point was last kept
	last        Point // the last of them
	best, prior Point // with and without last
}

// counter returns the counter of a record that numbers this curve's steps.
func (c *Curve) counter(r *Record) (unit, Count) {
	switch {
	case r.Epoch.Found && !c.inner && c.unit != steps:
		return epochs, r.Epoch
	case r.Step.Found && r.Step.N < maxStep && c.unit != epochs:
		return steps, r.Step
	case !r.Progress.Found:
		return lines, Count{N: c.count.N + float64(one01(!c.draft))}
	case c.inner:
		return steps, r.Progress
	}
	return bars, Count{N: c.count.N + float64(one01(c.values == 0 || r.Progress.N < c.position))}
}

func one01(b bool) int {
	if b {
		return 1
	}
	return 0
}

// advance ends the open step when any record, with the loss or without, shows that the next has begun.
func (c *Curve) advance(r *Record) {
	if unit, count := c.counter(r); c.open && !c.untrained && unit == c.unit && unit >= steps && count.N > c.count.N && !c.draftOf(r) {
		c.end()
	}
}

// draftOf reports whether a full bar only shows its last step again, as one does that shows each step before counting it.
func (c *Curve) draftOf(r *Record) bool {
	return r.Bar && c.First == 0 && r.Progress.N == r.Progress.Total && (c.inner || r.Epoch == r.Progress)
}

// add takes a value. It returns the curve to go on with: a new one, if the values so far came before training.
func (c *Curve) add(r *Record, f *Field, m mark) *Curve {
	unit, count := c.counter(r)
	if c.values > 0 && c.draftOf(r) {
		count.N--
	}
	n, was := count.N, c.count.N
	switch {
	case c.values > 0 && unit > c.unit && (c.values == 1 || unit < epochs || n <= 1):
		return (&Curve{options: c.options, inner: c.inner}).add(r, f, m)
	case c.values > 0 && (unit != c.unit || count.Held && !c.count.Held && n == was): // a line that sums up
		if c.open {
			c.point.Value, c.point.mark = f.Value, m
		}
		return c
	}
	fraction := n != math.Trunc(n) || n == 0 && count.Real && !count.Quoted
	next := true
	switch {
	case c.values == 0:
		c.begin(r, unit, count)
	case n == was && (!c.ordinal || c.draft || !count.Real || f.agrees(&c.field)):
		next = false
		c.recap = !c.open && !c.several && c.n > 1
		c.several = c.several || !c.draft
	case n < was && slices.ContainsFunc(c.Points, func(p Point) bool { return p.Step == int(n)+c.Base && p.Value == f.Value }):
		return c // the best step, told again
	case n < was:
		c.end()
		c.restarts++
		if c.Base = c.last.Step + one01(n == 0); n > max(c.First, 1) { // back to a checkpoint, not to the start
			c.Base = c.last.Step + 1 - int(n)
		}
	case c.untrained && (count.Real || r.Step.N > 1): // an epoch takes several steps, and the first value came before any
		c.open, c.Base = false, c.Base-one01(unit == epochs || c.inner)
	default:
		c.end()
	}
	c.ordinal = c.ordinal || fraction
	if next {
		if c.point.Step = int(n) + c.Base; c.ordinal {
			c.point.Step = c.last.Step + 1
		}
		c.recap = c.values > 0 && (n == was || c.options.Steps > 0 && c.point.Step > c.options.Steps && f.agrees(&c.field))
	}
	c.untrained = c.values == 0 && n == 0 && !fraction &&
		(count.Keyed || r.Step.Found && r.Step.N == 0 && (r.Epoch.Found || c.options.Summary == "best"))
	c.open, c.point.Value, c.point.mark = true, f.Value, m
	c.unit, c.count, c.position, c.field, c.draft = unit, count, r.Progress.N, *f, r.Draft
	c.values++

	// The first value waits if more may come in its step. So it does if a counter may yet show
	// that it came before training, when it would be too late to take back a stop.
	waits := unit == epochs && (r.Step.Found || r.Progress.N < r.Progress.Total) ||
		unit == lines && c.options.Steps > 0 && !c.options.Uncounted && c.options.Summary != "mean"
	if !r.Draft && !c.several && !c.recap && !c.untrained && unit != bars && (c.n > 0 || !waits) {
		c.end()
	}
	return c
}

// begin numbers the steps from the first value.
func (c *Curve) begin(r *Record, unit unit, count Count) {
	full := float64(c.options.Steps)
	fromZero := count.N == 0 || c.inner && r.Epoch.Found && r.Epoch.N == 0 && count.Total == 0 && !r.Epoch.Real || full > 1 && count.Total == full-1
	c.Numbering = Numbering{count.N, one01(fromZero)}
	if earlier := c.options.Resumed; earlier != nil && unit >= steps && count.N > earlier.First {
		c.Numbering = *earlier
	}
	c.ordinal = full > 0 && count.N > full && !c.inner
}

// end ends the open step. Of the steps that thinning drops, it still keeps the best.
func (c *Curve) end() {
	if !c.open || c.point.Step < 1 {
		return
	}
	again := c.point.Step == c.last.Step
	if !again {
		c.n, c.prior = c.n+1, c.best
	}
	c.open, c.last, c.best = false, c.point, c.prior
	if c.prior.Step == 0 || c.options.better(c.last.Value, c.prior.Value) {
		c.best = c.last
	}
	dense := min(max(c.options.Steps, denseSteps), MaxFolds)
	if c.n <= dense || c.options.Summary == "mean" && c.n <= MaxFolds || c.n == c.kept || c.n-c.kept > c.n/100 {
		c.keep()
	}
}

func (c *Curve) keep() {
	if n := len(c.Points); n > 0 && c.Points[n-1].Step < c.best.Step && c.best.Step < c.last.Step {
		c.Points = append(c.Points, c.best)
	}
	c.Points, c.kept = append(c.Points, c.last), c.n
}

// close ends the curve. Its last step counts only if the program ran to its end.
func (c *Curve) close(whole bool) {
	if whole && !c.recap {
		c.end()
	}
	if c.kept < c.n {
		c.keep()
	}
}
