package batch

import (
	"fmt"
	"slices"
	"strings"

	"agentctl/internal/output"
	"agentctl/pkg/agent"
)

// A scoreboard says what each model of --escalate has solved and cost, in the order in which they try.
type scoreboard []score

type score struct {
	model          string
	tries, solved  int
	cost           float64
	hasUnknownCost bool
}

func newScoreboard(config agent.Config) (board scoreboard) {
	if len(config.Escalate) == 0 {
		return nil
	}
	board.of(config.Model.Name)
	for _, model := range config.Escalate {
		board.of(model.Name)
	}
	return board
}

// of returns the score of a model. It adds one for a model that it has not seen, such as a fallback.
func (s *scoreboard) of(model string) *score {
	at := slices.IndexFunc(*s, func(one score) bool { return one.model == model })
	if at < 0 {
		at = len(*s)
		*s = append(*s, score{model: model})
	}
	return &(*s)[at]
}

// add enters the tries among the children of a run.
func (s *scoreboard) add(children []agent.ChildResult) {
	for _, child := range children {
		if !agent.IsTry(child.Name) {
			continue
		}
		score := s.of(child.Model)
		score.tries++
		if child.Status == agent.StatusCompleted {
			score.solved++
		}
		if child.Cost != nil {
			score.cost += *child.Cost
		} else if child.Status == agent.StatusCompleted || child.Unsolved {
			score.hasUnknownCost = true
		}
	}
}

func (s scoreboard) String() string {
	var parts []string
	for _, score := range s {
		part := fmt.Sprintf("%s solved %d of %d", score.model, score.solved, score.tries)
		if score.cost > 0 && !score.hasUnknownCost {
			part += " for " + output.Dollars(score.cost)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

// unsolvedTries are the models that have failed at a task, and the hash of the input that they had.
type unsolvedTries struct {
	hash   inputHash
	models []string
}

// noteUnsolved remembers the tries of a stored result that need not be paid for again.
func (s *store) noteUnsolved(r storedResult) {
	if r.Status == agent.StatusCompleted {
		delete(s.unsolved, r.key)
		return
	}
	if r.ToolsHash != s.fingerprint.toolsHash || r.ChecksHash != s.fingerprint.checksHash {
		return
	}
	known := s.unsolved[r.key]
	if known.hash != r.hash {
		known = unsolvedTries{hash: r.hash}
	}
	hasOtherLimits := r.LimitsHash != "" && r.LimitsHash != s.fingerprint.limitsHash
	for _, child := range r.Children {
		mayNowPass := hasOtherLimits && s.fingerprint.mayBeFromLimit(child.Status)
		if child.Unsolved && !mayNowPass {
			known.models = append(known.models, child.Model)
			s.unsolved[r.key] = known
		}
	}
}

// unsolvedBy returns the models that earlier batches have tried on t in vain.
func (b *Batch) unsolvedBy(t task) []string {
	if b.store == nil {
		return nil
	}
	known, found := b.store.unsolved[t.key]
	if !found || !b.parser.hasHash(t, known.hash) {
		return nil
	}
	return known.models
}
