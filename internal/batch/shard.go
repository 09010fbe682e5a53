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

// MarshalText gives the form of the flag, which results have too.
func (s Shard) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reverses MarshalText.
func (s *Shard) UnmarshalText(text []byte) error { return s.Set(string(text)) }

func (s Shard) count() uint64 { return max(s.Count, 1) }

func (s Shard) describeCount() string {
	if s.Count == 0 {
		return "no --shard"
	}
	return fmt.Sprintf("--shard %s", s)
}

// share returns this shard's part of an amount that is for the whole batch.
func (s Shard) share(whole float64) float64 { return whole / float64(s.count()) }

// spentOfShare returns how much of its share of budget s is to take as gone, given
// what each shard of each earlier batch has spent. The shards do not communicate:
// each bears its own spend, and an equal part of that from other numbers of shards.
func (s Shard) spentOfShare(budget float64, spent map[Shard]float64) float64 {
	var byOtherCounts float64
	byIndex := map[uint64]float64{}
	for shard, dollars := range spent {
		if shard.count() == s.count() {
			byIndex[shard.Index] += dollars
		} else {
			byOtherCounts += dollars
		}
	}
	gone := byIndex[s.Index] + s.share(byOtherCounts)
	if budget == 0 {
		return gone
	}
	// If this number of shards was used before, some may have spent more than their new share.
	// The others give up that excess, in proportion to what they have left.
	each := s.share(budget - byOtherCounts)
	var excess, left float64
	for _, dollars := range byIndex {
		excess += max(0, dollars-each)
		left += max(0, each-dollars)
	}
	left += each * float64(s.count()-uint64(len(byIndex)))
	if left <= 0 {
		return gone
	}
	return gone + excess*max(0, each-byIndex[s.Index])/left
}
