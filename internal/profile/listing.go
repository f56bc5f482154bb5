package profile

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/backend/feeds"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/trust"
)

// addListings makes a public profile searchable, in the transaction that publishes it.
// It does so even if the site has no registry, so that one can be turned on later.
func (s *Service) addListings(ctx context.Context, tx store.Tx, id string, skills []Skill) error {
	links := s.Links(id)
	bodyByURL := map[string][]byte{}
	for name := range SignedMediaTypes {
		row, err := tx.SignedDocument(ctx, id, name)
		if err != nil {
			return err
		}
		bodyByURL[links.Page+"/"+name] = row.Body
	}
	entries, err := s.verifyCatalog(ctx, links.Catalog, bodyByURL)
	if err != nil {
		return err
	}
	set := listing.NewSet(entries, s.Domain)
	for _, l := range set {
		if l.Members().Text("type") == catalog.TypeAgentCard {
			l.Skills = searchTexts(skills)
		}
	}
	return s.replaceListings(ctx, tx, id, set)
}

// searchTexts returns the words by which each skill is found. The entry has only their ids, which are in ASCII.
func searchTexts(skills []Skill) (texts []string) {
	for _, skill := range skills {
		texts = append(texts, strings.Join(slices.Compact([]string{skill.Name, skill.Description}), " "))
	}
	return texts
}

// verifyCatalog returns the entries for a profile's cards. It verifies them as any
// reader would, but takes the documents from bodyByURL instead of fetching them.
func (s *Service) verifyCatalog(ctx context.Context, catalogURL string, bodyByURL map[string][]byte) ([]discover.Entry, error) {
	root, err := catalog.Parse(bodyByURL[catalogURL])
	if err != nil {
		return nil, err
	}
	nested, err := root.Entries[0].Inline()
	if err != nil {
		return nil, err
	}
	verifier := &trust.Verifier{FetchKeys: s.site.FetchKeys, At: s.site.Now()}
	var entries []discover.Entry
	for _, entry := range nested.Entries {
		body := bodyByURL[entry.URL]
		verdict := verifier.Entry(ctx, trust.Listing{
			Entry:    entry,
			Catalogs: []*catalog.Catalog{root, nested},
			Host:     s.Domain,
			Servers:  []string{s.Domain},
			FetchArtifact: func(context.Context) (*trust.Artifact, error) {
				return trust.ReadArtifact(bytes.NewReader(body), s.Domain)
			},
		})
		card, err := catalog.ParseCard(body)
		if err != nil {
			return nil, err
		}
		entries = append(entries, discover.Entry{
			Identifier:        entry.Identifier,
			Entry:             entry,
			Document:          catalogURL,
			ServedByPublisher: true,
			ServedBy:          s.Domain,
			Verdict:           verdict,
			Card:              card,
			Keys:              verifier.Keys(ctx, s.Domain),
		})
	}
	return entries, nil
}

// replaceListings replaces what the registry lists for a profile. A nil set removes it from the registry.
func (s *Service) replaceListings(ctx context.Context, tx store.Tx, id string, set listing.Set) error {
	// The feed takes the profile's id as its name. An id has no dot, so it cannot clash with the name of a source.
	feed := store.Feed{Name: id, Group: store.ProfileFeeds, CheckedAt: s.site.Now()}
	return feeds.Replace(ctx, tx, feed, set)
}
