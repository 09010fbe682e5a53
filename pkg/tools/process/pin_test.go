//go:build unix

package process_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"agentctl/pkg/tools/process"
)

func TestChangedFileIsNotRun(t *testing.T) {
	for _, test := range []struct {
		args    []string
		changed string
	}{
		{[]string{"./hook"}, "hook"},
		{[]string{"sh", "hook"}, "hook"},
		{[]string{"true", "--config=absent.yaml"}, "absent.yaml"},
		{[]string{"true", "large"}, "large"},
		{[]string{"true"}, "bin/true"},
		{[]string{"env", "bash", "-ec", "true && ./hook"}, "hook"},
		{process.ShellArgs(`true|"./ho"'ok';true`), "hook"},
		{process.ShellArgs(`echo "$(. ./hook)"`), "hook"},
		{process.ShellArgs(`sh <hook`), "hook"},
		{process.ShellArgs(`"$PWD/hook"`), "hook"},
		{process.ShellArgs(`~/hook`), "hook"},
		{process.ShellArgs(`script=./hook; $script`), "hook"},
		{process.ShellArgs(`cd bin && test ! -e absent`), "bin/absent"},
		{process.ShellArgs(`sh ho*k`), "hook"},
		{process.ShellArgs(`test ! -e a\ b`), "a b"},
	} {
		t.Run(strings.Join(test.args, " "), func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("HOME", dir)
			t.Setenv("PATH", dir+"/bin:/usr/bin:/bin")
			write(t, dir+"/hook", "#!/bin/sh\n", 0o755)
			write(t, dir+"/bin/other", "", 0o644)
			write(t, dir+"/large", strings.Repeat("x", 1<<20), 0o644)
			runner := &process.Runner{Dir: dir}
			command := process.Command{Args: test.args, Pins: runner.Pin(test.args)}
			if err := runner.Run(t.Context(), command); err != nil {
				t.Fatal(err)
			}
			write(t, filepath.Join(dir, test.changed), "#!/bin/sh\ntouch ran\n", 0o755)
			for range 2 {
				if err := runner.Run(t.Context(), command); !errors.Is(err, process.ErrChanged) || !strings.Contains(err.Error(), test.changed) {
					t.Errorf("got %v", err)
				}
			}
			if _, err := os.Stat(dir + "/ran"); err == nil {
				t.Error("the changed file ran")
			}
		})
	}
}

func TestScriptChangedWhileItRunsIsNotRunAgain(t *testing.T) {
	runner := &process.Runner{Dir: t.TempDir()}
	write(t, runner.Dir+"/hook", "echo '#' >>hook\n", 0o644)
	args := process.ShellArgs("sh -e hook")
	command := process.Command{Args: args, Pins: runner.Pin(args)}
	if first, second := runner.Run(t.Context(), command), runner.Run(t.Context(), command); first != nil || !errors.Is(second, process.ErrChanged) {
		t.Errorf("got %v, then %v", first, second)
	}
}

func TestCommandsMayWriteTheirOwnLogs(t *testing.T) {
	runner := &process.Runner{Dir: t.TempDir()}
	var commands []process.Command
	for _, line := range []string{"echo a >>log", "echo b | tee -a log", "echo c | tee -a log /dev/stderr"} {
		args := process.ShellArgs(line)
		commands = append(commands, process.Command{Args: args, Pins: runner.Pin(args)})
	}
	run := func(command process.Command) {
		if err := runner.Run(t.Context(), command); err != nil {
			t.Error(err)
		}
	}
	var running sync.WaitGroup
	for _, command := range commands {
		run(command)
	}
	for _, command := range append(commands, commands...) {
		running.Go(func() { run(command) })
	}
	running.Wait()
}

func TestRedirectDoesNotHideAChange(t *testing.T) {
	runner := &process.Runner{Dir: t.TempDir()}
	reader, writer := []string{"cat", "data"}, process.ShellArgs("echo >>data")
	readerPins, writerPins := runner.Pin(reader), runner.Pin(writer)
	write(t, runner.Dir+"/data", "changed", 0o644)
	if err := runner.Run(t.Context(), process.Command{Args: writer, Pins: writerPins}); err != nil {
		t.Error(err)
	}
	if err := runner.Run(t.Context(), process.Command{Args: reader, Pins: readerPins}); !errors.Is(err, process.ErrChanged) {
		t.Errorf("got %v", err)
	}
}
