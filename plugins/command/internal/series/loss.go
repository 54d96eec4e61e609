package series

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"
)

// together is the time within which the order of lines on two pipes can't be told.
const together = 20 * time.Millisecond

// stamps are the dates, times and decimals in a line, which tell no two series apart.
var stamps = regexp.MustCompile(`\d+([-:/.]\d+)+(,\d+)?|\d+m?s\b`)

// A reading is a value of the loss, with where it stood.
type reading struct {
	Field
	line, prefix string
	at           time.Time
	seq          int
	final        bool
}

// A lane is the loss as the lines, or the bars, of one stream give it. It is numbered by both counters until it is known which one `steps` counts.
type lane struct {
	outer, inner *Curve
	first        int // the number of its first record
	last         reading
}

// A loss follows the series that the metric's name has selected.
type loss struct {
	options *Options
	lanes   [4]lane // the lines of the two streams, and then their bars
	shown   int
	folds   folds
	fold    string
	gap     struct{ fold, fault string } // a fold whose last value is missing

	previous reading
	counts   [2]float64
	left     []string  // the wordings that have given way to another within a step
	clash    []reading // values of two series that only their wording tells apart
	pair     []reading // the same, if no other value follows
}

func newLoss(options *Options) *loss {
	return &loss{options: options, folds: folds{names: slices.Clone(options.Folds), losses: map[int]float64{}}}
}

func (l *loss) advance(r *Record) {
	for i := r.Stream; i < len(l.lanes); i += 2 {
		if lane := &l.lanes[i]; lane.outer != nil {
			lane.outer.advance(r)
			lane.inner.advance(r)
		}
	}
	l.folds.advance(r)
}

// add takes a value, and reports whether it is the first of a curve.
func (l *loss) add(r *Record, f *Field, m mark, final bool) (first bool) {
	mean := l.options.Summary == "mean"
	if mean && r.Fold != l.fold {
		l.lanes, l.fold, l.left, l.previous = [4]lane{}, r.Fold, nil, reading{}
	}
	lane := &l.lanes[r.Stream+2*one01(r.Bar)]
	if lane.outer == nil {
		lane.outer, lane.inner, lane.first = &Curve{options: l.options}, &Curve{options: l.options, inner: true}, m.seq
	}
	lane.last = reading{*f, r.Line, r.Prefix, r.Time, m.seq, final}
	if mean && (f.Fault != "" || l.gap.fold == r.Fold) {
		l.gap.fold, l.gap.fault = r.Fold, f.Fault
	}
	if f.Fault != "" || final && !mean || !r.Draft && !r.Bar && l.compare(r, lane.last) {
		return false
	}
	lane.outer = lane.outer.add(r, f, m)
	if r.Step.Found && r.Epoch.Found && l.options.Steps > 0 || r.Progress.Found && !r.Epoch.Found {
		lane.inner = lane.inner.add(r, f, m)
	}
	if mean && (lane.outer.again == nil || isNamed(r.Fold) || r.Recap) {
		l.folds.add(r, f, len(lane.outer.runs), final)
	}
	return lane.outer.values == 1
}

// compare finds series that have one name and no tag that we know: lines of two wordings, such as a
// teacher's and a student's, that take turns to give different values for the same steps.
// It reports whether the line only repeats the last value, in other words.
func (l *loss) compare(r *Record, now reading) (repeats bool) {
	before, counts := l.previous, l.counts
	l.previous, l.counts, l.pair = now, [2]float64{r.Epoch.N, r.Step.N}, nil
	overlap := r.Exact && now.at.Before(before.at) // two processes wrote at once
	if before.seq == 0 || counts != l.counts && !overlap {
		return false
	}
	if before.prefix != now.prefix { // whose numbers, such as a device's, count as words
		before.Wording, now.Wording = before.Wording+stamps.ReplaceAllString(before.prefix, ""), now.Wording+stamps.ReplaceAllString(now.prefix, "")
	}
	if before.Wording == now.Wording {
		return false
	}
	if before.agrees(&now.Field) {
		l.previous = before
		return !r.Epoch.Found && !r.Step.Found
	}
	if overlap || slices.Contains(l.left, before.Wording) || slices.Contains(l.left, now.Wording) {
		l.clash = []reading{before, now}
	} else if l.lanes[r.Stream].outer.values == 1 && before.Wording != "" && now.Wording != "" {
		l.pair = []reading{before, now}
	}
	const wordings = 16 // that are remembered
	l.left = append(l.left[max(0, len(l.left)-wordings):], before.Wording)
	return false
}

