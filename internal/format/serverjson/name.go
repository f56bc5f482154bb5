package serverjson

import (
	"regexp"
	"slices"
	"strings"

	"github.com/placard/placard/internal/hostname"
)

// TargetPrefix starts a target that names a server in an MCP registry, as in mcp:com.example/tides.
const TargetPrefix = "mcp:"

const maxNameBytes = 200

var namePattern = regexp.MustCompile(`^[a-zA-Z0-9.-]+/[a-zA-Z0-9._-]+$`)

// IsName reports whether name is a namespace, a slash and a server's own name, as the schema asks.
func IsName(name string) bool { return len(name) <= maxNameBytes && namePattern.MatchString(name) }

// Namespace returns the part of a server's name before the slash.
func Namespace(name string) string {
	namespace, _, _ := strings.Cut(name, "/")
	return namespace
}

// Domain returns the domain that a server's namespace spells backwards, such as example.com for
// com.example/tides, or "" if it spells none. It is only the name's claim.
func Domain(name string) string {
	labels := strings.Split(Namespace(name), ".")
	slices.Reverse(labels)
	domain, _ := hostname.Domain(strings.Join(labels, "."))
	return domain
}

// Identifier returns the identifier of the server of that name in the registry on a host.
func Identifier(registryHost, name string) string {
	return "urn:air:" + hostSegment(registryHost) + ":" + strings.Replace(name, "/", ":", 1)
}

// SplitIdentifier undoes [Identifier]. A publisher's own identifier can have the same shape, so
// ok does not prove that the host is a registry.
func SplitIdentifier(identifier string) (registryHost, name string, ok bool) {
	rest, hasPrefix := strings.CutPrefix(identifier, "urn:air:")
	registryHost, name, _ = strings.Cut(rest, ":")
	name = strings.Replace(name, ":", "/", 1)
	return strings.ToLower(registryHost), name, hasPrefix && registryHost != "" && IsName(name)
}

// Owner returns who answers for a server in a registry: the registry and the namespace together, as in
// registry.example:com.example. The registry alone would make all its servers one owner's, and the
// namespace alone would let any registry speak for it. A namespace's case does not count, as a domain's does not.
func Owner(registryHost, name string) string {
	return hostSegment(registryHost) + ":" + strings.ToLower(Namespace(name))
}

// hostSegment returns a host as one segment of an identifier. Only an IPv6 address has colons.
func hostSegment(host string) string { return strings.ReplaceAll(host, ":", "-") }
