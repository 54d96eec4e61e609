package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/foretune/foretune/cmd/foretune/internal/render"
	"github.com/foretune/foretune/cmd/foretune/internal/studyfile"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/tuner"
)

func checkCommand() *cobra.Command {
	var samples int
	var log string
	cmd := studyCommand("check STUDY", "Validate a study file",
		"Validate a study file or a W&B sweep file. It needs no budget or trainer, and nothing is run or written.",
		func(cmd *cobra.Command, path string) error {
			file, err := loadStudy(path)
			if err != nil {
				return err
			}
			if samples > 0 {
				return sample(cmd.OutOrStdout(), file, samples)
			}
			if log != "" {
				return preview(cmd.OutOrStdout(), file, log)
			}
			if err := check(cmd, file); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			metric := file.Config.Metric
			_, err = fmt.Fprintln(cmd.OutOrStdout(), text.Printable(fmt.Sprintf("%s is valid: %s %s over %s, with %s.",
				path, metric.Goal, metric.Name, text.Count(len(file.Space.Definitions()), "parameter"),
				cmp.Or(render.Budget(file.Config.Budget), "no budget yet"))))
			if err == nil {
				_, err = io.WriteString(cmd.OutOrStdout(), render.Roles(file.Space))
			}
			return err
		})
	cmd.Flags().Var(count(&samples), "sample", "print only `N` random configurations, one JSON object a line")
	cmd.Flags().StringVar(&log, "log", "", "show what would be read from `FILE`: a run's output, or its metrics file or folder")
	cmd.MarkFlagsMutuallyExclusive("sample", "log")
	return cmd
}

// preview shows what a trial with this output would give.
func preview(w io.Writer, file *studyfile.File, log string) error {
	if file.Trainer.Command == nil {
		file.Trainer.Command = []string{"none"}
	}
	program, err := commandTrainer(file)
	if err != nil {
		return err
	}
	c := file.Config
	description, err := program.Describe(log, &sdk.Trial{Steps: c.Steps, Summary: string(c.Metric.Summary), Maximize: c.Metric.Goal == tuner.Maximize})
	if err != nil {
		return fmt.Errorf("%s: %w", log, err)
	}
	_, err = fmt.Fprint(w, text.Lines(description))
	return err
}

// check finds the mistakes that only show when the file's parts are put together.
// What is merely absent from this machine, or does not exist yet, is a warning.
func check(cmd *cobra.Command, file *studyfile.File) error {
	if err := file.Config.Validate(file.Space); err != nil {
		return err
	}
	if _, err := priorTrials(file); err != nil {
		console.Printf("warning: %v", err)
	}
	if file.Trainer.Command == nil {
		return nil
	}
	_, err := localTrainer(cmd.Context(), file)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		console.Printf("warning: %v", err)
		return nil
	}
	return err
}

func sample(w io.Writer, file *studyfile.File, n int) error {
	out := bufio.NewWriter(w)
	const stream = 0x9e3779b97f4a7c15 // any mixed bits: from a state of all zeros, the first draws are poor
	random := rand.New(rand.NewPCG(uint64(file.Config.Seed), stream))
	x := make([]float64, len(file.Space.Axes()))
	for range n {
		for i := range x {
			x[i] = random.Float64()
		}
		if err := render.JSON(out, file.Space.At(x)); err != nil {
			return err
		}
	}
	return out.Flush()
}
