//go:build integration

package report

import (
	"flag"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

var (
	screenshots = flag.String("screenshots", "", "save a picture of each page in this `folder`")
	ownStudy    = flag.String("study", "", "also check the page of the study in this `folder`")
)

var laptop, phone = screen{1280, "light"}, screen{390, "dark"}

// TestInChromium has every test that needs the browser, since starting one is slow.
func TestInChromium(t *testing.T) {
	b := startBrowser(t)
	space, f := network()
	budget := tuner.Config{Budget: tuner.Budget{Trials: 100}}
	const everyChart = "effects contour parallel coverage progress curves timeline"

	for _, c := range []struct {
		name, charts string
		study        func() *tuner.Result
	}{
		{"no trial", "", func() *tuner.Result { return openStudy(t, space, budget).Result() }},
		{"one trial", "coverage progress curves timeline", func() *tuner.Result {
			return play(t, openStudy(t, space, budget), 1, func(searchspace.Params) float64 { return 0 })
		}},
		{"only failures", "coverage timeline", func() *tuner.Result {
			return play(t, openStudy(t, space, budget), 5, func(searchspace.Params) float64 { return math.NaN() })
		}},
		{"conditional", everyChart, func() *tuner.Result { return play(t, openStudy(t, space, budget), 50, f) }},
		{"extreme losses", everyChart, func() *tuner.Result {
			config := tuner.Config{Budget: tuner.Budget{Cost: 40}, Metric: tuner.Metric{Name: "reward", Goal: tuner.Maximize}}
			return play(t, openStudy(t, cube(3), config), 30, onCube(func(a, b, _ float64) float64 { return 5 - math.Exp(1000*a*a*a*b) }))
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			b.check(t, c.study())
			b.want(t, `[...new Set([...document.querySelectorAll('.chart')].map(c => c.closest('[id]').id))].join(' ')`, c.charts)
		})
	}
	if *ownStudy != "" {
		t.Run("own", func(t *testing.T) { b.check(t, must(tuner.Read(*ownStudy))) })
	}
	t.Run("zero and roles", func(t *testing.T) {
		space := must(searchspace.New(searchspace.Float("wd", 1e-6, 1).Log().OrZero().Guess(0), searchspace.Float("x", 0, 1)))
		b.check(t, play(t, openStudy(t, space, budget), 30, func(p searchspace.Params) float64 { return number(p, "wd") + number(p, "x") }))
		b.want(t, `[...document.querySelectorAll('#coverage h4')].map(h => h.innerText).sort().join()`, "wd weight-decay,x")
		b.want(t, `placed(ranked.find(p => p.zero), parameterScale(ranked.find(p => p.zero))).length`, 30)
		b.want(t, `document.querySelector('#best-note').innerText.startsWith('Trial 1, with your values')`, true)
	})
	t.Run("markup", b.testMarkup)
	t.Run("controls", b.testControls)
	t.Run("huge", b.testHuge)
	t.Run("dashboard", b.testDashboard)
}

// check opens a study's page on a phone and then on a laptop, and checks what must hold of every page.
func (b *browser) check(t *testing.T, result *tuner.Result) {
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(written(t, result)), 0o666); err != nil {
		t.Fatal(err)
	}
	screens := []screen{phone, laptop}
	if *screenshots != "" {
		screens = []screen{phone, {phone.width, laptop.scheme}, {laptop.width, phone.scheme}, laptop}
	}
	for _, s := range screens {
		url := fmt.Sprintf("file://%s?%d%s", path, s.width, s.scheme)
		b.open(t, url, s)
		b.want(t, `[...document.querySelectorAll('.answer')].filter(answer => answer.innerText).length`, 4)
		b.want(t, `document.documentElement.scrollWidth`, s.width)
		b.want(t, `document.querySelector('main').innerHTML.match(/.{0,40}(NaN|Infinity|undefined|\[object).{0,40}/)?.[0] ?? ''`, "")
		b.want(t, `getComputedStyle(document.body).backgroundColor`, map[string]string{"light": "rgb(245, 246, 248)", "dark": "rgb(14, 18, 24)"}[s.scheme])
		if others := slices.DeleteFunc(b.requests, func(r string) bool { return r == url || strings.HasPrefix(r, "data:") }); len(others)+len(b.faults) > 0 {
			t.Errorf("the page asked for %q, and logged %s", others, b.faults)
		}
		if *screenshots != "" {
			b.screenshot(t, filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", filepath.Base(t.Name()), s.width, s.scheme)), s)
		}
	}
}

func (b *browser) testMarkup(t *testing.T) {
	space := must(searchspace.New(
		searchspace.Choice(markup, markup, "=cmd|' /C calc'!A0", "$x^2$", ""),
		searchspace.Float("__proto__", 0, 1),
		searchspace.Float(strings.Repeat("long", 50), 0, 1),
	))
	study := openStudy(t, space, tuner.Config{Budget: tuner.Budget{Trials: 30}, Metric: tuner.Metric{Name: "m" + markup, Goal: tuner.Minimize}})
	if err := study.Add(map[string]any{markup: markup, "__proto__": 0.5, strings.Repeat("long", 50): 0.5},
		tuner.Outcome{Loss: new(0.0), Metrics: map[string]float64{markup: 1}}); err != nil {
		t.Fatal(err)
	}
	b.check(t, play(t, study, 25, func(p searchspace.Params) float64 { return math.Sqrt(number(p, "__proto__") - 0.3) }))
	b.want(t, `[window.ran, document.images.length, document.scripts.length].join()`, ",0,2")
	for _, selector := range []string{"#best dt", "#best dd", "th:nth-child(4)", ".winner td:nth-child(4)"} {
		b.want(t, fmt.Sprintf("document.querySelector(%q).textContent", selector), markup)
	}
	b.want(t, `document.querySelector('.cause pre').textContent.split('\n')[1]`, markup)
}

const firstRow = `document.querySelector('tbody td').textContent`

func (b *browser) filter(t *testing.T, text string) {
	b.eval(t, `$('filter').focus(), $('filter').select()`)
	b.call(t, "Input.insertText", object{"text": text}, nil)
}

func (b *browser) testControls(t *testing.T) {
	space, f := network()
	result := huge(space, 80, f)
	b.check(t, result)
	matching := func(test func(tuner.Trial) bool) string {
		return fmt.Sprintf("%d of 80 trials", len(slices.DeleteFunc(slices.Clone(result.Trials), func(trial tuner.Trial) bool { return !test(trial) })))
	}

	b.click(t, "#copy")
	var copied searchspace.Params
	if err := copied.UnmarshalJSON([]byte(b.eval(t, `navigator.clipboard.readText()`))); err != nil || !copied.Equal(result.Best.Params) {
		t.Errorf("copied %v, %v", copied, err)
	}
	b.click(t, "[id='best-format Flags']")
	b.want(t, `$('best').textContent.split(' ')[0]`, "--lr="+strconv.FormatFloat(number(copied, "lr"), 'f', -1, 64))

	b.want(t, `$('effects').firstChild.innerText.includes('1e-4')`, true) // a logarithmic axis
	b.want(t, `['#progress .band', '#effects .band', '#curves .mark.stopped', '#timeline .span.failed'].every(s => document.querySelector(s).getBBox().width > 0)`, true)
	b.click(t, "[id='progress-unit Cost']")
	b.want(t, `$('progress').textContent.includes('cost spent') && $('progress').textContent.includes('forecast')`, true)
	b.mouse(t, "Moved", "#progress .mark.best", 0)
	b.want(t, `$('tip').checkVisibility() && $('tip').firstChild.textContent`, fmt.Sprintf("Trial %d, complete", result.Best.Number))

	b.eval(t, `for (const [id, name] of [['pair-x', 'momentum'], ['pair-y', 'optimizer']]) { $(id).value = name; $(id).dispatchEvent(new Event('change')); }`)
	b.want(t, `$('contour').firstChild.ariaLabel`, "loss over momentum and optimizer")

	const strands = `parseInt($('parallel-note').lastChild.textContent)`
	all := b.eval(t, strands)
	b.mouse(t, "Pressed", ".grip", 0)
	b.mouse(t, "Moved", ".grip", 60)
	b.mouse(t, "Released", ".grip", 60)
	b.want(t, strands+" > 0 && "+strands+" < "+all, true)
	b.click(t, ".grip")
	b.want(t, strands, all)

	b.filter(t, "state=complete")
	b.click(t, "[id='column loss']")
	b.want(t, firstRow, result.Best.Number)
	b.filter(t, "Memory")
	b.want(t, `$('matches').textContent`, matching(func(trial tuner.Trial) bool { return trial.State == tuner.Failed }))
	b.want(t, `document.querySelector('.cause summary').textContent`, "exit status 1 … out of memory")
	b.filter(t, "lr < 1e-3 layers>=4")
	b.want(t, `$('matches').textContent`, matching(func(trial tuner.Trial) bool {
		return number(trial.Params, "lr") < 1e-3 && number(trial.Params, "layers") >= 4
	}))
	if len(b.faults) > 0 {
		t.Error(b.faults)
	}
}

// A page stays responsive because the number of its elements doesn't grow with the study.
func (b *browser) testHuge(t *testing.T) {
	space, f := network()
	b.check(t, huge(space, 5000, f))
	b.want(t, `document.querySelectorAll('*').length < 5000`, true)
	t.Log("milliseconds to redraw:", b.eval(t, `{
		const start = performance.now();
		draw();
		new Promise(done => requestAnimationFrame(() => setTimeout(() => done(Math.round(performance.now() - start)))));
	}`))
	b.click(t, "[id='column trial']")
	b.want(t, firstRow, 5000)
	b.click(t, "#more-rows")
	b.want(t, `document.querySelectorAll('tbody tr:not(.cause)').length`, 200)
}

func (b *browser) testDashboard(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "live.foretune")
	mux := http.NewServeMux()
	mux.Handle("/tuning", Handler(reader(dir)))
	server := httptest.NewServer(mux)
	defer server.Close()
	b.open(t, server.URL+"/tuning", laptop)
	b.want(t, `$('won-answer').textContent`, "No trial has run yet.")

	space, f := network()
	study := openStudy(t, space, tuner.Config{Dir: dir, Budget: tuner.Budget{Trials: 100}})
	play(t, study, 60, f)
	b.await(t, `$('matches').textContent === '60 trials'`)
	b.click(t, "[id='column trial']")
	b.filter(t, "trial>5")
	b.click(t, ".cause summary")
	b.eval(t, `$('table').scrollTop = 300, $('table').scrollIntoView(), $('filter').focus({preventScroll: true})`)
	const position = `[Math.round($('table').getBoundingClientRect().top), $('table').scrollTop > 200, $('filter').value, document.activeElement.id,
		document.querySelectorAll('details[open]').length].join()`
	before := b.eval(t, position)

	play(t, study, 2, f)
	must(study.Ask())
	b.await(t, `$('matches').textContent === '58 of 63 trials'`)
	b.want(t, firstRow, 63)
	b.want(t, position, before)
	if len(b.faults) > 0 {
		t.Error(b.faults)
	}

	server.Close()
	b.await(t, `$('pulse').textContent === 'disconnected'`)
	b.want(t, firstRow, 63)
}
