// Package tools says what a tool is, and checks and runs a model's calls.
//
// [New] makes a tool of a function, and describes its arguments to the model:
//
//	type city struct {
//		Name string `json:"name" jsonschema:"The city, in English"`
//	}
//	weather := tools.New("weather", "Tell the weather in a city",
//		func(ctx context.Context, call *tools.Call, in city) (tools.Output, error) {
//			return tools.Text("Rain in " + in.Name), nil
//		})
//
// The built-in tools other than the [Calculator] are in the packages files, shell,
// fetch, command and mcp. No tool is bound to a folder: each call brings its own.
// A new built-in tool needs a role and a row in builtin.go.
//
// [NewSet] puts tools under a [Policy]. [Set.Call] then takes each call through these steps:
//
//  1. It mends arguments whose meaning is plain, such as "2" for 2 (mend.go).
//  2. It checks them against the tool's schema, without formats and lookaheads (arguments.go).
//  3. It applies the allow and deny rules (package rule).
//  4. It waits for its turn: read-only calls run side by side, and any other runs alone.
//  5. It runs the tool under its timeout, which does not count that wait.
//  6. It masks the secrets in the result, and only then cuts it to size.
//
// A failure at any step is a [Result] with a [Code], for the model to read.
package tools

import (
	"context"
	"encoding/json"
	"time"

	"agentctl/pkg/llm"
	"agentctl/pkg/tools/rule"
	"agentctl/pkg/workspace"
)

// A Tool is a function that a model may call.
type Tool struct {
	Name        string
	Description string
	// Input is a JSON Schema for the arguments; nil accepts any object.
	Input json.RawMessage
	// ReadOnly lets calls run beside others.
	ReadOnly bool
	// Writes says that it changes files in the workspace. A run that has such a
	// tool is a writing run: it works in a private copy, and delivers its change.
	Writes bool
	// UsesFiles says that it works on the workspace's files, so the model is told
	// where they are. With Writes, changing them is all that it does, and a run that
	// was denied it and changed nothing has failed.
	UsesFiles bool
	// RunsCommands says that it runs whatever the model writes, as a shell does.
	RunsCommands bool
	// Timeout, if set, replaces the Policy's for this tool.
	Timeout time.Duration

	// MainArgument names the argument that a TOOL(GLOB) rule is matched on.
	MainArgument string
	// RuleKind says how it is matched; nil means [rule.Text].
	RuleKind rule.Kind
	// Role is a second name that rules know the tool by. A built-in tool has its
	// usual name here, so that renaming it does not free it from its rules.
	Role string
	// DeniedWith is the role of a tool whose deny rules hold for this one too.
	DeniedWith string
	// Server, if set, is where the tool comes from.
	Server *Server

	// Mounted, if set, reports whether the tool can work in a copy of a workspace that is
	// mounted at the workspace's own path. It can if it reaches files only through
	// the Root of a call's Workspace, or through a sandbox with namespaces.
	Mounted func(*workspace.Workspace) bool
	// Prepare, if set, is called at the start of each run, before the model can
	// change anything. An error fails the run.
	Prepare func(context.Context, *workspace.Workspace) error
	// Run must return when ctx ends. The model gets the output, or the text of
	// the error.
	Run func(ctx context.Context, call *Call) (Output, error)

	invalid error // why New could not describe the arguments
}

// Output is what a tool gives the model.
type Output struct {
	Text  string
	Files []llm.File // images and PDFs
	// Masked means that the tool has masked the secrets in Text, so the Set will not.
	Masked bool
	Notes  []Note // for [Call.Recall] in later calls
}

// Text returns an Output of text alone.
func Text(text string) Output { return Output{Text: text} }

// A Result is the outcome of one call.
type Result struct {
	Output                 // its text is valid UTF-8, masked and capped
	Code     Code          // empty on success
	Err      error         // the cause of a failure
	Duration time.Duration // without the wait for its turn
}
