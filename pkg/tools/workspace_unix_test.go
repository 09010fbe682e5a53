//go:build unix

package tools_test

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"agentctl/pkg/tools"
)

func TestWriteReplacesTheFileWholeAndKeepsModeAndLink(t *testing.T) {
	dir := files{"run.sh": "old", "link": "-> run.sh", "locked": ""}.create(t, t.TempDir())
	script := filepath.Join(dir, "run.sh")
	must(t, os.Chmod(script, 0o772))
	must(t, os.Chmod(filepath.Join(dir, "locked"), 0o444))
	reader, err := os.Open(script)
	must(t, err)
	defer reader.Close()

	set := fileTools(t, dir, tools.Policy{})
	expectText(t, call(t, set, "write_file", "path", "link", "content", "new"), "replaced link")
	expectFile(t, dir, "run.sh", "new")
	if seen, _ := io.ReadAll(reader); string(seen) != "old" {
		t.Errorf("an open reader saw %q", seen)
	}
	if info, err := os.Stat(script); err != nil || info.Mode() != 0o772 {
		t.Errorf("Stat = %v, %v", info, err)
	}
	expect(t, call(t, set, "write_file", "path", "locked", "content", "x"), tools.CodeFailed, "read-only")
	expect(t, call(t, set, "write_file", "path", ".", "content", "x"), tools.CodeFailed, "folder")
	expectText(t, call(t, set, "write_file", "path", "a/b/c", "content", ""), "created a/b/c")
	expectText(t, call(t, set, "list_files"), "link\nlocked\nrun.sh\na/b/c\n")
}

func TestPipesNeverBlock(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"pipe", ".gitignore"} {
		must(t, syscall.Mkfifo(filepath.Join(dir, name), 0o666))
	}
	set := fileTools(t, dir, tools.Policy{})
	expect(t, call(t, set, "read_file", "path", "pipe"), tools.CodeFailed, "not a file")
	expect(t, call(t, set, "read_file", "path", "pipe/x"), tools.CodeFailed, "not a directory")
	expect(t, call(t, set, "write_file", "path", "pipe", "content", "x"), tools.CodeFailed, "not a file")
	expect(t, call(t, set, "edit_file", "path", "pipe", "old", "a", "new", "b"), tools.CodeFailed, "not a file")
	expect(t, call(t, set, "search_files", "pattern", "x"), "", "no lines match")
	if digests, err := openWorkspace(t, dir, "pipe").Fingerprint(t.Context()); len(digests) != 1 {
		t.Errorf("Fingerprint = %v, %v", digests, err)
	}
}
