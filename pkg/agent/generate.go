package agent

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"agentctl/pkg/llm"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxDoublings = 6
	longestWait  = 2 * time.Minute
)

// errStepVoid ends a step whose text broke off. The next step is the retry.
var errStepVoid = errors.New("the step's text broke off")

// converse asks for the next reply, compacting the history if it does not fit.
func (r *run) converse() (llm.Reply, error) {
	if r.nearlyFull() {
		if err := r.compact(r.model().ContextWindow); err != nil {
			return llm.Reply{}, err
		}
	}
	for {
		out := &relay{run: r}
		reply, err := r.generate(r.nextRequest(), out)
		if !failedWith(err, llm.CodeContextOverflow) || out.textSent || !r.session.compactable() {
			return reply, err
		}
		if err := r.compact(r.inputTokens(r.nextRequest())); err != nil {
			return llm.Reply{}, err
		}
	}
}

func (r *run) nextRequest() llm.Request {
	request := r.request
	request.System, request.Facts = request.System+r.facts, r.facts
	request.Messages = r.session.history()
	return request
}

// generate makes a model call, with retries and fallbacks.
func (r *run) generate(request llm.Request, out *relay) (llm.Reply, error) {
	for {
		reply, err := r.try(request, out)
		if err == nil {
			r.failures = 0
			return reply, nil
		}
		if r.ctx.Err() != nil || out.textSent && r.config.IrrevocableTokens && !errors.Is(err, errOutgrown) {
			return llm.Reply{}, err
		}
		if errors.Is(err, errOutgrown) {
			err = r.mayAskAgain(out)
		} else {
			err = r.prepareRetry(err)
		}
		if err != nil {
			return llm.Reply{}, err
		}
		if out.textSent {
			return llm.Reply{}, errStepVoid
		}
	}
}

// inputTokens estimates a request, corrected by the provider's last count.
func (r *run) inputTokens(request llm.Request) int {
	return request.EstimateTokens() + r.undercount
}

// prepareRetry waits for the next try after err, or moves on to a fallback. It
// returns an error if there is to be no next try.
func (r *run) prepareRetry(err error) error {
	failure, ok := errors.AsType[*llm.Error](err)
	if !ok || !failure.Code.Temporary() && failure.Code != llm.CodeQuota {
		return err
	}
	r.failures++
	retry := &Retry{Attempt: r.failures, Error: failure.Message, Code: Code(failure.Code), Model: r.model().Name}

	if failure.Code.Temporary() && !failure.NoRetry && r.failures <= r.config.Retries && failure.RetryAfter <= longestWait {
		delay := failure.RetryAfter
		if delay <= 0 {
			delay = backoff(r.failures)
		}
		retry.Delay = delay.Milliseconds()
		r.emit(retry)
		select {
		case <-time.After(delay):
		case <-r.ctx.Done():
		}
		return interruption(r.ctx)
	}

	if len(r.models) == 1 {
		if failure.RetryAfter > longestWait {
			return Errorf(retry.Code, "%w (the server asks for a wait of %s)", failure, failure.RetryAfter.Round(time.Second))
		}
		return err
	}
	failed := r.model()
	r.models, r.failures = r.models[1:], 0
	retry.Model = r.model().Name
	r.emit(retry)
	r.warn(CodeFallback, fmt.Sprintf("%s/%s takes over from %s/%s: %s",
		r.model().Vendor, r.model().Name, failed.Vendor, failed.Name, failure.Message))
	return interruption(r.ctx)
}

// retryEmpty voids a step whose reply holds nothing, while retries are left.
func (r *run) retryEmpty(reply llm.Reply) error {
	const cause = "the model gave an empty answer"
	if r.emptyReplies++; r.emptyReplies > r.config.Retries || reply.Message.Text != "" && r.config.IrrevocableTokens {
		return Errorf(CodeEmptyAnswer, cause+"; try again, or use another model")
	}
	r.replies--
	r.current.StopReason = llm.StopError
	r.emit(&Retry{Attempt: r.emptyReplies, Error: cause, Code: CodeEmptyAnswer, Model: r.model().Name})
	return errStepVoid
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
