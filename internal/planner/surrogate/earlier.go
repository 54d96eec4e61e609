package surrogate

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/parallel"
)

// Knowledge is what is known of the loss before a study's first trial. Each part may be nil.
type Knowledge struct {
	Hints   []gp.AxisHint // one for each axis
	Guess   []float64     // where the user expects a good loss; NaN on an axis without a guess
	Lessons []Lesson      // from [Model.Recall]
}

const (
	mostLessons = 5    // in one prior, which bounds the work of a decision
	recency     = 0.5  // the k-th latest study's weight starts at k to the power of minus this
	agreement   = 0.4  // its logarithm rises by this for each standard error of its correlation with the study's own losses
	guessRadius = 0.35 // the distance along an axis at which a guess has lost most of its pull
)

// A Lesson is what an earlier study of a related task has found: the shape of its loss, but not the level.
type Lesson struct {
	Winner []float64 // its best point; NaN on an axis that it lacked

	gp.Trend
	relevances []float64 // of each axis, beyond its hint
	history    History
}

// Recall returns the lessons of those earlier studies that have a result. In both lists the latest comes first.
func (m *Model) Recall(studies []History) []Lesson {
	lessons := make([]Lesson, len(studies))
	parallel.For(len(studies), func(k int) {
		lessons[k] = m.recall(studies[k])
		lessons[k].Weight = math.Pow(float64(k+1), -recency)
	})
	return slices.DeleteFunc(lessons, func(l Lesson) bool { return l.Winner == nil })
}

// recall fits a process to the ranks of one study's losses, and to its curves, along the axes that it varied.
func (m *Model) recall(h History) Lesson {
	l := Lesson{history: h, relevances: make([]float64, len(m.Axes))}
	if !slices.ContainsFunc(h.Finished, func(t Trial) bool { return t.State == Complete && finite(t.Loss) }) {
		return l
	}
	h.Finished = slices.Clone(h.Finished)
	for i, t := range h.Finished {
		if t.Unusable() { // it ranks last
			h.Finished[i] = Trial{X: t.X, State: Complete, Loss: math.MaxFloat64}
		}
	}
	rungs := h.Rungs()
	known := m.observe(h, rungs, mostFitted)
	l.Winner = slices.MinFunc(known, func(a, b Observation) int {
		return cmp.Or(count(b.Eligible && b.Loss < math.MaxFloat64)-count(a.Eligible && a.Loss < math.MaxFloat64), byPromise(a, b))
	}).X

	data := m.data(known, rungs)
	data.Y, data.Skew, data.Axes, data.X = gp.NormalScores(data.Y), false, nil, make([][]float64, len(known))
	var varied []int
	var hints gp.Hints
	for i, axis := range m.Axes {
		if !slices.ContainsFunc(known, func(o Observation) bool { return cmp.Compare(o.X[i], known[0].X[i]) != 0 }) {
			continue
		}
		if varied, data.Axes = append(varied, i), append(data.Axes, axis); m.Hints != nil {
			hints.Axes = append(hints.Axes, m.Hints[i])
		}
		for j, o := range known {
			data.X[j] = append(data.X[j], o.X[i])
		}
	}
	if len(varied) == 0 { // one result is as good as a guess
		l.At = gp.Well(m.Axes, l.Winner, guessRadius)
		return l
	}
	model, relevances := gp.Consensus(gp.Fit(data, m.Prior, hints, gp.Effort{Samples: 4, Sweeps: 6}, m.Seed))
	mean := model.Given(data).Mean()
	l.At = func(points gp.Points) []float32 { return mean(points.Along(varied)) }
	for k, i := range varied {
		l.relevances[i] = relevances[k]
	}
	return l
}

// hints returns what is known of the loss, for a fit to some data.
func (m *Model) hints(data gp.Data) gp.Hints {
	hints := gp.Hints{Axes: make([]gp.AxisHint, len(m.Axes))}
	copy(hints.Axes, m.Hints)
	for _, l := range m.weigh(data.X[:len(data.Y)], data.Y) {
		hints.Trends = append(hints.Trends, l.Trend)
		for i, relevance := range l.relevances {
			hints.Axes[i].Relevance += l.Weight * relevance
		}
	}
	if m.Guess != nil {
		hints.Trends = append(hints.Trends, gp.Trend{At: gp.Well(m.Axes, m.Guess, guessRadius), Weight: 1})
	}
	return hints
}

// weigh returns the lessons that are latest and agree best with some losses, with weights that sum to one.
func (m *Model) weigh(xs [][]float64, losses []float64) []Lesson {
	if len(m.Lessons) == 0 {
		return nil
	}
	lessons, points, scores, foretold := slices.Clone(m.Lessons), gp.NewPoints(m.Axes, xs), gp.NormalScores(losses), make([]float64, len(xs))
	for k, l := range lessons {
		for j, v := range l.At(points)[:len(xs)] {
			foretold[j] = float64(v)
		}
		if r := stat.Correlation(scores, foretold, nil); finite(r) {
			lessons[k].Weight *= math.Exp(agreement * r * math.Sqrt(float64(len(xs)-1)))
		}
	}
	slices.SortStableFunc(lessons, func(a, b Lesson) int { return cmp.Compare(b.Weight, a.Weight) })
	lessons = lessons[:min(len(lessons), mostLessons)]
	sum := 0.0
	for _, l := range lessons {
		sum += l.Weight
	}
	for k := range lessons {
		lessons[k].Weight /= sum
	}
	return lessons
}

// Uncharted returns the number of axes of which nothing is known beforehand.
func (m *Model) Uncharted() (n int) {
	for i := range m.Axes {
		taught := slices.ContainsFunc(m.Lessons, func(l Lesson) bool { return l.relevances[i] != 0 })
		n += count(!taught && (m.Hints == nil || m.Hints[i].Profile == nil) && (m.Guess == nil || math.IsNaN(m.Guess[i])))
	}
	return n
}
