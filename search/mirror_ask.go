package search

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/mirror"
	"github.com/placard/placard/internal/fetch/ardclient"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/fetch/reach"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/format/serverjson"
)

// ask gets a registry's results, from its own search if it has one, and otherwise from a mirror.
func (s *search) ask(ctx context.Context, registry Registry) registryAnswer {
	return s.askOrMirror(ctx, registry, s.searchMirror)
}

// askOrMirror returns the answer of an ARD registry. For an MCP registry it returns what useMirror does.
// A registry that is both, as Placard's is, is asked, unless its URL names the MCP API.
func (s *search) askOrMirror(
	ctx context.Context, registry Registry, useMirror func(context.Context, *mirror.Mirror) registryAnswer,
) registryAnswer {
	if s.Mirrors == nil {
		return s.askARD(ctx, registry)
	}
	token, err := registry.token()
	if err != nil {
		return registryAnswer{url: registry.URL, err: err}
	}
	m, err := s.Mirrors.open(registry.URL, token, s.Find)
	if err != nil {
		return registryAnswer{url: registry.URL, err: err}
	}
	defer m.Close()

	isKnownToBeMCP := m.URL() == OfficialRegistry || m.URL() != registry.URL || m.Exists()
	if !isKnownToBeMCP {
		answer := s.askARD(ctx, registry)
		if answer.err == nil {
			s.Mirrors.speaksARD.Store(registry.URL, true)
		}
		if !errors.Is(answer.err, ardclient.ErrNoSearchRoute) {
			return answer
		}
		if err := m.Probe(ctx); err != nil {
			if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, serverjson.ErrNotAList) {
				answer.err = fmt.Errorf("%w; nor did it answer as an MCP registry: %w", answer.err, err)
			}
			return answer
		}
	}
	answer := useMirror(ctx, m)
	answer.url = m.URL()
	if status := m.Status(); answer.err == nil || status.Servers > 0 {
		answer.mirror = &MirrorStatus{
			Registry: m.URL(), Servers: status.Servers, PendingVectors: status.PendingVectors,
			CheckedAt: status.CheckedAt.UTC().Truncate(time.Second), WordsOnly: status.WordsOnly,
		}
	}
	for _, result := range answer.results {
		result.mirrorOf = &discover.MCPRegistry{URL: m.URL(), Token: token}
	}
	return answer
}

func (m *Mirrors) open(address, token string, options discover.Options) (*mirror.Mirror, error) {
	progress := func(stage mirror.Stage, done, total int) {
		if m.Progress != nil {
			m.Progress(Progress{Registry: mcpregistry.BaseOf(address), Stage: Stage(stage), Done: done, Total: total})
		}
	}
	return m.cache.Open(
		mirror.Config{Folder: m.Folder, URL: address, Token: token, Fetch: reach.Config(options), Progress: progress},
	)
}

// searchMirror refreshes a copy if it is stale, and searches it.
func (s *search) searchMirror(ctx context.Context, m *mirror.Mirror) (answer registryAnswer) {
	if s.findsTools {
		return registryAnswer{err: errors.New("an MCP registry does not list its servers' tools; search it for servers instead")}
	}
	m.ReadAhead()
	waiting := ctx
	if s.Mirrors.MaxWait > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeoutCause(
			ctx,
			s.Mirrors.MaxWait,
			errors.New("it takes a while; search again in a minute"),
		)
		defer cancel()
	}
	skipped, err := m.RefreshForSearch(waiting)
	answer.warnOfSkipped(skipped)
	switch status := m.Status(); {
	case ctx.Err() != nil:
		return registryAnswer{err: ctx.Err()}
	case err == nil:
	case !status.CheckedAt.IsZero():
		answer.warn("this copy was last refreshed %s, and not now: %v", humanize.Time(status.CheckedAt), err)
	case status.Servers > 0:
		answer.warn("only the first %s of its servers were searched, since the download has not ended: %v",
			humanize.Comma(int64(status.Servers)), err)
	default:
		return registryAnswer{err: fmt.Errorf("there is no copy of it here yet: %w", err)}
	}

	model, err := s.mirrorModel(waiting)
	if err != nil && waiting.Err() == nil {
		return registryAnswer{err: err, isFatal: true}
	}
	if err != nil {
		answer.warn("its servers are ranked by words alone, since the model is not ready")
	}
	found, err := m.Search(ctx, model.unwrap(), s.query, s.Limit)
	if err != nil {
		return registryAnswer{err: err}
	}
	if found.ModelErr != nil {
		answer.warn("its servers are ranked by words alone: %v", found.ModelErr)
	}
	for _, hit := range found.Hits {
		hit.Listing.Verification.Reason = "no signature comes with it; only the registry at " + m.Host() + " vouches for it"
		answer.results = append(answer.results, &candidate{
			entry: hit.Listing.Members(), score: ard.Score(hit.Score), source: m.URL(),
			verification: &hit.Listing.Verification,
			isDeprecated: hit.Listing.Verification.Deprecated, statusMessage: hit.StatusMessage,
		})
	}
	return answer
}

func (s *search) mirrorModel(ctx context.Context) (*Model, error) {
	if s.Mirrors.LoadModel == nil {
		return s.Model, nil
	}
	return s.Mirrors.LoadModel(ctx)
}

func (a *registryAnswer) warnOfSkipped(skipped []error) {
	if len(skipped) > 0 {
		a.warn("%d of its records could not be read; for example, %v", len(skipped), skipped[0])
	}
}
