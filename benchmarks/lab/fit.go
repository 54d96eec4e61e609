package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/foretune/foretune/benchmarks/game"
	"github.com/foretune/foretune/benchmarks/task"
)

// A knob is a constant being fitted.
type knob struct {
	name        string
	value, step float64
}

// A probe is the objective at two opposite corners of the box of steps around the constants.
type probe struct {
	signs       []float64
	plus, minus float64
}

// fit is simultaneous perturbation: every study moves all the constants at once, by random signs, so that
// one batch of studies measures all their effects. A constant then moves by as much as its effect is certain.
func (l *lab) fit(start, vary, objective string, rounds int) {
	var knobs []knob
	opts := l.options(start)
	for _, setting := range strings.Split(vary, ",") {
		name, step, _ := strings.Cut(setting, "=")
		knobs = append(knobs, knob{name, *constant(&opts, name), must(strconv.ParseFloat(step, 64))})
	}
	for round := range rounds {
		probes := each(l, func(i int, _ *task.Task, seed int) probe { return l.probe(l.sources[i], seed, start, knobs, objective) })
		var fitted []string
		for k := range knobs {
			if round == rounds-1 {
				fmt.Printf("%-16s %7.3f ±%-5g", knobs[k].name, knobs[k].value, knobs[k].step)
				for _, g := range l.groups() {
					effect, standardError := effect(probes, g.sources, k)
					fmt.Printf("  %s %+5.1f%% ±%.1f", g.name, 100*effect, 100*standardError)
				}
				fmt.Println()
			}
			effect, standardError := effect(probes, rand.Perm(len(probes)), k)
			knobs[k].value -= knobs[k].step * effect / math.Hypot(effect, 4*standardError)
			fitted = append(fitted, fmt.Sprintf("%s=%.3g", knobs[k].name, knobs[k].value))
		}
		fmt.Println(strings.Join(fitted, ","))
		l.first += l.seeds
	}
}

func (l *lab) probe(source task.Source, seed int, start string, knobs []knob, objective string) probe {
	var p probe
	rng := rand.New(rand.NewPCG(uint64(seed), 3))
	for range knobs {
		p.signs = append(p.signs, float64(2*rng.IntN(2)-1))
	}
	var quizzes []quiz
	if objective == "score" {
		quizzes = l.quizzes(source.Make(seed), seed)
	}
	at := func(side float64) float64 {
		opts := l.options(start)
		for k, knob := range knobs {
			*constant(&opts, knob.name) = knob.value + side*p.signs[k]*knob.step
		}
		if objective == "score" {
			return grade(quizzes, opts.Tuning, seed).surprise
		}
		_, regrets := play(l.Rules, source.Make(seed), opts, seed)
		// The root keeps a rare bad study from ruling the fit.
		return math.Sqrt(game.Floor + stat.Mean(regrets[int(l.from*float64(l.Budget-1)):], nil))
	}
	p.plus, p.minus = at(1), at(-1)
	return p
}

// effect is the relative change in the objective for one step up in constant k, averaged over tasks.
func effect(probes [][]probe, sources []int, k int) (mean, standardError float64) {
	var effects []float64
	for _, i := range sources {
		level := 0.0
		for _, p := range probes[i] {
			level += (p.plus + p.minus) / float64(len(probes[i]))
		}
		for _, p := range probes[i] {
			effects = append(effects, p.signs[k]*(p.plus-p.minus)/level)
		}
	}
	mean, deviation := stat.MeanStdDev(effects, nil)
	return mean, deviation/math.Sqrt(float64(len(effects))) + 1e-12
}
