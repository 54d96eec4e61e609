package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// ErrWrite wraps every failure to append or to sync.
var ErrWrite = errors.New("cannot write the journal")

// ErrGone comes within [ErrWrite], and means that the journal is no longer where it was opened.
var ErrGone = errors.New("the study's folder has been deleted or moved")

// file is the part of [os.File] that a writer uses, so that tests can fail each step.
type file interface {
	io.Reader
	io.WriterAt
	io.Closer
	Name() string
	Truncate(size int64) error
	Sync() error
}

// A Writer appends to a journal. Its methods are safe for concurrent use, and Append never waits for Sync.
type Writer struct {
	file file
	info fs.FileInfo // of the file when it was opened; nil for a test's stand-in

	format int // of the lines so far; only one goroutine at a time may append a return

	mu     sync.Mutex
	size   int64
	broken error // once set, what is on the disk is unknown, and nothing more is written

	syncing sync.Mutex
	synced  int64
}

// Open replays the locked folder's journal, as [Read] does, and makes it ready for more.
// It creates a missing journal and cuts off a torn last line, but leaves a damaged one as it is.
func (l *Lock) Open(apply func(*Event) error) (*Writer, error) {
	f, err := os.OpenFile(filepath.Join(l.dir, Name), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	w, err := open(f, apply)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	w.info, _ = f.Stat()
	// A new file, and a new folder, last only once their names do.
	syncFolder(l.dir)
	syncFolder(filepath.Dir(l.dir))
	return w, nil
}

func open(f file, apply func(*Event) error) (*Writer, error) {
	whole, err := replay(f, f.Name(), apply)
	if err != nil {
		return nil, err
	}
	w := &Writer{file: f, size: whole.size, format: whole.format}
	switch err = f.Truncate(whole.size); {
	case err != nil:
	case whole.size == 0:
		err = w.declare()
	case whole.unclosed:
		err = w.write([]byte("\n"))
	}
	return w, err
}

// declare writes the format of the lines to come.
func (w *Writer) declare() error {
	err := w.Append(&Event{Kind: header, Format: format})
	if err == nil {
		w.format = format
	}
	return err
}

// syncFolder does what it can: Windows and some network file systems cannot sync a folder.
func syncFolder(dir string) {
	if f, err := os.Open(dir); err == nil {
		_ = f.Sync()
		_ = f.Close()
	}
}

// Append writes an event, which then survives the death of this process; see also [Writer.Sync].
// If it fails, as on a full disk, the journal is as it was, and a later call may succeed.
func (w *Writer) Append(event *Event) error {
	if w.format < format && event.needsNewest() { // an older journal stays readable by its own release until it must change
		if err := w.declare(); err != nil {
			return err
		}
	}
	line, err := encode(event)
	if err == nil && event.Kind != Report && w.gone() {
		err = fmt.Errorf("%w: %s", ErrGone, filepath.Dir(w.file.Name()))
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrWrite, err)
	}
	return w.write(line)
}

// gone reports whether the journal has lost its name. Writing would still succeed, but nothing could ever read it.
func (w *Writer) gone() bool {
	if w.info == nil {
		return false
	}
	info, err := os.Stat(w.file.Name())
	return errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(info, w.info)
}

func (w *Writer) write(data []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.broken != nil {
		return w.broken
	}
	if _, err := w.file.WriteAt(data, w.size); err != nil {
		err = fmt.Errorf("%w: %w", ErrWrite, err)
		if w.file.Truncate(w.size) != nil {
			w.broken = err
		}
		return err
	}
	w.size += int64(len(data))
	return nil
}

// Sync makes every event appended so far survive a loss of power. A failure is final,
// because the kernel may have dropped the data and would not say so twice.
func (w *Writer) Sync() error {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	w.mu.Lock()
	size, broken := w.size, w.broken
	w.mu.Unlock()
	if broken != nil || size == w.synced {
		return broken
	}
	if err := w.file.Sync(); err != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.broken = fmt.Errorf("%w: %w", ErrWrite, err)
		return w.broken
	}
	w.synced = size
	return nil
}

// Close syncs and closes the journal. The folder stays locked.
func (w *Writer) Close() error {
	return errors.Join(w.Sync(), w.file.Close())
}
