package wire

import (
	"net"
	"net/http"
)

// A Body is a request's body, kept as a list of byte slices. Each message of the
// history is encoded once in a run, and every later request sends it without a copy.
type Body struct {
	// Path is added to the base URL. It may have a query.
	Path string
	// Header is added to the wire's own.
	Header http.Header
	// Settings holds the members of the request's object, but for the history.
	Settings JSON

	history net.Buffers
}

// Add appends items to the history, after a comma if one is due.
func (b *Body) Add(items JSON) {
	if len(items) == 0 {
		return
	}
	if b.needsComma(items) {
		b.history = append(b.history, comma)
	}
	b.history = append(b.history, items)
}

var comma = []byte(",")

// needsComma is false at the start of a list and before the end of one.
func (b *Body) needsComma(next JSON) bool {
	if len(b.history) == 0 || next[0] == ']' {
		return false
	}
	last := b.history[len(b.history)-1]
	return last[len(last)-1] != '['
}

// pieces returns the whole body. The history comes last, so that each request of
// a run starts with the bytes of the one before.
func (b *Body) pieces(req *Request) net.Buffers {
	head := WithParams(Format(`{?}`, b.Settings), req.Params)
	head = head[:len(head)-1] // reopens the object
	head.Add(`?:[`, req.client.protocol.HistoryKey)

	pieces := make(net.Buffers, 0, len(b.history)+2)
	pieces = append(pieces, head)
	pieces = append(pieces, b.history...)
	return append(pieces, []byte("]}"))
}
