package openai

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

const cacheMark = `"cache_control":{"type":"ephemeral"}`

// addCacheHint asks the vendor to cache the request, if a later one may start alike.
func (d Dialect) addCacheHint(out *wire.JSON, req *wire.Request) {
	const fewestCached = 512 // tokens; no vendor caches a shorter prompt
	shared, isShared := req.Shared()
	mayBeReused := req.WillContinue() || isShared
	if d.Cache == CacheAutomatic || !mayBeReused {
		return
	}
	if req.EstimateTokens() < fewestCached || !req.Try(wire.CacheHints) {
		return
	}
	switch {
	case d.Cache == CacheKey && isShared:
		out.Add(`"prompt_cache_key":?`, cacheKey(req.System+shared.Text))
	case d.Cache == CacheKey:
		out.Add(`"prompt_cache_key":?`, conversationKey(req.Messages))
	case !req.WillContinue(): // the hints below would cache the whole request, which never comes again
	case d.Cache == CacheGateway:
		out.Add(`"providerOptions":{"gateway":{"caching":"auto"}}`)
	case strings.Contains(req.Model, "claude"):
		out.Add(cacheMark)
	}
}

// marksShared reports whether the start that other conversations share must end in a cacheMark.
func (d Dialect) marksShared(req *wire.Request) bool {
	_, isShared := req.Shared()
	takesMarks := d.Cache == CacheControl && strings.Contains(req.Model, "claude")
	return isShared && takesMarks && req.Try(wire.CacheHints)
}

// conversationKey is the same for all requests that start with the same message.
func conversationKey(messages []*llm.Message) string {
	if len(messages) == 0 {
		return cacheKey("")
	}
	return cacheKey(messages[0].Text)
}

// cacheKey hashes only the length and the two ends of text, which may be megabytes long.
func cacheKey(text string) string {
	const sample = 1024
	start := text[:min(len(text), sample)]
	end := text[max(0, len(text)-sample):]
	digest := sha256.Sum256(fmt.Append(nil, len(text), start, end))
	return hex.EncodeToString(digest[:16])
}
