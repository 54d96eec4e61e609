package tuner

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/internal/role"
	"github.com/foretune/foretune/internal/study"
	"github.com/foretune/foretune/searchspace"
)

const (
	// defaultGrace outlasts the grace period that commands and plugins give their own processes.
	defaultGrace = 30 * time.Second
	// maxParallel is far more trials than one planner can feed, and keeps a slip from starting millions.
	maxParallel = 10_000
)

// Validate returns the error that [Open] would give for a bad setting, without touching the disk.
// Unlike Open, it accepts an empty budget.
func (c Config) Validate(space *searchspace.Space) error {
	if space == nil {
		return errors.New("the space is nil; make one with searchspace.New")
	}
	c = c.withDefaults()
	if err := c.Budget.validate(); err != nil {
		return err
	}
	switch {
	case c.Metric.Goal != Minimize && c.Metric.Goal != Maximize:
		return fmt.Errorf("the metric's goal is %q; use %s or %s", c.Metric.Goal, Minimize, Maximize)
	case !slices.Contains([]Summary{SummaryLast, SummaryBest, SummaryMean}, c.Metric.Summary):
		return fmt.Errorf("the metric's summary is %q; use %s, %s or %s", c.Metric.Summary, SummaryLast, SummaryBest, SummaryMean)
	case c.Parallel < 1 || c.Parallel > maxParallel:
		return fmt.Errorf("parallel is %d; use 1 to %d", c.Parallel, maxParallel)
	case c.Steps < 0:
		return fmt.Errorf("steps is %d; give the number that a full trial reports, or leave it out", c.Steps)
	case c.Retries < 0:
		return fmt.Errorf("retries is %d; use 0 or more", c.Retries)
	case c.Range != nil && !(c.Range.Min < c.Range.Max):
		return fmt.Errorf("the metric's range is from %v to %v; give the lower end first", c.Range.Min, c.Range.Max)
	case c.Timeout < 0 || c.Grace < 0:
		return fmt.Errorf("the timeout is %v and the grace period %v; neither may be negative", c.Timeout, c.Grace)
	case c.Stop.Target != nil && !finite(*c.Stop.Target):
		return fmt.Errorf("the target is %v; use a finite number", *c.Stop.Target)
	case !amount(c.Stop.MinGain):
		return fmt.Errorf("the least gain is %v; use a positive number, in the metric's units", c.Stop.MinGain)
	case c.Resume < ResumeIfSame || c.Resume > Retune:
		return fmt.Errorf("resume is %d; use ResumeIfSame, ResumeAnyway, StartFresh or Retune", c.Resume)
	}
	for _, name := range c.bounded() {
		if b := c.Bounds[name]; !(b.Min <= b.Max) {
			return fmt.Errorf("the bound on %q is from %v to %v, which nothing can meet", name, b.Min, b.Max)
		}
	}
	for _, d := range space.Definitions() {
		if err := role.Check(d); err != nil {
			return &searchspace.ParameterError{Name: d.Name, Err: err}
		}
	}
	if err := c.validateStepsFrom(space); err != nil {
		return err
	}
	if _, err := c.wishes(space); err != nil {
		return err
	}
	_, err := c.planner(space, planner.Options{})
	return err
}

func (c Config) validateStepsFrom(space *searchspace.Space) error {
	if c.StepsFrom == "" {
		return nil
	}
	if c.Steps != 0 {
		return errors.New("both Steps and StepsFrom are set; keep one of them")
	}
	for _, d := range space.Definitions() {
		if d.Name != c.StepsFrom {
			continue
		}
		listed := len(d.Values) > 0 && !slices.ContainsFunc(d.Values, func(v any) bool { n, ok := v.(int); return !ok || n < 1 })
		if len(d.When) > 0 || !listed && (d.Type != searchspace.TypeInt || d.Min < 1 || d.Zero) {
			return fmt.Errorf("steps is the parameter %q, so that must always be active, and a whole number from 1", d.Name)
		}
		return nil
	}
	return fmt.Errorf("steps is the parameter %q, but the space has none of that name", c.StepsFrom)
}

