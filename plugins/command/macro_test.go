package command_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/foretune/foretune/plugins/command"
	"github.com/foretune/foretune/searchspace"
)

func TestArgs(t *testing.T) {
	const params = `{"lr": 1e-05, "n": 1000000, "on": true, "off": false, "name": "a b ${lr}"}`
	paths := map[string][]string{"opt.lr": {"opt", "lr"}, "opt.adam.beta": {"opt", "adam", "beta"}}
	t.Setenv("DATA", "/data")
	for _, c := range []struct {
		config        command.Config
		params        string
		command, want string // arguments, with | between them
	}{
		{params: params, command: "${args}", want: "--lr=1e-05|--n=1000000|--on=true|--off=false|--name=a b ${lr}"},
		{params: params, command: "${args_no_boolean_flags}", want: "--lr=1e-05|--n=1000000|--on|--name=a b ${lr}"},
		{params: params, command: "${args_json}", want: `{"lr":1e-05,"n":1000000,"on":true,"off":false,"name":"a b ${lr}"}`},
		{params: params, command: "-r|${lr}|${n}x${n}|${name}|$${n}|$n", want: "-r|1e-05|1000000x1000000|a b ${lr}|${n}|$n"},
		{params: `{"a": 1.0}`, command: "${args_no_hyphens}|${args_no_equals}|${args_append_hydra}|${args_override_hydra}", want: "a=1.0|--a|1.0|+a=1.0|++a=1.0"},
		{params: `{"a": [1, null]}`, command: "${args}|${args_no_boolean_flags}", want: "--a=[1,null]|--a=[1,null]"},
		{params: `{"env": "pong"}`, command: "${env}|${trial}|${trial_seed}|${envvar:DATA}/x", want: "pong|7|42|/data/x"},

		{params: `{"sizes": [40, "a b"], "n": 1}`, command: "--sizes|${sizes...}|${n...}|${args...}|--gone|${gone...}", want: "--sizes|40|a b|1|--sizes|40|a b|--n|1"},

		// Hydra has a grammar of its own, and other programs that take name=value have none.
		{params: `{"a": "x,y", "b": "true", "c": {"k": ["v", null]}}`, command: "${args_hydra}|d=${a}|--e=${a}", want: "a='x,y'|b='true'|c={k:[v,null]}|d='x,y'|--e=x,y"},
		{params: `{"a": "x,y"}`, command: "${args_no_hyphens}|d=${a}", want: "a=x,y|d=x,y"},
		{config: command.Config{Sweep: true}, params: `{"a": null}`, command: "testdata/hydra_app.py|${args_no_hyphens}|dir=x/${now:%H}",
			want: "testdata/hydra_app.py|a=null|dir=x/${now:%H}"},

		// An inactive parameter takes its own flag with it, and no other.
		{params: `{}`, command: "--momentum|${m}|-m|${m}|--last", want: "--last"},
		{params: `{}`, command: "--verbose|--momentum=${m}|--multirun|momentum=${m}", want: "--verbose|--multirun"},
		{params: `{}`, command: "--bias|-1|${m}|--a=b|${m}|--|${m}", want: "--bias|-1|--a=b|--"},

		{config: command.Config{Sweep: true}, params: `{"a": true, "b": null, "c": [false, "x", "it's", 0.5], "d.e": "f"}`,
			command: "${args}|${args_json}", want: `--a=True|--b=None|--c=[False, 'x', "it's", 0.5]|--d.e=f|{"a":true,"b":null,"c":[false,"x","it's",0.5],"d.e":"f"}`},
		{config: command.Config{Sweep: true, Paths: paths}, params: `{"opt.lr": 0.1, "n.x": 2, "opt.adam.beta": 0.9}`,
			command: "${args}|${args_json}|${opt.lr}", want: `--opt={'adam': {'beta': 0.9}, 'lr': 0.1}|--n.x=2|{"opt":{"adam":{"beta":0.9},"lr":0.1},"n.x":2}|0.1`},
	} {
		c.config.Command = strings.Split("train|"+c.command, "|")
		args, _, err := newTrainer(t, c.config).Args(newRun(t, c.params).Trial)
		if got := strings.Join(args, "|"); err != nil || got != "train|"+c.want {
			t.Errorf("%s gave %s, %v; want %s", c.command, got, err, c.want)
		}
	}
}

