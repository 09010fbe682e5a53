package wire

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"

	"agentctl/pkg/llm"
)

type comparableKey struct{}

// withComparable lets a transport ask for the body that req would have without
// its facts. Nothing is encoded unless one does.
func withComparable(ctx context.Context, req *Request, encode func(*Request) (Body, error)) context.Context {
	if req.Facts == "" && req.OwnMaxTokens == nil {
		return ctx
	}
	return context.WithValue(ctx, comparableKey{}, func() (io.ReadCloser, error) {
		plain := *req
		plain.System, plain.tried = strings.TrimSuffix(req.System, req.Facts), slices.Clone(req.tried)
		if _, isShared := req.Shared(); isShared {
			first := req.Messages[0]
			bare := &llm.Message{Role: first.Role, Text: strings.TrimSuffix(first.Text, req.Facts), Files: first.Files, Shared: first.Shared}
			plain.Messages = slices.Concat([]*llm.Message{bare}, req.Messages[1:])
		}
		plain.MaxTokens = req.WantedTokens()
		body, err := encode(&plain)
		if err != nil {
			return nil, err
		}
		pieces := body.pieces(&plain)
		return io.NopCloser(&pieces), nil
	})
}

// ComparableBody returns the part of a request's body that is the same on every
// day and in every folder, and leaves the request to be sent.
func ComparableBody(request *http.Request) (io.ReadCloser, error) {
	if body, ok := request.Context().Value(comparableKey{}).(func() (io.ReadCloser, error)); ok {
		return body()
	}
	if request.GetBody == nil {
		return http.NoBody, nil
	}
	return request.GetBody()
}
