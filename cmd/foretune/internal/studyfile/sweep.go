package studyfile

import (
	"fmt"
	"slices"
	"strings"
)

// sweepKeys are the keys that only a sweep file has. The last six are labels, which change nothing.
func sweepKeys() []string {
	return []string{
		"program", "command", "method", "run_cap", "early_terminate",
		"name", "description", "project", "entity", "apiVersion", "kind",
	}
}

// isSweep tells a sweep file from a study file, each of whose parameters has a type.
func isSweep(root *node) bool {
	parameters := root.get("parameters")
	if parameters == nil {
		return false
	}
	has := func(key string) bool {
		return slices.ContainsFunc(parameters.children, func(p *node) bool { return p.find(key) != nil })
	}
	return !has("type") &&
		(has("distribution") || slices.ContainsFunc(sweepKeys(), func(key string) bool { return root.find(key) != nil }))
}

// readSweep reads a Weights & Biases sweep file, to which any of a study file's keys may be added.
func (f *File) readSweep(root *node) {
	for _, key := range []string{"job", "docker_image_uri", "scheduler", "controller"} {
		refuse(root.find(key), "foretune runs the sweep's program itself")
	}
	root.only(append(sweepKeys(), studyKeys()...)...)
	f.Trainer.PythonSpelling, f.Trainer.Paths = true, map[string][]string{}
	f.readSweepCommand(root)
	f.readSpace(root, func(section *node) []parameter { return f.readSweepParameters(section, nil) })
	if root.get("trainer").get("command") != nil && f.Trainer.Command != nil {
		root.get("trainer").get("command").failf("the sweep has its own program or command; keep one of them")
	}
	f.readSettings(root)
	f.readSweepMetric(root)

	if runs := root.get("run_cap"); runs != nil {
		if f.Config.Budget.Trials != 0 {
			runs.failf("budget.trials says the same; keep one of them")
		}
		f.Config.Budget.Trials = runs.count()
	}
	if method := root.get("method").word("bayes", "random", "grid"); method != "" {
		f.notef("the sweep's method (%s) gives way to foretune's planner", method)
	}
	if root.get("early_terminate") != nil {
		note := "the sweep's early_terminate gives way to foretune's early stopping"
		if f.Config.Steps == 0 && f.Config.StepsFrom == "" {
			note += ", which is off until you add steps: N, the number of times that a full run logs its metric"
		}
		f.notef("%s", note)
	}
}

func (f *File) notef(format string, args ...any) {
	f.Notes = append(f.Notes, fmt.Sprintf(format, args...))
}

func refuse(n *node, reason string) {
	if n != nil {
		n.failf("this cannot be honoured, because %s; remove it", reason)
	}
}

func (f *File) readSweepMetric(root *node) {
	metric := root.get("metric")
	for _, key := range []string{"impute", "impute_while_running"} {
		refuse(metric.find(key), "foretune models failed and running trials instead of giving them a value")
	}
	f.readMetric(metric.only("name", "goal", "target", "summary", "from", "min", "max"))
	f.checkSource(metric.get("from"))
	if target := metric.get("target"); target != nil {
		if f.Config.Stop.Target != nil {
			target.failf("stop.target says the same; keep one of them")
		}
		f.Config.Stop.Target = new(target.number())
	}
	switch {
	case metric == nil:
		f.notef("the sweep names no metric, so the one that is logged as %s is minimised", defaultMetric)
	case metric.get("goal") == nil && f.Config.Metric.Name != defaultMetric:
		f.notef("the sweep's metric has no goal, so it is minimised, as in Weights & Biases")
	}
}

// readSweepCommand fills in ${program}, and leaves the other macros to the trainer.
func (f *File) readSweepCommand(root *node) {
	const macro = "${program}"
	program := root.get("program").text()
	command := readArguments(root.get("command"))
	if command == nil && program != "" {
		command = []string{"${env}", "${interpreter}", macro, "${args}"}
	}
	for i, argument := range command {
		if strings.Contains(argument, macro) && program == "" {
			root.get("command").failf("it uses %s, but the sweep has no program; add one", macro)
			return
		}
		command[i] = strings.ReplaceAll(argument, macro, program)
	}
	f.Trainer.Command = command
}

// readSweepParameters flattens nested parameters into names with dots.
func (f *File) readSweepParameters(n *node, outer []string) []parameter {
	var parameters []parameter
	for _, entry := range n.entries() {
		path := append(slices.Clip(outer), entry.key)
		if entry.find("parameters") != nil {
			inner := entry.only("parameters").need("parameters", "{lr: {values: [0.1, 0.01]}}")
			parameters = append(parameters, f.readSweepParameters(inner, path)...)
			continue
		}
		definition := readDistribution(entry)
		definition.Name = strings.Join(path, ".")
		parameters = append(parameters, parameter{definition, entry})
		if outer != nil {
			f.Trainer.Paths[definition.Name] = path
		}
	}
	return parameters
}
