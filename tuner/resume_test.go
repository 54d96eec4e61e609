package tuner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/searchspace"
)

// The real planner decides here, stops included, and the study is cut after every few events.
func TestAResumedStudyEqualsAnUninterruptedOne(t *testing.T) {
	space := spaceOf(x, searchspace.Float("lr", 1e-5, 1).Log(), searchspace.Choice("kind", "a", "b"))
	trainer := trainerFunc(func(ctx context.Context, trial *sdk.Trial) (float64, error) {
		if trial.SetCost(0.5); trial.Number == 3 {
			return 0, errOOM
		}
		return curves(ctx, trial)
	})
	config := Config{Budget: Budget{Trials: 8}, Steps: 3, Seed: 5, Dir: t.TempDir(), First: []map[string]any{{"x": 0.9, "lr": 0.001, "kind": "b"}}}
	want := story(run(t, space, trainer, config))
	lines := bytes.SplitAfter(journalOf(t, config.Dir), []byte("\n"))
	for n := 0; n < len(lines); n += 1 + len(lines)/12 {
		config.Dir = folderWith(t, append(bytes.Join(lines[:n], nil), lines[n][:len(lines[n])/2]...))
		equal(t, fmt.Sprint("the study cut in line ", n+1), story(run(t, space, trainer, config)), want)
	}
}

func TestAJournalCutAtAnyByteKeepsEveryWholeResult(t *testing.T) {
	config := kept(t, 2)
	config.Steps = 2
	final := run(t, line, curves, config)
	whole, dir := journalOf(t, config.Dir), folderWith(t, journalOf(t, config.Dir))
	for size := len(whole); size >= 0; size-- {
		must(t, os.Truncate(filepath.Join(dir, journal.Name), int64(size)))
		result, err := Read(dir)
		acknowledged := whole[:bytes.LastIndexByte(whole[:min(size+1, len(whole))], '\n')+1]
		if !bytes.Contains(acknowledged, []byte(`"open"`)) {
			fails(t, err, ErrNoStudy)
			continue
		}
		must(t, err)
		for i := range bytes.Count(acknowledged, []byte(`"finish"`)) {
			equal(t, fmt.Sprint("the loss when cut at ", size), result.Trials[i].Loss, final.Trials[i].Loss)
		}
	}
}

func TestDamageIsReportedByLineAndNeverOverwritten(t *testing.T) {
	config := kept(t, 3)
	s := open(t, line, config)
	play(t, s, lossOf(0.125))
	play(t, s, lossOf(0.5))
	must(t, s.Close())
	damaged := bytes.Replace(journalOf(t, config.Dir), []byte(`"loss":0.125`), []byte(`"loss":0.126`), 1)
	config.Dir = folderWith(t, damaged)
	_, err := Read(config.Dir)
	fails(t, err, nil, journal.Name, "line 4")
	_, err = Open(line, config)
	fails(t, err, nil, "line 4")
	equal(t, "the journal", string(journalOf(t, config.Dir)), string(damaged))

	// Following the message's advice costs that one trial, which runs again.
	config.Dir = folderWith(t, bytes.Join(slices.Delete(bytes.SplitAfter(damaged, []byte("\n")), 3, 4), nil))
	equal(t, "the states", states(run(t, line, bowl, config)), "ccc")
}

