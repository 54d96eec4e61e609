package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/plugins/command/internal/metricfile"
	"github.com/foretune/foretune/plugins/command/internal/metricline"
	"github.com/foretune/foretune/plugins/command/internal/series"
	"github.com/foretune/foretune/sdk"
)

// Files are looked at this often, or so that looking takes a twentieth of the time.
const pollInterval, pollShare = 100 * time.Millisecond, 20

// A source is one place where a program may give its metrics.
type source struct {
	*series.Table
	files *metricfile.Follower // nil for what it prints
	err   error
}

// A reading takes one run's metrics from all its sources, and tells the trial those of the one that counts.
type reading struct {
	*Trainer
	trial   *sdk.Trial
	memo    memo
	resumed bool        // an earlier run may have given some of the metrics
	stop    func(error) // is given the answer that ends the trial; nil if nothing is told until the end

	mu                  sync.Mutex
	printed, own, named *source // own is $FORETUNE_METRICS; named may be nil
	streams             [2]*metricline.Reader
	shown               *series.Curve
	sent                int          // how many of its points the trial has had
	best                series.Point // the best of them, until its metrics have all come
	changes             int          // how many values of metrics the trial has had
	metrics             map[string]float64
	cost                float64
	stoppedAt           int  // the step that was answered with a stop
	ended               bool // the rest of the output is ignored
	death               death
}

func (t *Trainer) newReading(trial *sdk.Trial, earlier memo, resumed bool, ownLine func(string) bool) (*reading, error) {
	r := &reading{Trainer: t, trial: trial, memo: earlier, resumed: resumed, metrics: map[string]float64{}, cost: -1}
	options := series.Options{
		Loss: t.config.Metric, Extra: t.config.Extra, Cost: t.config.Cost, Summary: trial.Summary, Maximize: trial.Maximize,
		Steps: trial.Steps, Params: numbers(trial), Habits: earlier.Habits, Resumed: earlier.Numbering, Folds: earlier.Folds,
	}
	r.own = &source{Table: series.New(options)}
	if trial.Dir != "" {
		dir, err := filepath.Abs(trial.Dir)
		if err != nil {
			return nil, err
		}
		r.own.files = metricfile.Follow(metricfile.Escape(filepath.Join(dir, metricsFile)), "")
		pattern, named, err := t.source(trial)
		if err != nil {
			return nil, err
		}
		if named {
			r.named = &source{Table: series.New(options), files: metricfile.Follow(pattern, t.config.Dir, filepath.Join(dir, hookFolder), dir)}
		}
	}
	if t.pattern != nil {
		options.Loss = metricline.Matched
	}
	r.printed = &source{Table: series.New(options)}
	for i := range r.streams {
		r.streams[i] = metricline.NewReader(i, t.pattern, resumed, func(record *series.Record) {
			if (ownLine == nil || ownLine(record.Line)) && !r.ended && r.death.watch(record) {
				values := r.printed.Values()
				if r.printed.Add(record); r.printed.Values() != values && !record.Draft {
					r.death.value(i)
				}
				if len(record.Fields) > 0 || record.Epoch.Found || record.Step.Found || record.Fold != "" {
					r.relay()
				}
			}
		})
	}
	return r, nil
}

func numbers(trial *sdk.Trial) map[string]float64 {
	numbers := map[string]float64{}
	for name, value := range trial.Params.All() {
		switch v := value.(type) {
		case int:
			numbers[text.Key(name)] = float64(v)
		case float64:
			numbers[text.Key(name)] = v
		}
	}
	return numbers
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

// stream returns the writer for standard output (0) or standard error (1). They are kept apart, since one may interrupt a line of the other.
func (r *reading) stream(i int) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.streams[i].Write(p)
	})
}

// follow reads the files until done is closed.
func (r *reading) follow(done <-chan struct{}) {
	for pause := pollInterval; ; {
		select {
		case <-done:
			return
		case <-time.After(pause):
		}
		begun := time.Now()
		r.mu.Lock()
		r.poll(false)
		r.relay()
		r.mu.Unlock()
		pause = min(max(pollInterval, pollShare*time.Since(begun)), 50*pollInterval)
	}
}

