package check

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"agentctl/pkg/change"
	"agentctl/pkg/workspace"
)

// Rust keeps tests in the files of the code that they test, so those files cannot be taken back.
// This file tells whether an edit leaves such tests as they were. A test may gain lines at its end.

// maxModuleDepth keeps the work in proportion to the file.
const maxModuleDepth = 16

// changesRustTests reports whether an edit changes, removes or switches off tests that
// stand beside the code, or that are in a module which it declares.
func (d *dependencies) changesRustTests(edit change.Edit) bool {
	if edit.Status == workspace.Added {
		return false
	}
	keys := []key{{pattern: "test", counts: loss}}
	if d.hadRustTests(edit.Path) || d.withTests()[path.Dir(edit.Path)] {
		keys = append(keys, key{pattern: "switch", counts: gain})
	}
	for _, entry := range d.entriesOf(edit.Path) {
		name, _, _ := strings.Cut(entry, "=")
		module, isModule := strings.CutPrefix(name, "mod.")
		if isModule && d.moduleHadTests(edit.Path, module) {
			keys = append(keys, key{pattern: name, counts: anyChange})
		}
	}
	found, err := d.changedEntries(edit, keys)
	return len(found) > 0 || err != nil || d.shadowsInRustTests(edit)
}

// shadowsInRustTests reports whether an edit gives the tests a function or a macro of their
// own in the place of one that the file already called.
func (d *dependencies) shadowsInRustTests(edit change.Edit) bool {
	gained, _ := d.changedEntries(edit, []key{{pattern: "helper", counts: gain}}) // Rust can always be read
	if len(gained) == 0 {
		return false
	}
	old, _ := d.files.ReadFile(edit.Path)
	called := calledNames(tokens(string(old)))
	for _, name := range valuesOf(d.entriesOf(edit.Path), "helper") { // each module may have its own
		delete(called, name)
	}
	return slices.ContainsFunc(gained, func(f changedEntry) bool { return called[strings.TrimPrefix(f.entry, "helper=")] })
}

// calledNames returns the functions and macros that are called by their name alone.
func calledNames(words []string) map[string]bool {
	const notAlone globs = ". : fn"
	called := map[string]bool{}
	for i := 1; i+1 < len(words); i++ {
		isCall := words[i+1] == "(" || words[i+1] == "!"
		if isCall && !notAlone.Match(words[i-1]) {
			called[words[i]] = true
		}
	}
	return called
}

func (d *dependencies) moduleHadTests(parent, module string) bool {
	for _, dir := range []string{path.Dir(parent), strings.TrimSuffix(parent, ".rs")} {
		if d.withTests()[path.Join(dir, module)] || d.hadRustTests(path.Join(dir, module+".rs")) {
			return true
		}
	}
	return false
}

func (d *dependencies) hadRustTests(file string) bool {
	code, _ := d.files.ReadFile(file) // one that cannot be read has none
	return strings.Contains(string(code), "test]") || strings.Contains(string(code), "cfg(test)")
}

// isNewRustModule reports whether an edit adds a file that source code declares. Without
// it the crate would not compile, so it cannot be taken back even if it holds only tests.
func isNewRustModule(edit change.Edit) bool {
	if edit.Status != workspace.Added || path.Ext(edit.Path) != ".rs" {
		return false
	}
	above, _, inSource := strings.Cut("/"+edit.Path, "/src/")
	return inSource && !strings.Contains(above+"/", "/tests/")
}

// rustEntries returns the tests that stand in a file of Rust beside its code, and
// what could switch them off: modules that it declares, and #![cfg].
func rustEntries(text string) ([]string, error) {
	var r rustReader
	r.items(tokens(text), false, 0)
	return r.entries, nil
}

type rustReader struct{ entries []string }

func (r *rustReader) add(key string, words ...[]string) {
	r.entries = append(r.entries, key+"="+strings.Join(slices.Concat(words...), " "))
}

