package shell

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/shellscript"
	"agentctl/pkg/workspace"
)

// HeldOutCheck is Check for a line that may name files or folders outside the
// workspace, such as tests that the model must not see. It can read them, in a
// sandbox of its own, while the tool still cannot.
func (s *Shell) HeldOutCheck(
	line string, timeout time.Duration,
) func(ctx context.Context, answer string) (passed bool, detail string, err error) {
	return func(ctx context.Context, answer string) (bool, string, error) {
		check := CheckOptions{Line: line, Answer: answer, Timeout: timeout, HeldOut: true}
		result, err := s.RunCheck(ctx, workspace.FromContext(ctx), check)
		return result.Passed, result.Detail, err
	}
}

// widenedFor returns a Shell that can also read the paths that line names.
func (s *Shell) widenedFor(w *workspace.Workspace, line string) *Shell {
	if s.options.Unconfined {
		return s
	}
	type key struct {
		*Shell
		line string
	}
	wider, _ := workspace.Attach(w, key{s, line}, func() (*Shell, func() error, error) {
		closed := s.closedPaths(w, line)
		if closed == nil {
			return s, nil, nil
		}
		options := s.options
		options.AllowRead = slices.Concat(options.AllowRead, closed)
		return New(options), nil, nil
	})
	return cmp.Or(wider, s) // s reports why w cannot be used
}

// closedPaths returns the paths outside w that line names, and that s cannot read.
// Only absolute ones count, since no link of a model's can be on their way.
func (s *Shell) closedPaths(w *workspace.Workspace, line string) (closed []string) {
	parsed, _ := shellscript.Parse(line) // the shell will refuse it too
	for _, statement := range parsed.Statements {
		for _, word := range slices.Concat(statement.Command, statement.Inputs, statement.Assigned) {
			path := word.Expand(os.Getenv)
			if _, value, isOption := strings.Cut(path, "="); isOption && strings.HasPrefix(path, "-") {
				path = value
			}
			if !isFileOutside(path, w.Original().Dir()) {
				continue
			}
			if file, err := s.Open(w, path); err == nil {
				file.Close()
			} else if !errors.Is(err, fsutil.ErrFolder) {
				closed = append(closed, path)
			}
		}
	}
	return closed
}

// isFileOutside reports whether path is the absolute path of a plain file or a folder
// that neither lies in dir nor holds it.
func isFileOutside(path, dir string) bool {
	if !filepath.IsAbs(path) || holds(dir, path) || holds(path, dir) {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && (info.IsDir() || info.Mode().IsRegular())
}

func holds(dir, path string) bool {
	inside, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(inside)
}
