package study

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/searchspace"
)

// commonSteps is the scale on which the planner sees curves whose trials each have their own length.
const commonSteps = 10_000

// A view is the study as the planner sees it: in the unit cube, with a loss to minimise.
type view struct {
	seen    map[string][]*Trial // the trials of each configuration, by key
	history []planner.Trial     // only ever appended to, so that a slice of it is a snapshot
	bounded []string            // the bounded metrics, in the planner's order
	avoid   [][]float64

	// Numbers are those of the trials in a history's Finished.
	Numbers []int
	// Earlier holds the studies to start from, the latest first.
	Earlier []planner.History
}

func (s *State) beginView() {
	s.seen, s.bounded = map[string][]*Trial{}, slices.Sorted(maps.Keys(s.Settings.Bounds))
	s.Earlier = s.placeEarlier()
	for _, t := range s.refunded {
		if x, inside := s.Space.Point(t.Params); inside {
			s.avoid = append(s.avoid, x)
		}
	}
}

// Point is [searchspace.Space.Point], but takes each of the held constants to have today's value.
func Point(space *searchspace.Space, held []string, params searchspace.Params) (x []float64, inside bool) {
	if x, inside = space.Point(params); inside || len(held) == 0 {
		return x, inside
	}
	values := params.Map()
	for _, d := range space.Definitions() {
		if _, given := values[d.Name]; given && slices.Contains(held, d.Name) && len(d.Values) == 1 {
			values[d.Name] = d.Values[0]
		}
	}
	if moved, err := space.Params(values); err == nil {
		return space.Point(moved)
	}
	return x, false
}

func (s *State) place(t *Trial) {
	held := s.Held
	if t.State == Running { // it would train with its old value
		held = nil
	}
	var inside bool
	t.x, inside = Point(s.Space, held, t.Params)
	if t.Outside = t.Outside || !inside; !t.Outside {
		k := key(t.x)
		s.seen[k] = append(s.seen[k], t)
	}
}

// At returns the trials of a configuration, and whether that is in the space.
func (s *State) At(params searchspace.Params) (_ []*Trial, inside bool) {
	x, inside := s.Space.Point(params)
	return s.seen[key(x)], inside
}

// Where returns the trials in today's space whose points pass a test.
func (s *State) Where(passes func(x []float64) bool) (trials []*Trial) {
	for _, t := range s.Trials {
		if !t.Outside && passes(t.x) {
			trials = append(trials, t)
		}
	}
	return trials
}

// key identifies a configuration by its point, in which inactive parameters tell no two apart.
func key(x []float64) string {
	bits := make([]byte, 0, 8*len(x))
	for _, u := range x {
		bits = binary.LittleEndian.AppendUint64(bits, math.Float64bits(u))
	}
	return string(bits)
}

// teach adds a finished trial to the planner's history, if it has a place in today's space.
func (s *State) teach(t *Trial) {
	if t.x != nil {
		s.history, s.Numbers = append(s.history, s.plan(t)), append(s.Numbers, t.Number)
		t.position, t.planned = len(s.history), nil
	}
}

var plannerStates = map[string]planner.State{
	Running: planner.Running, Complete: planner.Complete, Stopped: planner.Stopped, Failed: planner.Failed,
}

// plan returns a trial as the planner sees it. Its curve is valid until the trial's next report.
func (s *State) plan(t *Trial) planner.Trial {
	t.planned = slices.Grow(t.planned, len(t.Reports)-len(t.planned))
	for _, r := range t.Reports[len(t.planned):] {
		t.planned = s.extend(t, t.planned, r)
	}
	p := planner.Trial{X: t.x, State: plannerStates[t.State], Loss: s.signed(t.Loss), Cost: t.runCost(), Seconds: t.trained(), Curve: t.planned, Foreign: t.Outside}
	if p.Return, p.Futile, p.Closed = t.before().position, t.futile, t.closed; t.reached > 0 {
		p.From = s.commonStep(t, t.from)
	}
	if t.State == Stopped && lastStep(t.Reports) >= s.stepsOf(t.Params) && s.Stretch() <= 1 { // a full run has been shortened since
		p.Closed = true
	}
	if t.State == Stopped && len(s.Held) > 0 { // it would train with its old value
		_, inside := s.Space.Point(t.Params)
		p.Closed = p.Closed || !inside
	}
	p.Metrics = s.boundedMetrics(t.Metrics)
	return p
}

func (s *State) boundedMetrics(metrics map[string]float64) (values []float64) {
	for _, name := range s.bounded {
		value, given := Metric(metrics, name)
		if !given {
			value = math.NaN()
		}
		values = append(values, value)
	}
	return values
}

// extend appends a report to a planner's curve, which shows the loss that the trial would have if it ended there.
func (s *State) extend(t *Trial, curve []planner.Report, r Report) []planner.Report {
	if n := len(curve); n > 0 {
		switch before := s.signed(curve[n-1].Loss); s.Settings.Summary {
		case "best":
			r.Loss = s.better(before, r.Loss)
		case "mean":
			r.Loss = (before*float64(n) + r.Loss) / float64(n+1)
		}
	}
	return append(curve, planner.Report{Step: s.commonStep(t, r.Step), Loss: s.signed(r.Loss)})
}

// commonStep returns a trial's step as the planner counts it.
func (s *State) commonStep(t *Trial, step int) int {
	if s.Settings.StepsFrom == "" {
		return step
	}
	return int(math.Ceil(min(float64(step)*commonSteps/float64(max(s.stepsOf(t.Params), 1)), math.MaxInt32)))
}

// History returns a snapshot of the study for the planner, when it has been open for so long.
func (s *State) History(elapsed time.Duration) planner.History {
	h := s.sharedHistory(s.Running(), elapsed)
	for i := range h.Running {
		h.Running[i].Curve = slices.Clone(h.Running[i].Curve)
	}
	return h
}

func (s *State) sharedHistory(running []*Trial, elapsed time.Duration) planner.History {
	steps := s.Settings.Steps
	if s.Settings.StepsFrom != "" {
		steps = commonSteps
	}
	h := planner.History{Finished: slices.Clip(s.history), Left: s.Left(elapsed), Steps: int(math.Round(s.Stretch() * float64(steps))), Avoid: s.avoid}
	h.Spent = planner.Budget{Trials: s.SpentTrials, Cost: s.SpentCost, Seconds: elapsed.Seconds()}
	for _, t := range running {
		if t.x != nil {
			h.Running = append(h.Running, s.plan(t))
		}
	}
	return h
}
