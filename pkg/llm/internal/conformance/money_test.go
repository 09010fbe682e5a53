package conformance_test

import (
	"strings"
	"testing"

	"agentctl/pkg/llm"
)

func TestReportedCost(t *testing.T) {
	for members, want := range map[string]float64{
		`"cost":0.25`:                    0.25,
		`"cost":{"total_cost":0.25}`:     0.25,
		`"cost_in_usd_ticks":2500000000`: 0.25,
		`"cost":0.25,"is_byok":true,"cost_details":{"upstream_inference_cost":5}`:  5.25,
		`"cost":0.25,"is_byok":false,"cost_details":{"upstream_inference_cost":5}`: 0.25,
		`"cost":0.25,"is_byok":true`: 18, // the fee alone says too little
		`"cost":-1`:                  18,
		`"cost":1e999`:               18,
	} {
		for _, w := range []wire{chatWire, responsesWire} {
			got := w.decode(t, ok(strings.Replace(w.body(hello), `"usage":{`, `"usage":{`+members+",", 1)))
			if cost := (llm.Price{Input: 1e6, Output: 1e6}).Cost(*got.Usage); cost != want {
				t.Errorf("%s with %s costs %v, want %v", w.name, members, cost, want)
			}
		}
	}
}
