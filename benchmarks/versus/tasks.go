package main

import (
	"fmt"
	"slices"

	"github.com/foretune/foretune/benchmarks/game"
	"github.com/foretune/foretune/benchmarks/task"
)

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
