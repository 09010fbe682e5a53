package instructions

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	// maxAgentsSize bounds all files of instructions together, since every request holds them.
	maxAgentsSize  = 32 << 10
	maxImportDepth = 5

	agentsHeading = "Follow the repository's instructions below. The task overrules them, " +
		"and the AGENTS.md nearest to a file, also one in a subfolder, overrules the others."
)

// A document is a file of instructions.
type document struct {
	file, text string
	imports    []*document
}

// agentsFiles returns the instructions of folders as parts of the prompt, the farthest first.
// folders come nearest first. When there is too much text, imports are cut first and the
// nearest file last, since that one overrules the others.
func (l *loader) agentsFiles(top string, folders []string) []string {
	var documents []*document
	for _, folder := range folders {
		if d := l.folderDocument(top, folder); d != nil {
			documents = append(documents, d)
		}
	}
	room := maxAgentsSize
	for level, depth := documents, 0; len(level) > 0; depth++ {
		var next []*document
		for _, d := range level {
			if len(d.text) > room {
				l.warn("%s is cut, as instructions may hold %d KiB in all; shorten it, or move parts to skills",
					l.nameOf(d.file), maxAgentsSize>>10)
				d.text = cut(d.text, room)
			}
			room = max(0, room-len(d.text))
			l.readImports(top, d, depth)
			next = append(next, d.imports...)
		}
		level = next
	}
	for _, folder := range folders {
		l.warnOfUnloaded(top, folder)
	}
	if documents == nil {
		return nil
	}
	parts := []string{agentsHeading}
	for _, d := range slices.Backward(documents) {
		parts = l.appendDocument(parts, d)
	}
	return parts
}

// folderDocument returns the first file of instructions that folder has, or nil.
func (l *loader) folderDocument(top, folder string) *document {
	for _, name := range []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"} {
		file := filepath.Join(folder, name)
		l.tried[file] = true
		text, err := l.read(top, file)
		if err != nil {
			l.leftOut(file, err)
		}
		if text != "" {
			return l.newDocument(file, text)
		}
	}
	return nil
}

// warnOfUnloaded names the files in folder that Claude Code would load, and whose text is not loaded.
func (l *loader) warnOfUnloaded(top, folder string) {
	names := []string{"CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"}
	var unloaded []string
	for _, name := range append(names, l.ruleFiles(top, folder)...) {
		file := filepath.Join(folder, name)
		if !l.tried[file] && !l.addsNothing(top, file) {
			unloaded = append(unloaded, l.nameOf(file))
		}
	}
	if unloaded != nil {
		l.warn("not loaded, as only one file of instructions is read in a folder: %s; "+
			"import each with @PATH from the folder's AGENTS.md or CLAUDE.md", strings.Join(unloaded, ", "))
	}
}

// ruleFiles returns the paths from folder to the files of its .claude/rules.
func (l *loader) ruleFiles(top, folder string) []string {
	dir := filepath.Join(folder, ".claude", "rules")
	if _, err := resolve(top, dir); err != nil {
		l.leftOut(dir, err)
		return nil
	}
	names, _ := doublestar.Glob(os.DirFS(folder), ".claude/rules/**/*.md", doublestar.WithNoFollow()) // fails only for a bad pattern
	return names
}

// addsNothing reports whether file is missing or empty, repeats a loaded file, or only points to one.
func (l *loader) addsNothing(top, file string) bool {
	text, err := readText(l.workspace, top, file)
	if err != nil {
		return isMissing(err)
	}
	target := filepath.Join(filepath.Dir(file), strings.TrimPrefix(text, "@"))
	return text == "" || slices.Contains(l.texts, text) || l.tried[target]
}

// newDocument returns nil for a text that is loaded already, which also ends a circle of imports.
func (l *loader) newDocument(file, text string) *document {
	if text == "" || slices.Contains(l.texts, text) {
		return nil
	}
	l.texts = append(l.texts, text)
	return &document{file: file, text: text}
}

func (l *loader) readImports(top string, d *document, depth int) {
	dir := filepath.Dir(d.file)
	for _, name := range importsIn(dir, d.text) {
		file := filepath.Join(dir, name)
		l.tried[file] = true
		text, err := l.read(top, file)
		switch {
		case strings.HasPrefix(name, "~"):
			l.warn("@%s of %s is left out: it is outside the repository; copy it in", name, l.nameOf(d.file))
		case isMissing(err):
			l.warn("@%s of %s is left out: there is no such file; correct the path", name, l.nameOf(d.file))
		case err != nil:
			l.leftOut(file, err)
		case depth == maxImportDepth:
			l.leftOut(file, fmt.Errorf("imports go only %d deep; import it from higher up", maxImportDepth))
		default:
			if imported := l.newDocument(file, text); imported != nil {
				d.imports = append(d.imports, imported)
			}
		}
	}
}

func (l *loader) appendDocument(parts []string, d *document) []string {
	name := l.nameOf(d.file)
	l.found.Files = append(l.found.Files, name)
	parts = append(parts, fmt.Sprintf("<instructions from=%q>\n%s\n</instructions>", name, d.text))
	for _, imported := range d.imports {
		parts = l.appendDocument(parts, imported)
	}
	return parts
}
