package wire

import (
	"context"
	"slices"
	"strings"
	"sync"
	"unicode"

	"agentctl/pkg/llm"
)

// A keyring holds an endpoint's key, which concurrent calls renew only once.
type keyring struct {
	renew    func(context.Context) (string, error)
	renewing chan struct{} // a lock that a context can give up on

	mu   sync.Mutex
	keys []string // the last is in use; all are masked
}

func newKeyring(endpoint llm.Endpoint) *keyring {
	return &keyring{renew: endpoint.RenewKey, renewing: make(chan struct{}, 1), keys: []string{strings.TrimSpace(endpoint.Key)}}
}

func (k *keyring) all() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.keys)
}

func (k *keyring) current() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.keys[len(k.keys)-1]
}

// get returns the key in use. If that is stale, the key that the server has just
// refused or "", it is first renewed where the endpoint has a way to do so.
func (k *keyring) get(ctx context.Context, stale string) (string, error) {
	if k.renew != nil && k.current() == stale {
		if err := k.replace(ctx, stale); err != nil {
			return "", err
		}
	}
	key := k.current()
	if strings.ContainsFunc(key, unicode.IsControl) {
		return "", llm.Errorf(llm.CodeAuth, "the API key holds a line break or control character; give the key alone")
	}
	return key, nil
}

func (k *keyring) replace(ctx context.Context, stale string) error {
	select {
	case k.renewing <- struct{}{}:
		defer func() { <-k.renewing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if k.current() != stale {
		return nil // another call renewed it while this one waited
	}
	key, err := k.renew(ctx)
	if is[*llm.Error](err) {
		return err
	}
	if err != nil {
		return llm.Errorf(llm.CodeAuth, "no API key could be had: %w", err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.keys = []string{stale, strings.TrimSpace(key)}
	return nil
}
