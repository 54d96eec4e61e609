package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

const repository = "../.."

var (
	invocation = regexp.MustCompile(`(?:^\s*|^\$ |[|;&] |\()(?:[A-Z_]+=\S+ )*(?:go run \./cmd/|\./)?foretune ([a-z-][^|<>#&;)]*)`)
	codeSpan   = regexp.MustCompile("`[^`]+`")
)

// commandsIn yields the arguments of each foretune command in a page, and whether it is in a shell block.
// One in a sentence may leave out its arguments.
func commandsIn(page string) func(func(args []string, whole bool) bool) {
	return func(yield func([]string, bool) bool) {
		fenced, shell := false, false
		for line := range strings.Lines(page) {
			if language, ok := strings.CutPrefix(strings.TrimSpace(line), "```"); ok {
				fenced = !fenced
				shell = fenced && slices.Contains([]string{"sh", "bash", "shell", "console"}, language)
				continue
			}
			pieces := []string{line}
			if !shell {
				pieces = codeSpan.FindAllString(line, -1)
			}
			for _, piece := range pieces {
				for _, match := range invocation.FindAllStringSubmatch(strings.Trim(piece, "`"), -1) {
					if !yield(strings.Fields(strings.ReplaceAll(match[1], " N", " 3")), shell) {
						return
					}
				}
			}
		}
	}
}

func parseCommand(args []string) (*cobra.Command, error) {
	root := rootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	cmd, rest, err := root.Find(args)
	if err != nil {
		return nil, err
	}
	cmd.InitDefaultHelpFlag()
	return cmd, cmd.ParseFlags(rest)
}

func TestTheCommandsInTheDocs(t *testing.T) {
	t.Parallel()
	finished := newWorkspace(t, `
budget: {trials: 8}
stop: {target: 2} # which every trial meets, so that a larger budget runs nothing
parameters: {x: {type: float, min: 0, max: 1}}
trainer: {command: [trainer, "${args}"]}
`)
	finished.write("output.log", "loss: 0.5\n")
	s := finished.serve()
	for _, x := range []string{"1", "3", "4", "6", "7", "9"} {
		s.call(`{"op":"add","params":{"x":0.` + x + `},"loss":1.` + x + `}`)
	}
	s.close()

	pages, _ := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	readme, _ := filepath.Glob(filepath.Join(repository, "README.md"))
	ran := 0
	for _, page := range append(pages, readme...) {
		content, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for args, whole := range commandsIn(string(content)) {
			cmd, err := parseCommand(args)
			if err == nil && whole {
				err = cmd.ValidateArgs(cmd.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: foretune %s: %v", page, strings.Join(args, " "), err)
			} else if whole {
				ran++
				runDocumented(t, finished, cmd, args)
			}
		}
	}
	if ran < len(subcommands) {
		t.Errorf("only %d commands were found", ran)
	}
}

// runDocumented runs a command on a copy of a finished study. A study in the repository needs
// its own trainer and time, so it is only checked; a server is only parsed.
func runDocumented(t *testing.T, finished workspace, cmd *cobra.Command, args []string) {
	w, study := workspace{t, t.TempDir()}, cmd.Flags().Arg(0)
	switch {
	case strings.HasPrefix(study, "examples/"):
		workspace{t, repository}.foretune("check", study)
		return
	case cmd.Name() == "dashboard" || cmd.Name() == "worker":
		return
	case cmd.Name() != "init" && strings.Contains(cmd.Use, "STUDY"):
		if err := os.CopyFS(w.dir, os.DirFS(finished.dir)); err != nil {
			t.Fatal(err)
		}
		if filepath.Ext(study) != ".foretune" {
			args[slices.Index(args, study)] = "study.yaml"
		}
	}
	w.foretune(args...)
}

func TestEverySubcommandIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(repository, "docs", "cli.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, cmd := range rootCommand().Commands() {
		if !strings.Contains(string(manual), "`foretune "+cmd.Name()) {
			t.Errorf("docs/cli.md does not list %s", cmd.Name())
		}
	}
}
