package planner

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/foretune/foretune/internal/gp/gptest"
)

// earlier returns a study of n random trials.
func earlier(seed uint64, n, axes int, train trainer) (h History) {
	for _, x := range gptest.Points(rand.New(rand.NewPCG(seed, 1)), n, axes) {
		t := train(x)
		t.X = x
		h.Finished = append(h.Finished, t)
	}
	return h
}

var here, elsewhere = bowl(0.1, 0.85, 0.2, 0.9, 0.15), bowl(0.9, 0.15, 0.8, 0.1, 0.85)

func TestAnEarlierStudyGivesItsShapeAndNotItsLevel(t *testing.T) {
	var first History
	for i, rescale := range []func(float64) float64{
		func(y float64) float64 { return y }, func(y float64) float64 { return 1000*y - 1e4 }, math.Exp,
	} {
		old := earlier(1, 40, 5, exactly(func(x []float64) float64 { return rescale(here(x)) }))
		h := mustStudy(t, newPlanner(t, continuous(5), Options{Earlier: []History{old}}), trials(6), exactly(here))
		if i == 0 {
			first = h
		} else if !slices.EqualFunc(h.Finished, first.Finished, func(a, b Trial) bool { return slices.Equal(a.X, b.X) }) {
			t.Errorf("the trials change with the earlier study's units (%d)", i)
		}
	}
}

func TestWhatIsKnownLowersRegretAndIsOverruled(t *testing.T) {
	score := func(opts Options, budget float64) float64 {
		return overSeeds(t, 6, continuous(5), opts, trials(budget), exactly(here), bestLoss)
	}
	right, wrong := earlier(1, 40, 5, exactly(here)), earlier(2, 40, 5, exactly(elsewhere))
	slopes := func(sign float64) (hints []Hint) {
		for _, s := range []float64{1, -1, 1, -1, 1} {
			hints = append(hints, Hint{Bowl: -0.7, Profile: []float64{-0.3 * s * sign, 0.3 * s * sign}})
		}
		return hints
	}
	early, late := score(Options{}, 7), score(Options{}, 16)
	for name, opts := range map[string]Options{
		"an earlier study":                 {Earlier: []History{right}},
		"the oldest, which alone is right": {Earlier: []History{wrong, earlier(3, 40, 5, exactly(elsewhere)), right}},
		"hints":                            {Hints: slopes(1)},
		"a guess":                          {Guess: []float64{0.15, 0.8, 0.15, 0.85, math.NaN()}},
	} {
		if got := score(opts, 7); got > early/2 {
			t.Errorf("with %s the loss is %.3f, and with nothing %.3f", name, got, early)
		}
	}
	for name, opts := range map[string]Options{
		"study": {Earlier: []History{wrong}}, "hints": {Hints: slopes(-1)}, "guess": {Guess: []float64{0.9, 0.15, 0.8, 0.1, 0.85}},
	} {
		if got := score(opts, 24); got > late {
			t.Errorf("after a wrong %s, 24 trials reach %.4f; 16 with nothing reach %.4f", name, got, late)
		}
	}
}

func TestTheLatestWinnerComesFirst(t *testing.T) {
	studies := []History{{Finished: []Trial{{X: []float64{0.5, 0.5}, State: Failed}}}}
	for _, at := range []float64{0.1, 0.9} { // these never had the second axis
		studies = append(studies, History{Finished: []Trial{
			{X: []float64{0.4, math.NaN()}, State: Complete, Loss: 0, Metrics: []float64{2}},
			{X: []float64{at, math.NaN()}, State: Complete, Loss: 1, Metrics: []float64{1}},
			{X: []float64{0.6, math.NaN()}, State: Complete, Loss: 2, Metrics: []float64{1}},
		}})
	}
	p, h := newPlanner(t, continuous(2), Options{Earlier: studies, Bounds: []Bound{{Min: 0, Max: 1}}}), History{Left: trials(9)}
	for _, want := range []float64{0.1, 0.5, 0.9} {
		x := next(t, p, h).X
		if h.Running = append(h.Running, Trial{X: x}); !slices.Equal(x, []float64{want, 0.5}) {
			t.Errorf("a first trial is at %v, want %v and the middle", x, want)
		}
	}
}

