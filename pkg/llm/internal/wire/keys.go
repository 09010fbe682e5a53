package wire

import (
	"context"
	"errors"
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

// after returns the key in use, renewed if it is stale and can be.
func (k *keyring) after(ctx context.Context, stale string) (string, error) {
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
		return nil
	}
	key, err := k.renew(ctx)
	if _, classified := errors.AsType[*llm.Error](err); classified {
		return err
	} else if err != nil {
		return llm.Errorf(llm.CodeAuth, "no API key could be had: %w", err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.keys = []string{stale, strings.TrimSpace(key)}
	return nil
}
