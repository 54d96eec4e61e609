package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foretune/foretune/cmd/foretune/internal/studyfile"
	"github.com/foretune/foretune/plugins/temporal"
)

func workerCommand() *cobra.Command {
	var slots int
	cmd := studyCommand("worker STUDY", "Take a study's trials from Temporal",
		`Run the trials that "foretune run" sends through Temporal, with the trainer in this copy of the study file.

A worker has one slot for each entry of trainer.gpus, or else one. It runs until it gets
Ctrl-C or SIGTERM; its running trials then move to other workers.`,
		func(cmd *cobra.Command, path string) error {
			file, err := loadStudy(path)
			if err != nil {
				return err
			}
			ctx, stop := interruptible(cmd)
			defer stop()
			if err := work(ctx, file, slots); err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
			return nil
		})
	cmd.Flags().Var(count(&slots), "slots", "run `N` trials at once")
	return cmd
}

func work(ctx context.Context, file *studyfile.File, slots int) error {
	config, err := temporalConfig(file)
	if err != nil {
		return err
	}
	gpus := len(file.Trainer.GPUs)
	if gpus > 0 && slots > gpus {
		return fmt.Errorf("--slots is %d, so list as many entries in trainer.gpus, not %d; repeat a GPU to share it, as in [0, 0]", slots, gpus)
	}
	config.Slots, config.Dir = cmp.Or(slots, gpus), filepath.Join(file.Config.Dir, "workers")

	file.Trainer.Env = withoutTemporal(file.Trainer.Env)
	trainer, err := localTrainer(ctx, file)
	if err != nil {
		return err
	}
	defer trainer.Close()
	return temporal.Serve(ctx, trainer, config)
}

// withoutTemporal adds to a trainer's variables so as to empty Temporal's: many trainers print their environment to their log.
func withoutTemporal(env map[string]string) map[string]string {
	hidden := map[string]string{}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "TEMPORAL_") {
			hidden[name] = ""
		}
	}
	maps.Copy(hidden, env)
	return hidden
}

// remoteTrainer returns the trainer that sends a study's trials to its workers.
func remoteTrainer(ctx context.Context, file *studyfile.File) (trainer, error) {
	config, err := temporalConfig(file)
	if err != nil {
		return nil, err
	}
	return temporal.Dial(ctx, config)
}

// temporalConfig returns what a tuner and its workers share. Its version
// holds all of the file that changes what a result means, and nothing that belongs to one machine.
func temporalConfig(file *studyfile.File) (temporal.Config, error) {
	study, t := file.Config, file.Trainer
	switch {
	case file.Temporal == nil:
		return temporal.Config{}, fmt.Errorf(`%s does not send its trials to workers; add temporal: {address: "127.0.0.1:7233"}`, file.Path)
	case study.Trainer == "":
		return temporal.Config{}, fmt.Errorf("%s has no trainer; the tuner's file and the workers' must name the same one", file.Path)
	}
	meaning := []any{
		study.Version, fmt.Sprint(study.Seed), study.Metric.Name, slices.Sorted(maps.Keys(study.Bounds)),
		study.Trainer, t.Env, t.Pattern, cmp.Or(t.Cost, defaultCost(file)),
	}
	if t.From != "" {
		meaning = append(meaning, t.From)
	}
	return temporal.Config{
		Study:   strings.TrimSuffix(filepath.Base(file.Path), filepath.Ext(file.Path)),
		Version: fmt.Sprintf("%q", meaning),
		Space:   file.Space, Inputs: study.Inputs,
		Address: file.Temporal.Address, Namespace: file.Temporal.Namespace, LostAfter: file.Temporal.LostAfter,
		Timeout: study.Timeout,
	}, nil
}
