package instructions

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/secret"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
)

const (
	maxFileSize = 1 << 20
	cutNote     = "\n[the rest is cut]"
)

// resolve follows the links in name, and returns the path to it from bound, which
// they must not leave. Whoever wrote the repository chose where they lead.
func resolve(bound, name string) (string, error) {
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return "", err
	}
	if _, inside := fsutil.Below(bound, target); !inside {
		return "", errors.New("it leads out of its repository or skill; copy its target in")
	}
	inside, err := filepath.Rel(bound, target)
	if slashed := filepath.ToSlash(inside); secret.IsDotenv(slashed) || slices.Contains(strings.Split(strings.ToLower(slashed), "/"), ".git") {
		return "", errors.New("it leads to a file that may hold secrets; use another")
	}
	return inside, err
}

// readText returns the start of a file within bound as clean text, with w's secrets masked.
func readText(w *workspace.Workspace, bound, name string) (string, error) {
	inside, err := resolve(bound, name)
	if err != nil {
		return "", err
	}
	root, err := os.OpenRoot(bound)
	if err != nil {
		return "", err
	}
	defer root.Close()
	file, info, err := fsutil.OpenRegular(root, inside)
	if errors.Is(err, fsutil.ErrFolder) {
		return "", errors.New("it is a folder")
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	raw, err := io.ReadAll(transform.NewReader(io.LimitReader(file, maxFileSize), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return "", err
	}
	if slices.Contains(raw, 0) {
		return "", errors.New("it is not text; save it as UTF-8")
	}
	if info.Size() > maxFileSize {
		raw = append(raw, cutNote...)
	}
	return w.Secrets().Mask(strings.TrimSpace(clip.Valid(strings.ReplaceAll(string(raw), "\r\n", "\n")))), nil
}

// cut keeps at most size bytes of text, and says so.
func cut(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return clip.Whole(text[:size]) + cutNote
}
