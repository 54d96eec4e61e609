package metricline

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/foretune/foretune/plugins/command/internal/series"
)

type options = series.Options

type point struct {
	step  int
	value float64
}

type outcome struct {
	series.Result
	table   *series.Table
	err     error
	points  []point
	instant int // how many of the points came before the end of the output
}

// read feeds output to standard output, chunk bytes at a time.
func read(o options, output string, chunk int) outcome {
	return readWith(o, nil, func(out, _ *Reader) {
		for piece := range slices.Chunk([]byte(output), max(1, chunk)) {
			_, _ = out.Write(piece)
		}
	})
}

func readWith(options options, pattern *Pattern, feed func(out, err *Reader)) (o outcome) {
	options.Loss = cmp.Or(options.Loss, "loss")
	o.table = series.New(options)
	out, err := NewReader(0, pattern, options.Resumed != nil, o.table.Add), NewReader(1, pattern, false, o.table.Add)
	feed(out, err)
	live := o.table.Curve()
	o.instant = len(pointsOf(live))
	out.Close()
	err.Close()
	o.Result, o.err = o.table.Close(true)
	if o.points = pointsOf(o.Curve); o.Curve != live {
		o.instant = 0
	}
	return o
}

func pointsOf(c *series.Curve) (points []point) {
	values := map[int]float64{}
	for _, p := range cmp.Or(c, &series.Curve{}).Points {
		values[p.Step] = p.Value
	}
	for _, step := range slices.Sorted(maps.Keys(values)) {
		points = append(points, point{step, values[step]})
	}
	return points
}

func (o outcome) curve() string {
	var words []string
	for _, p := range o.points {
		words = append(words, fmt.Sprintf("%d:%v", p.step, p.value))
	}
	return strings.Join(words, " ")
}

// metrics returns the other metrics, as they were at the best step if that is remembered.
func (o outcome) metrics() map[string]float64 {
	values := map[string]float64{}
	for name, m := range o.table.Metrics(cmp.Or(o.Curve, &series.Curve{}).Best()) {
		values[name] = m.Value
	}
	return values
}

func same(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }

