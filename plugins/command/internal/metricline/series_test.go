package metricline

import (
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/foretune/foretune/plugins/command/internal/series"
)

var offer = regexp.MustCompile(`(?m)^  (?:name: "([^"]*)"(, summary: mean)?|pattern: '(.*)'$)`)

// TestEveryReadingIsOffered checks that output with several readings is refused, and follows each setting that the error offers.
func TestEveryReadingIsOffered(t *testing.T) {
	for _, c := range []struct {
		name, output string
		want         []float64
	}{
		{"loss", "", nil},
		{"loss", "acc=1 val_loss=2 train/loss=3", []float64{2, 3, 1}},
		{"loss", "train loss: 1 val loss: 2", []float64{1, 2}},
		{"auc", "Iteration:1, training auc : 0.9\nIteration:1, valid_1 auc : 0.7", []float64{0.9, 0.7}},
		{"acc", "train Loss: 0.5 Acc: 0.7\nval Loss: 0.4 Acc: 0.8", []float64{0.7, 0.8}},
		{"loss", "Train Epoch: 1 [0/600 (0%)]\tLoss: 2.3\nTest set: Average loss: 0.04", []float64{2.3, 0.04}},
		{"loss", `{"train": {"loss": 1}, "val": {"loss": 2}}`, []float64{1, 2}},
		{"loss", "epoch 1 loss: 3\nTest: loss: 4", []float64{3, 4}},
		{"loss", "loss: 9\ntrain loss: 3\ntrain loss: 2", []float64{9, 2}},

		{"loss", "fold 1 loss: 1\nfold 2 loss: 2", []float64{1.5}},
		{"loss", "[CV 1/2] loss: 1\n[CV 2/2] loss: 2", []float64{1.5}},
		{"loss", "fold_0 loss: 1\nfold_1 loss: 2", []float64{1.5}},
		{"val_loss", "Fold 1: val_loss=1\nFold 2: val_loss=2\nMean val_loss: 7", []float64{1.5, 7}},
		{"val_loss", "Fold 1: val_loss=1\nFold 2: val_loss=2\nval_loss: 7", []float64{1.5, 7}},
		{"l2", "==== Fold 1/2 ====\n[1] valid_0's l2: 9\n[2] valid_0's l2: 4\n==== Fold 2/2 ====\n[1] valid_0's l2: 8\n[2] valid_0's l2: 2", []float64{3}},
		{"acc", "Seed 0\nepoch 1 acc=9\nepoch 2 acc=1\nSeed 1\nepoch 1 acc=9\nepoch 2 acc=2", []float64{1.5}},

		{"Acc@1", "Test: [0/7] Acc@1: 70.5 (70.5)\nTest: [7/7] Acc@1: 87.5 (68.3)", []float64{87.5, 68.3}},
		{"acc", "Epoch 1 batch 7 acc: 0.9\nEpoch 1 avg acc: 0.7", []float64{0.9, 0.7}},
		{"loss", "Validation\n  loss: 5\nTrain\n  loss: 2\nValidation\n  loss: 4\nTrain\n  loss: 1", []float64{4, 1}},
		{"loss", "Epoch 1\n loss: 5\nEvaluating...\n loss: 6\nEpoch 2\n loss: 3\nEvaluating...\n loss: 4", []float64{3, 4}},
		{"lm loss", " validation loss at iteration 100 | lm loss: 5.25 |\n validation loss at the end of training for test data | lm loss: 5.6 |", []float64{5.25, 5.6}},
		{"acc", "Results on the training set: acc=0.9\nResults on the test set: acc=0.7", []float64{0.9, 0.7}},
		{"loss", "[rank 0] epoch 1 loss: 4\n[rank 1] epoch 1 loss: 6", []float64{4, 6}},
		{"loss", "[rank0]: epoch 1 loss: 4\n[rank1]: epoch 1 loss: 6", []float64{4, 6}},
		{"loss", "0: epoch 1 loss: 4\n1: epoch 1 loss: 6", []float64{4, 6}},

		{"loss", "epoch=1 loss=5 split=val\nepoch=1 loss=2 split=train", []float64{5, 2}},
		{"loss", "epoch 1 loss: 5 (val)\nepoch 1 loss: 2 (train)", []float64{5, 2}},
		{"loss", "epoch 1 loss: 5\nNow evaluating the final model on the held-out test data\nloss: 9", []float64{5, 9}},
		{"rmse", "rmse: 5\nrmse: 2\nMean rmse: 3.5", []float64{2, 3.5}},
		{"test", "[CV] END ... score: (test=0.5) total time= 0.1s\n[CV] END ... score: (test=1.5) total time= 0.1s", []float64{1}},
		{"loss", "1st fold loss: 1\n2nd fold loss: 2", []float64{1.5}},
		{"loss", "Fold no. 1\nloss: 1\nFold no. 2\nloss: 2", []float64{1.5}},
		{"loss", "Split 1: loss=1\nSplit 2: loss=2", []float64{1.5}},

		// No word here is one that the reader knows.
		{"loss", "G: loss=1\nD: loss=2", []float64{1, 2}},
		{"acc", "epoch 1 acc=1\n[EMA] epoch 1 acc=2\nepoch 2 acc=3\n[EMA] epoch 2 acc=4", []float64{3, 4}},
		{"loss", "10:00:01 [default0]:epoch 1 loss: 4\n10:00:02 [default1]:epoch 1 loss: 6", []float64{4, 6}},
		{"loss", "cuda:0 epoch 1 loss: 9\ncuda:1 epoch 1 loss: 8\ncuda:0 epoch 2 loss: 4\ncuda:1 epoch 2 loss: 6", []float64{4, 6}},
		{"acc", "cifar | acc: 1\nsvhn | acc: 2\ncifar | acc: 3\nsvhn | acc: 4", []float64{4, 3}},
	} {
		refusal := read(options{Loss: c.name}, c.output, 3)
		if !errors.Is(refusal.err, series.ErrUnclear) {
			t.Errorf("%q in %q is %v, %v; want a refusal", c.name, c.output, refusal.Loss, refusal.err)
			continue
		}
		var got []float64
		for _, setting := range offer.FindAllStringSubmatch(refusal.err.Error(), -1) {
			chosen := read(options{Loss: setting[1], Summary: strings.TrimPrefix(setting[2], ", summary: ")}, c.output, 3)
			if pattern, err := Compile(setting[3]); err == nil {
				chosen = readWith(options{Loss: Matched}, pattern, func(out, _ *Reader) { _, _ = io.WriteString(out, c.output) })
			}
			if chosen.err != nil {
				t.Errorf("in %q, the offered setting%s gives %v", c.output, setting[0], chosen.err)
			}
			got = append(got, chosen.Loss)
		}
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(c.want))) {
			t.Errorf("in %q, the offered settings give %v, not %v: %v", c.output, got, c.want, refusal.err)
		}
	}
}

