package config

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/pflag"
)

// A configFolder makes the paths in a config file relative to that file.
type configFolder string

// anchorSetting anchors the paths in the value of a flag.
func (f configFolder) anchorSetting(flag *pflag.Flag, value string) string {
	if placeholder, _ := pflag.UnquoteUsage(flag); placeholder == "FILE" || placeholder == "DIR" {
		return f.anchor(value)
	}
	switch flag.Name {
	case "schema":
		if !IsInlineJSON(value) {
			return f.anchor(value)
		}
	case "key-command":
		return f.anchorLine(value)
	case "hook":
		if event, line, ok := strings.Cut(value, "="); ok {
			return event + "=" + f.anchorLine(line)
		}
	}
	return value
}

// anchor makes a relative path start from the folder, and ~/ from the user's home.
func (f configFolder) anchor(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	isNoPath := path == "" || path == "-" || strings.HasPrefix(path, "{{") // "{{" starts a batch's placeholder
	if isNoPath || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(string(f), path)
}

// anchorArgs anchors a program that is given by its path, and each argument
// that names a file beside the config, as the script of an interpreter does.
func (f configFolder) anchorArgs(args []string) []string {
	for i, arg := range args {
		isProgramPath := i == 0 && filepath.Base(arg) != arg
		isScript := i > 0 && f.holds(arg)
		if isProgramPath || isScript {
			args[i] = f.anchor(arg)
		}
	}
	return args
}

// anchorLine is anchorArgs for the first two words of a shell line.
func (f configFolder) anchorLine(line string) string {
	quote, folder := "'", strings.ReplaceAll(string(f), "'", `'\''`)
	if runtime.GOOS == "windows" {
		quote, folder = `"`, string(f)
	}
	words := strings.SplitN(line, " ", 3)
	for i, word := range words[:min(len(words), 2)] {
		if strings.ContainsAny(word, "$~='\"`(<>") || filepath.IsAbs(word) {
			continue
		}
		isProgramPath := i == 0 && strings.Contains(word, "/")
		isScript := i > 0 && f.holds(word)
		if isProgramPath || isScript {
			words[i] = quote + folder + quote + "/" + word
		}
	}
	return strings.Join(words, " ")
}

func (f configFolder) holds(path string) bool {
	info, err := os.Stat(f.anchor(path))
	return err == nil && info.Mode().IsRegular()
}
