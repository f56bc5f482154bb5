package profile

import (
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
)

// parseURL parses an HTTP or HTTPS address, and puts its host in ASCII.
// No error repeats the address, since it may hold a secret.
func (v *validator) parseURL(field, address string) *url.URL {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || !isWebURL(u) {
		v.fail(field, "must be a URL that starts with https://")
		return new(url.URL)
	}
	port := u.Port()
	if port != "" && !isPort(port) {
		v.fail(field, "has a port that is not from 1 to 65535")
	}
	if domain, err := hostname.Domain(u.Hostname()); err == nil {
		u.Host = domain
		if port != "" {
			u.Host = net.JoinHostPort(domain, port)
		}
	}
	if config.URLHoldsSecret(&url.URL{Scheme: u.Scheme, Host: u.Host}) {
		v.fail(field, "seems to have a key in its host name")
	}
	return u
}

func isWebURL(u *url.URL) bool {
	return u.Hostname() != "" && (u.Scheme == "https" || u.Scheme == "http")
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port != 0
}

func isPublicHTTPS(u *url.URL) bool {
	return u.Scheme == "https" && fetch.LooksPublic(hostname.FromURL(u))
}

// formatURL returns a URL as text, and checks its length.
func (v *validator) formatURL(field string, u *url.URL) string {
	address := u.String()
	if len(address) > limit.URL {
		v.fail(field, "is longer than the limit of %d characters", limit.URL)
	}
	return address
}

// A fragmentRule says whether a published URL may have a fragment.
type fragmentRule int

const (
	refuseFragment fragmentRule = iota
	// allowNameFragment allows a plain name, such as a directory uses for one of its entries.
	allowNameFragment
)

func (rule fragmentRule) allows(fragment string) bool {
	return fragment == "" || (rule == allowNameFragment && namePattern.MatchString(fragment))
}

// checkPublicURL validates an address that is published whole, and so must be public and hold no secret.
func (v *validator) checkPublicURL(field, address string, rule fragmentRule) string {
	u := v.parseURL(field, address)
	if !isPublicHTTPS(u) {
		v.fail(field, "must be a public HTTPS address")
		return ""
	}
	if config.URLHoldsSecret(u) || u.RawQuery != "" || !rule.allows(u.Fragment) {
		v.fail(field, "is published whole, so it can have no user name, key or query, "+
			"and no fragment but a directory's plain name")
		return ""
	}
	u.ForceQuery = false // This drops a trailing "?".
	return v.formatURL(field, u)
}

// checkToolServerURL validates a tool server's address, and keeps only the parts that cannot be a credential. With isWhole,
// the owner has said that its host and path hold none. It also reports whether the address may be listed in an agent card.
func (v *validator) checkToolServerURL(field, address string, isWhole bool) (sanitised string, isPublic bool) {
	u := v.parseURL(field, address)
	kept := &url.URL{Scheme: u.Scheme, Host: u.Host, Path: sanitisePath(u.EscapedPath())}
	if isWhole {
		kept.Path, kept.RawPath = u.Path, u.RawPath
		if config.URLHoldsSecret(kept) {
			v.fail(field, "has what is plainly a key in its path, so it cannot be kept whole")
		}
	}
	return v.formatURL(field, kept), isPublicHTTPS(kept)
}

// keyInHost matches a part of a host name that is too long for a word, or is long and has digits.
var keyInHost = regexp.MustCompile(`[a-z0-9]{28}|[a-z]*\d[a-z0-9]*`)

// mayHaveKeyInHost reports whether a part of an address's host name looks random.
func mayHaveKeyInHost(address string) bool {
	const minKeyLength = 20
	isLong := func(part string) bool { return len(part) >= minKeyLength }
	host := hostname.FromRawURL(address)
	return slices.ContainsFunc(keyInHost.FindAllString(host, -1), isLong) || uuidPattern.MatchString(host)
}

var uuidPattern = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// Doubt says what is withheld of the address because it may be a key, and that KeepAddress would keep. It returns "" if
// nothing is. The sentence follows the field's name, and does not repeat the part in doubt.
func (n NewToolServer) Doubt() string {
	var v validator
	kept, _ := v.checkToolServerURL("url", n.URL, false)
	whole, _ := v.checkToolServerURL("url", n.URL, true)
	switch {
	case n.KeepAddress || kept == "":
		return ""
	case kept != whole:
		return "is cut to " + kept + ", because the rest of its path may be a key"
	case mayHaveKeyInHost(kept):
		return "is never listed, because a part of its host name may be a key"
	}
	return ""
}

// sanitisePath cuts a path off before the first segment that could be a credential.
func sanitisePath(path string) string {
	kept := ""
	for segment := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		if !isPlainSegment(segment) {
			break
		}
		kept += "/" + segment
	}
	if kept+"/" == path {
		return path // Only a trailing slash was cut, which is harmless.
	}
	return kept
}

var (
	wordSeparators = regexp.MustCompile(`[._-]`)
	// plainWord matches a short word, perhaps with a capital or a small number: mcp, Docs, v1beta2, a2a, s3.
	plainWord = regexp.MustCompile(
		`^([a-z]{1,12}|[A-Z][a-z]{2,11}|[a-z]{2,12}(ation|ations|ments)|[a-z]{0,8}\d{1,2}[a-z]?|v\d{1,2}(alpha|beta)\d?)$`,
	)
	// randomLetters matches runs of letters that words rarely have, and random strings mostly do.
	randomLetters = regexp.MustCompile(`[^aeiouy\d]{5}|^[a-f]{8,}$`)
	// secretLabel matches the words that services put in front of a key.
	secretLabel = regexp.MustCompile(
		`^([sktu]|sk|pk|pat|auth|sig|pwd|jwt|bearer|sessions?|.*(key|token|secret|password|credential|hook)s?)$`)
)

// isPlainSegment reports whether a segment of a path is a few ordinary words. A word
// that announces a key does not count as one, so that nothing shows that there was a key.
func isPlainSegment(segment string) bool {
	const maxWords = 3
	if _, err := time.Parse(time.DateOnly, segment); err == nil {
		return true // A date names a version.
	}
	words := wordSeparators.Split(segment, -1)
	if len(words) > maxWords {
		return false
	}
	for _, word := range words {
		lower := strings.ToLower(word)
		if !plainWord.MatchString(word) || randomLetters.MatchString(lower) || secretLabel.MatchString(lower) {
			return false
		}
	}
	return true
}
