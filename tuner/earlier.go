package tuner

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/study"
	"github.com/foretune/foretune/internal/text"
)

// mostEarlier is how many earlier studies are learned from: the latest. Each takes some milliseconds to fit.
const mostEarlier = 100

// prior returns the earlier studies as the journal holds them: those that [Retune] has set aside, and those of [Config.Prior].
func (s *Study) prior() []journal.Prior {
	studies := append(s.inherited, study.Aside(s.state.Prior)...)
	given := map[string][]Trial{}
	place := map[string]int{}
	for i, t := range s.given.Prior {
		given[t.Study], place[t.Study] = append(given[t.Study], t), i
	}
	for _, name := range slices.SortedFunc(maps.Keys(given), func(a, b string) int { return place[b] - place[a] }) {
		studies = append(studies, s.given.recollect(given[name]))
	}
	studies = slices.DeleteFunc(studies, func(results []journal.Prior) bool { return len(results) == 0 })
	slices.SortStableFunc(studies, func(a, b []journal.Prior) int { return b[0].Ended.Compare(a[0].Ended) })
	if len(studies) > mostEarlier {
		s.notef("Of the %d studies to start from, only the latest %d are used.", len(studies), mostEarlier)
	}
	prior := []journal.Prior{}
	for k, results := range studies[:min(len(studies), mostEarlier)] {
		for _, p := range results {
			p.Study = k
			prior = append(prior, p)
		}
	}
	return prior
}

// recollect returns what one earlier study's trials can teach.
func (c Config) recollect(trials []Trial) (results []journal.Prior) {
	var ended time.Time
	for _, t := range trials {
		if t.State == Running {
			continue
		}
		p := journal.Prior{
			Params: t.Params, State: string(cmp.Or(t.State, Complete)), Loss: journal.Float(t.Loss),
			Metrics: journal.Floats[journal.Float](t.Metrics), Steps: t.Steps,
		}
		// A trial that was returned to has paid for some steps twice.
		if amount(t.Cost) && t.StoppedAt == 0 {
			p.Cost = t.Cost
		}
		for _, r := range t.Reports {
			p.Curve = append(p.Curve, journal.Step{Step: r.Step, Loss: journal.Float(r.Loss)})
		}
		if results = append(results, p); t.Finished.After(ended) {
			ended = t.Finished.UTC()
		}
	}
	if results = study.Abridge(results, *c.settings()); len(results) > 0 {
		results[0].Ended = ended
	}
	return results
}

// inherit has the study learn from one that it has set aside, and from those which that one had set aside in turn.
func (s *Study) inherit(old *study.State) {
	old.Tally()
	was := resultOf(old, false, old.Elapsed, nil)
	// From a loss to an accuracy, what was good stays so. If only the goal has turned, the old one was a mistake.
	sign := journal.Float(1)
	if was, is := was.Config.Metric, s.given.Metric; was.Name != is.Name && was.Goal != is.Goal {
		sign = -1
	}
	s.inherited = append([][]journal.Prior{was.Config.recollect(was.Trials)}, study.Aside(old.Prior)...)
	for _, results := range s.inherited {
		for i := range results {
			p := &results[i]
			p.Aside, p.Loss = true, sign*p.Loss
			for k := range p.Curve {
				p.Curve[k].Loss *= sign
			}
		}
	}
	if slices.ContainsFunc(was.Trials, func(t Trial) bool { return t.State == Complete && finite(t.Loss) }) {
		s.notef("The new study learns from its %s.", text.Count(len(s.inherited[0]), "result"))
	} else {
		s.notef("It has no complete trial with a finite loss, so there is nothing to learn from it.")
	}
}

// notePrior says what the model cannot learn from the results to start from. Names that differ are the usual cause.
func (s *Study) notePrior() {
	unplaced := len(s.state.Prior)
	for _, h := range s.state.Earlier {
		unplaced -= len(h.Finished)
	}
	if unplaced > 0 {
		s.notef("Of the %s to start from, %d cannot be placed in this space, and are not used.", text.Count(len(s.state.Prior), "result"), unplaced)
	}
	var missing []string
	for _, axis := range s.state.Space.Axes() {
		if !slices.ContainsFunc(s.state.Prior, func(p journal.Prior) bool { _, given := p.Params.Value(axis.Name); return given }) {
			missing = append(missing, axis.Name)
		}
	}
	if len(s.state.Prior) > 0 && len(missing) > 0 {
		s.notef("No result to start from has a value for %q; if that study tuned it, use the same name here.", missing)
	}
}
