// Package metricline turns what training programs print into records, for package series.
// Bytes become lines (split.go), and a line becomes named values and counters (scan.go).
package metricline

import (
	"bytes"
	"regexp"
	"strings"
	"time"

	"github.com/foretune/foretune/plugins/command/internal/series"
)

// maxLine bounds the memory of a stream. A longer line is read in pieces, cut between fields.
const maxLine = 256 << 10

var terminalCode = regexp.MustCompile(`\x1b(\[[ -?]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[ -/]*[0-~])`)

// A Reader reads one stream of a program's output.
type Reader struct {
	add func(*series.Record)
	scanner
	pattern *Pattern
	pending []byte
	drawn   string // the last drawing of a line that has not ended
}

// NewReader returns a reader that calls add for each line of stream 0 (standard output) or 1. The pattern may be nil.
func NewReader(stream int, pattern *Pattern, resumed bool, add func(*series.Record)) *Reader {
	return &Reader{add: add, pattern: pattern, scanner: scanner{Record: series.Record{Stream: stream}, resumed: resumed}}
}

// Write never fails.
func (r *Reader) Write(p []byte) (int, error) {
	r.Time = time.Now()
	for rest := p; len(rest) > 0; {
		piece := rest[:min(len(rest), maxLine-len(r.pending))]
		end := bytes.IndexAny(piece, "\n\r\b")
		if end < 0 {
			if r.pending, rest = append(r.pending, piece...), rest[len(piece):]; len(r.pending) == maxLine {
				r.cut()
			}
			continue
		}
		r.pending, rest = append(r.pending, piece[:end]...), rest[end+1:]
		r.flush(piece[end] != '\n' && !bytes.HasPrefix(rest, []byte("\n")))
	}
	// A bar is whole at its bracket. Its carriage return only comes with the next drawing, which may be an epoch away.
	if bytes.HasSuffix(bytes.TrimRight(r.pending, " "), []byte("]")) && barEnd(string(r.pending)) > 0 {
		r.flush(true)
	}
	return len(p), nil
}

// Close reads a last line that has no newline.
func (r *Reader) Close() { r.flush(false) }

// flush reads the pending text. Whatever was printed hard against the end of a bar is a line of its own.
func (r *Reader) flush(draft bool) {
	line := string(r.pending)
	if r.pending = r.pending[:0]; strings.Contains(line, "\x1b") {
		line = terminalCode.ReplaceAllString(line, "")
	}
	for end := barEnd(line); end > 0; end = barEnd(line) {
		r.read(line[:end], true, true)
		line, r.drawn = line[end:], ""
	}
	if strings.TrimSpace(line) == "" {
		if line = r.drawn; draft || line == "" {
			return
		}
	}
	if r.drawn = ""; draft {
		r.drawn = line
	}
	r.read(line, draft, false)
}

func (r *Reader) read(line string, draft, bar bool) {
	r.scan(line, draft, bar)
	if r.pattern != nil {
		r.pattern.apply(&r.Record)
	}
	r.add(&r.Record)
}

// cut reads the start of a line that has filled the buffer, up to the end of its last number.
func (r *Reader) cut() {
	const maxField = 256 // more than any name with its value takes
	end := maxLine - maxField
	for i := maxLine - 2; i > maxLine/2; i-- {
		if c := r.pending[i]; (c == ' ' || c == ',') && isDigit(r.pending[i-1]) && !isDigit(r.pending[i+1]) {
			end = i
			break
		}
	}
	rest := r.pending[end:]
	r.pending = r.pending[:end]
	r.flush(false)
	r.pending = append(r.pending, rest...)
}

// barEnd returns the length of the first tqdm bar in a line, up to its closing bracket, or 0 if there is none.
func barEnd(line string) int {
	depth := 0
	for i := strings.IndexByte(line, '['); i >= 0 && i < len(line); i++ {
		switch {
		case line[i] == '[' && (depth > 0 || isTiming(line, i)):
			depth++
		case line[i] == ']' && depth > 0:
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// isTiming reports whether line[i] opens the bracket of a tqdm bar: "3/10 [00:12<00:28, …" or "3it [00:12, …".
func isTiming(line string, i int) bool {
	end := i + 1
	for isDigit(at(line, end)) || at(line, end) == ':' {
		end++
	}
	return i >= 2 && end >= i+len("[00:00") && line[end-3] == ':' && (at(line, end) == '<' || at(line, end) == ',' && strings.HasSuffix(line[:i], "it "))
}
