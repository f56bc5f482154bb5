// Package search finds services for a task. It asks ARD registries, or ranks entries itself:
// those of the sites that you name, and of local copies of MCP registries. It needs no database.
//
// A registry's verdict is only its claim. So a [Result] has a [Verification] only if this
// package checked it, and what a registry says has another type, [ClaimedStatus].
// Package connect always checks for itself, so it is safe to give it any result's identifier.
package search

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/limit"
)

const defaultLimit = 10

// A Request says what to look for, and where. It needs a text, and at least one registry or site.
type Request struct {
	// Text says what is needed, in plain words.
	Text string
	// Filter keeps the entries that have a value at each path, such as "type", "publisher" or
	// "verification.status". A value is a string, or a slice of strings of which any will do.
	// A registry applies it to its own claims, so with Verify, look at each result's Verification too.
	Filter map[string]any
	// Limit is the maximum number of results, up to 100. Zero means 10.
	Limit int

	Registries []Registry
	// Mirrors, if set, lets a registry be an MCP registry, which is then copied. Without it, nothing is stored.
	Mirrors *Mirrors
	// Sites are targets as [discover.Find] takes them. Their entries are always verified.
	Sites []string
	// Verify checks each result with its publisher, unless it came from there.
	Verify bool

	// Find says how to reach hosts. Whatever it allows, a result is never read from a local target.
	Find discover.Options
	// Model, if set, ranks the entries of sites and mirrors by meaning as well as by words.
	Model *Model
}

// ErrInvalidRequest is matched by the error about a [Request] that cannot be carried out.
var ErrInvalidRequest = errors.New("the request is invalid")

// invalidRequest has the text of its cause, and matches [ErrInvalidRequest].
type invalidRequest struct{ error }

func (invalidRequest) Is(target error) bool { return target == ErrInvalidRequest }

// Find asks every registry and reads every site, and merges their results by rank.
//
// A registry or site that does not answer causes no error: the report lists it as a [Problem].
// The error matches [ErrInvalidRequest], is one that [discover.Find] gave for a site or that
// [Mirrors.LoadModel] gave, or is ctx's.
func Find(ctx context.Context, request Request) (*Report, error) {
	found, err := find(ctx, request, false)
	if err != nil {
		return nil, err
	}
	return newReport(found)
}

// findings are what all the sources gave.
type findings struct {
	candidates []*candidate
	problems   []Problem
	warnings   []string
	mirrors    []MirrorStatus
}

// add takes in all of a registry's answer but its results. It returns an error that ends the search, if there is one.
func (f *findings) add(answer registryAnswer) error {
	if answer.isFatal {
		return answer.err
	}
	if answer.err != nil {
		f.problems = append(f.problems, Problem{Source: answer.url, Message: answer.err.Error(), Err: answer.err})
	}
	for _, warning := range answer.warnings {
		f.warnings = append(f.warnings, answer.url+": "+warning)
	}
	if answer.mirror != nil {
		f.mirrors = append(f.mirrors, *answer.mirror)
	}
	return nil
}

func find(ctx context.Context, request Request, findsTools bool) (*findings, error) {
	s, err := newSearch(request)
	if err != nil {
		return nil, invalidRequest{err}
	}
	s.findsTools = findsTools

	var asking sync.WaitGroup
	answers := make([]registryAnswer, len(s.Registries))
	for i, registry := range s.Registries {
		asking.Go(func() { answers[i] = s.ask(ctx, registry) })
	}
	sites, err := s.searchSites(ctx)
	asking.Wait()
	if err != nil {
		return nil, err
	}

	merged := merge(sites, answers, s.Limit)
	if s.Verify {
		s.verifyAll(ctx, merged)
	}
	found := &findings{candidates: withoutRepeats(merged), problems: sites.problems, warnings: sites.warnings}
	for _, answer := range answers {
		if err := found.add(answer); err != nil {
			return nil, err
		}
	}
	return found, ctx.Err()
}

// A search is a request that has been checked.
type search struct {
	Request
	// ardQuery is what registries are sent, and query is the same for ranking here.
	ardQuery ard.Query
	query    *index.Query
	// findsTools is set if the results are single tools.
	findsTools bool
}

func newSearch(request Request) (*search, error) {
	filter, err := filterAsJSON(request.Filter)
	if err != nil {
		return nil, err
	}
	s := &search{Request: request, ardQuery: ard.Query{Text: request.Text, Filter: filter}}
	s.Limit = cmp.Or(s.Limit, defaultLimit)
	s.query, err = index.ParseQuery(s.ardQuery)
	switch {
	case err != nil:
		return nil, err
	case s.query.Text == "":
		return nil, errors.New("say what is needed, in plain words")
	case s.Limit < 0 || s.Limit > limit.PageSize:
		return nil, fmt.Errorf("the limit must be from 1 to %d", limit.PageSize)
	case len(s.Registries) == 0 && len(s.Sites) == 0:
		return nil, errors.New("name a registry or a site to search")
	case s.Mirrors != nil && s.Mirrors.Folder == "":
		return nil, errors.New("the mirrors need a folder")
	}
	s.Registries, err = normalizeRegistries(request.Registries)
	return s, err
}

// filterAsJSON returns a filter as it would be after a trip through JSON, whatever Go types its values have.
func filterAsJSON(filter map[string]any) (converted map[string]any, err error) {
	text, err := json.Marshal(filter)
	if err != nil {
		return nil, fmt.Errorf("the filter cannot be written as JSON: %w", err)
	}
	err = json.Unmarshal(text, &converted)
	return converted, err
}
