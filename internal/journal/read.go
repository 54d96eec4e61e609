package journal

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Name is the journal's name in a study's folder.
const Name = "journal.jsonl"

// A DamageError is a line that was not written as it stands. A damaged journal is never written to.
type DamageError struct {
	Path string
	Line int
	Err  error
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s: line %d is damaged: %v; the file is untouched: restore it from a copy, or delete that line to go on without it",
		e.Path, e.Line, e.Err)
}

func (e *DamageError) Unwrap() error { return e.Err }

// Read calls apply with each event in dir's journal, in order, whether or not it has a writer.
// The Event is reused, but not what it points to. An error from apply is damage on that line.
func Read(dir string, apply func(*Event) error) error {
	f, err := os.Open(filepath.Join(dir, Name))
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = replay(f, f.Name(), apply)
	return err
}

// An extent is the part of a journal that holds whole events.
type extent struct {
	size     int64
	format   int
	unclosed bool // its last line lacks only the newline
}

func replay(r io.Reader, path string, apply func(*Event) error) (whole extent, err error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), maxLine)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		n, _, err := bufio.ScanLines(data, atEOF)
		if n == 0 {
			return 0, nil, err
		}
		return n, data[:n], err // with its ending
	})

	var event Event
	number := 1
	for ; lines.Scan(); number++ {
		text := lines.Bytes()
		line, closed := bytes.CutSuffix(text, []byte("\n"))
		if !closed {
			if lines.Err() != nil {
				break // the rest of the line could not be read
			}
			// A loss of power can leave zeros where the file had grown before its data arrived.
			text = bytes.TrimRight(text, "\x00")
			line = text
		}
		line = bytes.TrimSuffix(line, []byte("\r")) // as Git on Windows leaves it
		if !closed && torn(line) {
			break
		}
		switch err = decode(line, &event); {
		case err != nil:
		case number > 1 && event.Kind != header:
			err = apply(&event)
		case event.Kind != header:
			err = errors.New("a journal begins with its format")
		case event.Format > format:
			return whole, fmt.Errorf("%s has format %d, and this foretune reads up to %d; use a newer one", path, event.Format, format)
		default:
			whole.format = event.Format
		}
		if err != nil {
			return whole, &DamageError{path, number, err}
		}
		whole.size, whole.unclosed = whole.size+int64(len(text)), !closed
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return whole, &DamageError{path, number, fmt.Errorf("it is over the limit of %d MiB", maxLine>>20)}
	}
	return whole, lines.Err()
}
