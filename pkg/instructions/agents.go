package instructions

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// maxAgentsSize bounds all files of instructions together, since every request holds them.
	maxAgentsSize  = 32 << 10
	maxImportDepth = 5
)

// A document is a file of instructions.
type document struct {
	file, text string
	imports    []*document
}

// agentsFiles returns the instructions of each folder, the farthest first. The nearest has
// the first claim on the room, since it is the one that wins, and imports have the last.
func (l *loader) agentsFiles(top string, folders []string) []string {
	var documents []*document
	for _, folder := range folders {
		if d := l.folderDocument(top, folder); d != nil {
			documents = append(documents, d)
		}
	}
	if documents == nil {
		return nil
	}
	room := maxAgentsSize
	for level, depth := documents, 0; len(level) > 0; depth++ {
		var next []*document
		for _, d := range level {
			if len(d.text) > room {
				l.warn("%s is cut, as instructions may hold %d KiB in all; shorten it, or move parts to skills", l.nameOf(d.file), maxAgentsSize>>10)
				d.text = cut(d.text, room)
			}
			room = max(0, room-len(d.text))
			l.readImports(top, d, depth)
			next = append(next, d.imports...)
		}
		level = next
	}
	parts := []string{"Follow the repository's instructions below. The task overrules them, and the AGENTS.md nearest to a file, also one in a subfolder, overrules the others."}
	for _, d := range slices.Backward(documents) {
		parts = l.appendDocument(parts, d)
	}
	return parts
}

// folderDocument returns the first file of instructions that folder has, or nil.
func (l *loader) folderDocument(top, folder string) *document {
	for _, name := range []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"} {
		file := filepath.Join(folder, name)
		text, err := readText(l.workspace, top, file)
		if err != nil {
			l.leftOut(file, err)
		}
		if text != "" {
			return l.newDocument(file, text)
		}
	}
	return nil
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
	for _, name := range importsIn(d.text) {
		file := filepath.Join(filepath.Dir(d.file), name)
		text, err := readText(l.workspace, top, file)
		switch {
		case errors.Is(err, fs.ErrNotExist) && !isMarkdown(name): // a person's handle, or a package's scope
		case strings.HasPrefix(name, "~"):
			l.warn("@%s of %s is left out: it is outside the repository; copy it in", name, l.nameOf(d.file))
		case errors.Is(err, fs.ErrNotExist):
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

// importsIn returns the paths that follow an @ outside code: on a line of their own, or
// in a sentence if they name Markdown.
func importsIn(text string) (names []string) {
	inCode := false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
			inCode = !inCode
		}
		if inCode {
			continue
		}
		words := strings.Fields(strings.TrimLeft(line, "-* "))
		for _, word := range words {
			name, isImport := strings.CutPrefix(strings.Trim(word, "()*,;:."), "@")
			if isImport && name != "" && (len(words) == 1 || isMarkdown(name)) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func isMarkdown(name string) bool { return strings.EqualFold(filepath.Ext(name), ".md") }

func (l *loader) appendDocument(parts []string, d *document) []string {
	name := l.nameOf(d.file)
	l.found.Files = append(l.found.Files, name)
	parts = append(parts, fmt.Sprintf("<instructions from=%q>\n%s\n</instructions>", name, d.text))
	for _, imported := range d.imports {
		parts = l.appendDocument(parts, imported)
	}
	return parts
}
