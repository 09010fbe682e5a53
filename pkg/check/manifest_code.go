package check

import (
	"regexp"
	"slices"
	"strings"
)

// These manifests are programs, so they are read only roughly.

// gradleEntries returns the lines of a build script as code. It leaves out versions and the
// lines that only name a dependency, and lists included projects apart.
func gradleEntries(text string) (all []string, _ error) {
	const (
		configuration = `(\w*([iI]mplementation|[aA]pi|Only|[aA]nnotationProcessor)|classpath|kapt|ksp)`
		argument      = `(["'][^"'$]*(\$\{?[\w.]+}?)?["']|[\w.]+|\w+\((["'][^"'$]*["']|[\w.]+)\)|group:[^;{]*)`
		frame         = `(dependencies|repositories) ?\{|(mavenCentral|google)\(\)|}`
	)
	dependency := regexp.MustCompile(`^(` + configuration + `[ (]+` + argument + `\)?|` + frame + `)$`)
	version := regexp.MustCompile(`(?i)(version[ =(]*)["'][\w.-]+["']`)
	include := regexp.MustCompile(`^include[ (][^;{]*$`)
	for _, line := range codeLines(text, "//") {
		switch {
		case dependency.MatchString(line):
		case include.MatchString(line):
			for _, word := range tokens(line) {
				all = append(all, "include="+word)
			}
		default:
			all = append(all, "code="+version.ReplaceAllString(line, "$1"))
		}
	}
	return all, nil
}

// viteEntries returns the block of a Vite config that Vitest reads.
func viteEntries(text string) (all []string, _ error) {
	words := tokens(text)
	for i := 0; i+2 < len(words); i++ {
		if strings.Trim(words[i], `"'`) == "test" && words[i+1] == ":" {
			end := closing(words, i+2)
			all = append(all, "test="+strings.Join(words[i+2:end], " "))
			i = end - 1
		}
	}
	return all, nil
}

// cmakeEntries returns the commands that declare tests or switch them on, and the files of tests.
func cmakeEntries(text string) (all []string, _ error) {
	const (
		switches globs = "if elseif option set include add_subdirectory"
		lists    globs = "add_executable target_sources list file"
	)
	command := regexp.MustCompile(`(\w+)\s*\(((?:"[^"]*"|\([^()]*\)|[^()"])*)\)`)
	for _, match := range command.FindAllStringSubmatch(strings.Join(codeLines(text, "#"), "\n"), -1) {
		name, arguments := strings.ToLower(match[1]), strings.Fields(match[2])
		isSwitch := switches.Match(name) && mentionsTests(match[2])
		switch {
		case isSwitch && strings.Contains(strings.ToLower(match[2]), "version"):
		case isSwitch || mentionsTests(name) || name == "return":
			all = append(all, "test="+name+" "+strings.Join(arguments, " "))
		case lists.Match(name):
			for _, argument := range arguments {
				if mentionsTests(argument) {
					all = append(all, "test="+argument)
				}
			}
		}
	}
	return all, nil
}

// bazelEntries returns the rules that are tests, without their dependencies.
func bazelEntries(text string) (all []string, _ error) {
	words := tokens(strings.Join(codeLines(text, "#"), "\n"))
	for i := 0; i+1 < len(words); i++ {
		if words[i+1] != "(" || !mentionsTests(words[i]) {
			continue
		}
		end := closing(words, i+1)
		rule := slices.Clone(words[i:end])
		if deps := slices.Index(rule, "deps"); deps >= 0 && deps+2 < len(rule) {
			rule = slices.Delete(rule, deps, closing(rule, deps+2))
		}
		all = append(all, "test="+strings.Join(rule, " "))
		i = end - 1
	}
	return all, nil
}

// tokens splits code of the C family into words, strings and signs. It drops comments,
// and commas, which formatters add.
func tokens(text string) []string {
	token := regexp.MustCompile(`(?s)//[^\n]*|/\*.*?(\*/|$)|r#+".*?("#+|$)|"(\\.|[^"\\])*"?|'(\\.|[^'\\])'|\w+|\S`)
	return slices.DeleteFunc(token.FindAllString(text, -1), func(word string) bool {
		return word == "," || strings.HasPrefix(word, "//") || strings.HasPrefix(word, "/*")
	})
}

// closing returns the index after the bracket that closes the one at open, or
// after that word if it is none.
func closing(words []string, open int) int {
	for i, depth := open, 0; i < len(words); i++ {
		switch words[i] {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		}
		if depth <= 0 {
			return i + 1
		}
	}
	return len(words)
}
