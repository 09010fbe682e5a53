package sandbox

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/tools/process"
)

// RestoreCaches puts back what commands have changed in the user's dependencies and
// in the settings beside a cache, and returns those files. A build would not notice
// such a change, and could pass because of it.
func (s *Sandbox) RestoreCaches(ctx context.Context) (restored []string, err error) {
	runner := process.Runner{Dir: "/", Sandbox: s}
	// It is a command's job, as an overlay must not be changed from below.
	put := func(path, content string, exists bool) {
		line := `PATH=/usr/bin:/bin; chmod u+w "${1%/*}" && rm -rf "$1"`
		if exists {
			line += ` && cat >"$1"`
		}
		if restored = append(restored, path); err == nil {
			if err = runner.Run(ctx, process.Command{Args: append(process.ShellArgs(line), "sh", path), Stdin: strings.NewReader(content)}); err != nil {
				err = fmt.Errorf("cannot put back %s: %w", path, err)
			}
		}
	}
	for _, y := range s.layers {
		for _, name := range y.settings {
			if content := y.cleaned(name); !y.hasCleanSettings(name) {
				put(filepath.Join(y.shown, name), content, content != "")
			}
		}
		for name, original := range y.editedPackages {
			put(filepath.Join(y.shown, name), string(original), true)
		}
	}
	return restored, err
}

func (y layer) hasCleanSettings(name string) bool {
	want := y.cleaned(name)
	info, err := os.Lstat(filepath.Join(y.own, name))
	if err != nil || info.Mode()&fs.ModeCharDevice != 0 { // which is a whiteout
		return want == ""
	}
	return want != "" && y.holds(name, want)
}

// holds reports whether the layer has a plain file with this content.
func (y layer) holds(name string, want string) bool {
	content, isPlain := readPlain(y.own, name, len(want))
	return isPlain && content == want
}

// readPlain reads a plain file in dir, where commands may have put anything. It
// stops just past limit.
func readPlain(dir, name string, limit int) (content string, ok bool) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", false
	}
	defer root.Close()
	file, _, err := fsutil.OpenRegular(root, name)
	if err != nil {
		return "", false
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	return string(data), err == nil
}

// editedPackages yields each file of the user's packages that differs in the layer,
// with the user's content.
func (y layer) editedPackages(yield func(name string, original []byte) bool) {
	if y.users == "" || y.packages == nil {
		return
	}
	inside := "" // the package being walked
	_ = fs.WalkDir(os.DirFS(y.own), ".", func(name string, entry fs.DirEntry, err error) error {
		switch users := filepath.Join(y.users, name); {
		case err != nil:
		case entry.IsDir() && !isFolder(users):
			return fs.SkipDir // it is new
		case inside == "" || !holds(inside, name):
			if entry.IsDir() && y.isPackage(name) {
				inside = name
			}
		case entry.IsDir() || entry.Name() == ".cargo-ok":
		default:
			if info, err := os.Lstat(users); err != nil || !info.Mode().IsRegular() {
				return nil
			}
			if original, err := os.ReadFile(users); err == nil && !y.holds(name, string(original)) && !yield(name, original) {
				return fs.SkipAll
			}
		}
		return nil
	})
}
