package agent

import (
	"context"
	"errors"
	"strings"

	"agentctl/pkg/agent/budget"
	"agentctl/pkg/llm"
)

// errTruncated ends a reply that grew longer than its reservation.
var errTruncated = errors.New("the reply outgrew its share of the budget, and is asked for again with a larger one")

// callOnce makes one model call within the budget, and pays for it.
func (c *modelCaller) callOnce(ctx context.Context, step *activeStep, request llm.Request, out *replyStream) (llm.Reply, error) {
	model := c.model()
	request.Model = model.Name
	step.Model = model.Name
	estimate := request.EstimateTokens()
	input := estimate + c.undercount
	isFinal := c.irrevocable && !out.silent
	reservation, err := c.reserve(ctx, request.Options, input, isFinal)
	if err != nil {
		return llm.Reply{}, err
	}
	charge := budget.Charge{Price: model.Price, Reservation: reservation}
	defer func() { c.pay(step, charge) }() // a reader's panic must not keep the reservation

	out.reset()
	reply, cut, err := c.callWithin(ctx, reservation, request, out)
	if err == nil {
		reply, err = out.complete(reply)
	}
	if reply.Usage != nil && !out.silent {
		c.undercount = max(0, reply.Usage.InputTokens-estimate)
	}

	lostToOtherAttempt := err != nil && errors.Is(context.Cause(ctx), errOtherAttemptWon)
	charge.Reported = reply.Usage
	charge.Whole = err == nil
	charge.Cancelled = cut || lostToOtherAttempt
	if charge.Whole || out.received > 0 || ctx.Err() != nil {
		charge.Estimate = llm.Usage{InputTokens: input, OutputTokens: out.tokens()}
	}

	if cut && ctx.Err() == nil {
		c.truncated = reservation
		c.truncations = reservation.MarkTruncated()
		return reply, errTruncated
	}
	if err == nil {
		c.truncated = nil
		c.truncations = 0
	}
	return reply, err
}

// reserve sets aside the call's part of the budget. It returns nil if no budget has a limit.
func (c *modelCaller) reserve(ctx context.Context, options llm.Options, input int, final bool) (*budget.Reservation, error) {
	if !c.budget.IsLimited() {
		return nil, nil
	}
	call := budget.Call{Model: c.model(), Options: options, InputTokens: input, Final: final, Truncated: c.truncated}
	if refused, ok := c.refusedCaps.Load(call.Model.Name); ok {
		call.RefusedCap = refused.(int)
	}
	return c.budget.Reserve(ctx, call)
}

// pay counts a call against the run's budget, and warns when little or none is left.
func (c *modelCaller) pay(step *activeStep, charge budget.Charge) {
	c.budget.Charge(charge)
	step.spent.Add(charge)
	wasFree := charge.Reported == nil && charge.Estimate == llm.Usage{}
	if charge.Cancelled || wasFree {
		return
	}
	switch use := c.budget.RunUse(); {
	case use.Share > 1:
		c.events.warn(CodeBudget, "the last reply crossed the budget: "+use.String())
	case use.Share >= budget.NearlySpent && !c.budgetWarned:
		c.budgetWarned = true
		c.events.warn(CodeBudget, "most of the budget is used: "+use.String())
	}
}

// callWithin asks for a reply no longer than reservation allows, and stops one that is.
func (c *modelCaller) callWithin(
	ctx context.Context, reservation *budget.Reservation, request llm.Request, out *replyStream,
) (reply llm.Reply, cut bool, err error) {
	provider := c.model().Provider
	if reservation == nil {
		reply, err = provider.Generate(ctx, request, out.delta)
		return reply, false, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watch := func(delta llm.Delta) {
		if cut {
			return
		}
		out.delta(delta)
		if !reservation.Covers(out.tokens()) {
			cut = true
			stop(errTruncated)
		}
	}
	capped := request
	if tokens, lowered := reservation.Cap(); lowered {
		capped.MaxTokens = tokens
		capped.OwnMaxTokens = &request.MaxTokens
	}
	reply, err = provider.Generate(ctx, capped, watch)
	switch {
	case cut:
		return reply, true, errTruncated
	case capped.OwnMaxTokens == nil:
		return reply, false, err
	case out.received == 0 && mayBlameCap(err):
		// Ask again without the cap. If it was too high, the model's own limit is lower, and enough.
		tooLong := failedWith(err, llm.CodeBadRequest)
		reply, err = provider.Generate(ctx, request, watch)
		if cut {
			return reply, true, errTruncated
		}
		if err == nil && tooLong {
			c.refusedCaps.Store(c.model().Name, capped.MaxTokens)
		}
	case err == nil && reply.Stop == llm.StopLength:
		// A reply far short of the cap was stopped by the provider's own limit.
		nearCap := reply.Usage == nil || reply.Usage.OutputTokens >= capped.MaxTokens/2
		cut = nearCap || !reservation.GotAll()
	}
	return reply, cut, err
}

// mayBlameCap reports whether the provider may have refused a request for its limit on tokens.
func mayBlameCap(err error) bool {
	return isRejection(err) && strings.Contains(strings.ToLower(err.Error()), "token")
}
