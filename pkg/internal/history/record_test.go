package history

import (
	"bufio"
	"os"
	"reflect"
	"strings"
	"testing"

	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/tree"
)

func openForTest(t testing.TB) *History {
	t.Helper()
	h, err := Open(t.Context(), t.TempDir(), "/workspace")
	check(t, err)
	t.Cleanup(func() { check(t, h.Close()) })
	return h
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSurveyFindsOnlyWritesThatWereCutShort(t *testing.T) {
	for name, c := range map[string]struct {
		record      Record
		isAbandoned bool
	}{
		"delivery":       {Record{Delivering: true}, true},
		"live run":       {Record{Snapshot: "s"}, true},
		"ended live run": {Record{Snapshot: "s", Ended: true}, false},
		"run in a copy":  {Record{}, false},
	} {
		h := openForTest(t)
		end, err := h.Begin(&c.record)
		check(t, err)
		if busy, abandoned, _ := h.Survey(); !busy || len(abandoned) > 0 {
			t.Errorf("%s, under way: busy %v, abandoned %v", name, busy, abandoned)
		}
		end()
		check(t, os.WriteFile(h.path("open", c.record.name), nil, 0o600)) // as a kill leaves it
		if busy, abandoned, _ := h.Survey(); busy || (len(abandoned) == 1) != c.isAbandoned {
			t.Errorf("%s, killed: busy %v, abandoned %v", name, busy, abandoned)
		}
	}
}

func TestAnOwnedSlotIsNotLentAgain(t *testing.T) {
	h := openForTest(t)
	killed, err := h.TakeSlot("full")
	check(t, err)
	check(t, killed.Own(Owner{ID: "run"}))
	if abandoned := h.AbandonedSlots(); len(abandoned) > 0 {
		t.Fatal("a slot in use counts as abandoned")
	}
	killed.Release()

	next, err := h.TakeSlot("full")
	check(t, err)
	defer next.Release()
	abandoned := h.AbandonedSlots()
	if next.Dir == killed.Dir || len(abandoned) != 1 || abandoned[0].Dir != killed.Dir {
		t.Fatalf("lent %s after %s, and found %v abandoned", next.Dir, killed.Dir, abandoned)
	}
	abandoned[0].Release()
}

// FuzzContents holds that contents which can be read are saved and loaded unchanged.
func FuzzContents(f *testing.F) {
	files := tree.AppendChanges(nil, []tree.Change{{Path: "a\xff", New: tree.Entry{Class: tree.Plain, Mode: 0o644}}})
	f.Add(`[{"top":"a\\xff","refs":[{"name":"HEAD","new":"1"}],"objects":"-"}]` + "\n" + string(files))
	h := openForTest(f)
	f.Fuzz(func(t *testing.T, text string) {
		contents, err := readContents(bufio.NewReader(strings.NewReader(text)), Version)
		if err != nil {
			return
		}
		check(t, h.Save(&Record{name: "fuzz", Contents: contents}))
		again := &Record{name: "fuzz"}
		check(t, h.Load(again))
		tops := func(c Contents) (tops []git.Name) {
			for _, r := range c.Repositories {
				tops = append(tops, r.Top)
			}
			return tops
		}
		if !reflect.DeepEqual(again.Files, contents.Files) || !reflect.DeepEqual(tops(again.Contents), tops(contents)) {
			t.Errorf("%v became %v", contents, again.Contents)
		}
	})
}
