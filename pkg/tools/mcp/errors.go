package mcp

import (
	"errors"
	"net"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A requestError is the failure of one request to a server that still works.
type requestError string

func (r requestError) Error() string { return string(r) }

const errTooLarge = requestError("its reply is over the limit of 32 MiB; ask for less")

func isRequestError(err error) bool {
	_, ok := errors.AsType[requestError](err)
	return ok
}

// isUnsent reports whether a request found its session gone. It had no effect, so
// it can be sent again in a new one.
func isUnsent(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	if ok && failed.Op == "dial" {
		return true
	}
	return errors.Is(err, sdk.ErrSessionMissing) || errors.Is(err, sdk.ErrConnectionClosed)
}
