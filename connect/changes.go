package connect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/trust"
)

// trustChanges describes each way in which an entry is less trustworthy than its record, which may be nil.
func trustChanges(record *lockfile.Record, entry discover.Entry) []string {
	if record == nil {
		return nil
	}
	var changes []string
	if !urn.Equal(record.Identifier, entry.Identifier) {
		changes = append(changes, fmt.Sprintf("it stands where %.200q was trusted", record.Identifier))
	}
	if !entry.Status.AtLeast(record.Status) {
		changes = append(changes, fmt.Sprintf("its status has fallen from %s to %s", record.Status, entry.Status))
	}
	// Every key counts: an old signature that is replayed must not vouch for a new one.
	for _, key := range signingKeys(entry) {
		if record.Status.AtLeast(trust.Identity) && !slices.Contains(record.Keys, key) {
			const format = "it is signed by a key that was not listed before (thumbprint %s), which a takeover would look like"
			changes = append(changes, fmt.Sprintf(format, key))
		}
	}
	return changes
}

// signingKeys returns the thumbprints of the keys behind the publisher's good signatures on an entry.
func signingKeys(entry discover.Entry) []string {
	var thumbprints []string
	for _, signature := range entry.Signatures {
		isGood := signature.Role == trust.RolePublisher && signature.Outcome == trust.OutcomeGood
		if isGood && !slices.Contains(thumbprints, signature.Thumbprint) {
			thumbprints = append(thumbprints, signature.Thumbprint)
		}
	}
	return thumbprints
}

// changesSince describes how what would be used differs from a record, which may be nil.
// A skill is judged by its files, wherever they come from, and any other service by its endpoint.
func (s *Service) changesSince(record *lockfile.Record) []string {
	if s.Skill != nil {
		return s.skillChanges(record)
	}
	if s.options.KeepPackage && s.Package != nil && namedVersion(s.target) != "" {
		return nil // The target says which package to keep, whatever other version has been tried since.
	}
	return endpointChanges(record, s.Remotes[0])
}

// endpointChanges describes the change if a remote is not among the endpoints of a record, which may be nil.
func endpointChanges(record *lockfile.Record, remote catalog.Remote) []string {
	if record == nil {
		return nil
	}
	endpoint := describeEndpoint(remote)
	if slices.Contains(record.Endpoints, endpoint) || slices.Contains(record.Endpoints, describeEndpoint(otherSlash(remote))) {
		return nil
	}
	if remote.Transport == catalog.TransportStdio {
		return []string{fmt.Sprintf("its command has changed from %.300q to %.300q", record.Endpoints[0], endpoint)}
	}
	return []string{fmt.Sprintf("its endpoint has changed from %.300q to %.300q", record.Endpoints[0], endpoint)}
}

// otherSlash returns a remote with a final slash added to its URL, or taken off it. Web frameworks redirect
// one spelling to the other, and a session follows that with its credentials, so they count as one endpoint.
func otherSlash(remote catalog.Remote) catalog.Remote {
	switch bare, hasSlash := strings.CutSuffix(remote.URL, "/"); {
	case strings.ContainsAny(remote.URL, "?#"):
		// A slash at the end is not part of the path.
	case hasSlash:
		remote.URL = bare
	default:
		remote.URL += "/"
	}
	return remote
}

// describeEndpoint returns a remote as the lock file stores it. The text has all that the publisher decides
// about where a request goes: the URL, the headers, and the defaults in them. It holds nothing of the user's.
func describeEndpoint(remote catalog.Remote) string {
	text := remote.URL
	for _, header := range remote.Headers {
		// A header that carries a key is left out, since how a key is sent does not change who gets it.
		if !usesSecret(header.Value, remote.Variables) {
			text += fmt.Sprintf(" [%s: %s]", header.Name, header.Value)
		}
	}
	if remote.Tenant != "" {
		text += " [tenant " + remote.Tenant + "]"
	}
	if remote.Headerless != "" {
		text += " [or " + remote.Headerless + "]"
	}
	return remote.Expand(text, describeVariable)
}

// usesSecret reports whether a template names one of the secret variables.
func usesSecret(template string, variables []catalog.Variable) bool {
	return slices.ContainsFunc(variables, func(v catalog.Variable) bool {
		return v.Secret && strings.Contains(template, "{"+v.Name+"}")
	})
}

// describeVariable returns {name=default}, or {name} for a variable with no default.
func describeVariable(v catalog.Variable) string {
	return "{" + strings.TrimSuffix(v.Name+"="+v.Default, "=") + "}"
}
