package wire

import (
	"net"
	"net/http"
)

// A Body is a request in pieces, so that the history, which is encoded once,
// is sent from where it lies.
type Body struct {
	// Path is added to the base URL. It may have a query.
	Path string
	// Header is added to the wire's own.
	Header http.Header
	// Settings holds the members of the request's object, but for the history.
	Settings JSON

	history net.Buffers
	comma   JSON // one allocation for all of them
}

// Add appends items to the history, after a comma if one is due.
func (b *Body) Add(items JSON) {
	if len(items) == 0 {
		return
	}
	if b.comma == nil {
		b.comma = JSON(",")
	}
	if n := len(b.history); n > 0 && items[0] != ']' {
		if last := b.history[n-1]; last[len(last)-1] != '[' {
			b.history = append(b.history, b.comma)
		}
	}
	b.history = append(b.history, items)
}

// pieces puts the history last, so that each request of a run starts with the
// bytes of the one before.
func (b *Body) pieces(req *Request) net.Buffers {
	head := WithParams(Format(`{?}`, b.Settings), req.Params)
	head = head[:len(head)-1]
	head.Add(`?:[`, req.client.protocol.HistoryKey)
	pieces := append(make(net.Buffers, 0, len(b.history)+2), head)
	return append(append(pieces, b.history...), []byte("]}"))
}
