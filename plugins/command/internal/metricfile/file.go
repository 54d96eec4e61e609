package metricfile

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"

	"github.com/foretune/foretune/plugins/command/internal/series"
)

const (
	// maxText and maxRow limit a file of text, and one row of it. Events files also hold images, and have no limit.
	maxText = 1 << 30
	maxRow  = 16 << 20
	chunk   = 256 << 10
)

// A format reads rows from the bytes of a file.
type format interface {
	// parse reads the whole rows at the start of data, and returns their length. The file has left bytes
	// from there on, and with last it is complete. A row that is of no interest may end beyond data.
	parse(data []byte, left int64, last bool) (int64, error)
	// idle is called when the file has not grown since the last look, or never will.
	idle(last bool)
}

// A file is read from where the last look left off. Trainers also write a file anew: with the same rows
// and more, as Lightning does for a new column, or with other rows, as Keras does at each fit.
type file struct {
	path  string
	blank row // has the file's tags
	add   func(*series.Record)

	format format
	info   fs.FileInfo // at the last look
	offset int64
	print  uint32 // of the bytes before offset

	hashes   []uint64 // of the rows so far
	at       int      // how many of them the file has repeated since it was written anew
	stale    bool     // they are all another run's
	replaced bool     // it has been written anew
	differs  bool     // and is no copy of what it was
}

// skip takes what the file holds as another run's.
func (f *file) skip() {
	info, err := os.Stat(f.path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	if !isEvents(f.path) {
		_ = f.poll(func(*series.Record) {}, true) // damage is that run's too
	}
	if source, err := os.Open(f.path); err == nil {
		defer source.Close()
		f.info, f.offset, f.stale = info, info.Size(), true
		f.print = f.fingerprint(source)
	}
}

func (f *file) poll(add func(*series.Record), last bool) error {
	info, err := os.Stat(f.path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file")
	case info.Size() > maxText && !isEvents(f.path):
		return fmt.Errorf("it is larger than %d GiB, the limit for a metrics file; log less often", maxText>>30)
	}
	f.add = add
	untouched := f.info != nil && info.Size() == f.info.Size() && info.ModTime().Equal(f.info.ModTime())
	if untouched && f.format != nil {
		f.format.idle(false)
	}
	if untouched && (!last || f.stale && !f.replaced && f.offset == info.Size()) {
		return nil
	}
	source, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer source.Close()
	if f.fingerprint(source) != f.print || f.stale && !untouched && info.Size() == f.offset {
		f.format, f.offset, f.at, f.replaced = nil, 0, 0, true
	}
	f.info = info
	if err = f.read(source, last); f.stale && (f.differs || f.replaced && last) { // even rows like the old run's are this one's
		f.format, f.offset, f.at, f.hashes, f.stale, f.differs = nil, 0, 0, nil, false, false
		err = f.read(source, last)
	}
	f.print = f.fingerprint(source)
	return err
}

// fingerprint sums the first and the last bytes that have been read.
func (f *file) fingerprint(source io.ReaderAt) uint32 {
	if f.offset == 0 {
		return 0
	}
	n := min(f.offset, 4096)
	ends := make([]byte, 2*n)
	_, _ = source.ReadAt(ends[:n], 0) // what a shorter file lacks stays zero
	_, _ = source.ReadAt(ends[n:], f.offset-n)
	return crc32.ChecksumIEEE(ends)
}

func (f *file) read(source io.ReaderAt, last bool) error {
	for data := make([]byte, min(chunk, max(f.info.Size()-f.offset, 0))); f.offset < f.info.Size(); {
		left := f.info.Size() - f.offset
		n, err := source.ReadAt(data[:min(left, int64(len(data)))], f.offset)
		if err != nil && (!errors.Is(err, io.EOF) || n == 0) {
			return err
		}
		if f.format == nil && !f.recognise(data[:n]) {
			break
		}
		used, err := f.format.parse(data[:n], left, last)
		switch f.offset += used; {
		case err != nil:
			return err
		case used > 0:
		case n < len(data) || int64(n) == left:
			return nil // the rest is still being written
		case n >= maxRow:
			return fmt.Errorf("a row is longer than %d MiB, the limit for a metrics file", maxRow>>20)
		default:
			data = make([]byte, 2*n)
		}
	}
	if last && f.format != nil {
		f.format.idle(true)
	}
	return nil
}

// recognise chooses the format, unless nothing has been written yet.
func (f *file) recognise(start []byte) bool {
	row := f.blank
	row.emit = f.emit
	switch text := bytes.TrimLeft(start, "\ufeff \t\r\n"); {
	case isEvents(f.path):
		f.format = &events{row: row, zeros: map[string]int{}}
	case len(text) == 0:
		return false
	case text[0] == '{' || text[0] == '[':
		f.format = &jsonLines{row: row}
	default:
		f.format = &table{row: row}
	}
	return true
}

// emit passes a row on, unless it only repeats what the file held before it was written anew.
func (f *file) emit(r *row) {
	if _, appended := f.format.(*events); !appended {
		hash := r.hash()
		if f.at < len(f.hashes) && f.hashes[f.at] == hash && !f.differs {
			f.at++
			return
		}
		if f.differs = f.differs || f.stale && f.at < len(f.hashes); f.differs {
			return
		}
		f.hashes = append(f.hashes[:f.at], hash)
		f.at++
	}
	f.stale = false
	f.add(&r.Record)
}
