package tuner

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/internal/study"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/searchspace"
)

const (
	// maxProposals in a row that have all been tried mean that the space is used up though its axes
	// look continuous, as when a range holds only a few floating-point numbers.
	maxProposals = 100
	// gainTrials is how many trials must be complete before a forecast is trusted to end a study.
	gainTrials = 10
)

// Ask starts a trial: an interrupted one, else the space's guesses or one of [Config.First], else the planner's choice, which
// allows for the running trials. That is a configuration that has not run, or a stopped trial, again. End it with [Study.Tell].
// Its methods report to the study. If no trial can start, the error is [ErrDone] or [ErrWait], and says why.
//
// It is for the caller to keep to [Config.Parallel] and [Config.Timeout].
func (s *Study) Ask() (*sdk.Trial, error) {
	s.asking.Lock()
	defer s.asking.Unlock()
	t, trial, err := s.start(nil)
	for attempt := 0; t == nil && err == nil; attempt++ {
		var next proposal
		if next, err = s.decide(attempt); err == nil {
			t, trial, err = s.start(&next)
		} else if errors.Is(err, errSkipped) {
			attempt = -1
			t, trial, err = s.start(nil)
		}
	}
	if err != nil {
		return nil, err
	}
	s.notify(TrialStarted, t, Report{})
	return trial, nil
}

var errSkipped = errors.New("a wish cannot be granted")

// A proposal is a trial to start.
type proposal struct {
	params  searchspace.Params
	probe   bool
	stopped int // the number of the trial to return to, or 0
}

// start begins the trial whose turn it is, else the proposal. It returns nothing if there is no new one to begin.
func (s *Study) start(next *proposal) (*study.Trial, *sdk.Trial, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, nil, errClosed
	}
	s.state.Clock()
	if reason, mayLift := s.state.Obstacle(s.now()); reason != "" {
		return nil, nil, s.refuse(reasons[reason], mayLift)
	}
	t, err := s.startNext(next)
	if t == nil || err != nil {
		return nil, nil, err
	}
	trial := s.forTrainer(t)
	trial.Listener = func(event sdk.Event) error { return s.listen(t.Number, event) }
	return t, trial, nil
}

// forTrainer returns a trial as a trainer sees it, without a listener.
func (s *Study) forTrainer(t *study.Trial) *sdk.Trial {
	return &sdk.Trial{
		Params: t.Params, Number: t.Number, ID: t.ID, Slot: t.Slot, Seed: t.Seed, Steps: t.Steps, StoppedAt: t.StoppedAt(), Dir: trialDir(s.state.Dir, t.Number),
		Summary: string(s.given.Metric.Summary), Maximize: s.given.Metric.Goal == Maximize,
	}
}

func (s *Study) startNext(next *proposal) (*study.Trial, error) {
	for _, t := range s.state.Unfinished {
		if t.Interrupted && !t.Outside {
			return s.rerun(journal.Restart, t.Number)
		}
	}
	switch w := s.nextWish(); {
	case w != nil && w.whole != nil:
		return s.begin(proposal{params: *w.whole})
	case next == nil:
	case next.stopped > 0:
		return s.rerun(journal.Return, next.stopped)
	case s.untried(next.params):
		return s.begin(*next)
	}
	return nil, nil
}

func (s *Study) untried(params searchspace.Params) bool {
	trials, inside := s.state.At(params)
	return inside && trials == nil
}

func (s *Study) begin(p proposal) (*study.Trial, error) {
	number := s.state.Last + 1
	// Were the journal gone, making the trial's folder would bring back the study's.
	if dir := trialDir(s.state.Dir, number); dir != "" && exists(s.state.Dir) {
		if err := makeEmpty(dir); err != nil {
			return nil, fmt.Errorf("trial %d: %w", number, err)
		}
	}
	err := s.commit(&journal.Event{
		Kind: journal.Start, Trial: number, Params: &p.params, Slot: s.freeSlot(), Probe: p.probe,
		// Each ID is drawn afresh, so that even a copy of this study never shares a new one with it.
		ID:   fmt.Sprintf("%016x-%d", rand.Uint64(), number),
		Seed: int64(rand.New(rand.NewPCG(uint64(s.given.Seed), uint64(number))).Int32()),
	})
	if err != nil {
		return nil, err
	}
	t := s.state.Find(number)
	t.Began(time.Now())
	return t, nil
}

