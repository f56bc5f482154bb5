package fetch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/limit"
)

// hints say what to try for each code.
var hints = map[string]string{
	catalog.CodeNotFound:         "publish the file there; some hosts leave out folders that start with a dot",
	catalog.CodeNeedsAuth:        "let discovery documents through the site's authentication; a reader can pass --site-token-env",
	catalog.CodeBotBlock:         "exempt /.well-known/ and the cards from the site's bot protection",
	catalog.CodeHTTPError:        "look in the server's log, or try again later",
	catalog.CodeEventStream:      "point the entry's url at a Server Card",
	catalog.CodeRedirectLoop:     "correct the site's redirect rules",
	catalog.CodeTooManyRedirects: "serve the document with no redirect",
	catalog.CodeRefusedURL:       "use a public https:// address",
	catalog.CodeRefusedAddress:   "use a public address; on an intranet, the reader can pass --allow-net",
	catalog.CodeTooLarge:         "make it smaller; a catalog can be split into nested ones",
	catalog.CodeTimeout:          "try again, or allow more time with --timeout",
	catalog.CodeBadCertificate:   "correct the site's certificate; for a private authority, the reader can pass --ca-file",
	catalog.CodeUnreachable:      "check the name and the network",
}

// An Error says why a fetch failed, and what to try.
type Error struct {
	// Code is a finding code, such as [catalog.CodeNotFound].
	Code string
	// Message says what happened, and Hint what to try.
	Message, Hint string
	// Status is the HTTP status that caused it, or 0 if it had another cause.
	Status int
	// RetryAfter is how long the answer asked a client to wait, or 0.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

// Is makes a missing document match [fs.ErrNotExist].
func (e *Error) Is(target error) bool {
	return target == fs.ErrNotExist && e.Code == catalog.CodeNotFound
}

// newError returns an error that has the usual hint for its code.
func newError(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Hint: hints[code]}
}

// TooLarge returns the error for a document that is past a limit of size bytes.
func TooLarge(size int64) *Error {
	return newError(catalog.CodeTooLarge, "it is larger than the limit of %s", limit.MiB(size))
}

// classify turns an error from the transport into an [*Error] that names its cause.
func (c *Client) classify(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return newError(catalog.CodeBadCertificate, "the certificate is not trusted: %v", cause.Err)
	}
	if cause, ok := errors.AsType[*net.DNSError](err); ok {
		return newError(catalog.CodeUnreachable, "the name %s does not resolve: %s", cause.Name, cause.Err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return newError(catalog.CodeTimeout, "there was no whole answer within the limit of %v", c.timeout)
	}
	return newError(catalog.CodeUnreachable, "%v", err)
}
