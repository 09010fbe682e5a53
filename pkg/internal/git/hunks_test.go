package git

import (
	"io"
	"slices"
	"strings"
	"testing"
)

func textFile(content string) []File {
	writeTo := func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	}
	return []File{{Path: "f", Mode: 0o644, Size: int64(len(content)), WriteTo: writeTo}}
}

// FuzzJoinedHunks holds that git makes the same file of a patch once its hunks are joined.
func FuzzJoinedHunks(f *testing.F) {
	const gap = "1\n2\n3\n4\n5\n6\n7\n8\n"
	f.Add("a\n"+gap+"b\n"+gap+"c", gap+"x\ny\n"+gap+"c\n")
	f.Add(gap+"@@ a\r\n"+gap+"\\ b\n\n", gap+gap+"+b\n-")
	f.Add("a\n"+gap+"b\nc", "x\n"+gap+"y\nc")
	program := Find(f.TempDir())
	if program == "" {
		f.Skip("git is not installed")
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		patch, err := program.Diff(t.Context(), Repository{}, textFile(before), textFile(after))
		if err != nil {
			t.Fatal(err)
		}
		if strings.Count(string(patch), "\n@@ ") < 2 {
			t.Skip("there is nothing to join")
		}
		joined, err := joinHunks(string(patch), before)
		if err != nil || strings.Count(joined, "\n@@ ") != 1 {
			t.Fatalf("got %q, %v", joined, err)
		}
		files, err := program.Patch(t.Context(), textFile(before), joined)
		if err != nil || string(files[0].Content) != after {
			t.Errorf("%q gave %q, %v", joined, files, err)
		}
	})
}

// FuzzAnyHunks holds that a patch from anywhere is refused, or expects just what the file has.
func FuzzAnyHunks(f *testing.F) {
	f.Add("h\n@@ -1,2 +1 @@\n-a\n b\n@@ -9 +9 @@\n-d\n\\ No newline\n+e\n", "a\nb\nc\nd")
	f.Add("h\n@@ -2\n-b\n c\n@@ -2\n-b\n c\n", "a\nb\nc\n")
	f.Add("h\n@@ -1\n-a\n b\n@@ -3\n+d\n", "a\nb\nc")
	f.Fuzz(func(t *testing.T, patch, content string) {
		joined, err := joinHunks(patch, content)
		if err != nil {
			return
		}
		_, hunks, err := parseHunks(joined)
		if err != nil || len(hunks) > 1 {
			t.Fatalf("got %q, %v", joined, err)
		}
		for _, h := range hunks {
			if !strings.Contains(content, strings.Join(h.old, "")) {
				t.Errorf("%q expects what is not there", joined)
			}
		}
	})
}

// FuzzAmbiguousHunks holds IsAmbiguous to a search of every line.
func FuzzAmbiguousHunks(f *testing.F) {
	f.Add("h\n@@ -2\n a\n-b\n c\n", "x\na\nb\nc\na\nb\nc\n")
	f.Add("h\n@@ -2\n a\n-b\n c\n", "x\na\nb\nc\na\nb\nd\n")
	f.Add("h\n@@ -1\n-a\n a\n@@ -3\n a\n-a\n", "a\na\na\na\n")
	f.Fuzz(func(t *testing.T, patch, content string) {
		_, hunks, _ := parseHunks(patch)
		lines := slices.Collect(strings.Lines(content))
		want := false
		for _, h := range hunks {
			places := 0
			for start := range lines {
				if h.fitsAt(start, lines) {
					places++
				}
			}
			want = want || places > 1
		}
		if got := IsAmbiguous(patch, []byte(content)); got != want {
			t.Errorf("got %t", got)
		}
	})
}
