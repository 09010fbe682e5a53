package batch

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"

	"agentctl/internal/output"
	"agentctl/pkg/agent"
	"agentctl/pkg/change"
	"agentctl/pkg/llm"
	"agentctl/pkg/workspace"
)

// How every line of results starts, around its id.
const (
	beforeID = `{"id":`
	afterID  = `,"inputHash":"`
)

var errNotAResult = errors.New("this is not a result of `agentctl batch`; name a new file, or one that only batch has written")

// A lineHead is what a batch puts before the fields of a run's result.
type lineHead struct {
	ChecksHash string `json:"checksHash,omitempty"`
	// ToolsHash is missing from the first version of the format, as are the next three.
	ToolsHash string `json:"toolsHash,omitempty"`
	Shard     Shard  `json:"shard,omitzero"`
	// Trace is that of a change which reached the workspace.
	Trace change.Trace `json:"trace,omitempty"`
	// Workspace is the path from the results to the workspace. It is set for a run that used
	// files and left no portable Trace.
	Workspace     string  `json:"workspace,omitempty"`
	EstimatedCost float64 `json:"estimatedCost,omitempty"`
	LimitsHash    string  `json:"limitsHash,omitempty"`
}

// A storedResult is what a later batch needs of a line.
type storedResult struct {
	ID        json.RawMessage `json:"id"`
	InputHash string          `json:"inputHash"`
	lineHead
	RunID  string          `json:"runId"`
	Status agent.Status    `json:"status"`
	Output json.RawMessage `json:"output"`
	Branch string          `json:"branch"`
	Commit string          `json:"commit"`

	Delivered *bool              `json:"delivered"`
	Changes   []workspace.Change `json:"changes"`
	agent.Spend
	Children []agent.ChildResult `json:"children"`

	key  key
	hash inputHash
}

// resultLine returns the line for a result of t. share has counted what t cost.
func (b *Batch) resultLine(t task, result *agent.Result, share *agent.Budget) []byte {
	head := lineHead{
		ChecksHash: b.fingerprint.checksHash,
		ToolsHash:  b.fingerprint.toolsHash,
		LimitsHash: b.fingerprint.limitsHash,
		Shard:      b.options.Shard,
	}
	if b.store != nil && result.Status == agent.StatusCompleted {
		head.Trace = result.Trace()
		if !head.Trace.IsPortable() && result.Commit == "" && b.fingerprint.usesFiles {
			head.Workspace = b.store.pathTo(b.folderOf(t))
		}
	}
	if dollars, estimated := share.Spent(); estimated || result.Cost == nil {
		head.EstimatedCost = dollars
	}
	line := fmt.Appendf(nil, `%s%s%s%s"`, beforeID, t.id, afterID, t.hash)
	line = appendMembers(line, output.AppendValue(nil, head))
	line = appendMembers(line, output.AppendResult(nil, result))
	return append(line, "}\n"...)
}

// appendMembers appends the members of a JSON object to another object that lacks its closing brace.
func appendMembers(open, object []byte) []byte {
	return append(append(open, ','), object[1:len(object)-1]...)
}

func parseResult(line []byte) (r storedResult, err error) {
	if json.Unmarshal(line, &r) != nil || r.ID == nil || r.Status == "" {
		return r, errNotAResult
	}
	hash, err := hex.DecodeString(r.InputHash)
	if err != nil || len(hash) != len(r.hash) {
		return r, errNotAResult
	}
	r.key = keyOf(gjson.ParseBytes(r.ID))
	r.hash = inputHash(hash)
	return r, nil
}

// cost falls back on today's price, which may be nil, for a result that was stored without one.
func (r storedResult) cost(price *llm.Price) float64 {
	switch {
	case r.EstimatedCost > 0:
		return r.EstimatedCost
	case r.Cost != nil:
		return *r.Cost
	case price != nil && r.Usage != nil:
		return price.Cost(*r.Usage)
	case price != nil && r.Status == agent.StatusCompleted:
		return price.Cost(llm.Usage{OutputTokens: llm.EstimateTokens(len(r.Output))})
	}
	return 0
}

// mayBeTorn reports whether line is the start of a stored line, and so not that
// of a task, which may also begin with an id.
func mayBeTorn(line []byte) bool {
	rest, ok := bytes.CutPrefix(line, []byte(beforeID))
	if !ok {
		return bytes.HasPrefix([]byte(beforeID), line)
	}
	if json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage)) == nil {
		return false // whole results that have lost their newlines
	}
	var id json.RawMessage
	if err := json.NewDecoder(bytes.NewReader(rest)).Decode(&id); err != nil {
		return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	}
	rest = rest[len(id):]
	return bytes.HasPrefix([]byte(afterID), rest[:min(len(rest), len(afterID))])
}
