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
	inside, isInside := fsutil.Below(bound, target)
	if !isInside {
		return "", errors.New("it leads out of its repository or skill; copy its target in")
	}
	isInGit := slices.Contains(strings.Split(strings.ToLower(inside), "/"), ".git")
	if isInGit || secret.IsDotenv(inside) {
		return "", errors.New("it leads to a file that may hold secrets; use another")
	}
	return inside, nil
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
	text := clip.Valid(strings.ReplaceAll(string(raw), "\r\n", "\n"))
	return w.Secrets().Mask(strings.TrimSpace(text)), nil
}

// cut keeps at most size bytes of text, and says so.
func cut(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return clip.Whole(text[:size]) + cutNote
}
