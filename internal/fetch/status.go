package fetch

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/placard/placard/catalog"
)

// challengeScanSize is how much of the start of a page is searched for challengePhrases.
const challengeScanSize = 16 << 10

// challengeHeaders are how Cloudflare, Vercel and AWS mark a bot challenge, whatever its status.
var challengeHeaders = []string{"Cf-Mitigated", "X-Vercel-Mitigated", "X-Amzn-Waf-Action"}

// challengePhrases appear in the pages of common browser checks. They are in lower case.
var challengePhrases = []string{
	"<title>just a moment", "<title>attention required", "checking your browser", "verify you are human",
	"security checkpoint", "_cf_chl_opt", "captcha-delivery", "_incapsula_resource",
}

// checkResponse returns an [*Error] unless the final response carries a document within the request's limit.
func checkResponse(response *http.Response, request Request) error {
	switch {
	case isBotChallenge(response):
		return newStatusError(catalog.CodeBotBlock, "a bot block answered (%s), so the document may well exist", response)
	case response.StatusCode == http.StatusForbidden:
		const format = "the answer was %s: a bot block or an access rule, so the document may well exist"
		return newStatusError(catalog.CodeBotBlock, format, response)
	case response.StatusCode != http.StatusOK:
		return newStatusError(codeForStatus(response.StatusCode), "the answer was %s", response)
	case strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream"):
		return newError(catalog.CodeEventStream, "the answer is an event stream, not a document")
	case response.ContentLength > request.Limit && !request.Truncate:
		return TooLarge(request.Limit)
	}
	return nil
}

func codeForStatus(status int) string {
	switch status {
	case http.StatusNotFound, http.StatusGone:
		return catalog.CodeNotFound
	case http.StatusUnauthorized:
		return catalog.CodeNeedsAuth
	}
	return catalog.CodeHTTPError
}

// newStatusError returns an error about a response. The one verb in format takes its status, such as "404 Not Found".
func newStatusError(code, format string, response *http.Response) *Error {
	status := response.StatusCode
	err := newError(code, format, fmt.Sprintf("%d %s", status, http.StatusText(status)))
	if status != http.StatusOK {
		err.Status = status
		err.RetryAfter = RetryAfter(response)
	}
	return err
}

// isBotChallenge reports whether a response came from bot protection, and not from the site.
// It reads the start of the body only if the response is a failure in any case.
func isBotChallenge(response *http.Response) bool {
	var start []byte
	if isChallengeStatus(response.StatusCode) {
		start, _ = io.ReadAll(io.LimitReader(response.Body, challengeScanSize)) // After an error, what arrived is searched.
	}
	return IsBotChallenge(response, start)
}

// IsBotChallenge reports whether a response, whose body begins with start, came from bot protection.
func IsBotChallenge(response *http.Response, start []byte) bool {
	isMarked := slices.ContainsFunc(challengeHeaders, func(name string) bool { return response.Header.Get(name) != "" })
	return isMarked || (isChallengeStatus(response.StatusCode) && isChallengePage(start))
}

// RetryAfter returns how long a 429 or 503 response asks a client to wait. It returns 0 for any other response.
func RetryAfter(response *http.Response) time.Duration {
	if response.StatusCode != http.StatusTooManyRequests && response.StatusCode != http.StatusServiceUnavailable {
		return 0
	}
	value := response.Header.Get("Retry-After")
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), 0)
	}
	// ParseUint returns 0 for a malformed number, and the largest value that fits for one that is too large.
	seconds, _ := strconv.ParseUint(value, 10, 31)
	return time.Duration(seconds) * time.Second
}

// isChallengeStatus reports whether bot protection is known to answer with a status.
func isChallengeStatus(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusForbidden || status == http.StatusServiceUnavailable
}

func isChallengePage(page []byte) bool {
	page = bytes.ToLower(page)
	return slices.ContainsFunc(challengePhrases, func(phrase string) bool { return bytes.Contains(page, []byte(phrase)) })
}

// DetectBotBlock returns an error if an HTML page that came with status 200 is a browser check, and nil otherwise.
func DetectBotBlock(page []byte) *Error {
	if !isChallengePage(page[:min(len(page), challengeScanSize)]) {
		return nil
	}
	return newError(catalog.CodeBotBlock, "a bot block answered with a browser check, so the document may well exist")
}
