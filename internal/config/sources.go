package config

import "maps"

const fromFlag = "flag"

// Sources know where each setting that is not at its default came from.
type Sources struct{ byKey map[string]source }

// A source is where a setting came from.
type source struct {
	name string // fromFlag, a variable's name, or a file's path
	// named means that this very command line gave it, by a flag or by -c.
	named    bool
	endpoint *endpoint // nil for flags, which nothing overrides
}

// Has reports whether any source gave key.
func (given Sources) Has(key string) bool {
	_, set := given.byKey[key]
	return set
}

// FromFlag reports whether a flag gave key.
func (given Sources) FromFlag(key string) bool { return given.byKey[key].name == fromFlag }

// Name says what gave key: a flag, or the name of a variable or file.
func (given Sources) Name(key string) string {
	if given.FromFlag(key) {
		return "a flag"
	}
	return given.byKey[key].name
}

// Named reports whether this very command line gave key, by a flag or by -c.
func (given Sources) Named(key string) bool { return given.byKey[key].named }

func (given Sources) without(key string) Sources {
	rest := maps.Clone(given.byKey)
	delete(rest, key)
	return Sources{rest}
}
