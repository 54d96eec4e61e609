// Package layout holds only the test that imports run one way, as docs/architecture.md describes.
package layout

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/foretune/foretune/"

var numerical = []string{"internal/planner", "internal/gp", "internal/vec", "internal/parallel"}

// A rule says what may lie beneath some folders, at any depth of imports, besides the standard library.
// A name stands for a package and all that are under it.
type rule struct{ folders, ours, theirs []string }

var (
	anyLibrary  = []string{"*"}
	core        = []string{"github.com/mitchellh/mapstructure"}
	arithmetic  = []string{"gonum.org/v1/gonum", "golang.org/x/sys", "golang.org/x/tools"} // gonum imports a set from x/tools
	formats     = []string{"github.com/bmatcuk/doublestar", "github.com/tidwall", "google.golang.org/protobuf"}
	lightweight = slices.Concat(core, arithmetic, []string{"github.com/gofrs/flock"})
)

// The first rule that names a package applies to it.
var rules = []rule{
	{[]string{"searchspace"}, nil, core},
	{[]string{"sdk"}, []string{"sdk", "searchspace"}, core},
	{numerical, numerical, arithmetic},
	{[]string{"tuner"}, []string{"sdk", "searchspace", "internal"}, lightweight},
	{[]string{"report"}, []string{"tuner", "sdk", "searchspace", "internal"}, lightweight},
	{[]string{"plugins/command"}, []string{"plugins/command", "sdk", "searchspace", "internal"}, slices.Concat(lightweight, formats)},
	{[]string{"plugins"}, []string{"plugins/internal", "sdk", "searchspace", "internal"}, anyLibrary},
	{[]string{"internal"}, []string{"sdk", "searchspace", "internal"}, lightweight},
	{[]string{"cmd"}, []string{"cmd", "plugins", "report", "tuner", "sdk", "searchspace", "internal"}, anyLibrary},
	{[]string{"examples"}, []string{"*"}, anyLibrary},
}

func under(path string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return name == "*" || strings.HasPrefix(path+"/", name+"/") })
}

func TestImportsRunOneWay(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	if err != nil || !strings.Contains(string(listing), module+"tuner") {
		t.Fatalf("listing the packages: %v", err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		name := strings.TrimPrefix(paths[0], module)
		i := slices.IndexFunc(rules, func(r rule) bool { return under(name, r.folders) })
		if i < 0 {
			t.Errorf("%s has no place in the layout; give it a rule here, and a row in docs/architecture.md", name)
			continue
		}
		for _, path := range paths[1:] {
			host, _, _ := strings.Cut(path, "/")
			own, isOurs := strings.CutPrefix(path, module)
			if isOurs && !under(own, rules[i].ours) || !isOurs && strings.Contains(host, ".") && !under(path, rules[i].theirs) {
				t.Errorf("%s depends on %s", name, path)
			}
		}
	}
}
