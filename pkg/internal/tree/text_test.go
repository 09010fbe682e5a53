package tree

import (
	"maps"
	"slices"
	"testing"
)

// FuzzText holds that what is read is written back the same.
func FuzzText(f *testing.F) {
	entry := Entry{Class: Plain, Mode: 0o644, Stamp: Stamp{1, -2, 3, 1 << 63}, Blob: Blob{Sum{1}, "pack-1", 4}}
	f.Add(string(AppendChanges(nil, []Change{{Path: "a \"b\"\n\xff", New: entry}})))
	f.Add("prefix \"sub\"\nignores \".\" \"*.log\\n\"\nskipped \"log\"\n" + string(appendEntry(nil, "/HEAD", entry)))
	f.Fuzz(func(t *testing.T, text string) {
		if changes, err := ParseChanges(text); err == nil {
			if again, err := ParseChanges(string(AppendChanges(nil, changes))); err != nil || !slices.Equal(again, changes) {
				t.Errorf("%v became %v, %v", changes, again, err)
			}
		}
		if s, err := ParseSnapshot(text); err == nil {
			if again, err := ParseSnapshot(string(AppendSnapshot(nil, s))); err != nil || !again.Equal(s) || !maps.Equal(again.Entries, s.Entries) {
				t.Errorf("%v became %v, %v", s, again, err)
			}
		}
	})
}
