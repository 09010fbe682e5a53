package llm

import (
	"encoding/json"
	"sync/atomic"
)

// Role says who a message is from.
type Role string

// The roles of a conversation.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// A Message is one turn of a conversation. Once it has been part of a Request
// it must not change: wires keep its encoding, and vendors sign it.
type Message struct {
	Role    Role         `json:"role"`
	Text    string       `json:"text,omitempty"`
	Files   []File       `json:"files,omitempty"`   // user only
	Calls   []ToolCall   `json:"calls,omitempty"`   // assistant only
	Results []ToolResult `json:"results,omitempty"` // tool only: one for each call before it, in order
	Native  *Native      `json:"native,omitempty"`  // assistant only

	// Shared is set on a first message if other conversations start with the same tools,
	// the same system prompt and this much of the message. The vendor is asked to cache that.
	Shared *Prefix `json:"-"`

	encoding atomic.Pointer[encoding]
}

// A Prefix is the start of a message: the first Bytes of its Text, and its first Files.
type Prefix struct{ Bytes, Files int }

// A File is an image or a PDF.
type File struct {
	Name      string `json:"name"`
	MediaType string `json:"mediaType"`
	Data      []byte `json:"data"`
}

// A ToolCall is a model's request to run a tool.
type ToolCall struct {
	// ID is the provider's own, or empty. The caller of Generate replaces one
	// that is empty or repeated, so a wire sends this back and not its own copy.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is the text that the model wrote, which may not be valid JSON.
	Arguments string `json:"arguments"`
}

// A ToolResult answers a ToolCall.
type ToolResult struct {
	CallID  string `json:"callId"`
	Name    string `json:"name"`
	Text    string `json:"text"`
	Files   []File `json:"files,omitempty"` // what the tool shows the model besides Text
	IsError bool   `json:"isError,omitempty"`
}

// Native is what a wire needs back from its own reply, such as signatures and
// encrypted reasoning. It goes only to the wire and model that made it.
type Native struct {
	Wire  string          `json:"wire"`
	Model string          `json:"model"`
	State json.RawMessage `json:"state"`
}

type encoding struct {
	key  any
	data []byte
}

// Encoded returns the result of encode, which it calls only if the last call
// had another key. It lets a Provider encode a message once in a run instead
// of once in every step. The key must be comparable.
func (m *Message) Encoded(key any, encode func() ([]byte, error)) ([]byte, error) {
	if last := m.encoding.Load(); last != nil && last.key == key {
		return last.data, nil
	}
	data, err := encode()
	if err != nil {
		return nil, err
	}
	m.encoding.Store(&encoding{key, data})
	return data, nil
}
