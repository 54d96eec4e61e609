// Package metricfile follows the files in which trainers keep their metrics, while they grow:
// TensorBoard events, CSV and JSON Lines. It turns their rows into records, for package series.
package metricfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/foretune/foretune/plugins/command/internal/series"
)

// maxFiles is far more than a trial writes, or than earlier trials leave under one pattern.
const maxFiles = 10_000

// Is reports whether a file's name is that of a metrics file.
func Is(name string) bool {
	return isEvents(name) || slices.Contains([]string{".csv", ".tsv", ".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(name)))
}

func isEvents(name string) bool { return strings.Contains(filepath.Base(name), "tfevents") }

// Escape returns a pattern that matches just this path.
func Escape(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(filepath.ToSlash(path))
}

// Valid reports whether a pattern is well formed.
func Valid(pattern string) bool { return doublestar.ValidatePattern(pattern) }

// A Follower reads what is added to the files that a pattern matches. A folder stands for the metrics files in it.
type Follower struct {
	base, pattern string
	roots         []string
	files         map[string]*file
	skipped       []fs.FileInfo
}

// Follow returns a follower of a pattern, which may hold * and **, and is relative to dir.
// The rows of a file are tagged with its path below the first of the roots that holds it.
func Follow(pattern, dir string, roots ...string) *Follower {
	base, pattern := doublestar.SplitPattern(path.Clean(pattern))
	if base = filepath.FromSlash(base); !filepath.IsAbs(base) {
		base, _ = filepath.Abs(filepath.Join(dir, base))
	}
	return &Follower{base: base, pattern: pattern, roots: append(roots, base), files: map[string]*file{}}
}

// Files returns the files that match now, in the order in which their names count.
func (f *Follower) Files() (paths []string, _ error) {
	tree, everything := os.DirFS(f.base), strings.Trim(path.Base(f.pattern), "*") == ""
	matches, _ := doublestar.Glob(tree, f.pattern, doublestar.WithNoFollow()) // only a bad pattern is an error
	for _, match := range matches {
		_ = fs.WalkDir(tree, match, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && (Is(name) || name == match && !everything) {
				paths = append(paths, filepath.Join(f.base, name))
			}
			return nil
		})
	}
	slices.SortFunc(paths, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }) // fold_9, then fold_10
	if paths = slices.Compact(paths); len(paths) > maxFiles {
		return nil, fmt.Errorf("more than %d files in %s match %s; name fewer", maxFiles, f.base, f.pattern)
	}
	return paths, nil
}

// Skip passes over all that some of the files hold now, which is another run's.
func (f *Follower) Skip(stale func(path string) bool) {
	paths, _ := f.Files()
	for _, path := range paths {
		if stale(path) {
			f.file(path).skip()
			f.skipped = append(f.skipped, f.files[path].info)
		}
	}
}

// wasSkipped reports whether a file is another run's under a new name.
func (f *Follower) wasSkipped(path string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(f.skipped, func(old fs.FileInfo) bool {
		return old != nil && os.SameFile(old, info) && old.ModTime().Equal(info.ModTime())
	})
}

// Poll calls add with each whole row that is new. With last, the program has run to its end, so no row is still being written.
// After an error, the next call tries again from the same place.
func (f *Follower) Poll(add func(*series.Record), last bool) error {
	paths, err := f.Files()
	for _, path := range paths {
		if f.files[path] == nil && f.wasSkipped(path) {
			f.file(path).skip()
		}
		if fault := f.file(path).poll(add, last); fault != nil && !errors.Is(fault, fs.ErrNotExist) && err == nil {
			err = fmt.Errorf("%s: %w", path, fault)
		}
	}
	return err
}

// process finds the host and process in the name of an events file.
var process = regexp.MustCompile(`tfevents\.\d+\.(.*?\.\d+)\.`)

func (f *Follower) file(path string) *file {
	if f.files[path] != nil {
		return f.files[path]
	}
	row, name := row{}, path
	for _, root := range f.roots {
		if relative, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(relative) {
			name = relative
			break
		}
	}
	row.Line, row.Exact = name, true
	tags := strings.Split(filepath.ToSlash(strings.TrimSuffix(name, filepath.Ext(name))), "/")
	if isEvents(name) { // those of one folder go on from each other
		if tags = tags[:len(tags)-1]; process.MatchString(name) {
			row.writer = process.FindStringSubmatch(name)[1]
		}
	}
	for _, tag := range tags {
		if strings.ContainsAny(tag, "0123456789") && !strings.Contains(tag, "rank") { // such as fold_2 or version_0
			row.fold += tag + "|"
		} else {
			row.place += tag + "|"
		}
	}
	f.files[path] = &file{path: path, blank: row}
	return f.files[path]
}

// Written returns some of the metrics files under a folder that were last written between two times. It looks for a second at most.
func Written(dir string, from, to time.Time) (paths []string) {
	const enough = 8
	deadline := time.Now().Add(time.Second)
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case len(paths) == enough || time.Now().After(deadline):
			return fs.SkipAll
		case err != nil || path == dir:
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || filepath.Ext(path) == ".foretune"):
			return fs.SkipDir
		case Is(path) && WrittenBetween(path, from, to):
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// WrittenBetween reports whether a file was last written between two times.
func WrittenBetween(path string, from, to time.Time) bool {
	const tick = 20 * time.Millisecond // by which a file system's clock can lag
	info, err := os.Stat(path)
	return err == nil && info.ModTime().After(from.Add(-tick)) && !info.ModTime().After(to)
}
