package main

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"

	"github.com/foretune/foretune/benchmarks/game"
	"github.com/foretune/foretune/benchmarks/task"
)

var breakdowns = map[string]func(task string) string{"none": nil, "family": path.Dir, "task": path.Clean}

func scoreCommand(flags *flag.FlagSet) action {
	var (
		ours    = flags.String("ours", "foretune", "the `contestant` that is compared with each of the others")
		budgets = parsedFlag(flags, "budget", "those that ours played", "`budgets` to compare at, such as 15,30,60", listOf(count))
		by      = flags.String("by", "none", "also give the ratios by `family` or by task")
		suite   = suiteFlag(flags)
	)
	return func(paths []string, out io.Writer) error {
		breakdown, ok := breakdowns[*by]
		if !ok {
			return fmt.Errorf("-by is %q: use family or task", *by)
		}
		s, err := readStandings(paths, *suite)
		if err != nil {
			return err
		}
		if s[*ours] == nil {
			return fmt.Errorf("%s has no results in the %s suite: set -ours to one of %v", *ours, *suite, s.contestants())
		}
		if *budgets == nil {
			*budgets = s.budgets(*ours)
		}
		for _, budget := range *budgets {
			c := s.contest(*ours, budget)
			if len(c.rivals) == 0 {
				return fmt.Errorf("no other contestant played any of the tasks and seeds of %s to a budget of %d", *ours, budget)
			}
			fmt.Fprintf(out, "### %s in the %s suite, with a budget of %d\n\n", *ours, *suite, budget)
			c.summarise(out)
			if breakdown != nil {
				c.breakDown(out, *by, breakdown)
			}
		}
		return nil
	}
}

// A contest is one contestant against its rivals at one budget.
type contest struct {
	budget int
	ours   record
	rivals map[string]record
}

func (s standings) contest(ours string, budget int) contest {
	c := contest{budget, s.record(ours, budget), map[string]record{}}
	for name := range s {
		r := s.record(name, budget)
		if name != ours && len(sides(func(string) bool { return true }, c.ours, r)[0]) > 0 {
			c.rivals[name] = r
		}
	}
	return c
}

// A duel is the outcome against one rival, on the tasks and seeds that both played.
type duel struct {
	rival        string
	side         side        // ours
	ours, theirs [][]float64 // the final regrets
	game.Ratio
}

func (c contest) duel(rival string, keep func(task string) bool) (_ duel, played bool) {
	both := sides(keep, c.ours, c.rivals[rival])
	ours, theirs := both[0].at(c.budget), both[1].at(c.budget)
	return duel{rival, both[0], ours, theirs, game.Compare(ours, theirs)}, len(ours) > 0
}

func (d duel) ratio() string {
	if math.IsNaN(d.Low) {
		return fmt.Sprintf("%.2f", d.Value)
	}
	return fmt.Sprintf("%.2f (%.2f–%.2f)", d.Value, d.Low, d.High)
}

func (d duel) wins() (wins int) {
	for i := range d.ours {
		if game.Score(d.ours[i:i+1]) < game.Score(d.theirs[i:i+1]) {
			wins++
		}
	}
	return wins
}

// need returns the budget after which our score was as good as the rival's final one.
func (c contest) need(d duel) string {
	goal := game.Score(d.theirs)
	if i := slices.IndexFunc(d.side.curve(c.budget), func(score float64) bool { return score <= goal }); i >= 0 {
		return strconv.Itoa(i + 1)
	}
	return fmt.Sprint("over ", c.budget)
}

// summarise prints a row for each group and rival, the strongest rival first.
func (c contest) summarise(out io.Writer) {
	heading(out, "Tasks", "Against", "Our score", "Theirs", "Ratio (90%)", "Tasks won", "Budget that we need", "Seeds")
	for _, group := range task.Groups {
		var duels []duel
		for rival := range c.rivals {
			if d, played := c.duel(rival, within(group, task.GroupOf)); played {
				duels = append(duels, d)
			}
		}
		slices.SortFunc(duels, func(a, b duel) int { return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.rival, b.rival)) })
		for _, d := range duels {
			row(out, group, d.rival, fmt.Sprintf("%.4f", game.Score(d.ours)), fmt.Sprintf("%.4f", game.Score(d.theirs)), d.ratio(),
				fmt.Sprintf("%d of %d", d.wins(), len(d.ours)), c.need(d), d.side.seeds())
		}
	}
	fmt.Fprintln(out)
}

// breakDown prints the ratio against each rival for each part of the tasks.
func (c contest) breakDown(out io.Writer, title string, partOf func(string) string) {
	rivals, parts := slices.Sorted(maps.Keys(c.rivals)), map[string]bool{}
	for task := range c.ours {
		parts[partOf(task)] = true
	}
	heading(out, append([]string{"Ratio by " + title}, rivals...)...)
	for _, part := range slices.Sorted(maps.Keys(parts)) {
		cells := make([]string, len(rivals))
		for i, rival := range rivals {
			if d, played := c.duel(rival, within(part, partOf)); played {
				cells[i] = d.ratio()
			}
		}
		row(out, append([]string{part}, cells...)...)
	}
	fmt.Fprintln(out)
}
