package surrogate

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/foretune/foretune/internal/gp"
)

const foreignVariance = 0.1 // as a share of the signal's: a point outside the space is only roughly placed

// An Observation is a trial that the loss is learned from.
type Observation struct {
	*Trial
	Index    int  // in Finished, and after that in Running
	Passed   int  // how many rungs it has reached: all if it is complete
	Eligible bool // it could be the study's best

	loss float64 // at the last of those rungs; +Inf if it has diverged
}

// byPromise orders those first that got furthest, and among them the best.
func byPromise(a, b Observation) int {
	return cmp.Or(b.Passed-a.Passed, cmp.Compare(a.loss, b.loss), a.Index-b.Index)
}

// observe returns up to most trials, each as of its latest run, in the order that [gp.Data] needs.
// There are none unless one is complete.
func (m *Model) observe(h History, rungs []int, most int) []Observation {
	var all []Observation
	superseded := map[int]bool{}
	for i := len(h.Finished) + len(h.Running) - 1; i >= 0; i-- {
		o := Observation{Index: i}
		if i < len(h.Finished) {
			o.Trial = &h.Finished[i]
		} else {
			o.Trial = &h.Running[i-len(h.Finished)]
		}
		if superseded[o.Return-1] = true; superseded[i] || o.Unusable() {
			continue
		}
		if o.State == Complete {
			o.Passed, o.loss, o.Eligible = len(rungs), o.Loss, !o.Foreign && m.withinBounds(o.Trial)
		} else if o.Passed = Passed(rungs, o.Curve); o.Passed == 0 || o.Foreign {
			continue
		} else if o.loss = o.lossAt(rungs[o.Passed-1]); !finite(o.loss) {
			o.loss = math.Inf(1)
		}
		all = append(all, o)
	}
	slices.SortFunc(all, byPromise)
	if len(all) > most {
		all = thin(all, most, len(h.Finished), rand.New(rand.NewPCG(m.Seed, uint64(len(h.Finished)))))
	}
	slices.SortStableFunc(all, func(a, b Observation) int {
		return cmp.Or(b.Passed-a.Passed, count(a.hasCurve())-count(b.hasCurve()))
	})
	return all
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// thin keeps the most promising observations, the latest, and a random few of the rest.
func thin(all []Observation, most, finished int, rng *rand.Rand) []Observation {
	var kept, rest []Observation
	eligible, curves := 0, 0
	for rank, o := range all {
		eligible, curves = eligible+count(o.Eligible), curves+count(o.hasCurve())
		needed := o.Eligible && eligible == 1 || o.hasCurve() && curves <= mostIncumbents // however many others are better
		if needed || rank < most*2/5 || o.Index >= finished-most/4 && o.Index < finished+most/8 {
			kept = append(kept, o)
		} else {
			rest = append(rest, o)
		}
	}
	rng.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	kept = append(kept, rest[:max(0, min(len(rest), most-len(kept)))]...)
	slices.SortFunc(kept, byPromise)
	return kept
}

// data lays observations out, with a stage for each rung.
func (m *Model) data(known []Observation, rungs []int) gp.Data {
	data := gp.Data{Axes: m.Axes, Skew: true, Early: make([][]float64, len(rungs)-1)}
	for _, o := range known {
		data.X, data.Doubt = append(data.X, o.X), append(data.Doubt, foreignVariance*float64(count(o.Foreign)))
		if o.State == Complete {
			data.Y = append(data.Y, o.Loss)
		}
		if !o.hasCurve() {
			data.Bare++
			continue
		}
		for k := range min(o.Passed, len(data.Early)) {
			data.Early[k] = append(data.Early[k], o.lossAt(rungs[k]))
		}
	}
	for _, losses := range data.Early { // a curve that has diverged is as bad as the worst
		worst := slices.Max(data.Y)
		for _, loss := range losses {
			if finite(loss) {
				worst = max(worst, loss)
			}
		}
		for j, loss := range losses {
			if !finite(loss) {
				losses[j] = worst
			}
		}
	}
	return data
}
