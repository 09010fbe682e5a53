package llm

import "cmp"

// Usage counts tokens, in the same way for every vendor.
type Usage struct {
	InputTokens  int `json:"inputTokens"`  // cache reads and writes included
	OutputTokens int `json:"outputTokens"` // reasoning included
	CachedTokens int `json:"cachedTokens"` // input read from the vendor's cache

	// CacheWriteTokens is input written to the cache, which has its own price.
	CacheWriteTokens int `json:"-"`
}

// Plus returns the sum of u and other.
func (u Usage) Plus(other Usage) Usage {
	return Usage{
		InputTokens:      u.InputTokens + other.InputTokens,
		OutputTokens:     u.OutputTokens + other.OutputTokens,
		CachedTokens:     u.CachedTokens + other.CachedTokens,
		CacheWriteTokens: u.CacheWriteTokens + other.CacheWriteTokens,
	}
}

// A Price is in US dollars for a million tokens.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead,omitempty"`  // 0 means the price of Input
	CacheWrite float64 `json:"cacheWrite,omitempty"` // 0 means the price of Input
}

// Cost returns the price of u in US dollars.
func (p Price) Cost(u Usage) float64 {
	uncached := max(0, u.InputTokens-u.CachedTokens-u.CacheWriteTokens)
	return (float64(uncached)*p.Input +
		float64(u.CachedTokens)*cmp.Or(p.CacheRead, p.Input) +
		float64(u.CacheWriteTokens)*cmp.Or(p.CacheWrite, p.Input) +
		float64(u.OutputTokens)*p.Output) / 1e6
}
