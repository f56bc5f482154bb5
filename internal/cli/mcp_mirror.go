package cli

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/search"
)

// A backgroundWork is what placard mcp does while it answers: it loads the model, and keeps the mirrors up to date.
type backgroundWork struct {
	// ctx lasts as long as the server, and so outlives the request that starts a piece of work.
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	parent  *app

	modelName  string
	find       discover.Options
	startModel sync.Once
	// model and modelErr are set before hasModel is closed.
	hasModel chan struct{}
	model    *search.Model
	modelErr error
}

func (a *app) newBackgroundWork(ctx context.Context, modelName string, find discover.Options) *backgroundWork {
	ctx, stop := context.WithCancel(ctx)
	return &backgroundWork{ctx: ctx, stop: stop, parent: a, modelName: modelName, find: find, hasModel: make(chan struct{})}
}

// end stops the work, and waits for it. What it has made is kept.
func (w *backgroundWork) end() {
	w.stop()
	w.running.Wait()
}

// newApp returns an app for one goroutine, since a printer is not safe to share.
func (w *backgroundWork) newApp() *app {
	log := newPrinter(w.parent.log.raw)
	log.flushFirst = log // Each line is then written at once.
	return &app{log: log, interrupted: w.parent.interrupted}
}

// startLoadingModel loads the model in the background, once. That may mean downloading it.
func (w *backgroundWork) startLoadingModel() {
	w.startModel.Do(func() {
		w.running.Go(func() {
			defer close(w.hasModel)
			w.model, w.modelErr = searchModels.load(w.ctx, w.newApp(), w.modelName, w.find)
		})
	})
}

// loadModel waits for the model, for as long as ctx allows.
func (w *backgroundWork) loadModel(ctx context.Context) (*search.Model, error) {
	w.startLoadingModel()
	select {
	case <-w.hasModel:
	case <-ctx.Done():
	}
	// A model that is ready is used even if the time is up.
	select {
	case <-w.hasModel:
		return w.model, w.modelErr
	default:
		return nil, ctx.Err()
	}
}

// keepMirrors returns the mirrors of the MCP registries among some registries, and keeps them and their vectors up to date.
func (w *backgroundWork) keepMirrors(registries []search.Registry) (*search.Mirrors, error) {
	mirrors, err := newMirrors(&mirrorProgress{log: w.newApp().log, isServer: true}, registries)
	if mirrors == nil {
		return nil, err
	}
	mirrors.LoadModel = w.loadModel
	mirrors.MaxWait = limit.MirrorWait
	if slices.ContainsFunc(registries, isOfficial) {
		w.startLoadingModel() // It is sure to be needed, so it downloads beside the registry.
	}
	w.running.Go(func() { w.updateUntilStopped(search.Request{Registries: registries, Mirrors: mirrors, Find: w.find}) })
	return mirrors, nil
}

func (w *backgroundWork) updateUntilStopped(request search.Request) {
	// The interval is short, so that a copy is refreshed here before a search finds it stale, and a failure is soon made good.
	const interval = 5 * time.Minute
	a := w.newApp()
	for {
		report, err := search.Update(w.ctx, request, limit.MirrorAge-2*interval)
		if w.ctx.Err() != nil {
			return
		}
		if err != nil {
			a.warn(err.Error())
			return
		}
		a.printProblems(report.Problems, report.Warnings)
		select {
		case <-time.After(interval):
		case <-w.ctx.Done():
			return
		}
	}
}
