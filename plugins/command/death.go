package command

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/foretune/foretune/plugins/command/internal/series"
)

var (
	// fatal is how runtimes and shells say that a program has died. Python's tracebacks are followed apart.
	fatal = regexp.MustCompile(`^(panic: |fatal error: |thread 'main'.* panicked at|Exception in thread "main"|terminate called |Execution halted|` +
		`ERROR: LoadError|Fatal Python error|Error executing job with overrides|(.*: (line \d+: )?.*\d+ )?(Killed|Segmentation fault|Bus error|Aborted)( \(core dumped\))?( {2,}.*)?$)`)
	// signalled is how programs say that they were told to end.
	signalled = regexp.MustCompile(`(?i)\b(received|caught|got) (signal:? )?\(?(SIG(TERM|INT|HUP|USR[12])|15\b)|\bSIG(TERM|INT) (received|caught)|` +
		`Detected KeyboardInterrupt|\*\*\* .* CANCELLED AT|\b(was|been|being|job) pre-?empted`)
	// handled comes before a traceback that did not end the program.
	handled = regexp.MustCompile(`Exception ignored|Exception in thread|atexit|Logging error|ERROR|WARN|^Process .*:$`)
	// outermost is the first frame of a traceback that nothing caught.
	outermost = regexp.MustCompile(`, in (<module>|_run_module_as_main)$`)
)

// A death looks in a program's output for evidence that it did not run to its end, although its status is 0.
// That status may be of the last program in a pipe, or of a handler for SIGTERM. Later values refute the evidence.
type death struct {
	crash, signal evidence
	streams       [2]struct {
		previous          string
		traceback         int // how many of its lines have come
		handled, uncaught bool
	}
}

type evidence struct {
	line   string
	stream int
	at     time.Time
	values int // of the loss, since
}

// watch takes each line of output. It returns false for a part of a traceback, whose numbers are not metrics.
func (d *death) watch(r *series.Record) bool {
	s, line := &d.streams[r.Stream], r.Line
	if rank, rest, found := strings.Cut(line, "]: "); found && strings.HasPrefix(rank, "[rank") {
		line = rest
	}
	previous := s.previous
	s.previous = line
	switch found := (evidence{line: line, stream: r.Stream, at: r.Time}); {
	case strings.HasSuffix(line, "Traceback (most recent call last):"):
		if s.traceback = 1; !strings.HasSuffix(previous, "exception occurred:") && !strings.HasSuffix(previous, "following exception:") {
			s.handled = handled.MatchString(previous) // which holds for a whole chain of exceptions
		}
	case s.traceback > 0 && strings.HasPrefix(line, " "):
		if s.traceback++; s.traceback == 2 {
			s.uncaught = !s.handled && outermost.MatchString(line)
		}
	case s.traceback > 0: // the exception
		if s.traceback = 0; s.uncaught {
			d.crash = found
		}
	case len(line) > 400 || r.Bar:
		return true
	case len(r.Fields) <= 1 && hasAny(line, "anic", "atal", "xec", "xcep", "termin", "LoadE", "Killed", "fault", "Bus e", "Abort") && fatal.MatchString(line):
		d.crash = found
	default:
		if hasAny(line, "SIG", "ignal", "Keyboard", "CANCELLED", "empted", "EMPTED") && signalled.MatchString(line) {
			d.signal = found
		}
		return true
	}
	return false
}

// hasAny spares most lines a regular expression.
func hasAny(line string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(line, part) {
			return true
		}
	}
	return false
}

// value notes a value of the loss from a stream, or from a file if that is -1. What another source gives may be older than it seems.
func (d *death) value(stream int) {
	for _, e := range []*evidence{&d.crash, &d.signal} {
		if e.line != "" && (stream == e.stream || time.Since(e.at) > time.Second) {
			e.values++
		}
	}
}

// err says why a run is not complete. The status of Python itself tells of an uncaught exception, so a traceback under it is
// some other process's; and a run that reached its last step loses nothing by a signal. A signalled program may give one last value.
func (d *death) err(program string, reachedEnd, fellShort bool) error {
	switch python := strings.HasPrefix(filepath.Base(program), "python"); {
	case d.crash.line != "" && d.crash.values == 0 && (!python || fellShort):
		return fmt.Errorf("the program died, although the command's status is 0: %s", d.crash.line)
	case d.signal.line != "" && d.signal.values <= 1 && !reachedEnd:
		return fmt.Errorf("the program was ended before its time, although its status is 0: %s", d.signal.line)
	}
	return nil
}
