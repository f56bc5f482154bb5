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
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/ijson"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

// findRemotes takes the endpoints from the card that was hashed or, where
// there is none, from a url that can be trusted.
func (s *Service) findRemotes(ctx context.Context) error {
	e := &s.Entry
	isHashed := slices.Contains(e.Covers, trust.PartArtifact)
	// With no signer, the user has chosen to trust the target itself.
	isURLSound := e.Signer == "" || e.ServedBySigner || slices.Contains(e.Covers, trust.PartURL)
	refuse := func(reason string) error { return &Refusal{Entry: *e, Reasons: []string{reason}} }
	switch {
	case e.Card != nil && (isHashed || isURLSound):
	case e.Entry.Data != nil:
		return fmt.Errorf("%w: the entry's data is not a card", ErrNotFound)
	case !isURLSound:
		return refuse("its url is not signed, and " + e.Signer + " does not serve this copy; connect to the publisher's own domain")
	case e.Signer != "" && !isHashed && e.Code == "" && namesDigest(e.Entry):
		return refuse("its card is signed, but could not be fetched and checked; try again")
	case isHashed: // what was hashed is no card, and is not fetched again
	default:
		if err := s.probe(ctx); err != nil {
			return err
		}
	}
	if e.Card == nil {
		s.all = []catalog.Remote{{URL: s.writtenURL()}}
	} else if e.Card.Kind == s.Kind {
		s.all = e.Card.Remotes()
	}
	for i, r := range s.all {
		if strings.Contains(r.URL, "://") || strings.HasPrefix(r.URL, "{") {
			continue
		}
		if !isURLSound || e.Entry.Data != nil && e.Signer != "" && !e.ServedBySigner {
			return refuse("its card has a relative address, which whoever copied the entry can steer")
		}
		s.all[i].URL = resolve(cmp.Or(e.URL, e.Document), r.URL)
	}
	return s.keepUsable()
}

func namesDigest(e *catalog.Entry) bool {
	subject := ijson.Value(e.JSON()).Object().Get("trustManifest").Object().Get("subject")
	return e.Digest != "" || subject.Object().Get("digest").IsSet()
}

// writtenURL keeps a preview's own origin, which OAuth metadata must match.
func (s *Service) writtenURL() string {
	if strings.Contains(s.Entry.Entry.URL, "://") {
		return strings.TrimSpace(s.Entry.Entry.URL)
	}
	return s.Entry.URL
}

func resolve(base, reference string) string {
	u, err := url.Parse(base)
	if err == nil {
		u, err = u.Parse(reference)
	}
	if err != nil {
		return reference
	}
	return u.String()
}

// probe reads the card at the entry's url. If what is there is no card, it may be the live endpoint.
func (s *Service) probe(ctx context.Context) error {
	_, body, err := s.client().Read(ctx, fetch.Request{URL: s.Entry.URL, Accept: s.Entry.Entry.Type + ", application/json;q=0.9", Limit: limit.Card})
	if err == nil {
		s.Entry.Card, err = catalog.ParseCard(body)
	}
	cause, _ := errors.AsType[*fetch.Error](err)
	isDown := cause != nil && slices.Contains([]string{fetch.CodeTimeout, fetch.CodeUnreachable, fetch.CodeCertificate, fetch.CodeRefusedAddress}, cause.Code)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil && (isDown || s.Kind == catalog.KindA2A):
		return fmt.Errorf("%w: %.200q: %.300q", ErrUnreachable, s.Entry.URL, err.Error())
	}
	return nil
}

func (s *Service) keepUsable() error {
	spoken := []string{catalog.TransportHTTP, "", catalog.TransportSSE}
	if s.Kind == catalog.KindA2A {
		spoken = []string{catalog.TransportJSONRPC, catalog.TransportREST}
	}
	var offered []string
	for _, r := range s.all {
		if offered = append(offered, r.Transport); r.Transport == "" {
			r.Transport = s.options.Transport
		}
		if slices.Contains(spoken, r.Transport) && (s.options.Transport == "" || s.options.Transport == r.Transport) {
			s.Remotes = append(s.Remotes, r)
		}
	}
	if len(s.Remotes) == 0 {
		return fmt.Errorf("%w: the card has no endpoint of a transport that can be used; it offers %.200q", ErrNotFound, offered)
	}
	// Legacy SSE comes last, wherever the card has it.
	isSSE := func(r catalog.Remote) int { return map[bool]int{true: 1}[r.Transport == catalog.TransportSSE] }
	slices.SortStableFunc(s.Remotes, func(a, b catalog.Remote) int { return isSSE(a) - isSSE(b) })
	return nil
}
