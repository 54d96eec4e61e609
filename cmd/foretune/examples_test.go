package main

import (
	"path/filepath"
	"reflect"
	"testing"

	"github.com/foretune/foretune/cmd/foretune/internal/studyfile"
	"github.com/foretune/foretune/examples/digits"
)

func loadExample(t *testing.T, name string) *studyfile.File {
	t.Helper()
	file, err := studyfile.Load(filepath.Join(repository, "examples", name, "study.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	file.Config.Dir = t.TempDir()
	return file
}

func TestTheDigitsStudyFileHasTheProgramsSpace(t *testing.T) {
	file := loadExample(t, "mltrain")
	space, err := digits.Space()
	if err != nil {
		t.Fatal(err)
	}
	if got, want := file.Space.Definitions(), space.Definitions(); !reflect.DeepEqual(got, want) || file.Config.Steps != digits.Epochs {
		t.Errorf("it has %d steps and the parameters %v, not %v", file.Config.Steps, got, want)
	}
}
