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
	numbers []int // of the running trials
}

// play runs one study, and returns it with its regret after each unit of budget.
func play(rules game.Rules, t *task.Task, opts planner.Options, seed int) (*study, []float64) {
	terms := rules.Study(t, seed)
	opts.Seed, opts.Slots = int64(seed), terms.Parallel
	if opts.Fixed != nil {
		opts.Fixed = t.Model
	}
	s := &study{Planner: must(planner.New(t, opts)), History: planner.History{Steps: terms.Steps}}
	if s.Left = trials(terms.Trials); terms.Cost > 0 {
		s.Left.Trials, s.Left.Cost = math.Inf(1), terms.Cost
	}
	return s, must(rules.Play(t, s, seed))
}

func trials(n int) planner.Budget {
	return planner.Budget{Trials: float64(n), Cost: math.Inf(1), Seconds: math.Inf(1)}
}

func (s *study) Ask() (int, []float64, error) {
	x, err := s.Next(s.History)
	if err != nil {
		return 0, nil, game.ErrPass
	}
	number := len(s.Finished) + len(s.Running)
	s.Running, s.numbers = append(s.Running, planner.Trial{X: x}), append(s.numbers, number)
	return number, x, nil
}

func (s *study) Report(number, step int, loss, cost float64) (bool, error) {
	i := slices.Index(s.numbers, number)
	t := &s.Running[i]
	t.Curve, t.Cost = append(t.Curve, planner.Report{Step: step, Loss: loss}), cost
	return step < s.Steps && s.ShouldStop(s.History, i), nil
}

func (s *study) Tell(number int, loss, cost float64) error {
	i := slices.Index(s.numbers, number)
	t := s.Running[i]
	if t.State, t.Loss, t.Cost = planner.Complete, loss, cost; len(t.Curve) < s.Steps {
		t.State = planner.Stopped
	}
	s.Finished, s.Running, s.numbers = append(s.Finished, t), slices.Delete(s.Running, i, i+1), slices.Delete(s.numbers, i, i+1)
	s.Left.Trials, s.Left.Cost = s.Left.Trials-1, s.Left.Cost-cost
	return nil
}

func (s *study) Add(x []float64, loss float64) error {
	s.Finished = append(s.Finished, planner.Trial{X: x, State: planner.Complete, Loss: loss})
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
