package metricfile

import (
	"fmt"
	"hash/maphash"
	"math"
	"strconv"
	"strings"

	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/plugins/command/internal/series"
)

var (
	senses = series.Senses(nil)
	seed   = maphash.MakeSeed()
)

// A row builds a record from cells. A cell can be a counter, a fold, a rank or a split, rather than a metric.
type row struct {
	series.Record
	fold, place, writer string // of the whole file
	emit                func(*row)

	ownFold, rank, context, wording string
	heads                           bool // the row names a fold
	heading                         string
}

func (r *row) number(name string, value float64) {
	last := name[strings.LastIndexByte(name, '/')+1:] // "train/epoch", "trainer/global_step"
	sense, count := senses.Of(last), series.Count{Found: true, N: value}
	whole := value >= 0 && value == math.Trunc(value) && !math.IsInf(value, 0)
	switch {
	case sense&series.EpochWord != 0 && value >= 0 && !math.IsInf(value, 0):
		r.Epoch = count
	case sense&series.StepWord != 0 && whole:
		if !r.Step.Found || strings.HasSuffix(last, "global_step") {
			r.Step = count
		}
	case sense&(series.FoldWord|series.RepeatWord) != 0 && whole && last == name:
		r.ownFold += fmt.Sprintf("%s %.0f|", name, value)
		r.heads = r.heads || sense&series.FoldWord != 0
	case sense&series.RankWord != 0 && whole && last == name && !strings.EqualFold(name, "gpu"):
		r.rank += fmt.Sprintf("%s %.0f|", name, value)
	default:
		r.Fields = append(r.Fields, series.Field{Name: name, Value: value})
	}
}

// text takes a cell that may hold a number.
func (r *row) text(name, cell string) {
	if strings.IndexAny(cell, "+-.0123456789nNiI") == 0 { // which spares most text the cost of an error
		if value, err := strconv.ParseFloat(cell, 64); err == nil || math.IsInf(value, 0) {
			r.number(name, value)
			return
		}
	}
	switch {
	case senses.Of(cell)&(series.SplitWord|series.MeanWord) != 0:
		r.context += cell + "|"
		return
	case !strings.ContainsAny(cell, "0123456789") && len(r.wording) < 100:
		r.wording += name + "=" + cell + " "
	}
	r.missing(name, `"`+text.Clip(cell[:min(len(cell), 100)], 24)+`", which is not one number`)
}

func (r *row) missing(name, fault string) {
	r.Fields = append(r.Fields, series.Field{Name: name, Fault: fault})
}

// end emits the row, and begins the next.
func (r *row) end() {
	if r.heads && len(r.Fields) == 0 { // a row that only names a fold heads the later ones
		r.heading = r.ownFold
	}
	if r.Fold, r.Place = r.fold, r.place; r.ownFold+r.rank+r.heading != "" {
		r.Fold, r.Place = r.fold+r.ownFold, r.place+r.rank
		if !r.heads && r.heading != "" {
			r.Fold = r.fold + r.heading
		}
	}
	for i := range r.Fields {
		r.Fields[i].Context, r.Fields[i].Wording = strings.TrimSuffix(r.context, "|"), r.writer+r.wording
	}
	r.Held = r.ownFold == "" || !r.heads && r.heading != ""
	if len(r.Fields) > 0 || r.Epoch.Found || r.Step.Found {
		r.emit(r)
	}
	r.Fields, r.Epoch, r.Step = r.Fields[:0], series.Count{}, series.Count{}
	r.ownFold, r.rank, r.context, r.wording, r.heads = "", "", "", "", false
}

// hash is the same for a row whatever the order of its columns, and however many are empty.
func (r *row) hash() uint64 {
	sum := maphash.Comparable(seed, [2]float64{r.Epoch.N, r.Step.N})
	for _, f := range r.Fields {
		if f.Fault == "" {
			sum += maphash.String(seed, f.Name) * (maphash.Comparable(seed, math.Float64bits(f.Value)) | 1)
		}
	}
	return sum
}
