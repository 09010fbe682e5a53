package rule

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"agentctl/pkg/internal/glob"
)

func (l List) judgeShell(source string) error {
	line, err := parseLine(source)
	if err != nil {
		return fmt.Errorf("denied, because the line cannot be checked against the rules: %w; write a simpler one", err)
	}
	denials := List{deny: l.deny}
	if err := denials.decide(source, func(r Rule) bool { return glob.Text(r.Glob, source) }); err != nil {
		return err
	}
	for _, c := range line.commands {
		if err := denials.judgeLaunches(c, 0); err != nil {
			return err
		}
	}
	if l.allow == nil {
		return nil
	}
	if line.unsafe != "" {
		return l.notAllowed(line.unsafe)
	}
	for _, c := range line.commands {
		if text := c.String(); !slices.ContainsFunc(l.allow, func(r Rule) bool { return c.surelyIs(r.Glob, text) }) {
			return l.notAllowed(fmt.Sprintf("%.200q", text))
		}
	}
	return nil
}

// judgeLaunches applies deny rules to c, and to what c runs if it is a program
// known to run its arguments.
func (l List) judgeLaunches(c command, depth int) error {
	const maxLaunchDepth = 3
	if len(l.deny) == 0 {
		return nil
	}
	text := c.String()
	for _, launched := range c.launches() {
		plain := launched.withoutGitOptions()
		if err := l.decide(text, func(r Rule) bool { return launched.mayBe(r.Glob) || plain.mayBe(r.Glob) }); err != nil {
			return err
		}
		script, known := launched.script()
		if script == "" && known {
			continue
		}
		line, err := parseLine(script)
		if !known || err != nil || depth == maxLaunchDepth {
			return fmt.Errorf("%.200q is denied, because what it runs cannot be checked against the rules; run the commands directly", text)
		}
		for _, inner := range line.commands {
			if err := l.judgeLaunches(inner, depth+1); err != nil {
				return err
			}
		}
		break // the words that follow were the script
	}
	return nil
}

// launches returns c, and each end of it that may be a command which it starts.
func (c command) launches() (all []command) {
	const maxLaunches = 32
	expected, afterOption, inFind := true, false, false
	for i, w := range c {
		mayBeValue := afterOption // which options take one is not known
		afterOption = strings.HasPrefix(w.text, "-")
		if inFind && slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, w.text) {
			expected, afterOption = true, false
			continue
		}
		if !expected || i > 0 && (afterOption || w.isSetting()) {
			continue
		}
		if all = append(all, c[i:]); len(all) == maxLaunches {
			break
		}
		switch path.Base(w.text) {
		case "builtin", "busybox", "doas", "env", "exec", "nice", "nohup", "setsid", "stdbuf", "sudo", "time", "timeout", "xargs":
		case "command": // with -v or -V it only looks a name up
			expected = i+1 == len(c) || !strings.EqualFold(c[i+1].text, "-v")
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
func (w word) isSetting() bool {
	_, err := strconv.ParseFloat(strings.TrimRight(w.text, "smhd"), 64)
	return err == nil || strings.Contains(w.text[:w.known], "=")
}

// withoutGitOptions turns "git -C dir push" into "git push".
func (c command) withoutGitOptions() command {
	if path.Base(c[0].text) != "git" {
		return c
	}
	i := 1
	for ; i < len(c) && strings.HasPrefix(c[i].text, "-"); i++ {
		if slices.Contains([]string{"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}, c[i].text) {
			i++
		}
	}
	return slices.Concat(c[:1], c[min(i, len(c)):])
}

// script returns the shell code that c is given to run, if any.
func (c command) script() (code string, known bool) {
	arguments := c[1:]
	switch path.Base(c[0].text) {
	case "eval", "trap":
		return arguments.String(), arguments.literal()
	case "alias":
		return "", len(arguments) == 0
	case "sh", "bash", "dash", "ksh", "zsh":
		operands := slices.DeleteFunc(slices.Clone(arguments), func(w word) bool { return strings.HasPrefix(w.text, "-") })
		if slices.ContainsFunc(arguments, func(w word) bool { return strings.HasPrefix(w.text, "-") && strings.Contains(w.text, "c") }) {
			return operands.join("\n"), arguments.literal()
		}
		return "", len(operands) > 0 || arguments.String() == "--version" // with no file, it runs its standard input
	}
	return "", true
}

// surelyIs reports whether c, which reads as text, matches pattern and runs the
// program that pattern names.
func (c command) surelyIs(pattern, text string) bool {
	program := c[0].text
	named, _, _ := strings.Cut(pattern, " ")
	disguised := !c[:1].literal() || strings.ContainsAny(program, " \t\n") ||
		program != named && (strings.Contains(program, "..") || strings.Contains(program, "/") && !strings.Contains(named, "/"))
	return pattern == "*" || !disguised && matchesCommand(pattern, text)
}

// mayBe reports whether c could match pattern once it is expanded, under its own
// name or that of its program without the folder.
func (c command) mayBe(pattern string) bool {
	if !c[:1].literal() {
		return true
	}
	text, whole := c.knownStart()
	fixed, _, starred := strings.Cut(pattern, "*")
	folder, _ := path.Split(c[0].text)
	return slices.ContainsFunc([]string{text, text[len(folder):]}, func(text string) bool {
		// What is unknown may be empty, and then the space before it goes too.
		return matchesCommand(pattern, strings.TrimSuffix(text, " ")) ||
			!whole && (strings.HasPrefix(fixed, text) || starred && strings.HasPrefix(text, fixed))
	})
}

// matchesCommand lets "ls *" match a bare "ls".
func matchesCommand(pattern, text string) bool {
	return glob.Text(pattern, text) || glob.Text(pattern, text+" ")
}
