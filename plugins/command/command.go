// Package command makes an [sdk.Trainer] of any program. It runs the program once for each trial, never
// through a shell, and reads the loss from its metrics files or from what it prints.
//
// Arguments and environment values can hold macros:
//
//	${NAME}            the value of that parameter; if it is inactive, the argument is dropped, with its flag
//	${args}            --lr=0.001 --layers=3 …
//	${args_json}       {"lr":0.001,"layers":3}
//	${args_json_file}  the path of a file with that JSON
//	${trial}           the trial's number; also ${trial_dir} and ${trial_seed}
//
// The file docs/commands.md lists them all, and docs/metrics.md says how metrics are read.
package command

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/foretune/foretune/internal/process"
	"github.com/foretune/foretune/plugins/command/internal/metricline"
)

// Config says how to run a program and how to read what it prints. Only Command is required.
type Config struct {
	Command []string          // the program and its arguments, which can hold macros
	Dir     string            // where it runs; empty means the current folder
	Env     map[string]string // added to its environment; values can hold macros
	GPUs    []string          // CUDA_VISIBLE_DEVICES for each slot
	Grace   time.Duration     // between the polite signal and the kill; zero means ten seconds

	Metric string // the name of the loss; empty means "loss"
	// From is where the program keeps its metrics: "wandb", "mlflow", or the path of TensorBoard events, CSV or JSON Lines,
	// which may hold *, ** and macros. Empty means what it prints. Lines in the file $FORETUNE_METRICS come before either.
	From string
	// Parallel says that trials may run at once, so that a From that they would share is refused before the first.
	Parallel bool
	Pattern  string // a regular expression with a group around the loss, for output in which it has no name
	// Every other metric is recorded under its own name. Extra adds names that are found as the loss's is, and
	// Bounded those that a trial must give.
	Extra, Bounded []string
	// Cost is the name of the trial's total cost so far; empty means that the cost is in seconds.
	// A trial that never gives it fails, unless the name is just "cost".
	Cost string

	// Sweep passes parameters as a Weights & Biases agent does: spelled True, False and None, and in wandb.config too.
	// Without From or Pattern, it reads what the program logs to Weights & Biases, or else what it prints.
	Sweep bool
	// Paths gives, by name, the keys of each parameter that the program gets inside a nested object.
	Paths map[string][]string
}

// A Trainer runs a program for each trial. It is safe for concurrent use.
type Trainer struct {
	config  Config
	command []template
	env     map[string]template
	from    template // nil unless From is a path
	tracker string   // "wandb" or "mlflow", if that library is followed
	hydra   bool     // values are written in Hydra's grammar
	pattern *metricline.Pattern
	lesson  atomic.Pointer[lesson]
	units   sync.Map // by metric, the unit that it was first printed in
}

// New checks a configuration and returns its trainer. It starts nothing, and the trainer needs no closing.
func New(config Config) (*Trainer, error) {
	if len(config.Command) == 0 {
		return nil, errors.New(`the command is empty: give a program and its arguments, such as [python, train.py, "${args}"]`)
	}
	config.Metric, config.Grace = cmp.Or(config.Metric, "loss"), cmp.Or(config.Grace, process.DefaultGrace)
	config.GPUs, config.Extra, config.Paths = slices.Clone(config.GPUs), slices.Concat(config.Extra, config.Bounded), maps.Clone(config.Paths)
	config.Bounded = slices.Clone(config.Bounded)
	t := &Trainer{config: config, command: make([]template, len(config.Command)), env: map[string]template{}}

	var err error
	for i, argument := range config.Command {
		if t.command[i], err = parseTemplate(argument, true); err != nil {
			return nil, fmt.Errorf("the command's argument %q: %w", argument, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(config.Env)) {
		if t.env[name], err = parseTemplate(config.Env[name], false); err != nil {
			return nil, fmt.Errorf("the environment variable %s: %w", name, err)
		}
	}
	if err := t.setSource(); err != nil {
		return nil, err
	}
	t.hydra = t.runsHydra()
	return t, nil
}
