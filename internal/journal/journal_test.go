package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"pgregory.net/rapid"
)

// A disk is a file in memory, on which chosen steps fail.
type disk struct {
	data, durable []byte
	read          int
	steps         int
	fails         func(step int) bool
}

func (d *disk) step() error {
	if d.steps++; d.fails != nil && d.fails(d.steps) {
		return syscall.ENOSPC
	}
	return nil
}

func (d *disk) Read(p []byte) (int, error) {
	if err := d.step(); err != nil {
		return 0, err
	}
	if d.read == len(d.data) {
		return 0, io.EOF
	}
	n := copy(p[:min(len(p), 150)], d.data[d.read:])
	d.read += n
	return n, nil
}

func (d *disk) WriteAt(p []byte, offset int64) (int, error) {
	err := d.step()
	if err != nil {
		p = p[:len(p)/2]
	}
	d.data = append(d.data[:offset], p...)
	return len(p), err
}

func (d *disk) Truncate(size int64) error {
	err := d.step()
	if err == nil {
		d.data = d.data[:size]
	}
	return err
}

func (d *disk) Sync() error {
	err := d.step()
	if err == nil {
		d.durable = slices.Clone(d.data)
	}
	return err
}

func (d *disk) Close() error { return d.step() }
func (d *disk) Name() string { return "disk" }

func ignore(*Event) error { return nil }

func finish(trial int) *Event {
	return &Event{Kind: Finish, Trial: trial, State: "complete", Loss: new(Float(0.125 * float64(trial)))}
}

// written returns a journal of n results.
func written(t testing.TB, n int) []byte {
	t.Helper()
	d := &disk{}
	w, err := open(d, ignore)
	for i := 1; i <= n && err == nil; i++ {
		err = w.Append(finish(i))
	}
	if err != nil {
		t.Fatal(err)
	}
	return d.data
}

func trialsIn(data []byte) (trials []int, err error) {
	_, err = replay(bytes.NewReader(data), "data", func(e *Event) error {
		trials = append(trials, e.Trial)
		return nil
	})
	return trials, err
}

func TestALineIsJSONWithItsChecksum(t *testing.T) {
	fields := `{"event":"finish","trial":2,"state":"complete","loss":0.25`
	want := fmt.Sprintf(`%s,"crc":"%08x"}`+"\n", fields, crc32.ChecksumIEEE([]byte(fields)))
	if got, err := encode(finish(2)); err != nil || string(got) != want || !json.Valid(got) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestCutAtEveryByte(t *testing.T) {
	whole := written(t, 4)
	for size := range len(whole) + 1 {
		for _, zeros := range []int{0, 100} {
			// A line that lacks only its newline counts.
			lines := bytes.Count(whole[:min(size+1, len(whole))], []byte("\n"))
			want := append([]int{1, 2, 3, 4}[:max(lines-1, 0)], 9)

			d := &disk{data: append(slices.Clone(whole[:size]), make([]byte, zeros)...)}
			w, err := open(d, ignore)
			if err == nil {
				err = w.Append(finish(9))
			}
			if got, readErr := trialsIn(d.data); err != nil || readErr != nil || !slices.Equal(got, want) {
				t.Fatalf("cut at %d, %d zeros: got %v, %v, %v; want %v", size, zeros, got, err, readErr, want)
			}
		}
	}
}

func TestEveryChangedByteIsReportedByLineAndLeftAlone(t *testing.T) {
	whole := written(t, 3)
	for i := range whole {
		for bit := range 8 {
			d := &disk{data: slices.Clone(whole)}
			d.data[i] ^= 1 << bit
			before := slices.Clone(d.data)
			_, err := open(d, ignore)
			var damage *DamageError
			if line := 1 + bytes.Count(whole[:i], []byte("\n")); !errors.As(err, &damage) || damage.Line != line {
				t.Fatalf("byte %d, bit %d: got %v; want damage on line %d", i, bit, err, line)
			}
			if !bytes.Equal(d.data, before) {
				t.Fatalf("byte %d, bit %d: the file was changed", i, bit)
			}
		}
	}
}

func TestOtherFilesAreRefusedAndLeftAlone(t *testing.T) {
	newer, _ := encode(&Event{Kind: header, Format: format + 1})
	headless, _ := encode(finish(1))
	for _, c := range []struct{ data, want string }{
		{"my notes", "line 1 is damaged"},
		{`{"op_code": 0}` + "\n", "line 1 is damaged"},
		{string(headless), "begins with its format"},
		{string(newer), "has format 3"},
		{string(written(t, 1)) + lineStart + strings.Repeat("x", maxLine), "line 3 is damaged: it is over the limit"},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, Name)
		if err := os.WriteFile(path, []byte(c.data), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := acquire(t, dir).Open(ignore)
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), c.want) || string(after) != c.data {
			t.Errorf("%.30q: got %v; want %q and the file unchanged", c.data, err, c.want)
		}
	}
}

func TestWindowsLineEndingsReadTheSame(t *testing.T) {
	if got, err := trialsIn(bytes.ReplaceAll(written(t, 2), []byte("\n"), []byte("\r\n"))); err != nil || !slices.Equal(got, []int{1, 2}) {
		t.Errorf("got %v, %v", got, err)
	}
}

