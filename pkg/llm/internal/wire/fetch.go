package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
)

// Get returns the JSON document at path.
func (c *Client) Get(ctx context.Context, path string) (gjson.Result, error) {
	data, err := c.fetch(ctx, http.MethodGet, path, nil)
	if err == nil && !isJSON(string(data)) {
		err = malformedError(data)
	}
	if err != nil {
		return gjson.Result{}, c.explain(ctx, "", err)
	}
	return gjson.ParseBytes(data), nil
}

func (c *Client) fetch(ctx context.Context, method, path string, body net.Buffers) ([]byte, error) {
	response, err := c.send(ctx, httpCall{method: method, path: path, body: body})
	if err != nil {
		return nil, err
	}
	defer response.Close()
	data, err := io.ReadAll(io.LimitReader(response, maxLine+1))
	if len(data) > maxLine {
		return nil, errLineTooLong
	}
	return data, err
}

// WithHTTPClient calls use with an HTTP client to give to a vendor's library. Its
// requests go to c's endpoint, with c's key and limits. Of the URL that the library
// asks for, only the path is used.
func WithHTTPClient[T any](ctx context.Context, c *Client, use func(*http.Client) (T, error)) (T, error) {
	result, err := use(&http.Client{Transport: clientTransport{c}})
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		return result, failure
	}
	if err != nil {
		return result, c.explain(ctx, "", malformedError(err.Error()))
	}
	return result, nil
}

type clientTransport struct{ client *Client }

func (t clientTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	var body net.Buffers
	if request.Method == http.MethodPost {
		defer request.Body.Close()
		data, err := io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
		body = net.Buffers{data}
	}
	data, err := t.client.fetch(request.Context(), request.Method, request.URL.Path, body)
	if err != nil {
		return nil, t.client.explain(request.Context(), "", err)
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(data))}, nil
}
