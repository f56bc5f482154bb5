package sitestate

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/httpdoc"
	"github.com/placard/placard/internal/publisher/build"
	"github.com/placard/placard/internal/publisher/keys"
)

type signaturesByID = map[string]keys.Signature

// A draft is the part of the site that is read from placard.yaml and the files that it names. It is kept
// between snapshots, so that a change to a profile never publishes what happens to be on the disk at that time.
type draft struct {
	project *keyedProject
	// built is nil until the files have been read and signed. The fields below describe its signatures.
	built      *build.Draft
	signatures signaturesByID
	renewAt    time.Time
}

// A snapshot is the whole site at one version, ready to serve. It never changes.
type snapshot struct {
	version int64
	draft   *draft
	// documents maps a URL path to what is served there.
	documents map[string]*httpdoc.Document
	// privateDocuments take their place for a caller who may see private resources. It is nil if there are none.
	privateDocuments map[string]*httpdoc.Document
	signatures       signaturesByID
	// renewAt is when the first of the signatures is due for renewal, or zero.
	renewAt time.Time
}

// buildSnapshot makes the site's documents for the version and the keys in row. It builds the draft first, if that is unbuilt.
func (s *Site) buildSnapshot(ctx context.Context, r store.Reader, row *store.SiteRow, d *draft) (*snapshot, error) {
	storedKeys, err := keys.ParseState([]byte(row.Keys))
	if err != nil {
		return nil, err
	}
	reusable, err := s.reusableSignatures(ctx, r, d.project)
	if err != nil {
		return nil, err
	}
	if d.built == nil {
		d, err = s.buildDraft(d.project, reusable)
		if err != nil {
			return nil, err
		}
	}
	var extraFiles []build.File
	var extraItems []*build.Item
	if s.ExtraEntries != nil {
		extraFiles, extraItems, err = s.ExtraEntries(ctx, r, d.project.Config)
		if err != nil {
			return nil, err
		}
	}

	writer := s.newWriter(d.project, reusable)
	writer.Signer.RenewAt = d.renewAt
	publicItems := slices.Concat(d.built.Items, extraItems)
	rootCatalogs, err := writer.RootCatalogs(publicItems)
	if err != nil {
		return nil, err
	}
	var privateDocuments map[string]*httpdoc.Document
	if private := d.built.Private; private != nil {
		wholeCatalogs, err := writer.RootCatalogs(slices.Concat(publicItems, private.Items))
		if err != nil {
			return nil, err
		}
		privateDocuments = s.documentsByPath(slices.Concat(private.Files, wholeCatalogs))
		for _, document := range privateDocuments {
			document.Private = true
		}
	}
	signatures := writer.Signer.Used
	maps.Copy(signatures, d.signatures)
	files := slices.Concat(extraFiles, build.KeyFiles(writer.Config.Domain, storedKeys), d.built.Files, rootCatalogs)
	return &snapshot{
		version:          row.Version,
		draft:            d,
		documents:        s.documentsByPath(files),
		privateDocuments: privateDocuments,
		signatures:       signatures,
		renewAt:          writer.Signer.RenewAt,
	}, nil
}

// buildDraft reads a project's files from the disk, and signs them.
func (s *Site) buildDraft(project *keyedProject, reusable signaturesByID) (*draft, error) {
	signer := s.newWriter(project, reusable).Signer
	built, err := project.DraftWithPrivate(s.Base, signer)
	if err != nil {
		return nil, err
	}
	return &draft{project: project, built: built, signatures: signer.Used, renewAt: signer.RenewAt}, nil
}

// documentsByPath prepares files to be served. Of two files with one path, the later wins.
func (s *Site) documentsByPath(files []build.File) map[string]*httpdoc.Document {
	documents := map[string]*httpdoc.Document{}
	for _, f := range files {
		documents[f.Path] = &httpdoc.Document{
			Type: f.Type, ETag: httpdoc.ETag(f.Body), Link: build.LinkHeader(s.Base), Body: f.Body,
		}
	}
	return documents
}

// reusableSignatures collects the signatures that need not be made again. The store's
// replace those that are being served, and the state file's replace any that are not newer.
func (s *Site) reusableSignatures(ctx context.Context, r store.Reader, project *keyedProject) (signaturesByID, error) {
	reusable := signaturesByID{}
	if current := s.current.Load(); current != nil {
		maps.Copy(reusable, current.signatures)
	}
	text, err := r.SiteSignatures(ctx)
	if err != nil {
		return nil, err
	}
	var stored signaturesByID
	// A signature is verified before it is reused, and made again if it is missing, so damage here costs only time.
	_ = json.Unmarshal([]byte(text), &stored)
	maps.Copy(reusable, stored)
	for id, signature := range project.state.Signatures {
		if !signature.IssuedAt.Before(reusable[id].IssuedAt) {
			reusable[id] = signature
		}
	}
	return reusable, nil
}
