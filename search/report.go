package search

import (
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/trust"
)

// A Report is what was found. Its JSON is that of placard search --json.
// Much of its text comes from strangers, so escape it before display.
type Report struct {
	// Results are best first.
	Results []*Result `json:"results"`
	// Problems are the registries and sites that could not be searched, or not wholly.
	Problems []Problem `json:"problems"`
	// Warnings say where a model failed, so that results were ranked by words alone, or where a mirror is old or incomplete.
	Warnings []string `json:"warnings,omitempty"`
	// Mirrors are the local copies of MCP registries that were used.
	Mirrors []MirrorStatus `json:"mirrors,omitempty"`
}

// UnmarshalJSON reads a report that you or placard search wrote. It refuses a registry's own answer,
// which has much the same shape, and whose claims would otherwise pass for verifications.
func (r *Report) UnmarshalJSON(data []byte) error {
	var members map[string]jsontext.Value
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	if _, isReport := members["problems"]; !isReport {
		return errors.New(`this has no "problems", so it is not a search report; to ask a registry, use search.Find`)
	}
	type withoutMethods Report
	return json.Unmarshal(data, (*withoutMethods)(r))
}

// A Problem says why a registry or a site could not be searched.
type Problem struct {
	Source  string `json:"source"`
	Message string `json:"message"`
	// Err is the cause, if a registry gave no answer. It is no part of the JSON.
	Err error `json:"-"`
}

// A Result is an entry that serves the request. Its JSON is the entry's members, followed by the others.
type Result struct {
	Entry *catalog.Entry `json:"-"`
	// Score is from 0 to 100. It compares only the results of one source.
	Score int `json:"score"`
	// Source is the registry or the site that listed the entry.
	Source string `json:"source"`
	// Verification is nil unless the entry was checked here.
	Verification *Verification `json:"verification,omitzero"`
	// Claimed is what the registry says of the entry, if anything.
	Claimed ClaimedStatus `json:"claimedStatus,omitzero"`
	// Differs names the members in which the copy that was found is not the publisher's. Entry is then the publisher's.
	Differs []string `json:"differs,omitempty"`
	// MatchedTools names a few of the server's tools that serve the request, best first. It is the word of the Source.
	MatchedTools []string `json:"matchedTools,omitempty"`
	// Deprecation is set if an MCP registry marks the server as deprecated. It is the word of the Source.
	Deprecation *Deprecation `json:"deprecation,omitzero"`
}

// A Deprecation is a registry's advice against a server.
type Deprecation struct {
	// Message is the reason that it gives, if any.
	Message string `json:"message,omitzero"`
}

// A ClaimedStatus is the name of a [trust.Status] that a registry gives an entry. Nothing here has confirmed it.
type ClaimedStatus string

// CodeNotListed is the [Verification.Code] of a result that its publisher does not confirm.
const CodeNotListed = "not-listed"

// A Verification is a verdict that was reached here, from the documents of the entry's site.
// Its fields mean what those of [trust.Verdict] and discover.Entry do.
type Verification struct {
	Status            trust.Status `json:"status"`
	Covers            []trust.Part `json:"covers"`
	Signer            string       `json:"signer"`
	ServedByPublisher bool         `json:"servedByPublisher"`
	ServedBy          string       `json:"servedBy,omitzero"`
	CheckedAt         time.Time    `json:"checkedAt,omitzero"`
	ExpiresAt         time.Time    `json:"expiresAt,omitzero"`
	Code              string       `json:"code,omitzero"`
	Reason            string       `json:"reason,omitzero"`
	// ListedBy is the site that was read, and Document the catalog in which the entry was found.
	ListedBy string `json:"listedBy,omitzero"`
	Document string `json:"document,omitzero"`
	// Filled names the members that the entry as signed lacks, and that were taken from its card or its identifier.
	Filled []string `json:"filled,omitempty"`
	// Signatures are those of the publisher that are good.
	Signatures []Signature `json:"signatures,omitempty"`
	// Owner is set if only an MCP registry vouches for the entry. ListedBy is then that registry.
	Owner string `json:"owner,omitzero"`
}

// A Signature names a good signature's form and key.
type Signature struct {
	Form       trust.Form `json:"form"`
	KeyURL     string     `json:"keyUrl"`
	Thumbprint string     `json:"thumbprint"`
}

// resultMembers is [Result] without its methods, which would call themselves.
type resultMembers Result

// ownMembers are the names in a result's JSON that are not the entry's.
var ownMembers = []string{"score", "source", "verification", "claimedStatus", "differs", "matchedTools", "deprecation"}

// MarshalJSON writes the entry's members, and then the result's. An entry cannot supply one of the result's.
func (r Result) MarshalJSON() ([]byte, error) {
	entry, err := json.Marshal(r.Entry)
	if err != nil {
		return nil, err
	}
	own, err := json.Marshal(resultMembers(r))
	if err != nil {
		return nil, err
	}
	members := ijson.Value(entry).Object().Without(ownMembers...)
	return append(members, ijson.Value(own).Object()...).Value(), nil
}

// UnmarshalJSON reads what MarshalJSON wrote. Do not give it a registry's own answer, which has
// a "verification" too: that would turn the registry's claim into a [Verification].
func (r *Result) UnmarshalJSON(data []byte) error {
	*r = Result{Entry: new(catalog.Entry)}
	if err := json.Unmarshal(data, (*resultMembers)(r)); err != nil {
		return err
	}
	return r.Entry.UnmarshalJSON(ijson.Value(data).Object().Without(ownMembers...).Value())
}

func newReport(found *findings) (*Report, error) {
	report := &Report{Problems: found.problems, Warnings: found.warnings, Mirrors: found.mirrors}
	for _, c := range found.candidates {
		result := &Result{
			Entry: new(catalog.Entry), Score: c.score, Source: c.source,
			Verification: newVerification(c.verification), Claimed: c.claimed, Differs: c.differs, MatchedTools: c.matchedTools,
		}
		if c.isDeprecated {
			result.Deprecation = &Deprecation{Message: c.statusMessage}
		}
		if err := result.Entry.UnmarshalJSON(c.entry.Without(ownMembers...).Value()); err != nil {
			return nil, err
		}
		report.Results = append(report.Results, result)
	}
	return report, nil
}

func newVerification(v *listing.Verification) *Verification {
	if v == nil {
		return nil
	}
	converted := &Verification{
		Status: v.Status, Covers: v.Covers, Signer: v.Signer, ServedByPublisher: v.ServedByPublisher, ServedBy: v.ServedBy,
		CheckedAt: v.CheckedAt, ExpiresAt: v.ExpiresAt, Code: v.Code, Reason: v.Reason,
		ListedBy: v.ListedBy, Document: v.Document, Filled: v.Filled, Owner: v.Owner,
	}
	for _, signature := range v.Signatures {
		converted.Signatures = append(converted.Signatures, Signature(signature))
	}
	return converted
}
