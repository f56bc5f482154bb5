package check

import (
	"slices"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/format/agentcard"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/trust"
)

// checkCard checks a Server Card or an agent card against its schema, and checks its endpoints. It ignores nil content.
func (s scope) checkCard(kind catalog.Kind, content ijson.Value) {
	if content == nil {
		return
	}
	switch {
	case kind == catalog.KindMCP:
		s.checkSchema(MCP, serverCardSchema, content)
	case content.Object().Get("supportedInterfaces") != nil:
		s.checkSchema(A2A, agentCardSchema, content)
	default:
		s.checkSchema(A2A, olderAgentCardSchema, content)
	}
	s.checkEndpoints(content)
}

// checkEndpoints checks each endpoint of a card or a server.json.
func (s scope) checkEndpoints(content ijson.Value) {
	if card, err := catalog.ParseCard(content); err == nil {
		for _, remote := range card.Remotes() {
			s.checkRemote(remote)
		}
	}
}

// checkSignatureSuitsEachSDK checks that a signed agent card has a signature that each A2A SDK accepts.
// The SDKs canonicalize some cards differently, and each verifies only its own canonical form.
func (s scope) checkSignatureSuitsEachSDK(entry discover.Entry, content ijson.Value) {
	var signedForms []string
	for _, signature := range entry.Signatures {
		if signature.Form == trust.FormA2A && signature.Outcome == trust.OutcomeGood {
			signedForms = append(signedForms, signature.Canonicalization)
		}
	}
	forms, _ := agentcard.Serializations(content.Object())
	if len(signedForms) == 0 || len(forms) == 0 {
		return
	}
	formBySDK := map[string]agentcard.Serialization{
		"the Go SDK":                     forms[0],
		"the JavaScript and Python SDKs": forms[len(forms)-1],
	}
	for sdk, form := range formBySDK {
		if !slices.Contains(signedForms, form.Name) {
			s.forReaders(A2A).report(catalog.Error, "split-signature",
				sdk+" would refuse the card's signature, since the SDKs read this card differently",
				`leave out empty values and "required": false, or sign each reading; placard build does both`)
		}
	}
}
