package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/trust"
)

// printEvidence prints the rows under an entry: first the verdict in plain words, then its limits, and then what to do.
func printEvidence(out *printer, entry discover.Entry, detail detailLevel) {
	if entry.Status == trust.Failed {
		out.labelled(red, evidenceLabel("do not use"), "a signature in its publisher's name does not hold")
	}
	if entry.Status.AtLeast(trust.Identity) {
		printEvidenceRow(out, "proved", describeProof(entry))
	}
	printEvidenceRow(out, "why", entry.Reason)
	if detail == withSignatures {
		printSignatures(out, entry)
	}
	if entry.Status.AtLeast(trust.Identity) {
		_, uncovered := describeCoverage(entry)
		printEvidenceRow(out, "not covered", uncovered)
		if entry.DigestUnchecked {
			printEvidenceRow(out, "not checked",
				"its content is signed, but could not be compared with the signature; do not use it until it can be")
		}
	}
	// Whoever is about to run an unsigned package has just read that nothing is signed, and is shown its command next.
	if detail != beforeUse || entry.Status.AtLeast(trust.Identity) {
		printPackageCoverage(out, entry)
	}
	printToolCoverage(out, entry)
	printOtherSignatures(out, entry, detail)
	printListing(out, entry, detail)
	if detail != beforeUse {
		printEvidenceRow(out, "to fix", entry.Hint) // The hint is for the publisher.
	}
}

// describeProof says what the good signatures of an entry prove, and no more.
func describeProof(entry discover.Entry) string {
	if entry.Status != trust.Verified {
		return "only that " + entry.Signer + " made a signature, not that this is what it published"
	}
	content := "its content"
	if entry.Card != nil {
		content = "its card"
	}
	if len(unsignedCardMembers(entry)) > 0 {
		content = "part of " + content
	}
	var signed []string
	if slices.Contains(entry.Covers, trust.PartEntry) {
		signed = append(signed, "this entry")
	}
	if slices.Contains(entry.Covers, trust.PartArtifact) {
		signed = append(signed, content)
	}
	return entry.Signer + " signed " + strings.Join(signed, " and ")
}

// printListing prints where an entry is listed, if that is not where its identifier would suggest.
func printListing(out *printer, entry discover.Entry, detail detailLevel) {
	publisher := catalog.Publisher(entry.Identifier)
	switch {
	case entry.Owner != "" && detail == beforeUse:
		// The "why" row has named the registry.
	case entry.ListedBy != "" || entry.Owner != "":
		printEvidenceRow(out, "listed at", entry.Document)
	case publisher != "" && !entry.ServedByPublisher:
		printEvidenceRow(out, "listed at", fmt.Sprintf("%s, which %s does not vouch for", entry.Document, publisher))
	case entry.Status == trust.Failed:
		printEvidenceRow(out, "listed at", entry.Document)
	}
}

// printSignatures prints the rows that --verbose adds: the keys, the forms of signature, and what they cover.
func printSignatures(out *printer, entry discover.Entry) {
	printSigners(out, entry.Signatures)
	if entry.Status.AtLeast(trust.Identity) {
		covered, _ := describeCoverage(entry)
		printEvidenceRow(out, "covers", covered)
	}
	printEvidenceRow(out, "digest", entry.ArtifactDigest)
}

// printPackageCoverage prints an entry's packages, and how far a signature covers each.
func printPackageCoverage(out *printer, entry discover.Entry) {
	if entry.Card == nil || entry.Status == trust.Failed || entry.DigestUnchecked {
		return
	}
	server := entry.Card
	if server.BindsServerJSON() {
		server = entry.ServerJSON
	}
	if server == nil {
		printEvidenceRow(
			out,
			"not checked",
			"the card binds a server.json that could not be used, so none of its packages can be",
		)
		return
	}
	isCovered := entry.Status.AtLeast(trust.Identity) && slices.Contains(entry.Covers, trust.PartArtifact)
	for _, p := range server.Packages {
		coverage := "not covered by any signature"
		if isCovered {
			coverage = describePackageCoverage(p)
		}
		name := collapseSpace(clip(p.RegistryType+" "+p.Identifier+" "+p.Version, maxAddressLength))
		printEvidenceRow(out, "package", name+": "+coverage)
	}
	if isCovered && len(server.Packages) > 0 {
		printEvidenceRow(out, "not covered", "a package's dependencies, or what its registry serves under that name and version")
	}
}

// printToolCoverage prints how many tools and prompts an entry's card binds, and whether they are signed.
func printToolCoverage(out *printer, entry discover.Entry) {
	if entry.Card == nil || !entry.Card.BindsDefinitions() || entry.Status == trust.Failed || entry.DigestUnchecked {
		return
	}
	if entry.Definitions == nil {
		printEvidenceRow(out, "not checked", "the card binds a list of tools that could not be used")
		return
	}
	counts := describeDefinitions(entry.Definitions)
	if entry.SignsDefinitions() {
		printEvidenceRow(out, "tools", counts+" signed; only the guard holds the live server to that")
	} else {
		printEvidenceRow(out, "tools", counts+" listed, but not signed by the publisher")
	}
}

// describeDefinitions returns the start of a sentence, such as "3 tools and 1 prompt are".
func describeDefinitions(definitions *catalog.Definitions) string {
	tools, prompts := len(definitions.Tools), len(definitions.Prompts)
	if prompts == 0 {
		return plural(tools, "tool is", "tools are")
	}
	return plural(tools, "tool", "tools") + " and " + plural(prompts, "prompt", "prompts") + " are"
}

