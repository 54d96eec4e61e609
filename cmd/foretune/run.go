package main

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/foretune/foretune/cmd/foretune/internal/progress"
	"github.com/foretune/foretune/cmd/foretune/internal/render"
	"github.com/foretune/foretune/cmd/foretune/internal/studyfile"
	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/tuner"
)

func runCommand() *cobra.Command {
	var flags opening
	cmd := studyCommand("run STUDY", "Run a study, or resume it",
		`Run the study's trainer until the budget is spent, then print the best configuration.

Every result is saved as it arrives, so the study can be stopped or killed at any moment,
and the same command resumes it. A larger budget extends it.`,
		func(cmd *cobra.Command, path string) error {
			file, err := flags.load(path)
			if err != nil {
				return err
			}
			result, err := runStudy(cmd, file)
			if result == nil {
				return err
			}
			return conclude(cmd, file, result, err)
		})
	flags.addTo(cmd)
	return cmd
}

// runStudy returns a nil result if the study could not begin.
func runStudy(cmd *cobra.Command, file *studyfile.File) (_ *tuner.Result, err error) {
	// Opening would say so too, but only after a second plugin had taken the running one's GPU.
	if err := journal.Taken(file.Config.Dir); err != nil {
		return nil, err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	defer func() {
		if ctx.Err() != nil && (errors.Is(err, sdk.ErrInterrupted) || errors.Is(err, context.Canceled)) {
			err = context.Cause(ctx)
		}
	}()

	// The trainer comes first, so that one that cannot start leaves the study as it was.
	connect := localTrainer
	if file.Temporal != nil {
		connect = remoteTrainer
	}
	trainer, err := connect(ctx, file)
	if err != nil {
		return nil, err
	}
	defer trainer.Close()

	var display *progress.Display
	file.Config.Progress = func(e tuner.Event) { display.Update(e) }
	study, err := openStudy(cmd, file)
	if err != nil {
		return nil, err
	}
	opened := study.Result()
	if len(opened.Trials) > 0 {
		console.Printf("Resuming %s after %s.", file.Path, render.Spent(opened.Spent, opened.Config.Budget))
	}
	display = console.Follow(opened)
	defer display.Close()
	result, err := study.Run(ctx, trainer)
	return result, cmp.Or(err, study.Close())
}

// conclude says how a run ended, and returns its error.
func conclude(cmd *cobra.Command, file *studyfile.File, result *tuner.Result, err error) error {
	summary := render.Summary{Result: result, Command: trainingCommand(file, result)}
	if err == nil {
		summary.Model, _ = result.Model() // with too few results there is nothing to add
		if !slices.Contains([]tuner.Reason{tuner.ReasonExhausted, tuner.ReasonTarget}, result.Reason) {
			summary.Forecast, _ = render.NewForecast(result, result.Config.Budget)
		}
	}
	console.Printf("")
	err = cmp.Or(err, summary.Text(cmd.OutOrStdout()))
	switch {
	case errors.As(err, new(interruption)):
		console.Printf("\nTo resume: %s", resumeCommand(cmd))
	case err == nil && result.Reason == tuner.ReasonTrials:
		total := int(math.Ceil(result.Spent.Trials)) + result.Config.Budget.Trials
		console.Printf("To go on: %s --trials %d", text.Command("foretune", "run", file.Path), total)
	}
	return err
}
