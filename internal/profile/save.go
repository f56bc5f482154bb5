package profile

import (
	"context"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/httpdoc"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/publisher/build"
)

// save stores a profile with its signed documents. It also updates the
// profile's page and its listings in the registry, if the change shows in them.
func (s *Service) save(ctx context.Context, tx store.Tx, p *storedProfile) error {
	documentsChanged, err := s.signDocuments(ctx, tx, p)
	if err != nil {
		return err
	}
	// A profile gets its page only when it is first public, so that the pages reveal nothing of those that never were.
	if p.Public && p.Page == 0 {
		p.Page, err = assignPage(ctx, tx)
		if err != nil {
			return err
		}
	}
	p.Content = string(ijson.Marshal(p.content))
	if err := tx.PutProfile(ctx, &p.ProfileRow); err != nil {
		return err
	}

	becamePublic := p.Public && !p.original.Public
	becamePrivate := !p.Public && p.original.Public
	publicTitleChanged := p.Public && p.Title != p.original.Title
	if becamePublic || becamePrivate || publicTitleChanged {
		if err := s.signPage(ctx, tx, p.Page); err != nil {
			return err
		}
	}
	switch {
	case becamePublic, p.Public && documentsChanged:
		return s.addListings(ctx, tx, p.ID, p.Skills)
	case becamePrivate:
		return s.replaceListings(ctx, tx, p.ID, nil)
	}
	return nil
}

// signDocuments signs and stores a profile's cards and its catalog, and reports
// whether it did. It leaves them alone if the stored ones are still right.
func (s *Service) signDocuments(ctx context.Context, tx store.Tx, p *storedProfile) (bool, error) {
	writer, generation, err := s.site.Writer(ctx, tx.Reader)
	if err != nil {
		return false, err
	}
	signedCard, err := writer.Signer.SignAgentCard(ijson.Marshal(s.buildAgentCard(p)).Object())
	if err != nil {
		return false, err
	}
	agentCard := ijson.Format(signedCard.Value())
	if len(agentCard) > limit.Card {
		return false, api.Invalid("skills", "make the agent card larger than the limit of %s", limit.MiB(limit.Card))
	}

	// The other documents change only if the agent card does. They must not be signed
	// needlessly, because a new time in the catalog would reveal a private change.
	old, err := tx.SignedDocument(ctx, p.ID, NameAgentCard)
	if err != nil {
		return false, err
	}
	if old != nil && old.ETag == httpdoc.ETag(agentCard) && s.isFresh(p.Freshness, generation) {
		return false, nil
	}

	serverCard := ijson.Format(ijson.Marshal(s.buildServerCard(p)))
	catalog, err := writer.Catalog([]*build.Item{s.buildCatalogEntry(p, agentCard, serverCard)})
	if err != nil {
		return false, err
	}
	p.Freshness = store.Freshness{Generation: generation, RenewAt: writer.Signer.RenewAt}
	for name, body := range map[string][]byte{NameAgentCard: agentCard, NameServerCard: serverCard, NameCatalog: catalog} {
		if err := tx.PutSignedDocument(ctx, p.ID, name, httpdoc.ETag(body), body); err != nil {
			return false, err
		}
	}
	return true, nil
}

// isFresh reports whether documents were signed in this generation or a later one, and are not yet due for renewal.
func (s *Service) isFresh(signed store.Freshness, generation int64) bool {
	isDueForRenewal := !signed.RenewAt.IsZero() && !s.site.Now().Before(signed.RenewAt)
	return signed.Generation >= generation && !isDueForRenewal
}

// SignedDocument returns one of a profile's signed documents, exactly as it was stored.
func (s *Service) SignedDocument(ctx context.Context, caller account.Caller, id, name string) (*httpdoc.Document, error) {
	if !isID(id) {
		return nil, ErrNotFound
	}
	row, err := s.store.SignedDocument(ctx, id, name)
	if err != nil {
		return nil, err
	}
	if row == nil || decide(caller, id, row.Account, row.Public) == AccessNone {
		return nil, ErrNotFound
	}
	return &httpdoc.Document{Type: SignedMediaTypes[name], ETag: row.ETag, Body: row.Body, Private: !row.Public}, nil
}
