package shellscript

import (
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// launchers are the programs whose operands are another command.
var launchers = []string{
	"builtin", "busybox", "doas", "env", "exec", "nice", "nohup", "setsid", "stdbuf", "sudo", "time", "timeout", "xargs",
}

// Launches returns c, and each tail of c that may be a command which it starts. For
// `timeout 5 go test`, that is the whole and `go test`.
func (c Command) Launches() (all []Command) {
	const maxLaunches = 32
	expectsProgram := true
	isOption := false
	inFind := false
	for i, w := range c {
		mayBeValue := isOption // of the option before it; which options take one is not known
		isOption = w.isOption()
		if inFind && slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, w.Text) {
			expectsProgram = true
			isOption = false
			continue
		}
		if !expectsProgram {
			continue
		}
		if i > 0 && (isOption || w.isSetting()) {
			continue
		}
		all = append(all, c[i:])
		if len(all) == maxLaunches {
			break
		}
		switch name := path.Base(w.Text); {
		case slices.Contains(launchers, name): // a program is still expected
		case name == "command": // with -v or -V it only looks a name up
			expectsProgram = i+1 == len(c) || !strings.EqualFold(c[i+1].Text, "-v")
		default:
			expectsProgram = mayBeValue
			inFind = inFind || name == "find"
		}
	}
	return all
}

func (w Word) isOption() bool { return strings.HasPrefix(w.Text, "-") }

// isSetting reports whether w is NAME=value or a duration, which a launcher takes
// before the program.
func (w Word) isSetting() bool {
	_, err := strconv.ParseFloat(strings.TrimRight(w.Text, "smhd"), 64)
	return err == nil || strings.Contains(w.Text[:w.known], "=")
}

// Script returns the shell code that c is given to run, if any, and whether that
// can be known before it runs.
func (c Command) Script() (code string, known bool) {
	arguments := c[1:]
	switch name := path.Base(c[0].Text); {
	case name == "eval" || name == "trap":
		return arguments.String(), arguments.IsLiteral()
	case name == "alias":
		return "", len(arguments) == 0
	case IsShell(name):
		operands := slices.DeleteFunc(slices.Clone(arguments), Word.isOption)
		takesCode := func(w Word) bool { return w.isOption() && strings.Contains(w.Text, "c") }
		if slices.ContainsFunc(arguments, takesCode) {
			return operands.join("\n"), arguments.IsLiteral()
		}
		return "", len(operands) > 0 || arguments.String() == "--version" // with no file, it runs its standard input
	}
	return "", true
}

// IsShell reports whether program, a name or a path, is a shell.
func IsShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh", "ksh", "cmd.exe"}, filepath.Base(program))
}

// IsInterpreter reports whether program runs the file that its first operand names.
func IsInterpreter(program string) bool {
	name := strings.TrimRight(filepath.Base(program), "0123456789.")
	return program == "." || IsShell(program) ||
		slices.Contains([]string{"source", "python", "node", "ruby", "perl", "php", "awk", "pwsh"}, name)
}
