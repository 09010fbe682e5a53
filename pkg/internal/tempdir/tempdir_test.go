//go:build unix

package tempdir

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestOnlyAbandonedFoldersAreRemoved(t *testing.T) {
	base := t.TempDir()
	t.Setenv("TMPDIR", base)
	inUse, remove, err := Make()
	if err != nil {
		t.Fatal(err)
	}
	defer remove() //nolint:errcheck // the test's own folder goes anyway
	folders := []struct {
		path  string
		age   time.Duration
		stays bool
	}{
		{inUse, 1000 * time.Hour, true},
		{filepath.Join(base, prefix+"killed"), time.Hour, false},
		{filepath.Join(base, prefix+"new"), 0, true},
		{filepath.Join(base, "someone-elses"), 1000 * time.Hour, true},
	}
	for _, folder := range folders {
		if err := os.MkdirAll(filepath.Join(folder.path, "inside"), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(folder.path, time.Time{}, time.Now().Add(-folder.age)); err != nil {
			t.Fatal(err)
		}
	}
	sweep()
	for _, folder := range folders {
		if _, err := os.Stat(folder.path); (err == nil) != folder.stays {
			t.Errorf("%s: got %v", folder.path, err)
		}
	}
}
