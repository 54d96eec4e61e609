package metricfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"pgregory.net/rapid"

	"github.com/foretune/foretune/plugins/command/internal/series"
)

type fataler interface{ Fatal(...any) }

// A folder has a follower of all its metrics files, which writes down the loss of each row.
type folder struct {
	fataler
	dir string
	*Follower
	rows []string
}

func newFolder(t fataler, dir string) *folder {
	return &folder{fataler: t, dir: dir, Follower: Follow(".", dir)}
}

func (f *folder) write(name, content string, flag int) {
	path := filepath.Join(f.dir, name)
	_ = os.MkdirAll(filepath.Dir(path), 0o777)
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|flag, 0o666)
	if err == nil {
		defer file.Close()
		_, err = file.WriteString(content)
	}
	if err != nil {
		f.Fatal(err)
	}
}

func (f *folder) poll(last bool) error {
	return f.Poll(func(r *series.Record) {
		for _, field := range r.Fields {
			if field.Name == "loss" && field.Fault == "" {
				f.rows = append(f.rows, fmt.Sprint(r.Step.N, ":", field.Value))
			} else if field.Name == "loss" {
				f.rows = append(f.rows, "?")
			}
		}
	}, last)
}

func (f *folder) want(rows string) {
	if err := f.poll(true); err != nil || strings.Join(f.rows, " ") != rows {
		f.Fatal(fmt.Sprintf("read %v, with %v; want %s", f.rows, err, rows))
	}
}

// event returns a record of the loss as PyTorch writes it. The tests with the real libraries check this layout.
func event(step int, value float32) string {
	v := protowire.AppendString(protowire.AppendTag(nil, valueTag, protowire.BytesType), "loss")
	v = protowire.AppendFixed32(protowire.AppendTag(v, valueSimple, protowire.Fixed32Type), math.Float32bits(value))
	summary := protowire.AppendBytes(protowire.AppendTag(nil, summaryValue, protowire.BytesType), v)
	message := protowire.AppendVarint(protowire.AppendTag(nil, eventStep, protowire.VarintType), uint64(step))
	return record(protowire.AppendBytes(protowire.AppendTag(message, eventSummary, protowire.BytesType), summary))
}

func record(message []byte) string {
	header := binary.LittleEndian.AppendUint64(nil, uint64(len(message)))
	header = binary.LittleEndian.AppendUint32(header, checksum(header))
	return string(binary.LittleEndian.AppendUint32(append(header, message...), checksum(message)))
}

var formats = map[string]struct {
	header string
	row    func(step int, loss float32) string
}{
	"m.csv":               {"note,step,loss\r\n", func(s int, l float32) string { return fmt.Sprintf("\"a,\nb\",%d,%v\r\n", s, float64(l)) }},
	"m.jsonl":             {"", func(s int, l float32) string { return fmt.Sprintf(`{"step": %d, "loss": %v}`+"\n", s, float64(l)) }},
	"events.out.tfevents": {record([]byte("\x1a\x0dbrain.Event:2")), func(s int, l float32) string { return event(s, l) }},
}

func TestAFileReadsTheSameHoweverItGrows(t *testing.T) {
	for name, format := range formats {
		rapid.Check(t, func(r *rapid.T) {
			f, content, want := newFolder(r, t.TempDir()), format.header, []string{}
			for i, loss := range rapid.SliceOfN(rapid.Float32(), 1, 6).Draw(r, "losses") {
				content, want = content+format.row(i+1, loss), append(want, fmt.Sprint(i+1, ":", float64(loss)))
			}
			for piece := range slices.Chunk([]byte(content), rapid.IntRange(3, 60).Draw(r, "chunk")) {
				if f.write(name, string(piece), os.O_APPEND); f.poll(false) != nil {
					r.Fatal(f.poll(false))
				}
			}
			f.want(strings.Join(want, " "))
		})
	}
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	for content, want := range map[string]string{
		"\ufeffstep,loss\n1,0.5":                            "1:0.5",
		"# a comment\n\n  Step ;  loss \n1; 5e-1\n;\n":      "1:0.5",
		"step\tacc\tloss\n1\t\t0.5\n":                       "1:0.5",
		",step,loss\n0,1,0.5\n,step,loss\n0,2,nan\n":        "1:0.5 2:NaN",
		"step,loss,acc\n1,0.5,9\nstep,acc,loss\n2,8,0.25\n": "1:0.5 2:0.25",
		"step;loss\n1;0,5\n":                                "?",
		"step,loss,lr\n1,0.5,1\n2,,1\n":                     "1:0.5 ?",
		"step,loss,test\n1,0.5,\n2,,1\n":                    "1:0.5",
		"step,loss,lr\n1,,1\n2,0.5,\n3,,1\n":                "2:0.5",
		`{"loss": NaN}` + "\n\n" + `{"loss":-Infinity}`:     "0:NaN 0:-Inf",
		`{"loss": "0.5", "step": 1}` + "\n{\"loss\":null}":  "1:0.5 ?",
	} {
		f := newFolder(t, t.TempDir())
		f.write("m.csv", content, os.O_TRUNC)
		f.want(want)
	}
}

