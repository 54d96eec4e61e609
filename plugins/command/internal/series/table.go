package series

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/foretune/foretune/internal/text"
)

const (
	// maxSeries bounds a table. Beyond it, only series that end like a wanted name are taken, and as many again.
	maxSeries = 20_000
	// maxQuoted is the most of a line that is kept.
	maxQuoted = 160
	// echoRounding is the relative error of a parameter that is echoed with only two digits.
	echoRounding = 0.05
)

// Options say what to read.
type Options struct {
	Loss     string   // the name of the loss
	Extra    []string // names under which other metrics are wanted, besides their own
	Cost     string   // the name of the total cost so far, if there is one
	Summary  string   // "best" or "mean"; anything else is the last value
	Maximize bool
	Steps    int                // of a full trial, or 0
	Params   map[string]float64 // by [text.Key], the numbers that the program was given, and may echo

	Habits
	Resumed *Numbering // of an interrupted run of this trial
	Folds   []string   // likewise
}

// Habits are what a program shows only as a run ends, and later runs are better read with from their start.
type Habits struct {
	Inner      bool `json:",omitzero"` // [Options.Steps] counts its inner counter, not its epochs
	Uncounted  bool `json:",omitzero"` // it gives its steps no counter
	LooksFirst bool `json:",omitzero"` // its counter's 0 comes before training
}

// A Table holds the series of one source. Its memory is bounded, whatever it is given.
type Table struct {
	options *Options
	seq     int
	known   map[identity]alias   // as written
	merged  map[identity]*series // whatever the case and the joints of the name
	index   map[string][]*series // by [lastWord]
	all     []*series
	names   []metric // what [Table.Metrics] gives, until a series is added
	stored  int      // values in histories

	chosen []*series // that fit the loss's name best
	twins  []*series // the same from other ranks, which must give the same values
	clear  bool      // they are one metric
	loss   *loss
	values int
	peak   aggregate
	cost   *Field
	err    error
}

type alias struct {
	*series
	final, cost bool
}

// New returns an empty table.
func New(options Options) *Table {
	options.Loss, _ = tidy(options.Loss, true)
	return &Table{
		options: &options, loss: newLoss(&options), peak: newAggregate(options.Loss),
		known: map[identity]alias{}, merged: map[identity]*series{}, index: map[string][]*series{},
	}
}

// Add takes the next record. It keeps none of the record's slices.
func (t *Table) Add(r *Record) {
	t.seq++
	t.loss.advance(r)
	for i := range r.Fields {
		t.add(r, &r.Fields[i])
		if f, ok := t.peak.add(&r.Fields[i]); ok {
			t.add(r, &f)
		}
	}
}

func (t *Table) add(r *Record, f *Field) {
	counted := r.Epoch.Found && !r.Epoch.Held || r.Step.Found && !r.Step.Held
	id := identity{r.Fold, r.Place, f.Context, f.Kind, f.Name}
	s := t.known[id]
	if s.series != nil && s.namesItsFold && r.Held { // so this line is not that fold's
		id.fold = ""
		s = t.known[id]
	}
	if s.series == nil {
		if s = t.admit(id, r, f, counted); s.series == nil {
			return
		}
	}
	if f.Loose && s.signed && !counted { // "loss 9.5 would be bad"
		return
	}
	if s.cost && f.Fault == "" {
		if before := cmp.Or(t.cost, &Field{}).Value; !(f.Value >= before) && t.err == nil {
			t.err = fmt.Errorf("%q went from %v to %v, so it is not the trial's total cost so far; print that total, and give its name as the cost", s.name, before, f.Value)
		}
		t.cost = &s.last
	}
	s.note(r, t.seq)
	s.sum += math.Float64bits(f.Value)
	s.n, s.seq, s.last, s.signed, s.closing = s.n+1, t.seq, *f, s.signed || !f.Loose, quote(r.Line)
	if len(r.Line) > maxQuoted { // or each series could hold on to a long line of its own
		s.last = Field{Value: f.Value, Text: strings.Clone(f.Text), Unit: strings.Clone(f.Unit), Fault: f.Fault}
	}
	if t.options.Summary == "best" && f.Fault == "" {
		t.remember(s.series)
	}
	if t.clear && slices.Contains(t.chosen, s.series) {
		if t.values++; t.loss.add(r, f, s.mark, s.final) && t.options.Summary == "best" {
			for _, other := range t.all {
				other.leads = other.n >= s.n
			}
		}
	}
}

