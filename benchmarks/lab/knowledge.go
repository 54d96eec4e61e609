package main

import (
	"log"
	"math/rand/v2"
	"path"
	"slices"
	"sync"

	"github.com/foretune/foretune/benchmarks/contestant"
	"github.com/foretune/foretune/benchmarks/game"
	"github.com/foretune/foretune/benchmarks/task"
	"github.com/foretune/foretune/internal/planner"
	"github.com/foretune/foretune/internal/role"
	"github.com/foretune/foretune/searchspace"
)

// A setup is the planner's options, and what it is told before its first trial.
type setup struct {
	planner.Options
	roles, given string // the values of Roles and Given in a variant
	lab          *lab
}

// Each earlier study is this long, and there are this many.
const earlierTrials, earlierStudies = 30, 3

// tell returns the options for one study.
func (s setup) tell(t *task.Task, seed int) planner.Options {
	opts, rng := s.Options, rand.New(rand.NewPCG(uint64(seed), 6))
	if t.Space != nil && s.roles != "none" {
		space, table := t.Space, role.Table
		switch s.roles {
		case "":
		case "lore":
			table = lore
		case "shuffled":
			space = shuffled(space, rng)
			fallthrough
		case "unseen":
			table = s.lab.rolesWithout(t.Family)
		default:
			log.Fatalf("Roles is %q: use none, lore, unseen or shuffled", s.roles)
		}
		opts.Hints = role.Hints(space, table)
	}
	switch s.given {
	case "":
	case "earlier", "misled":
		for _, h := range s.lab.earlier(t, seed) {
			if s.given == "misled" {
				h = mirrored(h, t)
			}
			opts.Earlier = append(opts.Earlier, h)
		}
	case "winner":
		h := s.lab.earlier(t, seed)[0]
		opts.Guess = h.Finished[(&study{History: h}).luckiest(earlierTrials)].X
	case "random":
		opts.Guess = t.Random(rng)
	default:
		log.Fatalf("Given is %q: use earlier, misled, winner or random", s.given)
	}
	return opts
}

// shuffled returns a space whose parameters have swapped names at random.
func shuffled(space *searchspace.Space, rng *rand.Rand) *searchspace.Space {
	definitions := space.Definitions()
	rng.Shuffle(len(definitions), func(i, j int) { definitions[i].Name, definitions[j].Name = definitions[j].Name, definitions[i].Name })
	return must(task.NewSpace(definitions))
}

// siblings returns the other tables of a task's family that have its axes.
func (l *lab) siblings(t *task.Task) []task.Source {
	return slices.DeleteFunc(slices.Clone(l.tables), func(s task.Source) bool {
		return s.Name == t.Name || path.Dir(s.Name) != path.Dir(t.Name) || !slices.Equal(s.Make(0).Dims, t.Dims)
	})
}

// earlier returns what goptuna's TPE found on some of a task's siblings. Every variant gets the same.
func (l *lab) earlier(t *task.Task, seed int) []planner.History {
	once, _ := l.studies.LoadOrStore(seed, sync.OnceValue(func() (studies []planner.History) {
		siblings, rules := l.siblings(t), game.Rules{Suite: game.Trials, Budget: earlierTrials}
		for k, i := range rand.New(rand.NewPCG(uint64(seed), 7)).Perm(len(siblings))[:earlierStudies] {
			var h planner.History
			related := siblings[i].Make(seed)
			watched := *related
			watched.Loss = func(x []float64) float64 {
				if !slices.ContainsFunc(h.Finished, func(t planner.Trial) bool { return slices.Equal(t.X, x) }) {
					h.Finished = append(h.Finished, planner.Trial{X: x, State: planner.Complete, Loss: related.Loss(x)})
					if related.Cost != nil {
						h.Finished[len(h.Finished)-1].Cost = related.Cost(x)
					}
				}
				return related.Loss(x)
			}
			tpe := must(contestant.Open("goptuna-tpe", contestant.Options{}))
			must(rules.Play(&watched, must(tpe.Begin(rules.Study(related, earlierStudies*seed+k))), seed))
			studies = append(studies, h)
		}
		return studies
	}))
	return once.(func() []planner.History)()
}

// mirrored returns a study with every ordered axis reversed, and every label moved on by one.
func mirrored(h planner.History, t *task.Task) planner.History {
	h.Finished = slices.Clone(h.Finished)
	for j, trial := range h.Finished {
		x := make([]float64, len(trial.X))
		for i, axis := range t.Dims {
			if x[i] = 1 - trial.X[i]; axis.Unordered {
				x[i] = float64((task.Level(trial.X[i], axis.Levels)+1)%axis.Levels)/float64(axis.Levels) + 1e-9
			}
		}
		t.Snap(x)
		h.Finished[j].X = x
	}
	return h
}
