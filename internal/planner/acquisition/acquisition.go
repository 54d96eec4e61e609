// Package acquisition says what each move is worth, given some beliefs. A move starts a trial at a new
// point, or goes on with one that has run. Its worth is its Gittins index, which for a trial that
// cannot be stopped is the expected improvement.
package acquisition

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/parallel"
	"github.com/foretune/foretune/internal/planner/gittins"
	"github.com/foretune/foretune/internal/planner/surrogate"
	"github.com/foretune/foretune/internal/vec"
)

// A Move is a trial that could run next.
type Move struct {
	X []float64
	gittins.Position
	Return int // the position among the finished runs, counted from 1, of the stopped trial to go on with; or 0
	Known  int // its index among the beliefs' known trials; −1 if it is new

	surrogate.Price
	Chance float64 // that it does not fail, break a bound or repeat a loss, understated by [Settings.FeasibilityExponent]
	Weight float64 // what its index is multiplied by, for its chance and price
	Score  float64 // the weight times the index
}

// Point implements search.Candidate.
func (m Move) Point() []float64 { return m.X }

// Worth implements search.Candidate.
func (m Move) Worth() float64 { return m.Score }

// Affordable is false for a trial that probably can't finish.
func (m Move) Affordable() bool { return m.Finishes >= 0.5 }

// ByScore orders the best first.
func ByScore(a, b Move) int { return cmp.Compare(b.Score, a.Score) }

// Settings shape a [Function].
type Settings struct {
	FeasibilityExponent float64 // the power of the probability that a trial counts
	Inflation           float32 // the share by which variances are widened, to explore
	TargetShift         float32 // how far below the best loss to aim, in the samples' units

	// These apply only where trials can be stopped.
	LeastOverhead float64 // the share of a full trial that a start is taken to cost, even if the budget charges less
	NewFactor     float32 // on the index of a new point, which was picked from many for its promise
	RunningFactor float32 // on that of a running trial: the model's normal tails underrate it, and its curve teaches
}

// A Function scores moves. It is safe for concurrent use.
type Function struct {
	*surrogate.Beliefs
	Settings
	Ladder *gittins.Ladder
}

// New returns the function of some beliefs. If they have no samples, it can only [Function.Appraise].
func New(b *surrogate.Beliefs, s Settings) *Function {
	progress, variances := slices.Repeat([]float64{1}, len(b.Rungs)), make([]float64, len(b.Rungs))
	for k, step := range b.Rungs[:len(b.Rungs)-1] {
		progress[k] = float64(step) / float64(b.Steps)
	}
	for _, sample := range b.Samples {
		floats.AddScaled(variances, 1/floats.Sum(sample.Reveals), sample.Reveals)
	}
	return &Function{b, s, gittins.New(progress, variances, max(b.Overhead, s.LeastOverhead), b.Redo)}
}

// Starts returns the moves that start trials at some points, still to be appraised or scored.
func Starts(xs [][]float64) []Move {
	moves := make([]Move, len(xs))
	for i, x := range xs {
		moves[i] = Move{X: x, Known: -1}
	}
	return moves
}

// mostReturns is how many of the stopped trials at each rung are considered.
const mostReturns = 12

// Returns returns the moves that go on with the most promising stopped trials, still to be scored.
func (f *Function) Returns() []Move {
	var moves []Move
	if f.Pinned != nil {
		return nil
	}
	if len(f.Rungs) == 1 { // their curves say nothing, so they are like new points
		for _, i := range f.Resumable(surrogate.MostKnown / 4) {
			moves = append(moves, Move{X: f.Finished[i].X, Return: i + 1, Known: -1})
		}
		return moves
	}
	resumable := f.Resumable(len(f.Finished))
	slices.Reverse(resumable)
	for j, o := range f.Known {
		if _, ok := slices.BinarySearch(resumable, o.Index); ok {
			moves = append(moves, Move{X: o.X, Position: gittins.Position{Passed: o.Passed}, Return: o.Index + 1, Known: j})
		}
	}
	expected := make([]float32, len(f.Known))
	for _, m := range moves {
		for _, s := range f.Samples {
			expected[m.Known] += s.Value(m.Known)
		}
	}
	slices.SortStableFunc(moves, func(a, b Move) int { return cmp.Compare(expected[a.Known], expected[b.Known]) })
	taken := make([]int, len(f.Rungs))
	return slices.DeleteFunc(moves, func(m Move) bool { taken[m.Passed]++; return taken[m.Passed] > mostReturns })
}

