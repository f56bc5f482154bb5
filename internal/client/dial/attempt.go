package dial

import (
	"context"
	"errors"
	"time"
)

var errChallengedMidway = errors.New(
	"the server asked for credentials in the middle of the call; it may have run, so it was not sent again")

// attempt runs one exchange within the time limit. If the server asks for credentials, it
// gets them and runs the exchange again, unless a call may already have run.
func (d *Dialer) attempt(ctx context.Context, run func(ctx context.Context) error) error {
	return d.attemptWithin(ctx, d.timeout, run)
}

// attemptWithin is [Dialer.attempt] with another time limit.
func (d *Dialer) attemptWithin(ctx context.Context, timeout time.Duration, run func(ctx context.Context) error) error {
	for isRetry := false; ; isRetry = true {
		signInsBefore := d.signInCount()
		result, err := runExchange(ctx, timeout, run)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case result.challenge == nil:
			return d.explain(err, result)
		case result.mayHaveRun:
			return d.failure(ErrUnauthorized, errChallengedMidway)
		}

		err = d.authenticateOnce(ctx, result.challenge, signInsBefore, isRetry)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			return d.failure(ErrUnauthorized, err)
		}
	}
}

// runExchange calls run with a new exchange and the time limit, and returns what happened at the level of HTTP.
func runExchange(ctx context.Context, timeout time.Duration, run func(ctx context.Context) error) (outcome, error) {
	e := new(exchange)
	ctx, cancel := context.WithTimeoutCause(context.WithValue(ctx, exchangeKey{}, e), timeout, ErrTimeout)
	defer cancel()
	err := run(ctx)
	result := e.result()
	result.timedOut = errors.Is(context.Cause(ctx), ErrTimeout)
	result.timeout = timeout
	return result, err
}
