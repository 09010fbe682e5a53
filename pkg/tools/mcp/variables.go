package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// expand replaces each ${…} in text. Unlike os.Expand it leaves a bare $VAR alone, which may be meant for a shell.
func (h Host) expand(text string, mayBeUnset bool) (string, error) {
	var result strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${")
		result.WriteString(before)
		if !found {
			return result.String(), nil
		}
		reference, after, closed := strings.Cut(rest, "}")
		if !closed {
			return "", errors.New("a ${ is not closed; write ${VAR} or ${VAR:-default}")
		}
		value, err := h.lookUp(reference, mayBeUnset)
		if err != nil {
			return "", err
		}
		result.WriteString(value)
		text = after
	}
}

// lookUp lets an unset ${env:VAR} be empty, as the editors do, only where it
// mayBeUnset: in an argument, "${env:DIR}/" would hand a server the whole disk.
func (h Host) lookUp(reference string, mayBeUnset bool) (string, error) {
	switch reference {
	case "workspaceFolder", "workspaceRoot":
		return h.Workspace, nil
	case "workspaceFolderBasename":
		return filepath.Base(h.Workspace), nil
	case "pathSeparator", "/":
		return string(filepath.Separator), nil
	case "userHome":
		reference = "HOME"
		if h.Getenv(reference) == "" {
			reference = "USERPROFILE"
		}
	}
	if strings.HasPrefix(reference, "input:") {
		return "", fmt.Errorf("${%s} asks a person, and a run has none; write ${env:VAR} and set that variable", reference)
	}
	reference, asEditors := strings.CutPrefix(reference, "env:")
	name, fallback, hasFallback := strings.Cut(reference, ":-")
	value := h.Getenv(name)
	mayBeEmpty := hasFallback || asEditors && mayBeUnset
	if value == "" && !mayBeEmpty {
		return "", fmt.Errorf("%[1]s is not set; set it, or write ${%[1]s:-default}", name)
	}
	return cmp.Or(value, fallback), nil
}
