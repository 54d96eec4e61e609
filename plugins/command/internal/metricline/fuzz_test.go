package metricline

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/foretune/foretune/plugins/command/internal/series"
)

// FuzzReader checks that no output panics or makes a step below 1, and that a clear last line is never read as another number.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		"Epoch 1/2\n\r\x1b[1m1/2\x1b[0m ━━ 0s 1ms/step - loss: 0.78\b\b\r2/2 - loss: 1,234.5 - val_loss: nan\n",
		bar("Epoch 0: ", 1, 2, ", loss=tensor([0.3])") + "{'val': {'loss': np.float64(1e-5), 'epoch': '0.5'}}",
		"[12]\tvalid_0's auc: 9/10 -> 1\nTest set: fold 2 loss (s): 12ms cost=1 │ 3it [00:01, 2s/epoch] --loss=3 a=b",
	} {
		f.Add(seed, 3, 0)
	}
	f.Fuzz(func(t *testing.T, output string, chunk, steps int) {
		o := options{
			Steps: max(0, steps%8), Extra: []string{"auc"}, Cost: "cost", Params: map[string]float64{"loss": 1},
			Summary: []string{"last", "best", "mean"}[uint(steps)%3],
		}
		got := read(o, output, chunk)
		if got.metrics(); len(got.points) > 0 && got.points[0].step < 1 {
			t.Fatalf("the steps are %s", got.curve())
		}
		if got := read(options{Loss: "zq"}, output+"\nzq=0.625\n", chunk); got.err == nil && got.Loss != 0.625 && !strings.Contains(strings.ToLower(output), "zq") {
			t.Fatalf("a last line of zq=0.625 gave %v", got.Loss)
		}
	})
}

func TestAnyCurveReadsBackExactly(t *testing.T) {
	formats := []string{
		"epoch=%d loss=%s val_loss=7\n",
		"Epoch %d/99\n\r1/2 - loss: 7\b\r2/2 - \x1b[1mloss\x1b[0m: %s - val_loss: 7\r\n",
		`{"step": %d, "train": {"loss": 7}, "loss": %s}` + "\n",
		"[%d]\tloss:%s\tbest loss:7\n",
		"\rEpoch %d:  50%%|█ | 1/2 [00:01<00:01, 1it/s, loss=%s, lr=7]",
	}
	rapid.Check(t, func(t *rapid.T) {
		losses := rapid.SliceOfN(rapid.Float64(), 1, 20).Draw(t, "losses")
		format := rapid.SampledFrom(formats).Draw(t, "format")
		notation := rapid.SampledFrom([]byte("efgE")).Draw(t, "notation")
		first := rapid.IntRange(0, 1).Draw(t, "first")
		var output strings.Builder
		var want outcome
		for i, loss := range losses {
			fmt.Fprintf(&output, format, first+i, strconv.FormatFloat(loss, notation, -1, 64))
			want.points = append(want.points, point{i + 1, loss})
		}
		got := read(options{}, output.String(), rapid.IntRange(1, 200).Draw(t, "chunk"))
		if got.err != nil || got.curve() != want.curve() || got.Loss != losses[len(losses)-1] {
			t.Fatalf("%q gave %s, then %v, %v", output.String(), got.curve(), got.Loss, got.err)
		}
	})
}

var chatter = map[string]string{
	"prose":   "2025-01-02 10:00:00 INFO loading shard 12 of the training data from the cache, which takes a while\n",
	"metrics": "epoch=3 loss=0.123456 val_loss=0.234567 accuracy=0.912345 lr=0.001\n",
	"bars":    bar("Epoch 3: ", 1, 2, ", loss=0.123, v_num=0"),
	"noLines": strings.Repeat("x", 100),
}

func BenchmarkReader(b *testing.B) {
	for name, text := range chatter {
		b.Run(name, func(b *testing.B) {
			out, block := NewReader(0, nil, false, series.New(options{Loss: "loss"}).Add), []byte(strings.Repeat(text, 32<<10/len(text)))
			b.SetBytes(int64(len(block)))
			b.ReportAllocs()
			for b.Loop() {
				_, _ = out.Write(block)
			}
		})
	}
}
