package tuner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/process"
	"github.com/foretune/foretune/internal/study"
)

// trialsFolder holds a folder for each trial, named by its number.
const trialsFolder = "trials"

// trialDir is worked out rather than recorded, so that a study can be moved.
func trialDir(dir string, number int) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, trialsFolder, strconv.Itoa(number))
}

// load locks the study's folder and replays its journal.
func (s *Study) load() (err error) {
	if s.state.Dir, err = filepath.Abs(s.given.Dir); err != nil {
		return err
	}
	lock, err := journal.Acquire(s.state.Dir)
	if err != nil {
		return err
	}
	s.release = lock.Release
	if s.given.Resume == StartFresh || s.given.Resume == Retune {
		if err := s.setStudyAside(); err != nil {
			return err
		}
	}
	writer, err := lock.Open(s.state.Apply)
	if err != nil {
		return err
	}
	awaitOrphans(s.state.Dir, s.state.Unfinished)
	if s.journal = writer; s.given.NoSync {
		s.journal = unsynced{writer}
	}
	s.release = func() error { return errors.Join(writer.Close(), lock.Release()) }
	return nil
}

// awaitOrphans waits for the trainers of a run that was killed a moment ago.
// They may still hold a GPU, or be writing a checkpoint that the next trainer would read.
func awaitOrphans(dir string, unfinished []*study.Trial) {
	var dirs []string
	for _, t := range unfinished {
		dirs = append(dirs, trialDir(dir, t.Number))
	}
	process.AwaitVacant(dirs...)
}

// setStudyAside moves the journal and the trials' folders into a new subfolder, and nothing else that the folder holds.
func (s *Study) setStudyAside() error {
	if !exists(filepath.Join(s.state.Dir, journal.Name)) {
		return nil
	}
	var old study.State
	// A damaged study can be set aside too, but not passed off as learned from.
	if err := journal.Read(s.state.Dir, old.Apply); err != nil && s.given.Resume == Retune {
		return fmt.Errorf("the old study cannot be learned from; mend it, or start fresh: %w", err)
	}
	awaitOrphans(s.state.Dir, old.Unfinished)
	s.abandoned = old.Unfinished

	aside := unusedName(filepath.Join(s.state.Dir, "old"))
	if err := os.Mkdir(aside, 0o777); err != nil {
		return err
	}
	for _, name := range []string{journal.Name, trialsFolder} {
		if err := os.Rename(filepath.Join(s.state.Dir, name), filepath.Join(aside, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	s.notef("The old study is now in %s.", aside)
	if s.given.Resume == Retune && old.Space != nil {
		s.inherit(&old)
	}
	return nil
}

// makeEmpty makes a new trial's folder. Files that are already there belong to a trial that the journal
// no longer knows, as after a loss of power; they are moved, so that its checkpoints don't pass as the new one's.
func makeEmpty(dir string) error {
	if exists(dir) && os.Remove(dir) != nil {
		if err := os.Rename(dir, unusedName(dir+"-old")); err != nil {
			return err
		}
	}
	return os.MkdirAll(dir, 0o777)
}

func unusedName(prefix string) string {
	for n := 1; ; n++ {
		if name := fmt.Sprintf("%s-%d", prefix, n); !exists(name) {
			return name
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
