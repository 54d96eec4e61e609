package command

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/foretune/foretune/searchspace"
)

var (
	// hydraOverride is the start of an argument such as "+model.lr=".
	hydraOverride = regexp.MustCompile(`^\+{0,2}[A-Za-z_$][-\w$]*([./@][-\w$]+)*=$`)
	hydraWord     = regexp.MustCompile(`^[A-Za-z_/][-\w./]*$`)
	hydraKeyword  = regexp.MustCompile(`^(?i:true|false|null|inf|nan)$`)
	hydraKey      = regexp.MustCompile(`^[A-Za-z_][-\w./+%*@?|]*$`)
	// Backslashes are doubled only before a quote or the end, and for OmegaConf, before an interpolation.
	hydraQuote         = regexp.MustCompile(`(\\*)('|$)`)
	hydraInterpolation = regexp.MustCompile(`(\\*)\$\{`)
)

// runsHydra reports whether the command has one of Hydra's macros, or names a script that is a Hydra application.
func (t *Trainer) runsHydra() bool {
	return slices.ContainsFunc(t.command, func(argument template) bool {
		if path := argument[0]; len(argument) == 1 && filepath.Ext(path) == ".py" {
			script, _ := os.ReadFile(t.path(path))
			return bytes.Contains(script, []byte("@hydra.main"))
		}
		return strings.HasSuffix(argument.only(), "_hydra")
	})
}

// path returns where a path leads from the program's folder.
func (t *Trainer) path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(t.config.Dir, path)
}

// hydra returns a value as an override holds it, so that the application gets just that value.
func (e *expansion) hydra(value any) string {
	var items []string
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			items = append(items, e.hydra(item))
		}
		return "[" + strings.Join(items, ",") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if !hydraKey.MatchString(key) || hydraKeyword.MatchString(key) {
				e.err = fmt.Errorf("the key %q cannot be written in Hydra's grammar, which quotes no keys; rename it", key)
			}
			items = append(items, key+":"+e.hydra(v[key]))
		}
		return "{" + strings.Join(items, ",") + "}"
	case string:
		if v == "???" {
			e.err = fmt.Errorf("the value %q cannot be passed to Hydra, to which it means a missing value; choose another", v)
		}
		if hydraWord.MatchString(v) && !hydraKeyword.MatchString(v) {
			return v
		}
		v = hydraInterpolation.ReplaceAllString(v, `$1$1\$${`)
		return "'" + hydraQuote.ReplaceAllStringFunc(v, func(match string) string {
			slashes, quote := strings.CutSuffix(match, "'")
			if quote {
				return slashes + slashes + `\'`
			}
			return slashes + slashes
		}) + "'"
	}
	return searchspace.Format(value)
}
