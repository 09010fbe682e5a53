package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/clip"
	"agentctl/pkg/x/suggest"
)

// The shares of a Set's lock that a call takes.
const (
	shared    = 1
	exclusive = math.MaxInt32
)

// A Set checks and runs calls to its tools. It is safe for concurrent use:
// read-only tools run side by side, and any other runs alone.
type Set struct {
	names []string // in the order given
	tools map[string]entry
	rules rulebook
	lock  *semaphore.Weighted
}

type entry struct {
	Tool
	signature func() (*signature, error)
}

// NewSet returns a Set that runs tools under policy.
func NewSet(tools []Tool, policy Policy) (*Set, error) {
	s := &Set{tools: make(map[string]entry, len(tools)), lock: semaphore.NewWeighted(exclusive)}
	for _, tool := range tools {
		if len(tool.Input) == 0 {
			tool.Input = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		switch _, repeated := s.tools[tool.Name]; {
		case repeated:
			return nil, fmt.Errorf("two tools are named %q; rename one", tool.Name)
		case tool.Name == "" || tool.Run == nil:
			return nil, fmt.Errorf("tool %q is incomplete; give it a name and something to run", tool.Name)
		case !json.Valid(tool.Input):
			return nil, fmt.Errorf("the input schema of tool %q is not JSON; correct it", tool.Name)
		}
		tool.Timeout = cmp.Or(tool.Timeout, policy.Timeout, DefaultTimeout)
		s.names = append(s.names, tool.Name)
		s.tools[tool.Name] = entry{tool, sync.OnceValues(func() (*signature, error) { return newSignature(tool) })}
	}
	var err error
	if s.rules, err = newRulebook(tools, policy); err != nil {
		return nil, err
	}
	return s, nil
}

// Specs describes the tools to a model, in the order given.
func (s *Set) Specs() []llm.Tool {
	var specs []llm.Tool
	for _, name := range s.names {
		specs = append(specs, llm.Tool{Name: name, Description: s.tools[name].Description, Input: s.tools[name].Input})
	}
	return specs
}

// ReadOnly reports whether a call to name may run beside others. That holds for
// an unknown name too, since such a call does nothing.
func (s *Set) ReadOnly(name string) bool {
	tool, known := s.tools[name]
	return tool.ReadOnly || !known
}

// Call checks the arguments and the rules, waits for its turn, and runs the
// tool. The tool may write its progress to live, which may be nil.
func (s *Set) Call(ctx context.Context, name, arguments string, live io.Writer) Result {
	if live == nil {
		live = io.Discard
	}
	text, err := s.call(ctx, name, objectOrEmpty(arguments), live)
	var code Code
	if err != nil {
		text, code = err.Error(), CodeFailed
		if coded, ok := errors.AsType[*Error](err); ok {
			code = cmp.Or(coded.Code, code)
		}
	}
	return Result{Text: clip.String(text), Code: code}
}

// Exclusive runs f while no tool runs. It fails only if ctx ends first.
func (s *Set) Exclusive(ctx context.Context, f func()) error {
	if err := s.lock.Acquire(ctx, exclusive); err != nil {
		return err
	}
	defer s.lock.Release(exclusive)
	f()
	return nil
}

func (s *Set) call(ctx context.Context, name string, input json.RawMessage, live io.Writer) (string, error) {
	tool, known := s.tools[name]
	if !known {
		return "", s.unknown(name)
	}
	signature, err := tool.signature()
	if err != nil {
		return "", err
	}
	main, err := signature.check(input)
	if err != nil {
		return "", err
	}
	if !tool.judgesItself {
		if err := denial(s.rules[name].Judge(main)); err != nil {
			return "", err
		}
	}

	share := int64(exclusive)
	if tool.ReadOnly {
		share = shared
	}
	if s.lock.Acquire(ctx, share) != nil {
		return "", Errorf(CodeCancelled, "cancelled before it started")
	}
	defer s.lock.Release(share)
	return tool.runTimed(withRules(ctx, s.rules), input, live)
}

func (s *Set) unknown(name string) error {
	name = fmt.Sprintf("%.100s", name)
	if len(s.names) == 0 {
		return Errorf(CodeUnknownTool, "there is no tool %q, nor any other; answer without tools", name)
	}
	return Errorf(CodeUnknownTool, "there is no tool %q; %s The tools are: %s",
		name, suggest.Hint(name, s.names, "use another."), strings.Join(s.names, ", "))
}

func (e entry) runTimed(ctx context.Context, input json.RawMessage, live io.Writer) (text string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s crashed: %v", e.Name, cause)
		}
	}()
	timed, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	deadline := time.Now().Add(e.Timeout)

	text, err = e.Run(timed, input, live)
	switch {
	case err == nil:
		return text, nil
	case ctx.Err() != nil:
		return "", interrupted(CodeCancelled, "cancelled", err)
	case timed.Err() != nil || time.Now().After(deadline): // a dial can notice before the context does
		return "", interrupted(CodeTimeout, fmt.Sprintf("timed out after %v", e.Timeout), err)
	}
	return "", err
}

// interrupted keeps what the tool had to say, such as its output so far.
func interrupted(code Code, reason string, err error) error {
	if text := err.Error(); text != context.Canceled.Error() && text != context.DeadlineExceeded.Error() {
		reason += "\n" + text
	}
	return Errorf(code, "%s", reason)
}
