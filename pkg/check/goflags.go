package check

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/secret"
)

// verboseFlag is -v under a name that only go test knows. With -v itself in GOFLAGS,
// go build, go vet, go run and go generate would print the names of packages.
const verboseFlag = "-test.v"

// goTests is what a survey has learnt about a check's use of go test, which gives no
// counts unless it is asked to.
type goTests struct {
	quiet   bool // one runs without -v
	verbose bool // one runs with it
	// noticed means that the check could tell if we asked, as by reading the output or GOFLAGS.
	noticed bool
	// copied and searched mean that tee saves the output, and that some command searches text.
	copied, searched bool
}

// note takes in one go test command.
func (g *goTests) note(arguments []string, at place) {
	if slices.ContainsFunc(arguments, isJSONFlag) {
		g.noticed = true // -test.v would replace the framing that -json relies on
	}
	if slices.ContainsFunc(arguments, isVerboseFlag) {
		g.verbose = true
		return
	}
	g.quiet = true
	g.noticed = g.noticed || at.output != shown
	g.copied = g.copied || at.copied
}

// allVerbose reports whether each go test has a -v of its own.
func (g goTests) allVerbose() bool { return g.verbose && !g.quiet }

// noteSource takes in a script or a Makefile. One that has `go build $(GOFLAGS)` would break.
func (g *goTests) noteSource(source string) {
	g.noticed = g.noticed || strings.Contains(source, "GOFLAGS")
}

// verboseEnv returns the variable that makes go test name each test, or nil if that
// is needless or could change the verdict.
func (g goTests) verboseEnv(secrets *secret.Masker) []string {
	if !g.quiet || g.noticed {
		return nil
	}
	if g.copied && g.searched {
		return nil
	}
	own := userGoFlags()
	flags := strings.Fields(own)
	if slices.ContainsFunc(flags, isVerboseFlag) || slices.ContainsFunc(flags, isJSONFlag) {
		return nil
	}
	if secrets.Mask(own) != own { // the shell withholds it, and so must we
		return nil
	}
	return []string{"GOFLAGS=" + strings.TrimSpace(own+" "+verboseFlag)}
}

func isVerboseFlag(word string) bool { return flagName(word) == "v" || flagName(word) == "test.v" }

func isJSONFlag(word string) bool { return flagName(word) == "json" }

func flagName(word string) string {
	if !strings.HasPrefix(word, "-") {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
	return name
}

// userGoFlags returns the variable, or else what go env -w has saved, which ours would hide.
func userGoFlags() string {
	if flags := os.Getenv("GOFLAGS"); flags != "" {
		return flags
	}
	file := os.Getenv("GOENV")
	if file == "" {
		config, _ := os.UserConfigDir()
		file = filepath.Join(config, "go", "env")
	}
	if !filepath.IsAbs(file) { // such as "off"
		return ""
	}
	saved, _ := os.ReadFile(file) // most users have none
	flags := ""
	for line := range strings.Lines(string(saved)) {
		if value, found := strings.CutPrefix(line, "GOFLAGS="); found {
			flags = strings.TrimSpace(value)
		}
	}
	return flags
}
