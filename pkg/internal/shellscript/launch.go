package shellscript

import (
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Launches returns c, and each end of it that may be a command which it starts.
func (c Command) Launches() (all []Command) {
	const maxLaunches = 32
	expected, afterOption, inFind := true, false, false
	for i, w := range c {
		mayBeValue := afterOption // which options take one is not known
		afterOption = strings.HasPrefix(w.Text, "-")
		if inFind && slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, w.Text) {
			expected, afterOption = true, false
			continue
		}
		if !expected || i > 0 && (afterOption || w.isSetting()) {
			continue
		}
		if all = append(all, c[i:]); len(all) == maxLaunches {
			break
		}
		switch path.Base(w.Text) {
		case "builtin", "busybox", "doas", "env", "exec", "nice", "nohup", "setsid", "stdbuf", "sudo", "time", "timeout", "xargs":
		case "command": // with -v or -V it only looks a name up
			expected = i+1 == len(c) || !strings.EqualFold(c[i+1].Text, "-v")
		case "find":
			expected, inFind = mayBeValue, true
		default:
			expected = mayBeValue
		}
	}
	return all
}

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
		operands := slices.DeleteFunc(slices.Clone(arguments), func(w Word) bool { return strings.HasPrefix(w.Text, "-") })
		if slices.ContainsFunc(arguments, func(w Word) bool { return strings.HasPrefix(w.Text, "-") && strings.Contains(w.Text, "c") }) {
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
