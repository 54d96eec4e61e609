package studyfile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/foretune/foretune/searchspace"
)

// normalReach is how many deviations of a normal distribution are searched on each side. They hold 99.99% of it.
const normalReach = 4

// readDistribution reads one parameter of a sweep, but for its name.
func readDistribution(n *node) searchspace.Definition {
	n.only("distribution", "value", "values", "probabilities", "min", "max", "q", "mu", "sigma", "a", "b")
	name, quantised := strings.CutPrefix(distributionOf(n), "q_")
	takes := func(keys ...string) {
		if quantised {
			keys = append(keys, "q")
		}
		n.only(append(keys, "distribution")...)
	}
	d := searchspace.Definition{Type: searchspace.TypeFloat, Log: strings.Contains(name, "log_")}
	switch name {
	case "constant":
		takes("value")
		d.Type, d.Values = searchspace.TypeConst, readConstant(n)
	case "categorical", "categorical_w_probabilities":
		takes("values", "probabilities")
		return readCategorical(n, name != "categorical" || n.get("probabilities") != nil)
	case "int_uniform":
		takes("min", "max")
		d.Type = searchspace.TypeInt
		d.Min, d.Max = readRange(n)
	case "uniform", "log_uniform_values", "inv_log_uniform_values": // if 1/x is log-uniform, so is x
		takes("min", "max")
		d.Min, d.Max = readRange(n)
	case "log_uniform", "inv_log_uniform":
		takes("min", "max")
		d.Min, d.Max = readRange(n)
		if name == "inv_log_uniform" {
			d.Min, d.Max = -d.Max, -d.Min
		}
		d.Min, d.Max = exponentials(n, d.Min, d.Max)
	case "normal", "log_normal":
		takes("mu", "sigma")
		mean, deviation := n.get("mu").number(), cmp.Or(n.get("sigma").positive(), 1)
		d.Normal = &searchspace.Normal{Mean: mean, Deviation: deviation}
		d.Min, d.Max = tidy(mean-normalReach*deviation), tidy(mean+normalReach*deviation)
		if d.Log {
			d.Min, d.Max = exponentials(n, d.Min, d.Max)
		}
	case "beta":
		takes("a", "b")
		d.Max, d.Beta = 1, &searchspace.Beta{A: cmp.Or(n.get("a").positive(), 1), B: cmp.Or(n.get("b").positive(), 1)}
	}
	if quantised {
		quantise(n, &d)
	}
	return d
}

// distributionOf returns the distribution that a parameter names, or else the one that its keys imply.
func distributionOf(n *node) string {
	switch {
	case n.get("distribution") != nil:
		return n.get("distribution").word(
			"constant", "categorical", "categorical_w_probabilities", "int_uniform", "uniform", "q_uniform",
			"log_uniform", "log_uniform_values", "q_log_uniform", "q_log_uniform_values",
			"inv_log_uniform", "inv_log_uniform_values",
			"normal", "q_normal", "log_normal", "q_log_normal", "beta", "q_beta")
	case n.find("value") != nil:
		return "constant"
	case n.get("values") != nil:
		return "categorical"
	case n.get("min") == nil && n.get("max") == nil:
		n.failf("give it a value, values, a min and a max, or a distribution")
		return ""
	case isInteger(n.get("min")) && isInteger(n.get("max")):
		return "int_uniform"
	}
	return "uniform"
}

// isInteger reports whether a number is written as an integer, in quotes or not.
func isInteger(n *node) bool {
	_, err := strconv.Atoi(n.text())
	return err == nil || n.is("!!int")
}

// exponentials turns bounds that are natural logarithms into real ones.
func exponentials(n *node, low, high float64) (float64, float64) {
	if math.Exp(low) == 0 || math.IsInf(math.Exp(high), 0) {
		n.failf("its numbers are natural logarithms, and e^%v to e^%v is out of range; for real bounds use log_uniform_values", low, high)
	}
	return tidy(math.Exp(low)), tidy(math.Exp(high))
}

// tidy drops the last digits of a computed number, which are rounding error and differ between processors.
func tidy(v float64) float64 {
	tidied, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 14, 64), 64)
	return tidied
}

// quantise narrows d to the multiples of q in its range. They are integers if q is written as one, or not at all.
func quantise(n *node, d *searchspace.Definition) {
	q := cmp.Or(n.get("q").positive(), 1)
	if n.get("q") == nil || isInteger(n.get("q")) {
		d.Type = searchspace.TypeInt
	}
	if d.Min > d.Max || d.Log && d.Min <= 0 {
		return // for the space to refuse
	}
	// A bound that is a rounded logarithm, such as 3.466 for 32, just misses the multiple that was meant.
	slack := 1e-9
	if d.Log && !strings.HasSuffix(n.get("distribution").text(), "_values") {
		slack = 0.5
	}
	first, last := math.Ceil(d.Min/q-slack), math.Floor(d.Max/q+slack)
	if d.Log {
		first = max(first, 1)
	}
	if first > last {
		n.failf("no multiple of q (%v) lies from %v to %v; use a smaller q", q, d.Min, d.Max)
	}
	d.Min, d.Max, d.Step = tidy(first*q), tidy(last*q), q
}

// readCategorical reads a list of values, without repeats.
// Plain numbers become an ordinal, so that the model learns from their order.
func readCategorical(n *node, weighted bool) searchspace.Definition {
	d := searchspace.Definition{Type: searchspace.TypeChoice}
	items := valuesOf(n)
	weights := slices.Repeat([]float64{1}, len(items))
	if weighted {
		weights = each(n.need("probabilities", "[0.7, 0.3]").items(), (*node).number)
	} else if !slices.ContainsFunc(items, func(item *node) bool { return !item.is("!!int") && !item.is("!!float") }) {
		d.Type = searchspace.TypeOrdinal
		numbers := make(map[*node]float64, len(items))
		for _, item := range items {
			numbers[item] = item.number()
		}
		slices.SortFunc(items, func(a, b *node) int { return cmp.Compare(numbers[a], numbers[b]) })
	}
	if len(weights) != len(items) {
		n.failf("%d probabilities for %d values; give one for each", len(weights), len(items))
		return d
	}
	levels := map[string]int{}
	for i, value := range each(items, (*node).value) {
		identity := fmt.Sprintf("%#v", value)
		if k, repeated := levels[identity]; repeated {
			d.Weights[k] += weights[i]
		} else if weights[i] != 0 {
			levels[identity] = len(d.Values)
			d.Values, d.Weights = append(d.Values, value), append(d.Weights, weights[i])
		}
	}
	if !weighted {
		d.Weights = nil
	}
	return d
}
