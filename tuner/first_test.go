package tuner

import (
	"fmt"
	"log/slog"
	"math"
	"strings"
	"testing"

	"github.com/foretune/foretune/searchspace"
)

var (
	optimizer = searchspace.Choice("optimizer", "sgd", "adam", "lion")
	momentum  = searchspace.Float("momentum", 0, 1).When(optimizer.Is("sgd"))
	beta      = searchspace.Float("beta", 0, 1).When(optimizer.Is("adam"))
)

func TestGuessesAndPartsOfConfigurationsComeFirst(t *testing.T) {
	space := spaceOf(x.Guess(1.0/3), optimizer, momentum.Guess(0.9), beta.Guess(0.5), searchspace.Int("n", 1, 9))
	for _, strategy := range []string{"rollout", "random"} {
		config := kept(t, 9)
		config.Strategy.Name, config.First = strategy, []map[string]any{{"beta": 0.25}, {"n": 7}, {"n": 7}}
		for i, want := range []string{"x=0.3333333333333333 optimizer=sgd momentum=0.9", "optimizer=adam beta=0.25", "n=7", "n=7"} {
			s := open(t, space, config) // a resume knows which have run
			play(t, s, lossOf(float64(i)))
			trial := s.Result().Trials[i]
			says(t, trial.Params.String(), want)
			must(t, s.Close())
		}
	}
}

func TestAGuessThatIsListedFirstRunsOnce(t *testing.T) {
	config := trials(2)
	config.First = []map[string]any{{"x": 0.9}, {"x": 0.25}}
	result := run(t, spaceOf(x.Guess(0.25)), bowl, config)
	equal(t, "the trials", fmt.Sprint(result.Trials[0].Params, result.Trials[1].Params), "x=0.25 x=0.9")
}

func TestARepeatRunsAgainAndSaysSo(t *testing.T) {
	config := kept(t, 2)
	config.First = []map[string]any{{"x": 0.25}, {"x": 0.25}}
	s := open(t, line, config)
	says(t, strings.Join(s.Notes(), " "), "x=0.25 is listed more than once")
	a, b := ask(t, s), ask(t, s)
	equal(t, "that they differ only in their seeds", a.Params.Equal(b.Params) && a.Seed != b.Seed, true)
	must(t, s.Close())

	config.Budget.Trials = 3
	equal(t, "that a resume adds a third", run(t, line, bowl, config).Trials[2].Params.Equal(a.Params), false)
}

func TestAWishThatCannotBeMetIsRefusedOrSkipped(t *testing.T) {
	space := spaceOf(x, optimizer, momentum, beta)
	for words, values := range map[string]map[string]any{
		"inactive": {"momentum": 0.5, "beta": 0.5}, `"momentum"`: {"optimizer": "adam", "momentum": 0.5},
		"from 0 to 1": {"x": 2}, "not in the space": {"y": 1}, "names no parameter": {},
	} {
		fails(t, Config{First: []map[string]any{values}}.Validate(space), nil, "configuration 1", words)
	}
	low := func(p searchspace.Params) bool { return x.Get(p) < 0.5 }
	fails(t, Config{}.Validate(spaceOf(x.Guess(0.75)).Where(low)), nil, "the guesses", "predicate")
	fails(t, Config{}.Validate(spaceOf(x.Role("speed"))), nil, `"x"`, `no role "speed"`)
	fails(t, Config{}.Validate(spaceOf(x.Role("optimizer"))), nil, `"x"`, "not for values")

	config, log := trials(3), new(strings.Builder)
	config.First, config.Logger = []map[string]any{{"x": 0.75}, {"x": 0.25}}, slog.New(slog.NewTextHandler(log, nil))
	equal(t, "the first trial's x", x.Get(ask(t, open(t, space.Where(low), config)).Params), 0.25)
	says(t, log.String(), "skipped", "x=0.75")
}

func TestTheBaselineIsTheUsersBestTrial(t *testing.T) {
	config := kept(t, 9)
	config.Metric.Goal, config.First = Maximize, []map[string]any{{"x": 0.1}, {"x": 0.2}, {"x": 0.3}, {"x": 0.4}}
	s := open(t, line, config)
	equal(t, "the baseline before any trial", s.Result().Baseline, nil)
	for i, c := range []struct {
		Outcome
		want int
	}{{Outcome{Err: errOOM}, 1}, {lossOf(math.Inf(1)), 1}, {lossOf(2), 3}, {lossOf(1), 3}, {lossOf(5), 3}} {
		play(t, s, c.Outcome)
		equal(t, fmt.Sprint("the baseline after trial ", i+1), read(t, config.Dir).Baseline.Number, c.want)
	}
}

func TestTheBaselineFollowsTodaysWishes(t *testing.T) {
	config, space := kept(t, 3), spaceOf(x, optimizer)
	config.First = []map[string]any{{"x": 0.3}, {"x": 0.9, "optimizer": "sgd"}}
	own := run(t, space, bowl, config).Baseline
	equal(t, "the baseline beside a better trial that was filled in", fmt.Sprint(own.Number, own.Partial), "2 false")
	config.First = config.First[:1]
	own = run(t, space, bowl, config).Baseline
	equal(t, "the baseline after an edit", fmt.Sprint(own.Number, own.Partial), "1 true")
}

func TestWhatAWishImpliesIsPinned(t *testing.T) {
	parameters := []searchspace.Parameter{x, optimizer, searchspace.Const("k", 3).When(optimizer.Is("lion", "adam"))}
	config := trials(1)
	config.First = []map[string]any{{"k": 3, "x": 0.2}}
	for i := range 8 {
		parent := searchspace.Int(fmt.Sprint("parent", i), 1, 8)
		parameters, config.First[0][fmt.Sprint("child", i)] = append(parameters, parent, searchspace.Int(fmt.Sprint("child", i), 1, 8).When(parent.Is(2))), 5
	}
	says(t, ask(t, open(t, spaceOf(parameters...), config)).Params.String(), "x=0.2", "k=3", "child7=5")
	fails(t, Config{StepsFrom: "n"}.Validate(spaceOf(searchspace.Int("n", 1, 9).Log().OrZero())), nil, "from 1")
}

func TestRolesLeadTheFirstTrial(t *testing.T) {
	first := func(p searchspace.Number[float64]) float64 {
		return p.Get(ask(t, open(t, spaceOf(p), Config{Budget: Budget{Trials: 9}})).Params)
	}
	decay, unnamed := searchspace.Float("weight_decay", 1e-4, 1e2).Log(), searchspace.Float("z", 1e-4, 1e2).Log()
	equal(t, "that a decay starts low", first(decay) < 0.01, true)
	equal(t, "the start with a given role", first(unnamed.Role("weight-decay")), first(decay))
	equal(t, "the start with no role", first(decay.Role("none")), 0.1)
	equal(t, "the start with an unknown name", first(unnamed), 0.1)
}
