package tuner

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/searchspace"
)

// lessons returns the losses that the planner is shown of each earlier study.
func lessons(r *Result) string {
	var studies [][]float64
	for _, h := range r.earlier {
		var losses []float64
		for _, t := range h.Finished {
			losses = append(losses, t.Loss)
		}
		studies = append(studies, losses)
	}
	return fmt.Sprint(studies)
}

func TestAnotherStudysResultsOnlyInformTheModel(t *testing.T) {
	config := kept(t, 2)
	at := line.At([]float64{0.25})
	config.First = []map[string]any{at.Map()}
	config.Prior = []Trial{{State: Complete, Params: at, Loss: -1}, {State: Running, Params: at}, {State: Failed, Params: at, Loss: math.NaN()}}
	s := open(t, line, config)
	play(t, s, lossOf(5))
	equal(t, "the history", history(t, s), "0.25=5,false")
	must(t, s.Close())
	must(t, open(t, line, config).Close())
	equal(t, "how often they are written", bytes.Count(journalOf(t, config.Dir), []byte(`"prior"`)), 1)
	result := read(t, config.Dir)
	equal(t, "what a reader has", fmt.Sprint(len(result.Trials), result.Best.Loss, " ", lessons(result)), "1 5 [[-1 NaN]]")

	config.Prior = nil
	equal(t, "the lessons without them", lessons(open(t, line, config).Result()), "[]")
}

func TestEarlierStudiesAreToldApartAndTheLatestComesFirst(t *testing.T) {
	config, at, day := trials(1), line.At([]float64{0.25}), func(n int) time.Time { return time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC) }
	config.Prior = []Trial{
		{Study: "new", Params: at, Loss: 1, Finished: day(9)}, {Study: "old", Params: at, Loss: 2, Finished: day(5)},
		{Study: "new", Params: at, Loss: 3, Finished: day(1)}, {Study: "undated", Params: at, Loss: 4}, {Params: at, Loss: 5},
	}
	equal(t, "the lessons", lessons(open(t, line, config).Result()), "[[1 3] [2] [5] [4]]")

	config.Prior = slices.Concat(run(t, line, bowl, trials(2)).Trials, run(t, line, bowl, trials(2)).Trials)
	equal(t, "the studies in two results", len(open(t, line, config).Result().earlier), 2)

	for i := range mostEarlier {
		config.Prior = append(config.Prior, Trial{Study: fmt.Sprint(i), Params: at})
	}
	says(t, strings.Join(open(t, line, config).Notes(), " "), "102 studies", "latest 100")
}

func TestAForecastKeepsToThisStudysLevel(t *testing.T) {
	config := Config{Budget: Budget{Trials: 6}, Prior: run(t, line, bowl, trials(20)).Trials}
	harder := trainerFunc(func(_ context.Context, trial *sdk.Trial) (float64, error) { return 0.6 + bowlAt(trial.Params), nil })
	forecast, err := run(t, line, harder, config).Forecast(Budget{Trials: 10})
	must(t, err)
	if forecast.Median < 0.59 {
		t.Errorf("the forecast is %.3f, where 0.6 is the least loss", forecast.Median)
	}
}

func TestEarlierCurvesAndCostsReachThePlanner(t *testing.T) {
	config := kept(t, 6)
	config.Steps, config.Metric.Goal = 40, Maximize
	s := open(t, line, config).follow(script{stop: func(t planner.Trial) bool { return t.X[0] > 0.5 && len(t.Curve) == 3 }})
	old, err := s.Run(t.Context(), curves)
	must(t, err)

	config.Dir, config.Prior = filepath.Join(t.TempDir(), "next"), old.Trials
	must(t, open(t, line, config).Close())
	h := read(t, config.Dir).earlier[0]
	equal(t, "the rungs", fmt.Sprint(h.Rungs()), fmt.Sprint(old.history.Rungs()))
	equal(t, "that some were stopped", strings.Contains(states(old), "s"), true)
	for i, want := range old.history.Finished {
		got := h.Finished[i]
		equal(t, "a trial", fmt.Sprint(got.X, got.State, got.Loss, got.Cost, got.Curve), fmt.Sprint(want.X, want.State, want.Loss, want.Cost, want.AtRungs(h.Rungs())))
	}
}