func TestAFileThatIsWrittenAnew(t *testing.T) {
	const old = "step,loss\n1,5\n2,4\n"
	for _, c := range []struct {
		stale bool
		next  []string
		want  string
	}{
		{false, []string{"", "acc,loss,step\n,5,1\n", "acc,loss,step\n,5,1\n,4,2\n1,3,3\n"}, "1:5 2:4 3:3"},
		{false, []string{"step,loss\n1,3\n2,2\n3,1\n"}, "1:5 2:4 1:3 2:2 3:1"},
		{true, nil, ""},
		{true, []string{old + "step,loss\n"}, ""},
		{true, []string{old + "1,3\n"}, "1:3"},
		{true, []string{"acc,loss,step\n,5,1\n,4,2\n1,3,1\n"}, "1:3"},
		{true, []string{"step,loss\n1,5\n", "step,loss\n1,5\n2,3\n"}, "1:5 2:3"},
		{true, []string{"", old}, "1:5 2:4"},
	} {
		f := newFolder(t, t.TempDir())
		f.write("m.csv", old, os.O_TRUNC)
		f.Skip(func(string) bool { return c.stale })
		for _, content := range c.next {
			_ = f.poll(false)
			f.write("m.csv", content, os.O_TRUNC)
		}
		f.want(c.want)
	}
}

func TestStaleEventsAndImagesArePassedOver(t *testing.T) {
	f := newFolder(t, t.TempDir())
	f.write("a/tfevents", event(1, 9), os.O_APPEND)
	f.Skip(func(string) bool { return true })
	f.write("a/tfevents", record(make([]byte, 3*chunk))+event(2, 1), os.O_APPEND)
	f.want("2:1")
}

func TestARenamedFileIsStillStale(t *testing.T) {
	f := newFolder(t, t.TempDir())
	f.write("m.csv", "loss\n1\n", os.O_TRUNC)
	f.Skip(func(string) bool { return true })
	if err := os.Rename(filepath.Join(f.dir, "m.csv"), filepath.Join(f.dir, "old.csv")); err != nil {
		t.Fatal(err)
	}
	f.want("")
}

func TestEveryEvaluationInAFileCanBeTheBest(t *testing.T) {
	for name, content := range map[string]string{
		"m.csv":    "epoch,step,loss\n0,0,0.5\n0,4,5\n0,9,4\n1,14,1\n1,19,3\n",
		"tfevents": event(0, 5) + event(0, 1) + event(0, 4),
	} {
		f, table := newFolder(t, t.TempDir()), series.New(series.Options{Loss: "loss", Summary: "best"})
		f.write(name, content, os.O_TRUNC)
		err := f.Poll(table.Add, true)
		if got, fault := table.Close(true); err != nil || fault != nil || got.Loss != 1 {
			t.Errorf("%s gave %v, %v, %v", name, got.Loss, err, fault)
		}
	}
}

