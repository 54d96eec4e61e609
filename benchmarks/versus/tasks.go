package main

import (
	"fmt"
	"path"
	"slices"

	"github.com/foretune/foretune/benchmarks/game"
	"github.com/foretune/foretune/benchmarks/task"
)

// groups are the sets of tasks that are scored together: all the real tables, then each family of functions.
var groups = []string{"real", "functions", "edges", "twenty", "wide", "deep"}

func groupOf(task string) string {
	if family := path.Dir(task); slices.Contains(groups, family) {
		return family
	}
	return groups[0]
}

// tasks returns those that fit the suite and match the patterns; no patterns means all but the large ones.
func tasks(suite game.Suite, tables, patterns string) ([]task.Source, error) {
	sources := task.Functions()
	if tables != "" {
		found, err := task.Tables(tables)
		if err != nil {
			return nil, err
		}
		sources = append(sources, found...)
	}
	if patterns != "" {
		sources = task.Matching(append(sources, task.Large()...), patterns)
	}
	sources = slices.DeleteFunc(sources, func(s task.Source) bool { return !suite.Fits(s.Make(0)) })
	if len(sources) == 0 {
		return nil, fmt.Errorf("no task fits the %s suite: check -tables and -only", suite)
	}
	return sources, nil
}
