package role

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/foretune/foretune/searchspace"
)

// Of returns the role of each parameter that has one, by name: the one that it was given, or else that of its name.
func Of(definitions []searchspace.Definition) map[string]string {
	// What a name such as learning_rate or gamma means depends on the model, which the other parameters show:
	// those with the same conditions, or if they say nothing, all of them.
	models, whole := map[string]model{}, model(0)
	for _, d := range definitions {
		m := evidence(d)
		models[branch(d)], whole = models[branch(d)]|m, whole|m
	}
	roles := map[string]string{}
	for _, d := range definitions {
		role, m := d.Role, models[branch(d)]
		if m == 0 {
			m = whole
		}
		if role == "" {
			role = ifPlausible(inContext(d, m), d)
		}
		if d.Type != searchspace.TypeConst && suits(role, d) {
			roles[d.Name] = role
		}
	}
	return roles
}

func branch(d searchspace.Definition) string { return fmt.Sprint(d.When) }

// A model is a set of kinds of model.
type model int

const (
	trees model = 1 << iota
	network
	kernel
	schedule // of a learning rate
)

// A model shows in some roles, and in some names, whatever their role.
var (
	modelOf = map[string]model{
		"tree-penalty": trees, "leaf-size": trees, "tree-depth": trees, "leaves": trees, "shrinkage": trees,
		"width": network, "batch-size": network, "momentum": network, "optimizer": network, "inverse-penalty": kernel,
	}
	marks = map[model]*regexp.Regexp{
		trees:    regexp.MustCompile(`(^|_)(estimators|boost_round|trees?|booster|boosting_type|colsample|bagging|max_bins?|border_count|random_strength|iterations)($|_)`),
		network:  regexp.MustCompile(`(^|_)(layers?|weight_decay|dropout|epochs?)($|_)`),
		schedule: regexp.MustCompile(`(^|_)(step_size|milestones)$`),
	}
)

func evidence(d searchspace.Definition) model {
	m, name := modelOf[d.Role], spelling(d.Name)
	if d.Role == "" {
		m = modelOf[ifPlausible(byName(d.Name), d)]
	}
	for kind, mark := range marks {
		if mark.MatchString(name) {
			m |= kind
		}
	}
	return m
}

// inContext returns the role of a name in a kind of model, or "".
func inContext(d searchspace.Definition, m model) string {
	role, own := byName(d.Name), spelling(lastPart.ReplaceAllString(d.Name, ""))
	switch {
	case m == trees && role == "learning-rate":
		return "shrinkage"
	case m == trees && role == "layers":
		return "tree-depth"
	case m == trees && (role == "weight-decay" || own == "gamma"):
		return "tree-penalty"
	case own == "gamma" && m&kernel != 0:
		return "kernel-gamma"
	case own == "gamma" && m&schedule == 0 && !scheduler.MatchString(d.Name):
		return "discount"
	}
	return role
}

var scheduler = regexp.MustCompile(`(?i)lr|sched`)

// A limit says where the least and the greatest of a role's values can lie.
type limit struct{ lowFrom, lowTo, highFrom, highTo float64 }

// limits tell a role from other things of the same name, such as an epsilon for exploring, or layers called l1 and l2.
var limits = map[string]limit{
	"learning-rate":   {0, 1, 0, 100},
	"shrinkage":       {0, 1, 0, 100},
	"weight-decay":    {0, 0.1, 0, inf},
	"subsample":       {0, 1, 0, 1000},
	"dropout":         {0, 1, 0, 1},
	"momentum":        {0, 0.98, 0.5, 1},
	"epsilon":         {0, 1e-5, 0, inf},
	"discount":        {0.8, 1, 0, 1},
	"inverse-penalty": {0, inf, 0, inf},
	"layers":          {0, inf, 2, inf},
	"duration":        {0, inf, 2, inf},
}

// ifPlausible returns a role, or "" if the parameter's range is not one that the role would have.
func ifPlausible(role string, d searchspace.Definition) string {
	low, high := extent(d)
	l, limited := limits[role]
	if coded(d.Name) || !limited {
		return role
	}
	// Under a name that says little, these must also span powers of ten.
	vague := role == "inverse-penalty" || role == "epsilon" && high > 1e-2 ||
		role == "weight-decay" && slices.ContainsFunc([]string{"alpha", "lambda"}, func(end string) bool { return strings.HasSuffix(spelling(d.Name), end) })
	if low < l.lowFrom || low > l.lowTo || high < l.highFrom || high > l.highTo || vague && !(low > 0 && low <= high/100 && (d.Log || d.Values != nil)) {
		return ""
	}
	return role
}

// extent returns the ends of a parameter's range, or the least and the greatest of its listed numbers above zero.
func extent(d searchspace.Definition) (low, high float64) {
	if d.Values == nil {
		return d.Min, d.Max
	}
	low = inf
	for _, value := range d.Values {
		if v, ok := number(value); ok && v > 0 {
			low, high = math.Min(low, v), math.Max(high, v)
		}
	}
	return low, high
}

// suits reports whether a parameter's values are of a role's kind: labels, or at least two numbers.
func suits(role string, d searchspace.Definition) bool {
	i := index(Table, role)
	if i < 0 {
		return false
	}
	numbers := 0
	for _, value := range d.Values {
		if _, ok := number(value); ok {
			numbers++
		}
	}
	numeric := d.Values == nil || numbers >= 2
	return role == "minor" || numeric == (Table[i].Usual.Labels == nil)
}
