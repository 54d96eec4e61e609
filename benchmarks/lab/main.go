// Lab measures the planner directly, for those who work on it: it compares settings, checks the
// model's predictions, and refits the tuned constants. Run it without arguments for help.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path"
	"reflect"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/foretune/foretune/benchmarks/game"
	"github.com/foretune/foretune/benchmarks/task"
	"github.com/foretune/foretune/internal/parallel"
	"github.com/foretune/foretune/internal/planner"
)

const usage = `usage: lab COMMAND [flags] [VARIANT ...]

  compare    the regret of each variant, and its ratio to the first's
  predict    each variant's held-out log score and calibration
  curves     how well each variant foresees which stopped trials would have won
  forecast   how often a study ends inside the forecast's 80% interval
  failures   the share of trials that fail when the optimum borders a failing region
  noise      the regret of the luckiest trial and of the believed one, under added noise
  explore    how far from earlier trials the next one is, by the budget that is left
  stops      what early stopping saves, and what it throws away
  fit        move the constants of -vary downhill in -objective, from one variant
  roles      print the table of roles, fitted on the tables; an argument names a family to leave out

A variant changes the defaults, as in "Strategy=greedy,Noise=-4": it names fields of
planner.Options and planner.Tuning. "-" changes nothing, and "Known" gives the planner
the process that a task was drawn from, if there is one. These say what else it is told:

  Roles=none       no parameter has a role; by default each has that of its name
  Roles=unseen     the roles are fitted without the task's own family
  Roles=shuffled   the same, with the names shuffled among the parameters
  Roles=lore       the roles are not fitted at all
  Given=earlier    three 30-trial studies of related tables, by TPE; all these need -related
  Given=misled     the same, with every axis mirrored
  Given=winner     a guess: the winner of one of those studies
  Given=random     a random guess
`

// A lab is the tasks and seeds of one experiment.
type lab struct {
	game.Rules
	sources      []task.Source
	seeds, first int
	base         string
	from         float64
	by           string

	tables        []task.Source
	sightings     func() [][]sighting
	fits, studies sync.Map // of [lab.rolesWithout] and [lab.earlier]
}

func main() {
	log.SetFlags(0)
	debug.SetGCPercent(200)
	var l lab
	flags := flag.NewFlagSet("lab", flag.ExitOnError)
	flags.Usage = func() { fmt.Fprint(os.Stderr, usage, "\n"); flags.PrintDefaults() }
	tables := flags.String("tables", os.Getenv("FORETUNE_TABLES"), "comma-separated `folders` of real tables; without it, only functions are played")
	only := flags.String("only", "", "comma-separated `patterns` of task names; without them, the tables, functions and edges")
	vary := flags.String("vary", "", "the constants to fit, each with its step, as in Noise=0.5,Scale=0.2")
	objective := flags.String("objective", "regret", "what to fit to: regret, or the held-out score")
	rounds := flags.Int("rounds", 1, "steps of the fit, each on new seeds")
	flags.StringVar((*string)(&l.Suite), "suite", "trials", "trials, parallel, cost, curves, pause or steps")
	flags.StringVar(&l.base, "base", "-", "a `variant` that applies before each of the others")
	flags.IntVar(&l.Budget, "budget", 30, "in trials, or in mean costs")
	flags.IntVar(&l.seeds, "seeds", 10, "for each task")
	flags.IntVar(&l.first, "first-seed", 1000, "the first seed")
	flags.Float64Var(&l.from, "from", 0.4, "fit to the mean regret from this share of the budget on")
	flags.StringVar(&l.by, "by", "", "also print every `family` or task")
	related := flags.Bool("related", false, "play only the tables that have three siblings, as Given needs")
	if len(os.Args) < 2 {
		flags.Usage()
		os.Exit(2)
	}
	_ = flags.Parse(os.Args[2:]) // it exits on an error

	l.sources = task.Functions()
	if *tables != "" {
		for _, folder := range strings.Split(*tables, ",") {
			l.tables = append(l.tables, must(task.Tables(folder))...)
		}
		l.sources = slices.Concat(l.sources, l.tables, task.Narrowed(l.tables))
	}
	if *related {
		l.sources = slices.DeleteFunc(slices.Clone(l.tables), func(s task.Source) bool { return len(l.siblings(s.Make(0))) < earlierStudies })
	}
	l.sightings = sync.OnceValue(func() (all [][]sighting) {
		for _, s := range l.tables {
			if !strings.HasPrefix(s.Name, "sklearn") { // those stay out of every fit
				all = append(all, sightings(s.Make(0)))
			}
		}
		return all
	})
	if *only != "" {
		l.sources = task.Matching(slices.Concat(l.sources, task.Draws(), task.Large()), *only)
	}
	if l.sources = slices.DeleteFunc(l.sources, func(s task.Source) bool { return !l.Suite.Fits(s.Make(0)) }); len(l.sources) == 0 {
		log.Fatalf("no task fits the %s suite: check -tables and -only", l.Suite)
	}
	variants := flags.Args()
	if len(variants) == 0 {
		variants = []string{"-"}
	}
	switch command := os.Args[1]; command {
	case "forecast", "failures", "noise", "explore", "stops":
		l.read(gauges[command], variants)
	case "compare":
		l.compare(variants)
	case "curves":
		l.curves(variants)
	case "roles":
		l.roles(variants[0])
	case "predict":
		l.predict(variants)
	case "fit":
		l.fit(variants[0], *vary, *objective, *rounds)
	default:
		flags.Usage()
		os.Exit(2)
	}
}

