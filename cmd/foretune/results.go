package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/foretune/foretune/cmd/foretune/internal/render"
	"github.com/foretune/foretune/cmd/foretune/internal/studyfile"
	"github.com/foretune/foretune/report"
	"github.com/foretune/foretune/tuner"
)

func bestCommand() *cobra.Command {
	var as format
	cmd := studyCommand("best STUDY", "Print the best configuration, what mattered, and advice",
		"Print the best trial so far, each parameter's importance, and advice on the ranges. The study may be running.",
		func(cmd *cobra.Command, path string) error {
			result, err := readResult(path)
			if err != nil {
				return err
			}
			summary := render.Summary{Result: result, Findings: report.Explain(result)}
			summary.Model, _ = result.Model() // with too few results there is nothing to add
			if file, err := studyfile.Load(path); err == nil {
				summary.Command = trainingCommand(file, result)
			}
			switch out := cmd.OutOrStdout(); {
			case as.name == "text":
				err = summary.Text(out)
			case result.Best != nil:
				err = summary.JSON(out)
			}
			if result.Best == nil {
				return result.Err()
			}
			return err
		})
	as.addTo(cmd, "text", "json")
	return cmd
}

func trialsCommand() *cobra.Command {
	var as format
	cmd := studyCommand("trials STUDY", "List the trials",
		"List every trial. The table rounds its numbers; JSON and CSV are exact. The study may be running.",
		func(cmd *cobra.Command, path string) error {
			result, err := readResult(path)
			if errors.Is(err, tuner.ErrNoStudy) && !isFolder(path) {
				var file *studyfile.File
				if file, err = studyfile.Load(path); err == nil {
					result = &tuner.Result{Space: file.Space, Config: file.Config}
				}
			}
			if err != nil {
				return err
			}
			write := map[string]func(io.Writer, *tuner.Result) error{
				"table": render.TrialsTable, "json": render.TrialsJSON, "csv": render.TrialsCSV,
			}
			return write[as.name](cmd.OutOrStdout(), result)
		})
	as.addTo(cmd, "table", "json", "csv")
	return cmd
}

func forecastCommand() *cobra.Command {
	var as format
	var more tuner.Budget
	cmd := studyCommand("forecast STUDY", "Say what more budget would probably buy",
		`Predict the best loss after more budget, with an 80% interval. Of several limits, the first to be
reached counts. With none, the forecast is for as much again as the study's budget.`,
		func(cmd *cobra.Command, path string) error {
			result, err := readResult(path)
			if err != nil {
				return err
			}
			forecast, err := render.NewForecast(result, cmp.Or(more, result.Config.Budget))
			switch {
			case errors.Is(err, tuner.ErrTooFewResults):
				return fmt.Errorf("%w; run a few more first", err)
			case err != nil:
				return err
			case as.name == "json":
				return forecast.JSON(cmd.OutOrStdout())
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), forecast)
			return err
		})
	parseFloat := func(s string) (float64, error) { return strconv.ParseFloat(s, 64) }
	cmd.Flags().Var(count(&more.Trials), "trials", "`N` more trials")
	cmd.Flags().Var(positive[float64]{&more.Cost, parseFloat, "a number above 0"}, "cost", "this much more `COST`, in the trainer's unit or in seconds")
	cmd.Flags().Var(positive[time.Duration]{&more.Time, time.ParseDuration, "a time with its unit, such as 90m or 8h"}, "time", "this much more `TIME`, such as 8h")
	as.addTo(cmd, "text", "json")
	return cmd
}