func TestValues(t *testing.T) {
	for _, c := range []struct {
		name, output string
		want         float64
	}{
		{"loss", "loss=0.25", 0.25},
		{"loss", "Loss : -1.5E-3.", -1.5e-3},
		{"loss", "loss=+.5", 0.5},
		{"loss", "loss=1.e-05", 1e-5},
		{"loss", "loss:\t7\r\n", 7},
		{"loss", "\ufeffloss=1,acc=2", 1},
		{"loss", "loss: 1,234.5", 1234.5},
		{"loss", "loss=1e999", math.Inf(1)},
		{"loss", "loss=0.5\nloss=nan", math.NaN()},
		{"loss", "loss=-nan(ind)", math.NaN()},
		{"loss", `{"loss": -Infinity}`, math.Inf(-1)},
		{"loss", "loss=0.5\nloss: info follows", 0.5},
		{"loss", "loss: tensor(0.3, device='cuda:0', grad_fn=<NllLossBackward0>)", 0.3},
		{"loss", "loss tensor([0.3])", 0.3},
		{"loss", "{'loss': np.float64(0.3), 'acc': np.float32(0.9)}", 0.3},
		{"loss", "loss=tf.Tensor(0.3, shape=(), dtype=float32)", 0.3},
		{"loss", "loss=0.3\nloss=Huber(1.0)", 0.3},
		{"loss", "{'loss': '0.3', 'epoch': '1'}", 0.3},
		{"loss", "loss: 0.5 -> 0.4", 0.4},
		{"loss", "\x1b[1;32mloss\x1b(B\x1b[m=\x1b]8;;file:///9\x1b\\0.\x1b[31m25\x1b[0m", 0.25},
		{"accuracy", "Cross Validation Accuracy = 96.5%", 96.5},
		{"accuracy", "Test set: Average loss: 0.04, Accuracy: 9800/10000 (98%)", 0.98},
		{"test_loss", "│   test_loss    │    0.34    │", 0.34},
		{"précision", "précision=0.7", 0.7},
		{"time (s)", "time (s): 3", 3},
		{"metrics/mAP50(B)", "{'metrics/mAP50(B)': 0.6}", 0.6},

		// The whole name.
		{"loss", "loss=1 val_loss=2 loss_scale=3 val-loss=4 train/loss=5 g.loss=6 3d_loss=7 myloss=8", 1},
		{"d_loss", "d_loss=1 3d_loss=7", 1},
		{"val_loss", "loss: 1 - val_loss: 2 - best_val_loss: 3", 2},
		{"val_loss", "train loss: 1 val loss: 2", 2},
		{"val loss", "step 250: train loss 1.5, val loss 2.5", 2.5},
		{"loss", "loss: 1 val loss: 2\nbest loss: 3", 1},
		{"loss", "loss=0.3\nloss 9.5 would be bad", 0.3},
		{"loss", "optimizer=adam loss=2 val loss=1", 2},
		{"loss", "2025-01-02 10:00:00,123 INFO loss=1\nINFO:root:loss=2", 2},
		{"loss", "train loss: 1 val loss: 2\ntrain loss: 1 val loss: 2\nloss=3", 3},
		{"loss", "train loss: 1\ntrain loss: 2\ntrain loss: 2\nloss=3", 3},
		{"loss", "loss=1\nFinal loss: 2", 2},
		{"final loss", "final loss: 2\nloss=1", 2},
		{"val acc", "val Loss: 0.4 Acc: 0.8\ntrain Loss: 0.5 Acc: 0.7", 0.8},
		{"val loss", "[val] loss=2\n[train] loss=1", 2},
		{"val loss", "phase=val loss=2\nphase=train loss=1", 2},
		{"val.loss", `{"val": {"loss": 2}, "train": {"loss": 1}}`, 2},
		{"loss", `{"loss": 2, "params": {"loss": 1}}`, 2},
		{"val/loss", "{\n  \"val\": {\n    \"loss\": 2\n  },\n  \"train\": {\n    \"loss\": 1\n  }\n}\n", 2},
		{"auc", "[LightGBM] [Info] Iteration:1, valid_1 auc : 0.71", 0.71},
		{"valid_0's auc", "[1]\ttraining's auc: 0.9\tvalid_0's auc: 0.8", 0.8},

		{"mAP_0.5", "{'mAP_0.5': 0.6, 'mAP_0.5:0.95': 0.37}", 0.6},
		{"mAP_0.5", "mAP_0.5: 0.6 mAP_0.5:0.95: 0.37", 0.6},
		{"mAP@.5:.95", "mAP@.5 = 0.6, mAP@.5:.95 = 0.37", 0.37},
		{"loss", `{"loss": 2, "note: loss": 3}`, 2},
		{"val loss", "Val: [ 9/12] loss: 0.4\nVal: [10/12] loss: 0.3\nVal: [12/12] loss: 0.2", 0.2},
		{"Acc@1", "Test: [7/7] Acc@1: 87.5 (68.2)\n * Acc@1 68.3 Acc@5 93.0", 68.3},
		{"loss", "Seed set to 42\nUsing seed 42\nStarting training\nloss: 1 val loss: 2\nTraining finished. loss: 3", 3},
		{"val_loss", "val_loss 0.123456789\nwandb: Run summary:\nwandb: val_loss 0.12346", 0.123456789},
		{"accuracy", "Accuracy: 0.850 (0.031)", 0.85},
		{"acc.max", "acc=0.5\nacc=0.9\nacc=0.7", 0.9},
		{"acc.max", "acc.max=0.5 acc=0.9", 0.5},

		// What only looks like the metric.
		{"loss", "loss=0.3\nsaved epoch=2-loss=0.99.ckpt and runs/loss=0.9_lr=1 and loss=0.8-acc=1", 0.3},
		{"loss", "loss=0.3\nran train.py --loss=0.9 -loss 0.8", 0.3},
		{"loss", "loss=0.3\nloss: 100%|████| 3/3 [00:01<00:00, 3it/s]\nloss: 12:30:01\nassert loss == 0.9", 0.3},
		{"loss", "Namespace(loss=None, lr=0.1)\nval loss: 0.3", 0.3},
		{"loss", "loss: 0.3\n{'loss': [0.9, 0.3]}", 0.3},
	} {
		for _, chunk := range []int{1, len(c.output)} {
			if got := read(options{Loss: c.name}, c.output, chunk); got.err != nil || !same(got.Loss, c.want) {
				t.Errorf("%q in %q is %v, %v; want %v", c.name, c.output, got.Loss, got.err, c.want)
			}
		}
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct{ name, output, want string }{
		{"loss", "loss=0.5\nloss=0,345", `"0,345", which is not one number`},
		{"loss", "loss=1,234", "not one number"},
		{"loss", "loss=0.5/0.4", "not one number"},
		{"loss", "loss=tensor([0.1, 0.2])", "not one number"},
		{"loss", "{\"loss\": 0.5}\n{\"loss\": null}", `"null", which is not one number`},
		{"loss", "epoch 1 loss: 0.5\nepoch 2 loss: NA", `"NA", which is not one number`},
		{"loss", "epoch 1 loss: 0.5\nepoch 2 loss: N/A acc: 1", "not one number"},
		{"loss", "epoch 1 loss: 0.5\nepoch 2 loss: -- acc: 1", "not one number"},
		{"loss", "epoch 1 loss 0.5\nepoch 2 loss None", "not one number"},
		{"loss", "epoch 1 loss: 0.5\nepoch 2 loss: ******", "not one number"},
		{"loss", "epoch 1 loss: 0.5\nepoch 2 loss: ", "not one number"},
	} {
		got := read(options{Loss: c.name}, c.output, len(c.output))
		if got.err == nil || !strings.Contains(got.err.Error(), c.want) || errors.Is(got.err, series.ErrUnclear) {
			t.Errorf("%q in %q is %v, %v; want a plain error with %s", c.name, c.output, got.Loss, got.err, c.want)
		}
	}
}

func bar(description string, n, total int, postfix string) string {
	return fmt.Sprintf("\r%s%3d%%|██  | %d/%d [00:01<00:02,  3.00it/s%s]", description, 100*n/total, n, total, postfix)
}

func TestSteps(t *testing.T) {
	overEpochs := bar("", 0, 3, "") + bar("", 0, 3, ", loss=0.9") + bar("", 1, 3, ", loss=0.9") + bar("", 1, 3, ", loss=0.4") +
		bar("", 2, 3, ", loss=0.4") + bar("", 2, 3, ", loss=0.5") + bar("", 3, 3, ", loss=0.5") + "\n"
	overBatches := func(description, last string) string {
		return bar(description, 1, 4, ", loss=7") + bar(description, 2, 4, ", loss=8") + bar(description, 4, 4, ", loss="+last)
	}
	validating := "\n" + bar("Validation DataLoader 0: ", 1, 2, "") + "\x1b[A"

	for _, c := range []struct {
		title   string
		options options
		output  string
		curve   string
		instant int
		loss    float64
	}{
		{"no counter", options{}, "loss=3\r\nloss=2\r\n", "1:3 2:2", 2, 2},
		{"from 1", options{}, "epoch 1 loss=3\nepoch 2 loss=2\n", "1:3 2:2", 2, 2},
		{"from 0", options{}, "epoch=0 loss=3\nepoch=1 loss=2\n", "1:3 2:2", 2, 2},
		{"with gaps", options{}, `{"loss": 3, "step": 10}` + "\n" + `{"loss": 2, "step": 20}` + "\n", "10:3 20:2", 2, 2},
		{"a counter beyond the steps", options{Steps: 2}, "step 500 loss=3\nstep 1000 loss=2\n", "1:3 2:2", 2, 2},
		{"a summary line", options{}, "epoch 1 loss=3\nepoch 2 loss=2\nloss=1\n", "1:3 2:2", 2, 1},
		{"a final line", options{}, "loss=3\nloss=2\nfinal loss=1\n", "1:3 2:2", 2, 1},
		{"the best epoch", options{}, "epoch 1 loss=3\nbest epoch 9\nepoch 2 loss=2\n", "1:3 2:2", 2, 2},
		{"echoed settings", options{}, "Namespace(epoch=20, step=1)\nepoch: 20\nStep 1: load\nloss=3\nloss=2\n", "1:3 2:2", 2, 2},
		{"an echoed parameter", options{Loss: "l2", Params: map[string]float64{"l2": 0.1012}}, "l2=0.1\n[1]\tvalid_0's l2: 3\n", "1:3", 1, 3},
		{"a first look", options{Steps: 2}, "initial loss: 9\nepoch 1 loss: 3\nepoch 2 loss: 2\n", "1:3 2:2", 2, 2},
		{"a name's end, stoppable", options{Steps: 3}, "val loss: 3\nval loss: 2\nval loss: 1\n", "1:3 2:2 3:1", 3, 1},
		{"batches", options{}, "Epoch [1/2], Step [1/2], Loss: 9\nEpoch [1/2], Step [2/2], Loss: 3\n" +
			"Epoch [2/2], Step [1/2], Loss: 8\nEpoch [2/2], Step [2/2], Loss: 2\n", "1:3 2:2", 1, 2},
		{"the counter that spans the trial", options{Steps: 2}, "epoch 0 step 1/2 loss=3\nepoch 0 step 2/2 loss=2\n", "1:3 2:2", 2, 2},
		{"a second phase", options{}, "epoch 1 loss=3\nepoch 2 loss=2\nepoch 1 loss=5\nepoch 2 loss=4\n", "1:3 2:2 3:5 4:4", 4, 4},
		{"a second phase, from 0", options{}, "epoch 0 loss=3\nepoch 1 loss=2\nepoch 0 loss=5\n", "1:3 2:2 3:5", 3, 5},
		{"a second phase, by steps", options{}, "step 10 loss=3\nstep 20 loss=2\nstep 10 loss=5\n", "10:3 20:2 30:5", 3, 5},
		{"back to a checkpoint", options{}, "epoch 1 loss=3\nepoch 2 loss=2\nepoch 3 loss=4\nepoch 2 loss=1\n", "1:3 2:2 3:4 4:1", 4, 1},
		{"a resume that starts over", options{Resumed: &series.Numbering{First: 1, Base: 9}}, "epoch 1 loss=3\n", "1:3", 1, 3},
		{"before training", options{Summary: "best"}, "loss: 0.1\nepoch 0 loss: 3\nepoch 1 loss: 2\n", "1:3 2:2", 2, 2},
		{"batches before training", options{Summary: "best"}, "loss: 0.1\nloss: 0.2\nloss: 0.3\nEpoch 1/2\nloss: 3\nEpoch 2/2\nloss: 2\n", "1:3 2:2", 2, 2},
		{"epochs 0 to 2 of 2", options{Summary: "best", Steps: 2}, "epoch 0 loss: 0.1\nepoch 1 loss: 3\nepoch 2 loss: 2\n", "1:3 2:2", 0, 2},
		{"the same, once it is known", options{Summary: "best", Steps: 2, Habits: series.Habits{LooksFirst: true}}, "epoch 0 loss: 0.1\nepoch 1 loss: 3\n", "1:3", 1, 3},
		{"at step 0", options{Summary: "best"}, "step 0: loss 0.1\nstep 250: loss 3.5\nstep 500: loss 2.5\n", "251:3.5 501:2.5", 2, 2.5},
		{"a count of what is done", options{}, "loss=3\nepoch 1 done\nloss=2\nepoch 2 done\n", "1:3 2:2", 2, 2},
		{"an epoch's summary after its batches", options{}, "Epoch 1 [1/2] loss: 9\nEpoch 1 [2/2] loss: 8\nEpoch 1 loss: 3\nEpoch 2 [1/2] loss: 7\nEpoch 2 loss: 2\n", "1:3 2:2", 1, 2},
		{"an epoch in brackets", options{Loss: "acc/top1"}, "INFO - Epoch(val) [1][5/5]  acc/top1: 41.5\nINFO - Epoch(val) [2][5/5]  acc/top1: 66.5\n", "1:41.5 2:66.5", 2, 66.5},
		{"the counter that ends at the steps", options{Steps: 20}, "epoch 1 step 10 loss=3\nepoch 2 step 20 loss=2\n", "10:3 20:2", 0, 2},
		{"the same, once it is known", options{Steps: 20, Habits: series.Habits{Inner: true}}, "epoch 1 step 10 loss=3\nepoch 2 step 20 loss=2\n", "10:3 20:2", 2, 2},
		{"a first phase of one epoch", options{}, "Epoch 1/1\nloss: 3\nEpoch 1/2\nloss: 5\nEpoch 2/2\nloss: 4\n", "1:3 2:5 3:4", 3, 4},
		{"an epoch that is only mentioned", options{}, "loss: 3\nSaved best model at epoch 1\nloss: 5\nloss: 4\n", "1:3 2:5 3:4", 3, 4},
		{"values before their epoch's line", options{Summary: "best"}, "loss: 3\nEpoch 1 lr 0.5\nloss: 5\nEpoch 2 lr 0.5\n", "1:3 2:5", 0, 3},
		{"a full bar for each step", options{}, "Iter(val) [50/50] loss: 7\nIter(val) [50/50] loss: 6\n", "1:7 2:6", 1, 6},
		{"steps, and then their epoch", options{Steps: 2}, "step 10 loss: 9\nstep 20 loss: 1\nEpoch 1 loss: 5\nstep 30 loss: 8\nEpoch 2 loss: 3\n", "1:5 2:3", 2, 3},
		{"validated again after the last epoch", options{Steps: 3}, "epoch 0 loss: 3\nepoch 1 loss: 2\nepoch 2 loss: 1\nepoch 3 loss: 1\n", "1:3 2:2 3:1", 3, 1},
		{"said to be before training", options{Summary: "best"}, "Sanity check: loss: 1\nloss: 3\nloss: 2\n", "1:3 2:2", 2, 2},
		{"a count after the value", options{}, "loss: 7 (700/1000)\nloss: 5 (500/1000)\nloss: 6 (600/1000)\n", "1:7 2:5 3:6", 3, 6},
		{"a process's number", options{}, "[4242] loss: 3\n[4242] loss: 2\n", "1:3 2:2", 2, 2},
		{"ranks that agree", options{}, "[rank 0] epoch 1 loss: 3\n[rank 1] epoch 1 loss: 3\n[rank 1] epoch 2 loss: 2\n[rank 0] epoch 2 loss: 2\n", "1:3 2:2", 2, 2},
		{"a logger that repeats", options{}, "loss: 3\nINFO:root:loss: 3\nloss: 2\nINFO:root:loss: 2\n", "1:3 2:2", 2, 2},
		{"a seed for each episode", options{}, "episode 1 seed 7 loss 3.5\nepisode 2 seed 9 loss 2.5\n", "1:3.5 2:2.5", 2, 2.5},
		{"a heading of another metric", options{}, "loss: 3\nValidating...\nval_acc: 0.7\nloss: 2\n", "1:3 2:2", 2, 2},
		{"a new day", options{}, "Mon Jan 4 23:59:59 epoch 1 loss=3\nTue Jan 5 00:00:01 epoch 2 loss=2\nTue Jan 5 00:00:02 saved, loss=2\n", "1:3 2:2", 2, 2},
		{"Hugging Face, evaluated at the start", options{Loss: "eval_loss", Summary: "best"},
			"{'eval_loss': '0.1', 'epoch': '0'}\n{'eval_loss': '3', 'epoch': '1'}\n{'eval_loss': '2', 'epoch': '2'}\n{'eval_loss': 2.001, 'epoch': 2.0}\n", "1:3 2:2", 2, 2},
		{"Hugging Face, early in a long epoch", options{}, "{'loss': 5, 'epoch': 0.0}\n{'loss': 4.1, 'epoch': 0.0}\n{'loss': 3, 'epoch': 0.01}\n", "1:5 2:4.1 3:3", 3, 3},
		{"Lightning's default bar", options{Loss: "val_loss", Steps: 3}, "Epoch 2/2  ━━━━━━ 4/4 0:00:00 • 0:00:00 287.86it/s v_num: 0.000\n      val_loss: 0.125\n", "3:0.125", 1, 0.125},
		{"a line redrawn", options{}, "\rloss=9\rloss=3\n\rloss=8\rloss=2\n", "1:3 2:2", 2, 2},
		{"a counter redrawn", options{}, "\repoch 1 loss=9\repoch 1 loss=3\repoch 2 loss=2\r", "1:3 2:2", 1, 2},
		{"a resume", options{Resumed: &series.Numbering{First: 1}}, "Epoch 6\nloss=3\nEpoch 7\nloss=2\n", "6:3 7:2", 2, 2},
		{"a resume, from 0", options{Resumed: &series.Numbering{Base: 1}}, "epoch 5 loss=3\n", "6:3", 1, 3},

		{"tqdm over the steps", options{Steps: 3}, overEpochs, "1:0.9 2:0.4 3:0.5", 2, 0.5},
		{"the only tqdm bar", options{}, overEpochs, "1:0.9 2:0.4 3:0.5", 0, 0.5},
		{"tqdm, counted first", options{}, bar("Epochs: ", 1, 2, ", loss=3") + bar("Epochs: ", 2, 2, ", loss=3") + bar("Epochs: ", 2, 2, ", loss=2"), "1:3 2:2", 1, 2},
		{"a tqdm bar a step", options{}, overBatches("", "3") + "\n" + overBatches("", "2") + "\n", "1:3 2:2", 1, 2},
		{"a print against a bar", options{}, overBatches("", "7") + "loss=3\n" + overBatches("", "7") + "loss=2\n", "1:3 2:2", 2, 2},
		{"Lightning", options{Loss: "val_loss"},
			bar("Epoch 0: ", 2, 2, ", v_num=0") + validating + bar("Epoch 0: ", 2, 2, ", v_num=0, val_loss=3.000") +
				bar("Epoch 1: ", 0, 2, ", v_num=0, val_loss=3.000") + bar("Epoch 1: ", 2, 2, ", v_num=0, val_loss=3.000") + validating +
				bar("Epoch 1: ", 2, 2, ", v_num=0, val_loss=2.000") + "`Trainer.fit` stopped: `max_epochs=2` reached.\n", "1:3 2:2", 1, 2},
		{"Keras 2", options{}, "Epoch 1/2\n\r 1/20 [>....] - ETA: 1s - loss: 9.0\b\b\b\r20/20 [=====] - ETA: 0s - loss: 8.0\b\b\r20/20 [=====] - 1s 2ms/step - loss: 3.0 - val_loss: 5.0\n" +
			"Epoch 2/2\n20/20 - 1s - loss: 2.0 - val_loss: 4.0 - 1s/epoch - 2ms/step\n", "1:3 2:2", 2, 2},
		{"Keras 3", options{Loss: "val_loss"}, "Epoch 1/2\n\r\x1b[1m1/2\x1b[0m \x1b[32m━━\x1b[0m \x1b[1m0s\x1b[0m 168ms/step - loss: 0.7816\b\b\b" +
			"\r\x1b[1m2/2\x1b[0m \x1b[32m━━━━\x1b[0m \x1b[1m0s\x1b[0m 134ms/step - loss: 0.7951 - val_loss: 0.8713\n" +
			"Epoch 1: val_loss improved from inf to 0.87130, saving model to best.keras\n" +
			"Epoch 2/2\n\r\x1b[1m2/2\x1b[0m \x1b[32m━━━━\x1b[0m \x1b[1m0s\x1b[0m 925us/step - loss: 0.7941 - val_loss: 0.8697\n" +
			"Restoring model weights from the end of the best epoch: 2.\n", "1:0.8713 2:0.8697", 2, 0.8697},
		{"Hugging Face", options{Loss: "eval_loss"}, "{'loss': 9, 'learning_rate': 5e-05, 'epoch': 0.25}\n{'eval_loss': 3.0, 'eval_runtime': 8.07, 'epoch': 0.5}\n" +
			"{'eval_loss': '2', 'epoch': '1'}\n{'eval_loss': 1.5, 'epoch': 1.5}\n{'train_loss': 7.0, 'epoch': 1.5}\n" +
			"***** eval metrics *****\n  epoch        =        1.5\n  eval_loss    =     1.25\n  eval_runtime = 0:00:07.39\n", "1:3 2:2 3:1.5", 3, 1.25},
		{"XGBoost", options{Loss: "test-rmse"}, "[0]\ttrain-rmse:0.36+0.001\ttest-rmse:0.45+0.015\n[10]\ttrain-rmse:0.26+0.002\ttest-rmse:0.44+0.021\n", "1:0.45 11:0.44", 2, 0.44},
		{"CatBoost", options{Loss: "test"}, "0:\tlearn: 0.6\ttest: 0.7\tbest: 0.7 (0)\ttotal: 5ms\n1:\tlearn: 0.5\ttest: 0.65\tbest: 0.65 (1)\n", "1:0.7 2:0.65", 2, 0.65},
		{"LightGBM's command line", options{Loss: "valid_1 auc"}, "[LightGBM] [Info] Iteration:1, training auc : 0.8\n[LightGBM] [Info] Iteration:1, valid_1 auc : 0.71\n" +
			"[LightGBM] [Info] 0.014 seconds elapsed, finished iteration 1\n[LightGBM] [Info] Iteration:2, valid_1 auc : 0.7\n" +
			"[LightGBM] [Info] Early stopping at iteration 2, the best iteration round is 1\n" +
			"[LightGBM] [Info] Output of best iteration round:\nIteration:1, valid_1 auc : 0.71\n", "1:0.71 2:0.7", 2, 0.71},
	} {
		for _, chunk := range []int{1, len(c.output)} {
			got := read(c.options, c.output, chunk)
			if got.err != nil || got.curve() != c.curve || got.instant != c.instant || got.Loss != c.loss {
				t.Errorf("%s: got %q (%d at once), then %v, %v; want %q (%d at once), then %v",
					c.title, got.curve(), got.instant, got.Loss, got.err, c.curve, c.instant, c.loss)
			}
		}
	}
}

func TestStreams(t *testing.T) {
	got := readWith(options{}, nil, func(out, err *Reader) {
		_, _ = io.WriteString(out, "epoch 1 loss=0.")
		_, _ = io.WriteString(err, "9 warnings\n")
		_, _ = io.WriteString(out, "25\n")
		_, _ = io.WriteString(err, "epoch 1 loss=0.25\n")
		time.Sleep(50 * time.Millisecond)
		_, _ = io.WriteString(err, "epoch 2 loss=0.125")
	})
	if got.err != nil || got.curve() != "1:0.25 2:0.125" || got.Loss != 0.125 {
		t.Errorf("got %q, then %v, %v", got.curve(), got.Loss, got.err)
	}
}

func TestStreamsThatGiveTheLossTogether(t *testing.T) {
	const bar = "100%|#####| 5/5 [00:01<00:00, 4.2it/s, loss=0.9]"
	for _, c := range []struct{ out, err, want string }{
		{"loss=0.31", "loss=0.314159", "0.314159"},
		{"loss=0.314159", "loss=3.142e-1", "0.314159"},
		{"loss=0.0000", "loss=0.00001", "1e-05"},
		{"loss=nan", "loss=NaN", "NaN"},
		{"loss=0.5", bar, "0.5"},
		{bar, "loss=0.5", "0.5"},
		{"loss=0.5", "final loss=0.3", "0.3"},
		{"loss=0.30", "loss=0.34", "both 0.34 and 0.3"},
		{"loss=0.5", "loss=nan", "both NaN and 0.5"},
		{"loss=0.5", "loss=0,3", "not one number"},
	} {
		got := readWith(options{}, nil, func(out, err *Reader) {
			out.pending, err.pending = []byte(c.out), []byte(c.err) // and no time passes
		})
		_, notNumber := strconv.ParseFloat(c.want, 64)
		if notNumber == nil && (got.err != nil || fmt.Sprint(got.Loss) != c.want) || notNumber != nil && !strings.Contains(fmt.Sprint(got.err), c.want) {
			t.Errorf("%q with %q gave %v, %v; want %s", c.out, c.err, got.Loss, got.err, c.want)
		}
	}
}

func TestCost(t *testing.T) {
	got := read(options{Cost: "cost"}, "loss=3 cost=1\ntime cost: 0.1\nloss=2 val acc: 1 cost=2.5\n", 1)
	if cost, given := got.table.Cost(); got.err != nil || !given || cost != 2.5 {
		t.Errorf("the cost is %v, with %v", cost, got.err)
	}
	for _, output := range []string{"loss=1 cost=0.9\nloss=1 cost=0.8", "loss=1 cost=nan"} {
		if got := read(options{Cost: "cost"}, output, 1); !strings.Contains(fmt.Sprint(got.err), "not the trial's total cost") {
			t.Errorf("%q gave %v", output, got.err)
		}
	}
}

func TestOtherMetrics(t *testing.T) {
	best, mean := options{Summary: "best"}, options{Summary: "mean"}
	type values = map[string]float64
	for _, c := range []struct {
		options options
		output  string
		want    values
	}{
		{options{Extra: []string{"size"}, Params: values{"lr": 0.1}}, "lr=0.1\nloss=3 val acc: 0.5\nloss=2 val acc: 1\nmodel size: 7\nlatency=12.5ms\n",
			values{"val acc": 1, "size": 7, "latency": 12.5}},
		{options{}, "Train: acc=0.5\nTest: acc=0.25\nloss=1", values{"Train acc": 0.5, "Test acc": 0.25}},
		{best, "epoch 1 loss=3 fpr=0.1\nepoch 2 fpr=0.2 loss=1\nepoch 3 loss=2 fpr=0.3\nsize=7", values{"fpr": 0.2, "size": 7}},
		{best, "a=1\nloss=3\nb=1\na=2\nloss=1\nb=2\na=3\nloss=2\nb=3\n", values{"a": 2, "b": 2}},
		{best, "loss=0\nb=0\nEpoch 1\na=1\nloss=3\nb=1\nEpoch 2\na=2\nloss=1\nb=2\nEpoch 3\na=3\nloss=2\nb=3\n", values{"a": 2, "b": 2}},
		{best, "epoch 1 loss=3\nepoch 2 loss=1\nepoch 3 loss=2\nepoch 1 b=1\nepoch 2 b=2\nepoch 3 b=3\n", values{"b": 2}},
		{mean, "Fold 1: loss=3 fpr=0.25\nFold 2: loss=1 fpr=0.75\n", values{"fpr": 0.5}},
	} {
		if got := read(c.options, c.output, 5); got.err != nil || !reflect.DeepEqual(got.metrics(), c.want) {
			t.Errorf("%q gave %v, %v; want %v", c.output, got.metrics(), got.err, c.want)
		}
	}
}

func TestMetricsAtTheBestOfManySteps(t *testing.T) {
	const steps, lowest = 150_000, 23_457
	got := readWith(options{Summary: "best"}, nil, func(out, _ *Reader) {
		for step := 1; step <= steps; step++ {
			_, _ = fmt.Fprintf(out, "step %d loss=%d seen=%[1]d\n", step, max(step-lowest, lowest-step))
		}
	})
	if got.Loss != 0 || got.metrics()["seen"] != lowest {
		t.Errorf("got %v with %v", got.Loss, got.metrics())
	}
}

func TestPattern(t *testing.T) {
	const output = "loss=9\nepoch 4: it scored 0.5 (round 10)\nit scored nothing (round 15)\nepoch 5: it scored 1e-3 (round 20)\n"
	for expression, want := range map[string]string{
		`scored (\S+)`:                       "4:0.5 5:0.001",
		`scored (\S+) \(round (?P<step>\d+)`: "10:0.5 20:0.001",
		`(it|he) scored (?P<loss>\S+)`:       "4:0.5 5:0.001",
	} {
		pattern, err := Compile(expression)
		if err != nil {
			t.Fatal(err)
		}
		got := readWith(options{Loss: Matched}, pattern, func(out, _ *Reader) { _, _ = io.WriteString(out, output) })
		if got.err != nil || got.curve() != want || got.Loss != 0.001 {
			t.Errorf("%s gave %q, then %v, %v; want %q", expression, got.curve(), got.Loss, got.err, want)
		}
	}
	for _, expression := range []string{`(`, `score \S+`, `(a)(b)`, `(?P<step>\d+)`} {
		if _, err := Compile(expression); err == nil {
			t.Errorf("%s was accepted", expression)
		}
	}
}

func TestLongLines(t *testing.T) {
	for _, filler := range []string{"x", "0.125, ", "word ", "a=1 ", "{"} {
		for shift := range 24 {
			pad := strings.Repeat(filler, maxLine/len(filler))[:maxLine-len(filler)-shift-8]
			output := pad + " ; loss=0.123456 val_loss=9, " + pad + pad + "\n"
			if got := read(options{}, output, 32<<10); got.err != nil || got.Loss != 0.123456 {
				t.Fatalf("between long runs of %q, shifted by %d: got %v, %v", filler, shift, got.Loss, got.err)
			}
		}
	}
}

func TestLongCurvesKeepTheirBest(t *testing.T) {
	const steps, dense, lowest, highest = 200_000, 1000, 123_457, 150_001
	for maximize, best := range map[bool]point{false: {lowest, -5}, true: {highest, 5}} {
		got := readWith(options{Maximize: maximize}, nil, func(out, _ *Reader) {
			for step := 1; step <= steps; step++ {
				_, _ = fmt.Fprintf(out, "loss=%v\n", cmp.Or(map[int]float64{lowest: -5, highest: 5}[step], 1/float64(step)))
			}
		})
		for _, want := range []point{{dense, 1.0 / dense}, best, {steps, 1.0 / steps}} {
			if !slices.Contains(got.points, want) {
				t.Errorf("%v was not reported", want)
			}
		}
		if len(got.points) > 3*dense {
			t.Errorf("%d steps made %d reports", steps, len(got.points))
		}
	}
}
