package tuner

import (
	"math"
	"regexp"
	"slices"

	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/internal/text"
)

// usualRanges gives the values that the usual metrics can take, by a word in their names. The first range that
// holds every result counts: an accuracy of 96.5 is a percentage, and a loss that has been negative has no floor.
var usualRanges = []struct {
	words  *regexp.Regexp
	ranges []Bound
}{
	{word(`neg|negative`), []Bound{AtMost(0)}},
	{word(`ppl|perplexity`), []Bound{AtLeast(1)}},
	{word(`loss|logloss|mlogloss|error|err|entropy|crossentropy|ce|bce|nll|mse|rmse|rmsle|mae|mape|smape|l1|l2|wer|cer|fid|brier|latency`), []Bound{AtLeast(0)}},
	{word(`acc|accuracy|auc|auroc|auprc|aucpr|f1|f1score|precision|recall|m?ap|m?iou|dice|top|ndcg|mrr|bleu|rouge[l\d]?|em|ssim`), []Bound{Between(0, 1), Between(0, 100)}},
	{word(`r2|mcc|matthews|kappa|pearson|spearman|correlation|corr`), []Bound{AtMost(1), AtMost(100)}},
}

func word(choices string) *regexp.Regexp {
	return regexp.MustCompile(`(^|[^a-z])(` + choices + `)($|[^a-z])`)
}

// possible returns the values that the metric can take: those that the user has stated, else the usual ones for its name.
func (c Config) possible(h planner.History) Bound {
	holds := func(b Bound) bool {
		return !slices.ContainsFunc(h.Finished, func(t planner.Trial) bool {
			loss := c.Metric.signed(t.Loss)
			return finite(loss) && (loss < b.Min || loss > b.Max)
		})
	}
	if c.Range != nil && holds(*c.Range) {
		return *c.Range
	}
	for _, usual := range usualRanges {
		if usual.words.MatchString(text.Key(c.Metric.Name)) && c.Range == nil {
			if i := slices.IndexFunc(usual.ranges, holds); i >= 0 {
				return usual.ranges[i]
			}
			break
		}
	}
	return Between(math.Inf(-1), math.Inf(1))
}

// floor returns the least loss that the planner can hope for.
func (c Config) floor(h planner.History) float64 {
	possible := c.possible(h)
	return min(c.Metric.signed(possible.Min), c.Metric.signed(possible.Max))
}
