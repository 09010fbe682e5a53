package batch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A template is text with {{field}} in it: literal text at the even indexes,
// and names of fields at the odd ones.
type template []string

// parseTemplate takes anything but a name between two pairs of braces for text,
// so that a prompt can show JSON.
func parseTemplate(text string) (t template) {
	literal := 0
	for at := 0; ; at++ {
		open := strings.Index(text[at:], "{{")
		if open < 0 {
			return append(t, text[literal:])
		}
		at += open
		inside := text[at+len("{{"):]
		size := strings.IndexAny(inside, "{}\"\n")
		if size < 0 || !strings.HasPrefix(inside[size:], "}}") || strings.TrimSpace(inside[:size]) == "" {
			continue
		}
		t = append(t, text[literal:at], strings.TrimSpace(inside[:size]))
		literal = at + len("{{") + size + len("}}")
		at = literal - 1
	}
}

// HasPlaceholder reports whether text differs from task to task.
func HasPlaceholder(text string) bool { return len(parseTemplate(text)) > 1 }

func (t template) fields() (names []string) {
	for i := 1; i < len(t); i += 2 {
		names = append(names, t[i])
	}
	return names
}

// fill works in one pass, so no value is read as a template.
func (t template) fill(r record) (string, error) {
	var text strings.Builder
	for i, part := range t {
		if i%2 == 1 {
			value := r.field(part)
			if !value.Exists() {
				return "", r.lacks(part)
			}
			part = textOf(value)
		}
		text.WriteString(part)
	}
	return text.String(), nil
}

// fillPath keeps the path inside the folder that the template starts with, if any.
func (t template) fillPath(r record) (string, error) {
	for _, name := range t.fields() {
		if value := r.field(name); value.Exists() && strings.TrimSpace(textOf(value)) == "" {
			return "", fmt.Errorf("%q is empty, so it names no file or folder; fill it in", name)
		}
	}
	path, err := t.fill(r)
	if err != nil {
		return "", err
	}
	if folder, _ := filepath.Split(t[0]); folder != "" {
		if inside, err := filepath.Rel(folder, path); err != nil || !filepath.IsLocal(inside) {
			return "", fmt.Errorf("%.200q leads out of %s; correct it, or name a folder that holds it before the placeholder", path, folder)
		}
	}
	if path == "-" { // a name like any other here, and not stdin
		path = "./-"
	}
	return path, nil
}

// fillFile is fillPath for an attachment. With no folder before the placeholder, it must
// be in the current one: a table is data, and must not choose what is sent away.
func (t template) fillFile(r record) (string, error) {
	path, err := t.fillPath(r)
	if err != nil {
		return "", err
	}
	if folder, _ := filepath.Split(t[0]); folder != "" { // fillPath has kept it in there
		return path, nil
	}
	inside := path
	if filepath.IsAbs(path) {
		current, _ := os.Getwd() // without it, Rel fails
		inside, err = filepath.Rel(current, path)
	}
	if err != nil || !filepath.IsLocal(inside) {
		return "", fmt.Errorf("%.200q leads out of the current folder; correct it, or allow any absolute path with -f '/%s'", path, t)
	}
	return path, nil
}

func (t template) String() string {
	var text strings.Builder
	for i, part := range t {
		if i%2 == 1 {
			part = "{{" + part + "}}"
		}
		text.WriteString(part)
	}
	return text.String()
}
