package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"agentctl/pkg/tools/rule"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
	"agentctl/pkg/x/suggest"
)

// A Set checks and runs calls to its tools. It is safe for concurrent use. In each
// workspace, read-only tools run side by side and any other runs alone.
type Set struct {
	usable    []Tool  // in the order given, without those that are wholly denied
	search    *search // nil unless the usable ones are too many to offer
	tools     map[string]entry
	rules     []rule.Rule
	inherited bool // see Policy.Inherited
	// noWorkspace is the workspace of the calls that bring none.
	noWorkspace workspace.Workspace
}

// An entry is a tool of a Set, with its own rules. Its signature is compiled at the first call.
type entry struct {
	Tool
	rules     rule.List
	signature func() (*signature, error)
}

// NewSet returns a Set that runs tools under policy.
func NewSet(tools []Tool, policy Policy) (*Set, error) {
	rules, err := policy.parse(tools)
	if err != nil {
		return nil, err
	}
	s := &Set{tools: make(map[string]entry, len(tools)), rules: rules, inherited: policy.inherited}
	for _, tool := range tools {
		if len(tool.Input) == 0 {
			tool.Input = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		switch _, repeated := s.tools[tool.Name]; {
		case repeated:
			return nil, fmt.Errorf("two tools are named %q; rename one", tool.Name)
		case tool.Name == "" || tool.Run == nil:
			return nil, fmt.Errorf("tool %q is incomplete; give it a name and something to run", tool.Name)
		case tool.invalid != nil:
			return nil, fmt.Errorf("the arguments of tool %q cannot be described: %w", tool.Name, tool.invalid)
		case !json.Valid(tool.Input):
			return nil, fmt.Errorf("the input schema of tool %q is not JSON; correct it", tool.Name)
		}
		tool.Timeout = cmp.Or(tool.Timeout, policy.Timeout, DefaultTimeout)
		own := rule.Select(rules, tool.ruleKind(), tool.ruleNames()...)
		if tool.DeniedWith != "" {
			own.Deny = append(own.Deny, rule.Select(rules, nil, tool.DeniedWith).Deny...)
		}
		s.add(tool, own)
		if !own.DeniesAll() {
			s.usable = append(s.usable, tool)
		}
	}
	return s, s.addSearch()
}

func (s *Set) add(tool Tool, rules rule.List) {
	s.tools[tool.Name] = entry{tool, rules, sync.OnceValues(func() (*signature, error) { return newSignature(tool) })}
}

// ReadOnly reports whether a call to name may run beside others. That holds for
// an unknown name too, since such a call does nothing.
func (s *Set) ReadOnly(name string) bool {
	tool, known := s.tools[name]
	return tool.ReadOnly || !known
}

// Prepare readies each tool for a run in w.
func (s *Set) Prepare(ctx context.Context, w *workspace.Workspace) error {
	for _, tool := range s.usable {
		if tool.Prepare != nil {
			if err := tool.Prepare(ctx, w); err != nil {
				return err
			}
		}
	}
	return nil
}

// Call checks the arguments and the rules, waits for its turn in the workspace, and
// runs the tool. Only the call's Name is required.
func (s *Set) Call(ctx context.Context, call Call) Result {
	call.set = s
	call.Input = json.RawMessage(s.Mend(call.Name, string(objectOrEmpty(call.Input))))
	call.Workspace = cmp.Or(call.Workspace, &s.noWorkspace)
	secrets := call.Workspace.Secrets()
	call.shown = cmp.Or(call.Progress, io.Discard)
	progress := secrets.Writer(call.shown)
	defer progress.Close()
	call.Progress = progress
	call.fillCallbacks()
	var result Result
	if err := s.call(ctx, &call, &result); err != nil {
		result.Output = Text(err.Error())
		result.Code = codeOf(err)
		result.Err = err
	}
	if !result.Masked {
		result.Text = secrets.Mask(result.Text)
		result.Masked = true
	}
	result.Text = clip.String(result.Text)
	return result
}

func (s *Set) call(ctx context.Context, call *Call, result *Result) error {
	tool, known := s.tools[call.Name]
	if !known {
		if err := s.notGranted(call.Name); err != nil {
			return err
		}
		return s.unknown(call.Name)
	}
	signature, err := tool.signature()
	if err != nil {
		return err
	}
	main, err := signature.check(call.Input)
	if err != nil {
		return err
	}
	if err := tool.rules.JudgeIn(call.Workspace, main); err != nil {
		return Errorf(CodeDenied, "%w", err)
	}

	access := workspace.Write
	if tool.ReadOnly {
		access = workspace.Read
	}
	ctx, unlock, err := call.Workspace.Lock(ctx, access)
	if err != nil {
		return Errorf(CodeCancelled, "cancelled before it started")
	}
	defer unlock()
	if err := call.Starting(); err != nil {
		return err
	}
	call.Workspace.Secrets().Refresh()
	started := time.Now()
	result.Output, err = tool.runTimed(ctx, call)
	result.Duration = time.Since(started)
	if !tool.ReadOnly { // it may have written a .env, and then printed it
		call.Workspace.Secrets().Refresh()
	}
	return err
}

func (s *Set) unknown(name string) error {
	name = fmt.Sprintf("%.100s", name)
	if len(s.usable) == 0 {
		return Errorf(CodeUnknownTool, "there is no tool %q, nor any other; answer without tools", name)
	}
	return Errorf(CodeUnknownTool, "there is no tool %q; %s The tools are: %s",
		name, suggest.Hint(name, namesOf(s.Specs()), "use another."), strings.Join(namesOf(s.Offer()), ", "))
}

func (e entry) runTimed(ctx context.Context, call *Call) (output Output, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s crashed: %v", e.Name, cause)
		}
	}()
	timed, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	deadline := time.Now().Add(e.Timeout)

	output, err = e.Run(timed, call)
	switch {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		return Output{}, interrupted(CodeCancelled, "cancelled", err)
	case timed.Err() != nil || time.Now().After(deadline): // a dial can notice before the context does
		return Output{}, interrupted(CodeTimeout, fmt.Sprintf("timed out after %v", e.Timeout), err)
	}
	return Output{}, err
}

// interrupted keeps what the tool had to say, such as its output so far.
func interrupted(code Code, reason string, err error) error {
	if text := err.Error(); text != context.Canceled.Error() && text != context.DeadlineExceeded.Error() {
		reason += "\n" + text
	}
	return Errorf(code, "%s", reason)
}
