package report

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

const (
	// folds is how many times the model is fitted again, each time without one part of the results.
	folds = 4
	// Between leastValidated and mostValidated results are used: fewer prove nothing, and more only take longer.
	leastValidated, mostValidated = 12, 240
	// skill is how many standard errors above zero the rank correlation must be: a one-sided test at 5%.
	skill = 1.645
	// tiedSkill is the same for the second test, which must add few false alarms.
	tiedSkill = 2.5
)

// predictable reports whether the model ranks results that it has not seen better than chance would.
// A flexible model finds a shape even in pure noise, and the page must not present that as a finding.
// A stopped trial counts at its last loss: the trials that were let finish are all alike, and alone would show nothing.
func predictable(result *tuner.Result) bool {
	trials := slices.DeleteFunc(byMerit(result), func(trial *tuner.Trial) bool { return trial.Outside })
	slices.SortFunc(trials, func(a, b *tuner.Trial) int { return cmp.Compare(a.Number, b.Number) })
	if trials = thin(trials, mostValidated); len(trials) < leastValidated {
		return false
	}
	var observed, predicted []float64
	for fold := range folds {
		config := tuner.Config{
			Budget: tuner.Budget{Trials: 1}, Metric: result.Config.Metric, Model: result.Config.Model,
			Strategy: tuner.Strategy{Effort: 1.0 / folds}, // so that together they cost about as much as the model itself
		}
		study, err := tuner.Open(result.Space, config)
		if err != nil {
			return false
		}
		var unseen []searchspace.Params
		for i, trial := range trials {
			if i%folds == fold {
				unseen, observed = append(unseen, trial.Params), append(observed, trial.Loss)
			} else if x, _ := result.Space.Point(trial.Params); x != nil { // it may have had another value of a constant
				_ = study.Add(result.Space.At(x).Map(), tuner.Outcome{Loss: &trial.Loss}) // one that is refused only makes the test harder
			}
		}
		model, err := study.Result().Model()
		if cmp.Or(err, study.Close()) != nil {
			return false
		}
		predicted = append(predicted, each(model.Predict(unseen), median)...)
	}
	// A good search crowds its trials round the optimum, where no model can rank them. Taken as ties, they do no harm.
	signed := func(v float64) float64 { return sign(result) * v }
	observed, predicted = each(observed, signed), each(predicted, signed)
	sorted := slices.Sorted(slices.Values(observed))
	near := sorted[0] + negligible*(sorted[len(sorted)*9/10]-sorted[0])
	tie := func(v float64) float64 { return max(v, near) }
	return agreement(observed, predicted) > skill || agreement(each(observed, tie), each(predicted, tie)) > tiedSkill
}

// agreement is the rank correlation of two series, in its standard errors under chance.
func agreement(a, b []float64) float64 {
	return stat.Correlation(ranks(a), ranks(b), nil) * math.Sqrt(float64(len(a)-1))
}

// ranks replaces each value by the number of smaller ones.
func ranks(values []float64) []float64 {
	sorted := slices.Sorted(slices.Values(values))
	return each(values, func(v float64) float64 {
		rank, _ := slices.BinarySearch(sorted, v)
		return float64(rank)
	})
}