func TestAnEarlierSpaceMayDiffer(t *testing.T) {
	was := spaceOf(x, searchspace.Ordinal("batch", 8, 20, 28, 512), searchspace.Choice("kind", "a", "gone"), searchspace.Int("old", 1, 3))
	config := trials(1)
	for i, values := range []map[string]any{{"batch": 20, "kind": "a"}, {"batch": 28, "kind": "a"}, {"batch": 512, "kind": "a"}, {"batch": 20, "kind": "gone"}} {
		values["x"], values["old"] = 1, 2
		params, err := was.Params(values)
		must(t, err)
		config.Prior = append(config.Prior, Trial{Params: params, Loss: float64(i)})
	}
	config.Strategy = Strategy{}
	s := open(t, spaceOf(searchspace.Float("x", 0, 0.5), searchspace.Ordinal("batch", 16, 32), searchspace.Choice("kind", "a", "b"), searchspace.Float("z", 0, 1)), config)
	says(t, strings.Join(s.Notes(), " "), "1 cannot be placed", `["z"]`)
	placed := s.Result().earlier[0].Finished
	equal(t, "their points", fmt.Sprint(placed[0].X, placed[1].X, placed[2].X), "[NaN 0.25 0.25 NaN] [NaN 0.75 0.25 NaN] [NaN 0.75 0.25 NaN]")
	equal(t, "the first trial", ask(t, s).Params.String(), "x=0.25 batch=16 kind=a z=0.5")
}

func TestRetuningLearnsFromEveryStudyThatItSetAside(t *testing.T) {
	config := kept(t, 1)
	config.Strategy, config.Resume = Strategy{}, Retune
	for i, want := range []string{"[]", "[[0]]", "[[1] [0]]"} {
		config.Version = fmt.Sprint(i)
		s := open(t, line, config)
		must(t, s.Add(map[string]any{"x": float64(i+1) / 10}, lossOf(float64(i))))
		if equal(t, "the lessons", lessons(s.Result()), want); i > 0 {
			says(t, strings.Join(s.Notes(), " "), fmt.Sprint("old-", i), "learns from its 1 result")
			equal(t, "the first trial", x.Get(ask(t, s).Params), float64(i)/10)
		}
		must(t, s.Close())
	}
	config.Resume = ResumeIfSame
	s := open(t, line, config)
	equal(t, "the lessons after a plain resume", lessons(s.Result()), "[[1] [0]]")
	must(t, s.Close())

	config.Resume, config.Metric = Retune, Metric{Name: "accuracy", Goal: Maximize}
	s = open(t, line, config)
	equal(t, "the lessons, as losses, once it is an accuracy", lessons(s.Result()), "[[2] [1] [0]]")
	must(t, s.Close())

	config.Metric.Goal = Minimize
	s = open(t, line, config)
	equal(t, "the lessons once only the goal has turned", lessons(s.Result()), "[[-2] [-1] [-0]]")
	says(t, strings.Join(s.Notes(), " "), "nothing to learn")
	must(t, s.Close())

	damaged := config
	damaged.Dir = folderWith(t, bytes.Replace(journalOf(t, config.Dir), []byte("accuracy"), []byte("accuracx"), 1))
	_, err := Open(line, damaged)
	fails(t, err, nil, "cannot be learned from", "line 2")

	config.Resume = StartFresh
	equal(t, "the lessons after a fresh start", lessons(open(t, line, config).Result()), "[]")
}

func TestResultsUnderOtherNamesAreNotLearnedFrom(t *testing.T) {
	config := trials(3)
	config.Prior = run(t, line, bowl, config).Trials
	s := open(t, spaceOf(searchspace.Float("rate", 0, 1)), config)
	says(t, strings.Join(s.Notes(), " "), "3 cannot be placed", `"rate"`)
	equal(t, "the lessons", lessons(s.Result()), "[[]]")
}

func TestAFormatOneJournalRisesForAZero(t *testing.T) {
	result := read(t, folderWith(t, journalOf(t, "testdata/format1")))
	for rises, space := range []*searchspace.Space{result.Space, spaceOf(searchspace.Float("lr", 1e-5, 1).Log().OrZero())} {
		must(t, open(t, space, result.Config).Close())
		equal(t, "its rises of format", bytes.Count(journalOf(t, result.Config.Dir), []byte(`"format":2`)), rises)
	}
}
