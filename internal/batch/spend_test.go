package batch_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"agentctl/internal/batch"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
)

func TestShardsKeepToOneBudgetWhateverTheirNumber(t *testing.T) {
	const affordable = 60 // tasks, at a cent each
	tasks := strings.Repeat("task\n", 200)
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 0))
		folder, calls := t.TempDir(), 0
		runShard := func(shard batch.Shard) {
			tr := newTrial(batch.Options{StorePath: folder, Shard: shard, Budget: affordable * 0.01}, func(string) llmtest.Turn {
				return llmtest.Say("ok").WithUsage(llm.Usage{OutputTokens: 100})
			})
			tr.Log, tr.config.Model.Price, tr.config.Options.MaxTokens = nil, &llm.Price{Output: 100}, 100
			if err := tr.run(t, tasks); err == nil || !strings.Contains(err.Error(), "share of --budget 0.6") {
				t.Errorf("seed %d, shard %s: %v", seed, shard, err)
			}
			calls += tr.calls()
		}
		for range 4 {
			count := 2 + random.Uint64N(3)
			runShard(batch.Shard{Index: random.Uint64N(count), Count: count})
		}
		for index := range uint64(4) {
			runShard(batch.Shard{Index: index, Count: 4})
		}
		if calls > affordable || calls < affordable*9/10 {
			t.Errorf("seed %d: %d tasks were paid for", seed, calls)
		}
	}
}
