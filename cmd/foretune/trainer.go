package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/foretune/foretune/cmd/foretune/internal/studyfile"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/plugins"
	"github.com/foretune/foretune/plugins/command"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/searchspace"
)

// A trainer must be closed when the study ends.
type trainer interface {
	sdk.Trainer
	Close() error
}

type closableCommand struct{ *command.Trainer }

func (closableCommand) Close() error { return nil }

// localTrainer returns the study's command or plugin, once that has accepted the space.
func localTrainer(ctx context.Context, file *studyfile.File) (trainer, error) {
	switch t := file.Trainer; {
	case t.Command != nil:
		program, err := commandTrainer(file)
		if err != nil {
			return nil, err
		}
		return closableCommand{program}, program.Check(ctx, file.Space)
	case t.Plugin != nil:
		console.Printf("Starting the plugin %s", text.Command(t.Plugin...))
		plugin, err := plugins.Launch(ctx, plugins.Config{Command: t.Plugin, Dir: file.Folder, Env: t.Env, GPUs: t.GPUs, Grace: t.Grace})
		if err != nil {
			return nil, err
		}
		if err := plugin.Check(ctx, file.Space); err != nil {
			return nil, errors.Join(err, plugin.Close())
		}
		return plugin, nil
	}
	return nil, fmt.Errorf(`%s has no trainer; add one, such as trainer: {command: [python, train.py, "${args}"]}`, file.Path)
}

func commandTrainer(file *studyfile.File) (*command.Trainer, error) {
	t := file.Trainer
	return command.New(command.Config{
		Command: t.Command, Dir: file.Folder, Env: t.Env, GPUs: t.GPUs, Grace: t.Grace,
		Metric: file.Config.Metric.Name, From: t.From, Parallel: file.Config.Parallel > 1 || file.Temporal != nil,
		Pattern: t.Pattern, Bounded: slices.Sorted(maps.Keys(file.Config.Bounds)),
		Cost: cmp.Or(t.Cost, defaultCost(file)), Sweep: t.PythonSpelling, Paths: t.Paths,
	})
}

// defaultCost is the name under which a command may print its cost, if that name can mean nothing else.
func defaultCost(file *studyfile.File) string {
	const name = "cost"
	isParameter := slices.ContainsFunc(file.Space.Definitions(), func(d searchspace.Definition) bool { return d.Name == name })
	if file.Config.Budget.Cost == 0 || file.Config.Metric.Name == name || isParameter {
		return ""
	}
	return name
}
