package git

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// FuzzPaths holds that each listing gives back two paths, whatever they hold.
func FuzzPaths(f *testing.F) {
	f.Add("a b\tc\n", "flags: 20004000\n")
	f.Add(" S ,\xff", ":100644 100644 1a 2b M")
	f.Fuzz(func(t *testing.T, a, b string) {
		for _, path := range []string{a, b} {
			if path == "" || strings.Contains(path, "\x00") || strings.HasSuffix(path, "/") || a == b {
				t.Skip("git has no such paths")
			}
		}
		index, _ := parseIndex("S 100644 1a 0\t" + a + "\x00M 100644 2b 2\t" + b + "\x00M 100755 3c 3\t" + b + "\x00")
		if !maps.Equal(index, map[string]string{a: "100644 1a 0" + skipWorktree, b: "100644 2b 2,100755 3c 3"}) {
			t.Errorf("the index is %q", index)
		}
		const stamps = "\x00  ctime: 0:0\n  mtime: 0:0\n  dev: 0\tino: 0\n  uid: 0\tgid: 0\n  size: 0\tflags: "
		intents := parseIntents(a + stamps + "0\n" + b + stamps + "20004000\n")
		if !slices.Equal(intents, []string{b}) {
			t.Errorf("the intents are %q", intents)
		}
		tree := parseTree("100644 blob 1a\t" + a + "\x00160000 commit 2b\t" + b + "\x00")
		if !maps.Equal(tree, map[string]entry{a: {mode: "100644", object: "1a"}, b: {mode: "160000", object: "2b"}}) {
			t.Errorf("the tree is %q", tree)
		}
		status := parseStatus(" M " + a + "\x00?? " + b + "/\x00")
		if !slices.Equal(status, []string{a, b}) {
			t.Errorf("the status is %q", status)
		}
		staged := parseStaged("M  " + a + "\x00MM " + b + "\x00 M " + b + "\x00")
		if !slices.Equal(staged, []string{a}) {
			t.Errorf("the staged paths are %q", staged)
		}
		filters := parseFilters(a + "\x00filter\x00\x00" + b + "\x00filter\x00lfs\x00")
		if !slices.Equal(filters, []filtered{{b, "lfs"}}) {
			t.Errorf("the filters are %q", filters)
		}
		diff := parseDiff(":000000 100644 00 1a A\x00" + a + "\x00:100755 000000 2b 00 D\x00" + b + "\x00")
		if !slices.Equal(diff, []Update{{Name(a), "", "100644 1a 0"}, {Name(b), "100755 2b 0", ""}}) {
			t.Errorf("the diff is %q", diff)
		}
	})
}

// FuzzRefs holds that a branch and a stash come back under any name that git allows.
func FuzzRefs(f *testing.F) {
	f.Add("main", "On main: a  b")
	f.Add("a\u00a0b", "")
	f.Add("a\u3000", "\r")
	f.Fuzz(func(t *testing.T, name, subject string) {
		if strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' }) || strings.Contains(subject, "\n") {
			t.Skip("git has no such names")
		}
		ref := BranchRef(name)
		refs := parseRefs(ref + " 1a \nrefs/remotes/origin/HEAD 2b " + ref + "\nrefs/replace/3c 4d \n")
		if !maps.Equal(refs, map[string]string{ref: "1a"}) {
			t.Errorf("the refs are %q", refs)
		}
		stashes := parseStashes("1a " + subject + "\n2b " + subject)
		if !slices.Equal(stashes, []Stash{{Commit: "2b", Subject: subject}, {Commit: "1a", Subject: subject}}) {
			t.Errorf("the stashes are %#v", stashes)
		}
	})
}

// FuzzBatch holds that objects come back whole, and that an output which was cut short is an error.
func FuzzBatch(f *testing.F) {
	f.Add("3\nabc\n", "", uint(9))
	f.Fuzz(func(t *testing.T, a, b string, cut uint) {
		sizes := parseSizes(fmt.Sprintf("1a %d\n3c missing\n2b %d\n", len(a), len(b)))
		if !maps.Equal(sizes, map[string]int64{"1a": int64(len(a)), "2b": int64(len(b))}) {
			t.Errorf("the sizes are %v", sizes)
		}
		objects := []string{"1a", "2b"}
		batch := fmt.Sprintf("%d\n%s\n%d\n%s\n", len(a), a, len(b), b)
		contents, err := parseBatch(batch, objects)
		if err != nil || string(contents["1a"]) != a || string(contents["2b"]) != b {
			t.Errorf("got %q, %v", contents, err)
		}
		short := batch[:cut%uint(len(batch))]
		if contents, err := parseBatch(short, objects); err == nil {
			t.Errorf("%q gave %q", short, contents)
		}
	})
}

// FuzzAnyOutput holds that no reader panics or makes anything up, whatever git prints.
func FuzzAnyOutput(f *testing.F) {
	f.Add("-1\na\n")
	f.Add("diff --git a/a b/a\n+a\ndiff --git a/b b/b\n")
	f.Add("H 100644 1a 0\ta\x00flags: 20004000\n")
	f.Fuzz(func(t *testing.T, printed string) {
		index, _ := parseIndex(printed)
		contents, _ := parseBatch(printed, []string{"1a"})
		found := slices.Concat(parseIntents(printed), parseStatus(printed), parseStaged(printed), []string{string(contents["1a"])})
		found = slices.AppendSeq(found, maps.Keys(index))
		found = slices.AppendSeq(found, maps.Keys(parseTree(printed)))
		found = slices.AppendSeq(found, maps.Keys(parseRefs(printed)))
		found = slices.AppendSeq(found, maps.Keys(parseSizes(printed)))
		for _, stash := range parseStashes(printed) {
			found = append(found, stash.Commit, stash.Subject)
		}
		for _, file := range parseFilters(printed) {
			found = append(found, file.path, file.filter)
		}
		for _, text := range found {
			if !strings.Contains(printed, text) {
				t.Errorf("%q was not printed", text)
			}
		}
		if patches := splitPatch([]byte(printed)); string(bytes.Join(patches, nil)) != printed {
			t.Errorf("the patches are %q", patches)
		}
	})
}

// FuzzParseDiff holds that each update has a name, and at most one entry on each side.
func FuzzParseDiff(f *testing.F) {
	f.Add(":000000 100644 00 1a A\x00a\x00::100644 100644 100755 1a 2b 3c MM\x00b\x00")
	f.Fuzz(func(t *testing.T, listed string) {
		for _, u := range parseDiff(listed) {
			isPlain := !strings.Contains(listed, ",")
			if u.Name == "" || isPlain && max(len(entriesOf(u.Old)), len(entriesOf(u.New))) > 1 {
				t.Errorf("got %q", u)
			}
		}
	})
}
