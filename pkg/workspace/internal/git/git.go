// Package git finds repositories, and runs git on them in a way that starts no
// program of theirs.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// ErrMissing is what a Program returns if git is not installed.
var ErrMissing = errors.New("git is not installed")

// A Program is the path of git, or "" if there is none.
type Program string

// Find returns the first git on the PATH that is not in the folder untrusted.
func Find(untrusted string) Program {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		program, err := exec.LookPath(filepath.Join(dir, "git"))
		if err != nil || !filepath.IsAbs(program) {
			continue
		}
		folder, _ := filepath.EvalSymlinks(dir)
		if inside, err := filepath.Rel(untrusted, folder); err != nil || !filepath.IsLocal(inside) {
			return Program(program)
		}
	}
	return ""
}

// A Command is where and how git runs.
type Command struct {
	Program
	GitDir string // may be empty
	// Index and Objects are set if they are not the repository's own.
	Index, Objects string
	// Pristine leaves out the user's and the system's settings.
	Pristine bool
	Stdin    io.Reader
}

// In returns the Command for a repository.
func (p Program) In(gitDir string) Command { return Command{Program: p, GitDir: gitDir} }

// Run returns what git printed.
func (c Command) Run(ctx context.Context, args ...string) (string, error) {
	if c.Program == "" {
		return "", ErrMissing
	}
	inert := []string{"-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.attributesFile=" + os.DevNull,
		"-c", "protocol.version=2"} // which can fetch a commit by its id
	cmd := exec.CommandContext(ctx, string(c.Program), append(inert, args...)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { // a hook of git's sets GIT_INDEX_FILE, for one
		return strings.HasPrefix(variable, "GIT_") && (c.Pristine || !strings.HasPrefix(variable, "GIT_CONFIG"))
	})
	cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_ALLOW_PROTOCOL=file", "LC_ALL=C")
	if c.Pristine {
		cmd.Env = append(cmd.Env, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
	}
	if cmd.Dir = os.TempDir(); c.GitDir != "" {
		cmd.Dir, cmd.Env = c.GitDir, append(cmd.Env, "GIT_DIR="+c.GitDir, "GIT_WORK_TREE="+c.GitDir)
	}
	if c.Index != "" {
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+c.Index)
	}
	if c.Objects != "" {
		cmd.Env = append(cmd.Env, "GIT_OBJECT_DIRECTORY="+c.Objects)
	}
	var printed, complaint bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, &printed, &complaint
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("git %s: %w: %.300s", args[0], err, strings.TrimSpace(complaint.String()))
	}
	return printed.String(), nil
}

// Line is Run for a command that prints one line. A failure gives "".
func (c Command) Line(ctx context.Context, args ...string) string {
	printed, _ := c.Run(ctx, args...)
	return strings.TrimSuffix(printed, "\n")
}
