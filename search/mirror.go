package search

import (
	"context"
	"sync"
	"time"

	"github.com/placard/placard/internal/client/mirror"
	"github.com/placard/placard/internal/fetch/mcpregistry"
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
	// WordsOnly reports that there was no model, so that the servers were ranked by words alone.
	WordsOnly bool `json:"wordsOnly,omitzero"`
}
