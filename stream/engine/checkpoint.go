package engine

import (
	"context"
	"time"

	"corvid/internal/paging"
	"corvid/internal/wait"
	"corvid/storage"
	"corvid/storage/graph"
	"corvid/stream/core"
	"corvid/stream/internal/stored"
)

// generation is one database with the state that was built from it. An erasure builds the next beside it.
type generation struct {
	config *Config
	store  *storage.Store
	state  *core.State
	// saved, if set, hears of each checkpoint that has reached the disk or has failed to.
	saved func(through graph.Seq, err error)

	// checkpoint belongs to the save that is under way, if there is one. saving then gets its result.
	checkpoint storage.Checkpoint
	saving     chan error
	// hurry has that save stop resting.
	hurry context.CancelFunc
	// begun is the record of the latest checkpoint that was begun, and modelsAt that of the stored models.
	begun, modelsAt graph.Seq
	// judgingTimeThen is the engine's judging time when that checkpoint began.
	judgingTimeThen time.Duration
	// pause is how long it held judging up, and took how long it took in all, less its rests.
	// took is set before its result is sent.
	pause, took time.Duration
	// toPack counts the pages that are still to be packed ahead of a checkpoint that has fallen due.
	toPack int
}

// restBetweenWrites follows each part of a checkpoint that nobody waits for. Written in one go, it would take the
// cores and the disk from the verdicts.
const restBetweenWrites = 5 * time.Millisecond

var manifestKey = paging.Key{Kind: 'T'}

// Checkpoint saves the index and the models, so that a restart need not rebuild them.
func (e *Engine) Checkpoint(ctx context.Context) error {
	if err := e.judge.acquire(ctx); err != nil {
		return err
	}
	defer e.judge.release()
	if err := e.beginCheckpoint(); err != nil {
		return err
	}
	return e.current.finishCheckpoint()
}

// savesCheckpoints is false for a directory that will be thrown away, and for one that is only read.
func (e *Engine) savesCheckpoints() bool { return !e.config.Scratch && !e.config.Existing }

func (e *Engine) beginCheckpoint() error {
	if err := e.storeDecisions(); err != nil {
		return err
	}
	e.current.judgingTimeThen = e.JudgingTime()
	return e.Fail(e.current.beginCheckpoint())
}

// noteCheckpoint hears from the goroutine that writes a checkpoint.
func (e *Engine) noteCheckpoint(through graph.Seq, err error) {
	if e.Fail(err) == nil {
		e.announce(func(p *Progress) { p.Checkpointed = through })
	}
}

// checkpointIfDue keeps changed pages within their budget. It also keeps what a restart repeats to a few seconds
// or, if checkpoints are costly, to a few times their cost.
func (e *Engine) checkpointIfDue(caughtUp bool) error {
	if !e.savesCheckpoints() {
		return nil
	}
	g, p := e.current, e.Progress()
	crowded, err := g.limitPages(e.Budget().pages)
	if err != nil {
		return err
	}
	// Events can leave the log only once a checkpoint has seen them expire.
	expired := caughtUp && p.Expiry > g.begun
	isBehind := p.WaitingEvents > farBehind
	isTime := g.saving == nil && e.JudgingTime()-g.judgingTimeThen >= max(8*time.Second, 30*g.pause, 8*g.took)
	if crowded || expired || isTime && (isBehind || g.packAhead()) {
		err = e.beginCheckpoint()
	}
	if g.saving != nil && (crowded || isBehind) {
		g.hurry()
	}
	return err
}

// limitPages holds the index to some bytes, and reports whether that takes a checkpoint.
func (g *generation) limitPages(limit int64) (crowded bool, err error) {
	pages := g.state.Pages()
	pages.SetLimit(limit)
	if pages.Usage().Changed > limit/12 {
		pages.PackAll()
	}
	if len(g.saving) > 0 {
		err = g.finishCheckpoint()
	}
	// There must be room for as many again, which are packed while these are being saved.
	return pages.Usage().Unsaved > limit/5*2, err
}

// packAhead spreads most of a checkpoint's pause over many short ones, and reports whether that is done.
func (g *generation) packAhead() (done bool) {
	const pagesAtOnce, longest = 256, 2 * time.Millisecond
	pages := g.state.Pages()
	if g.toPack <= 0 {
		g.toPack = pages.Unpacked()
	}
	start := time.Now()
	for g.toPack > 0 && time.Since(start) < longest {
		pages.Pack(pagesAtOnce)
		g.toPack -= pagesAtOnce
	}
	return g.toPack <= 0
}

// beginCheckpoint copies what has changed, and writes it in the background. Only judging changes any of that, so
// queries and appends go on throughout. Every decision that has been applied must have been stored.
func (g *generation) beginCheckpoint() error {
	if err := g.finishCheckpoint(); err != nil {
		return err
	}
	start := time.Now()
	at := g.state.Position()
	// While the index is rebuilt, the stored models are ahead of it, and stay.
	var models *core.Models
	if at.Through >= g.modelsAt {
		models = new(g.state.SnapshotModels())
	}
	snapshot, manifest := g.state.SnapshotIndex()
	if err := g.state.Err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	g.saving = done
	g.begun = at.Through
	g.pause = time.Since(start)
	g.toPack = 0
	unhurried, hurry := context.WithCancel(context.Background())
	g.hurry = hurry
	go func() {
		var rested time.Duration
		err := g.writeCheckpoint(models, snapshot, manifest, func() {
			from := time.Now()
			wait.Sleep(unhurried, restBetweenWrites)
			rested += time.Since(from)
		})
		if g.saved != nil {
			g.saved(at.Through, err)
		}
		g.took = time.Since(start) - rested
		done <- err
	}()
	return nil
}

func (g *generation) writeCheckpoint(
	models *core.Models, snapshot *paging.Snapshot, manifest core.Manifest, rest func(),
) error {
	var encoded []byte
	if models != nil {
		encoded = stored.EncodeModels(models)
	}
	at := storage.VerdictHead(manifest.At)
	root := stored.EncodeManifest(&manifest)
	pages := func(yield func(paging.Page) bool) {
		if yield(paging.Page{Key: manifestKey, Data: root}) {
			snapshot.Pages(yield)
		}
	}
	if err := g.store.SaveCheckpoint(&g.checkpoint, at, encoded, pages, rest); err != nil {
		return err
	}
	snapshot.Saved()
	return nil
}

// finishCheckpoint waits for any save that is under way.
func (g *generation) finishCheckpoint() error {
	if g.saving == nil {
		return nil
	}
	g.hurry()
	err := <-g.saving
	g.saving = nil
	return err
}

// readModels returns nil if the directory has none.
func (g *generation) readModels() (*core.Models, error) {
	checkpoint, encoded, err := g.store.Checkpoint()
	g.checkpoint = checkpoint
	if err != nil || len(encoded) == 0 {
		return nil, err
	}
	return stored.DecodeModels(encoded)
}

// readManifest returns nil if the directory has no index.
func (g *generation) readManifest() (*core.Manifest, error) {
	if !g.checkpoint.Index.Saved {
		return nil, nil
	}
	var root *core.Manifest
	err := g.store.ReadPage(manifestKey, func(data []byte) (err error) {
		root, err = stored.DecodeManifest(data)
		return err
	})
	if err != nil {
		return nil, err
	}
	if storage.VerdictHead(root.At) != g.checkpoint.Index.VerdictHead {
		return nil, paging.ErrStale
	}
	return root, nil
}