func quote(line string) string {
	if len(line) > maxQuoted {
		return strings.ToValidUTF8(line[:maxQuoted/2]+"…"+line[len(line)-maxQuoted/2:], "")
	}
	return line
}

// admit finds the series of a name that has not been written in just this way, or begins one.
func (t *Table) admit(id identity, r *Record, f *Field, counted bool) (a alias) {
	wanted := func(name string) bool { return lastWord(name) == lastWord(id.name) }
	if len(t.known) >= maxSeries && !wanted(t.options.Loss) && !wanted(t.options.Cost) && !slices.ContainsFunc(t.options.Extra, wanted) {
		return a
	}
	if len(t.known) >= 2*maxSeries {
		t.err = fmt.Errorf("there are more than %d series of values, too many to tell which is %q", maxSeries, t.options.Loss)
		return a
	}
	id = identity{strings.Clone(id.fold), strings.Clone(id.place), strings.Clone(id.context), id.kind, strings.Clone(id.name)}
	own, key := id, id
	if !r.Exact {
		own.name, a.final = tidy(id.name, strings.HasPrefix(text.Key(t.options.Loss), "final "))
		key = identity{text.Key(id.fold), text.Key(id.place), text.Key(id.context), id.kind, text.Key(own.name)}
	}
	param, isParam := t.options.Params[text.Key(own.name)]
	echo := isParam && math.Abs(f.Value-param) <= echoRounding*math.Abs(param) || f.Fault != "" && f.Text == ""
	if a.series = t.merged[key]; a.series == nil && echo && !counted && !r.Exact && (r.Fold == "" || r.Held) {
		id.kind, own.kind, key.kind = "setting", "setting", "setting" // the metric of that name may be still to come
		a.series = t.merged[key]
	}
	if a.series == nil {
		a.series = &series{
			identity: own, tags: phrases(own.fold, own.place, own.context, own.kind), aside: f.Aside || own.kind == "setting", exact: r.Exact,
			first: t.seq, opening: quote(r.Line), namesItsFold: own.fold != "" && !r.Held && !counted,
		}
		word := lastWord(own.name)
		t.merged[key], t.index[word], t.all, t.names = a.series, append(t.index[word], a.series), append(t.all, a.series), nil
		if word == lastWord(t.options.Loss) && a.fit(t.options.Loss) != noFit {
			t.reconsider()
		}
	}
	before, isCost := strings.CutSuffix(" "+text.Key(own.name), " "+text.Key(t.options.Cost))
	a.cost = isCost && !a.aside && (before == "" || usual.Of(before[1:])&SplitWord != 0 && !r.Exact && own.name[len(before)-1] == ' ') // "time cost: 3.2" is one epoch's
	t.known[id] = a
	return a
}

// reconsider chooses the loss's series again. The curve so far goes if it was another metric's.
func (t *Table) reconsider() {
	before := t.chosen
	t.chosen, t.twins = t.choose(t.options.Loss), nil
	if s := t.chosen[0]; !s.exact && !slices.ContainsFunc(t.chosen, func(o *series) bool {
		return o.place == "" || o.name != s.name || o.fold != s.fold || o.context != s.context || o.kind != s.kind
	}) {
		t.chosen, t.twins = t.chosen[:1], t.chosen[1:]
	}
	t.clear = one(t.chosen, t.options.Summary == "mean")
	if len(before) > 0 && !slices.Contains(t.chosen, before[0]) {
		if sumsUp := len(before) == 1 && before[0].kind == "batch" && text.Key(before[0].name) == text.Key(t.chosen[0].name); !sumsUp {
			t.loss = newLoss(t.options)
		}
	}
}

