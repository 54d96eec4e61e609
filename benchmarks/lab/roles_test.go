package main

import (
	"math"
	"slices"
	"testing"

	"github.com/foretune/foretune/internal/role"
	"github.com/foretune/foretune/searchspace"
)

func TestTheFitMovesOnlyTheRolesThatItSees(t *testing.T) {
	// In many families, and against the lore, the loss rises with the number of epochs.
	var tables [][]sighting
	for family := range 60 {
		s := sighting{family: string(rune('A' + family)), role: "duration", variances: []float64{1}}
		s.knots = role.Knots(searchspace.Definition{Name: "epochs", Type: searchspace.TypeFloat, Min: 1, Max: 9})
		s.places, s.effects = []float64{0, 0.5, 1}, []float64{-1, 0, 1}
		tables = append(tables, []sighting{s})
	}
	for k, r := range fitRoles(tables) {
		// One parameter alone has twice the effect of one in four.
		if was := lore[k]; r.Name == "duration" && math.Abs(r.Slope-0.5) > 0.03 || r.Name != "duration" && r.Slope != was.Slope {
			t.Errorf("the slope of %s went from %v to %v", r.Name, was.Slope, r.Slope)
		}
	}
}

func TestTheTableHasTheLoresRoles(t *testing.T) {
	if !slices.EqualFunc(lore, role.Table, func(a, b role.Role) bool { return a.Name == b.Name && a.Usual.Reach == b.Usual.Reach }) {
		t.Error("they differ: run lab roles again")
	}
}
