package metricline

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/foretune/foretune/plugins/command/internal/series"
)

// The senses that only printed words have; the rest are in [series.Sense].
const (
	wrapper     = series.Unused << iota // its printed form is type(number, …)
	unit                                // as in 12ms
	infinite                            // a number
	placeholder                         // it stands where a number is missing
	elsewhere                           // a counter after it is not where the run has got to, as in "best epoch 3"
	numbered                            // the number after it is part of a name, as in "top 5"
	dataset                             // it makes "training" a split, as in "training set", rather than prose
	untrained                           // what follows it is from before training
	finished
	about // a counter after it is mentioned, and heads nothing: "saved at epoch 3"
)

var senses = series.Senses(map[series.Sense]string{
	wrapper:     "tensor array devicearray decimal float float16 float32 float64 int32 int64",
	unit:        "ns us µs ms s min h b kb mb gb kib mib gib k m g",
	infinite:    "nan inf infinity",
	placeholder: "na n/a none null nil undefined missing failed",
	elsewhere:   "best max num total of per every start",
	numbered:    "top class",
	dataset:     "set data results metrics phase split",
	untrained:   "before sanity initial untrained",
	about:       "at after from",
	finished:    "done finished complete completed ended",
})

func is(word string, sense series.Sense) bool { return senses.Of(word)&sense != 0 }

// at returns s[i], or 0 beyond the end.
func at(s string, i int) byte {
	if i < len(s) {
		return s[i]
	}
	return 0
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isLetter(s string, i int) bool {
	if c := at(s, i); c < utf8.RuneSelf {
		return (c|' ')-'a' < 26
	}
	r, _ := utf8.DecodeRuneInString(s[i:])
	return unicode.IsLetter(r)
}

// skip skips spaces, tabs and the rules of a table.
func skip(s string, i int) int {
	for {
		switch c := at(s, i); {
		case c == ' ' || c == '\t':
			i++
		case c == "│"[0] && strings.HasPrefix(s[i:], "│"):
			i += len("│")
		default:
			return i
		}
	}
}

// wordEnd returns the end of the word that starts at s[i]: one like val_loss, validation_0-rmse, recall@5 or mAP@.5:.95.
func wordEnd(s string, i int) int {
	for start := i; i < len(s); {
		switch c := s[i]; {
		case (c|' ')-'a' < 26 || isDigit(c) || c == '_' || c == '#':
			i++
		case c >= utf8.RuneSelf && isLetter(s, i):
			_, size := utf8.DecodeRuneInString(s[i:])
			i += size
		case (c == '-' || c == '/' || c == '.' || c == '@') && i > start && (isLetter(s, i+1) || isDigit(at(s, i+1)) || c == '@'):
			i++
		case c == ':' && i > start && isLetter(s, start) && isDigit(s[i-1]) && isRangeEnd(s, i+1):
			i++
		default:
			return i
		}
	}
	return i
}

// isRangeEnd reports whether the number at s[i] has a value of its own after it, and so ends a name.
func isRangeEnd(s string, i int) bool {
	if !isDigit(at(s, i)) && at(s, i) != '.' {
		return false
	}
	end := numberEnd(s, i)
	next := skip(s, end)
	return end > i && (at(s, next) == ':' || at(s, next) == '=' || next > end && isDigit(at(s, next)) && !continues(s, numberEnd(s, next)))
}
