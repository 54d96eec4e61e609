package metricfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/foretune/foretune/plugins/command/internal/series"
)

// An events file is a series of TFRecords: a length in 8 bytes, its checksum in 4, an Event message, and its checksum in 4.
const headerSize, footerSize = 12, 4

// maxEvent is more than an event of scalars takes. A larger one holds an image or a graph, and is passed over.
const maxEvent = chunk / 2

// The numbers of the fields that lead to a scalar, from event.proto, summary.proto and tensor.proto.
const (
	eventTime, eventStep, eventSummary        = 1, 2, 5
	summaryValue                              = 1
	valueTag, valueSimple, valueTensor        = 1, 2, 8
	tensorType, tensorContent                 = 1, 4
	tensorFloats, tensorDoubles               = 5, 6
	typeFloat, typeDouble              uint64 = 1, 2
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 {
	sum := crc32.Checksum(data, castagnoli)
	return (sum>>15 | sum<<17) + 0xa282ead8
}

// events is TensorBoard's format. It has an event for each value, and those of one step make a row.
type events struct {
	row
	step    int64
	started bool // the row has a value
	epochs  bool // rows have an epoch, which may be written after their other values
	torn    bool // the file ends within an event
	count   int
	zeros   map[string]int // by a row's first name, how many have come at step 0; nil once a step has been given
}

func (e *events) parse(data []byte, left int64, last bool) (used int64, _ error) {
	for e.torn = false; used+headerSize <= int64(len(data)); e.count++ {
		record := data[used:]
		size := int64(binary.LittleEndian.Uint64(record))
		if checksum(record[:8]) != binary.LittleEndian.Uint32(record[8:]) || size < 0 || size > math.MaxInt32 {
			return used, e.damaged()
		}
		end := headerSize + size + footerSize
		if used+end > left || size <= maxEvent && end > int64(len(record)) {
			break
		}
		if size <= maxEvent {
			message := record[headerSize : headerSize+size]
			if checksum(message) != binary.LittleEndian.Uint32(record[headerSize+size:]) {
				return used, e.damaged()
			}
			e.event(message)
		}
		used += end
	}
	if e.torn = used < left; e.torn && last && used == 0 {
		return 0, errors.New("it ends within an event, so its last values are lost; close the writer before the program exits")
	}
	return used, nil
}

func (e *events) damaged() error {
	return fmt.Errorf("event %d is damaged: its checksum is wrong", e.count+1)
}

func (e *events) idle(last bool) {
	if e.started && (last || !e.torn && e.Epoch.Found == e.epochs) {
		e.flush()
	}
}

func (e *events) flush() {
	if !e.Step.Found {
		e.Step = series.Count{Found: true, N: float64(max(e.step, 0))}
		if e.step == 0 && !e.Epoch.Found && len(e.Fields) > 0 { // values that are logged with no step all have 0
			if name := e.Fields[0].Name; e.zeros != nil {
				e.Step.N = float64(e.zeros[name])
				e.zeros[name]++
			}
		} else if e.step > 0 {
			e.zeros = nil
		}
	}
	e.end()
	e.started = false
}

// fields calls take with each field of a message: its bytes, or for a varint, its number. It ends at anything malformed.
func fields(message []byte, take func(field protowire.Number, content []byte, number uint64)) {
	for {
		field, kind, n := protowire.ConsumeTag(message)
		if n < 0 {
			return
		}
		size := protowire.ConsumeFieldValue(field, kind, message[n:])
		if size < 0 {
			return
		}
		content, number := message[n:n+size], uint64(0)
		switch kind {
		case protowire.VarintType:
			number, _ = protowire.ConsumeVarint(content)
		case protowire.BytesType:
			content, _ = protowire.ConsumeBytes(content)
		}
		take(field, content, number)
		message = message[n+size:]
	}
}

func (e *events) event(message []byte) {
	var (
		summary []byte
		step    int64
		seconds float64
	)
	fields(message, func(field protowire.Number, content []byte, number uint64) {
		switch field {
		case eventTime:
			seconds, _ = float(content, typeDouble)
		case eventStep:
			step = int64(number)
		case eventSummary:
			summary = content
		}
	})
	fields(summary, func(field protowire.Number, content []byte, _ uint64) {
		tag, value, ok := scalar(content)
		if field != summaryValue || !ok {
			return
		}
		if e.started && (step != e.step || len(e.Fields) > 1000 || slices.ContainsFunc(e.Fields, func(f series.Field) bool { return f.Name == tag })) {
			e.flush()
		}
		e.step, e.started, e.Time = step, true, time.UnixMicro(int64(seconds*1e6))
		e.number(tag, value)
		e.epochs = e.epochs || e.Epoch.Found
	})
}

// scalar reads a summary's value: a plain number, as PyTorch writes, or a tensor of one element, as Keras does.
func scalar(message []byte) (tag string, value float64, ok bool) {
	fields(message, func(field protowire.Number, content []byte, _ uint64) {
		switch field {
		case valueTag:
			tag = string(content)
		case valueSimple:
			value, ok = float(content, typeFloat)
		case valueTensor:
			var kind uint64
			fields(content, func(field protowire.Number, content []byte, number uint64) {
				switch field {
				case tensorType:
					kind = number
				case tensorContent, tensorFloats, tensorDoubles:
					value, ok = float(content, kind)
				}
			})
		}
	})
	return tag, value, ok
}

func float(content []byte, kind uint64) (float64, bool) {
	switch {
	case kind == typeFloat && len(content) == 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(content))), true
	case kind == typeDouble && len(content) == 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(content)), true
	}
	return 0, false
}
