//go:build unix

package files_test

import (
	"io"
	"os"
	"path/filepath"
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
	tooltest.ExpectText(t, tooltest.Call(t, set, "write_file", "path", "link", "content", "new"), "replaced link")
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
