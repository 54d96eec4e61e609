package progress

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/foretune/foretune/tuner"
)

// play runs a study for a minute, on a fake clock, and leaves trials 4 to 9 running.
func play(console *Console) *Display {
	d := console.Follow(&tuner.Result{Config: tuner.Config{
		Budget: tuner.Budget{Trials: 12}, Metric: tuner.Metric{Name: "loss"}, Steps: 50, Parallel: 1,
	}})
	began := time.Now()
	for n := 1; n <= 9; n++ {
		d.Update(tuner.Event{Kind: tuner.TrialStarted, Trial: tuner.Trial{Number: n, State: tuner.Running, Steps: 50}})
	}
	time.Sleep(time.Minute)
	finished := []tuner.Trial{
		{Number: 1, State: tuner.Complete, Loss: 0.25, Eligible: true},
		{Number: 2, State: tuner.Stopped, Steps: 50, Loss: 0.9, Reports: []tuner.Report{{Step: 5}}},
		{Number: 3, State: tuner.Failed, Error: "crashed:\n  \x1b[2Jno memory"},
	}
	e := tuner.Event{Kind: tuner.TrialFinished, Best: &finished[0], Spent: tuner.Spent{Time: time.Minute}}
	for i := range finished {
		finished[i].Started, finished[i].Finished = began, time.Now()
		e.Trial, e.Spent.Trials = finished[i], float64(i+1)
		d.Update(e)
	}
	e.Kind, e.Trial.Number, e.Report = tuner.TrialReported, 4, tuner.Report{Step: 7, Loss: 0.5}
	d.Update(e)
	return d
}

func TestPlainLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		console := &Console{out: &out}
		play(console).Close()
		log := console.Logger(slog.LevelWarn).With("slot", 2)
		log.Info("hidden")
		log.Warn("slow", "why", "\a")
		const want = `trial 9   started   
trial 1   new best  loss 0.25       1m00s  
trial 2   stopped   loss 0.9        1m00s  at step 5/50  
trial 3   failed    loss -          1m00s  
  crashed: \x1b[2Jno memory
warning: slow (why: \a, slot: 2)
`
		if !strings.HasSuffix(out.String(), want) || strings.Contains(out.String(), "\x1b") {
			t.Errorf("got:\n%s", &out)
		}
	})
}

func TestThePanelFitsItsTerminal(t *testing.T) {
	for size, want := range map[[2]int]string{
		{80, 10}: `
███████░░░░░░░░░░░░░░░░░░░░░░░ 3/12 trials, 1m01s, about 2m59s left
trial 1   best      loss 0.25       1m00s  
trial 4   running   loss 0.5        1m01s  step 7/50  
trial 5   running   loss -          1m01s  
and 4 more running`,
		{31, 6}: `
███░░░░░░░░░ 3/12 trials, 1m01s
trial 1   best      loss 0.25 …
and 6 more running`,
		{10, 1}: "\n3/12 tria…",
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			d := play(&Console{out: &out, size: func() (int, int) { return size[0], size[1] }})
			time.Sleep(time.Second + refresh/2)
			d.Close()
			frames := strings.Split(out.String(), wrapOff)
			panel, after, _ := strings.Cut(frames[len(frames)-1], wrapOn)
			if panel != want || !strings.HasSuffix(after, erase) {
				t.Errorf("at %v, got %s%q\nwant%s", size, panel, after, want)
			}
		})
	}
}
