package main

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/catalog"
	"agentctl/pkg/tools"
)

// settings holds the value of every flag, whichever source gave it.
type settings struct {
	model, provider, baseURL, api, keyCommand, price string
	headers, fallbacks                               []string

	system, systemFiles, params []string
	temperature                 float64
	maxTokens                   int
	reasoning                   string
	cot, rawDeltas              bool

	grants, allow, deny, passEnv  []string
	allowRead, allowWrite, hooks  []string
	workspace, mcpConfig, sandbox string
	allowNet                      bool

	maxSteps, maxTotalTokens, retries int
	maxCost                           float64
	timeout, idleTimeout, toolTimeout time.Duration

	schema, until   string
	protect, failOn []string

	stream, quiet, verbose, noStdin bool
	format, log                     string
	files                           []string
	session, record, replay         string

	config   string
	noConfig bool

	// Only a config file has these.
	commands  []tools.CommandSpec
	providers []catalog.Vendor

	// Each group is shared by the commands that take it.
	modelFlags, promptFlags, toolFlags, limitFlags, checkFlags *pflag.FlagSet
	outputFlags, inputFlags, stateFlags, configFlags           *pflag.FlagSet

	sources map[string]source // by key, of what is not at its default
}

func newSettings() *settings {
	s := &settings{sources: map[string]source{}}
	s.declareModelFlags()
	s.declarePromptFlags()
	s.declareToolFlags()
	s.declareLimitFlags()
	s.declareCheckFlags()
	s.declareRunFlags()

	f := newFlagGroup("Settings", &s.configFlags)
	f.StringVarP(&s.config, "config", "c", "", "read settings from this YAML `FILE`")
	f.BoolVar(&s.noConfig, "no-config", false, "skip the config file in the user's config folder")
	return s
}

// addAgentFlags gives cmd the flags that describe an agent.
func (s *settings) addAgentFlags(cmd *cobra.Command) {
	addFlagGroups(cmd, s.modelFlags, s.promptFlags, s.toolFlags, s.limitFlags, s.checkFlags, s.configFlags)
}

func (s *settings) declareModelFlags() {
	f := newFlagGroup("Model", &s.modelFlags)
	f.StringVarP(&s.model, "model", "m", "", "the `MODEL`, as provider/model or a well-known name")
	f.StringVar(&s.provider, "provider", "", "the provider's `NAME`, if --model does not give it")
	f.StringVar(&s.baseURL, "base-url", "", "the provider's `URL`; a key is then optional")
	f.StringVar(&s.api, "api", "", "the `API` of an OpenAI-style server: responses or chat")
	f.StringArrayVar(&s.headers, "header", nil, "send this `HEADER`, as 'Name: value' (repeatable)")
	f.StringVar(&s.keyCommand, "key-command", "", "get the key from this `COMMAND`, and again after a 401")
	f.StringVar(&s.price, "price", "", "dollars for a million tokens, as `IN,OUT`")
	f.StringSliceVar(&s.fallbacks, "fallback", nil, "a `MODEL` that takes over when quota or retries run out (repeatable)")
}

func (s *settings) declarePromptFlags() {
	f := newFlagGroup("Prompt", &s.promptFlags)
	f.StringArrayVar(&s.system, "system", nil, "add `TEXT` to the system prompt (repeatable)")
	f.StringArrayVar(&s.systemFiles, "system-file", nil, "add a `FILE` to the system prompt (repeatable)")
	f.BoolVar(&s.cot, "cot", true, "ask the model to say what it is doing before each tool call")
	f.Float64Var(&s.temperature, "temperature", 0, "the sampling temperature, a `NUMBER`; unset sends none")
	f.StringVar(&s.reasoning, "reasoning", "", "the `LEVEL` of reasoning: off, low, medium or high")
	f.StringArrayVar(&s.params, "param", nil, "set any other request field, as `KEY=JSON` (repeatable)")
	f.BoolVar(&s.rawDeltas, "raw-deltas", false, "repeat text and reasoning as llm_stream events")
}

