//go:build integration && linux

package command_test

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/foretune/foretune/internal/process"
)

// One node that takes one job at a time, with two processors for its steps, on loopback, with a key of its own.
const slurmConf = `ClusterName=test
SlurmctldHost=%[1]s(127.0.0.1)
SlurmctldPort=%[2]d
SlurmdPort=%[3]d
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=%[4]s
SlurmdUser=%[4]s
AuthInfo=socket=%[5]s/munge.socket
StateSaveLocation=%[5]s
SlurmdSpoolDir=%[5]s
SlurmctldPidFile=%[5]s/slurmctld.pid
SlurmdPidFile=%[5]s/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1
SlurmdParameters=config_overrides
NodeName=node NodeHostname=%[1]s NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=node OverSubscribe=EXCLUSIVE Default=YES State=UP
`

// startSlurm starts a real Slurm for the length of a test, and points Slurm's commands at it.
func startSlurm(t *testing.T) {
	dir, err := os.MkdirTemp("", "slurm") // a test's own folder has too long a name for sockets
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	host, err := os.Hostname()
	check(t, err)
	host, _, _ = strings.Cut(host, ".")
	me, err := user.Current()
	check(t, err)

	conf := filepath.Join(dir, "slurm.conf")
	check(t, os.WriteFile(conf, fmt.Appendf(nil, slurmConf, host, freePort(t), freePort(t), me.Username, dir), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "key"), []byte(rand.Text()+rand.Text()), 0o600))
	t.Setenv("SLURM_CONF", conf)
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin")

	var log process.Log
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(log.Tail())
		}
	})
	start := func(args ...string) {
		daemon, err := process.Start(process.Config{Command: args, Dir: dir, Stdout: &log, Stderr: &log})
		check(t, err)
		t.Cleanup(func() {
			daemon.Kill()
			_ = daemon.Wait()
		})
	}
	// The flag --force lets the socket lie in a folder that only this user can enter.
	start("munged", "--foreground", "--force", "--key-file=key", "--socket=munge.socket", "--pid-file=munge.pid", "--seed-file=seed")
	eventually(t, "munged", func() bool {
		_, err := os.Stat(filepath.Join(dir, "munge.socket"))
		return err == nil
	})
	start("slurmctld", "-D")
	start("slurmd", "-D", "-N", "node")
	eventually(t, "an idle node", func() bool {
		state, _ := exec.Command("sinfo", "--noheader", "--format=%T").Output()
		return string(state) == "idle\n"
	})
}

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// jobs returns one field of each job in the queue, oldest first.
func jobs(t *testing.T, field string) string {
	output, err := exec.Command("squeue", "--noheader", "--sort=i", "--format="+field).Output()
	check(t, err)
	return strings.Join(strings.Fields(string(output)), " ")
}

func awaitJobs(t *testing.T, states string) {
	t.Helper()
	eventually(t, fmt.Sprintf("the queue to be %q", states), func() bool { return jobs(t, "%T") == states })
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
