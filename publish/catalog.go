package publish

import (
	"fmt"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/ijson"
	"github.com/placard/placard/internal/limit"
)

// A shape is one standard's way to write a catalog. No one shape suits them all.
type shape struct {
	specVersion string
	// closed is ARD v0.9's schema: S1 in "trustManifest", and no root signature.
	// The others have S3 there, and C4.
	closed bool
	hasS4  bool
}

var (
	shapeClosed  = shape{specVersion: "1.0", closed: true, hasS4: true}
	shapeCurrent = shape{specVersion: "0.9", hasS4: true}
	shapeARD     = shape{specVersion: "1.0"}
)

const mostQueries = 5

func (b *builder) addCatalogs(items []*item) error {
	older := shapeClosed
	if b.source.SpecVersion == shapeCurrent.specVersion {
		older = shapeCurrent
	}
	for _, f := range []struct {
		path, mediaType string
		shape
	}{{pathCatalog, catalog.TypeCatalog, older}, {pathARD, catalog.TypeARD, shapeARD}} {
		entries, err := b.entries(items, f.shape)
		if err != nil {
			return err
		}
		body, err := b.document(entries, f.shape, b.source.Expires)
		if err != nil {
			return b.source.Errorf("resources", "%s: %w", f.path, err)
		}
		b.add(f.path, f.mediaType, body)
	}
	return nil
}

func (b *builder) addNested(it *item) error {
	children, err := b.items(it.Resources)
	if it.Type = catalog.TypeCatalog; err != nil || it.isInline(true) {
		it.children = children
		return err
	}
	entries, err := b.entries(children, shapeCurrent)
	if err != nil {
		return err
	}
	body, err := b.document(entries, shapeCurrent, it.Expires)
	if err != nil {
		return it.Errorf("resources", "%w", err)
	}
	b.catalogs++
	b.setArtifact(it, "ai-catalog.json", it.Type, body)
	return nil
}

// document returns a catalog that stands by itself.
func (b *builder) document(entries ijson.Value, s shape, expiry config.Expiry) (body []byte, err error) {
	host := ijson.Object{}.WithText("displayName", b.source.Name).WithText("identifier", "did:web:"+b.Domain()).
		WithText("documentationUrl", b.resolve(b.source.DocumentationURL)).WithText("logoUrl", b.resolve(b.source.LogoURL))
	root := ijson.Object{}.WithText("specVersion", s.specVersion).With("host", host.Value()).With("entries", entries)
	value := root.Value()
	if !s.closed {
		if value, err = b.signer.C4(root, expiry); err != nil {
			return nil, err
		}
	}
	if body = format(value); len(body) > limit.Catalog {
		return nil, fmt.Errorf(`it is larger than the limit of %s; group resources in nested catalogs with "inline: false"`, limit.MiB(limit.Catalog))
	}
	if _, err := ijson.Parse(body); err != nil {
		return nil, fmt.Errorf(`readers would refuse it (%w); give the deepest artifact "inline: false"`, err)
	}
	return body, nil
}

func (b *builder) entries(items []*item, s shape) (ijson.Value, error) {
	entries := make([]ijson.Value, len(items))
	for i, it := range items {
		if it.children != nil {
			nested, err := b.entries(it.children, s)
			if err != nil {
				return nil, err
			}
			if err := it.setData(ijson.Object{}.WithText("specVersion", s.specVersion).With("entries", nested).Value()); err != nil {
				return nil, it.Errorf("resources", "%w", err)
			}
		}
		entry, err := b.withManifests(describe(it, s), it, s)
		if err != nil {
			return nil, it.Errorf("name", "%s: %w", it.Name, err)
		}
		entries[i] = entry.Value()
	}
	return ijson.Array(entries), nil
}

// describe returns an entry with no signature.
func describe(it *item, s shape) ijson.Object {
	queries := it.Queries
	if s.closed {
		if queries = queries[:min(len(queries), mostQueries)]; len(queries) == 1 {
			queries = nil
		}
	}
	entry := ijson.Object{}.WithText("identifier", it.Identifier).WithText("displayName", it.Title).WithText("type", it.Type).
		WithText("version", it.Version).WithText("description", it.Description)
	entry = withList(withList(withList(entry, "tags", it.Tags), "capabilities", it.Capabilities), "representativeQueries", queries)
	if !it.UpdatedAt.IsZero() {
		entry = entry.WithText("updatedAt", it.UpdatedAt.Format(time.RFC3339))
	}
	for _, m := range []ijson.Member{{Name: "metadata", Value: it.Metadata}, {Name: "extensions", Value: it.Extensions}, {Name: "data", Value: it.data}} {
		if m.Value != nil {
			entry = append(entry, m)
		}
	}
	return entry.WithText("url", it.URL).WithText("digest", it.digest)
}

func withList[T any](object ijson.Object, name string, list []T) ijson.Object {
	if len(list) == 0 {
		return object
	}
	return object.With(name, marshal(list))
}

func (b *builder) withManifests(entry ijson.Object, it *item, s shape) (ijson.Object, error) {
	if publisher := catalog.Publisher(it.Identifier); publisher != b.Domain() && !hostname.IsSubdomain(b.Domain(), publisher) {
		return entry, nil
	}
	var attestations []config.Attestation
	for _, a := range it.Attestations {
		a.URI = b.resolve(a.URI)
		attestations = append(attestations, a)
	}
	claims := withList(withList(nil, "attestations", attestations), "provenance", it.Provenance)
	subject := ijson.Object{}.WithText("identifier", it.Identifier).WithText("type", it.Type).WithText("version", it.Version).WithText("digest", it.digest)

	var manifest ijson.Value
	var err error
	switch {
	case s.closed:
		manifest, err = b.signer.S1(claims)
	case it.digest == "":
		manifest, err = b.signer.S3(claims, it.Expires)
	default:
		manifest, err = b.signer.S3(claims.With("subject", subject.WithText("url", it.URL).Value()), it.Expires)
	}
	if entry = entry.With("trustManifest", manifest); err != nil || !s.hasS4 || it.digest == "" {
		return entry, err
	}
	manifest, err = b.signer.S4(claims.With("subject", subject.Value()), it.Expires)
	return entry.With("trustManifests", ijson.Array([]ijson.Value{manifest})), err
}