func (b Budget) validate() error {
	switch {
	case b.Trials < 0:
		return fmt.Errorf("the budget is %d trials; use a positive number", b.Trials)
	case !amount(b.Cost):
		return fmt.Errorf("the cost budget is %v; use a positive, finite number", b.Cost)
	case b.Time < 0:
		return fmt.Errorf("the time budget is %v; use a positive duration", b.Time)
	}
	return nil
}

var errNoBudget = errors.New("the budget is empty; give a number of trials, a cost or a time")

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// amount reports whether x can be an amount of something.
func amount(x float64) bool { return finite(x) && x >= 0 }

func (c Config) withDefaults() Config {
	c.Metric = Metric{cmp.Or(c.Metric.Name, "loss"), cmp.Or(c.Metric.Goal, Minimize), cmp.Or(c.Metric.Summary, SummaryLast)}
	c.Parallel = cmp.Or(c.Parallel, 1)
	c.Grace = cmp.Or(c.Grace, defaultGrace)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	return c
}

// bounded returns the names of the bounded metrics, in the order in which the planner knows them.
func (c Config) bounded() []string { return slices.Sorted(maps.Keys(c.Bounds)) }

// signed turns a value of the metric into a loss to minimise, and back.
func (m Metric) signed(value float64) float64 {
	if m.Goal == Maximize {
		return -value
	}
	return value
}

// settings returns the part of c that the journal keeps.
func (c Config) settings() *journal.Settings {
	return &journal.Settings{
		Trials: c.Budget.Trials, Cost: c.Budget.Cost, Time: c.Budget.Time.Seconds(), Seed: c.Seed,
		Metric: c.Metric.Name, Goal: string(c.Metric.Goal), Summary: string(c.Metric.Summary),
		Parallel: c.Parallel, Steps: c.Steps, StepsFrom: c.StepsFrom, Timeout: c.Timeout.Seconds(),
		Strategy: journal.Strategy(c.Strategy), Model: (*journal.Model)(c.Model),
		Bounds: mapValues(c.Bounds, Bound.stored), Range: mapPointer(c.Range, Bound.stored),
		Target: c.Stop.Target, MinGain: c.Stop.MinGain, Version: c.Version, Trainer: c.Trainer, Inputs: c.Inputs,
		First: mapSlice(c.First, study.Params),
	}
}

// configOf is the inverse of [Config.settings].
func configOf(s *journal.Settings) Config {
	return Config{
		Budget: Budget{s.Trials, s.Cost, journal.Duration(s.Time)}, Seed: s.Seed,
		Metric:   Metric{s.Metric, Goal(s.Goal), Summary(s.Summary)},
		Parallel: s.Parallel, Steps: s.Steps, StepsFrom: s.StepsFrom, Timeout: journal.Duration(s.Timeout),
		Strategy: Strategy(s.Strategy), Model: (*FixedModel)(s.Model),
		Bounds: mapValues(s.Bounds, boundOf), Range: mapPointer(s.Range, boundOf),
		Stop: Stop{s.Target, s.MinGain}, Version: s.Version, Trainer: s.Trainer, Inputs: s.Inputs,
		First: mapSlice(s.First, searchspace.Params.Map),
	}
}

func (b Bound) stored() journal.Bound {
	return journal.Bound{Min: journal.Float(b.Min), Max: journal.Float(b.Max)}
}

func boundOf(b journal.Bound) Bound { return Bound{float64(b.Min), float64(b.Max)} }

func mapSlice[A, B any](from []A, convert func(A) B) (to []B) {
	for _, item := range from {
		to = append(to, convert(item))
	}
	return to
}

func mapPointer[A, B any](from *A, convert func(A) B) *B {
	if from == nil {
		return nil
	}
	return new(convert(*from))
}

// mapValues returns a new map with each value converted, or nil for an empty one.
func mapValues[A, B any](from map[string]A, convert func(A) B) map[string]B {
	if len(from) == 0 {
		return nil
	}
	to := make(map[string]B, len(from))
	for name, value := range from {
		to[name] = convert(value)
	}
	return to
}
