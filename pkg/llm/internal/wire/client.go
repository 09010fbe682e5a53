// Package wire is what all the wires share: the HTTP exchange, the framing of
// a stream, the classes of errors and the assembly of a reply. A wire adds a
// [Protocol], a function that encodes a request, and a [Decoder].
package wire

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/secret"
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
	// StaleState, if set, marks a refusal of the state in an llm.Native, as
	// after the history before it has changed.
	StaleState Feature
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
	refused map[requestKind][]Feature
}

// NewClient returns a Client. It does no I/O.
func NewClient(endpoint llm.Endpoint, protocol Protocol) *Client {
	endpoint.IdleTimeout = cmp.Or(max(endpoint.IdleTimeout, 0), llm.DefaultIdleTimeout)
	return &Client{endpoint: endpoint, protocol: &protocol, keys: newKeyring(endpoint), refused: map[requestKind][]Feature{}}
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
	c.tellCredentials(secret.FromContext(ctx))

	builder := &Builder{emit: emit, toolNames: names}
	decoder := c.protocol.NewDecoder(builder)
	stream := stream{body: response, builder: builder, decoder: decoder, endsWithDone: c.protocol.EndsWithDone}
	if err := stream.read(ctx); err != nil {
		return llm.Reply{Usage: decoder.Usage()}, c.explain(ctx, req.Model, err)
	}
	state := decoder.Close()
	reply := builder.reply()
	reply.Usage = decoder.Usage()
	if state == nil && len(reply.Message.Calls) > 0 {
		state = JSON("null") // marks the calls' ids as this wire's own
	}
	if state != nil {
		reply.Message.Native = &llm.Native{Wire: c.protocol.Name, Model: req.Model, State: []byte(state)}
	}
	return reply, nil
}

// post sends req, and sends it again without each Feature that is refused.
func (c *Client) post(ctx context.Context, req *Request, encode func(*Request) (Body, error)) (*response, error) {
	req.recallRefusals()
	for {
		body, err := encode(req)
		if err != nil {
			return nil, err
		}
		response, err := c.send(withComparable(ctx, req, encode), http.MethodPost, body.Path, body.pieces(req))
		if err == nil {
			req.rememberRefusals()
		}
		report, ok := errors.AsType[*report](err)
		if !ok || !report.refusesContent() || !req.giveUpFeature(report.body) {
			return response, err
		}
	}
}
