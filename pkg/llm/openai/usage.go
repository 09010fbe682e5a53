package openai

import (
	"cmp"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

// readUsage reads a usage object whose two main counts have the given names.
func readUsage(report gjson.Result, input, output string) *llm.Usage {
	if !report.Get(input).Exists() && !report.Get(output).Exists() {
		return nil
	}
	usage := &llm.Usage{
		InputTokens:  wire.Int(report, input),
		OutputTokens: wire.Int(report, output),
		CachedTokens: firstCount(report,
			input+"_details.cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens", "cached_tokens"),
		CacheWriteTokens: firstCount(report, input+"_details.cache_write_tokens", "cache_creation_input_tokens"),
		ReportedCost:     readCost(report),
	}
	// Some vendors leave reasoning out of the output's count, which shows in the total.
	reasoning := wire.Int(report, output+"_details.reasoning_tokens")
	if usage.InputTokens+usage.OutputTokens+reasoning == wire.Int(report, "total_tokens") {
		usage.OutputTokens += reasoning
	}
	return usage
}

// firstCount returns the first count above 0 among the names that vendors give it.
func firstCount(report gjson.Result, paths ...string) int {
	for _, path := range paths {
		if count := wire.Int(report, path); count > 0 {
			return count
		}
	}
	return 0
}

// readCost reads what gateways and xAI add to a usage object.
func readCost(report gjson.Result) float64 {
	const ticksPerDollar = 1e10
	const plausible = 1e6 // dollars
	cost := cmp.Or(report.Get("cost").Num, report.Get("cost.total_cost").Num, report.Get("cost_in_usd_ticks").Num/ticksPerDollar)
	if report.Get("is_byok").Bool() { // the cost is the gateway's fee, and the vendor bills the rest
		upstream := report.Get("cost_details.upstream_inference_cost").Num
		if upstream == 0 {
			return 0
		}
		cost += upstream
	}
	if 0 <= cost && cost < plausible { // false for NaN too
		return cost
	}
	return 0
}
