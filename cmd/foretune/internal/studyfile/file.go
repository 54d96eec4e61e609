// Package studyfile reads a study file, or a Weights & Biases sweep file, into a space and its settings.
package studyfile

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/foretune/foretune/searchspace"
	"github.com/foretune/foretune/tuner"
)

// Limits on a file, far above what people write, and low enough that any file is read or refused at once.
const (
	maxBytes      = 2 << 20
	maxDepth      = 32
	maxValues     = 500_000 // with aliases expanded
	maxText       = 8 << 20 // bytes, with aliases expanded
	maxParameters = 2_000
	maxFirst      = 1_000
	maxParallel   = 10_000
	maxRetries    = 100
)

// A File is a valid study file. It need not have a budget or a trainer.
type File struct {
	Path      string // as given to [Load]
	Folder    string // the absolute folder that holds it, in which commands run
	Space     *searchspace.Space
	Config    tuner.Config // with Dir, Timeout, Grace, Inputs and the Trainer label set
	StartFrom []string     // absolute paths of other studies
	Trainer   Trainer
	Temporal  *Temporal // nil if trials run on this machine
	Notes     []string  // lines that the user should be told
}

// Trainer says how to train one configuration. At most one of Command and Plugin is set.
type Trainer struct {
	Command []string
	Plugin  []string
	Env     map[string]string
	GPUs    []string      // one entry for each slot
	Grace   time.Duration // zero means the default
	From    string        // where a command keeps its metrics: a file's pattern, wandb or mlflow
	Pattern string        // finds the loss in a command's output
	Cost    string        // the name under which a command prints its cost

	PythonSpelling bool // it is a sweep, whose values are spelled True, False and None
	// Paths holds the keys that lead to each nested parameter of a sweep, by its name. Any other dot is part of a key.
	Paths map[string][]string
}

// Temporal says where workers wait for trials. An empty field follows Temporal's own configuration.
type Temporal struct {
	Address   string
	Namespace string
	LostAfter time.Duration // of silence, after which a worker's trial moves to another; zero means the default
}

// Dir returns the folder in which the study file at path keeps its journal and trials, unless it names another.
func Dir(path string) string {
	return strings.TrimSuffix(path, filepath.Ext(path)) + ".foretune"
}

// Load reads the file at path. An error in it starts with the path and the line.
func Load(path string) (*File, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	data, err := io.ReadAll(io.LimitReader(source, maxBytes+1))
	if err != nil {
		return nil, err
	}
	return parse(path, data)
}

// Parse reads a study that has no file, and keeps it in a folder, unless that is empty. Relative paths start in the working folder.
func Parse(data []byte, dir string) (_ *File, err error) {
	f, err := parse("", data)
	if err != nil {
		return nil, err
	}
	if f.Config.Dir = ""; dir != "" {
		f.Config.Dir, err = filepath.Abs(dir)
	}
	return f, err
}

func parse(path string, data []byte) (*File, error) {
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%s: larger than %d MiB, the limit for a study file", cmp.Or(path, "the study"), maxBytes>>20)
	}
	absolute, err := filepath.Abs(cmp.Or(path, "study"))
	if err != nil {
		return nil, err
	}
	doc := &document{path: path}
	root := doc.parse(data)
	if doc.err != nil {
		return nil, doc.err
	}
	f := &File{Path: path, Folder: filepath.Dir(absolute), Config: tuner.Config{Dir: Dir(absolute)}}
	if doc.sweep = isSweep(root); doc.sweep {
		f.readSweep(root)
	} else {
		f.readStudy(root)
	}
	if doc.err != nil {
		return nil, doc.err
	}
	f.Config.Inputs = f.inputs()
	return f, nil
}