func TestAnInterruptedTrialRunsAgainAsItselfEvenIfTheStudyHasMoved(t *testing.T) {
	config := kept(t, 2)
	config.Steps = 4
	s := open(t, line, config).follow(script{})
	trial := ask(t, s)
	must(t, errors.Join(trial.Report(1, 9), trial.Report(2, 8), trial.Report(3, 7)))
	must(t, os.WriteFile(filepath.Join(trial.Dir, "checkpoint"), nil, 0o600))

	for name, c := range map[string]struct {
		steps []int
		want  string
	}{
		"from its checkpoint":    {[]int{3, 4}, "[{1 9} {2 8} {3 3} {4 4}]"},
		"from the start":         {[]int{1, 2, 3, 4}, "[{1 1} {2 2} {3 3} {4 4}]"},
		"and ends of its accord": {[]int{1, 2}, "[{1 1} {2 2}]"},
	} {
		copied := config
		copied.Dir = filepath.Join(t.TempDir(), "copy")
		must(t, os.CopyFS(copied.Dir, os.DirFS(config.Dir))) // as a kill would leave it
		killed := read(t, copied.Dir)
		equal(t, "the killed study", fmt.Sprint(killed.Live, killed.Trials[0].Interrupted, killed.Reason), fmt.Sprint(false, true, ReasonInterrupted))

		resumed := open(t, line, copied).follow(script{})
		again := ask(t, resumed)
		equal(t, "the trial", fmt.Sprint(again.Number, again.ID, again.Seed, again.Params), fmt.Sprint(1, trial.ID, trial.Seed, trial.Params))
		equal(t, "its checkpoint is at hand", strings.HasPrefix(again.Dir, copied.Dir) && exists(filepath.Join(again.Dir, "checkpoint")), true)
		for _, step := range c.steps {
			must(t, again.Report(step, float64(step)))
		}
		must(t, resumed.Tell(1, Outcome{}))
		equal(t, "the curve when it goes on "+name, fmt.Sprint(resumed.Result().Trials[0].Reports), c.want)
		equal(t, "what it was charged", resumed.Result().Spent.Trials, 1)
	}
	live := read(t, config.Dir)
	equal(t, "the live study", fmt.Sprint(live.Live, live.Trials[0].Interrupted, live.Reason), fmt.Sprint(true, false, ""))
	_, err := Open(line, config)
	fails(t, err, ErrLocked, config.Dir)
}

func TestAStopOutlivesAnInterrupt(t *testing.T) {
	config := kept(t, 1)
	config.Steps = 4
	s := open(t, line, config).follow(stopAt(2))
	_, err := curves(t.Context(), ask(t, s))
	fails(t, err, sdk.ErrStopped)
	must(t, s.Close())
	result, _ := open(t, line, config).follow(stopAt(1)).Run(t.Context(), curves)
	equal(t, "the trials", fmt.Sprint(states(result), result.Spent.Trials), fmt.Sprint("s", 0.5))
}

func TestATrainerThatOutlivesTheStudyCanStillTellIt(t *testing.T) {
	config := kept(t, 3)
	s := open(t, line, config)
	ask(t, s)
	ask(t, s)
	must(t, s.Close())
	s = open(t, line, config)
	must(t, s.Tell(1, lossOf(1)))
	_, err := s.Report(2, 1, lossOf(2))
	must(t, err)
	equal(t, "the next trial", ask(t, s).Number, 3)
}

func TestALostTrialsFilesDoNotPassAsANewOnes(t *testing.T) {
	config := kept(t, 1)
	lost := filepath.Join(config.Dir, trialsFolder, "1")
	must(t, os.MkdirAll(filepath.Join(lost, "checkpoint"), 0o700))
	equal(t, "the folder", ask(t, open(t, line, config)).Dir, lost)
	equal(t, "that the files are there, and kept", [2]bool{exists(lost + "/checkpoint"), exists(lost + "-old-1/checkpoint")}, [2]bool{false, true})
}

func TestStaleResultsNeverPassAsNew(t *testing.T) {
	for words, change := range map[string]func(*Config){
		`metric was "loss" and is now "auc"`:      func(c *Config) { c.Metric.Name = "auc" },
		"goal was minimize and is now maximize":   func(c *Config) { c.Metric.Goal = Maximize },
		"summary was last and is now best":        func(c *Config) { c.Metric.Summary = SummaryBest },
		`trainer was "old.py" and is now "new.py`: func(c *Config) { c.Trainer = "new.py" },
		`version was "" and is now "2"`:           func(c *Config) { c.Version = "2" },
	} {
		config := kept(t, 2)
		config.Trainer = "old.py"
		old := run(t, line, bowl, config)
		config.Trainer = "" // asking and telling in between forgets nothing
		must(t, open(t, line, config).Close())
		before := journalOf(t, config.Dir)

		change(&config)
		config.Budget.Trials = 3
		_, err := Open(line, config)
		fails(t, err, ErrStale, words, "anyway", "fresh")
		equal(t, "the journal", string(journalOf(t, config.Dir)), string(before))

		config.Resume = ResumeAnyway
		equal(t, "the first trial when going on", run(t, line, bowl, config).Trials[0].ID, old.Trials[0].ID)
		config.Resume = ResumeIfSame
		run(t, line, bowl, config)
	}
}