func (t *Table) remember(s *series) {
	s.values = append(s.values, Point{Value: s.last.Value, mark: s.mark})
	if t.stored++; t.stored > maxHistory {
		best := cmp.Or(t.loss.curve(false), &Curve{}).best
		for _, s := range t.all {
			s.prune(best.mark)
		}
		t.stored = 0
	}
}

// Has reports whether any series fits the loss's name.
func (t *Table) Has() bool { return len(t.chosen) > 0 }

// Values returns how many values of the loss the table has had.
func (t *Table) Values() int { return t.values }

// Named reports whether the table has any series.
func (t *Table) Named() bool { return len(t.all) > 0 }

// CostErr says why the cost cannot be used, if it can't.
func (t *Table) CostErr() error { return t.err }

// Empty reports whether the table has had no record.
func (t *Table) Empty() bool { return t.seq == 0 }

// Curve returns the loss's curve so far, or nil. If it is not the one that was returned before, that one was wrong.
func (t *Table) Curve() *Curve {
	if !t.clear || t.chosen[0].aside {
		return nil
	}
	return t.loss.curve(false)
}

// Folds returns the names of the folds so far, for [Options.Folds].
func (t *Table) Folds() []string { return t.loss.folds.names }

// Cost returns the total cost so far, if one has been given.
func (t *Table) Cost() (float64, bool) {
	if t.cost == nil || t.err != nil {
		return 0, false
	}
	return t.cost.Value, true
}

// A Result is what a whole run gave.
type Result struct {
	Loss  float64 // by [Options.Summary]
	Unit  string
	Curve *Curve // nil if there is none
	Habits
	Series string // describes the series that was read
}

// ErrUnclear wraps the errors that another name or setting can mend, without training again.
var ErrUnclear = errors.New("unclear")

// Close ends the reading. Whole says that the program ran to its end. The curve is returned even with an error.
func (t *Table) Close(whole bool) (Result, error) {
	t.loss.close(whole)
	if err := t.doubt(); err != nil {
		return Result{}, err
	}
	last := t.loss.latest()
	r := Result{Loss: last.Value, Unit: last.Unit, Curve: t.loss.curve(whole), Series: t.describe(t.chosen)}
	if c := r.Curve; c != nil {
		r.Habits = Habits{c.inner, c.unit == lines && c.n > 1 && t.options.Steps > 0, c.lookedFirst}
	}
	switch summed := (t.options.Summary == "best" || t.options.Summary == "mean") && r.Curve != nil && r.Curve.n > 0; {
	case t.err != nil:
		return r, t.err
	case t.loss.gap.fault != "":
		return r, fmt.Errorf("the value of %q in %s is %s, so there is no mean", t.options.Loss, cmp.Or(t.loss.gap.fold, "a fold"), t.loss.gap.fault)
	case t.loss.folds.overfull():
		return r, Unclear(fmt.Sprintf("every fold has one %q, but the last has another, which may not be a fold's; give that another name:\n      %s", t.options.Loss, quote(last.line)))
	case summed && t.options.Summary == "mean" && r.Curve.n == 1 && r.Curve.several:
		return r, Unclear(fmt.Sprintf("every value of %q is for the same step, so they may be folds or not; give each its fold, or remove summary: mean", t.options.Loss))
	case last.Fault != "":
		return r, fmt.Errorf("the last value of %q is %s; give one plain number", t.options.Loss, last.Fault)
	case summed && t.options.Summary == "mean" && r.Curve.n > MaxFolds:
		return r, fmt.Errorf("%q has more than %d values, the limit for a mean over folds", t.options.Loss, MaxFolds)
	case summed:
		r.Loss = r.Curve.summary(t.options)
	}
	return r, nil
}