func TestALossRoundedToNothingIsRefused(t *testing.T) {
	for _, output := range []string{
		"Epoch 2/2  ━━━━━━ 4/4 0:00:00 • 0:00:00 287.86it/s v_num: 0.000\n      loss: 0.000\n",
		"wandb: Run summary:\nwandb: loss 0.0\n",
	} {
		if got := read(options{}, output, 9); !errors.Is(got.err, series.ErrUnclear) {
			t.Errorf("%q gave %v, %v", output, got.Loss, got.err)
		}
	}
	if got := read(options{}, "loss: 0.000", 9); got.err != nil {
		t.Errorf("a program's own zero gave %v", got.err)
	}
}

func TestFoldsThatNothingNames(t *testing.T) {
	const run = "epoch 1 loss=3\nepoch 2 loss=2\n"
	for _, c := range []struct {
		options      options
		output, want string
	}{
		{options{Steps: 2}, run + run, "steps: 4"},
		{options{}, run + run + run, "summary: mean"},
		{options{Steps: 6}, run + run + run, "<nil>"},
		{options{Summary: "mean"}, "fold 1 loss: 1\nfold 2 loss: None\nfold 3 loss: 3\n", "in fold 2"},
		{options{Summary: "mean"}, "epoch 0 loss: 5\nepoch 0 loss: 3\n", "for the same step"},
		{options{Summary: "mean"}, "Fold 1\nloss: 5\nFold 2\nloss: 1\nRefitting on all of it\nloss: 0.5\n", "the last has another"},
	} {
		if got := read(c.options, c.output, 5); !strings.Contains(fmt.Sprint(got.err), c.want) {
			t.Errorf("%q gave %v, %v; want %s", c.output, got.Loss, got.err, c.want)
		}
	}
}