func (r *reading) poll(last bool) {
	for _, s := range []*source{r.own, r.named} {
		if s != nil && s.files != nil && !r.ended {
			values := s.Values()
			if s.err = s.files.Poll(s.Add, last); s.Values() != values && !last {
				r.death.value(-1)
			}
		}
	}
}

// sources returns the source of the loss, and then any that can supply other metrics.
func (r *reading) sources() []*source {
	switch {
	case !r.own.Empty() || r.own.err != nil:
		return []*source{r.own}
	case r.named == nil:
		return []*source{r.printed}
	case r.config.From != "" || r.named.Has():
		return []*source{r.named, r.printed}
	}
	return []*source{r.printed, r.named} // a sweep whose script prints its metric
}

// relay tells the trial what is new while the program runs. Once a trial has been read from a file, printed values wait for the end.
func (r *reading) relay() {
	if s := r.sources()[0]; r.stop != nil && !r.ended && (s != r.printed || !r.memo.Exact) {
		r.show(s.Curve())
	}
}

// show makes a curve the trial's, and takes back the reports of any other.
func (r *reading) show(c *series.Curve) {
	if c != r.shown && r.sent > 0 {
		_ = r.trial.Send(sdk.Event{Kind: sdk.EventRetract})
		r.sent, r.best, r.metrics = 0, series.Point{}, map[string]float64{}
	}
	if r.shown = c; c == nil || r.sent == len(c.Points) {
		return
	}
	r.setCost()
	r.remember(c, r.sources()[0].Folds())
	for ; r.sent < len(c.Points); r.sent++ {
		if r.trial.Summary == "best" {
			_ = r.settleBest()
			if p := c.Points[r.sent]; p.Step == c.Best().Step {
				r.best = p
				_ = r.setMetrics(p) // a change of unit is an error at the end
			}
		}
		if err := r.trial.Report(c.Points[r.sent].Step, c.Points[r.sent].Value); err != nil && r.stop != nil && r.stoppedAt == 0 {
			r.stoppedAt = c.Points[r.sent].Step
			r.stop(err)
		}
	}
}

// settleBest reports the best step again if its metrics have changed since. They belong to the report that follows them.
func (r *reading) settleBest() (err error) {
	if changes := r.changes; r.best.Step > 0 {
		if err = r.setMetrics(r.best); r.changes != changes {
			_ = r.trial.Report(r.best.Step, r.best.Value)
		}
	}
	r.best = series.Point{}
	return err
}

// step returns the last step that the trial has been told of.
func (r *reading) step() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.shown == nil || r.sent == 0 {
		return 0
	}
	return r.shown.Points[r.sent-1].Step
}

func (r *reading) reachedEnd() bool { return r.trial.Steps > 0 && r.step() >= r.trial.Steps }

func (r *reading) reachedEndOf(c *series.Curve) bool {
	return r.trial.Steps > 0 && c != nil && len(c.Points) > 0 && c.Points[len(c.Points)-1].Step >= r.trial.Steps
}

// awaitEnd reports whether the program ends by itself, once the trial has been told to end for some cause.
//
// A stop can come too late. Output that a program holds back arrives in a burst, and often at its exit; a program that
// has gone past the step in such a burst gets a second to exit, unless it shows that it is still training.
func (r *reading) awaitEnd(done <-chan struct{}, cause error) bool {
	const moment, patience = 20 * time.Millisecond, time.Second
	exits := func(within time.Duration) bool {
		select {
		case <-done:
			return true
		case <-time.After(within):
			return false
		}
	}
	if exits(moment) {
		return true
	}
	if !errors.Is(cause, sdk.ErrStopped) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.ended = true // what a program prints as it is ended is not the end of a step
		return false
	}
	seen := r.step()
	if r.reachedEnd() {
		return exits(r.config.Grace)
	}
	r.mu.Lock()
	burst := r.stoppedAt > 0 && seen > r.stoppedAt
	r.mu.Unlock()
	for waited := moment; burst && waited < patience && r.step() == seen; waited += moment {
		if exits(moment) {
			return true
		}
	}
	return false
}

func (r *reading) setCost() {
	for _, s := range r.sources() {
		if cost, given := s.Cost(); given {
			if cost != r.cost {
				r.cost = cost
				r.trial.SetCost(cost)
			}
			return
		}
	}
}

