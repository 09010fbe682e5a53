package files

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/checksum"
)

// A position is that of a character. Both parts count from 1.
type position struct {
	Line   int `json:"line"`
	Column int `json:"column"`
}

var endOfFile = position{Line: math.MaxInt32}

func (p position) compare(other position) int {
	return cmp.Or(cmp.Compare(p.Line, other.Line), cmp.Compare(p.Column, other.Column))
}

// A seenRange is the part of one version of a file that a call showed or wrote, which
// may be none. Sessions store it as a note, so its JSON must not change.
type seenRange struct {
	Version string   `json:"version"`
	From    position `json:"from,omitzero"`
	To      position `json:"to,omitzero"`
	Read    bool     `json:"read,omitempty"` // and not written
}

func seenRangeOf(raw []byte, whole bool) seenRange {
	s := seenRange{Version: versionOf(raw)}
	if whole {
		s.From, s.To = position{1, 1}, endOfFile
	}
	return s
}

func noteKey(at workspace.Path) string { return "file:" + at.Real }

func (s seenRange) note(at workspace.Path) []tools.Note {
	value, _ := json.Marshal(s) // strings and integers always encode
	return []tools.Note{{Key: noteKey(at), Value: string(value)}}
}

// A seenState says how much of a file, as it is now, a conversation has seen.
type seenState int

const (
	partlySeen seenState = iota // or not at all
	whollySeen
	changedSince
)

// seenStateOf works out from the conversation's notes how much of d the model has seen. A read in
// the current reply counts only if withPending is set: the model wrote that reply without its result.
func seenStateOf(call *tools.Call, at workspace.Path, d document, withPending bool) seenState {
	version := versionOf(d.raw)
	var ranges []seenRange
	for _, note := range slices.Backward(call.Recall(noteKey(at))) {
		var s seenRange
		_ = json.Unmarshal([]byte(note.Value), &s) // a damaged note is of no version
		if s.Read && note.Fresh && !withPending {
			continue
		}
		if s.Version != version && ranges == nil {
			return changedSince
		}
		if s.Version != version {
			break
		}
		ranges = append(ranges, s)
	}
	slices.SortFunc(ranges, func(a, b seenRange) int { return a.From.compare(b.From) })
	reached := position{1, 1}
	for _, s := range ranges {
		if s.From.compare(reached) <= 0 && s.To.compare(reached) > 0 {
			reached = s.To
		}
	}
	// The text may also have been attached to the task, or printed by a command.
	if reached == endOfFile || call.Quotes(withLF(d.text)) {
		return whollySeen
	}
	return partlySeen
}

func versionOf(raw []byte) string {
	var v checksum.Sum
	_, _ = v.Write(raw) // never fails
	return v.String()
}
