package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/publisher/build"
)

// resignTimeAtStart is how long a start may spend on signing profiles again. That is enough
// for a small platform to be done before its first answer. A large one catches up as it serves.
const resignTimeAtStart = 3 * time.Second

// start loads the site and the search index. If the database can be read but not written, as on
// a full disk, the server starts all the same, and finishReadOnlyStart makes the writes later.
func (s *Server) start(ctx context.Context) error {
	project := *s.config.Project
	if err := s.readOrCreateNodeKey(ctx, &project); err != nil {
		return err
	}
	if project.Config.Registry != nil {
		if err := s.openRegistry(ctx); err != nil {
			return err
		}
	}
	if err := s.loadSite(ctx, &project); err != nil {
		return err
	}
	s.Warnings = append(s.Warnings, s.Site.Draft().Warnings...)
	s.Warnings = append(s.Warnings, s.privacyWarnings()...)
	if s.Registry == nil {
		return nil
	}
	return s.loadIndex(ctx)
}

// loadSite loads the site and brings the store in line with it, or else starts read-only.
func (s *Server) loadSite(ctx context.Context, project *build.Project) error {
	writeErr := s.Site.Load(ctx, project)
	if writeErr == nil {
		writeErr = s.applyConfigToStore(ctx)
	} else if isUnavailable(writeErr) {
		if err := s.Site.LoadUnsaved(ctx, project); err != nil {
			return err
		}
	}
	isReadOnly := isUnavailable(writeErr) && s.canReadDatabase(ctx)
	if !isReadOnly {
		return writeErr
	}
	s.startedReadOnly = true
	s.Warnings = append(s.Warnings, fmt.Sprintf("starting read-only: %v. Reads and searches work. "+
		"Changes get 503 and nothing is crawled until the database can be written, which needs no restart", writeErr))
	return nil
}

func isUnavailable(err error) bool { return api.HasStatus(err, http.StatusServiceUnavailable) }

// applyConfigToStore brings the stored profiles, sources and listings in line with placard.yaml.
func (s *Server) applyConfigToStore(ctx context.Context) error {
	// This comes first, so that a new webhook is told of what the rest changes.
	if err := s.keepWebhooks(ctx); err != nil {
		return err
	}
	if err := s.resignProfiles(ctx, resignTimeAtStart); err != nil {
		return err
	}
	if s.Profiles != nil {
		if err := s.Profiles.Seed(ctx); err != nil {
			return err
		}
	}
	return s.syncRegistry(ctx)
}

// finishReadOnlyStart makes the writes that a read-only start left undone. After any other start it does nothing.
func (s *Server) finishReadOnlyStart(ctx context.Context) error {
	if !s.startedReadOnly {
		return nil
	}
	if err := s.Site.Save(ctx); err != nil {
		return err
	}
	err := s.applyConfigToStore(ctx)
	if !isUnavailable(err) {
		s.startedReadOnly = false
		s.config.Log.Info("the database can be written again")
	}
	return err
}
