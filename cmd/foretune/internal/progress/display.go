package progress

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/foretune/foretune/cmd/foretune/internal/render"
	"github.com/foretune/foretune/internal/process"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/tuner"
)

const (
	refresh = 200 * time.Millisecond // looks live, and costs nothing beside a trainer
	// The bar takes what the figures beside it leave, within these widths.
	minBar, maxBar = 8, 30
)

// A Display follows one run of a study on a console.
type Display struct {
	console *Console
	config  tuner.Config
	live    bool // there is a panel
	stop    func()

	mu      sync.Mutex
	best    *tuner.Trial
	running map[int]*activity
	spent   tuner.Spent
	spentAt time.Time // when spent was true
	resumed tuner.Spent
	end     time.Duration // the study's expected time at its end, or 0 if that is unknown
}

// An activity is a running trial.
type activity struct {
	trial tuner.Trial
	began time.Time
	step  int
}

// Follow begins to display a study that has just been opened. The caller must close the display.
func (c *Console) Follow(result *tuner.Result) *Display {
	d := &Display{
		console: c, config: result.Config, live: c.size != nil, stop: func() {},
		best: result.Best, running: map[int]*activity{},
		spent: result.Spent, spentAt: time.Now(), resumed: result.Spent, end: result.Config.Budget.Time,
	}
	if d.live {
		done := make(chan struct{})
		var ticking sync.WaitGroup
		ticking.Go(func() { d.tick(done) })
		d.stop = func() { close(done); ticking.Wait() }
	}
	return d
}

func (d *Display) tick(done <-chan struct{}) {
	for ticks := time.Tick(refresh); ; {
		d.mu.Lock()
		d.console.show(d.panel)
		d.mu.Unlock()
		select {
		case <-ticks:
		case <-done:
			return
		}
	}
}

// Close erases the panel.
func (d *Display) Close() {
	d.stop()
	d.console.Close()
}

// Update is for [tuner.Config.Progress].
func (d *Display) Update(e tuner.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.best, d.spent, d.spentAt = e.Best, e.Spent, time.Now()
	t := &e.Trial
	switch e.Kind {
	case tuner.TrialStarted:
		d.running[t.Number] = &activity{trial: *t, began: time.Now()}
		switch {
		case t.StoppedAt > 0:
			d.console.show(d.panel, line{{plain, label(t, "returned") + "it was stopped at " + stepOf(t, t.StoppedAt) + "  "}, {faint, render.Params(t.Params)}})
		case !d.live:
			d.console.show(d.panel, line{{plain, label(t, "started") + render.Params(t.Params)}})
		}
	case tuner.TrialReported:
		if a := d.running[t.Number]; a != nil {
			a.step, a.trial.Loss = e.Report.Step, e.Report.Loss
		}
	case tuner.TrialInterrupted:
		delete(d.running, t.Number)
		if t.Error != "" {
			d.console.show(d.panel, line{{red, label(t, "unread")}, {plain, "it ran to its end, but gave no clear " + d.config.Metric.Name}})
		} else {
			d.console.show(d.panel, line{{yellow, label(t, "interrupted")}, {plain, "a resume runs it again"}})
		}
	case tuner.TrialFinished:
		delete(d.running, t.Number)
		d.estimateEnd()
		d.finished(t)
	}
}

func label(t *tuner.Trial, state string) string {
	return fmt.Sprintf("trial %-3d %-8s  ", t.Number, state)
}

// row describes a trial in columns, of which a narrow terminal keeps those that matter most.
func (d *Display) row(t *tuner.Trial, state string, s style, took time.Duration, remark string) line {
	loss := render.Loss(t.Loss)
	if t.State == tuner.Failed || (t.State == tuner.Running && remark == "") {
		loss = "-"
	}
	if remark != "" {
		remark += "  "
	}
	return line{
		{s, label(t, state) + fmt.Sprintf("%s %-9s ", d.config.Metric.Name, loss)},
		{plain, fmt.Sprintf("%6s  %s", text.Duration(took), remark)},
		{faint, render.Params(t.Params)},
	}
}