// setMetrics gives the trial the other metrics as they were at a point, or as they are now if that is zero.
// It fails if one that was asked for is in another unit than in an earlier trial.
func (r *reading) setMetrics(at series.Point) (err error) {
	const limit = 1000 // of the tuner and of Temporal
	given := map[string]bool{}
	for i, s := range r.sources() {
		if i > 0 {
			at = series.Point{} // it has no steps in common with the loss
		}
		for name, m := range s.Metrics(at) {
			if fault := r.checkUnit(name, m.Unit); fault != nil && slices.Contains(r.config.Extra, name) {
				err = fault
			} else if fault != nil {
				name += " (" + m.Unit + ")"
			}
			old, known := r.metrics[name]
			if !given[text.Key(name)] && (known && math.Float64bits(old) != math.Float64bits(m.Value) || !known && len(r.metrics) < limit) {
				r.metrics[name], r.changes = m.Value, r.changes+1
				r.trial.SetMetric(name, m.Value)
			}
		}
		for name := range s.Metrics(series.Point{}) {
			given[text.Key(name)] = true
		}
	}
	return err
}

func (t *Trainer) checkUnit(name, unit string) error {
	if first, _ := t.units.LoadOrStore(name, unit); first != unit {
		return fmt.Errorf("%q was printed in the unit %q, but by another trial in %q; print it in one unit", name, unit, first)
	}
	return nil
}

// close ends the reading, once both streams are over. If the program ran to its end, its last line and its last step are whole.
func (r *reading) close(whole bool) (series.Result, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stop = nil; whole {
		r.streams[0].Close()
		r.streams[1].Close()
	}
	r.poll(whole)
	sources := r.sources()
	result, err := sources[0].Close(whole)
	switch s := sources[0]; {
	case !s.Has() && s.err == nil && r.memo.Last != nil: // an interrupted run had left nothing to train
		return series.Result{Loss: *r.memo.Last}, nil
	case s == r.own && err != nil && s.err == nil && r.trial.Dir != "":
		return result, fmt.Errorf("in $FORETUNE_METRICS, the only source once it is written: %w", err)
	case s.err != nil:
		return result, series.Unclear(s.err.Error())
	case s == r.named && s.Empty() && r.tracker != "":
		return result, series.Unclear(fmt.Sprintf("the program logged nothing to %s; it must be Python, started without -I, -E or -S, and keep PYTHONPATH", r.tracker))
	case s == r.named && s.Empty():
		return result, series.Unclear(fmt.Sprintf("the program wrote no values to %q", r.config.From))
	case s == r.printed && r.pattern != nil && !s.Has():
		return result, series.Unclear(fmt.Sprintf("the pattern `%s` found no number in any line of the output", r.config.Pattern))
	case err != nil || math.IsNaN(result.Loss) || math.IsInf(result.Loss, 0): // a diverged run need give nothing else
		return result, err
	}
	for _, name := range r.config.Bounded {
		if faults := each(sources, func(s *source) error { return s.Missing(name) }); !slices.Contains(faults, nil) && !r.resumed {
			return result, fmt.Errorf("the study bounds %q: %w", name, faults[0])
		}
	}
	if name := r.config.Cost; name != "" && name != "cost" && !slices.ContainsFunc(sources, func(s *source) bool { _, given := s.Cost(); return given }) {
		return result, series.Unclear(fmt.Sprintf("the program never gave its cost, %q; have it print its total so far, as in %s=1.5", name, name))
	}
	return result, nil
}

// deliver tells the trial all that it has not had, and returns the error of a number that cannot be compared with other trials'.
func (r *reading) deliver(result series.Result) error {
	r.setCost()
	var err error
	if r.show(result.Curve); result.Curve != nil && r.trial.Summary == "best" && result.Curve.Best().Step > 0 {
		r.best = result.Curve.Best()
		err = r.settleBest()
	} else {
		err = r.setMetrics(series.Point{})
	}
	if result.Series != "" {
		err = cmp.Or(err, r.checkUnit(r.config.Metric, result.Unit))
	}
	return errors.Join(err, r.sources()[len(r.sources())-1].CostErr())
}

func each[A, B any](list []A, f func(A) B) []B {
	mapped := make([]B, len(list))
	for i, a := range list {
		mapped[i] = f(a)
	}
	return mapped
}
