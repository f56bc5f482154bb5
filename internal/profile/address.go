package profile

import (
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
)

// url reads an address, with its host in ASCII. No message repeats it, since it may hold a secret.
func (f *form) url(field, address string) *url.URL {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		f.fail(field, "must be a URL that starts with https://")
		return new(url.URL)
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		f.fail(field, "has a port that is not from 1 to 65535")
	}
	if domain, err := hostname.Domain(u.Hostname()); err == nil && u.Port() != "" {
		u.Host = net.JoinHostPort(domain, u.Port())
	} else if err == nil {
		u.Host = domain
	}
	if config.URLHoldsSecret(&url.URL{Scheme: u.Scheme, Host: u.Host}) {
		f.fail(field, "seems to have a key in its host name")
	}
	return u
}

func (f *form) short(field string, u *url.URL) string {
	address := u.String()
	if len(address) > limit.URL {
		f.fail(field, "is longer than the limit of %d characters", limit.URL)
	}
	return address
}

func isPublic(u *url.URL) bool { return u.Scheme == "https" && fetch.LooksPublic(hostname.Of(u)) }

// publicURL is for an address that is published whole, and so is refused if it is not fit to be.
func (f *form) publicURL(field, address string, mayHaveFragment bool) string {
	switch u := f.url(field, address); {
	case !isPublic(u):
		f.fail(field, "must be a public HTTPS address")
	case config.URLHoldsSecret(u) || u.RawQuery != "" || u.Fragment != "" && (!mayHaveFragment || !namePattern.MatchString(u.Fragment)):
		f.fail(field, "is published whole, so it can have no user name, key or query, and no fragment but a directory's plain name")
	default:
		u.ForceQuery = false
		return f.short(field, u)
	}
	return ""
}

// endpoint keeps of a tool server's address only what cannot be a credential.
func (f *form) endpoint(field, address string) (sanitised string, isListable bool) {
	u := f.url(field, address)
	kept := &url.URL{Scheme: u.Scheme, Host: u.Host, Path: plainPath(u.EscapedPath())}
	return f.short(field, kept), isPublic(kept)
}

var (
	// plainWord is a short word in lowercase, perhaps with a small number: mcp, v1beta2, a2a, s3.
	plainWord = regexp.MustCompile(`^([a-z]{1,12}|[a-z]{0,8}\d{1,2}[a-z]?|v\d{1,2}(alpha|beta)\d?)$`)
	// unspoken matches runs that words rarely have, and random letters mostly do.
	unspoken = regexp.MustCompile(`[^aeiouy\d]{5}|^[a-f]{8,}$`)
	// beforeSecret matches what services put in front of a key.
	beforeSecret = regexp.MustCompile(`^([sktu]|sk|pk|pat|auth|sig|pwd|jwt|bearer|sessions?|.*(key|token|secret|password|credential|hook)s?)$`)
	separators   = regexp.MustCompile(`[._-]`)
)

// plainPath cuts a path at the first segment that is not made of plain words.
// A word that announces a key goes too, so nothing shows that there was one.
func plainPath(path string) string {
	kept := ""
	for segment := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		words := separators.Split(segment, -1)
		for _, word := range words {
			if len(words) > 3 || !plainWord.MatchString(word) || unspoken.MatchString(word) || beforeSecret.MatchString(word) {
				if segment == "" && kept+"/" == path {
					return path
				}
				return kept
			}
		}
		kept += "/" + segment
	}
	return kept
}
