package batch

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/tidwall/gjson"

	"agentctl/pkg/agent"
)

// A task is what one entry of the input asks for.
type task struct {
	agent.Task // its text and its own attachments
	place      place
	id         string // as JSON, so that a number keeps all its digits
	key        key
	hash       inputHash
	canonical  []byte      // the entry, as it is hashed
	attached   *agent.Task // nil without files of its own
	record     record
	row        *row   // nil unless the input is a table
	folder     string // empty unless each task has its own

	invalid error // why it cannot be run, or nil
	isDone  bool  // by an earlier batch
}

// A key stands for an id in 8 bytes. It decides the shard, so it never changes.
type key uint64

// keyOf gives 7 and "7" one key: most readers of results cannot tell them apart.
func keyOf(id gjson.Result) key {
	if id.Type == gjson.String {
		return keyOfName(id.Str)
	}
	return keyOfName(id.Raw)
}

func keyOfName(name string) key {
	sum := sha256.Sum256([]byte(name))
	return key(binary.BigEndian.Uint64(sum[:]))
}

// A keySet holds keys as bytes, which a map does not pad to twice their size.
type keySet map[[8]byte]bool

func (s keySet) add(k key) (isNew bool) {
	var packed [8]byte
	binary.BigEndian.PutUint64(packed[:], uint64(k))
	isNew = !s[packed]
	s[packed] = true
	return isNew
}

// An inputHash sums up what an answer depends on. Files of results hold it, so
// it never changes.
type inputHash [8]byte

func (h inputHash) String() string { return hex.EncodeToString(h[:]) }

// name is how messages refer to t.
func (t task) name() string {
	if t.id == strconv.Itoa(t.place.number) {
		return t.place.String()
	}
	return fmt.Sprintf("%s (id %.80s)", t.place, t.id)
}

func (t task) plainID() string { return textOf(gjson.Parse(t.id)) }
