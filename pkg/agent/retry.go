package agent

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"agentctl/pkg/agent/budget"
	"agentctl/pkg/llm"
	"agentctl/pkg/secret"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxDoublings = 6
	longestWait  = 2 * time.Minute
)

// errStepVoid ends a step whose reply failed after some of its text was sent. Readers drop that
// text, and the next step is the retry.
var errStepVoid = errors.New("the step's text broke off")

// A modelCaller makes the model calls of one run: within its budget, with retries,
// and with fallbacks.
type modelCaller struct {
	events      *emitter
	budget      *budget.Budget
	secrets     *secret.Masker // providers add their credentials to it
	maxRetries  int
	irrevocable bool      // see Config.IrrevocableTokens
	refusedCaps *sync.Map // shared by the runs of an Agent

	models   []llm.Model // the one in use, then the fallbacks that are left
	failures int         // failed calls in a row
	// undercount is how far the estimate of the last request fell short.
	undercount int
	// truncated is the reservation that last cut the current reply short, if any.
	truncated *budget.Reservation
	// truncations counts how often the budget cut the current reply short.
	truncations  int
	budgetWarned bool
}

// model returns the model in use.
func (c *modelCaller) model() llm.Model { return c.models[0] }

// inputTokens estimates a request, corrected by the provider's last count.
func (c *modelCaller) inputTokens(request llm.Request) int {
	return request.EstimateTokens() + c.undercount
}

// resetEstimate drops the correction of inputTokens, once compaction has replaced the history.
func (c *modelCaller) resetEstimate() { c.undercount = 0 }

// generate gets one reply, with as many retries and fallbacks as that takes.
func (c *modelCaller) generate(ctx context.Context, step *activeStep, request llm.Request, out *replyStream) (llm.Reply, error) {
	request.Secrets = c.secrets
	request.OnWarning = c.events.onWarning
	for {
		reply, err := c.callOnce(ctx, step, request, out)
		if err == nil {
			c.failures = 0
			return reply, nil
		}
		textIsFinal := out.textSent && c.irrevocable
		switch {
		case ctx.Err() != nil:
			return llm.Reply{}, err
		case errors.Is(err, errTruncated) && textIsFinal:
			return llm.Reply{}, c.truncated.Exceeded()
		case textIsFinal:
			return llm.Reply{}, err
		case errors.Is(err, errTruncated):
			err = c.prepareLongerRetry()
		default:
			err = c.prepareRetry(ctx, err)
		}
		if err != nil {
			return llm.Reply{}, err
		}
		if out.textSent {
			return llm.Reply{}, errStepVoid
		}
	}
}

// prepareLongerRetry returns an error unless the budget could hold more of a reply that it cut.
func (c *modelCaller) prepareLongerRetry() error {
	if err := c.truncated.CanGrow(); err != nil {
		return err
	}
	c.events.emit(&Retry{Attempt: c.truncations, Error: errTruncated.Error(), Code: CodeBudget, Model: c.model().Name})
	return nil
}

// prepareRetry waits for the next try after err, or moves on to a fallback. It
// returns an error if there is to be no next try.
func (c *modelCaller) prepareRetry(ctx context.Context, err error) error {
	failure, ok := errors.AsType[*llm.Error](err)
	if !ok {
		return err
	}
	if !failure.Code.Temporary() && failure.Code != llm.CodeQuota {
		return err
	}
	c.failures++
	retry := &Retry{Attempt: c.failures, Error: failure.Message, Code: Code(failure.Code), Model: c.model().Name}
	switch {
	case c.mayRetry(failure):
		c.waitToRetry(ctx, retry, failure.RetryAfter)
	case len(c.models) > 1:
		c.fallBack(retry)
	case failure.RetryAfter > longestWait:
		return Errorf(retry.Code, "%w (the server asks for a wait of %s)", failure, failure.RetryAfter.Round(time.Second))
	default:
		return err
	}
	return interruption(ctx)
}

func (c *modelCaller) mayRetry(failure *llm.Error) bool {
	if !failure.Code.Temporary() || failure.NoRetry {
		return false
	}
	return c.failures <= c.maxRetries && failure.RetryAfter <= longestWait
}

// waitToRetry waits as long as the server asks, or else backs off.
func (c *modelCaller) waitToRetry(ctx context.Context, retry *Retry, delay time.Duration) {
	if delay <= 0 {
		delay = backoff(c.failures)
	}
	retry.Delay = delay.Milliseconds()
	c.events.emit(retry)
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
}

func (c *modelCaller) fallBack(retry *Retry) {
	failed := c.model()
	c.models = c.models[1:]
	c.failures = 0
	next := c.model()
	retry.Model = next.Name
	c.events.emit(retry)
	c.events.warn(CodeFallback, fmt.Sprintf("%s/%s takes over from %s/%s: %s",
		next.Vendor, next.Name, failed.Vendor, failed.Name, retry.Error))
}

// backoff doubles with each failure. Its jitter keeps runs that failed together
// from trying again together.
func backoff(failures int) time.Duration {
	delay := firstBackoff << min(failures-1, maxDoublings)
	return delay + rand.N(delay/4)
}

func failedWith(err error, code llm.Code) bool {
	failure, ok := errors.AsType[*llm.Error](err)
	return ok && failure.Code == code
}

// isRejection reports whether the provider would not take the request as it was.
func isRejection(err error) bool {
	return failedWith(err, llm.CodeBadRequest) || failedWith(err, llm.CodeContextOverflow)
}
