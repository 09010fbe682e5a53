package check

import (
	"slices"
	"strings"

	"agentctl/pkg/internal/glob"
)

// A difference is the way in which an entry of a manifest has changed. A new value is
// the loss of one entry and the gain of another.
type difference int

const (
	loss difference = 1 << iota
	gain
	anyChange = loss | gain
)

// A key picks entries of the manifests with a certain name.
type key struct {
	file       globs
	pattern    string     // for an entry's name, or for all of it if it has a =
	counts     difference // the ways of changing that matter
	listsTests bool       // the entries name files of tests
}

func (p *program) allKeys() []key {
	return slices.Concat(
		parseKeys(p.keys, key{counts: anyChange}),
		parseKeys(p.lostKeys, key{counts: loss}),
		parseKeys(p.newKeys, key{counts: gain}),
		parseKeys(p.testKeys, key{counts: anyChange, listsTests: true}),
	)
}

// parseKeys returns a copy of like for each FILE:PATTERN in list.
func parseKeys(list string, like key) (keys []key) {
	for text := range strings.FieldsSeq(list) {
		file, pattern, _ := strings.Cut(text, ":")
		like.file = globs(file)
		like.pattern = pattern
		keys = append(keys, like)
	}
	return keys
}

func keysOf(file string, all []key) (keys []key) {
	for _, k := range all {
		if k.file.MatchName(file) {
			keys = append(keys, k)
		}
	}
	return keys
}

func (k key) picks(entry string, how difference) bool {
	if k.counts&how == 0 {
		return false
	}
	if k.counts == loss && strings.HasSuffix(entry, "=") { // a list that is no longer empty
		return false
	}
	if strings.Contains(k.pattern, "=") {
		return glob.Text(k.pattern, entry)
	}
	name, _, _ := strings.Cut(entry, "=")
	return glob.Text(k.pattern, name) || glob.Text(k.pattern+".*", name)
}

// A changedEntry is an entry that was gained or lost, with the key that picks it.
type changedEntry struct {
	key
	entry string
}

// compare returns what differs between two sorted lists of entries, as far as keys pick it.
func compare(keys []key, before, after []string) (found []changedEntry) {
	note := func(entry string, how difference) {
		if i := slices.IndexFunc(keys, func(k key) bool { return k.picks(entry, how) }); i >= 0 {
			found = append(found, changedEntry{keys[i], entry})
		}
	}
	for len(before) > 0 && len(after) > 0 {
		switch strings.Compare(before[0], after[0]) {
		case 0:
			before, after = before[1:], after[1:]
		case -1:
			note(before[0], loss)
			before = before[1:]
		default:
			note(after[0], gain)
			after = after[1:]
		}
	}
	for _, entry := range before {
		note(entry, loss)
	}
	for _, entry := range after {
		note(entry, gain)
	}
	return found
}
