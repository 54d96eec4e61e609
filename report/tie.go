package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/foretune/foretune/tuner"
)

// roundedDigits is the most significant digits of a loss that looks rounded. A float32 has seven or more.
const roundedDigits = 6

// Tie returns a sentence if the leading trials have the very same loss and that looks rounded, and otherwise nothing.
func Tie(result *tuner.Result) string {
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
