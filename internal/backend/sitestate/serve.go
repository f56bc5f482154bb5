package sitestate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/placard/placard/internal/httpdoc"
	"github.com/placard/placard/internal/publisher/build"
)

// refreshTimeout bounds how long a request for a root catalog waits for the store.
const refreshTimeout = time.Second

// document returns what is served at a path, or nil.
func (s *Site) document(path string) *httpdoc.Document { return s.current.Load().documents[path] }

// A PrivateGate reports whether a request may be shown the private resources.
type PrivateGate func(*http.Request) (bool, error)

// Handler serves the site's documents, and passes every other request to next. refuse answers with an error of mayShowPrivate.
func (s *Site) Handler(next http.Handler, mayShowPrivate PrivateGate, refuse func(http.ResponseWriter, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := r.URL.Path
		isRootCatalog := path == build.PathCatalog || path == build.PathARD
		if isRootCatalog && s.CurrentConfig().Profiles != nil {
			// Another replica may have added or removed a page of profiles. If the store does not answer,
			// it is safe to serve the last good catalogs, because they name no profile.
			ctx, cancel := context.WithTimeout(r.Context(), refreshTimeout)
			_ = s.Refresh(ctx)
			cancel()
		}
		document := s.document(path)
		if private := s.current.Load().privateDocuments[path]; private != nil && r.Header["Authorization"] != nil {
			isAllowed, err := mayShowPrivate(r)
			if isAllowed {
				document = private
			} else if err != nil && isRootCatalog {
				// The public catalog would pass for the whole one. Any other path answers as if nothing were there.
				refuse(w, err)
				return
			}
		}
		if isRootCatalog && s.CurrentConfig().Registry != nil {
			w.Header().Add("Vary", "Authorization")
		}
		if document != nil {
			document.ServeHTTP(w, r)
			return
		}
		if path == "/" {
			w.Header().Add("Link", build.LinkHeader(s.Base))
		}
		next.ServeHTTP(w, r)
	})
}

// FetchKeys returns one of the site's key documents from memory, in the form in which a verifier fetches keys.
func (s *Site) FetchKeys(_ context.Context, address string) (body []byte, redirects []string, err error) {
	document := s.document(strings.TrimPrefix(address, "https://"+s.CurrentConfig().Domain))
	if document == nil {
		return nil, nil, fs.ErrNotExist
	}
	return document.Body, nil, nil
}

// A Transport answers the requests for one version of the site's documents from memory, and fails any other request.
type Transport struct {
	snapshot *snapshot
	// showsPrivate makes it answer as it would a caller who may see the private resources.
	showsPrivate bool
}

// Transports returns the site as anyone sees it, and as one who may see its private resources does.
// The second is nil if there are none.
func (s *Site) Transports() (public, private *Transport) {
	current := s.current.Load()
	if current.privateDocuments != nil {
		private = &Transport{snapshot: current, showsPrivate: true}
	}
	return &Transport{snapshot: current}, private
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	document := t.snapshot.documents[r.URL.Path]
	if t.showsPrivate {
		document = cmp.Or(t.snapshot.privateDocuments[r.URL.Path], document)
	}
	isOwnHost := r.URL.Host == t.snapshot.draft.project.Config.Domain
	// To learn which domain a local preview stands for, discovery asks for its DID document under a host in .invalid.
	isPreviewProbe := r.URL.Path == build.PathDID && strings.HasSuffix(r.URL.Host, ".invalid")
	if document == nil || (!isOwnHost && !isPreviewProbe) {
		return nil, errors.New("a server does not fetch what its own entries link to")
	}
	return &http.Response{
		StatusCode: http.StatusOK,
		Header:     http.Header{},
		Body:       io.NopCloser(bytes.NewReader(document.Body)),
	}, nil
}
