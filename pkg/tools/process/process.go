// Package process is the one way to start a child: it withholds secrets,
// streams output, ends whatever the child leaves behind, and can confine it.
// Give a [Command] to [Runner.Run]. [Runner.Pin] guards a command's files against change.
//
// A child has no terminal. When its context ends it gets SIGTERM, and SIGKILL a quarter of a
// second later. Outside a sandbox, this much is killed with it:
//
//	         When Run returns                       If this process gets SIGKILL
//	Linux    every descendant, unless it became     the child alone
//	         another user or changed RLIMIT_LOCKS
//	macOS    the child's process group              nothing
//	Windows  the child's job object                 the same
//
// The package leaves the calling process as it is, unless main calls [TakeOver].
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"
)

// gracePeriod is the time between asking a child to stop and killing it.
const gracePeriod = 250 * time.Millisecond

// A Runner starts children. It is safe for concurrent use, and reads its fields
// and the environment once, at its first use.
type Runner struct {
	Dir     string   // the children's working folder; empty for ours
	PassEnv []string // variables to pass though they hold a secret
	Secrets []string // variables to withhold whatever they look like
	Sandbox Sandbox  // nil for none
	// Adapt, if set, returns the variables to pass in place of those that it is given.
	Adapt func(pairs []string) []string

	filterOnce sync.Once
	env        environment
	pinned     pinTable
}

// A Sandbox starts children in confinement. Package sandbox has one.
type Sandbox interface {
	// Start is given a command whose streams are files or nil.
	Start(*exec.Cmd) (Child, error)
}

// A Child is a command that has started.
type Child interface {
	// Wait returns its exit code. It is stopped if ctx ends.
	Wait(ctx context.Context) (code int, err error)
	// End kills what it left running, and reports whether there was any.
	End() bool
}

// A Command is one child to run.
type Command struct {
	Args []string
	Dir  string // if set, replaces the Runner's, to which it is relative
	// Stdin is empty if nil. Unless it is an *os.File, it must not block.
	Stdin io.Reader
	// Stdout and Stderr are discarded if nil. Each is written from a goroutine of
	// its own, and a slow one slows the child.
	Stdout, Stderr io.Writer
	// Combined sends the child's stderr to Stdout too, in the order written.
	Combined bool

	Env     []string // NAME=value pairs to add
	PassEnv []string // added to the Runner's
	FullEnv bool     // withhold nothing
	// Unconfined runs the user's own program outside the Runner's sandbox.
	Unconfined bool
	// Pins, if set, are checked first.
	Pins *Pins

	// Exited, if set, is told how the child ended. What the child left running then
	// lives on, and its output is read, until Exited returns.
	Exited func(error)
	// KilledLeftovers, if set, is called if the child left something running.
	KilledLeftovers func()
}

// An ExitError reports a child that ended with any code but 0. As in a shell, a
// signal counts as 128 plus its number.
type ExitError struct{ Code int }

func (e *ExitError) Error() string { return fmt.Sprintf("exit code %d", e.Code) }

// Run runs c until it exits or ctx ends, then kills its descendants and
// delivers the rest of its output. The error is ctx's, an *ExitError, one that
// wraps ErrChanged, or the reason that the child could not start or its output could not be written.
func (r *Runner) Run(ctx context.Context, c Command) error {
	if len(c.Args) == 0 {
		return errors.New("the command is empty; name a program")
	}
	if c.Pins != nil {
		if err := c.Pins.acquire(); err != nil {
			return err
		}
		defer c.Pins.release()
	}

	cmd := r.prepare(ctx, c)
	var streams streams
	err := streams.attach(cmd, c)
	if err == nil {
		err = r.supervise(ctx, cmd, c, streams.start)
	}
	streamErr := streams.finish()
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return cmp.Or(streamErr, err)
}

func (r *Runner) prepare(ctx context.Context, c Command) *exec.Cmd {
	r.filterOnce.Do(func() {
		r.env = filterEnvironment(r.Dir, r.PassEnv, r.Secrets)
		if r.Adapt != nil {
			r.env.passed = r.Adapt(r.env.passed)
		}
	})
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir = r.Dir
	cmd.Env = r.env.with(c)
	if c.Dir != "" {
		cmd.Dir, _ = filepath.Abs(resolve(r.Dir, c.Dir))
		cmd.Env = append(cmd.Env, "PWD="+cmd.Dir)
	}
	cmd.WaitDelay = gracePeriod
	detach(cmd)
	return cmd
}

// supervise returns once cmd and its descendants are gone.
func (r *Runner) supervise(ctx context.Context, cmd *exec.Cmd, c Command, started func()) error {
	// Linux signals the child when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	launch := startUnconfined
	if r.Sandbox != nil && !c.Unconfined {
		launch = r.Sandbox.Start
	}
	child, err := launch(cmd)
	if isNotExecutable(err) {
		err = fmt.Errorf("%w; check that it is installed and executable", cmp.Or(errors.Unwrap(err), err))
	}
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", cmd.Args[0], err)
	}
	started()
	code, err := child.Wait(ctx)
	if err == nil && code != 0 {
		err = &ExitError{Code: code}
	}
	if c.Exited != nil {
		c.Exited(err)
	}
	if child.End() && c.KilledLeftovers != nil {
		c.KilledLeftovers()
	}
	return err
}

func isNotExecutable(err error) bool {
	causes := []error{exec.ErrNotFound, fs.ErrNotExist, fs.ErrPermission, syscall.ENOEXEC}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

// unconfined is a Child that runs outside any sandbox.
type unconfined struct {
	cmd             *exec.Cmd
	killDescendants func() bool
}

func startUnconfined(cmd *exec.Cmd) (Child, error) {
	killDescendants, err := start(cmd)
	return unconfined{cmd, killDescendants}, err
}

func (u unconfined) Wait(context.Context) (int, error) {
	err := u.cmd.Wait() // which watches the context
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exitCode(exit.ProcessState), nil
	}
	return 0, err
}

func (u unconfined) End() bool { return u.killDescendants() }