func TestMendingACommandThatNeverWorkedIsNotStale(t *testing.T) {
	config := kept(t, 5)
	config.Trainer = "trian.py"
	s := open(t, line, config)
	play(t, s, Outcome{Err: errors.New("no such file")})
	ask(t, s)
	must(t, s.Close())
	config.Trainer = "train.py"
	s = open(t, spaceOf(x, searchspace.Int("layers", 1, 3)), config)
	equal(t, "the notes", strings.Join(s.Notes(), " "), "Forgot and refunded the last 2 trials, which gave no result.")
	result, err := s.Run(t.Context(), bowl)
	must(t, err)
	equal(t, "the trials", fmt.Sprint(states(result), result.Trials[0].Number), fmt.Sprint("ccccc", 3))
}

func TestStartingFreshSetsTheOldStudyAside(t *testing.T) {
	config := kept(t, 2)
	config.Resume = StartFresh
	old := run(t, line, bowl, config)
	must(t, os.WriteFile(filepath.Join(config.Dir, "notes"), nil, 0o600))
	s := open(t, line, config)
	aside := filepath.Join(config.Dir, "old-1")
	says(t, strings.Join(s.Notes(), " "), aside)
	equal(t, "the new study's trials", len(s.Result().Trials), 0)
	equal(t, "the old study", story(read(t, aside)), story(old))
	equal(t, "that files are in place", exists(read(t, aside).Best.Dir) && exists(filepath.Join(config.Dir, "notes")), true)

	_, err := Open(line, config)
	fails(t, err, ErrLocked)
	equal(t, "that a running study was moved", exists(filepath.Join(config.Dir, "old-2")), false)
}

// history returns what the planner is shown of the finished trials.
func history(t *testing.T, s *Study) string {
	var shown []string
	s.follow(script{next: func(h planner.History) ([]float64, error) {
		for _, p := range h.Finished {
			shown = append(shown, fmt.Sprintf("%.2f=%v,%v", p.X[0], p.Loss, p.Foreign))
		}
		return nil, planner.ErrExhausted
	}})
	fails(t, refusal(s), ErrDone)
	return strings.Join(shown, " ")
}

func TestAnEditedSpaceKeepsEveryTrial(t *testing.T) {
	config := kept(t, 9)
	config.First = []map[string]any{{"x": 0.05, "kind": "a"}}
	s := open(t, spaceOf(x, searchspace.Choice("kind", "a", "b")), config)
	for i, values := range []map[string]any{{"x": 0.5, "kind": "b"}, {"x": 0, "kind": "a"}, {"x": 1, "kind": "a"}, {"x": 0.5, "kind": "a"}} {
		must(t, s.Add(values, lossOf(float64(i))))
	}
	ask(t, s)
	must(t, s.Close())

	config.First = nil
	edited := spaceOf(searchspace.Float("x", 0.25, 1.25), searchspace.Choice("kind", "c", "a")).
		Where(func(p searchspace.Params) bool { return x.Get(p) != 1 })
	s = open(t, edited, config)
	says(t, strings.Join(s.Notes(), " "), `"x" ranged from 0 to 1 and now from 0.25 to 1.25`, `"kind" has changed`, "4 trials")
	equal(t, "the history", history(t, s), "-0.25=1,true 0.75=2,true 0.25=3,false")
	for _, result := range []*Result{s.Result(), read(t, config.Dir)} {
		equal(t, "the trials and the best", fmt.Sprint(states(result), result.Best.Number), fmt.Sprint("ccccr", 4))
	}
	must(t, s.Close())

	s = open(t, spaceOf(searchspace.Float("x", 0, 2), searchspace.Choice("kind", "b", "a", "c")), config)
	equal(t, "the best in a wider space", s.Result().Best.Number, 1)
	equal(t, "the interrupted trial", ask(t, s).Number, 5)
}

func TestAPreviewJudgesByTodaysSpaceAndBoundsAndWritesNothing(t *testing.T) {
	config := kept(t, 1)
	s := open(t, line, config)
	for _, at := range []float64{0, 0.5, 1} {
		must(t, s.Add(map[string]any{"x": at}, Outcome{Loss: &at, Metrics: map[string]float64{"size": 1 - at}}))
	}
	before := journalOf(t, config.Dir)
	best := func(space *searchspace.Space) int {
		result, err := Preview(space, config)
		must(t, err)
		return result.Best.Number
	}
	equal(t, "the best in a narrower space", best(spaceOf(searchspace.Float("x", 0.1, 1))), 2)
	config.Bounds = map[string]Bound{"size": AtMost(0.1)}
	equal(t, "the best within a new bound", best(line), 3)
	config.Version = "2"
	_, err := Preview(line, config)
	fails(t, err, ErrStale)
	equal(t, "the journal", string(journalOf(t, config.Dir)), string(before))
}

