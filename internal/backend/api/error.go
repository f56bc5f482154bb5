// Package api holds what every transport of the server shares: the errors that a
// caller may see, pages of a list, and the strict reading of a request's body.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
)

// An Error has a message that is safe to show to the caller. Its JSON is ARD's error body, with the field at fault added.
type Error struct {
	Status  int    `json:"-"`
	Code    string `json:"errorCode"`
	Message string `json:"message"`
	Field   string `json:"field,omitempty"`

	// cause is for the operator's log, and is never sent to the caller.
	cause error
}

// Error returns the message and its cause. Use [PublicError] to get what the caller may see.
func (e *Error) Error() string {
	if e.cause != nil {
		return e.Message + ": " + e.cause.Error()
	}
	return e.Message
}

// Unwrap returns the cause, if there is one.
func (e *Error) Unwrap() error { return e.cause }

var codeByStatus = map[int]string{
	http.StatusBadRequest:            "INVALID_ARGUMENT",
	http.StatusUnauthorized:          "UNAUTHENTICATED",
	http.StatusForbidden:             "PERMISSION_DENIED",
	http.StatusNotFound:              "NOT_FOUND",
	http.StatusMethodNotAllowed:      "METHOD_NOT_ALLOWED",
	http.StatusConflict:              "CONFLICT",
	http.StatusPreconditionFailed:    "PRECONDITION_FAILED",
	http.StatusRequestEntityTooLarge: "TOO_LARGE",
	http.StatusTooManyRequests:       "RATE_LIMIT_EXCEEDED",
	http.StatusInternalServerError:   "INTERNAL_ERROR",
	http.StatusServiceUnavailable:    "UNAVAILABLE",
}

// NewError returns an error with an HTTP status, and the code that goes with it.
func NewError(status int, format string, args ...any) *Error {
	return &Error{Status: status, Code: codeByStatus[status], Message: fmt.Sprintf(format, args...)}
}

// Invalid returns a 400 error about one field. The format completes a sentence that starts with the field's name.
func Invalid(field, format string, args ...any) *Error {
	e := NewError(http.StatusBadRequest, "%s %s", field, fmt.Sprintf(format, args...))
	e.Field = field
	return e
}

// Unavailable returns a 503 error, which says that something that the server depends on has failed.
func Unavailable(dependency string, cause error) *Error {
	e := NewError(http.StatusServiceUnavailable, "%s is unavailable", dependency)
	e.cause = cause
	return e
}

// HasStatus reports whether err is, or wraps, an [Error] with the given HTTP status.
func HasStatus(err error, status int) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Status == status
}

// PublicError returns what the caller may be told of err, and logs the rest.
func PublicError(log *slog.Logger, err error) *Error {
	e, isAPIError := errors.AsType[*Error](err)
	if isAPIError && e.cause == nil {
		return e
	}
	if !errors.Is(err, context.Canceled) {
		log.Error("a request failed", "error", err)
	}
	if !isAPIError {
		return NewError(http.StatusInternalServerError, "the server failed; its log has the cause")
	}
	return NewError(e.Status, "%s; try again shortly", e.Message)
}

// WriteError answers a request with what the caller may be told of err.
func WriteError(w http.ResponseWriter, log *slog.Logger, err error) {
	public := PrepareError(w.Header(), log, err)
	w.WriteHeader(public.Status)
	_ = json.NewEncoder(w).Encode(public)
}

// PrepareError sets the headers of an answer that reports err, and returns what the caller may be told of it.
func PrepareError(header http.Header, log *slog.Logger, err error) *Error {
	public := PublicError(log, err)
	header.Set("Content-Type", "application/json")
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	if public.Status == http.StatusTooManyRequests || public.Status == http.StatusServiceUnavailable {
		header.Set("Retry-After", "1")
	}
	return public
}