// Each step fails in turn, once or from then on. What was acknowledged must survive a kill and a loss of power.
func TestAFailureAtEachStepLosesNothingAcknowledged(t *testing.T) {
	start := written(t, 3)
	start = start[:len(start)-20]
	for _, lasting := range []bool{false, true} {
		for failing := 1; ; failing++ {
			d := &disk{data: slices.Clone(start), durable: start}
			d.fails = func(step int) bool { return step == failing || (lasting && step > failing) }
			acknowledged := []int{1, 2}
			w, err := open(d, ignore)
			if err == nil {
				for trial := 10; trial < 14; trial++ {
					failure := w.Append(finish(trial))
					if failure == nil {
						failure = w.Sync()
					}
					if failure == nil {
						acknowledged = append(acknowledged, trial)
					}
					err = errors.Join(err, failure)
				}
				err = errors.Join(err, w.Close())
			}
			if d.steps < failing {
				break
			}
			if !errors.Is(err, syscall.ENOSPC) || errors.As(err, new(*DamageError)) {
				t.Fatalf("step %d: got %v; want the disk's error", failing, err)
			}
			for _, data := range [][]byte{d.data, d.durable} {
				got, err := trialsIn(data)
				if err != nil || len(got) < len(acknowledged) || !slices.Equal(got[:len(acknowledged)], acknowledged) {
					t.Fatalf("step %d, lasting %v: got %v, %v; want %v", failing, lasting, got, err, acknowledged)
				}
			}
		}
	}
}

func TestWritingGoesOnAfterAFailedAppendButNotAfterAFailedSync(t *testing.T) {
	d := &disk{}
	w, err := open(d, ignore)
	if err != nil {
		t.Fatal(err)
	}
	failNext := func() { next := d.steps + 1; d.fails = func(step int) bool { return step == next } }
	failNext()
	if first, second := w.Append(finish(1)), w.Append(finish(1)); !errors.Is(first, ErrWrite) || second != nil {
		t.Errorf("appends gave %v, then %v", first, second)
	}
	failNext()
	if first, second := w.Sync(), w.Sync(); !errors.Is(first, ErrWrite) || !errors.Is(second, ErrWrite) {
		t.Errorf("syncs gave %v, then %v", first, second)
	}
}

func acquire(t *testing.T, dir string) *Lock {
	t.Helper()
	lock, err := Acquire(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = lock.Release() })
	return lock
}

func TestThereIsOneWriter(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	if Live(dir) {
		t.Error("a missing folder is live")
	}
	lock := acquire(t, dir)
	if _, err := Acquire(dir); !errors.Is(err, ErrLocked) || !Live(dir) {
		t.Errorf("a second writer got %v; live is %v", err, Live(dir))
	}
	if err := lock.Release(); err != nil || Live(dir) {
		t.Errorf("release gave %v; live is %v", err, Live(dir))
	}
	acquire(t, dir)
}

func TestReadersNeverTurnAWriterAway(t *testing.T) {
	dir := t.TempDir()
	done := make(chan struct{})
	var reader sync.WaitGroup
	reader.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				Live(dir)
			}
		}
	})
	defer reader.Wait()
	defer close(done)
	for range 200 {
		if err := acquire(t, dir).Release(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestReportsRoundTripAsEncodingJSONReadsThem(t *testing.T) {
	number := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 5e-324, 1e21}))
	rapid.Check(t, func(t *rapid.T) {
		want := Event{
			Kind: Report, Trial: rapid.Int().Draw(t, "trial"), Step: rapid.Int().Draw(t, "step"), Stop: rapid.Bool().Draw(t, "stop"),
			Loss: new(Float(number.Draw(t, "loss"))), Seconds: rapid.Float64Min(0).Draw(t, "seconds"),
		}
		if rapid.Bool().Draw(t, "costed") {
			want.Cost = new(Float(number.Draw(t, "cost")))
		}
		line, err := encode(&want)
		var ours, theirs Event
		if err := errors.Join(err, decode(line[:len(line)-1], &ours), json.Unmarshal(line, &theirs)); err != nil {
			t.Fatal(err)
		}
		if !decodeReport(line[:len(line)-1-sumLength], new(Event)) && !want.Stop {
			t.Fatalf("%s missed the fast path", line)
		}
		for _, got := range []Event{ours, theirs} {
			if fmt.Sprint(*got.Loss) != fmt.Sprint(*want.Loss) || (got.Cost == nil) != (want.Cost == nil) ||
				(got.Cost != nil && fmt.Sprint(*got.Cost) != fmt.Sprint(*want.Cost)) {
				t.Fatalf("%s read as loss %v, cost %v", line, *got.Loss, got.Cost)
			}
			if got.Loss, got.Cost = want.Loss, want.Cost; !reflect.DeepEqual(got, want) {
				t.Fatalf("%s read as %+v", line, got)
			}
		}
	})
}

// Any bytes are either refused and left alone, or become a journal that takes more.
func FuzzOpen(f *testing.F) {
	whole := written(f, 2)
	f.Add(whole)
	f.Add(whole[:len(whole)-1])
	f.Add(append(slices.Clone(whole[:len(whole)-1]), '\r'))
	f.Add(append(slices.Clone(whole), "{\"event\":\"\x00\x00"...))
	f.Fuzz(func(t *testing.T, data []byte) {
		d := &disk{data: slices.Clone(data)}
		w, err := open(d, ignore)
		if err != nil {
			if !bytes.Equal(d.data, data) {
				t.Fatal("a refused file was changed")
			}
			return
		}
		before, _ := trialsIn(data)
		err = w.Append(finish(9))
		if after, readErr := trialsIn(d.data); err != nil || readErr != nil || !slices.Equal(after, append(before, 9)) {
			t.Fatalf("had %v, and now %v, %v, %v", before, after, err, readErr)
		}
	})
}
