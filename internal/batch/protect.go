package batch

import (
	"context"
	"crypto/rand"
	"maps"
	"sync/atomic"

	"agentctl/pkg/agent"
)

// HoldToFirst holds all runs to the protected files as the first run found them.
// Otherwise one that starts after another has emptied the tests would take the
// empty ones for the originals, and pass.
func HoldToFirst(protect *agent.Protection) {
	look := protect.Fingerprint
	if look == nil {
		return
	}
	var first atomic.Pointer[map[string]string]
	protect.Fingerprint = func(ctx context.Context) (map[string]string, error) {
		now, err := look(ctx)
		if err != nil {
			return nil, err
		}
		first.CompareAndSwap(nil, &now)
		original, digests := *first.Load(), map[string]string{}
		maps.Copy(digests, original)
		maps.Copy(digests, now)
		for path := range digests {
			if now[path] != original[path] {
				digests[path] = rand.Text() // equal to no earlier look, and no later one
			}
		}
		return digests, nil
	}
}
