package process

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// LogName is the file in a trial's folder that holds the trial's output.
const LogName = "output.log"

// The tail that an error quotes is enough for the end of a traceback.
const (
	tailBytes = 4096
	tailLines = 20
)

// A log file that passes maxLogBytes loses its middle, and keeps keptLogBytes of each end.
// That holds a day of progress bars, yet a trainer that prints without end cannot fill the journal's disk.
const (
	maxLogBytes  = 128 << 20
	keptLogBytes = 16 << 20
	cutNotice    = "\n[foretune: the middle of this log was cut, as it passed 128 MiB]\n"
)

// A Log takes a program's output, and remembers its end for an error message. The zero value
// keeps no file. A Log is safe for concurrent use.
type Log struct {
	mu   sync.Mutex
	file *os.File
	size int64
	tail []byte
}

// OpenLog returns a log that appends to [LogName] in dir, or keeps no file if dir is empty.
func OpenLog(dir string) (*Log, error) {
	if dir == "" {
		return &Log{}, nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, LogName), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	size, _ := file.Seek(0, io.SeekEnd)
	return &Log{file: file, size: size}, nil
}

// Write never fails: a log that cannot be written is no reason to lose a training run.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		n, _ := l.file.Write(p)
		if l.size += int64(n); l.size > maxLogBytes {
			l.cut()
		}
	}
	l.tail = append(l.tail, p[max(0, len(p)-tailBytes):]...)
	l.tail = l.tail[max(0, len(l.tail)-tailBytes):]
	return len(p), nil
}

// cut removes the middle of the file. It keeps the end in a file of its own meanwhile, to take no memory.
func (l *Log) cut() {
	name := l.file.Name()
	if end, err := os.Create(name + ".end"); err == nil {
		defer os.Remove(end.Name())
		defer end.Close()
		n, _ := io.Copy(end, io.NewSectionReader(l.file, l.size-keptLogBytes, keptLogBytes))
		_ = os.Truncate(name, keptLogBytes) // by name, as Windows cannot truncate a file that is open to append
		_, _ = io.Copy(l.file, io.MultiReader(strings.NewReader(cutNotice), io.NewSectionReader(end, 0, n)))
	}
	l.size, _ = l.file.Seek(0, io.SeekEnd)
}

// Size returns the length of the file.
func (l *Log) Size() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.size
}

// Close closes the file. The tail stays available.
func (l *Log) Close() error {
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}

// Tail returns the last lines of the output as plain text: of a line that was redrawn,
// only its last form, and no terminal codes.
func (l *Log) Tail() string {
	terminalCodes := regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
	l.mu.Lock()
	text := terminalCodes.ReplaceAllString(string(l.tail), "")
	l.mu.Unlock()

	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		line = strings.Map(dropControl, line[strings.LastIndexByte(line, '\r')+1:])
		if line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}

func dropControl(r rune) rune {
	if unicode.IsControl(r) && r != '\t' {
		return -1
	}
	return r
}

// Explain returns err with the log's tail after it, if there was any output.
func (l *Log) Explain(err error) error {
	tail := l.Tail()
	if tail == "" {
		return err
	}
	return fmt.Errorf("%w; its output ends:\n  %s", err, strings.ReplaceAll(tail, "\n", "\n  "))
}
