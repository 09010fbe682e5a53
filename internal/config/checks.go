package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"agentctl/pkg/agent"
)

// Checks say what must hold for a run to count as done.
type Checks struct {
	Schema     string
	Until      []string
	Assert     []string
	Protect    []string
	Unprotect  []string
	OnlyChange []string
	FailOn     []string
	IfFailing  bool
	Prove      bool
	Reviewer   string
}

func (c *Checks) declare(f *pflag.FlagSet) {
	f.StringVar(&c.Schema, "schema", "", "the answer must fit this JSON Schema, given as `FILE|JSON`")
	f.StringArrayVar(&c.Until, "until", nil, "go on until this `COMMAND` succeeds, with the answer on its stdin (repeatable)")
	f.StringArrayVar(&c.Assert, "assert", nil, "judge the final answer once by this `COMMAND`, unseen by the model (repeatable)")
	f.StringArrayVar(&c.Protect, "protect", nil, "fail if a file that matches `GLOB` changes (repeatable)")
	f.StringArrayVar(&c.OnlyChange, "only-change", nil, "fail if a file changes that matches no such `GLOB` (repeatable)")
	f.StringArrayVar(&c.Unprotect, "unprotect", nil,
		"judge by the run's own version of a `GLOB`, or of tests, snapshots, settings or script; or let counts fall (repeatable)")
	f.BoolVar(&c.IfFailing, "if-failing", false, "call no model if --until passes before any change")
	f.BoolVar(&c.Prove, "prove", false, "demand a test that fails without the change")
	f.StringVar(&c.Reviewer, "reviewer", "", "have `MODEL` read the checked change, and approve it or object")
	f.StringSliceVar(&c.FailOn, "fail-on", nil, "fail on a `LIST` of warning codes, such as denied,fallback,compaction")
}

func (c *Checks) validate(given Sources) error {
	if given.FromFlag("fail-on") && len(c.FailOn) == 0 {
		return errors.New("--fail-on is empty; give it a value, or leave it out")
	}
	return cmp.Or(
		given.NotEmpty("schema", c.Schema),
		given.NotEmpty("reviewer", c.Reviewer),
		given.NotEmpty("until", c.Until...),
		given.NotEmpty("assert", c.Assert...),
		trimToOneOf("--fail-on code", c.FailOn, FailOnCodes()),
	)
}

// Commands returns the lines of --until and --assert.
func (c Checks) Commands() []string { return slices.Concat(c.Until, c.Assert) }

// FailOnCodes returns the values of --fail-on.
func FailOnCodes() []string { return names(agent.FailOnCodes()) }

// IsInlineJSON tells a schema that is written out from the name of its file.
func IsInlineJSON(value string) bool { return strings.HasPrefix(strings.TrimSpace(value), "{") }
