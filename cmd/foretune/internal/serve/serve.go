// Package serve speaks a study's ask/tell protocol: one JSON object a line, each way.
// The file docs/serve.md defines it.
package serve

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/foretune/foretune/cmd/foretune/internal/render"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

// maxLine is the size of the longest request, with its line end. One for the largest space is far shorter.
const maxLine = 4 << 20

var errLongLine = fmt.Errorf("the line is longer than the limit of %d MiB", maxLine>>20)

type reply struct {
	ID      json.RawMessage     `json:"id,omitempty"`
	Trial   int                 `json:"trial,omitempty"`
	Params  *searchspace.Params `json:"params,omitempty"`
	Step    int                 `json:"step,omitempty"`
	Details *details            `json:"details,omitempty"`
	Stop    *bool               `json:"stop,omitempty"`
	Done    bool                `json:"done,omitempty"`
	Wait    bool                `json:"wait,omitempty"`
	Halted  bool                `json:"halted,omitempty"`
	Reason  string              `json:"reason,omitempty"`
	Status  string              `json:"status,omitempty"`
	Share   float64             `json:"share,omitempty"`
	Notes   []string            `json:"notes,omitempty"`
	Error   string              `json:"error,omitempty"`
}

// details are the rest of what a trainer may know of its trial.
type details struct {
	ID    string `json:"id"`
	Slot  int    `json:"slot"`
	Seed  int64  `json:"seed"`
	Steps int    `json:"steps"`
	Dir   string `json:"dir,omitempty"`
}

// mostAtOnce is how many requests with an id are worked on together. Any more wait their turn.
const mostAtOnce = 1024

type server struct {
	study *tuner.Study
	asked sync.Map // the trials that are out, by number
}

// Serve answers each line of in with one line on out, until the input ends. A request with an id holds up no other.
// A bad request gets an error as its reply; only a failure to read or write is returned.
func Serve(study *tuner.Study, in io.Reader, out io.Writer) error {
	s, lines, replies := &server{study: study}, bufio.NewReader(in), json.NewEncoder(out)
	var writing sync.Mutex
	respond := func(r *request, err error) error {
		var answer reply
		if err == nil {
			answer, err = s.handle(r)
		}
		if err != nil {
			answer = reply{Error: err.Error()}
		}
		if r != nil {
			answer.ID = r.fields["id"]
		}
		writing.Lock()
		defer writing.Unlock()
		if err := replies.Encode(answer); err != nil {
			return fmt.Errorf("writing a reply: %w", err)
		}
		return nil
	}
	var working errgroup.Group
	working.SetLimit(mostAtOnce)
	for {
		var r *request
		line, err := readLine(lines)
		switch {
		case err == nil:
			r, err = parse(line)
		case errors.Is(err, io.EOF):
			return working.Wait()
		case !errors.Is(err, errLongLine):
			return errors.Join(fmt.Errorf("reading a request: %w", err), working.Wait())
		}
		if r != nil && r.has("id") {
			working.Go(func() error { return respond(r, nil) })
		} else if err := respond(r, err); err != nil {
			return errors.Join(err, working.Wait())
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

func (s *server) handle(r *request) (reply, error) {
	const ops = `"ask", "report", "tell", "add", "set" or "status"`
	var op string
	switch r.decode("op", ops, &op); op {
	case "ask":
		var detailed bool
		r.only("op", "details")
		if r.optional("details", "true or false", &detailed); r.err == nil {
			return s.ask(detailed)
		}
	case "report":
		r.only("op", "trial", "step", "loss", "cost", "metrics")
		if trial, step, outcome := r.count("trial"), r.count("step"), r.outcome(); r.err == nil {
			stop, err := s.study.Report(trial, step, outcome)
			return reply{Stop: &stop}, err
		}
	case "tell":
		r.only("op", "trial", "loss", "error", "stopped", "cost", "metrics")
		if trial, outcome := r.count("trial"), r.outcome(); r.err == nil {
			out, _ := s.asked.Load(trial) // once it is told, an ask may hand it out again
			err := s.study.Tell(trial, outcome)
			if err == nil {
				s.asked.CompareAndDelete(trial, out)
			}
			return reply{}, err
		}
	case "add":
		r.only("op", "params", "loss", "error", "stopped", "curve", "cost", "metrics")
		if params, outcome := r.params(), r.outcome(); r.err == nil {
			return reply{}, s.study.Add(params, outcome)
		}
	case "set":
		var started bool
		r.only("op", "trial", "cost", "metrics", "started")
		r.optional("started", "true or false", &started)
		if trial, outcome := r.count("trial"), r.outcome(); r.err == nil {
			return reply{}, s.set(trial, outcome, started)
		}
	case "status":
		if r.only("op"); r.err == nil {
			status, share := render.Status(s.study.Result())
			return reply{Status: status, Share: share}, nil
		}
	default:
		r.want("op", r.fields["op"], ops)
	}
	return reply{}, r.err
}

func (s *server) ask(detailed bool) (reply, error) {
	t, err := s.study.Ask()
	switch wait := errors.Is(err, tuner.ErrWait); {
	case wait || errors.Is(err, tuner.ErrDone):
		return reply{Done: true, Wait: wait, Halted: errors.Is(err, tuner.ErrHalted), Reason: err.Error()}, nil
	case err != nil:
		return reply{}, err
	}
	s.asked.Store(t.Number, t)
	answer := reply{Trial: t.Number, Params: &t.Params, Step: t.StoppedAt}
	if detailed {
		answer.Details = &details{t.ID, t.Slot, t.Seed, t.Steps, t.Dir}
	}
	return answer, nil
}

// set passes on what a trainer says between its reports.
func (s *server) set(number int, outcome tuner.Outcome, started bool) (err error) {
	out, ok := s.asked.Load(number)
	if !ok {
		return fmt.Errorf("trial %d is not running; use a number that an ask gave, before its tell", number)
	}
	send := func(event sdk.Event) { err = errors.Join(err, out.(*sdk.Trial).Send(event)) }
	if started {
		send(sdk.Event{Kind: sdk.EventStarted})
	}
	if outcome.Cost != nil {
		send(sdk.Event{Kind: sdk.EventCost, Value: *outcome.Cost})
	}
	for name, value := range outcome.Metrics {
		send(sdk.Event{Kind: sdk.EventMetric, Name: name, Value: value})
	}
	return err
}
