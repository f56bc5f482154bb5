package search

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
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

// OfficialRegistry is the URL of the official MCP Registry. To search it, a [Request] needs [Mirrors].
const OfficialRegistry = mcpregistry.Official

// Mirrors are local copies of MCP registries, whose own API can only match a part of a name.
//
// The first search of such a registry downloads the latest version of every server. Later ones work offline, and spend up
// to three seconds on a refresh if the copy is over an hour old. Use one Mirrors for all requests, since it keeps the copies
// in memory. It is safe for concurrent use, so its functions may be called by several goroutines at once.
type Mirrors struct {
	// Folder holds the copies. Several processes may share it, and it may be deleted at any time.
	Folder string
	// LoadModel, if set, is used in place of [Request.Model]. It is called each time that a copy needs the model, and at no other
	// time. It should return the same model each time, or nil to rank by words.
	LoadModel func(context.Context) (*Model, error)
	// MaxWait limits how long a search waits for a first download and for LoadModel.
	// It then answers from the servers that have come, with a warning. Zero means no limit.
	MaxWait time.Duration
	// Progress, if set, is told of slow work.
	Progress func(Progress)

	cache mirror.Cache
	// speaksARD holds the URL of each registry that has answered a search, and so needs no mirror.
	speaksARD sync.Map
}

// Progress says how far the work on a mirror has come.
type Progress struct {
	Registry string
	Stage    Stage
	// Done and Total count servers. Total is 0 if it is unknown.
	Done, Total int
}

// A Stage is a kind of slow work on a mirror.
type Stage string

// These are the stages.
const (
	// StageWaiting means that another process or goroutine is doing the work.
	StageWaiting = Stage(mirror.Waiting)
	// StageDownloading is the first download of a registry.
	StageDownloading = Stage(mirror.Downloading)
	// StageIndexing is the indexing of many servers by their words.
	StageIndexing = Stage(mirror.Indexing)
	// StageEmbedding is the making of vectors.
	StageEmbedding = Stage(mirror.Embedding)
	// StageIdle follows any of the others when it ends, whether or not it has succeeded.
	StageIdle = Stage(mirror.Idle)
)

// A MirrorStatus describes the copy of a registry.
type MirrorStatus struct {
	Registry string `json:"registry"`
	Servers  int    `json:"servers"`
	// CheckedAt is when the copy was last known to be current. It is zero until the first download has ended.
	CheckedAt time.Time `json:"checkedAt,omitzero"`
	// PendingVectors counts the servers that can be found only by their words, until [Update] has made their vectors.
	PendingVectors int `json:"pendingVectors"`
}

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
			CheckedAt: status.CheckedAt.UTC().Truncate(time.Second),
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
	return m.cache.Open(mirror.Config{Folder: m.Folder, URL: address, Token: token, Fetch: reach.Config(options), Progress: progress})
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
		waiting, cancel = context.WithTimeoutCause(ctx, s.Mirrors.MaxWait, errors.New("it takes a while; search again in a minute"))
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
	} else if err != nil {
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
		hit.Listing.Verification.Reason = "its publisher signed nothing; only the registry at " + m.Host() + " vouches for it"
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

// Update refreshes the mirror of each MCP registry in a request, unless it is younger than maxAge, and makes all the vectors
// that it lacks. That can take minutes. What is done is kept if ctx ends, and searches do not wait for the vectors.
//
// The request needs Mirrors, and no Text. The report has no results. Errors and problems are as for [Find].
func Update(ctx context.Context, request Request, maxAge time.Duration) (*Report, error) {
	if request.Mirrors == nil {
		return nil, invalidRequest{errors.New("there are no Mirrors to update")}
	}
	// Only a search shows whether a registry speaks ARD.
	request.Text, request.Filter, request.Limit = "server", nil, 1
	s, err := newSearch(request)
	if err != nil {
		return nil, invalidRequest{err}
	}
	update := func(ctx context.Context, m *mirror.Mirror) registryAnswer { return s.updateMirror(ctx, m, maxAge) }
	found := new(findings)
	for _, registry := range s.Registries {
		if _, speaksARD := s.Mirrors.speaksARD.Load(registry.URL); speaksARD {
			continue
		}
		if err := found.add(s.askOrMirror(ctx, registry, update)); err != nil {
			return nil, err
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return newReport(found)
}

func (s *search) updateMirror(ctx context.Context, m *mirror.Mirror, maxAge time.Duration) (answer registryAnswer) {
	skipped, err := m.Refresh(ctx, maxAge)
	answer.warnOfSkipped(skipped)
	if err != nil {
		answer.err = fmt.Errorf("its copy could not be brought up to date: %w", err)
	}
	// The vectors of a whole copy are worth making even offline.
	if m.Status().CheckedAt.IsZero() || ctx.Err() != nil {
		return answer
	}
	model, err := s.mirrorModel(ctx)
	if err != nil {
		return registryAnswer{err: err, isFatal: true}
	}
	if err := m.MakeVectors(ctx, model.unwrap()); err != nil && answer.err == nil {
		answer.err = fmt.Errorf("not all of its servers have vectors: %w", err)
	}
	return answer
}
