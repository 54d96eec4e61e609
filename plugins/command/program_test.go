package command_test

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/foretune/foretune/plugins/command"
	"github.com/foretune/foretune/sdk"
	"github.com/foretune/foretune/searchspace"
)

// patience bounds every wait. It is generous, since no test is about speed.
const patience = time.Minute

// programs are what the tests run: this binary, with "program" and a name as its first arguments.
var programs = map[string]func(args []string){
	"reference": reference,
	"print": func(args []string) {
		for _, line := range args {
			fmt.Println(line)
		}
	},
	// Its arguments are pairs: a path, or "-" for standard output, and the text to append; "wait" and a file;
	// "sleep" and a time; or "ignore" and anything, which ignores the polite signal from then on.
	"write": func(args []string) {
		for pair := range slices.Chunk(args, 2) {
			switch path := os.ExpandEnv(pair[0]); path {
			case "-":
				fmt.Print(pair[1])
			case "ignore":
				signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, os.Interrupt)
			case "sleep":
				pause, _ := time.ParseDuration(pair[1])
				time.Sleep(pause)
			case "wait":
				for _, err := os.Stat(pair[1]); err != nil; _, err = os.Stat(pair[1]) {
					time.Sleep(5 * time.Millisecond)
				}
			default:
				_ = os.MkdirAll(filepath.Dir(path), 0o777)
				file, _ := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
				_, _ = file.WriteString(pair[1])
			}
		}
	},
	"fail": func([]string) {
		fmt.Println("loss=0.5")
		fmt.Fprintln(os.Stderr, "CUDA out of memory")
		syscall.Exit(3)
	},
	"env": func(names []string) {
		dir, _ := os.Getwd()
		fmt.Println(filepath.Base(dir))
		for _, name := range names {
			value, set := os.LookupEnv(name)
			fmt.Println(name, value, set)
		}
		fmt.Println("loss=1")
	},
	"cat": func(paths []string) {
		data, _ := os.ReadFile(paths[0])
		fmt.Printf("%s\nloss=0\n", data)
	},
	// It draws a bar with no newline, then saves a checkpoint when it is asked to end.
	"polite": func([]string) {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGTERM, os.Interrupt)
		fmt.Fprint(os.Stderr, "\repoch 1 loss=0.5\repoch 2 loss=0.4\r")
		<-signals
		_ = os.WriteFile(filepath.Join(os.Getenv("FORETUNE_TRIAL_DIR"), "checkpoint"), nil, 0o666)
		fmt.Println("epoch 3 loss=0.3")
	},
	// It ignores the polite signal, and so does its child, which reports its own pid as the loss.
	"stubborn": func(args []string) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, os.Interrupt)
		if len(args) == 0 {
			child := exec.Command(self(), "program", "stubborn", "child")
			child.Stdout = os.Stdout
			_ = child.Start()
		} else {
			fmt.Printf("loss=%d\n", os.Getpid())
		}
		time.Sleep(10 * patience)
	},
	"flood": func(args []string) {
		size, _ := strconv.Atoi(args[0])
		block := []byte(strings.Repeat(args[1], 64<<10/len(args[1])))
		for ; size > 0; size -= len(block) {
			_, _ = os.Stdout.Write(block)
		}
		fmt.Println("\nloss=0.5")
	},
}

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "program" {
		programs[os.Args[2]](os.Args[3:])
		syscall.Exit(0) // os.Exit would pause for the race detector
	}
	os.Exit(m.Run())
}

func self() string {
	path, _ := os.Executable()
	return path
}

func program(args ...string) []string { return append([]string{self(), "program"}, args...) }

