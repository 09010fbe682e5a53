package llm

import "cmp"

// Usage counts tokens, in the same way for every vendor.
type Usage struct {
	InputTokens  int `json:"inputTokens"`  // cache reads and writes included
	OutputTokens int `json:"outputTokens"` // reasoning included
	CachedTokens int `json:"cachedTokens"` // input read from the vendor's cache

	// CacheWriteTokens is input written to the cache, which has its own price.
	CacheWriteTokens int `json:"-"`
	// ReportedCost is what the provider says that one call cost, in US dollars.
	// It is 0 if the provider does not say.
	ReportedCost float64 `json:"-"`
}

// Plus returns the sum of the tokens of u and other.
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

	// Long, if set, is the price of a whole call whose input is more than
	// LongAfter tokens.
	Long      *Price `json:"long,omitempty"`
	LongAfter int    `json:"longAfter,omitempty"`
}

// For returns the rates of a call with this many input tokens.
func (p Price) For(inputTokens int) Price {
	for p.Long != nil && inputTokens > p.LongAfter {
		p = *p.Long
	}
	return p
}

// Cost returns the price of one call in US dollars. A reported cost wins.
func (p Price) Cost(u Usage) float64 {
	if u.ReportedCost > 0 {
		return u.ReportedCost
	}
	p = p.For(u.InputTokens)
	uncached := max(0, u.InputTokens-u.CachedTokens-u.CacheWriteTokens)
	return (float64(uncached)*p.Input +
		float64(u.CachedTokens)*cmp.Or(p.CacheRead, p.Input) +
		float64(u.CacheWriteTokens)*cmp.Or(p.CacheWrite, p.Input) +
		float64(u.OutputTokens)*p.Output) / 1e6
}
