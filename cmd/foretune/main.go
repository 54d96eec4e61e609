// Foretune finds the best hyperparameters that a fixed budget can buy. The file docs/cli.md is its manual.
package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foretune/foretune/cmd/foretune/internal/progress"
)

// Exit statuses, besides 0 and that of an [interruption].
const (
	statusFailure = 1
	statusUsage   = 2
)

// subcommands are in the order of the help text.
var subcommands = []func() *cobra.Command{
	initCommand, checkCommand, runCommand, serveCommand, bestCommand, trialsCommand, forecastCommand,
	reportCommand, dashboardCommand, exportCommand, workerCommand,
}

// console takes everything that is not a result.
var console = progress.NewConsole(os.Stderr)

func main() {
	slog.SetDefault(console.Logger(slog.LevelInfo))
	root := rootCommand()
	// Cobra has checked the arguments and flags by the time that it calls this.
	status := statusUsage
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		if err == nil {
			status = statusFailure
		}
		return err
	}
	cmd, err := root.ExecuteC()
	if err == nil {
		return
	}
	if signal, ok := errors.AsType[interruption](err); ok {
		os.Exit(signal.status())
	}
	console.Printf("foretune: %s", strings.TrimSpace(err.Error()))
	if status == statusUsage {
		console.Printf("See: %s --help", cmd.CommandPath())
	}
	os.Exit(status)
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "foretune",
		Short: "Find the best hyperparameters that a fixed budget can buy",
		Example: `  foretune init study.yaml    # write a study file to edit
  foretune run study.yaml     # run it, or resume it
  foretune best study.yaml    # see what won, and what mattered`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, command := range subcommands {
		root.AddCommand(command())
	}
	return root
}

// version is the module's, which Go derives from the checkout's tag or commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// studyCommand returns a subcommand whose one argument is a study.
func studyCommand(use, short, long string, run func(cmd *cobra.Command, path string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Long: long,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("name one study file, as in: %s study.yaml", cmd.CommandPath())
			}
			return nil
		},
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return studyExtensions, cobra.ShellCompDirectiveFilterFileExt
		},
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd, args[0]) },
	}
}
