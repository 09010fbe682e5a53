package config

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/pflag"

	"agentctl/pkg/tools/command"
)

// Tools says what the model may do, and where.
type Tools struct {
	Groups      []string
	Workspace   string
	Allow, Deny []string
	Hooks       []string
	MCPConfig   string
	// Only a config file has these.
	Commands []command.Spec
	Agents   []SubAgent

	Sandbox               string
	AllowRead, AllowWrite []string
	AllowNet              bool
	AllowHost             []string
	PassEnv               []string
	Reveal                []string
}

func (t *Tools) declare(f *pflag.FlagSet) {
	f.StringSliceVar(&t.Groups, "tools", nil, "grant a `LIST` of groups: calculator, read, write, shell, fetch (default none)")
	f.StringVarP(&t.Workspace, "workspace", "C", ".", "the `DIR` that tools work in")
	f.StringArrayVar(&t.Allow, "allow", nil, "allow only calls that match this `RULE`, TOOL or TOOL(GLOB) (repeatable)")
	f.StringArrayVar(&t.Deny, "deny", nil, "deny calls that match this `RULE` (repeatable)")
	f.StringArrayVar(&t.Hooks, "hook", nil, "run a command with each such event on stdin, as `EVENT=COMMAND` (repeatable)")
	f.StringVar(&t.MCPConfig, "mcp-config", "", "use the tools of the MCP servers in this `FILE`")
	f.StringVar(&t.Sandbox, "sandbox", "on", "the `MODE` of the shell's sandbox: on, read-only or off")
	f.StringArrayVar(&t.AllowRead, "allow-read", nil, "let the sandbox read `DIR` (repeatable)")
	f.StringArrayVar(&t.AllowWrite, "allow-write", nil, "let the sandbox write to `DIR` (repeatable)")
	f.StringArrayVar(&t.AllowHost, "allow-host", nil, "let the sandbox reach `HOST[:PORT]`, as in *.example.com or localhost:5432 (repeatable)")
	f.BoolVar(&t.AllowNet, "allow-net", false, "let the sandbox reach the whole network")
	f.StringSliceVar(&t.PassEnv, "pass-env", nil, "let children see the secret variable `NAME` (repeatable)")
	f.StringArrayVar(&t.Reveal, "reveal", nil, "do not mask the secrets of the files that match `GLOB`, or with - of stdin and rows (repeatable)")
}

func (t *Tools) validate(given Sources) error {
	return cmp.Or(
		given.NotEmpty("mcp-config", t.MCPConfig),
		OneOf("--sandbox mode", t.Sandbox, SandboxModes()),
		t.validateAllowHost(),
		trimToOneOf("tool group", t.Groups, ToolGroups()),
	)
}

func (t *Tools) validateAllowHost() error {
	if t.Sandbox == "off" && len(t.AllowHost) > 0 {
		return errors.New("--allow-host cannot be enforced with --sandbox=off, which opens every host; choose one")
	}
	return nil
}

// Grants reports whether --tools has group.
func (t Tools) Grants(group string) bool { return slices.Contains(t.Groups, group) }

// Writes reports whether the runs are writing runs.
func (t Tools) Writes() bool {
	return t.Grants("write") || t.Grants("shell") && t.Sandbox != "read-only"
}

// SandboxModes returns the values of --sandbox.
func SandboxModes() []string { return []string{"on", "read-only", "off"} }

// ToolGroups returns the values of --tools.
func ToolGroups() []string { return []string{"calculator", "read", "write", "shell", "fetch", "none"} }