func stepOf(t *tuner.Trial, n int) string {
	if t.Steps == 0 {
		return fmt.Sprintf("step %d", n)
	}
	return fmt.Sprintf("step %d/%d", n, t.Steps)
}

func (d *Display) finished(t *tuner.Trial) {
	state, s, remark := string(t.State), plain, ""
	switch {
	case t.State == tuner.Failed:
		s = red
	case t.State == tuner.Stopped && len(t.Reports) > 0:
		s, remark = faint, "at "+stepOf(t, t.Reports[len(t.Reports)-1].Step)
	case d.best != nil && d.best.Number == t.Number:
		state, s = "new best", green
	default:
		remark = render.Remark(t)
	}
	d.console.show(d.panel, d.row(t, state, s, t.Finished.Sub(t.Started), remark))
	if t.State == tuner.Failed {
		d.console.Printf("  %s", render.Cause(t.Error))
		if files, _ := os.ReadDir(t.Dir); len(files) > 0 { // else no trainer got as far as a log
			d.console.Printf("  log: %s", render.TrialFile(t, process.LogName))
		}
	}
}

// share is how much has been spent of the limit that is nearest its end.
func share(spent tuner.Spent, b tuner.Budget) (most float64) {
	for _, s := range [][2]float64{{spent.Trials, float64(b.Trials)}, {spent.Cost, b.Cost}, {spent.Time.Seconds(), b.Time.Seconds()}} {
		if s[1] > 0 {
			most = max(most, min(s[0]/s[1], 1))
		}
	}
	return most
}

// estimateEnd assumes that the rest of the budget goes at the pace of this run so far.
// It waits for a result from each slot, since the first of several says little of that pace.
func (d *Display) estimateEnd() {
	before, now := share(d.resumed, d.config.Budget), share(d.spent, d.config.Budget)
	if now > before && d.spent.Trials-d.resumed.Trials >= float64(d.config.Parallel) {
		const never = 1e5 * float64(time.Hour)
		d.end = d.spent.Time + time.Duration(min(float64(d.spent.Time-d.resumed.Time)*(1-now)/(now-before), never))
		if limit := d.config.Budget.Time; limit > 0 {
			d.end = min(d.end, limit)
		}
	}
}

// panel returns the bar, the best trial, and as many running trials as fit in half the terminal.
func (d *Display) panel(width, height int) []line {
	rows := []line{d.bar(width)}
	if d.best != nil {
		rows = append(rows, d.row(d.best, "best", bold, d.best.Finished.Sub(d.best.Started), ""))
	}
	numbers := slices.Sorted(maps.Keys(d.running))
	for i, number := range numbers {
		if left := len(numbers) - i; left > 1 && len(rows)+1 >= height/2 {
			rows = append(rows, line{{faint, fmt.Sprintf("and %d more running", left)}})
			break
		}
		rows = append(rows, d.activity(d.running[number]))
	}
	return rows[:min(len(rows), max(height-1, 1))]
}

func (d *Display) bar(width int) line {
	spent := d.spent
	spent.Time += time.Since(d.spentAt)
	figures := render.Spent(spent, d.config.Budget)
	if left := d.end - spent.Time; left > time.Second {
		if longer := figures + ", about " + text.Duration(left.Round(time.Second)) + " left"; len(longer)+minBar < width {
			figures = longer
		}
	}
	cells := min(width-utf8.RuneCountInString(figures)-1, maxBar)
	if cells < minBar {
		return line{{plain, figures}}
	}
	full := int(share(spent, d.config.Budget) * float64(cells))
	return line{{green, strings.Repeat("█", full)}, {faint, strings.Repeat("░", cells-full)}, {plain, " " + figures}}
}

func (d *Display) activity(a *activity) line {
	var step string
	if a.step > 0 {
		step = stepOf(&a.trial, a.step)
	}
	return d.row(&a.trial, "running", plain, time.Since(a.began), step)
}
