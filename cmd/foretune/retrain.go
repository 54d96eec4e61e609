package main

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/foretune/foretune/cmd/foretune/internal/render"
	"github.com/foretune/foretune/cmd/foretune/internal/studyfile"
	"github.com/foretune/foretune/internal/signpost"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/tuner"
)

// retrainFolder, inside the best trial's, takes the place of ${trial_dir}, so that the trial's checkpoints are neither resumed nor overwritten.
const retrainFolder = "retrained"

// trainingCommand returns the shell command that trains the best trial again from the working folder, if there is one.
func trainingCommand(file *studyfile.File, result *tuner.Result) string {
	best := result.Best
	if best == nil || file.Trainer.Command == nil || file.Config.Trainer != result.Config.Trainer {
		return ""
	}
	output, usesOutput := filepath.Join(best.Dir, retrainFolder), false
	program, err := commandTrainer(withMacros(*file, func(name string) (string, bool) {
		if name == "trial_dir" && best.Dir != "" {
			usesOutput = true
			return output, true
		}
		variable, ok := strings.CutPrefix(name, "envvar:")
		return text.Variable(variable), ok // for the shell to fill in, since it may be a secret
	}))
	if err != nil {
		return ""
	}
	_, folder := signpost.Follow(best.Dir)
	args, env, err := program.Args(&sdk.Trial{
		Params: best.Params, Number: best.Number, ID: best.ID, Seed: best.Seed, Steps: best.Steps, Dir: folder,
	})
	if err != nil {
		return ""
	}
	if len(env) > 0 {
		settings := []string{"env"}
		for _, name := range slices.Sorted(maps.Keys(env)) {
			settings = append(settings, name+"="+env[name])
		}
		args = append(settings, args...)
	}

	var steps []string
	if usesOutput {
		steps = append(steps, text.Command("mkdir", "-p", render.Path(output)))
	}
	if folder := render.Path(file.Folder); folder != "." {
		steps = append(steps, text.Command("cd", folder))
	}
	return strings.Join(append(steps, text.Command(args...)), " && ")
}

// withMacros returns a copy of a file in whose command and environment some macros have been filled in.
func withMacros(file studyfile.File, value func(name string) (_ string, fill bool)) *studyfile.File {
	macros := regexp.MustCompile(`\$\$\{|\$\{(\w+(?::\w+)?)\}`)
	fill := func(template string) string {
		return macros.ReplaceAllStringFunc(template, func(macro string) string {
			if filling, ok := value(macros.FindStringSubmatch(macro)[1]); ok {
				return strings.ReplaceAll(filling, "${", "$${")
			}
			return macro
		})
	}
	t := &file.Trainer
	t.Command, t.Env = slices.Clone(t.Command), maps.Clone(t.Env)
	for i, template := range t.Command {
		t.Command[i] = fill(template)
	}
	for name, template := range t.Env {
		t.Env[name] = fill(template)
	}
	return &file
}
