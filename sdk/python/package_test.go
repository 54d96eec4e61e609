//go:build integration && unix

package python_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestThePackage(t *testing.T) {
	for _, name := range []string{"optimize", "optuna", "sklearn"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			output := run(t, []string{"SCIPY_ARRAY_API=1"}, "python", "-m", "pytest", "-q", "-p", "no:cacheprovider", absolute(t, "tests/test_"+name+".py"))
			if strings.Contains(output, "skipped") {
				t.Error(output)
			}
		})
	}
}

func TestBoostingCallbacks(t *testing.T) { callbacks(t, "lightgbm", "xgboost") }

// pythonIn returns the Python blocks of a page, joined.
func pythonIn(t *testing.T, page string) (script string) {
	content, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```python\n(.*?)```").FindAllSubmatch(content, -1) {
		script += string(block[1])
	}
	return script
}

func TestTheWheelNeedsNothingElse(t *testing.T) {
	fresh := filepath.Join(t.TempDir(), "fresh")
	run(t, nil, "python", "-m", "venv", "--without-pip", fresh)
	bare, python := []string{"PYTHONPATH=", "PATH=" + filepath.Join(fresh, "bin")}, filepath.Join(fresh, "bin", "python")
	run(t, bare[:1], "python", "-m", "pip", "--python", python, "install", "--no-index", "--find-links", wheels, "foretune")
	if output := run(t, bare, python, "-c", pythonIn(t, "../../README.md")); !strings.Contains(output, "'layers': 3") {
		t.Errorf("the README's example printed %s", output)
	}
	run(t, bare, "/bin/sh", "-c", "foretune init s.yaml && foretune check s.yaml")
	plugin := `FORETUNE_PLUGIN=trainer python -c 'import foretune; foretune.serve(lambda trial: 0)' || true`
	if output := run(t, bare, "/bin/sh", "-c", plugin); !strings.Contains(output, "pip install grpcio") {
		t.Errorf("a plugin without grpcio printed %s", output)
	}
}

func TestTheManualsPython(t *testing.T) {
	t.Parallel()
	if output := run(t, nil, "python", "-c", pythonIn(t, "../../docs/python.md")); !strings.Contains(output, "svc__C") {
		t.Errorf("it printed %s", output)
	}
}
