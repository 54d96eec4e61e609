package tuner

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/planner"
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

// Ask starts a trial: an interrupted one, else one of [Config.First], else the planner's choice, which
// allows for the running trials and is never a configuration that has run. End it with [Study.Tell].
// Its methods report to the study. If no trial can start, the error is [ErrDone] or [ErrWait], and says why.
//
// It is for the caller to keep to [Config.Parallel] and [Config.Timeout].
func (s *Study) Ask() (*sdk.Trial, error) {
	s.asking.Lock()
	defer s.asking.Unlock()
	t, trial, err := s.start(nil)
	for attempt := 0; t == nil && err == nil; attempt++ {
		var params searchspace.Params
		if params, err = s.decide(attempt); err == nil {
			t, trial, err = s.start(&params)
		}
	}
	if err != nil {
		return nil, err
	}
	s.notify(TrialStarted, t, Report{})
	return trial, nil
}

// start begins the trial whose turn it is, else the proposal. It returns nothing if there is no new one to begin.
func (s *Study) start(proposal *searchspace.Params) (*record, *sdk.Trial, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, nil, errClosed
	}
	s.clocked()
	if reason, mayLift := s.obstacle(s.now()); reason != "" {
		return nil, nil, s.refuse(reason, mayLift)
	}
	t, err := s.startNext(proposal)
	if t == nil || err != nil {
		return nil, nil, err
	}
	trial := t.forTrainer(s.config)
	trial.Listener = func(event sdk.Event) error { return s.listen(t.Number, event) }
	return t, trial, nil
}

func (s *Study) startNext(proposal *searchspace.Params) (*record, error) {
	for _, t := range s.unfinished {
		if t.Interrupted && !t.Outside {
			return t, s.restart(t)
		}
	}
	for ; len(s.first) > 0; s.first = s.first[1:] {
		if s.untried(s.first[0]) {
			return s.begin(s.first[0])
		}
	}
	if proposal != nil && s.untried(*proposal) {
		return s.begin(*proposal)
	}
	return nil, nil
}

func (s *Study) untried(params searchspace.Params) bool {
	x, inside := s.space.Point(params)
	return inside && s.seen[key(x)] == nil
}

func (s *Study) begin(params searchspace.Params) (*record, error) {
	number := s.last + 1
	if dir := s.trialDir(number); dir != "" {
		if err := makeEmpty(dir); err != nil {
			return nil, fmt.Errorf("trial %d: %w", number, err)
		}
	}
	err := s.commit(&journal.Event{
		Kind: journal.Start, Trial: number, Params: &params, Slot: s.freeSlot(),
		// Each ID is drawn afresh, so that even a copy of this study never shares a new one with it.
		ID:   fmt.Sprintf("%016x-%d", rand.Uint64(), number),
		Seed: int64(rand.New(rand.NewPCG(uint64(s.config.Seed), uint64(number))).Int32()),
	})
	if err != nil {
		return nil, err
	}
	t := s.trials[len(s.trials)-1]
	t.began = time.Now()
	return t, nil
}

func (s *Study) restart(t *record) error {
	if t.Dir != "" {
		if err := os.MkdirAll(t.Dir, 0o777); err != nil {
			return fmt.Errorf("trial %d: %w", t.Number, err)
		}
	}
	t.began = time.Now()
	return s.commit(&journal.Event{Kind: journal.Restart, Trial: t.Number, Slot: s.freeSlot()})
}

func (s *Study) freeSlot() (slot int) {
	taken := map[int]bool{}
	for _, t := range s.running() {
		taken[t.Slot] = true
	}
	for taken[slot] {
		slot++
	}
	return slot
}

// decide asks the planner for a configuration, without holding mu while it thinks.
// After the first attempt it draws at random, so that no fault in the numerics ends a study.
func (s *Study) decide(attempt int) (searchspace.Params, error) {
	s.mu.Lock()
	h := s.view(s.clocked(), s.spentBy(s.now()))
	// A forecast from results that are all alike sees no gain, but the plateau may well have an edge.
	weighGain := s.config.Stop.MinGain > 0 && s.complete >= gainTrials && s.varied && s.best != nil
	s.mu.Unlock()

	x, reason, err := s.propose(h, attempt, weighGain)

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case reason != "":
		s.exhausted = reason == ReasonExhausted
		return searchspace.Params{}, s.refuse(reason, len(h.Running) > 0)
	case err != nil && attempt > 0: // not even a random draw works
		return searchspace.Params{}, err
	case err != nil:
		s.warn("the planner failed, so a trial is drawn at random", "error", err)
		return searchspace.Params{}, nil // not a configuration of any space with an axis, so Ask tries again
	}
	return s.space.At(x), nil
}

func (s *Study) propose(h planner.History, attempt int, weighGain bool) (x []float64, _ Reason, err error) {
	p := s.planner
	switch {
	case attempt >= maxProposals:
		return nil, ReasonExhausted, nil
	case attempt > 0:
		random := s.given
		random.Strategy, random.Seed = Strategy{Name: "random"}, random.Seed+int64(attempt)
		if p, err = random.planner(s.space); err != nil {
			return nil, "", err
		}
	case weighGain:
		if forecast, err := p.Forecast(h, h.Left); err == nil && forecast.Gain < s.given.Stop.MinGain {
			return nil, ReasonSmallGain, nil
		}
	}
	switch x, err = p.Next(h); {
	case errors.Is(err, planner.ErrExhausted):
		return nil, ReasonExhausted, nil
	case errors.Is(err, planner.ErrUnaffordable):
		return nil, ReasonUnaffordable, nil
	}
	return x, "", err
}

// refuse returns Ask's error when there is a reason to start nothing. The caller holds mu.
func (s *Study) refuse(reason Reason, mayLift bool) error {
	if mayLift {
		return fmt.Errorf("%w: for now, %s", ErrWait, reason)
	}
	if err := s.end(reason); err != nil {
		return err
	}
	if s.ended == ReasonFailures {
		return fmt.Errorf("%w: %w", ErrDone, s.halt(s.cause))
	}
	return fmt.Errorf("%w: %s", ErrDone, reason)
}
