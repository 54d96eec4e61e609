package studyfile

import (
	"cmp"
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/tuner"
)

func studyKeys() []string {
	return []string{
		"parameters", "budget", "metric", "trainer", "parallel", "steps", "seed", "version",
		"bounds", "stop", "first", "start_from", "strategy", "model", "temporal", "dir",
	}
}

func (f *File) readStudy(root *node) {
	root.only(studyKeys()...)
	f.readSpace(root, func(parameters *node) []parameter { return each(parameters.entries(), readParameter) })
	metric := root.get("metric").only("name", "goal", "summary", "from", "min", "max")
	f.readMetric(metric)
	if name := f.Config.Metric.Name; name != defaultMetric && metric.get("goal") == nil {
		metric.failf("say whether %s should fall or rise: add goal: minimize or goal: maximize", name)
	}
	f.readSettings(root)
	f.checkSource(metric.get("from"))
}

// checkSource refuses a metric.from that nothing would read.
func (f *File) checkSource(from *node) {
	switch {
	case from == nil:
	case f.Trainer.Plugin != nil:
		from.failf("only a command's files are read, and a plugin reports for itself; remove this key, or set From in the plugin's command.Config")
	case f.Trainer.Pattern != "":
		from.failf("trainer.pattern finds the loss in printed text instead; keep one of them")
	}
}

const defaultMetric = "loss"

func (f *File) readMetric(n *node) {
	metric := &f.Config.Metric
	metric.Name = defaultMetric
	if name := n.get("name"); name != nil {
		if metric.Name = name.text(); strings.TrimSpace(metric.Name) == "" {
			name.want("the name that the trainer gives its metric")
		}
	}
	metric.Goal = tuner.Minimize
	if strings.HasPrefix(n.get("goal").word("minimize", "maximize", "minimise", "maximise"), "max") {
		metric.Goal = tuner.Maximize
	}
	metric.Summary = tuner.Summary(n.get("summary").word("last", "best", "mean"))
	if n.get("min") != nil || n.get("max") != nil {
		if f.Config.Range = new(tuner.Between(n.get("min").numberOr(math.Inf(-1)), n.get("max").numberOr(math.Inf(1)))); f.Config.Range.Min >= f.Config.Range.Max {
			n.failf("min must be below max")
		}
	}
	if from := n.get("from"); from != nil {
		if f.Trainer.From = from.text(); strings.TrimSpace(f.Trainer.From) == "" {
			from.want("the path of a metrics file, or wandb or mlflow")
		}
	}
}

// readSettings reads the keys that a study file and a sweep file may both have, other than the metric.
func (f *File) readSettings(root *node) {
	c := &f.Config
	budget := root.get("budget").only("trials", "cost", "time")
	c.Budget = tuner.Budget{
		Trials: budget.get("trials").count(),
		Cost:   budget.get("cost").positive(),
		Time:   budget.get("time").duration(),
	}
	c.Seed = int64(root.get("seed").integer(math.MinInt, math.MaxInt))
	c.Parallel = root.get("parallel").integer(1, maxParallel)
	f.readSteps(root.get("steps"))
	if dir := root.get("dir"); dir != nil {
		if dir.text() == "" {
			dir.want("the path of a folder")
		}
		c.Dir = filepath.Join(f.readPath(dir), filepath.Base(c.Dir))
	}
	c.Version = root.get("version").text()
	c.Strategy = readStrategy(root.get("strategy"))
	c.Model = readModel(root.get("model"))
	c.Bounds = readBounds(root.get("bounds"))
	c.First = f.readFirst(root.get("first"))

	stop := root.get("stop").only("target", "min_gain")
	c.Stop.MinGain = stop.get("min_gain").positive()
	if target := stop.get("target"); target != nil {
		c.Stop.Target = new(target.number())
	}
	f.StartFrom = each(root.get("start_from").oneOrMore(), f.readEarlier)
	if root.find("temporal") != nil { // even with no value
		temporal := root.get("temporal").only("address", "namespace", "lost_after")
		f.Temporal = &Temporal{
			Address:   temporal.get("address").text(),
			Namespace: temporal.get("namespace").text(),
			LostAfter: temporal.get("lost_after").duration(),
		}
	}
	f.readTrainer(root.get("trainer"))

	if root.doc.err == nil { // what is left to go wrong is in the planner's options, whose limits it knows
		if err := c.Validate(f.Space); err != nil {
			root.doc.failf(cmp.Or(root.get("strategy"), root.get("model"), root).line, "%v", err)
		}
	}
}

// readSteps reads a number, or ${NAME} for each trial's own value of a parameter.
func (f *File) readSteps(n *node) {
	if n.is("!!str") && strings.HasPrefix(n.text(), "${") && strings.HasSuffix(n.text(), "}") {
		f.Config.StepsFrom = n.text()[2 : len(n.text())-1]
		if f.Config.StepsFrom == "" {
			n.want("a number, or a parameter such as ${epochs}")
		}
		if err := (tuner.Config{StepsFrom: f.Config.StepsFrom}).Validate(f.Space); err != nil && f.Space != nil {
			n.failf("%v", err)
		}
		return
	}
	f.Config.Steps = n.count()
}

