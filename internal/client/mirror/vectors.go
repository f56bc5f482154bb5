package mirror

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/index/encoder"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/index/rank"
)

// textsPerBatch is how many vectors are made and stored together. An interruption loses no more than these.
const textsPerBatch = 64

// A vectorBatch is one value in a journal of vectors.
type vectorBatch struct {
	// Probe is that of the space. An endpoint may serve another model under the same name, and its vectors are then ignored.
	Probe []float32
	// Each of Vectors follows its text's hash.
	Vectors [][]byte
}

// A vectorFile holds the vectors of one space, and gives them to an index. It is safe for concurrent use.
type vectorFile struct {
	space *encoder.Space
	index *index.Index

	mu      sync.Mutex
	journal journal[vectorBatch]
	byHash  map[rank.TextHash]rank.Vector
	// stored counts the vectors in the file, whether they are of use or not.
	stored int
}

// vectorsFor gives an index, whose model is a sentence encoder, every vector that has been stored for it.
func (m *Mirror) vectorsFor(ctx context.Context, x *loadedIndex) (*vectorFile, error) {
	space, err := x.Model.Sentences.Space(ctx)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	if x.vectors == nil || x.vectors.space != space {
		x.vectors = newVectorFile(m.folder, x.Index, space)
	}
	f := x.vectors
	m.mu.Unlock()
	_, err = f.takeStored(x.NextPending(new(index.Cursor), x.PendingCount()))
	return f, err
}

func newVectorFile(folder string, x *index.Index, space *encoder.Space) *vectorFile {
	// The new ID drops any vectors that came with a snapshot, which may be another model's.
	x.SetSpace(space, rand.Text())
	f := &vectorFile{space: space, index: x}
	path := filepath.Join(folder, fmt.Sprintf("vectors-%016x", listing.Hash(space.Name)))
	f.journal = journal[vectorBatch]{path: path, apply: f.apply, reset: f.reset}
	f.reset()
	return f
}

func (f *vectorFile) reset() {
	f.byHash = make(map[rank.TextHash]rank.Vector, f.index.Len())
	f.stored = 0
}

func (f *vectorFile) apply(batch *vectorBatch) {
	const hashBytes = len(rank.TextHash{})
	f.stored += len(batch.Vectors)
	if !f.space.MatchesProbe(batch.Probe) {
		return
	}
	for _, item := range batch.Vectors {
		if vector, ok := rank.DecodeVector(item[min(hashBytes, len(item)):]); ok {
			f.byHash[rank.TextHash(item)] = vector
		}
	}
}

func (f *vectorFile) newBatch(hashes []rank.TextHash, vectors map[rank.TextHash]rank.Vector) *vectorBatch {
	batch := &vectorBatch{Probe: f.space.Probe}
	for _, hash := range hashes {
		batch.Vectors = append(batch.Vectors, slices.Concat(hash[:], vectors[hash].Encode()))
	}
	return batch
}

// takeStored gives pending texts their stored vectors, and returns those that have none.
func (f *vectorFile) takeStored(pending []index.Pending) (missing []index.Pending, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err = f.journal.catchUp()
	return f.index.SetVectors(f.space, pending, f.byHash), err
}

// errNotStored reports vectors that the index has, and the next process will have to make again.
var errNotStored = errors.New("the vectors cannot be stored")

// make makes the vectors of some texts, gives them to the index, and stores them.
func (f *vectorFile) make(ctx context.Context, pending []index.Pending) error {
	if len(pending) == 0 {
		return nil
	}
	space, made, err := index.Embed(ctx, f.index.Model.Sentences, pending, runtime.GOMAXPROCS(0))
	switch isRefusal := errors.Is(err, encoder.ErrTextRefused); {
	case isRefusal && len(pending) == 1:
		return nil // It is found by its words alone.
	case isRefusal:
		// One text must not hold up the others, so the batch is halved until that one is found.
		half := len(pending) / 2
		if err := f.make(ctx, pending[:half]); err != nil {
			return err
		}
		return f.make(ctx, pending[half:])
	case err != nil:
		return err
	case space != f.space:
		return errors.New("the endpoint has changed its model; try again")
	}
	f.index.SetVectors(space, pending, made)

	f.mu.Lock()
	defer f.mu.Unlock()
	batch := f.newBatch(slices.Collect(maps.Keys(made)), made)
	if err := f.journal.append(ctx, func() (*vectorBatch, error) { return batch, nil }); err != nil {
		return fmt.Errorf("%w: %w", errNotStored, err)
	}
	return nil
}

// compactIfWasteful rewrites the file once half of its vectors are of texts that no server has any more.
func (f *vectorFile) compactIfWasteful(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stored <= 2*f.index.Len()+textsPerBatch {
		return nil
	}
	return f.journal.compact(ctx, func() (batches []*vectorBatch) {
		isMissing := func(hash rank.TextHash) bool {
			_, isStored := f.byHash[hash]
			return !isStored
		}
		needed := slices.DeleteFunc(slices.Collect(maps.Keys(f.index.TextHashes())), isMissing)
		for hashes := range slices.Chunk(needed, textsPerBatch) {
			batches = append(batches, f.newBatch(hashes, f.byHash))
		}
		return batches
	})
}

// MakeVectors indexes the servers for a model, which may be nil, and makes every vector that they lack.
// It stores them as it goes, so a later call goes on from there.
func (m *Mirror) MakeVectors(ctx context.Context, model *encoder.Model) error {
	x, err := m.indexFor(model)
	if err != nil || model == nil || model.Sentences == nil {
		return err
	}
	f, err := m.vectorsFor(ctx, x)
	if err != nil || x.PendingCount() == 0 {
		return err
	}
	defer m.config.Progress(Idle, 0, 0)
	lock, err := m.awaitJob(ctx, filepath.Base(f.journal.path))
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	for cursor := new(index.Cursor); ; {
		pending := x.NextPending(cursor, textsPerBatch)
		if len(pending) == 0 {
			return f.compactIfWasteful(ctx)
		}
		// A search, or the last holder of the lock, may have made some.
		missing, err := f.takeStored(pending)
		if err != nil {
			return err
		}
		if len(missing) > 0 {
			m.config.Progress(Embedding, x.Len()-x.PendingCount(), x.Len())
		}
		if err := f.make(ctx, missing); err != nil {
			return err
		}
	}
}
