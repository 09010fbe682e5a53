package input

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/agent"
)

// A shell turns `-f *.py` into `-f a.py b.py c.py`, where all but the first name
// are arguments, like the words of the task.

// SplitPattern moves the names that such a pattern has left in args to files. They are the
// arguments that resemble an attached file and stand before the task, or after a task in quotes.
func SplitPattern(args, attached []string) (words, files []string) {
	alike := func(arg string) bool {
		return isRegular(arg) && slices.ContainsFunc(attached, func(file string) bool { return mayShareGlob(arg, file) })
	}
	for len(args) > 0 && alike(args[0]) {
		files = append(files, args[0])
		args = args[1:]
	}
	if len(args) > 1 && !slices.ContainsFunc(args[1:], func(arg string) bool { return !alike(arg) }) {
		return args[:1], append(files, args[1:]...)
	}
	return args, files
}

// mayShareGlob reports whether two paths have one extension, or one folder other than the current one.
func mayShareGlob(a, b string) bool {
	sameExtension := filepath.Ext(a) != "" && filepath.Ext(a) == filepath.Ext(b)
	sameFolder := filepath.Dir(a) != "." && filepath.Dir(a) == filepath.Dir(b)
	return sameExtension || sameFolder
}

// strayNames warns of words that may have been meant as attachments.
func (s Sources) strayNames() []agent.Warning {
	if len(s.Args) < 2 || !slices.ContainsFunc(s.Files, isRegular) {
		return nil
	}
	names := slices.DeleteFunc(slices.Clone(s.Args), func(arg string) bool { return !isRegular(arg) })
	if len(names) == 0 {
		return nil
	}
	return []agent.Warning{{
		Code: agent.CodeUnmatched,
		Warning: fmt.Sprintf("not attached, but taken as words of the task: %.300s; put -f before each file, or the task in quotes",
			strings.Join(names, ", ")),
	}}
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