func TestDamage(t *testing.T) {
	good := event(1, 1)
	for _, c := range []struct{ name, content, want string }{
		{"m.jsonl", "{\"loss\": 1}\n{\"loss\": 2\n{\"loss\": 3}\n", "line 2 is not a whole JSON object"},
		{"m.jsonl", "{\"loss\": 1}\n{\"loss\": 2", "line 2 is not a whole JSON object"},
		{"m.jsonl", "{\n  \"loss\": 1\n}\n", "write one on each line"},
		{"m.csv", "step,loss\n1,2\n3\n", "line 3 has 1 cells"},
		{"m.csv", "step,loss\n1,0,5\n", "line 2 has 3 cells"},
		{"m.csv", "step,loss\n1,\"2\n", "line 2 is not CSV"},
		{"m.csv", "loss,loss\n1,2\n", `"loss" twice`},
		{"m.csv", "\xff\xfel\x00\n\x00", "not UTF-8"},
		{"m.csv", strings.Repeat("x", maxRow+1), "longer than 16 MiB"},
		{"tfevents", good + strings.Replace(good, "loss", "lose", 1), "event 2 is damaged"},
		{"tfevents", good + good[:20], "ends within an event"},
	} {
		f := newFolder(t, t.TempDir())
		f.write(c.name, c.content, os.O_TRUNC)
		if err := f.poll(true); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), c.name) {
			t.Errorf("%.40q gave %v; want an error with %s", c.content, err, c.want)
		}
	}
	f := newFolder(t, t.TempDir())
	f.write("m.csv", "", os.O_TRUNC)
	if err := os.Truncate(filepath.Join(f.dir, "m.csv"), maxText+1); err != nil || !strings.Contains(fmt.Sprint(f.poll(false)), "larger than 1 GiB") {
		t.Errorf("a huge file gave %v, %v", err, f.poll(false))
	}
}

func TestFilesAndCellsTellSeriesApart(t *testing.T) {
	for _, c := range []struct {
		files         map[string]string
		name, summary string
		want          float64
	}{
		{map[string]string{"train/tfevents": event(1, 1), "validation/tfevents": event(1, 2)}, "validation/loss", "", 2},
		{map[string]string{"fold_0/m.csv": "epoch,loss\n1,9\n2,1\n", "fold_1/m.csv": "epoch,loss\n1,9\n2,2\n"}, "loss", "mean", 1.5},
		{map[string]string{"m.csv": "fold,loss\n0,1\n1,2\n"}, "loss", "mean", 1.5},
		{map[string]string{"m.csv": ",loss\n0,1\n1,2\nmean,1.5\nstd,7\n"}, "mean loss", "", 1.5},
		{map[string]string{"m.jsonl": `{"fold": 0}` + "\n" + `{"loss": 1}` + "\n" + `{"fold": 1}` + "\n" + `{"loss": 2}`}, "loss", "mean", 1.5},
		{map[string]string{"m.csv": "rank,step,loss\n0,1,1\n1,1,2\n"}, "rank 0 loss", "", 1},
		{map[string]string{"m.csv": "mode,step,loss\nval,1,1\ntrain,1,2\n"}, "val loss", "", 1},
	} {
		f := newFolder(t, t.TempDir())
		for name, content := range c.files {
			f.write(name, content, os.O_TRUNC)
		}
		read := func(name, summary string) (series.Result, error) {
			table := series.New(series.Options{Loss: name, Summary: summary})
			if err := Follow(".", f.dir).Poll(table.Add, true); err != nil {
				t.Fatal(err)
			}
			return table.Close(true)
		}
		if got, err := read("loss", ""); err == nil {
			t.Errorf("in %q, loss is %v, though it has two readings", c.files, got.Loss)
		}
		if got, err := read(c.name, c.summary); err != nil || got.Loss != c.want {
			t.Errorf("in %q, %s is %v, %v; want %v", c.files, c.name, got.Loss, err, c.want)
		}
	}
}

func FuzzFiles(f *testing.F) {
	for _, format := range formats {
		f.Add(format.header+format.row(1, 0.5)+format.row(2, 0.25), 7)
	}
	f.Fuzz(func(t *testing.T, content string, cut int) {
		folder, table := newFolder(t, t.TempDir()), series.New(series.Options{Loss: "loss", Summary: "best"})
		cut = int(uint(cut) % uint(len(content)+1))
		for i, piece := range []string{content[:cut], content[cut:]} {
			folder.write("m.csv", piece, os.O_APPEND)
			folder.write("a/tfevents", record([]byte(piece)), os.O_APPEND)
			_ = folder.Poll(table.Add, i == 1)
		}
		if result, _ := table.Close(true); result.Curve != nil && slices.ContainsFunc(result.Curve.Points, func(p series.Point) bool { return p.Step < 1 }) {
			t.Errorf("the curve is %v", result.Curve.Points)
		}
	})
}
