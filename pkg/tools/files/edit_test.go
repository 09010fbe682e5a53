package files_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools"
)

// editOnce edits a file that holds before, and returns what it holds afterwards.
func editOnce(t testing.TB, set tooltest.Set, before string, arguments ...any) (tools.Result, string) {
	t.Helper()
	dir := tooltest.Tree{"f": before}.Create(t, set.Workspace.Dir())
	result := tooltest.Call(t, set, "edit_file", append(arguments, "path", "f")...)
	after, err := os.ReadFile(filepath.Join(dir, "f"))
	tooltest.Must(t, err)
	if result.Code != "" && string(after) != before {
		t.Errorf("an edit that failed with %q changed %q to %q", result.Text, before, after)
	}
	return result, string(after)
}

func TestEdit(t *testing.T) {
	set := fileTools(t, t.TempDir(), tools.Policy{})
	for _, c := range []struct{ before, old, replacement, after string }{
		{"a\r\nb\nc\r\nd\n", "c\nd", "x", "a\r\nb\nx\n"},
		{"a\r\nb\nc\r\n", "a\nb\nc", "a\nb\nx", "a\r\nb\nx\r\n"},
		{"caf\xe9 x", "x", "y", "caf\xe9 y"},
		// The rest differ in white space.
		{"see the\u00a0list\n", "see the list", "see the table", "see the table\n"},
		{"x\n\tif a {\n\t\tb\n", "    if a {\n        b\n", "    if a {\n        if c {\n            b\n", "x\n\tif a {\n\t\tif c {\n\t\t\tb\n"},
		{"def f():\n    if a:\n        b\n    z\n", "if a:\n    b\n", "if a:\n    b\nc\n", "def f():\n    if a:\n        b\n    c\n    z\n"},
		{"def f():\n    a\n    b\n    z\n", "a\nb\n", "", "def f():\n    z\n"},
		{"\tone()  \n  \n\ttwo()\n", "one()\n\n\ttwo()", "one()\n\n\tthree()", "\tone()  \n  \n\tthree()\n"},
		{"\ta   = 1\n\tmax = 1\n", "a = 1", "a = 2", "\ta = 2\n\tmax = 1\n"},
		{"x  = 10\nx  = 1\n", "x = 1", "x = 2", "x  = 10\nx = 2\n"},
	} {
		if result, after := editOnce(t, set, c.before, "old", c.old, "new", c.replacement); after != c.after {
			t.Errorf("%q became %q, want %q: %s", c.before, after, c.after, result.Text)
		}
	}
}

func TestEditThatIsRefused(t *testing.T) {
	set := fileTools(t, t.TempDir(), tools.Policy{})
	for _, c := range []struct {
		before, old, replacement string
		code                     tools.Code
		text                     string
	}{
		{"a\n", "other", "", tools.CodeFailed, "nor anything like it"},
		{"x\ntotal := sum(prices)\ny\n", "total = sum(price)", "", tools.CodeFailed, "at line 2:\ntotal := sum(prices)\n"},
		{"x\ntotal := sum(prices)\n", "2\ttotal := sum(prices)", "", tools.CodeFailed, "at line 2:\ntotal"},
		{"limit = 2 // of tries\n", "limit = 1 // of tries", "limit = 2 // of tries", tools.CodeFailed, "already holds new"},
		{"well, it’s here\n", "it's here", "", tools.CodeFailed, "U+2019"},
		{"zero\u200bwidth\n", "zero width", "", tools.CodeFailed, "U+200B"},
		{"if a:\n    b\nc\n", "if a:\n    b\n    c", "if a:\n    b\n    d", tools.CodeFailed, "if a:\n    b\nc\n"},
		{"a\rb\r", "a b", "c", tools.CodeFailed, "not found"},
		{"\ta  b\n\ta   b\n", "a b", "c", tools.CodeFailed, "not found"},
		{"\ta = 1\n", "  a = 1", "    a = 1", tools.CodeFailed, "\ta = 1"},
		{"caf\xe9 x", "x", "é", tools.CodeFailed, "not UTF-8"},
		{"caf\xe9 x", "x", `caf\xE9`, tools.CodeFailed, "stand-in"},
		{"a\nb\na\n", "a", "x", tools.CodeFailed, "at lines 1, 3;"},
		{"aaa", "aa", "x", tools.CodeFailed, "more than once"},
		{"a\r\n", "\r\n", "\n", tools.CodeInvalidInput, "only in line ends"},
		{"a", "", "x", tools.CodeInvalidInput, "empty"},
		{"a\x00", "a", "x", tools.CodeFailed, "binary"},
		{"\xff\xfea\x00\x00\xd8", "a", "x", tools.CodeFailed, "would lose"},
	} {
		result, _ := editOnce(t, set, c.before, "old", c.old, "new", c.replacement)
		tooltest.Expect(t, result, c.code, c.text)
	}
	result, _ := editOnce(t, set, "a", "old", "a")
	tooltest.Expect(t, result, tools.CodeInvalidInput, "new is missing")
	result, _ = editOnce(t, set, strings.Repeat("a", 1<<20), "old", "a", "new", strings.Repeat("b", 1<<20), "all", true)
	tooltest.Expect(t, result, tools.CodeFailed, "32 MiB")
}