// reference is the reference trainer of package sdktest, as a command.
func reference(args []string) {
	flags := flag.NewFlagSet("reference", flag.ExitOnError)
	task, text, set := flags.String("task", "", ""), flags.String("text", "", ""), flags.Bool("flag", false, "")
	rate, extra, count := flags.Float64("rate", 0, ""), flags.Float64("extra", -1, ""), flags.Int("count", 0, "")
	_ = flags.Parse(args)

	switch *task {
	case "echo":
		fmt.Printf("seen_count=%d seen_text=%d seen_flag=%d seen_extra=%v\n", *count, len(*text), map[bool]int{true: 1}[*set], *extra)
		fmt.Printf("seen_number=%s seen_seed=%s loss=%v\n", os.Getenv("FORETUNE_TRIAL"), os.Getenv("FORETUNE_TRIAL_SEED"), *rate)
	case "curve":
		for step := 1; step <= *count; step++ {
			fmt.Printf("step=%d loss=%v cost=%v\n", step, *rate/float64(step), float64(step)/2)
		}
	case "diverge":
		fmt.Println("loss:", map[bool]float64{false: math.NaN(), true: math.Inf(1)}[*set])
	case "fail":
		fmt.Fprintln(os.Stderr, "the model does not fit")
		syscall.Exit(1)
	case "crash":
		process, _ := os.FindProcess(os.Getpid())
		_ = process.Kill()
		time.Sleep(10 * patience)
	case "endless":
		for range time.Tick(10 * time.Millisecond) {
			fmt.Printf("loss=%v\n", *rate)
		}
	case "wait":
		fmt.Printf("loss=%v\nloss=%[1]v\n", *rate)
		time.Sleep(10 * patience)
	}
}

func newTrainer(t testing.TB, config command.Config) *command.Trainer {
	t.Helper()
	trainer, err := command.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return trainer
}

// A run is a trial with a record of its events.
type run struct {
	*sdk.Trial
	done chan struct{}
	loss float64
	err  error

	mu     sync.Mutex
	events []sdk.Event
	answer error // to each report
}

// newRun returns a trial with a folder, and with parameters given as JSON.
func newRun(t testing.TB, params string) *run {
	t.Helper()
	r := &run{Trial: &sdk.Trial{Number: 7, Seed: 42, Dir: t.TempDir()}, done: make(chan struct{})}
	if err := r.Params.UnmarshalJSON([]byte(params)); err != nil {
		t.Fatal(err)
	}
	r.Listener = r.listen
	return r
}

func (r *run) listen(event sdk.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, event)
	return r.answer
}

func (r *run) start(ctx context.Context, trainer sdk.Trainer) *run {
	go func() {
		defer close(r.done)
		r.loss, r.err = trainer.Train(ctx, r.Trial)
	}()
	return r
}

func (r *run) wait() *run {
	<-r.done
	return r
}

func (r *run) received(kind sdk.EventKind) (events []sdk.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range r.events {
		if event.Kind == kind {
			events = append(events, event)
		}
	}
	return events
}

func (r *run) await(t *testing.T, kind sdk.EventKind) sdk.Event {
	t.Helper()
	eventually(t, fmt.Sprintf("an event of kind %d", kind), func() bool { return len(r.received(kind)) > 0 })
	return r.received(kind)[0]
}

func (r *run) file(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(r.Dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", patience, what)
		}
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error is %v; want one with %s", err, part)
		}
	}
}

func newSpace(t testing.TB, names ...string) *searchspace.Space {
	t.Helper()
	var parameters []searchspace.Parameter
	for _, name := range names {
		parameters = append(parameters, searchspace.Float(name, 0, 1))
	}
	space, err := searchspace.New(parameters...)
	if err != nil {
		t.Fatal(err)
	}
	return space
}

// again returns a new run of the same trial.
func (r *run) again() *run {
	trial, next := *r.Trial, &run{done: make(chan struct{})}
	next.Trial, trial.Listener = &trial, next.listen
	return next
}

// curve returns the reports that stand, by step.
func (r *run) curve() map[int]float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	curve := map[int]float64{}
	for _, event := range r.events {
		switch event.Kind {
		case sdk.EventRetract:
			clear(curve)
		case sdk.EventReport:
			curve[event.Step] = event.Value
		}
	}
	return curve
}
