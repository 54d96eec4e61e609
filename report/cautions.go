package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/tuner"
)

// roundedDigits is the most significant digits of a loss that looks rounded. A float32 has seven or more.
const roundedDigits = 6

// Cautions returns what must be known before the best trial is trusted, a few sentences each.
func Cautions(result *tuner.Result) []string {
	return slices.DeleteFunc([]string{leftOut(result), short(result), tie(result)}, func(caution string) bool { return caution == "" })
}

// leftOut speaks of trials that beat the best one, but are not in the space as it has been edited.
func leftOut(result *tuner.Result) string {
	var better []*tuner.Trial
	for _, t := range byMerit(result) {
		counts := t.Outside && t.State == tuner.Complete && (result.Best == nil || sign(result)*t.Loss < sign(result)*result.Best.Loss)
		for name, bound := range result.Config.Bounds {
			value, given := t.Metric(name)
			counts = counts && given && bound.Min <= value && value <= bound.Max
		}
		if counts {
			better = append(better, t)
		}
	}
	if len(better) == 0 {
		return ""
	}
	return fmt.Sprintf("The space has been edited, and %s outside it. Trial %d gave %s %s with %s; widen the space again to count it.",
		text.Count(len(better), "better trial")+map[bool]string{true: " now lies", false: " now lie"}[len(better) == 1], better[0].Number, result.Config.Metric.Name, text.Number(better[0].Loss, 6), better[0].Params)
}

// short speaks of a best trial that ended before its last step.
func short(result *tuner.Result) string {
	best := result.Best
	if best == nil || len(best.Reports) == 0 || best.Reports[len(best.Reports)-1].Step >= best.Steps {
		return ""
	}
	return fmt.Sprintf("The best trial, %d, ended at step %d of %d. Unless its trainer stops early by itself, check its log, and the study's steps.",
		best.Number, best.Reports[len(best.Reports)-1].Step, best.Steps)
}

// tie speaks of leading trials that have the very same loss, if that looks rounded.
func tie(result *tuner.Result) string {
	if result.Best == nil {
		return ""
	}
	var tied []string
	for _, t := range result.Trials {
		if !t.Eligible {
			continue
		}
		if digits, _, _ := strings.Cut(strings.TrimPrefix(strconv.FormatFloat(t.Loss, 'e', -1, 64), "-"), "e"); len(digits) > roundedDigits+len(".") {
			return ""
		}
		if t.Loss == result.Best.Loss {
			tied = append(tied, strconv.Itoa(t.Number))
		}
	}
	if len(tied) < 2 {
		return ""
	}
	return fmt.Sprintf("Trials %s tie at %v, so the first of them is called the best. If %s is rounded, print more digits, or read it from a file with metric.from.",
		enumerate(tied), result.Best.Loss, result.Config.Metric.Name)
}
