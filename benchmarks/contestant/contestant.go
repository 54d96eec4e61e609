// Package contestant makes a [game.Tuner] of foretune and of each of its peers.
package contestant

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/foretune/foretune/benchmarks/game"
)

// Names describes every contestant, for a command's help.
const Names = `  foretune[:SETTINGS]        such as foretune:greedy, foretune:nameless, foretune:lam2016,horizon=2,discount=0.9
  random
  goptuna-tpe, goptuna-cmaes
  optuna-SAMPLER[-PRUNER]    the sampler is tpe, gp or random; the pruner median (the default), halving or hyperband
  botorch, botorch-2-step    LogEI, and a two-step tree`

var pythonNames = regexp.MustCompile(`^(optuna-(tpe|gp|random)(-(median|halving|hyperband))?|botorch(-2-step)?)$`)

// A Contestant plays studies, one at a time.
type Contestant interface {
	// Begin starts a study, and ends the one before.
	Begin(game.Study) (game.Tuner, error)
	// Version changes whenever the contestant's results might.
	Version() string
	Close() error
}

// Options say how to run the contestants that are written in Python.
type Options struct {
	Python   string // the interpreter
	AllCores bool   // else one thread, since their small matrices gain little from more
}

// Open returns the contestant with one of the [Names]. The caller must close it.
func Open(name string, opts Options) (c Contestant, err error) {
	switch head, settings, _ := strings.Cut(name, ":"); {
	case head == "foretune":
		c, err = openForetune(settings)
	case name == "random":
		c = inProcess{beginRandom, "1"}
	case name == "goptuna-tpe" || name == "goptuna-cmaes":
		c = openGoptuna(name == "goptuna-cmaes")
	case pythonNames.MatchString(name):
		c, err = openPython(name, opts)
	default:
		err = fmt.Errorf("no such contestant; use one of\n%s", Names)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return c, nil
}

// inProcess is a contestant whose studies hold nothing but memory.
type inProcess struct {
	begin   func(game.Study) (game.Tuner, error)
	version string
}

func (c inProcess) Begin(s game.Study) (game.Tuner, error) { return c.begin(s) }
func (c inProcess) Version() string                        { return c.version }
func (c inProcess) Close() error                           { return nil }