func TestASweepsDefaultCommand(t *testing.T) {
	trial := newRun(t, `{"env": 1}`).Trial
	args, _, err := newTrainer(t, command.Config{Command: []string{"${env}", "${interpreter}", "train.py", "${args}"}, Sweep: true}).Args(trial)
	if err != nil || !strings.HasPrefix(args[0], "python") || !slices.Equal(args[1:], []string{"train.py", "--env=1"}) {
		t.Errorf("got %q, %v", args, err)
	}
	args, _, err = newTrainer(t, command.Config{Command: []string{"${env}", "A=1", "train"}}).Args(trial)
	if err != nil || !slices.Equal(args, []string{"env", "A=1", "train"}) {
		t.Errorf("got %q, %v", args, err)
	}
}

func TestPathsAreAbsolute(t *testing.T) {
	trainer := newTrainer(t, command.Config{Command: []string{"train", "${trial_dir}"}})
	trial := newRun(t, `{}`).Trial
	trial.Dir = "trials"
	want, _ := filepath.Abs("trials")
	if args, _, err := trainer.Args(trial); err != nil || args[1] != want {
		t.Errorf("got %q, %v; want %s", args, err, want)
	}
	trial.Dir = ""
	_, _, err := trainer.Args(trial)
	wantError(t, err, "has none")
}

func TestBadConfigurations(t *testing.T) {
	space := newSpace(t, "lr", "trial")
	for want, config := range map[string]command.Config{
		"the command is empty":              {},
		"names no program":                  {Command: []string{"${env}"}},
		"has no }":                          {Command: program("${lr")},
		"must be a whole argument":          {Command: program("train ${args}")},
		"variable ALL":                      {Command: program(), Env: map[string]string{"ALL": "${args}"}},
		"one group":                         {Command: program(), Pattern: `\d+`},
		"${rl} is neither a parameter (lr,": {Command: program("${rl}")},
		"${envvar:HOME}":                    {Command: program(), Env: map[string]string{"A": "${HOME}"}},
		"NOT_SET_ANYWHERE is not set":       {Command: program("${envvar:NOT_SET_ANYWHERE}")},
		"rename the parameter":              {Command: program("${trial}")},
		"each other's values":               {Command: program(), From: "runs/${trial}*/m.csv", Parallel: true},
		"would read each other's":           {Command: program(), From: "${trial_dir}/../m.csv", Parallel: true},
		"keep one of them":                  {Command: program(), From: "wandb", Pattern: `(\d+)`},
		"no-such-trainer":                   {Command: []string{"no-such-trainer"}},
	} {
		trainer, err := command.New(config)
		if err == nil {
			err = trainer.Check(t.Context(), space)
		}
		wantError(t, err, want)
	}
	if err := newTrainer(t, command.Config{Command: []string{"./train-${lr}"}}).Check(t.Context(), space); err != nil {
		t.Errorf("a program that a parameter chooses was refused: %v", err)
	}
}

func TestCheckRefusesWhatATrialWould(t *testing.T) {
	for _, c := range []struct {
		config command.Config
		value  any
		want   string
	}{
		{command.Config{Command: program("${args}")}, "a\x00", "NUL"},
		{command.Config{Command: program("${args}")}, strings.Repeat("x", 200_000), "128 KiB"},
		{command.Config{Command: program("${args_hydra}")}, "???", "missing value"},
		{command.Config{Command: program("${args_hydra}")}, map[string]any{"a&b": 1}, `"a&b"`},
		{command.Config{Command: program("${v}${envvar:NOT_SET_ANYWHERE}")}, 1, "is not set"},
		{command.Config{Command: []string{"${v}"}}, "no-such-trainer", "no-such-trainer"},
		{command.Config{Command: program(), From: "${trial_dri}/m.csv"}, 1, "neither a parameter"},
		{command.Config{Command: program(), From: "${trial_dir}/[.csv"}, 1, "not closed"},
	} {
		space, err := searchspace.New(searchspace.Definition{Name: "v", Type: searchspace.TypeChoice, Values: []any{self(), c.value}})
		if err == nil {
			err = newTrainer(t, c.config).Check(t.Context(), space)
		}
		wantError(t, err, c.want)
	}
}

func FuzzArgs(f *testing.F) {
	f.Add("--a", "${b}x$${a}", "${args}")
	f.Add("${env}", "${a}", "${")
	trial := newRun(f, `{"a": "${a}", "c.d": [1]}`).Trial
	f.Fuzz(func(t *testing.T, a, b, c string) {
		if trainer, err := command.New(command.Config{Command: []string{a, b, c}}); err == nil {
			_, _, _ = trainer.Args(trial)
		}
		if strings.Contains(b, "$${") {
			return
		}
		escaped := newTrainer(t, command.Config{Command: []string{strings.ReplaceAll(b, "${", "$${")}})
		if args, _, err := escaped.Args(trial); err != nil || args[0] != b {
			t.Errorf("%q, escaped, gave %q, %v", b, args, err)
		}
	})
}
