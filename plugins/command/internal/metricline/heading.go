package metricline

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/foretune/foretune/plugins/command/internal/series"
)

// inherit gives a line the counters, fold and split of the headings above it, and takes it as a heading itself.
func (s *scanner) inherit() {
	if s.Recap { // its counter names the best step, and does not go back to it
		s.Step = series.Count{}
	}
	inner := s.Epoch.Found && !s.Bar && (s.batch || s.Progress.Found) && !strings.Contains(s.Line, "━")
	s.follow(&s.Epoch, &s.epoch, true)
	s.follow(&s.Step, &s.step, len(s.Fields) > 0 || s.Step.Total > 0)
	s.Step.Found = s.Step.Found && (!s.Step.Held || !s.Epoch.Found)

	bare := len(s.Fields) == 0 && !s.Bar
	s.recapNext = bare && strings.HasSuffix(s.Line, "est iteration is:") // LightGBM's
	if bare && s.context != "" && bytes.Count(s.prose, []byte(" ")) <= maxHeading || bare && s.context != "" && s.epoch.Found && len(s.Line) < maxName {
		s.heading = strings.Clone(s.context)
	}
	if s.ownFold != "" && bare && s.finished { // "Fold 1 done" comes after its values
		s.ownFold = "run after " + s.ownFold[strings.LastIndexByte(s.ownFold, ' ')+1:]
	}
	if s.ownRepeat != "" && bare && !strings.Contains(s.Line, "=") || s.ownRepeat != "" && bare && strings.Contains(s.Line, "==") {
		s.repeat = s.ownRepeat
	}
	if s.ownFold != "" && s.ownFold != s.fold {
		s.fold, s.epoch, s.step = s.ownFold, s.Epoch, series.Count{}
		s.epoch.Found = s.Epoch.Found && !s.Epoch.Held
		s.Epoch.Found = s.epoch.Found
	}
	if s.Fold, s.Held = s.fold, s.ownFold+s.ownRepeat == ""; s.repeat+s.ownRepeat != "" {
		s.Fold = strings.TrimSuffix(cmp.Or(s.ownRepeat, s.repeat)+"|"+s.fold, "|")
	}

	// Lightning's default bar, and the recap of Weights & Biases, round to a few decimals.
	recap := strings.HasPrefix(s.Line, "wandb: ")
	s.rich = strings.Contains(s.Line, " • ") && s.Epoch.Found || s.rich && at(s.Line, 0) == ' '
	for i := range s.Fields {
		f := &s.Fields[i]
		if s.heading != "" && namesSplit(f.Name) { // so the program's names tell its splits apart
			s.heading = ""
		} else if f.Context == "" {
			f.Context = s.heading
		}
		if f.Kind == "" && inner {
			f.Kind = "batch"
		}
		if f.Rough = recap || s.rich; recap {
			f.Kind, f.Aside = "recap", true
		}
	}
}

// follow keeps a line's counter for the lines below, or gives it the one that was kept. A setting
// ("epoch=20") and prose ("Step 1: load", "from epoch 3") are not kept. On entry, Held says that it has no =.
func (s *scanner) follow(own, kept *series.Count, plausible bool) {
	if !own.Found {
		if *own = *kept; own.Found {
			own.Held = true
		}
		return
	}
	begins := own.Total > 0 || own.N <= 1 && own.Held || kept.Found && own.N >= kept.N || s.resumed && own.Held
	own.Held = false
	if own.N != kept.N || !kept.Found {
		s.heading = ""
	}
	if plausible && begins && (!s.finished || len(s.Fields) > 0) {
		*kept = *own
	}
}
