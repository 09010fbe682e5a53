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

// withComparable returns a context through which [ComparableBody] can encode req
// without its Facts and without a budget's limit on tokens. Only a recording or a
// replay asks for that, so the work is put off until then.
func withComparable(ctx context.Context, req *Request, encode EncodeFunc) context.Context {
	if req.Facts == "" && req.OwnMaxTokens == nil {
		return ctx
	}
	return context.WithValue(ctx, comparableKey{}, func() (io.ReadCloser, error) {
		plain := *req
		plain.System = strings.TrimSuffix(req.System, req.Facts)
		plain.tried = slices.Clone(req.tried)
		if _, isShared := req.Shared(); isShared {
			first := req.Messages[0]
			text := strings.TrimSuffix(first.Text, req.Facts)
			bare := &llm.Message{Role: first.Role, Text: text, Files: first.Files, Shared: first.Shared}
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

// ComparableBody returns a request's body without what changes from run to run,
// such as the date and the folder. It does not consume the request's own body.
func ComparableBody(request *http.Request) (io.ReadCloser, error) {
	if body, ok := request.Context().Value(comparableKey{}).(func() (io.ReadCloser, error)); ok {
		return body()
	}
	if request.GetBody == nil {
		return http.NoBody, nil
	}
	return request.GetBody()
}
