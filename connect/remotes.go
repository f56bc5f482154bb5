package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/precedence"
	"github.com/placard/placard/trust"
)

// findRemotes sets s.Remotes. It takes them from the card that was hashed or, where
// there is none, from a url that can be trusted.
func (s *Service) findRemotes(ctx context.Context) error {
	if s.Kind == catalog.KindSkill {
		return s.downloadSkill(ctx)
	}
	if err := s.establishCard(ctx); err != nil {
		return err
	}
	if card := s.Entry.Card; card == nil {
		s.allRemotes = s.remotesOfEndpoint(ctx)
	} else if card.Kind == s.Kind {
		s.allRemotes = card.Remotes()
	}
	if err := s.resolveRelativeRemotes(); err != nil {
		return err
	}
	err := s.selectUsableRemotes()
	allowed, whyNot := s.addPackages()
	offersPackage := len(s.offeredPackages()) > 0 || s.lacksServerJSON()
	if s.options.wantsPackage() || (err != nil && offersPackage && s.options.Transport == "") {
		return s.choosePackage(allowed, whyNot)
	}
	return err
}

// establishCard makes sure that the entry's card can be trusted, and fetches it if need be.
// If it succeeds and the entry still has no card, the entry's url is taken for the live endpoint.
func (s *Service) establishCard(ctx context.Context) error {
	entry := &s.Entry
	isHashed := slices.Contains(entry.Covers, trust.PartArtifact)
	switch {
	case entry.DigestUnchecked:
		return s.refuse("its card is signed, but could not be fetched and checked; try again")
	case entry.Card != nil && (isHashed || s.isURLTrusted()):
		return nil
	case entry.Entry.Data != nil:
		return fmt.Errorf("%w: the entry's data is not a card", ErrNotFound)
	case !s.isURLTrusted():
		return s.refuse("its url is not signed, and " + entry.Signer +
			" does not serve this copy; connect to the publisher's own domain")
	case s.Kind == catalog.KindA2A:
		// An agent card carries signatures of its own. One that was fetched at this point would not have been judged.
		return fmt.Errorf("%w: %s", ErrUnreachable, s.explainUnreadCard())
	case isHashed:
		return nil // What was hashed is no card, and is not fetched again.
	case entry.Identifier == entry.URL:
		return nil // [Find] has found a live server there.
	}
	return s.probeForCard(ctx)
}

// isDocumentTrusted reports whether the document that holds the entry can be relied on for what is not signed.
// With no signer, the user has chosen to trust the target itself.
func (s *Service) isDocumentTrusted() bool { return s.Entry.Signer == "" || s.Entry.ServedBySigner }

// isURLTrusted reports whether the entry's url is safe from whoever may have copied the entry.
func (s *Service) isURLTrusted() bool {
	return s.isDocumentTrusted() || slices.Contains(s.Entry.Covers, trust.PartURL)
}

// isBaseTrusted reports whether the URL that the card's relative addresses are resolved against can be trusted.
// That is the entry's url or, for an inline card, the URL of the document that holds it.
func (s *Service) isBaseTrusted() bool {
	if s.Entry.Entry.Data != nil {
		return s.isDocumentTrusted()
	}
	return s.isURLTrusted()
}

// explainUnreadCard returns the reason that package discover gave for not reading the entry's card, or a general one.
func (s *Service) explainUnreadCard() string {
	for _, f := range s.Report.Findings {
		isAboutEntry := f.Document == s.Entry.Document && f.Pointer == s.Entry.Entry.Pointer
		if isAboutEntry && strings.HasPrefix(f.Message, "the card of ") {
			return fmt.Sprintf("%.200q: %.500q", s.Entry.URL, f.Message)
		}
	}
	return fmt.Sprintf("the card at %.200q was not read; try again", s.Entry.URL)
}