// describePackageCoverage says what a signature over a package's description proves.
func describePackageCoverage(p catalog.Package) string {
	switch {
	case p.RegistryType == "mcpb" && ijson.Value(p.JSON()).Object().Text("fileSha256") != "":
		return "its address and the digest of its file are covered"
	case serverjson.IsPinned(p.RegistryType, p.Identifier, p.Version):
		return "its name and exact version are covered"
	}
	return "its name is covered, but it has no exact version"
}

// printEvidenceRow prints a text after its label. It prints nothing if the text is empty.
func printEvidenceRow(out *printer, label, text string) {
	if text != "" {
		out.labelled(dim, evidenceLabel(label), "%s", clip(text, maxMessageLength))
	}
}

// evidenceLabel returns the label of a row under an entry, padded to the column of the texts.
func evidenceLabel(label string) string { return fmt.Sprintf("  %-13s", label) }

// printSigners prints the publisher's good signatures. One key usually makes several, so they are grouped by key.
func printSigners(out *printer, signatures []trust.Evidence) {
	var firstOfEachKey []trust.Evidence
	formsByKey := map[string][]string{}
	for _, s := range signatures {
		if !isGoodPublisherSignature(s) {
			continue
		}
		if formsByKey[s.Thumbprint] == nil {
			firstOfEachKey = append(firstOfEachKey, s)
		}
		if form := string(s.Form) + " " + describeForm(s); !slices.Contains(formsByKey[s.Thumbprint], form) {
			formsByKey[s.Thumbprint] = append(formsByKey[s.Thumbprint], form)
		}
	}
	for _, s := range firstOfEachKey {
		forms := strings.Join(formsByKey[s.Thumbprint], "; ")
		printEvidenceRow(out, "signed by", fmt.Sprintf("%s (%s)", s.Signer, forms))
		key := fmt.Sprintf("%s (%s, thumbprint %s)", clip(s.KeyID, maxNameLength), s.Algorithm, s.Thumbprint)
		printEvidenceRow(out, "with key", strings.TrimSpace(key))
	}
}

// printOtherSignatures prints the endorsements, and the signatures that are not good.
func printOtherSignatures(out *printer, entry discover.Entry, detail detailLevel) {
	for _, s := range entry.Signatures {
		switch {
		case s.Role == trust.RoleEndorsement:
			printEvidenceRow(out, "third party", fmt.Sprintf("%s (%s): %s", s.Signer, describeForm(s), describeOutcome(s)))
		case s.Outcome == trust.OutcomeGood:
			continue
		case s.Shortfall == entry.Shortfall:
			// This signature's problem is the entry's, so the "why" row explains it.
			if detail == withSignatures {
				claim := fmt.Sprintf("%s (%s %s) %s", s.Signer, s.Form, describeForm(s), clip(s.KeyID, maxNameLength))
				printEvidenceRow(out, "claims to be", strings.TrimSpace(claim))
			}
		default:
			printEvidenceRow(out, "also", fmt.Sprintf("a signature %s: %s", describeForm(s), describeOutcome(s)))
		}
	}
}

func isGoodPublisherSignature(s trust.Evidence) bool {
	return s.Role == trust.RolePublisher && s.Outcome == trust.OutcomeGood
}

// describeForm says what a signature is over, with its expiry if it is good and has one.
func describeForm(s trust.Evidence) string {
	form := "over " + s.Form.Description()
	if !s.ExpiresAt.IsZero() && s.Outcome == trust.OutcomeGood {
		form += ", until " + s.ExpiresAt.Format(time.DateOnly)
	}
	return form
}

// describeOutcome says that a signature is good, or why it is not.
func describeOutcome(s trust.Evidence) string {
	const maxReasonLength = 400
	if s.Outcome == trust.OutcomeGood {
		return "good signature"
	}
	return fmt.Sprintf("%s, %s", s.Outcome, clip(s.Reason, maxReasonLength))
}

// describeCoverage lists the parts of an entry that are signed, and those that it has but that are not.
func describeCoverage(entry discover.Entry) (covered, uncovered string) {
	// A card that was read by itself, in no catalog, has its own URL as its identifier.
	isInCatalog := entry.Identifier != entry.Document
	parts := []struct {
		name        trust.Part
		isPresent   bool
		explanation string
	}{
		{name: trust.PartIdentifier, isPresent: isInCatalog},
		{name: trust.PartType, isPresent: isInCatalog},
		{name: trust.PartVersion, isPresent: isInCatalog && entry.Entry.Version != ""},
		{name: trust.PartURL, isPresent: isInCatalog && entry.URL != ""},
		{name: trust.PartArtifact, isPresent: true, explanation: " (the content itself)"},
		{name: trust.PartEntry, isPresent: isInCatalog, explanation: " (its description, capabilities and the rest)"},
	}
	var signed, unsigned []string
	for _, part := range parts {
		if slices.Contains(entry.Covers, part.name) {
			signed = append(signed, string(part.name))
		} else if part.isPresent {
			unsigned = append(unsigned, string(part.name)+part.explanation)
		}
	}
	if members := unsignedCardMembers(entry); len(members) > 0 {
		unsigned = append(unsigned, "in the card: "+strings.Join(members, ", "))
	}
	if len(signed) == 0 {
		signed = []string{"only who signed"}
	}
	return strings.Join(signed, ", "), strings.Join(unsigned, ", ")
}

// unsignedCardMembers returns JSON pointers to what a card's signatures leave out, or nil if one signature covers it all.
func unsignedCardMembers(entry discover.Entry) []string {
	var pointers []string
	for _, s := range entry.Signatures {
		if !isGoodPublisherSignature(s) {
			continue
		}
		if len(s.Uncovered) > 0 {
			pointers = s.Uncovered
		} else if slices.Contains(s.Covers, trust.PartArtifact) && !s.Weak {
			return nil
		}
	}
	return pointers
}
