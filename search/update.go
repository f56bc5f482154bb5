package search

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/placard/placard/internal/client/mirror"
)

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