// rerun starts an interrupted or a stopped trial again, in its folder.
func (s *Study) rerun(kind journal.Kind, number int) (_ *study.Trial, err error) {
	if err := s.commit(&journal.Event{Kind: kind, Trial: number, Slot: s.freeSlot()}); err != nil {
		return nil, err
	}
	t := s.state.Find(number)
	if t.Began(time.Now()); s.state.Dir != "" {
		err = os.MkdirAll(trialDir(s.state.Dir, number), 0o777)
	}
	t.Interrupted = err != nil
	return t, err
}

func (s *Study) freeSlot() (slot int) {
	taken := map[int]bool{}
	for _, t := range s.state.Running() {
		taken[t.Slot] = true
	}
	for taken[slot] {
		slot++
	}
	return slot
}

// decide asks the planner for a trial, without holding mu while it thinks.
// After the first attempt it draws at random, so that no fault in the numerics ends a study.
func (s *Study) decide(attempt int) (proposal, error) {
	s.mu.Lock()
	s.state.Clock()
	h := s.state.History(s.now())
	h.Probe = s.state.NeedsProbe(s.freeSlot())
	// A forecast from results that are all alike sees no gain, but the plateau may well have an edge.
	weighGain := s.given.Stop.MinGain > 0 && s.state.Completed >= gainTrials && s.state.Varied && s.state.Winner() != nil && !h.Probe
	w := s.nextWish()
	if w != nil {
		h.Pinned, weighGain = w.x, false
	}
	s.mu.Unlock()

	move, reason, err := s.propose(h, attempt, weighGain)

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case w != nil && err == nil && reason == "":
		params, err := w.complete(s.state.Space, move.X)
		return proposal{params: params}, err
	case w != nil:
		s.given.Logger.Warn("a configuration to try first is skipped: no new trial that the space and the budget allow has its values", "values", study.Params(w.values))
		skipped := *w
		s.first = slices.DeleteFunc(s.first, func(other wish) bool { return other.whole == nil && skipped.metBy(other.x) })
		return proposal{}, errSkipped
	case reason != "":
		s.exhausted = reason == ReasonExhausted
		return proposal{}, s.refuse(reason, len(h.Running) > 0)
	case err != nil && attempt > 0: // not even a random draw works
		return proposal{}, err
	case err != nil:
		s.warn("the planner failed, so a trial is drawn at random", "error", err)
		return proposal{}, nil // not a configuration of any space with an axis, so Ask tries again
	case move.Return > 0:
		return proposal{stopped: s.state.Numbers[move.Return-1]}, nil
	}
	return proposal{params: s.state.Space.At(move.X), probe: h.Probe}, nil
}

func (s *Study) propose(h planner.History, attempt int, weighGain bool) (move planner.Move, _ Reason, err error) {
	p := s.planner
	switch {
	case attempt >= maxProposals:
		return move, ReasonExhausted, nil
	case attempt > 0:
		random := s.given
		random.Strategy, random.Seed = Strategy{Name: "random"}, random.Seed+int64(attempt)
		if p, err = random.planner(s.state.Space, planner.Options{}); err != nil {
			return move, "", err
		}
	case weighGain:
		if forecast, err := p.Forecast(h, h.Left, s.given.floor(h)); err == nil && forecast.Gain < s.given.Stop.MinGain {
			return move, ReasonSmallGain, nil
		}
	}
	switch move, err = p.Next(h); {
	case errors.Is(err, planner.ErrExhausted):
		return move, ReasonExhausted, nil
	case errors.Is(err, planner.ErrUnaffordable):
		return move, ReasonUnaffordable, nil
	}
	return move, "", err
}

// refuse returns Ask's error when there is a reason to start nothing. The caller holds mu.
func (s *Study) refuse(reason Reason, mayLift bool) error {
	if mayLift {
		return fmt.Errorf("%w: for now, %s", ErrWait, reason)
	}
	if err := s.end(reason); err != nil {
		return err
	}
	if reasons[s.state.Ended] == ReasonFailures {
		return fmt.Errorf("%w: %w", ErrDone, halt(&s.state, s.cause))
	}
	return fmt.Errorf("%w: %s", ErrDone, reason)
}
