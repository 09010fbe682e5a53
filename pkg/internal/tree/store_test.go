//go:build unix

package tree

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T) *Store {
	store := NewStore(t.TempDir())
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

func newFolder(t *testing.T) Folder {
	root, err := os.OpenRoot(t.TempDir())
	must(t, err)
	t.Cleanup(func() { root.Close() })
	return Folder{Root: root}
}

func TestReplaceLeavesAFileThatSomebodyJustWrote(t *testing.T) {
	for name, c := range map[string]struct{ existed, stays bool }{
		"added":    {false, true},
		"modified": {true, true},
		"deleted":  {true, false},
	} {
		store, folder := newStore(t), newFolder(t)
		changes := []Change{{Path: "f", New: Entry{Class: Plain, Mode: 0o644}}, {Path: "g", New: Entry{Class: Plain, Mode: 0o644}}}
		must(t, store.Put(&changes[0].New, []byte("ours")))
		must(t, store.Put(&changes[1].New, []byte("ours")))
		if c.existed {
			must(t, folder.Root.WriteFile("f", []byte("old"), 0o644))
			changes[0].Old = folder.Look(changes)["f"]
		}
		if !c.stays {
			changes[0].New = Entry{}
		}
		must(t, folder.Root.WriteFile("f", []byte("new"), 0o644))

		err := store.Replace(folder, changes)
		content, _ := folder.Root.ReadFile("f")
		if items := folder.Items("."); !errors.Is(err, ErrChanged) || string(content) != "new" || len(items) != 1 {
			t.Errorf("%s: got %v, %q in f, and the items %v", name, err, content, items)
		}
	}
}

func TestTheStoreNoticesDamage(t *testing.T) {
	for _, size := range []int{10, MaxPacked + 1} {
		store, folder := newStore(t), newFolder(t)
		content := bytes.Repeat([]byte("x"), size)
		must(t, folder.Root.WriteFile("f", content, 0o644))
		entries := folder.Look([]Change{{Path: "f", New: Entry{Class: Plain}}})
		must(t, store.Keep(t.Context(), folder, entries, []string{"f"}))
		if got, err := store.Read(entries["f"]); err != nil || !bytes.Equal(got, content) {
			t.Fatalf("%d bytes: read %d, %v", size, len(got), err)
		}

		content[0] = 'y'
		must(t, os.WriteFile(filepath.Join(store.dir, entries["f"].Pack), content, 0o600))
		if _, err := store.Read(entries["f"]); err == nil {
			t.Errorf("%d bytes: altered content was read", size)
		}
	}
}

func TestContentThatAPowerCutLostIsStoredAgain(t *testing.T) {
	first := newStore(t)
	var entry Entry
	must(t, first.Put(&entry, []byte("content")))
	must(t, os.Truncate(filepath.Join(first.dir, entry.Pack), 3))

	second := NewStore(first.dir)
	defer second.Close()
	if second.Has(entry) {
		t.Error("the store claims to have it")
	}
	must(t, second.Put(&entry, []byte("content")))
	if got, err := second.Read(entry); string(got) != "content" {
		t.Errorf("got %q, %v", got, err)
	}
}

// FuzzIndex holds that no index makes the store rely on bytes outside a pack.
func FuzzIndex(f *testing.F) {
	f.Add(make([]byte, indexRowSize+1))
	f.Add(bytes.Repeat([]byte{0xff}, indexRowSize))
	dir := f.TempDir()
	const packSize = 100
	must(f, os.WriteFile(filepath.Join(dir, "pack"), make([]byte, packSize), 0o600))
	f.Fuzz(func(t *testing.T, index []byte) {
		must(t, os.WriteFile(filepath.Join(dir, "pack"+IndexSuffix), index, 0o600))
		for _, blob := range readIndexes(dir) {
			if blob.Offset < 0 || blob.Offset > packSize {
				t.Errorf("content at %d", blob.Offset)
			}
		}
	})
}
