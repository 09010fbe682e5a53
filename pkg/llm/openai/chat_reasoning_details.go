package openai

import (
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm/internal/wire"
)

// reasoningDetails joins the pieces of OpenRouter's reasoning_details, because
// a signature is valid only on the whole text.
type reasoningDetails []*reasoningDetail

type reasoningDetail struct {
	first     gjson.Result
	kind      string
	index     int
	textKey   string // empty for an entry that comes whole
	text      strings.Builder
	signature string
}

// add joins piece to the last entry or starts a new one, and returns its readable text.
func (r *reasoningDetails) add(reply *wire.Builder, piece gjson.Result) gjson.Result {
	next := &reasoningDetail{first: piece, kind: piece.Get("type").Str, index: wire.Int(piece, "index")}
	switch next.kind {
	case "reasoning.text":
		next.textKey = "text"
	case "reasoning.summary":
		next.textKey = "summary"
	}
	text := piece.Get(next.textKey)
	detail := next
	if n := len(*r); n > 0 && (*r)[n-1].continuedBy(next, text.Str) {
		detail = (*r)[n-1]
		reply.CountBytes(len(text.Str))
	} else {
		*r = append(*r, next)
		reply.CountItem(piece)
	}
	wire.Write(&detail.text, text.Str)
	if signature := piece.Get("signature").Str; signature != "" {
		detail.signature = signature
		reply.CountBytes(len(signature))
	}
	return text
}

func (d *reasoningDetail) continuedBy(next *reasoningDetail, text string) bool {
	sameEntry := d.textKey != "" && d.kind == next.kind && d.index == next.index
	textAfterSignature := d.signature != "" && text != ""
	return sameEntry && !textAfterSignature
}

func (r reasoningDetails) encode() wire.JSON {
	var out wire.JSON
	for _, detail := range r {
		out.Add(`{`)
		out.AddMembers(detail.first, detail.textKey, "signature")
		if detail.textKey != "" {
			out.Add(`?:?`, detail.textKey, detail.text.String())
		}
		if detail.signature != "" {
			out.Add(`"signature":?`, detail.signature)
		}
		out.Add(`}`)
	}
	return out
}
