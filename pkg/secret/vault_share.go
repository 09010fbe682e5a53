package secret

import (
	"maps"
	"slices"
)

// Share has v's Masker hide what v holds in other texts too, such as a tool's output, until
// stop is called. A file that v has taken is then shown as it was taken.
func (v *Vault) Share() (stop func()) {
	if len(v.plain) == 0 {
		return func() {}
	}
	m := v.masker
	m.mu.Lock()
	defer m.mu.Unlock()
	m.vaults = append(m.vaults, v)
	m.index = nil
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.vaults = slices.DeleteFunc(m.vaults, func(other *Vault) bool { return other == v })
		m.index = nil
	}
}

// sharedPatterns returns the secrets of the shared vaults. The caller holds m.mu.
func (m *Masker) sharedPatterns() (patterns []pattern) {
	for _, v := range m.vaults {
		for _, secret := range slices.Sorted(maps.Keys(v.masks)) {
			if couldOccurByChance(secret) {
				continue
			}
			for _, spelling := range slices.Compact(spellings(secret)) {
				patterns = append(patterns, pattern{anchor: spelling, kind: kindIn(v.masks[secret])})
			}
		}
	}
	return patterns
}

// sharedView returns the view with which a shared Vault took the file at name, if one did.
func (m *Masker) sharedView(name string) (view View, isShared bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, v := range m.vaults {
		if view, isShared = v.files[name]; isShared {
			break
		}
	}
	return view, isShared
}
