package check

import (
	"context"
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

// builtins are the commands that a shell has without a file.
const builtins globs = `: . [ [[ alias builtin cd command declare echo eval exec exit export false hash kill let local mapfile
	printf pushd pwd read readonly set shopt source test trap true type ulimit umask unset wait`

// prepare returns an error if the line's first command, or its script, does not exist
// in w and is not unprotected. A run could only pass by writing its own check.
func (c command) prepare(_ context.Context, w *workspace.Workspace) error {
	if runtime.GOOS == "windows" { // where lines are cmd.exe's
		return nil
	}
	line, err := shellscript.Parse(c.line)
	if err != nil {
		return fmt.Errorf("the check %.200q is not valid shell: %w; correct it", c.line, err)
	}
	name := firstMissing(line, w.Dir())
	if name == "" || w.Unprotects(name, workspace.KindScript) {
		return nil
	}
	return fmt.Errorf("the check %.200q runs %s, which does not exist; "+
		"correct the name or install it, or give %s if the run is to create it",
		c.line, name, option.Unprotect.With(workspace.KindScript))
}

// firstMissing returns the program or script of the line's first command, if it surely does not exist.
func firstMissing(line shellscript.Line, top string) string {
	at := workingDir{top: top, dir: "."}
	setsPath := func(w shellscript.Word) bool { return strings.Contains(w.Text, "PATH") }
	for _, statement := range line.Statements {
		command := statement.Command
		switch {
		case statement.Keyword || slices.ContainsFunc(statement.Assigned, setsPath):
			return ""
		case len(command) == 0 || command[0].Text == "set":
			continue
		case command[0].Expands():
			return ""
		case command[0].Text != "cd":
			return at.missing(withoutWrapper(command))
		case len(command) == 2 && command.IsLiteral() && at.has(command[1].Text):
			at.dir = at.resolve(command[1].Text)
		default: // a new project may make its folder
			return ""
		}
	}
	return ""
}

// withoutWrapper returns the command that timeout, time or nice would start.
func withoutWrapper(command shellscript.Command) shellscript.Command {
	const wrappers globs = "timeout time nice"
	launched := command.Launches()
	if !wrappers.Match(command[0].Text) || len(launched) != 2 {
		return command
	}
	if launched[1][0].Expands() {
		return command
	}
	return launched[1]
}

// A workingDir is the folder in which a command would start.
type workingDir struct{ top, dir string }

// resolve returns name from the top of the workspace, unless it is absolute.
func (w workingDir) resolve(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return path.Join(w.dir, name)
}

func (w workingDir) has(name string) bool {
	name = w.resolve(name)
	if !filepath.IsAbs(name) {
		name = filepath.Join(w.top, name)
	}
	_, err := os.Stat(name)
	return err == nil
}

func (w workingDir) hasProgram(name string) bool {
	if builtins.Match(name) {
		return true
	}
	return slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), func(folder string) bool {
		return w.has(filepath.Join(folder, name)) // the folder may be relative
	})
}

// missing returns the program or script of a command, if it does not exist.
func (w workingDir) missing(command shellscript.Command) string {
	words := expand(command)
	isName := filepath.Base(words[0]) == words[0]
	switch {
	case isName && !w.hasProgram(words[0]):
		return words[0]
	case !isName && !w.has(words[0]):
		return w.resolve(words[0])
	case words[0] == "make" && command.IsLiteral():
		return w.missingMakefile(parseMakeCommand(words[1:]))
	}
	script, _ := codeOf(words)
	i := slices.Index(words, script)
	isProgramItself := i == 0
	if script == "" || isProgramItself || command[i].Expands() {
		return ""
	}
	mayGainExtension := words[0] == "node" && path.Ext(script) == ""
	if mayGainExtension || w.has(script) {
		return ""
	}
	return w.resolve(script)
}

func (w workingDir) missingMakefile(command makeCommand) string {
	w.dir = w.resolve(command.dir)
	if slices.ContainsFunc(command.files, w.has) {
		return ""
	}
	return w.resolve(command.files[len(command.files)-1])
}