// items reads the items of a file or a module. In a module of tests, all but imports belong to the tests.
func (r *rustReader) items(words []string, inTests bool, depth int) {
	for len(words) > 0 {
		if len(words) > 3 && words[0] == "#" && words[1] == "!" {
			end := closing(words, 2)
			r.innerAttribute(words[:end])
			words = words[end:]
			continue
		}
		var item rustItem
		item, words = cutRustItem(words)
		r.item(item, inTests || item.marksTest, depth)
	}
}

func (r *rustReader) innerAttribute(words []string) {
	if slices.Contains(words, "cfg") && !slices.Contains(words, "feature") {
		r.add("switch", words)
	}
}

func (r *rustReader) item(item rustItem, isTest bool, depth int) {
	module := item.module()
	switch {
	case module != "" && item.body[0] == ";":
		conditions := slices.DeleteFunc(slices.Clone(item.attributes), func(word string) bool {
			return word != "cfg" && word != "path"
		})
		r.add("mod."+module, conditions)
	case module != "" && depth < maxModuleDepth:
		if isTest {
			r.add("test", item.attributes, item.head)
		}
		r.items(item.body[1:max(len(item.body)-1, 1)], isTest, depth+1)
	case item.mayGrow():
		r.add("test", item.attributes, item.head)
		r.addSteps(item)
	case isTest && len(item.head) > 0 && !slices.Contains(item.head, "use"):
		r.add("test", item.attributes, item.head, item.body)
		if name := item.callName(); name != "" && !item.marksTest {
			r.add("helper", []string{name})
		}
	}
}

// addSteps adds each piece of a test's body with its position, so that none is lost if more follow.
func (r *rustReader) addSteps(test rustItem) {
	name := test.callName()
	words := test.body[1 : len(test.body)-1]
	for start := 0; start < len(words); {
		end := closing(words, start)
		r.add("test", []string{joinKey("", name), strconv.Itoa(start)}, words[start:end])
		start = end
	}
}

// A rustItem is a function, a module or the like. Its body is a block, a semicolon, or missing.
type rustItem struct {
	attributes, head, body []string
	marksTest              bool
}

func cutRustItem(words []string) (item rustItem, rest []string) {
	head := 0
	for head+1 < len(words) && words[head] == "#" && words[head+1] == "[" {
		end := closing(words, head+1)
		item.marksTest = item.marksTest || marksTest(words[head:end])
		head = end
	}
	body := head
	for body < len(words) && words[body] != "{" && words[body] != ";" {
		body = closing(words, body)
	}
	end := closing(words, body)
	item.attributes = words[:head]
	item.head = words[head:body]
	item.body = words[body:end]
	return item, words[end:]
}

// module returns the name of the module that the item is, if it is one.
func (i rustItem) module() string {
	n := len(i.head)
	if n < 2 || i.head[n-2] != "mod" || len(i.body) == 0 {
		return ""
	}
	return i.head[n-1]
}

// callName returns the name of the function or macro that the item is, if it is one.
func (i rustItem) callName() string {
	if len(i.head) == 3 && i.head[0] == "macro_rules" {
		return i.head[2]
	}
	if at := slices.Index(i.head, "fn"); at >= 0 && at+1 < len(i.head) {
		return i.head[at+1]
	}
	return ""
}

// mayGrow reports whether the item is a test that nothing at the end of its body can weaken.
// That is not so if it is to panic, returns its verdict, or declares names for the whole body.
func (i rustItem) mayGrow() bool {
	const declarations globs = "fn use const static struct enum type trait impl mod extern"
	isPlain := slices.Contains(i.head, "fn") && i.head[len(i.head)-1] == ")" && len(i.body) >= 2
	if !isPlain || !i.marksTest {
		return false
	}
	if slices.Contains(i.attributes, "cfg") || slices.Contains(i.attributes, "should_panic") {
		return false
	}
	return !slices.ContainsFunc(i.body, declarations.Match)
}

func marksTest(attribute []string) bool {
	const (
		marks      globs = "test rstest test_case"
		conditions globs = "not cfg_attr any"
	)
	return slices.ContainsFunc(attribute, marks.Match) && !slices.ContainsFunc(attribute, conditions.Match)
}