func TestSeveralEdits(t *testing.T) {
	type edit map[string]any
	set := fileTools(t, t.TempDir(), tools.Policy{})
	const before = "a b\r\nc\r\na\r\n"
	result, after := editOnce(t, set, before, "edits", []edit{{"old": "a", "new": "aa", "all": true}, {"old": "aa b", "new": "x\ny"}})
	if tooltest.ExpectText(t, result, "edited f in 3 places, at lines 1, 3, 1"); after != "x\r\ny\r\nc\r\naa\r\n" {
		t.Errorf("the file holds %q", after)
	}
	result, _ = editOnce(t, set, before, "edits", []edit{{"old": "b", "new": "x"}, {"old": "b", "new": "y"}})
	tooltest.Expect(t, result, tools.CodeFailed, "no edit was made, because of edit 2 of 2")
	if _, after = editOnce(t, set, "a", "edits", []edit{{"old": "a", "new": "b"}, {"old": "", "new": ""}}); after != "b" {
		t.Errorf("an empty edit beside a real one gave %q", after)
	}
	if _, after = editOnce(t, set, "a", "old", "a", "new", "ab", "edits", []edit{{"old": "a", "new": "ab"}}); after != "ab" {
		t.Errorf("an edit that was given in both forms made %q", after)
	}
}

// A model quotes some lines with white space of its own, and changes a word in one.
func TestLooseEditChangesOnlyWhatIsMeant(t *testing.T) {
	set := fileTools(t, t.TempDir(), tools.Policy{})
	const seeds = 400
	made := 0
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(options ...string) string { return options[random.IntN(len(options))] }
		type line struct {
			depth int
			words []string
		}
		write := func(l line, unit string, outdent int) string {
			return strings.Repeat(unit, l.depth-outdent) + strings.Join(l.words, pick(" ", " ", "  ", "\t", "\u00a0")) + pick("", "", " ")
		}
		lines, saved := make([]line, 12), make([]string, 12)
		unit, end := pick("\t", "  ", "    "), pick("\n", "\r\n")
		for i := range lines {
			lines[i] = line{1 + random.IntN(3), []string{pick("a", "ab", "é"), pick("=", "b"), pick("1", "10", "c()")}}
			saved[i] = write(lines[i], unit, 0) + end
		}
		first, count := random.IntN(9), 1+random.IntN(3)
		target, ownUnit, outdent := first+random.IntN(count), pick("\t", "  ", "    "), random.IntN(2)
		var old, replacement string
		for i := first; i < first+count; i++ {
			quoted := write(lines[i], ownUnit, outdent) + "\n"
			if old += quoted; i == target {
				quoted = strings.Repeat(ownUnit, lines[i].depth-outdent) + "changed\n"
			}
			replacement += quoted
		}
		before := strings.Join(saved, "")
		if strings.Contains(strings.ReplaceAll(before, "\r", ""), old) {
			continue // no tolerance is asked for
		}
		result, after := editOnce(t, set, before, "old", old, "new", replacement)
		if result.Code != "" {
			continue
		}
		made++
		want := slices.Replace(slices.Clone(saved), target, target+1, strings.Repeat(unit, lines[target].depth)+"changed"+end)
		if after != strings.Join(want, "") {
			t.Fatalf("seed %d: %q for %q in\n%q gave\n%q", seed, replacement, old, before, after)
		}
	}
	if made < seeds/2 {
		t.Errorf("only %d of %d edits were made", made, seeds)
	}
}