// Layout returns the points of some moves, for prediction.
func (f *Function) Layout(moves []Move) gp.Points {
	xs, same := make([][]float64, len(moves)), make([]int, len(moves))
	for i, m := range moves {
		xs[i], same[i] = m.X, m.Known
	}
	if !slices.ContainsFunc(same, func(j int) bool { return j >= 0 }) {
		same = nil // which is quicker
	}
	return gp.NewPoints(f.Axes, xs).Same(same)
}

// Appraise sets all but the score of some moves, and returns them.
func (f *Function) Appraise(moves []Move) []Move {
	f.appraise(moves, f.Layout(moves))
	return moves
}

func (f *Function) appraise(moves []Move, points gp.Points) {
	remaining := make([]float64, len(moves))
	for i, m := range moves {
		remaining[i] = f.Ladder.Price(m.Position, f.Ladder.Rungs())
	}
	points = points.Same(nil) // the indices are those of the loss's data
	prices := f.Prices(points, remaining)
	for i, chance := range f.Feasibility(points, len(moves)) {
		m := &moves[i]
		if m.Known < 0 && m.Return == 0 {
			chance *= f.Novelty(m.X)
		}
		if m.Price, m.Chance = prices[i], math.Pow(chance, f.FeasibilityExponent); m.Running {
			m.Finishes = 1 // its place was paid for when it started
		}
		if m.Weight = m.Chance * m.Finishes / m.Share; !m.Affordable() {
			m.Weight *= 1e-6 // not zero, so that a search can climb toward what is affordable
		}
	}
}

// Score appraises and scores some moves, and returns them. It averages the square roots of the samples'
// indices, so that a move which most of them like beats one on which a single sample pins great hopes.
func (f *Function) Score(moves []Move) []Move {
	if len(moves) == 0 {
		return nil
	}
	points := f.Layout(moves)
	f.appraise(moves, points)
	indices, ones := vec.NewMatrix(len(f.Samples), len(moves)), slices.Repeat([]float32{1}, vec.Pad(len(moves)))
	parallel.For(len(f.Samples), func(k int) {
		s, row := f.Samples[k], indices.Row(k)
		loss := s.Predict(points)
		if f.Ladder.Rungs() == 1 { // the same, eight at a time
			vec.Improvements(row, loss.Mean, loss.Variance, ones, s.Best-f.TargetShift, 1+f.Inflation)
			return
		}
		for i, m := range moves {
			row[i] = f.index(m, s.Best-loss.Mean[i], loss.Variance[i])
		}
	})
	for i := range moves {
		roots := 0.0
		for k := range f.Samples {
			roots += math.Sqrt(float64(indices.Row(k)[i]))
		}
		moves[i].Score = moves[i].Weight * roots * roots
	}
	return moves
}

// index returns that of an appraised move, whose final loss is expected to lie so far below the best.
func (f *Function) index(m Move, lead, variance float32) float32 {
	factor := float32(1)
	switch {
	case m.Share*(f.Ladder.Price(m.Position, m.Passed+1)+1) > 1: // to drop it would leave too little for another trial
		return f.Ladder.Committed(m.Position, lead, variance)
	case m.Running && m.Share*(f.Ladder.Price(m.Position, f.Ladder.Rungs())+1) > 1: // to finish it would end the study, and waste what is left
		factor = float32(m.Share * f.Ladder.Price(m.Position, f.Ladder.Rungs()))
	case m.Running:
		factor = f.RunningFactor
	case m.Known < 0:
		factor = f.NewFactor
	}
	return factor * f.Ladder.Index(m.Position, lead-f.TargetShift, variance*(1+f.Inflation))
}