// options returns the planner's defaults as changed by the base and a variant.
func (l *lab) options(variant string) setup {
	tuning := planner.DefaultTuning
	opts := setup{Options: planner.Options{Tuning: &tuning}, lab: l}
	for _, setting := range strings.Split(l.base+","+variant, ",") {
		if name, value, _ := strings.Cut(setting, "="); name == "Strategy" {
			opts.Strategy = value
		} else if name == "Roles" {
			opts.roles = value
		} else if name == "Given" {
			opts.given = value
		} else if name == "Known" {
			opts.Fixed = new(planner.FixedModel) // play fills it in
		} else if name != "-" {
			*constant(&opts, name) = must(strconv.ParseFloat(value, 64))
		}
	}
	return opts
}

func constant(opts *setup, name string) *float64 {
	for _, owner := range []any{opts.Tuning, &opts.Options} {
		if field := reflect.ValueOf(owner).Elem().FieldByName(name); field.CanFloat() {
			return field.Addr().Interface().(*float64)
		}
	}
	log.Fatalf("no constant is called %q", name)
	return nil
}

// seedsApart is more than the number of tasks.
const seedsApart = 1000

// each measures every task on every seed, and returns the results by task and seed.
func each[T any](l *lab, measure func(source int, t *task.Task, seed int) T) [][]T {
	results := make([][]T, len(l.sources))
	for i := range results {
		results[i] = make([]T, l.seeds)
	}
	parallel.For(len(l.sources)*l.seeds, func(job int) {
		i, s := job%len(l.sources), job/len(l.sources)
		// Tasks of a family resemble each other, so each gets its own seeds.
		seed := (l.first+s)*seedsApart + i
		results[i][s] = measure(i, l.sources[i].Make(seed), seed)
	})
	return results
}

// A group is some tasks that are scored together.
type group struct {
	name    string
	sources []int
}

// groups returns the real tables, each other family, every task if that was asked for, and all together.
func (l *lab) groups() []group {
	groups, all := make([]group, len(task.Groups)), group{name: "all"}
	for i, s := range l.sources {
		name := task.GroupOf(s.Name)
		g := &groups[slices.Index(task.Groups, name)]
		g.name = name
		g.sources, all.sources = append(g.sources, i), append(all.sources, i)
		if name := map[string]string{"task": s.Name, "family": path.Dir(s.Name) + "/*"}[l.by]; name != "" {
			if groups[len(groups)-1].name != name {
				groups = append(groups, group{name: name})
			}
			groups[len(groups)-1].sources = append(groups[len(groups)-1].sources, i)
		}
	}
	return append(slices.DeleteFunc(groups, func(g group) bool { return len(g.sources) == 0 || len(g.sources) == len(l.sources) }), all)
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
