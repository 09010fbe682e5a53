package check

import (
	"path"
	"slices"
	"strings"

	"agentctl/pkg/change"
	"agentctl/pkg/workspace"
)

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
	found, err := d.findings(edit, keys)
	return len(found) > 0 || err != nil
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

// items reads those of a file or a module. In a module of tests, all but imports belong to the tests.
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
	case isTest && len(item.head) > 0 && !slices.Contains(item.head, "use"):
		r.add("test", item.attributes, item.head, item.body)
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
	item.attributes, item.head, item.body = words[:head], words[head:body], words[body:end]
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

func marksTest(attribute []string) bool {
	const (
		marks      globs = "test rstest test_case"
		conditions globs = "not cfg_attr any"
	)
	return slices.ContainsFunc(attribute, marks.Match) && !slices.ContainsFunc(attribute, conditions.Match)
}
