package wire

import (
	"encoding/json"
	"math"
	"strings"

	"agentctl/pkg/llm"
)

// A Request is an llm.Request on its way to one wire.
type Request struct {
	llm.Request

	client  *Client
	tried   []*Feature // in the latest encoding
	refused []refusedFeature
}

// Efforts returns the request's effort and, if that is above high, each level down to high.
func (r *Request) Efforts() []string {
	switch r.Reasoning {
	case llm.EffortMax:
		return []string{"max", "xhigh", "high"}
	case llm.EffortXHigh:
		return []string{"xhigh", "high"}
	}
	return []string{string(r.Reasoning)}
}

// EffortUpToHigh returns the request's effort for a wire that has none above high.
func (r *Request) EffortUpToHigh() string {
	efforts := r.Efforts()
	return efforts[len(efforts)-1]
}

// ThinkingBudget returns the tokens that the request's effort stands for.
func (r *Request) ThinkingBudget() int {
	switch r.Reasoning {
	case llm.EffortLow:
		return 2048
	case llm.EffortMedium:
		return 8192
	}
	return 24576
}

// check refuses what could not be written as JSON.
func (r *Request) check() error {
	if t := r.Temperature; t != nil && (math.IsNaN(*t) || math.IsInf(*t, 0)) {
		return llm.Errorf(llm.CodeBadRequest, "the temperature is %v; give a finite number", *t)
	}
	if len(r.Schema) > 0 && !json.Valid(r.Schema) {
		return llm.Errorf(llm.CodeBadRequest, "the answer's schema is not JSON; correct it")
	}
	for path, value := range r.Params {
		if !json.Valid(value) {
			return llm.Errorf(llm.CodeBadRequest, "the parameter %q is not JSON; put a string in double quotes", path)
		}
		if key, _, _ := strings.Cut(path, "."); key == r.client.protocol.HistoryKey {
			return llm.Errorf(llm.CodeBadRequest, "the parameter %q would replace the conversation; leave it out", path)
		}
	}
	for _, tool := range r.Tools {
		if len(tool.Input) > 0 && !json.Valid(tool.Input) {
			return llm.Errorf(llm.CodeBadRequest, "the input schema of the tool %q is not JSON; correct it", tool.Name)
		}
	}
	return nil
}

// toolNames maps the names that a model sees to the tools' own.
func (r *Request) toolNames() (map[string]string, error) {
	names := make(map[string]string, len(r.Tools))
	for _, tool := range r.Tools {
		name := ToolName(tool.Name)
		if other, taken := names[name]; taken {
			return nil, llm.Errorf(llm.CodeBadRequest, "the tools %q and %q would both be called %q; rename one", other, tool.Name, name)
		}
		names[name] = tool.Name
	}
	return names, nil
}

// AddTemperature adds the member that all wires call the same.
func (r *Request) AddTemperature(out *JSON) {
	if r.Temperature != nil && r.Try(Temperature) {
		out.Add(`"temperature":?`, *r.Temperature)
	}
}

// WillContinue reports whether a later request is likely to start with this one. A
// write to a vendor's cache costs extra, so a lone question is not worth it.
func (r *Request) WillContinue() bool { return len(r.Tools) > 0 || len(r.Messages) > 1 }
