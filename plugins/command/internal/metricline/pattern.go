package metricline

import (
	"fmt"
	"regexp"

	"github.com/foretune/foretune/plugins/command/internal/series"
)

// Matched is the name of the values that a [Pattern] finds. No printed name is like it.
const Matched = "<pattern>"

// A Pattern is a user's regular expression that finds the loss in a line.
type Pattern struct {
	regexp     *regexp.Regexp
	loss, step int // the groups; step is -1 if there is none
}

// Compile compiles an expression with one group around the loss. A further group named step gives
// the counter. Where there are yet more groups, the loss's is named loss.
func Compile(expression string) (*Pattern, error) {
	compiled, err := regexp.Compile(expression)
	if err != nil {
		return nil, fmt.Errorf("the pattern is not a regular expression: %w", err)
	}
	p := &Pattern{regexp: compiled, loss: compiled.SubexpIndex("loss"), step: compiled.SubexpIndex("step")}
	switch groups := compiled.NumSubexp(); {
	case p.loss > 0:
	case p.step < 0 && groups == 1:
		p.loss = 1
	case p.step > 0 && groups == 2:
		p.loss = 3 - p.step
	default:
		return nil, fmt.Errorf("the pattern `%s` must have one group around the number, as in `score is (\\S+)`; among several, name it: (?P<loss>\\S+)", expression)
	}
	return p, nil
}

// apply adds the last value that the pattern finds in a record's line.
func (p *Pattern) apply(r *series.Record) {
	if p.step > 0 {
		r.Epoch, r.Step, r.Progress, r.Bar = series.Count{}, series.Count{}, series.Count{}, false
	}
	others := len(r.Fields)
	for _, groups := range p.regexp.FindAllStringSubmatch(r.Line, -1) {
		if f, end := readValue(groups[p.loss], skip(groups[p.loss], 0)); end > 0 {
			f.Name = Matched
			r.Fields = append(r.Fields[:others], f)
		}
		if p.step > 0 && isWhole(groups[p.step]) {
			r.Step = series.Count{Found: true, N: parseFloat(groups[p.step])}
		}
	}
}
