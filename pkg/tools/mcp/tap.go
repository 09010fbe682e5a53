package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// An exchange is one call as it passes through the SDK, which rounds the integers
// of a result and words the faults of a reply in its own way.
type exchange struct {
	result atomic.Pointer[json.RawMessage] // as it was sent
	end    context.CancelCauseFunc
}

type exchangeKey struct{}

func newExchange(ctx context.Context) (context.Context, *exchange) {
	e := new(exchange)
	ctx, e.end = context.WithCancelCause(ctx)
	return context.WithValue(ctx, exchangeKey{}, e), e
}

func exchangeOf(ctx context.Context) *exchange {
	e, _ := ctx.Value(exchangeKey{}).(*exchange)
	return e
}

// tapped is a link whose messages we see before the SDK does.
type tapped struct{ link link }

func (t tapped) Connect(ctx context.Context) (sdk.Connection, error) {
	connection, err := t.link.Connect(ctx)
	return &tap{Connection: connection, link: t.link}, err
}

type tap struct {
	sdk.Connection
	link    link
	waiting sync.Map // the ID of a request to what takes its result
}

func (t *tap) Write(ctx context.Context, message jsonrpc.Message) error {
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		if e := exchangeOf(ctx); e != nil {
			t.expect(ctx, request.ID, func(result json.RawMessage) { e.result.Store(&result) })
		} else if request.Method == "initialize" { // the notification that follows needs the version
			t.expect(ctx, request.ID, func(result json.RawMessage) { t.link.setVersion(gjson.GetBytes(result, "protocolVersion").Str) })
		}
	}
	return t.Connection.Write(ctx, message)
}

func (t *tap) expect(ctx context.Context, id jsonrpc.ID, take func(json.RawMessage)) {
	t.waiting.Store(id, take)
	context.AfterFunc(ctx, func() { t.waiting.Delete(id) })
}

func (t *tap) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := t.Connection.Read(ctx)
	if response, ok := message.(*jsonrpc.Response); ok {
		// Past this point a server's error looks like one of the SDK's own.
		if sent, ok := errors.AsType[*jsonrpc.Error](response.Error); ok {
			response.Error = requestError(sent.Message)
		} else if take, ok := t.waiting.Load(response.ID); ok && response.Error == nil {
			take.(func(json.RawMessage))(response.Result)
		}
	}
	return message, err
}
