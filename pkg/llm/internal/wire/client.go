// Package wire is what all the wires share: the HTTP exchange, the framing of
// a stream, the classes of errors and the assembly of a reply. A wire adds a
// [Protocol], a function that encodes a request, and a [Decoder].
package wire

import (
	"cmp"
	"context"
	"net/http"
	"sync"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
)

// A Protocol is the part of a wire that is its own.
type Protocol struct {
	// Name is the wire's name in an llm.Native.
	Name string
	// Root turns the path of the base URL, which ends in no slash, into the one
	// that [Body.Path] is added to. It may be nil.
	Root func(path string) string
	// Header is sent with every request.
	Header http.Header
	// KeyHeader holds the bare key. Empty means "Authorization: Bearer".
	KeyHeader string
	// HistoryKey is the member of a request that holds the conversation.
	HistoryKey string
	// SignsState means that the server may refuse the state in an llm.Native,
	// as after the history before it has changed.
	SignsState bool
	// SendsStateAlone means that a reply with neither text nor calls goes back
	// for the sake of its state.
	SendsStateAlone bool
	// EndsWithDone means that "[DONE]" vouches for a whole reply.
	EndsWithDone bool
	// MissingModel, if set, says what to do about a model that is not there.
	MissingModel func(model string) string

	NewDecoder func(*Builder) Decoder
}

// A Decoder passes the payloads of one reply to a [Builder].
type Decoder interface {
	// Decode takes one valid JSON object. For one that reports a failure it
	// returns [PayloadError].
	Decode(payload gjson.Result) error
	// Usage returns the last report of usage, or nil.
	Usage() *llm.Usage
	// Close follows the last payload of a whole reply. It returns what the
	// provider needs back beside the text and the calls, or nil.
	Close() JSON
}

// A Client speaks one Protocol to one endpoint. It is safe for concurrent use.
type Client struct {
	endpoint llm.Endpoint
	protocol *Protocol
	keys     *keyring

	mu      sync.Mutex
	refused map[requestKind][]refusal
}

// NewClient returns a Client. It does no I/O.
func NewClient(endpoint llm.Endpoint, protocol Protocol) *Client {
	endpoint.IdleTimeout = cmp.Or(max(endpoint.IdleTimeout, 0), llm.DefaultIdleTimeout)
	return &Client{endpoint: endpoint, protocol: &protocol, keys: newKeyring(endpoint), refused: map[requestKind][]refusal{}}
}

// Speaking returns a Client for another Protocol at the same endpoint, with the same key.
func (c *Client) Speaking(protocol Protocol) *Client {
	other := NewClient(c.endpoint, protocol)
	other.keys = c.keys
	return other
}

// Generate implements llm.Provider, given the wire's way to encode a request.
func (c *Client) Generate(ctx context.Context, request llm.Request, encode func(*Request) (Body, error), emit func(llm.Delta)) (llm.Reply, error) {
	req := &Request{Request: request, client: c}
	names, err := req.toolNames()
	if err = cmp.Or(err, req.check()); err != nil {
		return llm.Reply{}, err
	}
	response, err := c.post(ctx, req, encode)
	if err != nil {
		return llm.Reply{}, c.explain(ctx, req.Model, err)
	}
	defer response.Close()
	c.tellCredentials(req.Secrets)

	builder := &Builder{emit: emit, toolNames: names}
	decoder := c.protocol.NewDecoder(builder)
	stream := stream{body: response, builder: builder, decoder: decoder, endsWithDone: c.protocol.EndsWithDone}
	if err := stream.read(ctx); err != nil {
		return llm.Reply{Usage: decoder.Usage()}, c.explain(ctx, req.Model, err)
	}
	state := decoder.Close()
	reply := builder.reply()
	reply.Usage = decoder.Usage()
	if builder.promisedCalls && reply.Stop == llm.StopEnd && !reply.Paused && len(req.Tools) > 0 {
		return llm.Reply{Usage: reply.Usage}, c.explain(ctx, req.Model, FinishError("tool_calls, but holds no call"))
	}
	if !builder.reasoned && len(reply.Message.Calls) == 0 {
		reply.Message.Text = withoutUnopenedThought(reply.Message.Text, req.Request)
	}
	if state == nil && len(reply.Message.Calls) > 0 {
		state = JSON("null") // marks the calls' ids as this wire's own
	}
	if state != nil {
		reply.Message.Native = &llm.Native{Wire: c.protocol.Name, Model: req.Model, State: []byte(state)}
	}
	return reply, nil
}
