package tuner

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/searchspace"
)

// filled returns an open study of six parameters, with complete trials of so many reports each.
func filled(b *testing.B, config Config, n, reports int) (*Study, *searchspace.Space) {
	space := spaceOf(x, searchspace.Float("lr", 1e-5, 1).Log(), searchspace.Float("dropout", 0, 0.5),
		searchspace.Int("layers", 1, 8), searchspace.Ordinal("batch", 16, 32, 64), searchspace.Choice("optimizer", "sgd", "adam"))
	s := open(b, space, config)
	planned, disk := s.planner, s.journal
	quick, err := trials(1).planner(space, planner.Options{})
	must(b, err)
	s.planner, s.journal = script{decider: quick}, unsynced{disk}
	rng := rand.New(rand.NewPCG(1, 2))
	for range n {
		trial := ask(b, s)
		for step := 1; step <= reports; step++ {
			must(b, trial.Report(step, bowlAt(trial.Params)+rng.Float64()/float64(step)))
		}
		must(b, s.Tell(trial.Number, lossOf(bowlAt(trial.Params))))
	}
	s.planner, s.journal = planned, disk
	return s, space
}

// BenchmarkOpen resumes a study of 10,000 trials with 100 reports each.
// Its heap is at most B/op, which is all that it allocates, and held-MB once it is open.
func BenchmarkOpen(b *testing.B) {
	config := kept(b, 20_000)
	s, space := filled(b, config, 10_000, 100)
	must(b, s.Close())
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1e6
	}
	before := heap()
	b.ReportAllocs()
	var resumed *Study
	for b.Loop() {
		var err error
		resumed, err = Open(space, config)
		must(b, err)
		must(b, resumed.Close())
	}
	b.ReportMetric(heap()-before, "held-MB")
	runtime.KeepAlive(resumed)
}

// BenchmarkTrial is the study's own work for a trial, without a model or a disk. It should not grow with the study.
func BenchmarkTrial(b *testing.B) {
	for _, n := range []int{100, 100_000} {
		b.Run(fmt.Sprint("after=", n), func(b *testing.B) {
			s, _ := filled(b, trials(1e9), n, 0)
			for b.Loop() {
				play(b, s, lossOf(1))
			}
		})
	}
}

// BenchmarkReport times the answer to each report of a trial, while another slot's decisions are being made.
func BenchmarkReport(b *testing.B) {
	for _, n := range []int{30, 1000} {
		b.Run(fmt.Sprint("after=", n), func(b *testing.B) {
			config := kept(b, 1e6)
			config.Strategy, config.Steps, config.Parallel = Strategy{}, 50, 2
			s, _ := filled(b, config, n, 50)
			h, planned, done := s.Result().history, s.planner, make(chan bool)
			defer func() { done <- true }()
			go func() {
				for {
					select {
					case <-done:
						return
					default:
						_, _ = planned.Next(h)
					}
				}
			}()
			quick, err := trials(1).planner(s.state.Space, planner.Options{})
			must(b, err)
			s.planner = mixed{planned, quick}
			var waits []float64
			for b.Loop() {
				trial, err := ask(b, s), error(nil)
				for step := 1; step <= config.Steps && err == nil; step++ {
					began := time.Now()
					err = trial.Report(step, bowlAt(trial.Params)+0.5/float64(step))
					waits = append(waits, time.Since(began).Seconds()*1000)
				}
				must(b, s.Tell(trial.Number, Outcome{Err: err}))
			}
			slices.Sort(waits)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(waits[len(waits)/2], "median-ms")
			b.ReportMetric(waits[len(waits)*99/100], "p99-ms")
		})
	}
}

// A mixed planner takes its points from another.
type mixed struct {
	decider
	points decider
}

func (m mixed) Next(h planner.History) (planner.Move, error) { return m.points.Next(h) }

// BenchmarkMillionReports is one trial of a million steps, in a study that could stop it and keeps a journal.
func BenchmarkMillionReports(b *testing.B) {
	const steps = 1_000_000
	for b.Loop() {
		config := kept(b, 20)
		config.Strategy, config.Steps, config.Metric.Summary = Strategy{}, steps, SummaryBest
		s := open(b, line, config)
		for i, stride := range []int{steps / 100, steps / 100, steps / 100, 1} {
			trial := ask(b, s)
			for step := stride; step <= steps; step += stride {
				must(b, trial.Report(step, 1/float64(step)-float64(i))) // each trial leads, so none is stopped
			}
			must(b, s.Tell(trial.Number, Outcome{}))
		}
	}
}

// BenchmarkEarlier times the decisions of a 30-trial study of six parameters, and its opening, after so many earlier ones of 200 trials.
func BenchmarkEarlier(b *testing.B) {
	for _, studies := range []int{0, 3, 50} {
		b.Run(fmt.Sprint(studies), func(b *testing.B) {
			config := Config{Budget: Budget{Trials: 30}}
			_, space := filled(b, trials(1), 0, 0)
			for seed := range studies {
				old, _ := filled(b, Config{Budget: Budget{Trials: 200}, Seed: int64(seed)}, 200, 0)
				config.Prior = append(config.Prior, old.Result().Trials...)
			}
			var opening, deciding time.Duration
			for b.Loop() {
				began := time.Now()
				s := open(b, space, config)
				opening, began = opening+time.Since(began), time.Now()
				for range config.Budget.Trials {
					trial := ask(b, s)
					must(b, s.Tell(trial.Number, lossOf(bowlAt(trial.Params))))
				}
				deciding += time.Since(began)
			}
			b.ReportMetric(opening.Seconds()*1000/float64(b.N), "ms/open")
			b.ReportMetric(deciding.Seconds()*1000/float64(b.N*config.Budget.Trials), "ms/decision")
		})
	}
}
