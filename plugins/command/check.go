package command

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/foretune/foretune/internal/process"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/searchspace"
)

// maxArgument is the most that Linux passes as one argument or variable.
const maxArgument = 128<<10 - 1

// Check implements [sdk.Checker]: every macro must mean something, every listed value must be fit to pass, and the program must exist.
func (t *Trainer) Check(_ context.Context, space *searchspace.Space) error {
	var names []string
	for _, definition := range space.Definitions() {
		names = append(names, definition.Name)
	}
	for _, template := range slices.AppendSeq(append(slices.Clone(t.program()), t.from), maps.Values(t.env)) {
		if err := template.check(names, t.config.Sweep); err != nil {
			return err
		}
	}

	var absent error // comes last, since another machine may have the program
	found := map[string]bool{}
	for _, trial := range samples(space) {
		args, env, err := t.Args(trial)
		if err != nil {
			return err
		}
		if _, _, err := t.source(trial); err != nil {
			return err
		}
		env["FORETUNE_PARAMS"] = t.params(trial).json()
		for _, word := range slices.AppendSeq(slices.Clone(args), maps.Values(env)) {
			if strings.Contains(word, "\x00") || len(word) > maxArgument-len("FORETUNE_PARAMS=") {
				return fmt.Errorf("%.60q cannot be passed to a program, which takes no NUL character and at most 128 KiB in an argument or a variable", word)
			}
		}
		// Where a parameter names the program, only its listed values can be looked for.
		if !found[args[0]] && absent == nil && (!t.program()[0].namesParameter() || isListed(space, t.program()[0])) {
			found[args[0]] = true
			environ, err := process.Environ(env, t.config.GPUs, 0)
			if err != nil {
				return err
			}
			_, absent = process.LookPath(args[0], t.config.Dir, environ)
		}
	}
	return absent
}

func isListed(space *searchspace.Space, program template) bool {
	return !slices.ContainsFunc(space.Definitions(), func(d searchspace.Definition) bool {
		return slices.Contains(program.names(), d.Name) && (len(d.Values) == 0 || len(d.When) > 0)
	})
}

// samples returns trials that between them have each listed value of every parameter, as if all were active.
func samples(space *searchspace.Space) (trials []*sdk.Trial) {
	definitions, most := space.Definitions(), 1
	for _, d := range definitions {
		most = max(most, len(d.Values))
	}
	for i := range most {
		values := map[string]any{}
		for _, d := range definitions {
			switch {
			case len(d.Values) == 0:
				values[d.Name] = d.Max
			default:
				values[d.Name] = d.Values[i%len(d.Values)]
			}
		}
		trial := &sdk.Trial{Dir: "."}
		if trial.Params.UnmarshalJSON([]byte(searchspace.Format(values))) == nil {
			trials = append(trials, trial)
		}
	}
	return trials
}