func readStrategy(n *node) tuner.Strategy {
	name := n
	if n == nil || n.kind != yaml.ScalarNode {
		name = n.only("name", "horizon", "discount", "nodes", "effort").get("name")
	}
	return tuner.Strategy{
		Name:     name.word("rollout", "greedy", "lam2016", "random"),
		Horizon:  n.get("horizon").count(),
		Discount: n.get("discount").positive(),
		Nodes:    n.get("nodes").count(),
		Effort:   n.get("effort").positive(),
	}
}

func readModel(n *node) *tuner.FixedModel {
	if n.only("kernel", "lengthscale", "variance", "noise") == nil {
		return nil
	}
	model := &tuner.FixedModel{
		Kernel:      n.need("kernel", "squared-exponential").word("squared-exponential", "matern52"),
		Lengthscale: n.need("lengthscale", "0.1").positive(),
		Variance:    n.need("variance", "4").positive(),
		Noise:       n.get("noise").number(),
	}
	if model.Noise < 0 {
		n.get("noise").want("a variance of 0 or more")
	}
	return model
}

func readBounds(n *node) map[string]tuner.Bound {
	if n == nil {
		return nil
	}
	bounds := map[string]tuner.Bound{}
	for _, bound := range n.entries() {
		bound.only("min", "max")
		low, high := bound.get("min").numberOr(math.Inf(-1)), bound.get("max").numberOr(math.Inf(1))
		switch {
		case bound.get("min") == nil && bound.get("max") == nil:
			bound.failf("give a min, a max or both")
		case low > high:
			bound.failf("min %v is above max %v; swap them", low, high)
		}
		bounds[bound.key] = tuner.Between(low, high)
	}
	return bounds
}

// readEarlier reads the path of a study to start from, which may be written as Optuna's storage.
func (f *File) readEarlier(n *node) string {
	path, isSQLite := strings.CutPrefix(n.text(), "sqlite:///")
	if before, options, found := strings.Cut(path, "?"); isSQLite && found { // SQLAlchemy's options
		_, name, named := strings.Cut(options, "#")
		if path = before; named {
			path += "#" + name
		}
	}
	if !isSQLite && strings.Contains(path, "://") { // it may hold a password, so it is not shown
		n.failf("of Optuna's databases, only sqlite:///NAME.db is read; copy the study to one with optuna.copy_study")
	}
	return f.resolve(n, path)
}

func (f *File) readPath(n *node) string { return f.resolve(n, n.text()) }

func (f *File) resolve(n *node, path string) string {
	if path == "" {
		n.want("the path of a study file, a study's folder or an Optuna journal")
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.Folder, path)
}

// killTime is how much longer than its grace period the tuner waits for a trainer, so that the kill can land.
const killTime = 20 * time.Second

// readTrainer completes f.Trainer, whose command a sweep may already have set.
func (f *File) readTrainer(n *node) {
	n.only("command", "plugin", "timeout", "grace", "gpus", "env", "pattern", "cost", "retries")
	t := &f.Trainer
	if command := n.get("command"); command != nil {
		t.Command = readArguments(command)
	}
	t.Plugin = readArguments(n.get("plugin"))
	if t.Grace = n.get("grace").duration(); t.Grace > 0 {
		f.Config.Grace = t.Grace + killTime
	}
	t.Pattern = n.get("pattern").text()
	t.Cost = n.get("cost").text()
	t.Env = readEnv(n.get("env"))
	f.Config.Timeout = n.get("timeout").duration()
	f.Config.Retries = n.get("retries").integer(0, maxRetries)
	f.readGPUs(n.get("gpus"))
	if _, err := regexp.Compile(t.Pattern); err != nil {
		n.get("pattern").failf("%s", text.Clip(err.Error(), 3*shownWidth))
	}

	f.Config.Trainer = text.Command(t.Command...)
	if t.Plugin == nil {
		return
	}
	f.Config.Trainer = "plugin: " + text.Command(t.Plugin...)
	if t.Command != nil {
		n.get("plugin").failf("the study also has a command; keep one of them")
	}
	for _, key := range []string{"pattern", "cost"} {
		if n.get(key) != nil {
			n.get(key).failf("only a command's output is read, and a plugin reports for itself; remove this key")
		}
	}
}

func readArguments(n *node) []string {
	if n == nil {
		return nil
	}
	if n.kind != yaml.SequenceNode {
		n.want(`a list such as [python, train.py, "${args}"], since no shell splits it`)
	}
	arguments := each(n.children, (*node).text)
	if len(arguments) == 0 || arguments[0] == "" {
		n.failf("name the program to run first")
	}
	return arguments
}

func readEnv(n *node) map[string]string {
	if n == nil {
		return nil
	}
	env := map[string]string{}
	for _, variable := range n.entries() {
		if variable.key == "" || strings.ContainsAny(variable.key, "=\x00") {
			variable.failf("not a valid name for an environment variable; write NAME: value")
		}
		env[variable.key] = variable.text()
	}
	return env
}

// readGPUs reads one entry for each slot. Without parallel, the study has as many slots as entries.
func (f *File) readGPUs(n *node) {
	gpus := each(n.items(), (*node).text)
	f.Trainer.GPUs = gpus
	switch {
	case len(gpus) > maxParallel:
		n.failf("more than %d entries, the limit on slots", maxParallel)
	case f.Config.Parallel == 0:
		f.Config.Parallel = len(gpus)
	case len(gpus) > 0 && len(gpus) < f.Config.Parallel && f.Temporal == nil:
		n.failf("parallel is %d, so list as many entries, not %d; repeat a GPU to share it, as in [0, 0]", f.Config.Parallel, len(gpus))
	}
}