func (s *settings) declareToolFlags() {
	f := newFlagGroup("Tools", &s.toolFlags)
	f.StringSliceVar(&s.grants, "tools", nil, "grant a `LIST` of groups: calculator, read, write, shell, fetch (default none)")
	f.StringVarP(&s.workspace, "workspace", "C", ".", "the `DIR` that tools work in")
	f.StringArrayVar(&s.allow, "allow", nil, "allow only calls that match this `RULE`, TOOL or TOOL(GLOB) (repeatable)")
	f.StringArrayVar(&s.deny, "deny", nil, "deny calls that match this `RULE` (repeatable)")
	f.StringArrayVar(&s.hooks, "hook", nil, "run a command with each such event on stdin, as `EVENT=COMMAND` (repeatable)")
	f.StringVar(&s.mcpConfig, "mcp-config", "", "use the tools of the MCP servers in this `FILE`")
	f.StringVar(&s.sandbox, "sandbox", "on", "the `MODE` of the shell's sandbox: on or off")
	f.StringArrayVar(&s.allowRead, "allow-read", nil, "let the sandbox read `DIR` (repeatable)")
	f.StringArrayVar(&s.allowWrite, "allow-write", nil, "let the sandbox write to `DIR` (repeatable)")
	f.BoolVar(&s.allowNet, "allow-net", false, "let the sandbox reach the network")
	f.StringSliceVar(&s.passEnv, "pass-env", nil, "let children see the secret variable `NAME` (repeatable)")
}

func (s *settings) declareLimitFlags() {
	f := newFlagGroup("Limits", &s.limitFlags)
	f.IntVar(&s.maxSteps, "max-steps", agent.DefaultMaxSteps, "stop after `N` replies")
	f.IntVar(&s.maxTokens, "max-tokens", 0, "allow `N` tokens in one reply")
	f.IntVar(&s.maxTotalTokens, "max-total-tokens", 0, "allow `N` tokens in a run, input and output")
	f.Float64Var(&s.maxCost, "max-cost", 0, "allow a run to cost this many `DOLLARS`")
	f.Var(newDuration(&s.timeout, 0), "timeout", "the `TIME` for a whole run, such as 90s or 10m")
	f.Var(newDuration(&s.idleTimeout, llm.DefaultIdleTimeout), "idle-timeout", "the `TIME` to wait for data from the model")
	f.Var(newDuration(&s.toolTimeout, tools.DefaultTimeout), "tool-timeout", "the `TIME` for one tool call, hook or check")
	f.IntVar(&s.retries, "retries", agent.DefaultRetries, "try a failed model call again up to `N` times in a row")
}

func (s *settings) declareCheckFlags() {
	f := newFlagGroup("Checks", &s.checkFlags)
	f.StringVar(&s.schema, "schema", "", "the answer must fit this JSON Schema, given as `FILE|JSON`")
	f.StringVar(&s.until, "until", "", "go on until this `COMMAND` succeeds, with the answer on its stdin")
	f.StringArrayVar(&s.protect, "protect", nil, "fail if a file that matches `GLOB` changes (repeatable)")
	f.StringSliceVar(&s.failOn, "fail-on", nil, "fail on a `LIST` of warning codes, such as denied,fallback,compaction")
}

func (s *settings) declareRunFlags() {
	f := newFlagGroup("Output", &s.outputFlags)
	f.BoolVar(&s.stream, "stream", false, "print events as they happen")
	f.StringVar(&s.format, "format", "", "the `FORMAT` of run: text or json; with --stream ndjson, text, pretty or github")
	f.StringVar(&s.log, "log", "", "also write the events to `FILE`")
	f.BoolVarP(&s.quiet, "quiet", "q", false, "show no progress on stderr")
	f.BoolVarP(&s.verbose, "verbose", "v", false, "show progress on stderr even if it is not a terminal")

	f = newFlagGroup("Input", &s.inputFlags)
	f.StringArrayVarP(&s.files, "file", "f", nil, "attach a text, image or PDF `FILE`; - requires stdin (repeatable)")
	f.BoolVarP(&s.noStdin, "no-stdin", "n", false, "leave stdin alone")

	f = newFlagGroup("Saved state", &s.stateFlags)
	f.StringVar(&s.session, "session", "", "keep the conversation in `FILE`, and go on from it")
	f.StringVar(&s.record, "record", "", "save the provider's traffic to `FILE`")
	f.StringVar(&s.replay, "replay", "", "answer from a recorded `FILE`, with no key or network")
}
