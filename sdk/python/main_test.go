//go:build (integration || frameworks) && unix

package python_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// wheels is the folder of the wheel that the tests use.
var wheels string

// TestMain installs the package from a wheel, so that the tests use what users get.
func TestMain(m *testing.M) {
	scratch, err := os.MkdirTemp("", "foretune-python")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	site := filepath.Join(scratch, "site")
	wheels = filepath.Join(scratch, "wheels")
	for _, args := range [][]string{
		{"wheels.py", wheels, runtime.GOOS + "/" + runtime.GOARCH},
		{"-m", "pip", "install", "--no-index", "--find-links", wheels, "--target", site, "foretune"},
	} {
		if output, err := exec.Command("python", args...).CombinedOutput(); err != nil {
			panic(fmt.Sprintf("%v: %v\n%s", args, err, output))
		}
	}
	if _, err := os.Stat(filepath.Join(site, "foretune", "py.typed")); err != nil {
		panic(err)
	}
	os.Setenv("PYTHONPATH", site)
	os.Setenv("OMP_NUM_THREADS", "1")
	m.Run()
}

// run returns the output of a command, which must succeed, in a new folder.
func run(t *testing.T, env []string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
	return string(output)
}

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// callbacks checks some frameworks' callbacks under optimize, in a plugin and in a command.
func callbacks(t *testing.T, frameworks ...string) {
	for _, framework := range frameworks {
		t.Run(framework, func(t *testing.T) {
			t.Parallel()
			run(t, []string{"HF_HUB_OFFLINE=1"}, "python", absolute(t, "tests/callbacks.py"), framework, "check")
		})
	}
}
