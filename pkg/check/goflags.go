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

// goUsage describes how a check runs go test, which gives no counts without -v. As a rule
// -v goes into GOFLAGS. Where that would not work, or the check could tell, a wrapper adds it.
type goUsage struct {
	quiet   bool // some go test has no -v
	verbose bool // some go test has -v
	json    bool // some go test has -json
	hidden  bool // the output of some go test is filtered or saved
	// usesFlags means that the check sets GOFLAGS, or reads it as in `go build $(GOFLAGS)`.
	usesFlags bool
	// copied means that tee saves the output, and searched that some command searches text.
	copied, searched bool
}

// addCommand records one go test command.
func (g *goUsage) addCommand(arguments []string, at place) {
	switch {
	case slices.ContainsFunc(arguments, isJSONFlag):
		g.json = true
	case slices.ContainsFunc(arguments, isVerboseFlag):
		g.verbose = true
	default:
		g.quiet = true
	}
	g.hidden = g.hidden || at.output != shown
	g.copied = g.copied || at.copied
}

// addSource records a script or a Makefile.
func (g *goUsage) addSource(source string) {
	g.usesFlags = g.usesFlags || strings.Contains(source, "GOFLAGS")
}

// allVerbose reports whether each go test has a -v of its own.
func (g goUsage) allVerbose() bool { return g.verbose && !g.quiet && !g.json }

// needsWrapper reports whether the check's own output cannot give the counts.
func (g goUsage) needsWrapper() bool {
	if g.hidden {
		return true
	}
	readsCopy := g.copied && g.searched
	// In GOFLAGS, -test.v would replace the framing that -json relies on.
	flagInterferes := g.usesFlags || readsCopy || g.json
	return g.quiet && flagInterferes
}

// verboseEnv returns the variable that makes go test name each test, or nil if that
// is needless or could change the verdict.
func (g goUsage) verboseEnv(secrets *secret.Masker) []string {
	if !g.quiet || g.needsWrapper() {
		return nil
	}
	own := userGoFlags()
	flags := strings.Fields(own)
	if slices.ContainsFunc(flags, isVerboseFlag) || slices.ContainsFunc(flags, isJSONFlag) {
		return nil
	}
	return variable("GOFLAGS", strings.TrimSpace(own+" "+verboseFlag), secrets)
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
