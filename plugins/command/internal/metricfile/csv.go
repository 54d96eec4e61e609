package metricfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/foretune/foretune/plugins/command/internal/series"
)

// A table is CSV with a header. Its separator is a comma, a semicolon or a tab.
type table struct {
	row
	comma  rune
	header []string
	line   int

	// An empty cell is usual in a column that is logged now and then. In any other, it is how pandas writes NaN.
	sparse, empty []bool // by column: a value has followed an empty cell; its last cell was empty
	rows          int
}

func (*table) idle(bool) {}

func (t *table) parse(data []byte, left int64, last bool) (used int64, _ error) {
	complete := last && int64(len(data)) == left
	if !complete {
		data = data[:bytes.LastIndexByte(data, '\n')+1]
	}
	if t.header == nil {
		if rest, marked := bytes.CutPrefix(data, []byte("\ufeff")); marked {
			data, used = rest, int64(len(data)-len(rest))
		}
		t.comma = separator(data)
	}
	reader := csv.NewReader(bytes.NewReader(data))
	reader.Comma, reader.Comment, reader.FieldsPerRecord, reader.ReuseRecord = t.comma, '#', -1, true
	done := int64(0)
	defer func() { t.line += bytes.Count(data[:done], []byte("\n")) }()
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return used + int64(len(data)), nil
		}
		if errors.Is(err, csv.ErrQuote) && !complete && reader.InputOffset() == int64(len(data)) {
			return used + done, nil // a quoted cell goes on
		}
		if parse, ok := errors.AsType[*csv.ParseError](err); ok {
			return used + done, fmt.Errorf("line %d is not CSV: %w", t.line+parse.Line, parse.Err)
		}
		if err := t.take(cells); err != nil {
			line, _ := reader.FieldPos(0)
			return used + done, fmt.Errorf("line %d %w", t.line+line, err)
		}
		done = reader.InputOffset()
	}
}

// separator returns the commonest one in the header.
func separator(data []byte) rune {
	for line := range bytes.Lines(data) {
		if line[0] != '#' && len(bytes.TrimSpace(line)) > 0 {
			return slices.MaxFunc([]rune(",;\t"), func(a, b rune) int { return bytes.Count(line, []byte{byte(a)}) - bytes.Count(line, []byte{byte(b)}) })
		}
	}
	return ','
}

func (t *table) take(cells []string) error {
	filled, fresh := 0, false
	for i, cell := range cells {
		if cells[i] = strings.TrimSpace(cell); cells[i] != "" {
			filled, fresh = i+1, fresh || i < len(t.empty) && t.empty[i]
		}
	}
	switch {
	case filled == 0 || slices.Equal(cells, t.header): // a second run's header
		return nil
	case t.header == nil || !slices.ContainsFunc(t.header, func(name string) bool { return name != "" && !slices.Contains(cells, name) }): // or a later run's, with other columns
		return t.begin(cells)
	case len(cells) < len(t.header) || filled > len(t.header):
		return fmt.Errorf("has %d cells, but the header has %d: %.60q", len(cells), len(t.header), strings.Join(cells, string(t.comma)))
	}
	for i, name := range t.header {
		switch {
		case name == "": // the index of a data frame, which may have a row for the mean
			if senses.Of(cells[i])&series.MeanWord != 0 {
				t.context += cells[i] + "|"
			}
		case cells[i] != "":
			t.sparse[i] = t.sparse[i] || t.empty[i]
			t.text(name, cells[i])
		case t.rows == 0 || fresh:
			t.sparse[i] = true
		case !t.sparse[i]:
			t.missing(name, "an empty cell")
		}
		t.empty[i] = cells[i] == ""
	}
	t.rows++
	t.end()
	return nil
}

func (t *table) begin(header []string) error {
	seen := map[string]bool{}
	for _, name := range header {
		if strings.ContainsRune(name, 0) {
			return errors.New("is not UTF-8 text; a metrics file is CSV, JSON Lines, or TensorBoard events with tfevents in its name")
		}
		if seen[name] && name != "" {
			return fmt.Errorf("names the column %.60q twice", name)
		}
		seen[name] = true
	}
	t.rows = 0
	t.header, t.sparse, t.empty = slices.Clone(header), make([]bool, len(header)), make([]bool, len(header))
	return nil
}
