package publish

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Handler builds the site and serves it. Every other request goes to next, or
// gets 404 if next is nil, and the answer for "/" gains the Link header.
//
// Signatures that expire are renewed while it runs, if there is a key. Later
// changes to p have no effect.
func (p *Project) Handler(next http.Handler) (http.Handler, error) {
	if next == nil {
		next = http.NotFoundHandler()
	}
	h := &handler{project: *p, next: next}
	if err := h.rebuild(); err != nil {
		return nil, err
	}
	return h, nil
}

type handler struct {
	next    http.Handler
	current atomic.Pointer[edition]

	renewing sync.Mutex
	project  Project
}

// An edition is one build, ready to serve.
type edition struct {
	routes map[string]*route
	link   string
	renew  time.Time
}

type route struct {
	body      []byte
	mediaType string
	header    http.Header
}

// retryAfter spaces the attempts to renew when there is no key, or a file has gone.
const retryAfter = time.Hour

func (h *handler) rebuild() error {
	site, err := h.project.Build()
	if err != nil {
		return err
	}
	h.project.State = site.State
	e := &edition{routes: map[string]*route{}, link: site.Link(), renew: site.Renew}
	if now := h.project.now(); !e.renew.IsZero() && !now.Before(e.renew) {
		slog.Warn("placard: signatures are due for renewal, and there is no key", "since", e.renew)
		e.renew = now.Add(retryAfter)
	}
	for _, f := range site.Files {
		header := f.Header()
		header.Set("Etag", fmt.Sprintf(`"%.16x"`, sha256.Sum256(f.Body)))
		header.Set("Link", e.link)
		if strings.HasSuffix(f.Type, "+json") {
			header.Set("Vary", "Accept")
		}
		e.routes[f.Path] = &route{body: f.Body, mediaType: f.Type, header: header}
	}
	h.current.Store(e)
	return nil
}

// renew lets one request do the work. The others get the edition that still holds.
func (h *handler) renew(due *edition) {
	if !h.renewing.TryLock() {
		return
	}
	defer h.renewing.Unlock()
	if h.current.Load() != due {
		return
	}
	if err := h.rebuild(); err != nil {
		slog.Error("placard: signatures were not renewed", "error", err)
		h.current.Store(&edition{routes: due.routes, link: due.link, renew: h.project.now().Add(retryAfter)})
	}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e := h.current.Load()
	if !e.renew.IsZero() && e.routes[r.URL.Path] != nil && !h.project.now().Before(e.renew) {
		h.renew(e)
		e = h.current.Load()
	}
	if found := e.routes[r.URL.Path]; found != nil {
		found.serve(w, r)
		return
	}
	if r.URL.Path == "/" {
		w.Header().Add("Link", e.link)
	}
	h.next.ServeHTTP(w, r)
}

func (f *route) serve(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	for name, values := range f.header {
		if earlier := header[name]; len(earlier) > 0 && (name == "Vary" || name == "Link") {
			values = append(earlier, values...)
		}
		header[name] = values
	}
	// Some scanners accept only the generic type.
	if accept := r.Header.Get("Accept"); strings.Contains(accept, "application/json") &&
		strings.HasSuffix(f.mediaType, "+json") && !strings.Contains(accept, f.mediaType) {
		header.Set("Content-Type", "application/json")
	}
	switch {
	case r.Method == http.MethodGet && r.Header["If-None-Match"] == nil && r.Header["If-Match"] == nil && r.Header["Range"] == nil:
		header["Content-Length"] = []string{strconv.Itoa(len(f.body))}
		_, _ = w.Write(f.body)
	case r.Method == http.MethodGet, r.Method == http.MethodHead:
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(f.body))
	default:
		header.Del("Content-Type")
		header.Del("Etag")
		header.Set("Allow", "GET, HEAD, OPTIONS")
		if r.Method != http.MethodOptions {
			http.Error(w, "this document can only be read", http.StatusMethodNotAllowed)
			return
		}
		header.Set("Access-Control-Max-Age", "86400")
		w.WriteHeader(http.StatusNoContent)
	}
}