// publishedURL returns the entry's url as the publisher wrote it, if that is absolute. Unlike
// s.Entry.URL it keeps a preview's own origin, which OAuth metadata must match.
func (s *Service) publishedURL() string {
	if published := s.Entry.Entry.URL; strings.Contains(published, "://") {
		return strings.TrimSpace(published)
	}
	return s.Entry.URL
}

// probeForCard fetches the entry's url, and sets the entry's card if one is there.
// Anything else that answers may be the live endpoint, so that is no error.
func (s *Service) probeForCard(ctx context.Context) error {
	request := fetch.Request{URL: s.Entry.URL, Accept: s.Entry.Entry.Type + ", application/json;q=0.9", Limit: limit.Card}
	_, body, err := s.client().Read(ctx, request)
	if err == nil {
		s.Entry.Card, err = catalog.ParseCard(body)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if fetch.GaveNoAnswer(err) || (fetch.IsDown(err) && !s.isLiveEndpoint(ctx)) {
		return fmt.Errorf("%w: %.200q: %.300q", ErrUnreachable, s.Entry.URL, err.Error())
	}
	return nil
}

// isLiveEndpoint reports whether the entry's url speaks MCP. Some servers answer a GET with a server
// error, as the host of a card does when it is down. A card's URL must not be installed as the endpoint.
func (s *Service) isLiveEndpoint(ctx context.Context) bool {
	err := probe(ctx, s.client(), s.publishedURL(), s.options.Find)
	return err == nil || errors.Is(err, ErrUnauthorized)
}

// resolveRelativeRemotes makes the URL of every remote absolute, unless it starts with a variable.
func (s *Service) resolveRelativeRemotes() error {
	for i, remote := range s.allRemotes {
		if strings.Contains(remote.URL, "://") || strings.HasPrefix(remote.URL, "{") {
			continue
		}
		if !s.isBaseTrusted() {
			return s.refuse("its card has a relative address, which whoever copied the entry can steer")
		}
		s.allRemotes[i].URL = resolveReference(cmp.Or(s.Entry.URL, s.Entry.Document), remote.URL)
	}
	return nil
}

// resolveReference returns reference made absolute, or unchanged if either argument is no URL.
func resolveReference(base, reference string) string {
	baseURL, err := url.Parse(base)
	if err != nil {
		return reference
	}
	resolved, err := baseURL.Parse(reference)
	if err != nil {
		return reference
	}
	return resolved.String()
}

// selectUsableRemotes sets s.Remotes to those whose transport Placard speaks and the options allow.
func (s *Service) selectUsableRemotes() error {
	var offered []string
	var usable []catalog.Remote
	for _, remote := range s.allRemotes {
		offered = append(offered, remote.Transport)
		if remote.Transport == "" {
			remote.Transport = s.options.Transport
		}
		if s.canUseTransport(remote.Transport) {
			usable = append(usable, remote)
		}
	}
	s.Remotes = precedence.OrderRemotes(usable)
	if len(offered) == 0 && len(s.offeredPackages()) > 0 {
		return dial.Errorf(ErrNotFound, "it is a package, which runs locally and has no endpoint; use the stdio transport")
	}
	if len(offered) == 0 {
		return dial.Errorf(ErrNotFound, "the card has no endpoint and no package; ask its publisher how it is run")
	}
	if len(s.Remotes) == 0 {
		return dial.Errorf(ErrNotFound, "the card has no endpoint of a transport that can be used; it offers %.200q", offered)
	}
	return nil
}

// canUseTransport reports whether the options allow a transport, and Placard speaks it.
// An MCP remote may name none, and its transport is then found by trying.
func (s *Service) canUseTransport(transport string) bool {
	if s.options.Transport != "" && s.options.Transport != transport {
		return false
	}
	if s.Kind == catalog.KindA2A {
		return transport == catalog.TransportJSONRPC || transport == catalog.TransportREST
	}
	return transport == catalog.TransportHTTP || transport == catalog.TransportSSE || transport == ""
}