func TestMeans(t *testing.T) {
	const best = "Early stopping, best iteration is:\n"
	for _, c := range []struct {
		output, curve string
		instant       int
		folds         []string
	}{
		{"Fold 1: loss=4\nFold 2: loss=2\nMean loss: 9\n", "1:4 2:2", 2, nil},
		{"loss=4\nloss=2\nloss=3\n", "1:4 2:2 3:3", 3, nil},
		{"step 0 loss=4\nstep 1 loss=2\n", "1:4 2:2", 2, nil},
		{"fold 0\nepoch 1 loss=9\nepoch 2 loss=4\nfold 1\nepoch 1 loss=9\nepoch 2 loss=2\n", "1:4 2:2", 1, nil},
		{"epoch 1 loss=9\nepoch 2 loss=4\nepoch 1 loss=8\nepoch 2 loss=2\n", "1:4 2:2", 1, nil},
		{"[1]\tloss:9\n[2]\tloss:4\n[1]\tloss:8\n[2]\tloss:2\n", "1:4 2:2", 1, nil},
		{"Fold 1\nloss: 4.0\nFold 2\nloss: 2.0\nloss: 3.0\n", "1:4 2:2", 1, nil},
		{"loss: 99\nFold 1\nloss: 4\nFold 2\nloss: 2\n", "1:4 2:2", 1, nil},
		{"cv=2\nloss: 4\nloss: 2\n", "1:4 2:2", 0, nil},
		{"fold 2 loss=2\nfold 1 loss=4\nAll of them:\nfold 1 loss=4\nfold 2 loss=2\n", "1:2 2:4", 2, nil},
		{"seed 1\nfold 1 loss=1\nfold 2 loss=2\nseed 2\nfold 1 loss=3\nfold 2 loss=6\n", "1:1 2:2 3:3 4:6", 4, nil},
		{"epoch 1 loss=9\nepoch 2 loss=4\nepoch 1 loss=9\nepoch 2 loss=2\n", "1:4 2:2", 1, nil},
		{"loss: 4\nFold 1 done\nloss: 2\nFold 2 done\n", "1:4 2:2", 1, nil},
		{"Fold 1\nloss: 4\nFold 2\nloss: 2\nFinal loss: 9\n", "1:4 2:2", 1, nil},
		{"step 0 loss=4\nstep 1 loss=2\nstep 0 loss=3\n", "1:4 2:2", 0, nil},
		{"[1] loss: 4\n[2] loss: 9\n" + best + "[1] loss: 4\n[1] loss: 2\n[2] loss: 8\n" + best + "[1] loss: 2\n", "1:4 2:2", 2, nil},
		{"[100] loss: 9\n" + best + "[70] loss: 4\n[100] loss: 8\n" + best + "[150] loss: 2\n", "1:4 2:2", 2, nil},
		{best + "[50] loss: 4\n" + best + "[70] loss: 2\n" + best + "[40] loss: 3\n", "1:4 2:2 3:3", 3, nil},
		{"fold 3 loss=3\n", "3:3", 1, []string{"fold 1", "fold 2"}},
	} {
		got := read(options{Summary: "mean", Folds: c.folds}, c.output, 4)
		if got.err != nil || got.curve() != c.curve || got.instant != c.instant || math.Abs(got.Loss-3) > 1e-12 {
			t.Errorf("%q gave %q (%d at once), then %v, %v; want %q (%d at once), then 3", c.output, got.curve(), got.instant, got.Loss, got.err, c.curve, c.instant)
		}
	}
}
