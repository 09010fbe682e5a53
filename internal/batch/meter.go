package batch

import (
	"context"
	"sync"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
)

// A Meter adds up the cost of many runs, call by call, and holds it against one
// budget. Where a provider reports no usage, it estimates.
type Meter struct {
	budget float64

	mu    sync.Mutex
	spent float64
}

// NewMeter connects a Meter to the models of config. A budget of 0 means none;
// any other needs the price of every model.
func NewMeter(config *agent.Config, budget float64) (*Meter, error) {
	m := &Meter{budget: budget}
	advice := "give --price IN,OUT"
	for _, model := range modelsOf(config) {
		if model.Price != nil {
			model.Provider = metered{model.Provider, *model.Price, m}
		} else if budget > 0 {
			return nil, agent.Errorf(agent.CodeUsage, "--budget needs the price of %s, which is not known; %s", model.Name, advice)
		}
		advice = "name another --fallback, or give its provider a price in a config file" // --price is the first model's
	}
	return m, nil
}

// modelsOf returns the models of config to be changed in place, in a list of
// fallbacks that config shares with nobody.
func modelsOf(config *agent.Config) []*llm.Model {
	config.Fallbacks = append([]llm.Model(nil), config.Fallbacks...)
	models := []*llm.Model{&config.Model}
	for i := range config.Fallbacks {
		models = append(models, &config.Fallbacks[i])
	}
	return models
}

// Admit returns an error once the budget is used up.
func (m *Meter) Admit() error {
	if spent := m.add(0); m.budget > 0 && spent >= m.budget {
		return agent.Errorf(agent.CodeMaxCost, "$%.4g is spent of --budget %g, so no more runs start; raise it to go on", spent, m.budget)
	}
	return nil
}

func (m *Meter) add(dollars float64) (total float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.spent += dollars
	return m.spent
}

// A bill is one run's share of a Meter. It travels in the run's context.
type bill struct {
	dollars   float64
	estimated bool
}

type billKey struct{}

type metered struct {
	llm.Provider
	price llm.Price
	meter *Meter
}

func (p metered) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	received := 0
	reply, err := p.Provider.Generate(ctx, req, func(delta llm.Delta) {
		received += len(delta.Text)
		emit(delta)
	})
	if received == 0 && reply.Message != nil {
		received = reply.Message.Size()
	}
	usage := reply.Usage
	if usage == nil {
		if err != nil && received == 0 {
			return reply, err // most often a free call
		}
		usage = &llm.Usage{InputTokens: req.EstimateTokens(), OutputTokens: llm.EstimateTokens(received)}
	}
	dollars := p.price.Cost(*usage)
	p.meter.add(dollars)
	if bill, ok := ctx.Value(billKey{}).(*bill); ok {
		bill.dollars += dollars
		bill.estimated = bill.estimated || reply.Usage == nil
	}
	return reply, err
}
