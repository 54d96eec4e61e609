package study

import (
	"cmp"
	"math"
	"time"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/searchspace"
)

// Rounding is the most that a sum of shares or of costs is off by, as a fraction of a trial or of the budget.
const Rounding = 1e-9

// accounts say what the finished trials have spent, and what that has bought.
type accounts struct {
	SpentTrials, SpentCost float64

	best                  *Trial  // by loss alone; see [State.Winner]
	givenCost, givenShare float64 // totals over the trials that gave their cost
	shortest, longest     float64 // of the complete trials' last steps, as shares of what the settings say; 0 if none has reported
}

func (s *State) charge(t *Trial) {
	before := t.before() // which has been charged already
	switch {
	case t.costGiven:
		s.givenCost, s.givenShare = s.givenCost+t.runCost(), s.givenShare+t.Share-before.Share
	case t.State != Complete:
		s.capCost(t, t.Share-before.Share)
	default:
		t.setSeconds(t.seconds) // what it cost before may have been capped since
	}
	s.SpentTrials += t.Share - before.Share
	s.SpentCost += t.runCost() + t.wasted

	if t.State == Complete && finite(t.Loss) && len(t.Reports) > 0 && t.Steps > 0 && t.Steps == s.stepsOf(t.Params) {
		share := float64(lastStep(t.Reports)) / float64(t.Steps)
		s.shortest, s.longest = min(cmp.Or(s.shortest, share), share), max(s.longest, share)
	}
}

// capCost limits the cost of a trial that has not got far enough to give one to the average of those that did,
// for the share of it that has run. Its seconds could dwarf a budget in another unit.
func (s *State) capCost(t *Trial, share float64) {
	if t.setSeconds(t.seconds); !t.costGiven && s.givenShare > 0 {
		t.Cost = t.before().Cost + min(t.trained(), share*s.givenCost/s.givenShare)
	}
}

// runCost returns what a trial has cost since its start or its return.
func (t *Trial) runCost() float64 { return max(t.Cost-t.before().Cost, 0) }

// stepsOf returns how many steps the settings give a full run of a configuration, or 0.
func (s *State) stepsOf(params searchspace.Params) int {
	value, _ := params.Value(s.Settings.StepsFrom)
	if own, ok := value.(int); ok && s.Settings.StepsFrom != "" {
		return max(own, 0)
	}
	return s.Settings.Steps
}

// Stretch returns the real length of a full run, as a share of what the settings say: 1, unless
// every complete trial has ended before that, or every one after.
func (s *State) Stretch() float64 {
	if s.longest == 0 {
		return 1
	}
	return min(max(1, s.shortest), s.longest)
}

// Length returns the step at which a trial would really end, or 0 if the study has no steps.
func (s *State) Length(t *Trial) int { return int(math.Round(s.Stretch() * float64(t.Steps))) }

// rank says whether a finished trial can be the best, and whether it is.
func (s *State) rank(t *Trial) {
	t.Eligible = t.State == Complete && finite(t.Loss) && !t.Outside
	for name, bound := range s.Settings.Bounds {
		value, given := Metric(t.Metrics, name)
		t.Eligible = t.Eligible && given && float64(bound.Min) <= value && value <= float64(bound.Max)
	}
	if t.Eligible && (s.best == nil || s.signed(t.Loss) < s.signed(s.best.Loss)) {
		s.best = t
	}
}

// Winner returns the best trial, unless it is one of many that a flat trainer made alike.
func (s *State) Winner() *Trial {
	if s.best != nil && s.Flat() && s.best.Loss == s.sameLoss {
		return nil
	}
	return s.best
}

// Metric finds a metric by its name; else the only one that differs in case and joints alone, as "val acc"
// does from "val_acc"; else the only one whose last words that is, as "latency" is of "mean latency".
func Metric(metrics map[string]float64, name string) (value float64, given bool) {
	if value, given = metrics[name]; given {
		return value, true
	}
	var alike, longer []float64
	for other, v := range metrics {
		switch from := len(other) - len(name); {
		case from < 0 || text.Key(other[from:]) != text.Key(name):
		case from == 0:
			alike = append(alike, v)
		case other[from-1] == ' ':
			longer = append(longer, v)
		}
	}
	if alike == nil {
		alike = longer
	}
	if len(alike) != 1 {
		return 0, false
	}
	return alike[0], true
}

// Left returns what remains of the budget when the study has been open for so long, with +Inf for what is not limited.
func (s *State) Left(elapsed time.Duration) planner.Budget {
	left := func(limit, used float64) float64 {
		if limit == 0 {
			return math.Inf(1)
		}
		return max(limit-used, 0)
	}
	trials := left(float64(s.Settings.Trials), s.SpentTrials)
	if whole := math.Round(trials); math.Abs(trials-whole) < Rounding {
		trials = whole
	}
	return planner.Budget{Trials: trials, Cost: left(s.Settings.Cost, s.SpentCost), Seconds: left(s.Settings.Time, elapsed.Seconds())}
}

// Obstacle says why the budget and the stop rules allow no further trial, if they don't,
// and whether the running trials could still change that.
func (s *State) Obstacle(elapsed time.Duration) (reason string, mayLift bool) {
	// A trial starts only if it and every running one can be paid for in full.
	trials, cost := s.SpentTrials+1, s.SpentCost
	running := s.Running()
	for _, t := range running {
		trials, cost = trials+1, cost+t.runCost()+t.wasted
	}
	c := &s.Settings
	switch {
	case s.brokenSlot != nil: // or one dead GPU would spend nearly all of the budget
		return "failures", false
	case s.broken(s.failures) || s.Unread() != nil:
		return "failures", len(running) > 0
	case c.Target != nil && s.best != nil && s.signed(s.best.Loss) <= s.signed(*c.Target):
		return "target", false
	case c.Trials > 0 && trials > float64(c.Trials)+Rounding:
		return "trials", len(running) > 0 && s.hasSteps()
	case c.Cost > 0 && cost >= c.Cost*(1-Rounding):
		return "cost", len(running) > 0 && s.SpentCost < c.Cost*(1-Rounding)
	case c.Time > 0 && elapsed >= journal.Duration(c.Time):
		return "time", false
	}
	return "", false
}

func (s *State) hasSteps() bool { return s.Settings.Steps > 0 || s.Settings.StepsFrom != "" }

// Reason says why the study has ended, or returns fallback if neither the journal nor the budget says that it has.
func (s *State) Reason(elapsed time.Duration, fallback string) string {
	if s.Ended != "" || len(s.Running()) > 0 {
		return s.Ended
	}
	reason, _ := s.Obstacle(elapsed)
	reason = cmp.Or(reason, fallback)
	switch reason {
	case "trials", "cost", "unaffordable", "exhausted":
		// A budget too small for a long run of failures must not be lost to a broken set-up either.
		if len(s.failures) > 0 && !s.worked {
			return "failures"
		}
	}
	return reason
}
