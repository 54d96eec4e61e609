// Package serve speaks a study's ask/tell protocol: one JSON object a line, each way.
// The file docs/serve.md defines it.
package serve

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

// maxLine is the size of the longest request, with its line end. One for the largest space is far shorter.
const maxLine = 4 << 20

var errLongLine = fmt.Errorf("the line is longer than the limit of %d MiB", maxLine>>20)

type reply struct {
	Trial  int                 `json:"trial,omitempty"`
	Params *searchspace.Params `json:"params,omitempty"`
	Step   int                 `json:"step,omitempty"`
	Stop   *bool               `json:"stop,omitempty"`
	Done   bool                `json:"done,omitempty"`
	Wait   bool                `json:"wait,omitempty"`
	Reason string              `json:"reason,omitempty"`
	Error  string              `json:"error,omitempty"`
}

// Serve answers each line of in with one line on out, until the input ends.
// A bad request gets an error as its reply; only a failure to read or write is returned.
func Serve(study *tuner.Study, in io.Reader, out io.Writer) error {
	lines, replies := bufio.NewReader(in), json.NewEncoder(out)
	for {
		line, err := readLine(lines)
		var answer reply
		switch {
		case err == nil:
			answer, err = handle(study, line)
		case errors.Is(err, io.EOF):
			return nil
		case !errors.Is(err, errLongLine):
			return fmt.Errorf("reading a request: %w", err)
		}
		if err != nil {
			answer = reply{Error: err.Error()}
		}
		if err := replies.Encode(answer); err != nil {
			return fmt.Errorf("writing a reply: %w", err)
		}
	}
}

// readLine returns the next line, which need not end in a newline. It skips one that is too long.
func readLine(r *bufio.Reader) (line []byte, _ error) {
	for size := 0; ; {
		part, err := r.ReadSlice('\n')
		if size += len(part); size <= maxLine {
			line = append(line, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && (size == 0 || !errors.Is(err, io.EOF)):
			return nil, err
		case size > maxLine:
			return nil, errLongLine
		default:
			return line, nil
		}
	}
}

func handle(study *tuner.Study, line []byte) (reply, error) {
	r, err := parse(line)
	if err != nil {
		return reply{}, err
	}
	const ops = `"ask", "report", "tell" or "add"`
	var op string
	switch r.decode("op", ops, &op); op {
	case "ask":
		if r.only("op"); r.err == nil {
			return ask(study)
		}
	case "report":
		r.only("op", "trial", "step", "loss", "cost", "metrics")
		if trial, step, outcome := r.count("trial"), r.count("step"), r.outcome(); r.err == nil {
			stop, err := study.Report(trial, step, outcome)
			return reply{Stop: &stop}, err
		}
	case "tell":
		r.only("op", "trial", "loss", "error", "cost", "metrics")
		if trial, outcome := r.count("trial"), r.outcome(); r.err == nil {
			return reply{}, study.Tell(trial, outcome)
		}
	case "add":
		r.only("op", "params", "loss", "error", "cost", "metrics")
		if params, outcome := r.params(), r.outcome(); r.err == nil {
			return reply{}, study.Add(params, outcome)
		}
	default:
		r.want("op", r.fields["op"], ops)
	}
	return reply{}, r.err
}

func ask(study *tuner.Study) (reply, error) {
	trial, err := study.Ask()
	switch wait := errors.Is(err, tuner.ErrWait); {
	case wait || errors.Is(err, tuner.ErrDone):
		return reply{Done: true, Wait: wait, Reason: err.Error()}, nil
	case err != nil:
		return reply{}, err
	}
	return reply{Trial: trial.Number, Params: &trial.Params, Step: trial.StoppedAt}, nil
}
