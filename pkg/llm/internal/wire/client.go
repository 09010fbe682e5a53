package wire

import (
	"context"
	"net/http"
	"sync"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
)

// A Protocol holds the facts in which one wire differs from the others.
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
	// SendsStateAlone keeps a reply with neither text nor calls in the history,
	// because the server needs its state.
	SendsStateAlone bool
	// EndsWithDone means that "[DONE]" is the wire's end marker.
	EndsWithDone bool
	// MissingModel, if set, says what to do about a model that is not there.
	MissingModel func(model string) string

	// NewDecoder is called once for each reply.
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
	refused map[requestKind][]refusedFeature // what later requests go without from the start
}

// NewClient returns a Client. It does no I/O.
func NewClient(endpoint llm.Endpoint, protocol Protocol) *Client {
	if endpoint.IdleTimeout <= 0 {
		endpoint.IdleTimeout = llm.DefaultIdleTimeout
	}
	return &Client{endpoint: endpoint, protocol: &protocol, keys: newKeyring(endpoint), refused: map[requestKind][]refusedFeature{}}
}

// WithProtocol returns a Client for another Protocol at the same endpoint, with the same key.
func (c *Client) WithProtocol(protocol Protocol) *Client {
	other := NewClient(c.endpoint, protocol)
	other.keys = c.keys
	return other
}

// An EncodeFunc writes a request in one wire's format. It is called again after
// each refused [Feature].
type EncodeFunc func(*Request) (Body, error)

// Generate implements llm.Provider, given the wire's way to encode a request.
func (c *Client) Generate(ctx context.Context, request llm.Request, encode EncodeFunc, emit func(llm.Delta)) (llm.Reply, error) {
	req := &Request{Request: request, client: c}
	names, err := req.toolNames()
	if err != nil {
		return llm.Reply{}, err
	}
	if err := req.check(); err != nil {
		return llm.Reply{}, err
	}
	response, err := c.post(ctx, req, encode)
	if err != nil {
		return llm.Reply{}, c.explain(ctx, req.Model, err)
	}
	defer response.Close()
	c.addCredentialsTo(req.Secrets)

	reply, err := c.readReply(ctx, req, response, &Builder{emit: emit, toolNames: names})
	if err != nil {
		return reply, c.explain(ctx, req.Model, err)
	}
	return reply, nil
}

// readReply decodes a response. With an error, the Reply holds only the usage.
func (c *Client) readReply(ctx context.Context, req *Request, body *response, builder *Builder) (llm.Reply, error) {
	decoder := c.protocol.NewDecoder(builder)
	stream := stream{body: body, builder: builder, decoder: decoder, endsWithDone: c.protocol.EndsWithDone}
	if err := stream.read(ctx); err != nil {
		return llm.Reply{Usage: decoder.Usage()}, err
	}
	state := decoder.Close()
	reply := builder.reply()
	reply.Usage = decoder.Usage()

	endsTurn := reply.Stop == llm.StopEnd && !reply.Paused
	if endsTurn && builder.promisedCalls && len(req.Tools) > 0 {
		return llm.Reply{Usage: reply.Usage}, FinishError("tool_calls, but holds no call")
	}
	if !builder.sawReasoning && len(reply.Message.Calls) == 0 {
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
