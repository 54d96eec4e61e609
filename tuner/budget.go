package tuner

import (
	"cmp"
	"time"
)

const (
	// maxFailures in a row are a broken set-up: were even half of all trials to fail, it is one chance in 256.
	maxFailures = 8
	// rounding is the most that a sum of shares or of costs is off by, as a fraction of a trial or of the budget.
	rounding = 1e-9
)

// Spent is what a study has used of its [Budget]. Trials and Cost count finished trials only.
type Spent struct {
	Trials float64
	Cost   float64
	Time   time.Duration
}

// A Reason says, as a phrase for people, why a study ended.
type Reason string

// The reasons for which a study ends.
const (
	ReasonTrials       Reason = "the budget of trials is spent"
	ReasonCost         Reason = "the cost budget is spent"
	ReasonTime         Reason = "the time budget is spent"
	ReasonUnaffordable Reason = "no trial is likely to finish within the budget that is left"
	ReasonExhausted    Reason = "every configuration in the space has been tried"
	ReasonTarget       Reason = "the target was reached"
	ReasonSmallGain    Reason = "the rest of the budget is expected to gain too little"
	ReasonFailures     Reason = "trials keep failing"
	ReasonInterrupted  Reason = "it was interrupted"
)

// reasons has the journal's word for each reason, which stays the same if the phrase is improved.
var reasons = map[string]Reason{
	"trials": ReasonTrials, "cost": ReasonCost, "time": ReasonTime, "unaffordable": ReasonUnaffordable,
	"exhausted": ReasonExhausted, "target": ReasonTarget, "gain": ReasonSmallGain,
	"failures": ReasonFailures, "interrupted": ReasonInterrupted,
}

func (r Reason) word() string {
	for word, reason := range reasons {
		if reason == r {
			return word
		}
	}
	return ""
}

// spentBy returns what has been spent when the study has been open for so long.
func (s *state) spentBy(elapsed time.Duration) Spent {
	return Spent{s.spent.Trials, s.spent.Cost, elapsed}
}

// obstacle says why the budget and the stop rules allow no further trial, if they don't,
// and whether the running trials could still change that.
func (s *state) obstacle(elapsed time.Duration) (reason Reason, mayLift bool) {
	// A trial starts only if it and every running one can be paid for in full.
	trials, cost := s.spent.Trials+1, s.spent.Cost
	running := s.running()
	for _, t := range running {
		trials, cost = trials+1, cost+t.Cost
	}
	budget, metric, target := s.config.Budget, s.config.Metric, s.config.Stop.Target
	switch {
	case s.brokenSlot != nil: // or one dead GPU would spend nearly all of the budget
		return ReasonFailures, false
	case len(s.failures) >= maxFailures || s.unread() != nil:
		return ReasonFailures, len(running) > 0
	case target != nil && s.best != nil && metric.signed(s.best.Loss) <= metric.signed(*target):
		return ReasonTarget, false
	case budget.Trials > 0 && trials > float64(budget.Trials)+rounding:
		return ReasonTrials, len(running) > 0 && s.config.Steps > 0
	case budget.Cost > 0 && cost >= budget.Cost*(1-rounding):
		return ReasonCost, len(running) > 0 && s.spent.Cost < budget.Cost*(1-rounding)
	case budget.Time > 0 && elapsed >= budget.Time:
		return ReasonTime, false
	}
	return "", false
}

// unread returns the first trial of this run whose loss could not be read, if no other's has been.
func (s *state) unread() *record {
	for _, t := range s.unfinished {
		if t.unread && !s.worked {
			return t
		}
	}
	return nil
}

// reason says why the study has ended, or returns fallback if neither the journal nor the budget says that it has.
func (s *state) reason(elapsed time.Duration, fallback Reason) Reason {
	if s.ended != "" || len(s.running()) > 0 {
		return s.ended
	}
	reason, _ := s.obstacle(elapsed)
	reason = cmp.Or(reason, fallback)
	switch reason {
	case ReasonTrials, ReasonCost, ReasonUnaffordable, ReasonExhausted:
		// A budget too small for a long run of failures must not be lost to a broken set-up either.
		if len(s.failures) > 0 && !s.worked {
			return ReasonFailures
		}
	}
	return reason
}
