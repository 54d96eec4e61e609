package report

import (
	"fmt"
	"math"

	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/tuner"
)

// Gain says how the best trial compares with the user's own configuration. It is empty if there is not one of each.
func Gain(result *tuner.Result) string {
	own, best, metric := result.Baseline, result.Best, result.Config.Metric.Name
	if own == nil || best == nil {
		return ""
	}
	yours := fmt.Sprintf("Your own configuration, trial %d,", own.Number)
	if own.Partial {
		yours = fmt.Sprintf("Trial %d, with your values and foretune's for the rest,", own.Number)
	}
	gave := fmt.Sprintf("%s gave %s %s", yours, metric, text.Number(own.Loss, 6))
	gain := sign(result) * (own.Loss - best.Loss)
	switch {
	case own.State == tuner.Failed:
		return yours + " failed."
	case own.State == tuner.Stopped:
		return yours + " was stopped early, so it has no final " + metric + " to compare."
	case !finite(own.Loss):
		return yours + " diverged."
	case !own.Eligible:
		return gave + ", but does not meet the bounds."
	case gain <= 0:
		return gave + ", and tuning has not improved on it."
	}
	share := ""
	if percent := 100 * gain / math.Abs(own.Loss); finite(percent) && own.Loss*best.Loss >= 0 {
		share = fmt.Sprintf(" (%s%%)", text.Number(percent, 2))
	}
	return fmt.Sprintf("%s. Tuning has improved on it by %s%s.", gave, text.Number(gain, 3), share)
}
