package tuner

import "time"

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
