package agent

import (
	"context"
	"errors"
	"strings"

	"agentctl/pkg/llm"
)

// errOutgrown is the end of a reply that was cut by what its call had reserved.
var errOutgrown = errors.New("the reply outgrew its share of the budget, and is asked for again with a larger one")

// outgrowth is how the budget has cut the reply that a run is after.
type outgrowth struct {
	last  *hold
	times int
}

// try makes one model call within the budget, and pays for it.
func (r *run) try(request llm.Request, out *relay) (llm.Reply, error) {
	model := r.model()
	request.Model, r.current.Model = model.Name, model.Name
	estimate := request.EstimateTokens()
	input := estimate + r.undercount
	h, err := r.reserve(request, input, !out.silent && r.config.IrrevocableTokens)
	if err != nil {
		return llm.Reply{}, err
	}
	bill := charge{price: model.Price, hold: h}
	defer func() { r.pay(bill) }() // a reader's panic must not keep the hold

	out.reset()
	reply, cut, err := r.callWithin(h, request, out)
	if err == nil {
		reply, err = out.complete(reply)
	}
	if reply.Usage != nil && !out.silent {
		r.undercount = max(0, reply.Usage.InputTokens-estimate)
	}
	bill.reported, bill.whole, bill.cut = reply.Usage, err == nil, cut || err != nil && errors.Is(context.Cause(r.ctx), errOutdone)
	if bill.whole || out.received > 0 || r.ctx.Err() != nil {
		bill.estimate = llm.Usage{InputTokens: input, OutputTokens: out.tokens()}
	}
	if cut && r.ctx.Err() == nil {
		r.outgrown, err = outgrowth{h, r.outgrown.times + 1}, errOutgrown
		h.outgrown = h.tokens
	} else if err == nil {
		r.outgrown = outgrowth{}
	}
	return reply, err
}

// reserve returns nil if no budget has a limit.
func (r *run) reserve(request llm.Request, input int, whole bool) (*hold, error) {
	if !r.budget.isLimited() {
		return nil, nil
	}
	h := newHold(request, r.model(), input)
	if refused, ok := r.refusedCaps.Load(r.model().Name); ok && request.MaxTokens == 0 {
		h.most = min(h.most, refused.(int))
	}
	if h.whole, h.cuts = whole, r.outgrown.times; h.cuts > 0 {
		h.outgrown = r.outgrown.last.outgrown
	}
	if err := r.budget.reserve(r.ctx, h); err != nil {
		return nil, err
	}
	return h, nil
}

// mayAskAgain returns an error unless the budget could hold more of a reply that it cut.
func (r *run) mayAskAgain(out *relay) error {
	h := r.outgrown.last
	top := r.budget.lock()
	h.cuts = r.outgrown.times
	if h.most = unbounded; out.textSent && r.config.IrrevocableTokens {
		h.err = h.refusal()
	} else {
		h.plan()
	}
	top.mu.Unlock()
	if h.err == nil {
		r.emit(&Retry{Attempt: h.cuts, Error: errOutgrown.Error(), Code: CodeBudget, Model: r.model().Name})
	}
	return h.err
}

// callWithin asks for a reply no longer than h allows, and stops one that is.
func (r *run) callWithin(h *hold, request llm.Request, out *relay) (reply llm.Reply, cut bool, err error) {
	provider := r.model().Provider
	if h == nil {
		reply, err = provider.Generate(r.ctx, request, out.delta)
		return reply, false, err
	}
	ctx, stop := context.WithCancelCause(r.ctx)
	defer stop(nil)
	watch := func(delta llm.Delta) {
		if cut {
			return
		}
		if out.delta(delta); !h.covers(out.tokens()) {
			cut = true
			stop(errOutgrown)
		}
	}
	capped := request
	if h.tokens < h.most {
		capped.MaxTokens, capped.OwnMaxTokens = h.tokens, &request.MaxTokens
	}
	reply, err = provider.Generate(ctx, capped, watch)
	switch {
	case cut:
		return reply, true, errOutgrown
	case capped.OwnMaxTokens == nil:
	case (failedWith(err, llm.CodeBadRequest) || failedWith(err, llm.CodeContextOverflow)) && out.received == 0 && strings.Contains(strings.ToLower(err.Error()), "token"):
		// If the cap was at fault, the model's own limit is lower and does as well.
		tooLong := failedWith(err, llm.CodeBadRequest)
		if reply, err = provider.Generate(ctx, request, watch); cut {
			err = errOutgrown
		} else if err == nil && tooLong {
			r.refusedCaps.Store(r.model().Name, capped.MaxTokens)
		}
	case err == nil && reply.Stop == llm.StopLength:
		cut = !h.isAll || reply.Usage == nil || reply.Usage.OutputTokens >= capped.MaxTokens/2 // or the provider's own limit was lower
	}
	return reply, cut, err
}
