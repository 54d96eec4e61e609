package command

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/foretune/foretune/sdk"
)

const (
	// envMacro is how a sweep's command starts. Anywhere else, env can be a parameter's name.
	envMacro     = "env"
	envvarPrefix = "envvar:"
	// spread, after a name, makes an argument of each item of a list.
	spread = "..."
)

// listMacros stand for all the parameters. Each gives the arguments for one of them.
var listMacros = map[string]func(name, text string, value any) []string{
	"args":                prefixed("--"),
	"args_no_hyphens":     prefixed(""),
	"args_hydra":          prefixed(""),
	"args_append_hydra":   prefixed("+"),
	"args_override_hydra": prefixed("++"),
	"args" + spread:       apart,
	"args_no_equals":      apart,
	"args_no_boolean_flags": func(name, text string, value any) []string {
		switch value {
		case true:
			return []string{"--" + name}
		case false:
			return nil
		}
		return prefixed("--")(name, text, value)
	},
}

func apart(name, text string, _ any) []string { return []string{"--" + name, text} }

func prefixed(prefix string) func(name, text string, _ any) []string {
	return func(name, text string, _ any) []string { return []string{prefix + name + "=" + text} }
}

// textMacros stand for one piece of text.
var textMacros = map[string]func(*expansion) string{
	"trial":          func(e *expansion) string { return strconv.Itoa(e.trial.Number) },
	"trial_seed":     func(e *expansion) string { return strconv.FormatInt(e.trial.Seed, 10) },
	"trial_dir":      func(e *expansion) string { return e.path("") },
	"args_json":      func(e *expansion) string { return e.params.json() },
	"args_json_file": func(e *expansion) string { return e.path(paramsFile) },
	"interpreter": func(*expansion) string {
		if _, err := exec.LookPath("python"); err != nil {
			return "python3"
		}
		return "python"
	},
}

func isMacro(name string) bool {
	return listMacros[name] != nil || textMacros[name] != nil || strings.HasPrefix(name, envvarPrefix)
}

// isForeign reports whether a macro is one of the program's own, such as Hydra's ${now:%H}. A sweep passes those on.
func isForeign(name string) bool { return strings.Contains(name, ":") && !isMacro(name) }

// A template is an argument or an environment value: text at the even places, and names of macros at the odd ones.
type template []string

// parseTemplate reads ${name} as a macro, and $${ as the text ${.
func parseTemplate(text string, argument bool) (template, error) {
	parts := template{""}
	for {
		before, after, found := strings.Cut(text, "${")
		parts[len(parts)-1] += before
		if !found {
			break
		}
		if strings.HasSuffix(before, "$") {
			parts[len(parts)-1] += "{"
			text = after
			continue
		}
		name, rest, closed := strings.Cut(after, "}")
		if !closed {
			return nil, errors.New("a ${ has no }: close it, or write $${ for the text itself")
		}
		parts, text = append(parts, name, ""), rest
	}
	for _, name := range parts.names() {
		if (listMacros[name] != nil || strings.HasSuffix(name, spread)) && (!argument || parts.only() != name) {
			return nil, fmt.Errorf("${%s} stands for several arguments, so it must be a whole argument of the command; "+
				"within text, use ${args_json} or one parameter's ${NAME}", name)
		}
	}
	return parts, nil
}

func (t template) names() (names []string) {
	for i := 1; i < len(t); i += 2 {
		names = append(names, t[i])
	}
	return names
}

// only returns the name of the macro that is the whole template, or "".
func (t template) only() string {
	if len(t) == 3 && t[0] == "" && t[2] == "" {
		return t[1]
	}
	return ""
}

func (t template) namesParameter() bool {
	return slices.ContainsFunc(t.names(), func(name string) bool { return !isMacro(name) && !isForeign(name) })
}

// isFlagOf reports whether t is a flag whose value is the next argument, as in "--momentum ${momentum}".
func (t template) isFlagOf(next template) bool {
	name := strings.TrimLeft(t[0], "-")
	_, notNumber := strconv.ParseFloat(name, 64)
	return len(t) == 1 && name != t[0] && name != "" && notNumber != nil && !strings.Contains(name, "=") &&
		!strings.HasPrefix(next[0], "-") && !strings.Contains(next[0], "=")
}

