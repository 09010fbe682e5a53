package judge

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"agentctl/pkg/internal/shellscript"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/option"
)

// Ready returns an error if the first command of a check, or its script, does not
// exist in w and is not unprotected. A run could only pass by writing its own judge.
func Ready(w *workspace.Workspace, lines ...string) error {
	for _, source := range lines {
		line, err := shellscript.Parse(source)
		if runtime.GOOS == "windows" { // where lines are cmd.exe's
			break
		} else if err != nil {
			return fmt.Errorf("the check %.200q is not valid shell: %w; correct it", source, err)
		}
		if name := firstMissing(line, w); name != "" && !w.Unprotects(name, workspace.KindScript) {
			return fmt.Errorf("the check %.200q runs %s, which does not exist; correct the name or install it, or give %s if the run is to create it",
				source, name, option.With("Unprotect", workspace.KindScript))
		}
	}
	return nil
}

// firstMissing returns the program or script of the line's first command, if it does not exist.
func firstMissing(line shellscript.Line, w *workspace.Workspace) string {
	s, dir := survey{top: w.Dir()}, "."
	exists := func(name string) bool {
		if !filepath.IsAbs(name) {
			name = filepath.Join(w.Dir(), s.resolve(dir, name))
		}
		_, err := os.Stat(name)
		return err == nil
	}
	for _, statement := range line.Statements {
		command := statement.Command
		switch {
		case statement.Keyword || slices.ContainsFunc(statement.Assigned, func(w shellscript.Word) bool { return strings.Contains(w.Text, "PATH") }):
			return ""
		case len(command) == 0 || command[0].Text == "set":
			continue
		case command[0].Expands():
			return ""
		case command[0].Text == "cd":
			if len(command) != 2 || command[1].Expands() || !exists(command[1].Text) { // a new project may make its folder
				return ""
			}
			dir = s.resolve(dir, command[1].Text)
			continue
		}
		if launched := command.Launches(); among("timeout time nice", command[0].Text) && len(launched) == 2 && !launched[1][0].Expands() {
			command = launched[1]
		}
		words := expand(command)
		onPath := func(folder string) bool { return exists(filepath.Join(folder, words[0])) } // which may be relative to the workspace
		if filepath.Base(words[0]) == words[0] && !among(builtins, words[0]) && !slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), onPath) {
			return words[0]
		}
		script := scriptOf(words)
		if i := slices.Index(words, script); i < 0 || command[i].Expands() || words[0] == "node" && path.Ext(script) == "" {
			script = ""
		}
		if words[0] == "make" && command.IsLiteral() {
			folder, names, _ := makeArguments(words[1:])
			if dir = s.resolve(dir, folder); !slices.ContainsFunc(names, exists) {
				script = names[len(names)-1]
			}
		}
		if script == "" || exists(script) {
			return ""
		} else if filepath.IsAbs(script) {
			return script
		}
		return s.resolve(dir, script)
	}
	return ""
}
