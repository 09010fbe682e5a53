//go:build live && linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const slurmNodes = 4

// The nodes share one machine, so each claims one CPU and none is confined.
// cred_expire is also how long a requeued job waits.
const slurmConfig = `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$DIR/munge.socket,cred_expire=5
PluginDir=$PLUGINS
PlugStackConfig=/dev/null
MailProg=/bin/true
StateSaveLocation=$DIR/state
SlurmctldPidFile=$DIR/slurmctld.pid
SlurmdPidFile=$DIR/%n.pid
SlurmdSpoolDir=$DIR/%n
SlurmdParameters=config_overrides
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SchedulerParameters=sched_interval=1,batch_sched_delay=0
NodeName=node[1-$NODES] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[7001-700$NODES] CPUs=1
PartitionName=all Nodes=ALL Default=YES
`

type slurm struct {
	programs string
	env      []string
	array    string // the id of the last one
}

func startSlurm(t *testing.T, programs string) cluster {
	check(t, syscall.Sethostname([]byte("localhost")))
	// Slurm's resolver finds no address at all while 127.0.0.1 is the only one.
	mustRun(t, exec.Command("ip", "address", "add", "127.0.0.2/8", "dev", "lo"))

	dir, root := t.TempDir(), filepath.Join(programs, "slurm")
	plugins, _ := filepath.Glob(root + "/usr/lib/*/slurm-wlm")
	if len(plugins) != 1 {
		t.Fatalf("%s has the plugin folders %q", root, plugins)
	}
	config := strings.NewReplacer("$DIR", dir, "$PLUGINS", plugins[0], "$NODES", fmt.Sprint(slurmNodes)).Replace(slurmConfig)
	check(t, os.WriteFile(dir+"/slurm.conf", []byte(config), 0o600))
	s := &slurm{programs: root + "/usr", env: []string{
		"SLURM_CONF=" + dir + "/slurm.conf",
		"PATH=" + root + "/usr/bin:" + os.Getenv("PATH"),
		"LD_LIBRARY_PATH=" + plugins[0] + ":" + filepath.Dir(plugins[0]),
	}}

	mustRun(t, s.command("sbin/mungekey", "--keyfile="+dir+"/munge.key"))
	startDaemon(t, s.command("sbin/munged", "--foreground", "--force", "--key-file="+dir+"/munge.key",
		"--socket="+dir+"/munge.socket", "--pid-file="+dir+"/munge.pid", "--seed-file="+dir+"/munge.seed"))
	waitUntil(t, "MUNGE answers", func() bool {
		return s.command("bin/munge", "--no-input", "--socket="+dir+"/munge.socket").Run() == nil
	})
	startDaemon(t, s.command("sbin/slurmctld-wlm", "-D"))
	for node := range slurmNodes {
		startDaemon(t, s.command("sbin/slurmd-wlm", "-D", "-N", fmt.Sprint("node", node+1), "-d", s.programs+"/sbin/slurmstepd-wlm"))
	}
	waitUntil(t, "the nodes are idle", func() bool {
		states, _ := s.command("bin/sinfo", "--noheader", "--Node", "--format=%T").Output()
		return strings.Count(string(states), "idle\n") == slurmNodes
	})
	return s
}

func (s *slurm) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.programs, program), args...)
	cmd.Env = s.env
	return cmd
}

func (s *slurm) submit(t *testing.T, dir string, env []string, shards, budget int) {
	script, err := filepath.Abs("../../examples/slurm-array.sh")
	check(t, err)
	args := []string{"--parsable"}
	if shards != exampleShards {
		args = append(args, fmt.Sprintf("--array=0-%d", shards-1))
	}
	args = append(args, script, "--budget", fmt.Sprint(budget), "--template", exampleTemplate, "tickets.csv")
	cmd := s.command("bin/sbatch", args...)
	cmd.Dir, cmd.Env = dir, slices.Concat(s.env, env)
	s.array = strings.TrimSpace(mustRun(t, cmd))
}

func (s *slurm) evict(t *testing.T, shard int) {
	mustRun(t, s.command("bin/scontrol", "requeue", fmt.Sprintf("%s_%d", s.array, shard)))
}

func (s *slurm) outcomes(t *testing.T) map[int]shardOutcome {
	list := s.command("bin/squeue", "--noheader", "--array", "--states=all", "--jobs="+s.array, "--Format=ArrayTaskID,State,RestartCnt,exit_code")
	outcomes := map[int]shardOutcome{}
	for line := range strings.Lines(mustRun(t, list)) {
		var shard, restarts int
		var state string
		var status syscall.WaitStatus
		_, err := fmt.Sscan(line, &shard, &state, &restarts, &status)
		check(t, err)
		if state != "COMPLETED" && state != "FAILED" {
			return nil
		}
		outcomes[shard] = shardOutcome{tries: restarts + 1, lastExit: status.ExitStatus()}
	}
	return outcomes
}
