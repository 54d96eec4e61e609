package process

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Environ returns the environment of a slot: ours, with Python's buffering off so that output
// is not late, then env, then the slot's entry of gpus, if there are any, within the devices that those give.
func Environ(env map[string]string, gpus []string, slot int) ([]string, error) {
	environ := append(os.Environ(), "PYTHONUNBUFFERED=1")
	for _, name := range slices.Sorted(maps.Keys(env)) {
		environ = append(environ, name+"="+env[name])
	}
	if len(gpus) == 0 {
		return environ, nil
	}
	variables, err := gpuVariables(environ, gpus, slot)
	return append(environ, variables...), err
}

// LookPath returns the absolute path of a program as a shell in dir, with the given environment, would find it.
func LookPath(name, dir string, environ []string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(dir); err != nil {
		return "", fmt.Errorf("cannot start %q in its folder: %w", name, err)
	}
	look := func(path string) (string, error) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		return exec.LookPath(path)
	}
	if filepath.Base(name) != name {
		return look(name)
	}
	search, _ := lookup(environ, "PATH")
	for _, folder := range filepath.SplitList(search) {
		if path, err := look(filepath.Join(folder, name)); err == nil {
			return path, nil
		}
	}
	if _, err := look(name); err == nil {
		return "", fmt.Errorf("%q: %w: write %q for the one in %s", name, exec.ErrNotFound, "./"+name, dir)
	}
	return "", fmt.Errorf("%q: %w: install it, or give its path", name, exec.ErrNotFound)
}

func lookup(environ []string, variable string) (_ string, set bool) {
	for _, entry := range slices.Backward(environ) {
		name, value, _ := strings.Cut(entry, "=")
		if name == variable || runtime.GOOS == "windows" && strings.EqualFold(name, variable) {
			return value, true
		}
	}
	return "", false
}
