package metricline

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/foretune/foretune/plugins/command/internal/series"
)

var (
	commas = regexp.MustCompile(`^([,.]\d+)+`)
	// thousands has commas that can be nothing else: 1,234.5 or 1,234,567, but not 1,234.
	thousands = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}((,\d{3})+\.\d+|(,\d{3}){2,})$`)
	arrow     = regexp.MustCompile(`^ *(--?>|==?>|→) *`)
)

// readValue reads the value that starts at s[i], and returns where it ends, or 0 if there is none.
func readValue(s string, i int) (series.Field, int) {
	start, list := i, false
	if end := wordEnd(s, i); at(s, end) == '(' && is(s[i+strings.LastIndexByte(s[i:end], '.')+1:end], wrapper) {
		i = end + 1
	}
	for ; at(s, i) == '[' || at(s, i) == '\'' || at(s, i) == '"'; i++ {
		list = list || s[i] == '['
	}
	end := numberEnd(s, i)
	if end == i {
		return series.Field{}, 0
	}
	f := series.Field{Text: s[i:end], Value: parseFloat(s[i:end])}
	unclear := func() { f.Text, f.Fault = s[i:end], notOneNumber(s[start:end]) }

	switch next := at(s, end); {
	case list && next == '/': // progress, as in "Val: [10/12]"
		return series.Field{}, 0
	case list && at(s, skip(s, end)) != ']':
		return series.Field{Fault: notOneNumber(s[start:]), Kind: "list of", Aside: true}, end
	case next == ',' && isDigit(at(s, end+1)):
		end += len(commas.FindString(s[end:]))
		if f.Value = parseFloat(strings.ReplaceAll(s[i:end], ",", "")); !thousands.MatchString(s[i:end]) {
			unclear()
		}
	case next == '/' && isDigit(at(s, end+1)):
		over := s[end+1 : numberEnd(s, end+1)]
		if end += 1 + len(over); !isWhole(f.Text) || !isWhole(over) {
			unclear()
		}
		f.Text, f.Value = s[i:end], f.Value/parseFloat(over)
	case isLetter(s, end):
		if f.Unit = s[end:wordEnd(s, end)]; !is(f.Unit, unit) {
			return series.Field{}, 0
		}
		end += len(f.Unit)
	}
	if continues(s, end) {
		return series.Field{}, 0
	}
	if strings.IndexByte("-=\xe2", at(s, skip(s, end))) >= 0 { // in "0.5 -> 0.4", the news is the second number
		if from := end + len(arrow.FindString(s[end:])); from > end && numberEnd(s, from) > from {
			end = numberEnd(s, from)
			f = series.Field{Text: s[from:end], Value: parseFloat(s[from:end])}
		}
	}
	return f, end
}

func notOneNumber(text string) string { return fmt.Sprintf("%.24q, which is not one number", text) }

// continues reports whether the number that ends at s[i] is only the start of something else,
// such as a file name, a version, a date, a time or the percentage of a bar.
func continues(s string, i int) bool {
	switch at(s, i) {
	case '.', '-', '/', ':', '_':
		return isDigit(at(s, i+1)) || isLetter(s, i+1)
	case '%':
		return at(s, i+1) == '|' && !isLetter(s, skip(s, i+2))
	}
	return isLetter(s, i)
}

// numberEnd returns the end of the decimal number, NaN or infinity that starts at s[i], or i if there is none.
func numberEnd(s string, start int) int {
	i := start
	if at(s, i) == '-' || at(s, i) == '+' {
		i++
	}
	if c := at(s, i) | ' '; (c == 'n' || c == 'i') && is(s[i:wordEnd(s, i)], infinite) {
		return wordEnd(s, i)
	}
	end := digitsEnd(s, i)
	if at(s, end) == '.' && (isDigit(at(s, end+1)) || end > i && exponentEnd(s, end+1) > end+1) {
		end = digitsEnd(s, end+1)
	}
	if end == i {
		return start
	}
	return exponentEnd(s, end)
}

func exponentEnd(s string, i int) int {
	digits := i + 1
	if at(s, digits) == '-' || at(s, digits) == '+' {
		digits++
	}
	if at(s, i)|' ' != 'e' || !isDigit(at(s, digits)) {
		return i
	}
	return digitsEnd(s, digits)
}

func parseFloat(text string) float64 {
	if text != "" && text[len(text)-1]|' ' == 'n' { // C prints "-nan", which Go doesn't read
		return math.NaN()
	}
	x, _ := strconv.ParseFloat(text, 64) // too large a number is infinite
	return x
}

func isWhole(text string) bool { return text != "" && digitsEnd(text, 0) == len(text) }

func digitsEnd(s string, i int) int {
	for isDigit(at(s, i)) {
		i++
	}
	return i
}
