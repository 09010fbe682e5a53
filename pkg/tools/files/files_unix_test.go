//go:build unix

package files_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools"
)

func TestWriteReplacesTheFileWholeAndKeepsModeAndLink(t *testing.T) {
	dir := tooltest.Tree{"run.sh": "old", "link": "-> run.sh", "locked": ""}.Create(t, t.TempDir())
	script := filepath.Join(dir, "run.sh")
	tooltest.Must(t, os.Chmod(script, 0o772))
	tooltest.Must(t, os.Chmod(filepath.Join(dir, "locked"), 0o444))
	reader, err := os.Open(script)
	tooltest.Must(t, err)
	defer reader.Close()

	set := fileTools(t, dir, tools.Policy{})
	tooltest.ExpectText(t, tooltest.Call(t, set, "write_file", "path", "link", "content", "new", "overwrite", true), "replaced link")
	tooltest.ExpectFile(t, dir, "run.sh", "new")
	if seen, _ := io.ReadAll(reader); string(seen) != "old" {
		t.Errorf("an open reader saw %q", seen)
	}
	if info, err := os.Stat(script); err != nil || info.Mode() != 0o772 {
		t.Errorf("Stat = %v, %v", info, err)
	}
	tooltest.Expect(t, tooltest.Call(t, set, "write_file", "path", "locked", "content", "x"), tools.CodeFailed, "read-only")
	tooltest.Expect(t, tooltest.Call(t, set, "write_file", "path", ".", "content", "x"), tools.CodeFailed, "folder")
	tooltest.ExpectText(t, tooltest.Call(t, set, "write_file", "path", "a/b/c", "content", ""), "created a/b/c")
	tooltest.ExpectText(t, tooltest.Call(t, set, "list_files"), "link\nlocked\nrun.sh\na/b/c\n")
}

func TestPipesNeverBlock(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"pipe", ".gitignore"} {
		tooltest.Must(t, syscall.Mkfifo(filepath.Join(dir, name), 0o666))
	}
	set := fileTools(t, dir, tools.Policy{})
	tooltest.Expect(t, tooltest.Call(t, set, "read_file", "path", "pipe"), tools.CodeFailed, "not a file")
	tooltest.Expect(t, tooltest.Call(t, set, "read_file", "path", "pipe/x"), tools.CodeFailed, "not a directory")
	tooltest.Expect(t, tooltest.Call(t, set, "write_file", "path", "pipe", "content", "x"), tools.CodeFailed, "not a file")
	tooltest.Expect(t, tooltest.Call(t, set, "edit_file", "path", "pipe", "old", "a", "new", "b"), tools.CodeFailed, "not a file")
	tooltest.Expect(t, tooltest.Call(t, set, "search_files", "pattern", "x"), "", "no lines match")
}

func TestChangeOfAHardLinkIsReported(t *testing.T) {
	dir := tooltest.Tree{"f": "one"}.Create(t, t.TempDir())
	tooltest.Must(t, os.Link(filepath.Join(dir, "f"), filepath.Join(dir, "store")))
	set := fileTools(t, dir, tools.Policy{})
	tooltest.Expect(t, tooltest.Call(t, set, "edit_file", "path", "f", "old", "one", "new", "two"), "", "hard link")
	tooltest.ExpectFile(t, dir, "store", "one")
}

// Each has a workspace of its own, as another process would.
func TestRivalEditorsLoseNothing(t *testing.T) {
	const edits = 30
	var text string
	for i := range 2 * edits {
		text += fmt.Sprintf("<%d>\n", i)
	}
	dir := tooltest.Tree{"sub/f": text}.Create(t, t.TempDir())
	var rivals sync.WaitGroup
	for first, name := range []string{"sub/f", "f"} {
		set := fileTools(t, strings.TrimSuffix(filepath.Join(dir, "sub/f"), name), tools.Policy{})
		rivals.Go(func() {
			for i := first; i < 2*edits; i += 2 {
				tooltest.Expect(t, tooltest.Call(t, set, "edit_file", "path", name, "old", fmt.Sprintf("<%d>", i), "new", "made"), "", "edited")
			}
		})
	}
	rivals.Wait()
	tooltest.ExpectFile(t, dir, "sub/f", strings.Repeat("made\n", 2*edits))
}
