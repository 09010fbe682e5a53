package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxBodyBytes is about twice what the largest context windows hold.
const maxBodyBytes = 8 << 20

// A runRequest is all that a client may choose.
type runRequest struct {
	Task     string  `json:"task"`
	Continue *string `json:"continue"`
	Detach   bool    `json:"detach"`
}

func readRequest(w http.ResponseWriter, r *http.Request) (request runRequest, _ *httpError) {
	tooLarge := refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of 8 MiB; send a shorter task")
	if r.ContentLength > maxBodyBytes {
		return request, tooLarge
	}
	limited := http.MaxBytesReader(w, r.Body, maxBodyBytes)
	body, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return request, tooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return request, refuse(http.StatusRequestTimeout, "the request did not arrive within %s; send it again", requestTimeout)
	case err != nil:
		return request, refuse(http.StatusBadRequest, "cannot read the body: %v; send it again", err)
	case !utf8.Valid(body):
		return request, refuse(http.StatusBadRequest, "the body is not UTF-8; encode it as UTF-8")
	}

	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	const usage = `send one object with "task", and "continue" or "detach" if need be`
	err = decoder.Decode(&request)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok { // its own message names Go's types
		return request, refuse(http.StatusBadRequest, "%s cannot be a JSON %s; %s", cmp.Or(wrong.Field, "the body"), wrong.Value, usage)
	} else if err != nil {
		return request, refuse(http.StatusBadRequest, "cannot use the body: %.200v; %s", err, usage)
	}
	if len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		return request, refuse(http.StatusBadRequest, "the body goes on after its JSON; %s", usage)
	}
	if strings.TrimSpace(request.Task) == "" {
		return request, refuse(http.StatusBadRequest, "the task is empty; %s", usage)
	}
	return request, nil
}
