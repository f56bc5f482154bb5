package dial

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/dial/mcpwire"
	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/fetch"
)

// An unspokenError is the failure of the first request to an endpoint. Only then
// can an answer show that the endpoint does not speak the protocol at all.
type unspokenError struct {
	protocol string
	error
}

func (e unspokenError) Unwrap() error { return e.error }

// An explanation is what a user is told of a failure.
type explanation struct {
	cause    error
	nextStep string
	// quote is what the server said. It comes last, since a long message is cut.
	quote string
	// isTransient reports that the failure may pass, after retryAfter if that is set.
	isTransient bool
	retryAfter  time.Duration
}

// explain returns the error to show for an exchange that failed with err, and was not asked for credentials.
func (d *Dialer) explain(err error, result outcome) error {
	if screened, ok := errors.AsType[mcpwire.ScreenError](err); ok {
		return screened.Unwrap()
	}
	kind := ErrUnreachable
	_, isRefusal := errors.AsType[*lenient.RPCError](err)
	status, isStatus := errors.AsType[*lenient.StatusError](err)
	switch {
	case result.timedOut:
		err = fmt.Errorf("%w within the limit of %v", ErrTimeout, result.timeout)
	case errors.Is(err, errTokenSource):
		return d.failure(ErrUnauthorized, err)
	case isRefusal, errors.Is(err, errTooManyTools):
		return d.failure(ErrRejected, err)
	case isStatus && status.Status == http.StatusForbidden:
		kind = ErrUnauthorized
	}

	e := explainCause(err)
	if d.command != nil {
		e = d.explainCommand(e)
	}
	isRefusedUnread := isStatus && status.Status < http.StatusInternalServerError
	mayHaveRun := e.isTransient && result.mayHaveRun && result.hasConnected && !isRefusedUnread
	err = e.cause
	if mayHaveRun {
		err = fmt.Errorf("%w; %w", err, ErrMayHaveRun)
	} else if e.nextStep != "" {
		err = fmt.Errorf("%w; %s", err, e.nextStep)
	}
	if e.quote != "" {
		err = fmt.Errorf("%w. It says: %s", err, e.quote)
	}
	if e.isTransient {
		return transientError{error: d.failure(kind, err), retryAfter: e.retryAfter}
	}
	return d.failure(kind, err)
}

func explainCause(err error) explanation {
	unspoken, _ := errors.AsType[unspokenError](err)
	if status, ok := errors.AsType[*lenient.StatusError](err); ok {
		return explainStatus(status, unspoken.protocol)
	}
	if unreadable, ok := errors.AsType[*lenient.UnreadableError](err); ok {
		return explainUnreadable(unreadable, unspoken.protocol)
	}
	if network, ok := errors.AsType[*fetch.Error](err); ok {
		return explainNetwork(network)
	}
	switch {
	case errors.Is(err, ErrTimeout):
		return explanation{cause: err, isTransient: true} // The caller knows how to allow more time.
	case errors.Is(err, context.Canceled), errors.Is(err, errClosed):
		return explanation{cause: errClosed}
	case errors.Is(err, lenient.ErrBrokeOff):
		return explanation{cause: err, nextStep: "try again", isTransient: true}
	}
	return explanation{cause: err}
}

var botBlock = explanation{
	cause: errors.New("a bot block answered in its place"), nextStep: "the publisher should exempt the endpoint from it",
}

const checkTheAddress = "the publisher should check the address"

// explainStatus explains an HTTP error. protocol is empty if the endpoint is known to speak it.
func explainStatus(status *lenient.StatusError, protocol string) explanation {
	e := explanation{cause: status, quote: status.Reason, isTransient: status.IsTransient(), retryAfter: status.RetryAfter}
	absent := []int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusGone, http.StatusNotImplemented}
	switch {
	case status.IsBotBlock:
		return botBlock
	case status.Status == http.StatusForbidden:
		e.nextStep = "the key lacks access, or a bot block is in the way"
	case status.Status == http.StatusPaymentRequired:
		e.nextStep = "see the publisher's terms, and pass a key that has credit"
	case e.retryAfter > 0:
		e.nextStep = fmt.Sprintf("try again in %v", e.retryAfter.Round(time.Second))
	case e.isTransient:
		e.nextStep = "try again later"
	case protocol != "" && slices.Contains(absent, status.Status):
		e.cause = fmt.Errorf("it does not speak %s: %w", protocol, status)
		e.nextStep = checkTheAddress
	default:
		e.nextStep = "check the values that you gave, or ask the publisher what the request lacks"
	}
	return e
}

// explainUnreadable explains an answer that held no message. protocol is empty if the endpoint is known to speak it.
func explainUnreadable(answer *lenient.UnreadableError, protocol string) explanation {
	switch {
	case fetch.DetectBotBlock(answer.Body) != nil:
		return botBlock
	case protocol != "" && !answer.IsBrokenRPC():
		cause := fmt.Errorf("it does not speak %s: %w", protocol, answer)
		return explanation{cause: cause, nextStep: checkTheAddress, quote: answer.Text()}
	}
	// A proxy or a crash may have replaced a good answer.
	return explanation{cause: answer, nextStep: "if that lasts, tell the publisher", quote: answer.Text(), isTransient: true}
}

func explainNetwork(failure *fetch.Error) explanation {
	// The fetch package keeps only the text of an error from net/http.
	switch text := failure.Message; {
	case strings.Contains(text, "tls: certificate required"):
		cause := errors.New("it wants a client certificate (mutual TLS), which Placard cannot send")
		return explanation{cause: cause, nextStep: "reach it through a proxy that can"}
	case strings.HasSuffix(text, "EOF"):
		return explanation{cause: errors.New("it closed the connection with no answer"), nextStep: "try again", isTransient: true}
	}
	return explanation{cause: failure, nextStep: failure.Hint, isTransient: failure.Code == catalog.CodeUnreachable}
}

// A transientError is a failure that may pass, so that a request with no effects is worth sending again.
type transientError struct {
	error
	retryAfter time.Duration
}

func (e transientError) Unwrap() error { return e.error }
