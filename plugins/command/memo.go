package command

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/foretune/foretune/plugins/command/internal/series"
	"github.com/foretune/foretune/sdk"
)

// memoFile, in a trial's folder, holds a [memo], if there is anything to note.
const memoFile = ".foretune-reading.json"

// A lesson is what one trial shows only as it ends, and later ones need from their start.
type lesson struct {
	Exact bool `json:",omitzero"` // the loss came from a file
	series.Habits
}

// A memo is what a later run needs to know of this one.
type memo struct {
	Settings string // a digest of those under which it was read
	lesson
	Numbering *series.Numbering `json:",omitzero"`
	Folds     []string          `json:",omitzero"`
	Last      *float64          `json:",omitzero"` // the loss at the study's last step, once that has come
	Unread    *savedRun         `json:",omitzero"`
}

// A savedRun ran to its end, but its loss could not be read.
type savedRun struct {
	Program    string // a digest of the command, and of the files that it names
	From, To   int64  // its part of the log
	Begun, End time.Time
	Took       time.Duration // without any wait in a queue
}

func digest(values ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v", values)))
}

func (t *Trainer) settings(trial *sdk.Trial) string {
	c := t.config
	return digest(c.Metric, c.From, c.Pattern, c.Bounded, c.Cost, trial.Summary, trial.Steps)
}

// programDigest changes when the program's output might.
func (t *Trainer) programDigest(trial *sdk.Trial) string {
	args, env, _ := t.Args(trial)
	var files []string
	for _, arg := range args {
		if info, err := os.Stat(t.path(arg)); err == nil && info.Mode().IsRegular() && !strings.Contains(arg, trial.Dir) {
			files = append(files, fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
		}
	}
	return digest(args, env, files)
}

func readMemo(dir string) (m memo) {
	if data, err := os.ReadFile(filepath.Join(dir, memoFile)); err == nil && json.Unmarshal(data, &m) != nil {
		return memo{}
	}
	return m
}

// save replaces the file in one step. A memo that is lost only means that more is trained again.
func (m memo) save(dir string) {
	data, _ := json.Marshal(m)
	if path := filepath.Join(dir, memoFile); os.WriteFile(path+".new", data, 0o666) == nil {
		_ = os.Rename(path+".new", path)
	}
}

// recall returns the lesson of an earlier trial: one of this process, or else one whose folder lies beside this trial's.
func (t *Trainer) recall(trial *sdk.Trial) lesson {
	if known := t.lesson.Load(); known != nil {
		return *known
	}
	parent := filepath.Dir(trial.Dir)
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if m := readMemo(filepath.Join(parent, entry.Name())); m.Settings == t.settings(trial) && m.lesson != (lesson{}) {
			return m.lesson
		}
	}
	return lesson{}
}

// remember notes how the steps are numbered, before any is reported that a resumed run would number otherwise.
func (r *reading) remember(c *series.Curve, folds []string) {
	old, last := cmp.Or(r.memo.Numbering, &series.Numbering{}), c.Points[len(c.Points)-1]
	full := last.Step == r.trial.Steps && !math.IsNaN(last.Value) && !math.IsInf(last.Value, 0) && r.stop != nil
	if r.trial.Dir != "" && (old.Base != c.Base || len(folds) != len(r.memo.Folds) || full) {
		if r.memo.Numbering, r.memo.Folds = new(c.Numbering), slices.Clone(folds); full {
			r.memo.Last = &last.Value
		}
		r.memo.save(r.trial.Dir)
	}
}

// learn keeps the lesson of a run that has been read.
func (r *reading) learn(result series.Result) {
	learnt := lesson{Exact: r.sources()[0] != r.printed, Habits: result.Habits}
	if r.lesson.Store(&learnt); learnt != r.memo.lesson || r.memo.Unread != nil {
		r.memo.lesson, r.memo.Unread = learnt, nil
		r.memo.save(r.trial.Dir)
	}
}
