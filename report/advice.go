package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

const (
	// nearEdge is the share of a range, at each end, in which the best trial's value raises the question of widening it.
	nearEdge = 0.1
	// negligible is the share of what tuning has gained below which an effect or the noise is not worth a word.
	negligible = 0.04
	// idleShare is the importance below which a parameter may be idle.
	idleShare = 0.02
	// An effect can be missed for lack of results, so a parameter is called idle only after this many
	// results that use it, and this many in all for each parameter.
	idleTrials, idleTrialsEach = 15, 4
	// With fewer results than noiseTrials, a rough function passes for a noisy one.
	noiseTrials = 20
	// listed is how many names a sentence gives.
	listed = 6
)

// advise returns what the model has to say.
func (l *landscape) advise(hazards []hazard) []string {
	if l.result.Best == nil {
		return nil
	}
	metric := l.result.Config.Metric.Name
	switch {
	case l.drowned() && len(l.anchors) < noiseTrials:
		return []string{"There are too few results to tell effects from chance, so take the importances as a first guess."}
	case l.drowned():
		return []string{"So far the differences between configurations are within the noise, so take the importances as a guess. " +
			"Run more trials, or make " + metric + " steadier with more validation data or a mean of several seeds."}
	}
	var advice []string
	for _, f := range l.ranked() {
		if side := l.edge(f); side != 0 {
			value, _ := l.result.Best.Params.Value(f.Name)
			words := map[int][2]string{-1: {"bottom", "lower"}, 1: {"top", "higher"}}[side]
			advice = append(advice, fmt.Sprintf("The best %s, %s, is at the %s edge of its range, and the results improve towards it. "+
				"If %s values make sense, widen the range and resume.", f.Name, briefValue(value), words[0], words[1]))
		}
	}
	idle := l.those(func(f *factor) bool {
		return l.idle(f) && !slices.ContainsFunc(hazards, func(h hazard) bool { return h.parameter == f.Name })
	})
	if len(idle) > 0 {
		verb, pronoun := "show", "them"
		if len(idle) == 1 {
			verb, pronoun = "shows", "it"
		}
		advice = append(advice, fmt.Sprintf("%s %s no effect on %s so far. Check that the trainer uses %s, then hold %[4]s constant to save trials.",
			enumerate(idle), verb, metric, pronoun))
	}
	return append(advice, l.adviseOnNoise()...)
}

// those names the factors that pass a test, the most important first.
func (l *landscape) those(test func(*factor) bool) []string {
	passed := slices.DeleteFunc(l.ranked(), func(f *factor) bool { return !test(f) })
	return each(passed, func(f *factor) string { return f.Name })
}

// gained is how much better the best configuration is than a typical one, without its luck.
func (l *landscape) gained() float64 {
	return sign(l.result) * (l.typical - l.model.Expected.Median)
}

// exact reports whether the model finds next to no noise.
func (l *landscape) exact() bool {
	return l.model.Believed != nil && l.model.Noise <= negligible*l.gained()
}

// noisy reports whether there is evidence of noise that is worth a word.
func (l *landscape) noisy() bool {
	return l.model.Believed != nil && !l.exact() && len(l.anchors) >= noiseTrials
}

// drowned reports whether chance could explain everything that tuning has gained.
func (l *landscape) drowned() bool {
	return l.doubtful && (!l.exact() || len(l.anchors) < leastValidated) || l.model.Believed != nil && l.gained() < l.model.Noise
}

// extremes returns the best and the worst sample of f's effect.
func (l *landscape) extremes(f *factor) (best, worst sample) {
	order := func(a, b sample) int { return cmp.Compare(sign(l.result)*a.Median, sign(l.result)*b.Median) }
	return slices.MinFunc(f.effect, order), slices.MaxFunc(f.effect, order)
}

// flat reports whether moving f away from the best trial changes too little to matter.
func (l *landscape) flat(f *factor) bool {
	best, worst := l.extremes(f)
	return math.Abs(worst.Median-best.Median) < negligible*l.gained()
}

// edge is -1 or 1 if both the best trial and the model put f's best value at the bottom or the top of its range.
func (l *landscape) edge(f *factor) int {
	// Of two values, either is an edge.
	if f.Type == searchspace.TypeChoice || len(f.effect) < 3 || l.result.Best == nil || l.drowned() || l.flat(f) {
		return 0
	}
	value, _ := l.result.Best.Params.Value(f.Name)
	x := l.anchors[0][f.axis]
	optimum, worst := l.extremes(f)
	if optimum.Low < worst.High && worst.Low < optimum.High {
		return 0 // the model is not sure that f has any effect
	}
	nodes := l.nodes(f, l.anchor(f), 2) // not the effect's own ends, which a predicate may have cut short
	for side, end := range map[int]node{-1: nodes[0], 1: nodes[len(nodes)-1]} {
		if side < 0 && f.Zero {
			continue // nothing lies below 0
		}
		near := math.Abs(x-end.x) <= nearEdge || cell(value) == cell(end.value)
		if near && cell(optimum.value) == cell(end.value) {
			return side
		}
	}
	return 0
}

func (l *landscape) idle(f *factor) bool {
	uses := 0
	for _, x := range l.anchors {
		if !math.IsNaN(x[f.axis]) {
			uses++
		}
	}
	return uses >= idleTrials && len(l.anchors) >= idleTrialsEach*len(l.factors) && f.share < idleShare && len(f.effect) > 1 && l.flat(f)
}

func (l *landscape) adviseOnNoise() []string {
	best, believed := l.result.Best, l.model.Believed
	rivals := 0
	for _, trial := range l.result.Trials {
		// Two runs of one configuration differ by less than twice the noise, five times in six.
		if trial.Eligible && math.Abs(trial.Loss-best.Loss) < 2*l.model.Noise {
			rivals++
		}
	}
	if rivals < 2 || !l.noisy() {
		return nil
	}
	advice := fmt.Sprintf("The differences between the best %d trials are within the noise, about ±%s from run to run, so their order is partly luck.",
		rivals, brief(l.model.Noise))
	if believed.Number != best.Number {
		advice += fmt.Sprintf(" The model would bet on trial %d.", believed.Number)
	}
	return []string{advice}
}

// brief writes a number that is only an estimate.
func brief(v float64) string { return text.Number(v, 2) }

// loss writes a loss.
func loss(v float64) string { return text.Number(v, 4) }

func briefValue(value any) string {
	if v, ok := value.(float64); ok {
		return text.Number(v, 4)
	}
	return searchspace.Format(value)
}

func interval(e tuner.Estimate) string {
	return fmt.Sprintf("%s (80%% between %s and %s)", loss(e.Median), loss(e.Low), loss(e.High))
}

// enumerate joins names as a sentence does.
func enumerate(names []string) string {
	if len(names) > listed+1 {
		names = append(names[:listed:listed], fmt.Sprintf("%d more", len(names)-listed))
	}
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}
