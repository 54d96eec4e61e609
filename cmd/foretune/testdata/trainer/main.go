// Trainer stands in for a user's program. Its arguments are --name=value, of which x and kind are parameters.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/foretune/foretune/plugins"
	"github.com/foretune/foretune/plugins/command"
	"github.com/foretune/foretune/sdk"
)

var args = map[string]string{}

func number(name string) float64 {
	v, _ := strconv.ParseFloat(args[name], 64)
	return v
}

func has(name string) bool {
	_, ok := args[name]
	return ok
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func bowl(x float64, kind string) float64 {
	return 1 + (x-0.3)*(x-0.3) + map[string]float64{"b": 0.1}[kind]
}

func main() {
	for _, arg := range os.Args[1:] {
		name, value, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
		args[name] = value
	}
	switch {
	case has("plugin"):
		plugins.Serve(sdk.Func(func(_ context.Context, _ *sdk.Trial, p struct{ X float64 }) (float64, error) {
			return bowl(p.X, ""), nil
		}))
		return
	case has("levels") && has("serve"): // goes on from a checkpoint, or starts over
		plugins.Serve(sdk.Func(func(_ context.Context, trial *sdk.Trial, p struct{ X int }) (loss float64, err error) {
			for step := 1 + trial.StoppedAt*int(number("checkpoints")); step <= trial.Steps && err == nil; step++ {
				loss = float64(p.X) + 1/float64(step)
				err = trial.Report(step, loss)
			}
			return loss, err
		}))
		return
	case has("levels"):
		climb(os.Getenv("FORETUNE_TRIAL_DIR") + "/checkpoint")
		return
	case has("wrap"): // a plugin around this program as a command
		program, _ := command.New(command.Config{Command: []string{os.Args[0], "${args}", "--folds"}, Metric: args["wrap"]})
		plugins.Serve(program)
		return
	case has("folds"):
		runs, _ := os.OpenFile("runs", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
		fmt.Fprintln(runs, "run")
		for fold := 1.0; fold <= 5; fold++ {
			fmt.Printf("Fold %v: val_loss=%v size: %v\n", fold, bowl(number("x"), "")+(fold-3)/8, fold*number("x"))
			time.Sleep(time.Duration(number("patience") * float64(time.Second)))
		}
		return
	case has("child"):
		hold("child-" + args["trial"])
		return
	case exists("broken") || (has("fail-above") && number("x") > number("fail-above")):
		fmt.Println("loading data\n\x1b]0;title\a=RuntimeError: \x1b[31mno memory\x1b[0m")
		os.Exit(3)
	case has("hold-from") && number("trial") >= number("hold-from") && !exists("release"):
		if err := exec.Command(os.Args[0], append(os.Args[1:], "--child")...).Start(); err != nil {
			panic(err)
		}
		hold("holding-" + args["trial"])
	}
	fmt.Printf("gpu [%s] secret [%s] note [%s]\n", os.Getenv("CUDA_VISIBLE_DEVICES"), os.Getenv("SECRET"), args["note"])
	loss := bowl(number("x"), args["kind"])
	if has("constant") {
		loss = 1
	}
	for step, steps := 1.0, max(number("epochs"), 1); step <= steps; step++ {
		fmt.Printf("epoch %v loss=%v latency=%v cost=%v\n", step, loss*(2-step/steps), 10*(1-number("x")), 2*step/steps)
		// A poor trial is also a slow one, so that a stop arrives before its last step.
		time.Sleep(time.Duration(number("patience") * loss * float64(time.Second)))
	}
}

// climb trains for five epochs, and keeps a checkpoint if it is asked to. A trial's first run
// waits for a stop before its last epoch, unless it is one of the first two, which are never stopped.
func climb(checkpoint string) {
	saved, err := os.ReadFile(checkpoint)
	first, _ := strconv.Atoi(string(saved))
	for epoch := 1 + first*int(number("checkpoints")); epoch <= 5; epoch++ {
		if epoch == 5 && err != nil && number("trial") > 2 {
			time.Sleep(2 * time.Second)
		}
		_ = os.WriteFile(checkpoint+".new", fmt.Append(nil, epoch-1), 0o666)
		_ = os.Rename(checkpoint+".new", checkpoint)
		fmt.Printf("epoch %d loss=%v\n", epoch, number("x")+1/float64(epoch))
	}
}

// hold waits for the file "release", under a lock that shows whether any such process is alive.
func hold(marker string) {
	alive := flock.New("alive")
	if err := alive.RLock(); err != nil {
		panic(err)
	}
	defer alive.Close()
	polite := make(chan os.Signal, 1)
	signal.Notify(polite, syscall.SIGTERM, os.Interrupt)
	_ = os.WriteFile(marker, nil, 0o666)
	for !exists("release") {
		select {
		case <-polite:
			_ = os.WriteFile(marker+"-signalled", nil, 0o666)
			if !has("stubborn") {
				os.Exit(1)
			}
		case <-time.After(10 * time.Millisecond):
		}
	}
}
