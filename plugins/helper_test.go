package plugins_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-plugin"

	"github.com/foretune/foretune/plugins"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/sdk/sdktest"
)

const patience = time.Minute

// TestMain lets this binary play other programs: `BINARY play ROLE`.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "play" {
		os.Setenv("GORACE", "atexit_sleep_ms=0") // or each plugin would take a second to exit
		m.Run()
		return
	}
	switch os.Args[2] {
	case "reference":
		plugins.Serve(sdktest.Reference())
	case "square":
		ExampleServe()
	case "noisy":
		fmt.Print(strings.Repeat("#", 1<<20), "\nloading|data|from|disk\nno newline")
		plugins.Serve(sdk.Func(perform))
	case "tasks":
		if _, err := os.Stat("broken"); err == nil {
			fmt.Println("the data is gone")
			os.Exit(4)
		}
		plugins.Serve(sdk.Func(perform))
		fmt.Println("served")
	case "other version":
		plugin.Serve(&plugin.ServeConfig{
			HandshakeConfig: plugin.HandshakeConfig{ProtocolVersion: 2, MagicCookieKey: "FORETUNE_PLUGIN", MagicCookieValue: "trainer"},
			Plugins:         plugin.PluginSet{}, GRPCServer: plugin.DefaultGRPCServer,
		})
	case "wrong address":
		fmt.Printf("1|1|unix|%s|grpc\n", filepath.Join(os.Getenv(plugin.EnvUnixSocketDir), "nothing"))
		time.Sleep(time.Hour)
	case "command":
		fmt.Println("loss=0.5")
	case "sleeper":
		fmt.Println("loading")
		time.Sleep(time.Hour)
	case "host":
		trainer, err := plugins.Launch(context.Background(), plugins.Config{Command: play("tasks"), Output: os.Stdout})
		must(err)
		_, err = trainer.Train(context.Background(), task("spawn", ""))
		must(err)
		time.Sleep(time.Hour)
	}
}

func play(role string) []string {
	self, err := os.Executable()
	must(err)
	return []string{self, "play", role}
}

var startTime = time.Unix(1_700_000_000, 123)

func perform(ctx context.Context, trial *sdk.Trial, p struct{ Task, Text string }) (float64, error) {
	switch p.Task {
	case "env":
		return strconv.ParseFloat(os.Getenv(p.Text), 64)
	case "print":
		for range 500 {
			fmt.Println("out", p.Text)
			fmt.Fprintln(os.Stderr, "err", p.Text)
		}
	case "flood": // with no newline
		megabytes, _ := strconv.Atoi(p.Text)
		for chunk := bytes.Repeat([]byte("#"), 1<<20); megabytes > 0; megabytes-- {
			os.Stdout.Write(chunk)
		}
	case "length":
		return float64(len(p.Text)), nil
	case "fields":
		fmt.Print(trial.Number, " ", trial.ID, " ", trial.Slot, " ", trial.Seed, " ", trial.Steps, " ", trial.StoppedAt, " ", trial.Dir)
	case "events":
		trial.Queued()
		trial.Started(startTime)
		trial.SetMetric("size\xff", math.Inf(-1))
		trial.SetCost(0)
		return 0, trial.Report(3, 0.5)
	case "fail":
		fmt.Println("about to fail")
		return 0, errors.New("bad \xff batch")
	case "panic":
		panic("index out of range")
	case "exit":
		fmt.Println("last words")
		os.Exit(3)
	case "cause":
		_ = trial.Report(1, float64(os.Getpid()))
		<-ctx.Done()
		cause := context.Cause(ctx)
		fmt.Print(errors.Is(cause, sdk.ErrStopped), errors.Is(cause, sdk.ErrTimeLimit), errors.Is(cause, sdk.ErrInterrupted), " ", cause)
		return 0, ctx.Err()
	case "fail to stop":
		_ = trial.Report(1, float64(os.Getpid()))
		return 0, errors.New("cannot save")
	case "ignore":
		_ = trial.Report(1, float64(os.Getpid()))
		time.Sleep(time.Hour)
	case "spawn": // as a data loader does, the child holds the plugin's output
		command := play("sleeper")
		child := exec.Command(command[0], command[1:]...)
		child.Stderr = os.Stderr
		must(child.Start())
		fmt.Println(os.Getpid(), child.Process.Pid, os.Getenv(plugin.EnvUnixSocketDir))
	}
	return float64(os.Getpid()), nil
}

func launch(tb testing.TB, role string, config plugins.Config) *plugins.Trainer {
	tb.Helper()
	config.Command = play(role)
	ctx, cancel := context.WithCancel(tb.Context())
	defer cancel() // which must not end the plugin
	trainer, err := plugins.Launch(ctx, config)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { trainer.Close() })
	return trainer
}

func task(name, text string) *sdk.Trial {
	trial := &sdk.Trial{}
	must(trial.Params.UnmarshalJSON(fmt.Appendf(nil, `{"task": %q, "text": %q}`, name, text)))
	return trial
}

func train(tb testing.TB, trainer sdk.Trainer, trial *sdk.Trial) float64 {
	tb.Helper()
	loss, err := trainer.Train(tb.Context(), trial)
	if err != nil {
		tb.Fatal(err)
	}
	return loss
}

func logOf(trial *sdk.Trial) string {
	data, err := os.ReadFile(filepath.Join(trial.Dir, "output.log"))
	must(err)
	return string(data)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error is %v; want it to hold %q", err, part)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
