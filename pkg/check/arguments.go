package check

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/internal/shellscript"
	"agentctl/pkg/internal/testfiles"
)

// expand returns the words of a command. A variable that is not set is assumed to name
// the current folder, as in "$ROOT/check.sh".
func expand(command shellscript.Command) (words []string) {
	for _, word := range command {
		text := word.Expand(os.Getenv)
		lostItsStart := strings.HasPrefix(word.Text, "$") && strings.HasSuffix(word.Text, text)
		if lostItsStart && strings.HasPrefix(text, "/") {
			text = "." + text
		}
		words = append(words, text)
	}
	return words
}

// programName drops a program's folder, and a version as in ruff@0.5.
func programName(word string) string {
	name, _, _ := strings.Cut(filepath.Base(word), "@")
	return strings.TrimSuffix(name, ".exe")
}

// lookUp returns a program's row or nil, and the arguments after the words that name it.
func lookUp(name string, arguments []string) (*program, []string) {
	if name == "node" && slices.Contains(arguments, "--test") {
		return programNamed("node:--test"), arguments
	}
	if rest := fromOperand(arguments); len(rest) > 0 {
		if row := programNamed(name + ":" + rest[0]); row != nil {
			return row, rest[1:]
		}
	}
	return programNamed(name), arguments
}

func programNamed(name string) *program {
	for i := range programs {
		if programs[i].names.Match(name) {
			return &programs[i]
		}
	}
	return nil
}

// fromOperand returns words from their first operand on. It skips options, settings such as A=b, and a toolchain such as +nightly.
func fromOperand(words []string) []string {
	for i := 0; i < len(words); i++ {
		word := words[i]
		switch {
		case valueOptions.Match(word):
			i++
		case !isOption(word) && !strings.Contains(word, "="):
			return words[i:]
		}
	}
	return nil
}

func isOption(word string) bool { return strings.IndexAny(word, "-+") == 0 }

// An interpreter runs the file that its first operand names, unless an option says otherwise.
type interpreter struct {
	names globs
	// These are options of one letter, which can be joined as in -Im. With one of noFile it
	// runs no file, one of takeValue has a value, and takeModule is followed by a module.
	noFile, takeValue, takeModule string
	// These are the other options.
	longNoFile, longTakeValue globs
}

var interpreters = []interpreter{
	{names: "sh bash dash zsh ksh", noFile: "cns", takeValue: "oO", longTakeValue: "--rcfile --init-file"},
	{names: "python pypy", noFile: "c", takeValue: "WX", takeModule: "m"},
	{
		names:         "node tsx ts-node",
		noFile:        "epc",
		takeValue:     "rC",
		longNoFile:    "--eval --print --test --check --run",
		longTakeValue: "--import --require --loader --experimental-loader --conditions --env-file --test-* --project --tsconfig",
	},
	{names: "ruby", noFile: "ecS", takeValue: "IrCE"},
	{names: "perl", noFile: "eEc", takeValue: "IMm"},
	{names: "php", noFile: "rlS", takeValue: "dc"},
	{names: "pwsh", longNoFile: "-c -Command -command", longTakeValue: "-ExecutionPolicy"},
	{names: "bats", takeValue: "fjFo", longTakeValue: "--filter* --jobs --formatter --output"},
	{names: ". source"},
}

func interpreterNamed(word string) *interpreter {
	name := programName(word)
	if name != "." {
		name = strings.TrimRight(name, "0123456789.")
	}
	for i := range interpreters {
		if interpreters[i].names.Match(name) {
			return &interpreters[i]
		}
	}
	return nil
}

// codeOf says whose code a command runs: a script's, or a Python module's, which is
// returned with its arguments. Both are empty if it names neither.
func codeOf(words []string) (script string, module []string) {
	if in := interpreterNamed(words[0]); in != nil {
		return in.codeOf(words[1:])
	}
	if i := slices.Index(words, "-m"); i > 0 && programName(words[0]) == "coverage" {
		return "", words[i+1:]
	}
	if filepath.Base(words[0]) != words[0] || testfiles.IsCode(words[0]) {
		return words[0], nil
	}
	return "", nil
}

func (in *interpreter) codeOf(arguments []string) (script string, module []string) {
	for i := 0; i < len(arguments); i++ {
		word := arguments[i]
		switch {
		case word == "-" || in.longNoFile.Match(word):
			return "", nil
		case !isOption(word):
			return word, nil
		case strings.HasPrefix(word, "--") || in.longTakeValue.Match(word):
			if in.longTakeValue.Match(word) && !strings.Contains(word, "=") {
				i++
			}
			continue
		}
		at := strings.IndexAny(word, in.noFile+in.takeValue+in.takeModule)
		if at < 0 {
			continue
		}
		letter := word[at : at+1]
		value := word[at+1:]
		switch {
		case strings.Contains(in.noFile, letter):
			return "", nil
		case letter == in.takeModule && value == "":
			return "", arguments[i+1:]
		case letter == in.takeModule:
			return "", append([]string{value}, arguments[i+1:]...)
		case value == "":
			i++
		}
	}
	return "", nil
}
