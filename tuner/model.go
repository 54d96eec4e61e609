package tuner

import (
	"cmp"
	"math"
	"slices"

	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/searchspace"
)

// An Estimate is the 10%, 50% and 90% points of a loss, in the metric's own units. Low ≤ High, whatever the goal.
type Estimate struct{ Low, Median, High float64 }

func (m Metric) estimate(e planner.Estimate, possible Bound) Estimate {
	value := func(loss float64) float64 { return min(max(m.signed(loss), possible.Min), possible.Max) }
	return Estimate{min(value(e.Low), value(e.High)), value(e.Median), max(value(e.Low), value(e.High))}
}

// A Forecast is the best loss to expect after more budget is spent.
type Forecast struct {
	Estimate
	Gain float64    // the expected improvement on today's best loss; never negative
	Path []Estimate // the same estimate after each of len(Path) equal shares of that budget
}

// Forecast predicts the best loss after more budget than has been spent, or returns [ErrTooFewResults].
// It ends at the first of the budget's limits, and a larger budget never gets a worse forecast.
func (r *Result) Forecast(more Budget) (Forecast, error) {
	if more == (Budget{}) {
		return Forecast{}, errNoBudget
	}
	if err := more.validate(); err != nil {
		return Forecast{}, err
	}
	p, err := r.planner(cmp.Or(r.Config.Strategy.Effort, 1), knowledge(r.Space, r.earlier))
	if err != nil {
		return Forecast{}, err
	}
	f, err := p.Forecast(r.history, more.amounts(), r.Config.floor(r.history))
	if err != nil {
		return Forecast{}, err
	}
	possible := r.Config.possible(r.history)
	forecast := Forecast{Estimate: r.Config.Metric.estimate(f.Estimate, possible), Gain: max(f.Gain, 0)}
	for _, e := range f.Path {
		forecast.Path = append(forecast.Path, r.Config.Metric.estimate(e, possible))
	}
	return forecast, nil
}

// A reader's question gets the effort readerWork ÷ (results × axes). A short study's model is uncertain and cheap,
// so it is averaged over more samples, which steadies its answers; a large one's is not, which bounds the wait.
const (
	readerWork              = 1500
	fittedResults           = 128 // the cost of a fit hardly grows beyond this many
	leastEffort, mostEffort = 0.1, 16
)

// planner returns one of its own, so that a reader's questions never touch a running study's decisions.
func (r *Result) planner(most float64, known planner.Options) (*planner.Planner, error) {
	if len(r.history.Finished) == 0 {
		return nil, ErrTooFewResults
	}
	config, size := r.Config, min(len(r.history.Finished), fittedResults)*max(len(r.Space.Axes()), 1)
	config.Strategy.Effort = min(max(cmp.Or(config.Strategy.Effort, 1)*readerWork/float64(size), leastEffort), most)
	return config.planner(r.Space, known)
}

// A Model is what the results say about the loss at any configuration. It is safe for concurrent use.
type Model struct {
	// Believed is the eligible trial that looks best once luck is discounted, or nil if [Result.Best] is.
	// When losses are noisy it is a better bet than Best, which may only have been lucky.
	Believed *Trial
	Expected Estimate // the loss of Believed, without the luck of any one run
	Noise    float64  // the deviation between repeated runs of a configuration near the best

	space    *searchspace.Space
	metric   Metric
	possible Bound
	surface  *planner.Surface
}

// Model fits the model of the loss to the study's own results alone, or returns [ErrTooFewResults].
func (r *Result) Model() (*Model, error) {
	p, err := r.planner(mostEffort, planner.Options{})
	if err != nil {
		return nil, err
	}
	surface, err := p.Surface(r.history)
	if err != nil {
		return nil, err
	}
	m := &Model{Noise: surface.Noise, space: r.Space, metric: r.Config.Metric, possible: r.Config.possible(r.history), surface: surface}
	if surface.Believed >= 0 && r.Best != nil {
		m.Believed = r.trial(r.numbers[surface.Believed])
		m.Expected = m.Predict([]searchspace.Params{m.Believed.Params})[0]
	}
	return m, nil
}

// Predict estimates the loss of each configuration, without the luck of any one run.
// It is NaN for one that has no place in the space.
func (m *Model) Predict(configurations []searchspace.Params) []Estimate {
	estimates := slices.Repeat([]Estimate{{math.NaN(), math.NaN(), math.NaN()}}, len(configurations))
	var points [][]float64
	var indices []int
	for i, params := range configurations {
		if x, _ := m.space.Point(params); x != nil {
			points, indices = append(points, x), append(indices, i)
		}
	}
	for j, estimate := range m.surface.Predict(points) {
		estimates[indices[j]] = m.metric.estimate(estimate, m.possible)
	}
	return estimates
}
