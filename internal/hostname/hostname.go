// Package hostname compares the DNS names that trust rests on.
package hostname

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"strings"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

// idnaProfile maps and validates a name as a DNS lookup would.
var idnaProfile = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.VerifyDNSLength(true))

// Domain returns name in lowercase ASCII with no trailing dot. It refuses an IP
// address and a name of one label.
func Domain(name string) (string, error) {
	ascii, err := idnaProfile.ToASCII(strings.TrimSuffix(name, "."))
	if err != nil || !hasTopLevelDomain(ascii) {
		return "", fmt.Errorf("%q is not a domain name such as example.com", name)
	}
	return ascii, nil
}

// hasTopLevelDomain reports whether name has several labels, and the last is not a number, as in an IPv4 address.
func hasTopLevelDomain(name string) bool {
	lastDot := strings.LastIndexByte(name, '.')
	return lastDot >= 0 && strings.Trim(name[lastDot+1:], "0123456789") != ""
}

// FromURL returns the host of u without its port, in the form that [Domain] gives.
// A host that is not a domain, such as an IP address, is only put in lowercase.
func FromURL(u *url.URL) string {
	if domain, err := Domain(u.Hostname()); err == nil {
		return domain
	}
	return strings.ToLower(u.Hostname())
}

// FromRawURL parses a URL and returns its host, as [FromURL] does. It returns "" when there is no host.
func FromRawURL(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return FromURL(u)
}

// Registrable returns the domain that host's owner has registered, by the Public
// Suffix List. A host that has none, such as an IP address, stands for itself.
func Registrable(host string) string {
	domain, err := publicsuffix.EffectiveTLDPlusOne(host)
	if err != nil {
		return host
	}
	return domain
}

// IsSubdomain reports whether host lies below domain, on a label boundary, and has
// the same registrable domain. Names below a public suffix belong to strangers,
// even when the suffix is itself below domain, as s3.amazonaws.com is.
func IsSubdomain(host, domain string) bool {
	return domain != "" && strings.HasSuffix(host, "."+domain) && Registrable(host) == Registrable(domain)
}

// Parents returns the domains that host is a subdomain of, nearest first.
func Parents(host string) []string {
	var parents []string
	for {
		_, parent, _ := strings.Cut(host, ".")
		if _, err := Domain(parent); err != nil || !IsSubdomain(host, parent) {
			return parents
		}
		parents = append(parents, parent)
		host = parent
	}
}

// AreWWWPair reports whether a and b are some domain D and www.D, in either order.
func AreWWWPair(a, b string) bool { return a == "www."+b || b == "www."+a }

// IsLoopback reports whether host names this machine (RFC 6761 §6.3).
func IsLoopback(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap().IsLoopback()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// IsWellKnown reports whether u lies in its host's root /.well-known/, however a server might
// read its path. It refuses dot segments, backslashes, path parameters and double encoding,
// any of which could lead some server out of that folder.
func IsWellKnown(u *url.URL) bool {
	return strings.HasPrefix(u.EscapedPath(), "/.well-known/") &&
		u.Path == path.Clean(u.Path) && !strings.ContainsAny(u.Path, `\;%`)
}

// FoldURL returns one spelling, which ends in a slash, for all the URLs that a server may take for the same.
func FoldURL(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return strings.ToLower(address)
	}
	port := cmp.Or(strings.TrimLeft(u.Port(), "0"), "443")
	cleaned := strings.TrimSuffix(path.Clean("/"+strings.ToLower(u.Path)), "/")
	return FromURL(u) + ":" + port + cleaned + "/"
}
