package main

import (
	"math"

	"github.com/foretune/foretune/internal/role"
)

var inf = math.Inf(1)

// lore is where the fit of the roles starts, and what a role keeps that no table has. It is model-labelled from common
// practice, without a look at any table's losses, and must stay so for a family to be left out of the fit. Costs and reaches are not fitted.
var lore = []role.Role{
	{Name: "learning-rate", Relevance: 0.7, Slope: -0.1, Bowl: 0.5, Pull: 1.5, Usual: role.Values{Low: 3e-4, High: 1e-2, Reach: 1.5}},
	{Name: "shrinkage", Relevance: 0.5, Slope: -0.2, Bowl: 0.4, Pull: 1.5, Usual: role.Values{Low: 0.03, High: 0.3, Reach: 1}},
	{Name: "weight-decay", Relevance: -0.1, Slope: 0.2, Bowl: 0.2, Pull: 1, Usual: role.Values{High: 1e-3, Reach: 2}},
	{Name: "tree-penalty", Relevance: -0.2, Slope: 0.1, Bowl: 0.1, Pull: 1, Usual: role.Values{High: 1, Reach: 1.5}},
	{Name: "leaf-size", Slope: 0.3, Bowl: 0.2, Pull: 0.8, Usual: role.Values{High: 5, Reach: 1}},
	{Name: "tree-depth", Slope: -0.15, Bowl: 0.2, Pull: 1, Cost: 0.5, Usual: role.Values{Low: 5, High: inf, Reach: 0.5}},
	{Name: "leaves", Slope: -0.1, Bowl: 0.2, Pull: 1, Cost: 0.3, Usual: role.Values{Low: 16, High: inf, Reach: 0.7}},
	{Name: "subsample", Relevance: -0.2, Slope: -0.15, Bowl: 0.25, Pull: 0.6, Cost: 0.5, Usual: role.Values{Low: 0.4, High: inf, Reach: 0.5}},
	{Name: "duration", Relevance: 0.2, Slope: -0.5, Bowl: 0.15, Cost: 1},
	{Name: "width", Slope: -0.35, Bowl: 0.2, Pull: 0.6, Cost: 0.5, Usual: role.Values{Low: 128, High: inf, Reach: 1}},
	{Name: "layers", Relevance: -0.1, Bowl: 0.3, Cost: 0.5},
	{Name: "batch-size", Slope: 0.15, Bowl: 0.3, Pull: 0.5, Cost: -0.3, Usual: role.Values{Low: 16, High: 128, Reach: 1}},
	{Name: "dropout", Slope: 0.2, Bowl: 0.2, Pull: 1, Usual: role.Values{High: 0.2, Reach: 0.7, Odds: true}},
	{Name: "momentum", Relevance: -0.3, Bowl: 0.2, Pull: 0.7, Usual: role.Values{Low: 0.8, High: 0.95, Reach: 1.5, Odds: true}},
	{Name: "second-moment", Relevance: -0.5, Bowl: 0.1, Pull: 0.4, Usual: role.Values{Low: 0.98, High: 0.9995, Reach: 2, Odds: true}},
	{Name: "epsilon", Relevance: -0.4, Slope: 0.1, Bowl: 0.1, Pull: 1, Usual: role.Values{High: 1e-5, Reach: 3}},
	{Name: "clip-norm", Relevance: -0.4, Bowl: 0.2, Pull: 0.4, Usual: role.Values{Low: 0.5, High: 5, Reach: 1.5}},
	{Name: "discount", Relevance: 0.2, Bowl: 0.3, Pull: 1, Usual: role.Values{Low: 0.98, High: 0.995, Reach: 1, Odds: true}},
	{Name: "gae-lambda", Relevance: -0.2, Bowl: 0.2, Pull: 0.5, Usual: role.Values{Low: 0.9, High: 0.98, Reach: 1, Odds: true}},
	{Name: "entropy", Slope: 0.2, Bowl: 0.2, Pull: 1, Usual: role.Values{High: 0.01, Reach: 1.5}},
	{Name: "clip-range", Relevance: -0.1, Bowl: 0.2, Pull: 0.7, Usual: role.Values{Low: 0.1, High: 0.3, Reach: 0.7}},
	{Name: "inverse-penalty", Relevance: 0.3, Slope: -0.3, Bowl: 0.3, Pull: 1, Usual: role.Values{Low: 1, High: 1000, Reach: 1.5}},
	{Name: "kernel-gamma", Relevance: 0.7, Bowl: 0.6, Pull: 1, Usual: role.Values{Low: 1e-3, High: 0.3, Reach: 1.5}},
	{Name: "activation", Relevance: -0.1, Pull: 0.4, Usual: role.Values{Labels: []string{"elu", "silu", "swish", "mish"}}},
	{Name: "optimizer", Relevance: 0.2, Pull: 0.5, Usual: role.Values{Labels: []string{"adam"}}},
	{Name: "schedule", Relevance: -0.2, Pull: 0.3, Usual: role.Values{Labels: []string{"cos", "linear", "cycle"}}},
	{Name: "minor", Relevance: -0.4, Bowl: 0.2},
}
