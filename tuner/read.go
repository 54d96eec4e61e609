package tuner

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/study"
	"github.com/foretune/foretune/searchspace"
)

// Read returns the study in a folder, or [ErrNoStudy]. It writes nothing, and never disturbs a running study.
func Read(dir string) (*Result, error) {
	return inspect(dir, func(*study.State) error { return nil })
}

// Preview is like [Read] of config.Dir, but judges the trials by this space and config.Bounds, as the next
// resume would, and like it returns [ErrStale]. The other settings are those with which the study last ran.
func Preview(space *searchspace.Space, config Config) (*Result, error) {
	if err := config.Validate(space); err != nil {
		return nil, err
	}
	return inspect(config.Dir, func(s *study.State) error {
		s.Tally()
		s.Rejudge(space, held(s, space), config.settings().Bounds)
		s.Settings.Range, s.Settings.First = config.settings().Range, config.settings().First
		_, err := staleness(s, config.withDefaults())
		return err
	})
}

// inspect replays a journal without its lock, and lets the caller adjust the state before it is tallied.
func inspect(dir string, adjust func(*study.State) error) (*Result, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// Asked before as well as after, so that a study that ends meanwhile is not taken for a killed one.
	live := journal.Live(dir)
	s := &study.State{}
	err = journal.Read(dir, s.Apply)
	if errors.As(err, new(*journal.DamageError)) {
		// A writer that replaces a torn last line while it is being read makes it look damaged, once.
		s = &study.State{}
		err = journal.Read(dir, s.Apply)
	}
	if errors.Is(err, fs.ErrNotExist) || (err == nil && s.Space == nil) {
		return nil, fmt.Errorf("%w in %s", ErrNoStudy, dir)
	}
	if err == nil {
		err = adjust(s)
	}
	if err != nil {
		return nil, err
	}
	s.Dir, s.Name = dir, dir
	s.Tally()
	if live || journal.Live(dir) {
		return resultOf(s, true, s.Elapsed+since(s.Latest), nil), nil
	}
	s.InterruptAll()
	return resultOf(s, false, s.Elapsed, nil), nil
}
