package mcp

import (
	"errors"
	"net"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A refusal is the fault of one request. Its server works.
type refusal string

func (r refusal) Error() string { return string(r) }

const errTooLarge = refusal("its reply is over the limit of 32 MiB; ask for less")

func isRefusal(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

// isUnsent reports whether a request found its session gone. It had no effect, so
// it can be sent again in a new one.
func isUnsent(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op == "dial" || errors.Is(err, sdk.ErrSessionMissing) || errors.Is(err, sdk.ErrConnectionClosed)
}
