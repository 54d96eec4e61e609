package main

import (
	"bufio"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/foretune/foretune/cmd/foretune/internal/serve"
	"github.com/foretune/foretune/cmd/foretune/internal/studyfile"
	"github.com/foretune/foretune/tuner"
)

func serveCommand() *cobra.Command {
	var flags opening
	cmd := studyCommand("serve STUDY", "Ask and tell over standard input and output",
		`Answer one JSON object a line, so that any language can keep its own training loop.
The study is journaled, and serving it again resumes it.

  {"op":"ask"}                                  {"trial":1,"params":{…}} or {"done":true,"reason":"…"}
  {"op":"report","trial":1,"step":3,"loss":0.4} {"stop":false}
  {"op":"tell","trial":1,"loss":0.31}           {}
  {"op":"tell","trial":1,"error":"no memory"}   {}
  {"op":"add","params":{…},"loss":0.5}          {}

report, tell and add also take "cost" and "metrics". Anything wrong gets {"error":"…"}.
With - for STUDY, the first request gives the study: {"op":"open","study":{…},"dir":"…"}.`,
		func(cmd *cobra.Command, path string) error {
			in, out := bufio.NewReader(cmd.InOrStdin()), cmd.OutOrStdout()
			study, err := flags.serve(cmd, path, in)
			if err != nil {
				return err
			}
			return errors.Join(serve.Serve(study, in, out), study.Close())
		})
	flags.addTo(cmd)
	return cmd
}

// serve opens the study in a file, or else the one in the first request.
func (o *opening) serve(cmd *cobra.Command, path string, in *bufio.Reader) (*tuner.Study, error) {
	switch {
	case path == "-" && *o != opening{}:
		return nil, errors.New("with - for the study, its budget and how to resume are in the first request; remove the flags")
	case path == "-":
		return serve.Open(in, cmd.OutOrStdout(), openGiven)
	}
	file, err := o.load(path)
	if err != nil {
		return nil, err
	}
	return openStudy(cmd, file)
}

func openGiven(o serve.Opening) (*tuner.Study, error) {
	file, err := studyfile.Parse(o.Study, o.Dir)
	if err != nil {
		return nil, err
	}
	c := &file.Config
	c.Resume, c.NoSync, c.Inputs, c.Logger = o.Resume, o.Scratch, o.Inputs, console.Logger(slog.LevelWarn)
	if c.Prior, err = priorTrials(file); err != nil {
		return nil, err
	}
	study, err := tuner.Open(file.Space, *c)
	if errors.Is(err, tuner.ErrStale) {
		err = fmt.Errorf(`%w. Set resume to "retune", "fresh" or "anyway"`, err)
	}
	return study, err
}
