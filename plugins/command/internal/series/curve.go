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

	unit      unit
	count     Count // at the last value
	position  float64
	field     Field // the last value
	draft     bool
	values    int
	runs      []int // the last step of each run of the counter, but the latest
	again     *repeat
	replaying bool
	before    *Point  // a value that came before the first heading
	seen      float64 // the highest epoch of any record
	ordinal   bool    // the counter tells steps apart, but does not number them
	several   bool    // a step has had more than one value, so a value does not end its step

	lookedFirst bool // see [Habits]

	point     Point
	open      bool // point has not been added yet
	untrained bool // it may be from before training
	recap     bool // it is no step if nothing follows it

	n, kept     int   // how many steps have ended, and had when a point was last kept
	last        Point // the last of them
	best, prior Point // with and without last
}

// A repeat is a value whose counter has gone back, and which that step had already.
type repeat struct {
	Record
	field Field
	mark  mark
	count float64
}

// counter returns the counter of a record that numbers this curve's steps.
func (c *Curve) counter(r *Record) (unit, Count) {
	switch {
	// An epoch's own line replaces the steps before it, unless they are what the study counts.
	case r.Epoch.Found && !c.inner && (c.unit != steps || !r.Epoch.Held && !r.Step.Found && r.Epoch.N <= 1 && (c.options.Steps == 0 || c.ordinal)):
		return epochs, r.Epoch
	case r.Step.Found && r.Step.N < maxStep && c.unit != epochs:
		return steps, r.Step
	case !r.Progress.Found:
		return lines, Count{N: c.count.N + float64(one01(!c.draft))}
	case c.inner:
		return steps, r.Progress
	}
	return bars, Count{N: c.count.N + float64(one01(c.values == 0 || r.Progress.N < c.position || !r.Bar && !c.draft && c.position == r.Progress.Total))}
}

func one01(b bool) int {
	if b {
		return 1
	}
	return 0
}

// advance ends the open step when any record, with the loss or without, shows that the next has begun.
func (c *Curve) advance(r *Record) {
	if r.Epoch.Found {
		c.seen = max(c.seen, r.Epoch.N)
	}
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
		next := &Curve{options: c.options, inner: c.inner}
		if c.values == 1 && c.unit == lines && count.Held {
			next.before = &c.point
		}
		return next.add(r, f, m)
	case c.values > 0 && (unit != c.unit || count.Held && !c.count.Held && n == was): // a line that sums up
		if c.open {
			c.point.Value, c.point.mark = f.Value, m
		}
		return c
	}
	// A value that repeats an earlier step's is the best step told again, unless the counter goes on from it.
	if again := c.again; again != nil {
		if c.again = nil; n > again.count {
			c.replaying = true
			c.add(&again.Record, &again.field, again.mark)
			c.replaying, was = false, again.count
		}
	}
	refit := n == was && count.Total > 0 && n >= c.count.Total && count.Heading != c.count.Heading && (count.Held || count.Total != c.count.Total) // "Epoch 1/1", twice
	fraction := n != math.Trunc(n) || n == 0 && count.Real && !count.Quoted
	next := true
	switch {
	case c.values == 0:
		c.begin(r, unit, count)
	case n == was && !refit && (!c.ordinal || c.draft || !count.Real || f.agrees(&c.field)):
		next = false
		c.recap = !c.open && !c.several && c.n > 1
		c.several = c.several || !c.draft
	case n < was && !c.replaying && slices.ContainsFunc(c.Points, func(p Point) bool { return p.Step == int(n)+c.Base && p.Value == f.Value }):
		c.again = &repeat{*r, *f, m, n}
		return c
	case n < was || refit:
		c.end()
		c.runs = append(c.runs, c.last.Step)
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
		c.recap = c.values > 0 && (n == was && !refit || c.options.Steps > 0 && c.point.Step > c.options.Steps && f.agrees(&c.field))
	}
	wasUntrained := c.untrained
	c.untrained = c.values == 0 && n == 0 && !fraction && !c.lookedFirst &&
		(count.Keyed || r.Step.Found && r.Step.N == 0 && (r.Epoch.Found || c.options.Summary == "best"))
	// Of a file's several values for an epoch, each is a whole evaluation, and could be the best.
	if next || !r.Exact || c.options.Summary != "best" || wasUntrained || c.options.better(f.Value, c.point.Value) {
		c.point.Value, c.point.mark = f.Value, m
	}
	c.open = true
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
	c.lookedFirst = c.options.LooksFirst && unit == epochs
	c.Numbering = Numbering{count.N, one01(fromZero && !c.lookedFirst)}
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

// close ends the curve, and returns it. Its last step counts only if the program ran to its end.
func (c *Curve) close(whole bool) *Curve {
	if whole && !c.recap {
		c.end()
	}
	if c.kept < c.n {
		c.keep()
	}
	switch {
	case !whole || len(c.runs) > 0:
	case c.before != nil && c.seen == c.count.N+1: // no value followed the last epoch's line, so each came before its own
		return c.shifted(append([]Point{{Value: c.before.Value, mark: c.before.mark}}, c.Points...), 1)
	case c.First == 0 && c.Base == 1 && c.unit == epochs && !c.ordinal && !c.recap && c.count.N > 1 && c.count.N == float64(c.options.Steps): // epochs 0 to 10 of 10
		return c.shifted(c.Points, -1)
	}
	return c
}

// shifted returns a closed curve of points whose steps are moved. Those that come before step 1 go.
func (c *Curve) shifted(points []Point, by int) *Curve {
	shifted := &Curve{options: c.options, unit: c.unit, lookedFirst: by < 0}
	for _, p := range points {
		p.Step += by
		shifted.point, shifted.open = p, true
		shifted.end()
	}
	return shifted.close(true)
}
