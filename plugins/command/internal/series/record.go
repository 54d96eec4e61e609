// Package series sorts the values that a program reports into series, and reads a name only if exactly one
// series fits it. Folds and their mean, a batch and an average, training and validation, and ranks are all
// different series. A line of output and a row of a metrics file both arrive as a [Record].
package series

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// A Record is what one line of output, or one row of a file, says.
type Record struct {
	Fields      []Field
	Epoch, Step Count // "Epoch 3/10", "iter=200"
	Progress    Count // a count with no name, as a bar shows

	Fold  string // the repeat of the training that it belongs to, such as "fold 2" or "seed 1"
	Held  bool   // Fold comes from an earlier line
	Place string // who wrote it, such as "rank 1" or a file's folder; a | separates several

	Prefix string // what stands before its first counter

	Line   string    // to quote; for a row, the path of its file
	Stream int       // 0, or 1 for standard error
	Time   time.Time // when it was written, if that is known
	Exact  bool      // it is a row, in whose names every character counts
	Bar    bool      // it is a tqdm bar
	Draft  bool      // it will be drawn again
	Recap  bool      // it tells the best step of a run that has ended
}

// A Count is a counter's value.
type Count struct {
	N, Total float64
	Found    bool
	Heading  int  // tells one line that gives it from the next
	Held     bool // it comes from a heading on an earlier line
	Keyed    bool // it is a key of a Python dict, as Hugging Face prints
	Real     bool // it is written as 1.0 or '1', so it measures work that is done rather than numbering it
	Quoted   bool
}

// A Field is one named value.
type Field struct {
	Name    string
	Context string // what its line or heading says it was measured on, such as "Test"; a | separates several
	Kind    string // "batch" or "average", where that is known
	Wording string // the rest of the words before it; for a row, what tells its writer from others

	Value float64
	Text  string // the value as it was printed; empty in a row
	Unit  string // as in 12ms
	Fault string // why there is no value, such as `"NA", which is not a number`
	Loose bool   // no : or = stands between the name and the value
	Aside bool   // it is a setting or a rounded recap, and counts only if nothing else fits
	Rough bool   // a library has rounded it to a fixed number of decimals
}

// grain returns the worth of the last digit that was printed.
func (f *Field) grain() float64 {
	if f.Text == "" || strings.Contains(f.Text, "/") {
		return 0
	}
	digits, exponent, _ := strings.Cut(strings.ToLower(f.Text), "e")
	power, _ := strconv.Atoi(exponent)
	_, decimals, _ := strings.Cut(digits, ".")
	return math.Pow10(power - len(decimals))
}

// agrees reports whether two fields can be one number, however each was rounded.
func (f *Field) agrees(g *Field) bool {
	const halfADigit = 0.55 // and a margin
	return f.Value == g.Value || math.IsNaN(f.Value) && math.IsNaN(g.Value) || math.Abs(f.Value-g.Value) <= halfADigit*max(f.grain(), g.grain())
}
