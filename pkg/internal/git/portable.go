package git

import (
	"slices"
	"strings"
)

// IsPortable reports whether c only moves HEAD, branches and tags, stages files and stashes,
// and holds nothing that git could take for an option or a further command.
func (c Change) IsPortable() bool {
	if slices.ContainsFunc(slices.Concat(c.Stashed, c.Dropped), isOddStash) {
		return false
	}
	return !slices.ContainsFunc(c.Refs, isOddRef) && !slices.ContainsFunc(c.Index, isOddEntry)
}

func isOddStash(stash Stash) bool { return stash.Commit == "" || !IsHex(stash.Commit) }

func isOddRef(u Update) bool {
	if u.Name == head {
		branch, onBranch := strings.CutPrefix(u.New, symbolic)
		return !IsHex(u.New) && (!onBranch || !isLocalRef(branch))
	}
	return !isLocalRef(string(u.Name)) || !IsHex(u.Old) || !IsHex(u.New)
}

func isLocalRef(name string) bool {
	isLocal := strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/")
	return isLocal && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' })
}

func isOddEntry(u Update) bool {
	isOdd := func(e entry) bool { return !IsHex(e.object) }
	return strings.Contains(string(u.Name), "\x00") || slices.ContainsFunc(entriesOf(u.Old+","+u.New), isOdd)
}

// IsHex reports whether name is empty, or has only the digits that objects are named with.
func IsHex(name string) bool { return strings.Trim(name, "0123456789abcdef") == "" }
