package batch_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"agentctl/internal/batch"
	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
)

func TestTheFirstRequestFillsTheCache(t *testing.T) {
	long := strings.Repeat("rule ", 1000)
	for name, test := range map[string]struct {
		guide      string
		latency    time.Duration
		othersSent time.Duration
	}{
		"a long guide":  {long, time.Second, time.Second},
		"a short guide": {"rule", time.Second, 0},
		"a slow model":  {long, time.Minute, 15 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var mu sync.Mutex
				var sent []time.Duration
				start := time.Now()
				tr := newTrial(batch.Options{Attached: agent.Task{Text: test.guide}}, func(string) llmtest.Turn {
					return func(ctx context.Context, request llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
						mu.Lock()
						sent = append(sent, time.Since(start))
						mu.Unlock()
						time.Sleep(test.latency)
						return llmtest.Say("ok")(ctx, request, emit)
					}
				})
				_ = tr.run(t, "{bad\na\nb\nc\n") // the first line calls no model
				equal(t, "times", sent, []time.Duration{0, test.othersSent, test.othersSent})
			})
		})
	}
}
