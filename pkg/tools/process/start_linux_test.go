package process_test

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"agentctl/pkg/tools/process"
)

// Each line leaves behind a process that holds a lock on the file "held".
var leftBehind = map[string]string{
	"background":          "sleep 600 &",
	"new session":         "setsid sh -c 'touch up; exec sleep 600' & until [ -e up ]; do sleep 0.01; done;",
	"daemon with a child": `(env -i setsid sh -c 'setsid sleep 600 & touch up; wait' >/dev/null 2>&1 &); until [ -e up ]; do sleep 0.01; done;`,
}

const holdLock = "rm -f up; exec 9>held; flock 9; "

// lock fails if a process holds "held" in dir, unless how lets it wait.
func lock(dir string, how int) error {
	file, err := os.Open(dir + "/held")
	if err != nil {
		return err
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|how)
}

func TestNothingOutlivesACall(t *testing.T) {
	runner := &process.Runner{Dir: t.TempDir()}
	for name, line := range leftBehind {
		mustSh(t, runner, holdLock+line)
		if err := lock(runner.Dir, syscall.LOCK_NB); err != nil {
			t.Fatalf("%s outlived its call: %v", name, err)
		}

		ctx, cancel := context.WithCancel(t.Context())
		err := runner.Run(ctx, process.Command{
			Args:   process.ShellArgs(holdLock + line + " echo ready; sleep 600"),
			Stdout: writerFunc(func(p []byte) (int, error) { cancel(); return len(p), nil }),
		})
		if lockErr := lock(runner.Dir, syscall.LOCK_NB); err == nil || lockErr != nil {
			t.Fatalf("%s outlived a cancelled call: %v, %v", name, err, lockErr)
		}
	}
}

func TestACallEndsOnlyItsOwnProcesses(t *testing.T) {
	runner := &process.Runner{Dir: t.TempDir()}
	err := runner.Run(t.Context(), process.Command{
		Args: process.ShellArgs(holdLock + leftBehind["daemon with a child"] + " exec 9>&-; echo ready; until [ -e over ]; do sleep 0.01; done"),
		Stdout: writerFunc(func(p []byte) (int, error) {
			if _, err := sh(t, runner, "sleep 600 &"); err != nil || lock(runner.Dir, syscall.LOCK_NB) == nil {
				t.Errorf("another call's end killed the daemon (%v)", err)
			}
			return len(p), os.WriteFile(runner.Dir+"/over", nil, 0o644)
		}),
	})
	if err != nil {
		t.Error(err)
	}
}

func TestExitedDaemonVanishesDuringTheCall(t *testing.T) {
	mustSh(t, new(process.Runner), `pid=$(sleep 0.1 >/dev/null & echo $!); while kill -0 $pid; do sleep 0.05; done`)
}

func TestOrphansOfOtherPackagesAreReaped(t *testing.T) {
	mustSh(t, new(process.Runner), ":")
	unwaited := exec.Command("sh", "-c", "exit 3")
	if err := unwaited.Start(); err != nil {
		t.Fatal(err)
	}
	orphan, err := exec.Command("sh", "-c", "sleep 0.1 >/dev/null 2>&1 & printf $!").Output()
	for err == nil { // this hangs if it stays a zombie
		time.Sleep(20 * time.Millisecond)
		_, err = os.Stat("/proc/" + string(orphan))
	}
	if err := unwaited.Wait(); unwaited.ProcessState.ExitCode() != 3 {
		t.Errorf("another package's child was reaped for it: %v", err)
	}
}

func TestWithoutTakeOver(t *testing.T) {
	if os.Getenv("TEST_ROLE") != "guest" {
		guest := exec.Command(self, "-test.run=^TestWithoutTakeOver$", "-test.timeout=1m")
		guest.Env = append(os.Environ(), "TEST_ROLE=guest")
		if output, err := guest.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
		return
	}
	runner := &process.Runner{Dir: t.TempDir()}
	const awaitMark = "while grep -q 'locks *unlimited' /proc/$$/limits; do :; done; "
	for _, line := range leftBehind {
		mustSh(t, runner, awaitMark+holdLock+line)
		if err := lock(runner.Dir, 0); err != nil { // this hangs if it survives
			t.Fatal(err)
		}
	}
	var adopts int32
	_, _, _ = unix.Syscall(unix.SYS_PRCTL, unix.PR_GET_CHILD_SUBREAPER, uintptr(unsafe.Pointer(&adopts)), 0)
	dumpable, _ := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0)
	environ, _ := os.ReadFile("/proc/self/environ")
	if visible := strings.Contains(string(environ), "TEST_ROLE"); adopts != 0 || dumpable != 1 || !visible {
		t.Errorf("the process was changed: adopts %d, dumpable %d, variables visible %v", adopts, dumpable, visible)
	}
}

// self is this program, even for a user who cannot reach its folder.
const self = "/proc/self/exe"

// This hangs if the child survives.
func TestChildDiesWithAKilledParent(t *testing.T) {
	parent := exec.Command(self, holdLock+"echo ready; exec sleep 600")
	parent.Dir, parent.Env = t.TempDir(), append(os.Environ(), "TEST_ROLE=parent", "TMPDIR="+t.TempDir())
	output, err := parent.StdoutPipe()
	if err == nil {
		err = parent.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	if said, _ := bufio.NewReader(output).ReadString('\n'); said != "ready\n" {
		t.Errorf("got %q", said)
	}
	_ = parent.Process.Kill()
	_ = parent.Wait()
	if err := lock(parent.Dir, 0); err != nil {
		t.Error(err)
	}
}

func TestParentsEnvironmentIsHidden(t *testing.T) {
	parent := exec.Command(self, "cat /proc/$PPID/environ /proc/$PPID/task/*/environ; env")
	parent.Env = []string{"TEST_ROLE=parent", "PATH=/usr/bin:/bin", "SOME_TOKEN=hunter2"}
	output, err := parent.Output()
	if err != nil || strings.Contains(string(output), "hunter2") || !strings.Contains(string(output), "PATH=") {
		t.Errorf("got %q, %v", output, err)
	}
}
