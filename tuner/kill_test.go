//go:build unix

package tuner

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestMain makes the test binary, on request, a study that a test can kill or starve of disk.
func TestMain(m *testing.M) {
	dir := os.Getenv("TUNER_TEST_DIR")
	if dir == "" {
		os.Exit(m.Run())
	}
	if room, err := strconv.ParseUint(os.Getenv("TUNER_TEST_ROOM"), 10, 64); err == nil {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: room}); err != nil {
			panic(err)
		}
	}
	config := victim(dir, 1e6)
	config.Progress = func(e Event) {
		if e.Kind != TrialReported {
			fmt.Println(e.Trial.Number, e.Trial.ID, e.Trial.State, e.Trial.Loss)
		}
	}
	fmt.Println("opening")
	s, err := Open(line, config)
	if err == nil {
		_, err = s.follow(stopMost).Run(context.Background(), curves)
	}
	fmt.Fprintln(os.Stderr, err)
	syscall.Exit(1)
}

func victim(dir string, budget int) Config {
	config := trials(budget)
	config.Steps, config.Dir = 4, dir
	return config
}

func victimCommand(dir string, env ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(append(os.Environ(), env...), "TUNER_TEST_DIR="+dir)
	return cmd
}

// survives checks that a study holds all that it ever announced, and goes on as if nothing had happened.
func survives(t *testing.T, dir string, announced []string) {
	t.Helper()
	result := read(t, dir)
	equal(t, "that it is live", result.Live, false)
	known := map[string]int{}
	for _, trial := range result.Trials {
		known[fmt.Sprint(trial.Number, " ", trial.ID, " running")] = 0
		known[fmt.Sprint(trial.Number, " ", trial.ID, " ", trial.State, " ", trial.Loss)] = 0
		for _, r := range trial.Reports {
			if r.Step <= trial.StoppedAt {
				known[fmt.Sprint(trial.Number, " ", trial.ID, " stopped ", r.Loss)] = 0
			}
		}
	}
	for _, text := range announced {
		if started, _, found := strings.Cut(text, " running"); found {
			text = started + " running"
		}
		if times, found := known[text]; text != "opening" && (!found || times > 0) {
			t.Fatalf("%q was announced, but is lost or came twice", text)
		}
		if text != "opening" && !strings.HasSuffix(text, "running") {
			known[text]++
		}
	}

	var stories [2]string
	for i, dir := range []string{dir, ""} {
		final, err := open(t, line, victim(dir, int(result.Spent.Trials)+20)).follow(stopMost).Run(t.Context(), curves)
		must(t, err)
		stories[i] = story(final)
	}
	equal(t, "that it equals an uninterrupted study", stories[0] == stories[1], true)
}

func TestTwoHundredKillsLoseNothing(t *testing.T) {
	dir, rng := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	var announced []string
	for range 200 {
		cmd := victimCommand(dir)
		cmd.Stderr = os.Stderr
		out, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		lines := bufio.NewScanner(out)
		for n := 1 + rng.IntN(3); n > 0 && lines.Scan(); n-- { // as it opens, as a trial starts, or as one ends
			announced = append(announced, lines.Text())
		}
		time.Sleep(time.Duration(rng.IntN(1000)) * time.Microsecond)
		must(t, cmd.Process.Kill())
		for lines.Scan() {
			announced = append(announced, lines.Text())
		}
		fails(t, cmd.Wait(), nil, "killed")
	}
	survives(t, dir, announced)
}

// The kernel's limit on a file's size cuts a write short and then refuses, as a full disk does.
func TestAFullDiskEndsTheRunAndLosesNothing(t *testing.T) {
	dir := t.TempDir()
	var announced []string
	for room := 10; room < 15_000; room += 601 {
		cmd := victimCommand(dir, fmt.Sprint("TUNER_TEST_ROOM=", room))
		var stderr strings.Builder
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		fails(t, err, nil, "exit status 1")
		says(t, stderr.String(), "cannot write the journal", "file too large")
		announced = append(announced, strings.Split(strings.TrimSpace(string(out)), "\n")...)
	}
	survives(t, dir, announced)
}
