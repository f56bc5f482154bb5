package web

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/trust"
)

// A trustStep is one step of the chain of trust that an entry's page shows.
type trustStep struct {
	Title string
	// State is one of the three constants below.
	State string
	// Value is the step's short result, and Note a sentence that explains it.
	Value, Note string
}

// The states of a step. entry.html and style.css use these values.
const (
	stepHolds    = "holds"
	stepUnproved = "open"
	stepBroken   = "broken"
)

// trustChain returns the steps from an entry's domain to its artifact. A step holds only if the verdict proves it.
func trustChain(entry ijson.Object, verdict listing.Verification) []trustStep {
	domain := domainStep(entry, verdict)
	key := keyStep(verdict)
	signature := signatureStep(verdict)
	artifact := artifactStep(verdict)
	if verdict.Status == trust.Failed {
		switch {
		case strings.HasPrefix(verdict.Code, "key-"):
			key.markBroken(verdict.Reason)
		case verdict.Code == trust.CodeDigestMismatch:
			artifact.markBroken(verdict.Reason)
		default:
			signature.markBroken(verdict.Reason)
		}
	}
	return []trustStep{domain, key, signature, artifact}
}

func (s *trustStep) markBroken(reason string) {
	*s = trustStep{Title: s.Title, State: stepBroken, Value: "Failed", Note: withoutDigests(reason)}
}

// digestClause matches the end of a reason, from the clause that gives its first digest.
var digestClause = regexp.MustCompile(`[:;] [^:;]*\bsha\d+[:-].*`)

// withoutDigests returns a verdict's reason without the digests, which tell a reader nothing.
func withoutDigests(reason string) string { return digestClause.ReplaceAllString(reason, "") }

func domainStep(entry ijson.Object, verdict listing.Verification) trustStep {
	step := trustStep{Title: "Domain", Value: cmp.Or(catalog.Publisher(entry.Text("identifier")), "None named")}
	switch {
	case verdict.IsMirrored():
		_, step.Value, _ = strings.Cut(verdict.Owner, ":")
		step.Title = "Namespace"
		step.State = stepUnproved
		step.Note = "The MCP registry at " + verdict.ServedBy + " vouches for it. No signature comes with it."
	case verdict.ServedByPublisher && otherHost(entry, verdict) != "" && verdict.Status != trust.Verified:
		step.State = stepUnproved
		step.Note = "Its subdomain " + otherHost(entry, verdict) + " serves this entry, and someone else may run that."
	case verdict.ServedByPublisher && otherHost(entry, verdict) == "":
		step.State = stepHolds
		step.Note = "It serves this entry itself."
	case verdict.Status == trust.Verified:
		step.State = stepHolds
		step.Note = "It signed what is covered, and no more. This copy is from " + cmp.Or(
			otherHost(entry, verdict),
			verdict.ListedBy,
		) + "."
	default:
		step.State = stepUnproved
		step.Note = "It does not serve this copy; " + cmp.Or(otherHost(entry, verdict), verdict.ListedBy) + " does."
	}
	return step
}

// otherHost returns the host that serves an entry, or "" if that is the very domain that the entry names, or a mirror.
func otherHost(entry ijson.Object, verdict listing.Verification) string {
	host := cmp.Or(verdict.ServedBy, hostname.FromRawURL(verdict.Document))
	publisher := catalog.Publisher(entry.Text("identifier"))
	if verdict.IsMirrored() || host == publisher || hostname.AreWWWPair(host, publisher) {
		return ""
	}
	return host
}

func keyStep(verdict listing.Verification) trustStep {
	if len(verdict.Signatures) == 0 {
		return trustStep{
			Title: "Key",
			State: stepUnproved,
			Value: "None confirmed",
			Note:  "No key of the publisher's vouches for this entry.",
		}
	}
	first := verdict.Signatures[0]
	step := trustStep{Title: "Key", State: stepHolds, Value: "Published", Note: "It is listed at " + first.KeyURL}
	if verdict.Code == trust.CodeWeakKey {
		step.State = stepUnproved
		step.Note += ", which need not be the publisher's own word."
	}
	return step
}

func signatureStep(verdict listing.Verification) trustStep {
	if len(verdict.Signatures) == 0 {
		return trustStep{
			Title: "Signature",
			State: stepUnproved,
			Value: "None confirmed",
			Note:  "Nothing shows that it is unchanged.",
		}
	}
	var signed []string
	for _, signature := range verdict.Signatures {
		if part := signature.Form.Description(); !slices.Contains(signed, part) {
			signed = append(signed, part)
		}
	}
	return trustStep{
		Title: "Signature",
		State: stepHolds,
		Value: "Good",
		Note:  "Made in the name of " + verdict.Signer + ", over " + strings.Join(signed, ", and over ") + ".",
	}
}

func artifactStep(verdict listing.Verification) trustStep {
	if !slices.Contains(verdict.Covers, trust.PartArtifact) {
		return trustStep{
			Title: "Artifact",
			State: stepUnproved,
			Value: "Not covered",
			Note:  "What is at its address can change without notice.",
		}
	}
	return trustStep{Title: "Artifact", State: stepHolds, Value: "Covered", Note: "When it was checked, it was what was signed."}
}

// A partCoverage says whether a signature covers one part of an entry.
type partCoverage struct {
	Name      string
	IsCovered bool
}

// descriptiveMembers maps each member that the registry may fill in from a card to its name on the page.
var descriptiveMembers = map[string]string{"displayName": "name", "description": "description", "capabilities": "capabilities"}

// coverageOfParts returns the coverage of each part that an entry has, sorted by name.
func coverageOfParts(entry ijson.Object, verdict listing.Verification) []partCoverage {
	coversEntry := slices.Contains(verdict.Covers, trust.PartEntry)
	coversArtifact := slices.Contains(verdict.Covers, trust.PartArtifact)
	parts := []partCoverage{{Name: "artifact", IsCovered: coversArtifact}}
	for _, part := range []trust.Part{trust.PartIdentifier, trust.PartType, trust.PartVersion, trust.PartURL} {
		if entry.Get(string(part)) != nil {
			isCovered := coversEntry || slices.Contains(verdict.Covers, part)
			parts = append(parts, partCoverage{Name: string(part), IsCovered: isCovered})
		}
	}
	for member, name := range descriptiveMembers {
		if entry.Get(member) == nil {
			continue
		}
		isCovered := coversEntry
		if slices.Contains(verdict.Filled, member) {
			isCovered = coversArtifact // The value came from the card, and not from the entry.
		}
		parts = append(parts, partCoverage{Name: name, IsCovered: isCovered})
	}
	slices.SortFunc(parts, func(a, b partCoverage) int { return strings.Compare(a.Name, b.Name) })
	return parts
}
