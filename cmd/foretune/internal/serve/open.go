package serve

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"github.com/foretune/foretune/tuner"
)

// An Opening is the first request of a client that has no study file.
type Opening struct {
	Study   json.RawMessage // what that file would hold
	Dir     string
	Scratch bool // the folder is temporary
	Resume  tuner.Resume
	Inputs  map[string]string
}

var resumes = map[string]tuner.Resume{"": tuner.ResumeIfSame, "retune": tuner.Retune, "fresh": tuner.StartFresh, "anyway": tuner.ResumeAnyway}

// Open answers the first line of in, which must be an opening, and returns the study that it opens.
func Open(in *bufio.Reader, out io.Writer, open func(Opening) (*tuner.Study, error)) (study *tuner.Study, err error) {
	var answer reply
	opening, err := readOpening(in, &answer)
	if err == nil {
		study, err = open(opening)
	}
	if err != nil {
		answer.Error = err.Error()
	} else {
		answer.Notes = study.Notes()
	}
	_ = json.NewEncoder(out).Encode(answer) // a client that has gone sends nothing more, which ends the command
	return study, err
}

func readOpening(in *bufio.Reader, answer *reply) (o Opening, _ error) {
	line, err := readLine(in)
	if err != nil {
		return o, fmt.Errorf("reading the first request: %w", err)
	}
	r, err := parse(line)
	if err != nil {
		return o, err
	}
	answer.ID = r.fields["id"]
	const ways = `"retune", "fresh" or "anyway"`
	var op, resume string
	if r.decode("op", `"open"`, &op); op != "open" {
		r.want("op", r.fields["op"], `"open" first, since no study file is named`)
	}
	r.only("op", "study", "dir", "scratch", "resume", "inputs")
	r.decode("study", "an object with the keys of a study file", &o.Study)
	r.optional("dir", "the path of a folder", &o.Dir)
	r.optional("scratch", "true or false", &o.Scratch)
	r.optional("inputs", "an object of texts", &o.Inputs)
	r.optional("resume", ways, &resume)
	var known bool
	if o.Resume, known = resumes[resume]; !known {
		r.want("resume", r.fields["resume"], ways)
	}
	return o, r.err
}
