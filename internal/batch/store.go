package batch

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"

	"github.com/tidwall/gjson"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/x/linefile"
)

// How every stored line starts, around its id.
const (
	beforeID = `{"id":`
	afterID  = `,"inputHash":"`
)

// A store is the file of -o: the results of all tries at a batch so far.
type store struct {
	file      *linefile.File
	completed map[key]inputHash
	spent     float64

	checksHash string           // of today's checks
	unjudged   map[key]struct{} // the completed tasks that passed others
}

// A storedResult is what a later batch needs of a line of the store.
type storedResult struct {
	ID            json.RawMessage `json:"id"`
	InputHash     string          `json:"inputHash"`
	ChecksHash    string          `json:"checksHash"`
	Status        agent.Status    `json:"status"`
	Output        json.RawMessage `json:"output"`
	EstimatedCost float64         `json:"estimatedCost"`
	agent.Spend
}

// openStore locks the file and reads it. price may be nil.
func openStore(path, checksHash string, price *llm.Price) (*store, error) {
	s := &store{completed: map[key]inputHash{}, checksHash: checksHash, unjudged: map[key]struct{}{}}
	var err error
	s.file, err = linefile.Open(path, func(line []byte) error { return s.load(line, price) }, mayBeTorn)
	if err != nil {
		return nil, agent.Errorf(agent.CodeUsage, "-o: %v", err)
	}
	return s, nil
}

func (s *store) load(line []byte, price *llm.Price) error {
	var r storedResult
	badJSON := json.Unmarshal(line, &r)
	hash, badHash := hex.DecodeString(r.InputHash)
	if badJSON != nil || badHash != nil || len(hash) != len(inputHash{}) || r.ID == nil || r.Status == "" {
		return errors.New("this is not a result of `agentctl batch`; name a new file, or one that only batch has written")
	}
	if r.Status == agent.StatusCompleted {
		id := keyOf(gjson.ParseBytes(r.ID))
		s.completed[id] = inputHash(hash)
		if delete(s.unjudged, id); s.checksHash != "" && s.checksHash != r.ChecksHash {
			s.unjudged[id] = struct{}{}
		}
	}
	s.spent += r.cost(price)
	return nil
}

// cost falls back on today's price for a result that was stored without one.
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

func (s *store) append(line []byte) error {
	if err := s.file.Append(line); err != nil {
		return agent.Errorf(agent.CodeIO, "cannot store a result: %v", err)
	}
	return nil
}
