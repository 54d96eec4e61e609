//go:build integration

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/foretune/foretune/plugins"
	"github.com/foretune/foretune/tuner"
)

func TestTheLightGBMExample(t *testing.T) {
	file := loadExample(t, "lightgbm")
	file.Config.Budget.Trials = 2
	trainer, err := commandTrainer(file)
	if err != nil {
		t.Fatal(err)
	}
	result, err := tuner.Run(t.Context(), file.Space, trainer, file.Config)
	if err != nil {
		t.Fatal(err)
	}
	best := result.Best
	output, _ := os.ReadFile(filepath.Join(best.Dir, "output.log"))
	log := strings.Fields(string(output))
	if last, _ := strconv.ParseFloat(log[len(log)-1], 64); best.Loss != last || len(best.Reports) != file.Config.Steps {
		t.Errorf("the best trial has %d reports and the loss %v; its log ends with %v", len(best.Reports), best.Loss, last)
	}
}

func TestTheSVMExample(t *testing.T) {
	file := loadExample(t, "svm")
	trainer, err := plugins.Launch(t.Context(), plugins.Config{Command: file.Trainer.Plugin, Dir: file.Folder})
	if err != nil {
		t.Fatal(err)
	}
	defer trainer.Close()
	result, err := tuner.Run(t.Context(), file.Space, trainer, file.Config)
	if err != nil {
		t.Fatal(err)
	}
	for _, trial := range result.Trials {
		args := []string{"-q", "-v", "5"}
		for name, value := range trial.Params.All() {
			text, _ := json.Marshal(value)
			args = append(args, map[string]string{"kernel": "-t", "c": "-c", "gamma": "-g", "offset": "-r"}[name], string(text))
		}
		direct, err := exec.Command("svm-train", append(args, filepath.Join(file.Folder, "spirals.txt"))...).Output()
		if want := "= " + strconv.FormatFloat(trial.Loss, 'g', -1, 64) + "%\n"; err != nil || !strings.HasSuffix(string(direct), want) {
			t.Errorf("trial %d gave %v %s; svm-train %v prints %q, %v", trial.Number, trial.Loss, trial.Error, args, direct, err)
		}
	}
}
