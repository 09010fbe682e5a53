package git

import (
	"slices"
	"strconv"
	"strings"
)

// A Change leads from one State to another.
type Change struct {
	Refs    []Update `json:"refs,omitempty"`
	Index   []Update `json:"index,omitempty"`
	Stashed []Stash  `json:"stashed,omitempty"`
	Dropped []Stash  `json:"dropped,omitempty"`
	// Head and Commit are the value of HEAD, and the commit that it named, before the change.
	Head   string `json:"head"`
	Commit string `json:"commit,omitempty"`
}

// An Update gives a ref or a path of the index a new value. An empty one stands for none.
type Update struct {
	Name Name   `json:"name"`
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
}

// IsOfFile reports whether an update of the index is about a file of the working tree. A submodule
// is none, nor is a path that a sparse checkout leaves out.
func (u Update) IsOfFile() bool {
	hasNoFile := func(value string) bool {
		return strings.HasPrefix(value, submoduleMode) || strings.HasSuffix(value, skipWorktree)
	}
	return !hasNoFile(u.Old) && !hasNoFile(u.New)
}

// A Name is stored with Go's escapes, since it need not be UTF-8.
type Name string

// MarshalText implements [encoding.TextMarshaler].
func (n Name) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(n))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (n *Name) UnmarshalText(text []byte) error {
	name, err := strconv.Unquote(`"` + string(text) + `"`)
	*n = Name(name)
	return err
}

// Compare returns the change from before to after.
func Compare(before, after State) Change {
	return Change{
		Refs:    updates(before.Refs, after.Refs),
		Index:   updates(before.Index, after.Index),
		Stashed: without(after.Stashes, before.Stashes),
		Dropped: without(withPlaces(before.Stashes), after.Stashes),
		Head:    before.Refs[head],
		Commit:  before.Commit(),
	}
}

func updates(before, after map[string]string) (all []Update) {
	for name, value := range after {
		if before[name] != value {
			all = append(all, Update{Name(name), before[name], value})
		}
	}
	for name := range before {
		if _, stays := after[name]; !stays {
			all = append(all, Update{Name: Name(name), Old: before[name]})
		}
	}
	slices.SortFunc(all, func(a, b Update) int { return strings.Compare(string(a.Name), string(b.Name)) })
	return all
}

// IsEmpty reports whether c changes nothing.
func (c Change) IsEmpty() bool { return len(c.Refs)+len(c.Index)+len(c.Stashed)+len(c.Dropped) == 0 }

// Reversed returns the change that takes c back.
func (c Change) Reversed() Change {
	reverse := func(updates []Update) (back []Update) {
		for _, u := range updates {
			back = append(back, Update{u.Name, u.New, u.Old})
		}
		return back
	}
	return Change{Refs: reverse(c.Refs), Index: reverse(c.Index), Stashed: c.Dropped, Dropped: c.Stashed}
}

// Remaining returns the part of c that is still to be done in a repository in the state now. The
// updates of names that have neither their Old nor their New value there are returned as clashing.
func (c Change) Remaining(now State) (left, clashing Change) {
	left.Refs, clashing.Refs = splitUpdates(c.Refs, now.Refs)
	left.Index, clashing.Index = splitUpdates(c.Index, now.Index)
	left.Stashed = without(c.Stashed, now.Stashes)
	left.Dropped = without(c.Dropped, without(c.Dropped, now.Stashes))
	left.Head = now.Refs[head]
	left.Commit = now.Commit()
	return left, clashing
}

func splitUpdates(updates []Update, now map[string]string) (left, clashing []Update) {
	for _, u := range updates {
		switch now[string(u.Name)] {
		case u.New:
		case u.Old:
			left = append(left, u)
		default:
			clashing = append(clashing, u)
		}
	}
	return left, clashing
}

// Forced is Remaining, with the clashing updates made all the same.
func (c Change) Forced(now State) Change {
	left, clashing := c.Remaining(now)
	for _, u := range clashing.Refs {
		left.Refs = append(left.Refs, Update{u.Name, now.Refs[string(u.Name)], u.New})
	}
	for _, u := range clashing.Index {
		left.Index = append(left.Index, Update{u.Name, now.Index[string(u.Name)], u.New})
	}
	return left
}

// Names returns the refs and staged paths that c updates, in words for a message.
func (c Change) Names() (names []string) {
	for _, u := range c.Refs {
		names = append(names, strings.TrimPrefix(string(u.Name), "refs/heads/"))
	}
	for _, u := range c.Index {
		names = append(names, "the staged "+string(u.Name))
	}
	return names
}

// Then returns the change that makes c, and then next.
func (c Change) Then(next Change) Change {
	join := func(first, second []Update) []Update {
		before, after := map[string]string{}, map[string]string{}
		for _, u := range slices.Concat(first, second) {
			if _, seen := before[string(u.Name)]; !seen {
				before[string(u.Name)] = u.Old
			}
			after[string(u.Name)] = u.New
		}
		return updates(before, after)
	}
	touchedNext := slices.Concat(next.Stashed, next.Dropped)
	return Change{
		Refs:    join(c.Refs, next.Refs),
		Index:   join(c.Index, next.Index),
		Stashed: append(without(c.Stashed, touchedNext), without(next.Stashed, c.Dropped)...),
		Dropped: append(without(next.Dropped, c.Stashed), without(c.Dropped, touchedNext)...),
	}
}

// Between returns what others did after c and before next, to the names that both update.
func (c Change) Between(next Change) Change {
	between := func(first, second []Update) (gaps []Update) {
		left := map[Name]string{}
		for _, u := range first {
			left[u.Name] = u.New
		}
		for _, u := range second {
			if value, inBoth := left[u.Name]; inBoth && value != u.Old {
				gaps = append(gaps, Update{u.Name, value, u.Old})
			}
		}
		return gaps
	}
	return Change{Refs: between(c.Refs, next.Refs), Index: between(c.Index, next.Index)}
}