func TestAwkwardValuesRoundTrip(t *testing.T) {
	big := searchspace.Choice("big", math.MaxInt, math.MaxInt-1)
	space := spaceOf(x, big, searchspace.Const("text", "<\"\n,\"crc\":\"é"))
	config := kept(t, 6)
	config.Seed = math.MinInt64 + 1
	s := open(t, space, config)
	for _, loss := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), 5e-324, math.MaxFloat64, 0} {
		trial := ask(t, s)
		must(t, trial.Report(1, loss))
		must(t, s.Tell(trial.Number, Outcome{Metrics: map[string]float64{"m": loss}}))
	}
	result := read(t, config.Dir)
	equal(t, "the study", story(result), story(s.Result()))
	equal(t, "the seed", result.Config.Seed, config.Seed)
}

// Never rewrite the fixture: journals like it are on users' disks.
func TestFormatOneStillReadsAndResumes(t *testing.T) {
	dir := folderWith(t, journalOf(t, "testdata/format1"))
	result := read(t, dir)
	want, err := os.ReadFile("testdata/format1/trials.txt")
	must(t, err)
	equal(t, "the study", digest(result), strings.ReplaceAll(string(want), "\r", ""))

	config := result.Config
	config.Budget, config.Strategy = Budget{Trials: 6}, random
	resumed := run(t, result.Space, trainerFunc(func(_ context.Context, trial *sdk.Trial) (float64, error) {
		trial.SetMetric("size", 1)
		return 0.1, nil
	}), config)
	equal(t, "the states", states(resumed), "ccsfccc")
}

func digest(r *Result) string {
	c := r.Config
	text := fmt.Sprintln(c.Budget, c.Seed, c.Metric, c.Parallel, c.Steps, c.Timeout, c.Strategy, *c.Model, c.Bounds, *c.Stop.Target, c.Stop.MinGain, c.Version, c.Trainer)
	for _, t := range r.Trials {
		text += fmt.Sprintln(t.Number, t.ID, t.Slot, t.Cost, t.Interrupted, t.Outside, t.Started.UTC(), t.Finished.UTC())
	}
	known := len(r.history.Finished)
	for _, h := range r.earlier {
		known += len(h.Finished)
	}
	return text + fmt.Sprintln(story(r), r.Spent, r.Best.Number, known)
}

// Lines get true checksums, so that the fuzzer reaches what the events mean.
func FuzzRead(f *testing.F) {
	for _, fixture := range []string{"testdata/format1", "testdata/format2"} {
		var seed []byte
		for text := range bytes.Lines(journalOf(f, fixture)) {
			fields, _, _ := bytes.Cut(text, []byte(`,"crc"`))
			seed = append(append(seed, fields...), '\n')
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var sealed []byte
		for fields := range bytes.SplitSeq(bytes.TrimSpace(data), []byte("\n")) {
			sealed = fmt.Appendf(sealed, `%s,"crc":"%08x"}`+"\n", fields, crc32.ChecksumIEEE(fields))
		}
		result, err := Read(folderWith(t, sealed))
		if err != nil {
			return
		}
		if (result.Best == nil) != errors.Is(result.Err(), ErrNoBest) || (result.Best != nil && !finite(result.Best.Loss)) || result.Reason == "" {
			t.Errorf("the best is %v, the error %v and the reason %q", result.Best, result.Err(), result.Reason)
		}
	})
}

type abandoner struct {
	sdk.Trainer
	ids []string
}

func (a *abandoner) Abandon(_ context.Context, trial *sdk.Trial) error {
	a.ids = append(a.ids, trial.ID)
	return nil
}

func TestATrainerHearsOfTheTrialsThatNothingWillResume(t *testing.T) {
	for name, c := range map[string]struct {
		edit      func(*Config)
		abandoned bool
	}{
		"resumed":   {func(*Config) {}, false},
		"set aside": {func(c *Config) { c.Resume = StartFresh }, true},
		"forgotten": {func(c *Config) { c.Version = "mended" }, true},
	} {
		config := kept(t, 2)
		s := open(t, line, config)
		unfinished := ask(t, s)
		must(t, s.Close())
		c.edit(&config)
		trainer := &abandoner{Trainer: bowl}
		run(t, line, trainer, config)
		equal(t, "that a trial which is "+name+" is abandoned", strings.Join(trainer.ids, " ") == unfinished.ID, c.abandoned)
	}
}
