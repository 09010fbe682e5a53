package batch

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A Shard is one of Count shares of the ids. The zero value is all of them.
// It is a command-line flag of the form I/N.
type Shard struct{ Index, Count uint64 }

func (s Shard) has(k key) bool { return s.Count == 0 || uint64(k)%s.Count == s.Index }

// Set parses I/N.
func (s *Shard) Set(text string) error {
	left, right, _ := strings.Cut(text, "/")
	index, badIndex := strconv.ParseUint(left, 10, 64)
	count, badCount := strconv.ParseUint(right, 10, 64)
	if badIndex != nil || badCount != nil || index >= count {
		return errors.New("not I/N with I from 0 to N-1, such as 0/4")
	}
	*s = Shard{index, count}
	return nil
}

func (s Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// Type names the flag's kind of value.
func (Shard) Type() string { return "shard" }
