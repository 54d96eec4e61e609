package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// TestMain lets the test binary stand in for the program, and so for its plugin too.
func TestMain(m *testing.M) {
	if os.Getenv("MLTRAIN_MAIN") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func TestPluginAndInProcessAgree(t *testing.T) {
	run := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), os.Args[0], append(args, "-trials=3")...)
		cmd.Env = append(os.Environ(), "MLTRAIN_MAIN=1")
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
		return string(output)
	}
	plugin := run()
	if inProcess := run("-in-process"); plugin != inProcess {
		t.Errorf("through the plugin:\n%s\nin process:\n%s", plugin, inProcess)
	}
	summary := regexp.MustCompile(`(?s)Best configuration.* lr .*\nuntuned +0\.\d+ +9\d\.\d%\ntuned +\d\.\d+ +\d+\.\d%\n$`)
	if strings.Count(plugin, "/3  loss ") != 3 || !summary.MatchString(plugin) {
		t.Errorf("the output lacks its progress or its summary:\n%s", plugin)
	}
}