func TestEarlierFailuresAreAvoided(t *testing.T) {
	train := func(x []float64) Trial {
		if x[0] > 0.55 {
			return Trial{State: Failed}
		}
		return exactly(bowl(0.8, 0.3, 0.7))(x)
	}
	failures := func(_ *Planner, h History) float64 {
		return float64(len(slices.DeleteFunc(h.Finished, func(t Trial) bool { return t.State != Failed })))
	}
	told := earlier(1, 60, 3, train)
	untold := History{Finished: slices.DeleteFunc(slices.Clone(told.Finished), func(t Trial) bool { return t.State == Failed })}
	with := overSeeds(t, 6, continuous(3), Options{Earlier: []History{told}}, trials(8), train, failures)
	if without := overSeeds(t, 6, continuous(3), Options{Earlier: []History{untold}}, trials(8), train, failures); with > without/2 {
		t.Errorf("%.1f trials fail, and %.1f if the earlier failures are left out", with, without)
	}
}

func TestEarlierCostsGiveTheirShapeInOtherUnits(t *testing.T) {
	priced := func(unit float64) trainer {
		return func(x []float64) Trial { return Trial{State: Complete, Loss: x[1], Cost: unit * math.Exp(4*x[0])} }
	}
	p := newPlanner(t, continuous(2), Options{Earlier: []History{earlier(1, 30, 2, priced(3600))}})
	own := Trial{X: []float64{0.5, 0.5}, State: Complete, Cost: math.Exp(2)}
	h := History{Finished: []Trial{own}, Left: cost(1000)}
	for _, m := range p.decide(p.model.Believe(h), p.sampler(h)).appraise([][]float64{{0.1, 0.5}, {0.9, 0.5}}) {
		if got, want := 1000*m.Share, priced(1)(m.X).Cost; math.Abs(math.Log(got/want)) > 0.15 {
			t.Errorf("after one trial, that at %v is priced at %.2f; it costs %.2f", m.X, got, want)
		}
	}
}

func TestEarlierStoppedTrialsShowWhereNotToGo(t *testing.T) {
	// Only trials near the middle of the first axis were let finish, so only the curves show that its low end is better.
	old := earlier(1, 60, 2, func(x []float64) Trial {
		loss := x[0] + x[1]/4
		t := Trial{State: Complete, Loss: loss, Curve: []Report{{Step: 1, Loss: loss + 2}, {Step: 2, Loss: loss + 1}, {Step: 5, Loss: loss}}}
		if math.Abs(x[0]-0.5) > 0.06 {
			t.State, t.Curve = Stopped, t.Curve[:1]
		}
		return t
	})
	old.Steps = 5
	p := newPlanner(t, continuous(2), Options{Earlier: []History{old}})
	if x := mustStudy(t, p, trials(4), exactly(func(x []float64) float64 { return x[0] + x[1]/4 })).Finished[3].X; x[0] > 0.2 {
		t.Errorf("the fourth trial is at %.2f", x)
	}
}

func TestPinnedCoordinatesAreKept(t *testing.T) {
	for _, strategy := range []string{"rollout", "random"} {
		p := newPlanner(t, continuous(2), Options{Strategy: strategy})
		for _, n := range []int{0, 1, 20} {
			h := earlier(1, n, 2, exactly(bowl(0.3, 0.7)))
			h.Left, h.Pinned = trials(1), []float64{0.35, math.NaN()}
			if x := next(t, p, h).X; x[0] != 0.35 || n == 20 && strategy != "random" && math.Abs(x[1]-0.7) > 0.15 {
				t.Errorf("%s after %d trials goes to %v", strategy, n, x)
			}
		}
	}
}
