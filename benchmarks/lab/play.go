package main

import (
	"math"
	"slices"

	"github.com/foretune/foretune/benchmarks/game"
	"github.com/foretune/foretune/benchmarks/task"
	"github.com/foretune/foretune/internal/planner"
)

// A study is a [game.Tuner] straight on the planner, which lets the lab change its constants.
type study struct {
	*planner.Planner
	planner.History
	guess       []float64 // still to try
	runs, ended []run     // for each of Running and Finished
}

type run struct {
	number int
	paid   float64 // the trial's cost, before a running run or after a finished one
}

// play runs one study, and returns it with its regret after each unit of budget.
func play(rules game.Rules, t *task.Task, setup setup, seed int) (*study, []float64) {
	terms, opts := rules.Study(t, seed), setup.tell(t, seed)
	opts.Seed, opts.Slots = int64(seed), terms.Parallel
	if opts.Fixed != nil {
		opts.Fixed = t.Model
	}
	s := &study{Planner: must(planner.New(t, opts)), History: planner.History{Steps: terms.Steps}, guess: opts.Guess}
	if s.Left = trials(terms.Trials); terms.Cost > 0 {
		s.Left.Trials, s.Left.Cost = math.Inf(1), terms.Cost
	}
	return s, must(rules.Play(t, s, seed))
}

func trials(n int) planner.Budget {
	return planner.Budget{Trials: float64(n), Cost: math.Inf(1), Seconds: math.Inf(1)}
}

func (s *study) Ask() (int, []float64, error) {
	if s.Left.Trials-float64(len(s.Running)) < 1-1e-9 {
		return 0, nil, game.ErrPass
	}
	move := planner.Move{X: s.guess}
	if s.guess = nil; move.X == nil {
		var err error
		if move, err = s.Next(s.History); err != nil {
			return 0, nil, game.ErrPass
		}
	}
	r, t := run{number: len(s.Finished) + len(s.Running)}, planner.Trial{X: move.X, Return: move.Return}
	if move.Return > 0 {
		r, t.Curve, t.From = s.ended[move.Return-1], slices.Clip(s.Finished[move.Return-1].Curve), -1
	}
	s.Running, s.runs = append(s.Running, t), append(s.runs, r)
	return r.number, move.X, nil
}

func (s *study) find(number int) int {
	return slices.IndexFunc(s.runs, func(r run) bool { return r.number == number })
}

func (s *study) Report(number, step int, loss, cost float64) (bool, error) {
	i := s.find(number)
	t := &s.Running[i]
	if t.Cost = cost - s.runs[i].paid; t.From < 0 {
		t.From = step - 1
	}
	if step <= len(t.Curve) {
		return false, nil
	}
	t.Curve, t.Loss = append(t.Curve, planner.Report{Step: step, Loss: loss}), loss
	return step < s.Steps && s.ShouldStop(s.History, i), nil
}

func (s *study) Tell(number int, loss, cost float64) error {
	i := s.find(number)
	t := s.Running[i]
	if t.State, t.Loss, t.Cost = planner.Complete, loss, cost-s.runs[i].paid; len(t.Curve) < s.Steps {
		t.State = planner.Stopped
	}
	s.Finished, s.ended = append(s.Finished, t), append(s.ended, run{number, cost})
	s.Running, s.runs = slices.Delete(s.Running, i, i+1), slices.Delete(s.runs, i, i+1)
	s.Left.Trials, s.Left.Cost = s.Left.Trials-s.Ran(&t), s.Left.Cost-t.Cost
	s.Spent.Trials, s.Spent.Cost = s.Spent.Trials+s.Ran(&t), s.Spent.Cost+t.Cost
	return nil
}

func (s *study) Add(x []float64, loss float64) error {
	s.Finished, s.ended = append(s.Finished, planner.Trial{X: x, State: planner.Complete, Loss: loss}), append(s.ended, run{})
	return nil
}

// luckiest returns the index of the complete trial with the least loss among the first n, or −1.
func (s *study) luckiest(n int) int {
	best, least := -1, math.Inf(1)
	for i, t := range s.Finished[:min(n, len(s.Finished))] {
		if t.State == planner.Complete && t.Loss < least {
			best, least = i, t.Loss
		}
	}
	return best
}