// curve returns the curve to report. Only once the program has ended is it certain which counter `steps` counts.
func (l *loss) curve(ended bool) *Curve {
	size := func(i int) int {
		if c := l.lanes[i].outer; c != nil && i < 2 && c.n > 1 {
			return 2 * c.n // lines are worth more than bars
		} else if c != nil {
			return max(c.n, 1)
		}
		return -1
	}
	for i := range l.lanes {
		if size(i) > size(l.shown)+one01(!ended)*(2+size(l.shown)/2) || size(l.shown) < 0 {
			l.shown = i
		}
	}
	outer, inner, full := l.lanes[l.shown].outer, l.lanes[l.shown].inner, l.options.Steps
	switch {
	case l.clash != nil:
		return nil
	case l.folds.split && (!ended || !l.folds.lone):
		return &l.folds.Curve
	case outer == nil || l.options.Summary == "mean" && !ended && (outer.unit == epochs || isNamed(l.fold)):
		return nil
	case inner.values == 0 || len(inner.runs) > 0:
		return outer
	case full == 0 && ended && outer.unit == bars && outer.n <= 1, // a lone bar
		full > 0 && inner.count.Total == float64(full) && outer.count.Total != float64(full),
		full > 0 && inner.last.Step <= full+1 && outer.last.Step != full && (l.options.Inner || ended && inner.last.Step >= full-1):
		return inner
	}
	return outer
}

func (l *loss) close(whole bool) {
	if l.clash == nil {
		l.clash = l.pair
	}
	for i, lane := range l.lanes {
		if lane.outer != nil {
			l.lanes[i].outer, l.lanes[i].inner = lane.outer.close(whole), lane.inner.close(whole)
		}
	}
	if c := l.lanes[l.shown].outer; whole && l.folds.lone && c != nil {
		l.lanes[l.shown].outer = &Curve{options: l.options, n: c.n - 1, Points: c.Points[:len(c.Points)-1]}
	} else if whole && l.folds.split {
		l.folds.close()
	}
}

// latest returns the last value. A bar's counts only if no line came after that bar began. Of two that the
// streams gave together, a final one has the last word; otherwise they must agree, and the more exact one counts.
func (l *loss) latest() reading {
	a, b := l.lanes[0].last, l.lanes[1].last
	for i, bar := range l.lanes[2:] {
		if other := l.lanes[1-i].last; bar.first > max(a.seq, b.seq) && (other.seq == 0 || bar.last.at.Sub(other.at) > together) {
			a, b = bar.last, reading{}
		}
	}
	if a.seq < b.seq {
		a, b = b, a
	}
	switch {
	case b.seq == 0 || a.at.Sub(b.at) > together || a.final && !b.final || a.Fault != "":
	case b.final && !a.final || b.Fault != "":
		return b
	case !a.agrees(&b.Field):
		a.Fault = fmt.Sprintf("both %v and %v, on standard output and standard error at the same moment", a.Value, b.Value)
	case b.grain() < a.grain():
		return b
	}
	return a
}

// summary returns a curve's best value or its mean.
func (c *Curve) summary(o *Options) float64 {
	if o.Summary == "best" {
		return c.best.Value
	}
	sum, steps := 0.0, map[int]bool{}
	for _, p := range slices.Backward(c.Points) {
		if !steps[p.Step] {
			sum, steps[p.Step] = sum+p.Value, true
		}
	}
	return sum / float64(len(steps))
}

// better reports whether a beats b. A diverged value loses to any other.
func (o *Options) better(a, b float64) bool {
	finite := func(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
	return !finite(b) || finite(a) && a != b && (a > b) == o.Maximize
}
