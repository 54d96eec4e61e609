package metricfile

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// nonFinite finds what Python writes for numbers that JSON lacks.
var nonFinite = regexp.MustCompile(`([:,\[]\s*)(NaN|-?Infinity)\b`)

// jsonLines is the format with one JSON object a line.
type jsonLines struct {
	row
	line int
}

func (*jsonLines) idle(bool) {}

func (j *jsonLines) parse(data []byte, left int64, last bool) (used int64, _ error) {
	for line := range strings.Lines(string(data)) {
		if !strings.HasSuffix(line, "\n") && (!last || int64(len(data)) < left) {
			break
		}
		if object := strings.Trim(line, "\ufeff \t\r\n"); object != "" {
			if !gjson.Valid(object) {
				if object = nonFinite.ReplaceAllString(object, `$1"$2"`); !gjson.Valid(object) {
					object = "damaged"
				}
			}
			if object[0] != '{' {
				return used, fmt.Errorf("line %d is not a whole JSON object: %.60q; write one on each line", j.line+1, strings.TrimSpace(line))
			}
			j.object("", gjson.Parse(object))
			j.end()
		}
		used, j.line = used+int64(len(line)), j.line+1
	}
	return used, nil
}

// object takes the cells of an object. The keys of one inside another are joined with a dot.
func (j *jsonLines) object(prefix string, object gjson.Result) {
	const maxPrefix = 256
	object.ForEach(func(key, value gjson.Result) bool {
		switch name := prefix + key.Str; {
		case value.Type == gjson.Number:
			j.number(name, value.Num)
		case value.Type == gjson.String:
			j.text(name, value.Str)
		case value.IsObject() && len(name) < maxPrefix:
			j.object(name+".", value)
		default:
			j.missing(name, fmt.Sprintf("%.24s, which is not one number", value.Raw))
		}
		return true
	})
}
