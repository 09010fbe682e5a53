//go:build unix

package outfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/x/outfile"
)

func open(t *testing.T, path, text string) *outfile.File {
	t.Helper()
	file, err := outfile.Open(path, outfile.Kind{})
	tooltest.Must(t, err)
	t.Cleanup(func() { file.Close() })
	_, err = file.Write([]byte(text))
	tooltest.Must(t, err)
	return file
}

func TestFileThatIsPutBackStaysLocked(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	file := open(t, path, "one two")
	file.Keep()
	tooltest.Must(t, file.Truncate(4))
	tooltest.Must(t, os.RemoveAll(dir))
	_, err := file.Write([]byte("three"))
	tooltest.Must(t, err)
	tooltest.ExpectFile(t, dir, "f", "one three")
	if _, err := outfile.Open(path, outfile.Kind{}); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("got %v", err)
	}
}

func TestAnotherRunsFileIsNotReplaced(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	first := open(t, path, "first")
	first.Keep()
	tooltest.Must(t, os.Remove(path))
	open(t, path, "second")
	if err := first.Close(); err == nil || !strings.Contains(err.Error(), "cannot be put back") {
		t.Errorf("got %v", err)
	}
	tooltest.ExpectFile(t, dir, "f", "second")
}

func TestFileThatIsNotKeptStaysRotated(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	file := open(t, path, "one")
	tooltest.Must(t, os.Rename(path, path+".1"))
	if _, err := file.Write([]byte(" two")); err != nil || file.Close() == nil {
		t.Errorf("got %v, and no word of the loss", err)
	}
	tooltest.ExpectFile(t, dir, "f.1", "one two")
	if _, err := os.Stat(path); err == nil {
		t.Error("the file came back")
	}
}
