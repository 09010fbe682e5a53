package shell

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"agentctl/pkg/internal/glob"
	"agentctl/pkg/internal/shellscript"
	"agentctl/pkg/tools/rule"
)

// RuleKind reads a glob as a command. Every command of a line is judged, at any
// depth, and a line that cannot be understood is denied.
var RuleKind rule.Kind = lineKind{}

type lineKind struct{}

func (lineKind) Check(rule.Rule) error { return nil }

func (lineKind) Judge(l rule.List, source string) error {
	line, err := parseLine(source)
	if err != nil {
		return fmt.Errorf("denied, because the line cannot be checked against the rules: %w; write a simpler one", err)
	}
	denials := rule.List{Deny: l.Deny}
	if err := denials.Decide(source, func(r rule.Rule) bool { return glob.Text(r.Glob, source) }); err != nil {
		return err
	}
	for _, c := range line.Commands() {
		if err := judgeLaunches(denials, c, 0); err != nil {
			return err
		}
	}
	if l.Allow == nil {
		return nil
	}
	if line.Unsafe != "" {
		return l.NotAllowed(line.Unsafe)
	}
	for _, c := range line.Commands() {
		text := c.String()
		if !slices.ContainsFunc(l.Allow, func(r rule.Rule) bool { return surelyIs(c, r.Glob, text) }) {
			return l.NotAllowed(fmt.Sprintf("%.200q", text))
		}
	}
	return nil
}

// parseLine refuses a line that the parser and the shell might read differently.
func parseLine(source string) (shellscript.Line, error) {
	const maxLine = 128 << 10
	if len(source) > maxLine {
		return shellscript.Line{}, fmt.Errorf("it is over %d KiB long", maxLine>>10)
	}
	// The parser skips these, but a shell does not.
	if strings.ContainsAny(source, "\r\x00") {
		return shellscript.Line{}, errors.New("it holds a carriage return or NUL")
	}
	if runtime.GOOS == "windows" && strings.ContainsAny(source, `'\%^`) {
		return shellscript.Line{}, errors.New(`cmd.exe reads ' \ % and ^ in its own way`)
	}
	return shellscript.Parse(source)
}

// judgeLaunches applies deny rules to c, and to what c runs if it is a program
// known to run its arguments.
func judgeLaunches(l rule.List, c shellscript.Command, depth int) error {
	const maxLaunchDepth = 3
	if len(l.Deny) == 0 {
		return nil
	}
	text := c.String()
	for _, launched := range c.Launches() {
		plain := withoutGitOptions(launched)
		if err := l.Decide(text, func(r rule.Rule) bool { return mayBe(launched, r.Glob) || mayBe(plain, r.Glob) }); err != nil {
			return err
		}
		script, known := launched.Script()
		if script == "" && known {
			continue
		}
		line, err := parseLine(script)
		if !known || err != nil || depth == maxLaunchDepth {
			return fmt.Errorf("%.200q is denied, because what it runs cannot be checked against the rules; run the commands directly", text)
		}
		for _, inner := range line.Commands() {
			if err := judgeLaunches(l, inner, depth+1); err != nil {
				return err
			}
		}
		break // the words that follow were the script
	}
	return nil
}

// withoutGitOptions turns "git -C dir push" into "git push".
func withoutGitOptions(c shellscript.Command) shellscript.Command {
	if path.Base(c[0].Text) != "git" {
		return c
	}
	i := 1
	for ; i < len(c) && strings.HasPrefix(c[i].Text, "-"); i++ {
		if slices.Contains([]string{"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}, c[i].Text) {
			i++
		}
	}
	return slices.Concat(c[:1], c[min(i, len(c)):])
}

// surelyIs reports whether c, which reads as text, matches pattern and runs the
// program that pattern names.
func surelyIs(c shellscript.Command, pattern, text string) bool {
	if pattern == "*" {
		return true
	}
	program := c[0].Text
	named, _, _ := strings.Cut(pattern, " ")
	if !c[:1].IsLiteral() || strings.ContainsAny(program, " \t\n") {
		return false
	}
	// A * in the program's name must not lead to another folder, as "ls*" would to "ls/../x".
	addsFolder := strings.Contains(program, "/") && !strings.Contains(named, "/")
	if program != named && (addsFolder || strings.Contains(program, "..")) {
		return false
	}
	return matchesCommand(pattern, text)
}

// mayBe reports whether c could match pattern once it is expanded, under its own
// name or that of its program without the folder.
func mayBe(c shellscript.Command, pattern string) bool {
	if !c[:1].IsLiteral() {
		return true
	}
	text, whole := c.KnownStart()
	fixed, _, starred := strings.Cut(pattern, "*")
	folder, _ := path.Split(c[0].Text)
	return slices.ContainsFunc([]string{text, text[len(folder):]}, func(text string) bool {
		// What is unknown may be empty, and then the space before it goes too.
		if matchesCommand(pattern, strings.TrimSuffix(text, " ")) {
			return true
		}
		startsAlike := strings.HasPrefix(fixed, text) || starred && strings.HasPrefix(text, fixed)
		return !whole && startsAlike
	})
}

// matchesCommand lets "ls *" match a bare "ls".
func matchesCommand(pattern, text string) bool {
	return glob.Text(pattern, text) || glob.Text(pattern, text+" ")
}
