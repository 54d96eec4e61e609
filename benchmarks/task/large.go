package task

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/optimize/functions"
)

// Large returns the families "twenty" and "wide", with 20 and 100 parameters, and "deep", which thousands of
// random trials leave unsolved.
func Large() (sources []Source) {
	add := func(family string, f Function, parameters int) {
		name := family + "/" + f.Name
		if f.Idle = parameters - len(f.Low); f.Idle > 0 {
			name += fmt.Sprint("-in-", parameters)
		}
		sources = append(sources, Source{Name: name, Make: f.Task})
	}
	// The box slides so far that the minimum, of 0, is anywhere in it.
	around := func(name string, value func([]float64) float64, minimum, radius float64, d int) Function {
		return Function{
			Name: fmt.Sprint(name, d), Value: value, Slide: 0.5,
			Low: slices.Repeat([]float64{minimum - radius}, d), High: slices.Repeat([]float64{minimum + radius}, d),
		}
	}
	for _, size := range []struct {
		family             string
		active, parameters int
	}{{"twenty", 10, 20}, {"twenty", 20, 20}, {"wide", 10, 100}, {"wide", 100, 100}, {"deep", 12, 12}} {
		add(size.family, around("ackley", functions.Ackley{}.Func, 0, 10, size.active), size.parameters)
		add(size.family, around("levy", functions.Levy{}.Func, 1, 10, size.active), size.parameters)
	}
	add("twenty", Hartmann6, 20)
	add("wide", Hartmann6, 100)
	add("deep", Hartmann6, 6)
	return sources
}