// check makes sure that each macro has exactly one meaning. A sweep's macros are never its parameters.
func (t template) check(parameters []string, sweep bool) error {
	for _, name := range t.names() {
		switch parameter := slices.Contains(parameters, name) || !isMacro(name) && slices.Contains(parameters, strings.TrimSuffix(name, spread)); {
		case sweep && isForeign(name):
		case parameter && isMacro(name) && !sweep:
			return fmt.Errorf("${%s} is both a parameter and a macro of its own: rename the parameter", name)
		case !parameter && !isMacro(name):
			macros := slices.AppendSeq(slices.Collect(maps.Keys(listMacros)), maps.Keys(textMacros))
			slices.Sort(macros)
			return fmt.Errorf("${%s} is neither a parameter (%s) nor a macro (%s); write ${envvar:%[1]s} for an environment variable, or $${%[1]s} for the text itself",
				name, strings.Join(parameters, ", "), strings.Join(macros, ", "))
		}
	}
	return nil
}

// An expansion fills in templates for one trial.
type expansion struct {
	trial  *sdk.Trial
	params params
	err    error
}

// fill returns a template's text, and false if it names an inactive parameter.
func (e *expansion) fill(t template, spell func(any) string) (string, bool) {
	var text strings.Builder
	active := true
	for i, part := range t {
		variable, isVariable := strings.CutPrefix(part, envvarPrefix)
		switch {
		case i%2 == 0:
			text.WriteString(part)
		case textMacros[part] != nil:
			text.WriteString(textMacros[part](e))
		case isVariable:
			value, set := os.LookupEnv(variable)
			if !set {
				e.err = fmt.Errorf("${%s}: the environment variable %s is not set", part, variable)
			}
			text.WriteString(value)
		default:
			value, given := e.trial.Params.Value(part)
			if !given && e.params.python && isForeign(part) {
				value, given = "${"+part+"}", true
				spell = e.params.spell
			}
			if active = active && given; given {
				text.WriteString(spell(value))
			}
		}
	}
	return text.String(), active
}

// path returns the absolute path of a file in the trial's folder, since the program runs in another.
func (e *expansion) path(file string) string {
	path, err := filepath.Abs(filepath.Join(e.trial.Dir, file))
	if e.trial.Dir == "" {
		err = fmt.Errorf("the command uses the trial's folder, and trial %d has none", e.trial.Number)
	}
	if err != nil {
		e.err = err
	}
	return path
}

// program returns the command without a leading ${env}, which only finds the program on the PATH, as we do.
func (t *Trainer) program() []template {
	if t.command[0].only() != envMacro {
		return t.command
	}
	if rest := t.command[1:]; len(rest) == 0 || !strings.Contains(rest[0][0], "=") {
		return rest
	}
	return append([]template{{"env"}}, t.command[1:]...) // it sets variables too
}

// Args returns the program and arguments that train a trial, and the configured environment variables,
// with their macros filled in. It writes and starts nothing.
func (t *Trainer) Args(trial *sdk.Trial) (args []string, env map[string]string, err error) {
	e := expansion{trial: trial, params: t.params(trial)}
	command := t.program()
	for i, argument := range command {
		if words, active := t.expand(&e, argument); active {
			args = append(args, words...)
		} else if i > 0 && command[i-1].isFlagOf(argument) {
			args = args[:len(args)-1]
		}
	}
	if len(args) == 0 {
		return nil, nil, errors.New("the command names no program: put one first")
	}
	env = map[string]string{}
	for name, value := range t.env {
		if text, active := e.fill(value, e.params.spell); active {
			env[name] = text
		}
	}
	return args, env, e.err
}

// expand returns the arguments that one template stands for, and false if it names an inactive parameter.
func (t *Trainer) expand(e *expansion, argument template) (args []string, active bool) {
	macro, spell := argument.only(), e.params.spell
	override := len(argument) == 3 && argument[2] == "" && hydraOverride.MatchString(argument[0])
	if strings.HasSuffix(macro, "_hydra") && isMacro(macro) || t.hydra && (macro == "args_no_hyphens" || override) {
		spell = e.hydra
	}
	name, spreads := strings.CutSuffix(macro, spread)
	items := func(value any) (words []string) {
		list, isList := value.([]any)
		if !isList || !spreads {
			list = []any{value}
		}
		for _, item := range list {
			words = append(words, spell(item))
		}
		return words
	}
	switch list := listMacros[macro]; {
	case list != nil:
		for name, value := range e.params.all() {
			if spreads {
				args = append(append(args, "--"+name), items(value)...)
			} else {
				args = append(args, list(name, spell(value), value)...)
			}
			if strings.HasSuffix(macro, "_hydra") && !hydraOverride.MatchString(name+"=") {
				e.err = fmt.Errorf("parameter %q: Hydra takes no such name; use letters, digits, _ and -, with dots between the keys", name)
			}
		}
		return args, true
	case spreads:
		value, active := e.trial.Params.Value(name)
		return items(value), active
	}
	text, active := e.fill(argument, spell)
	return []string{text}, active
}
