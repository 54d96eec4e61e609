package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/foretune/foretune/cmd/foretune/internal/serve"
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

report, tell and add also take "cost" and "metrics". Anything wrong gets {"error":"…"}.`,
		func(cmd *cobra.Command, path string) error {
			file, err := flags.load(path)
			if err != nil {
				return err
			}
			study, err := openStudy(cmd, file)
			if err != nil {
				return err
			}
			return errors.Join(serve.Serve(study, cmd.InOrStdin(), cmd.OutOrStdout()), study.Close())
		})
	flags.addTo(cmd)
	return cmd
}
