package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"corvid/storage"
	"corvid/storage/graph"
	"corvid/stream/core"
	"corvid/stream/internal/stored"
)

// modeKey names the stored mode.
const modeKey = "mode"

// mode is the switches that a directory remembers.
type mode struct {
	Shadow bool `json:"shadow"`
	Frozen bool `json:"frozen"`
}

// restore brings a directory that has just been opened into memory.
func (e *Engine) restore(ctx context.Context, file *stored.ModelFile) error {
	g := e.current
	var before mode
	if err := g.store.Meta(modeKey, &before); err != nil {
		return err
	}
	e.config.Shadow = cmp.Or(e.config.Shadow, &before.Shadow)
	e.config.Model.Freeze = cmp.Or(e.config.Model.Freeze, &before.Frozen)
	now := mode{Shadow: *e.config.Shadow, Frozen: *e.config.Model.Freeze}

	initial, err := readProgress(g.store)
	if err != nil {
		return err
	}
	e.progress.Store(initial)
	e.shrunkAt = initial.Truncated.Records
	r := &rebuild{
		head:      initial.Head,
		stored:    initial.Stored,
		truncated: initial.Truncated,
		frozen:    before.Frozen,
		memory:    e.config.Memory,
		file:      file,
	}
	r.then = func() error {
		err := e.start(ctx, file, now)
		// If the index turns out to be damaged, the next attempt replays what this one has judged.
		r.stored = e.Progress().Stored
		return err
	}
	if err := g.buildState(ctx, r); err != nil {
		return err
	}
	if !e.savesCheckpoints() || !e.HasDisk() {
		return nil
	}
	return e.Checkpoint(ctx)
}

func readProgress(store *storage.Store) (*Progress, error) {
	head, headErr := store.Head()
	verdictHead, storedErr := store.VerdictHead()
	erased, erasedErr := store.Erased()
	truncated, truncatedErr := store.Truncated()
	erasures, erasuresErr := store.Erasures()
	p := &Progress{
		Identity:  store.Identity,
		Head:      head,
		Stored:    core.Position(verdictHead),
		Erased:    newErasedNodes(store.Identity, erased),
		Erasures:  erasures,
		Truncated: truncated,
	}
	return p, errors.Join(headErr, storedErr, erasedErr, erasuresErr, truncatedErr)
}

// start puts a state that has caught up with the stored decisions into service, under this run's settings.
func (e *Engine) start(ctx context.Context, file *stored.ModelFile, now mode) error {
	g := e.current
	g.saved = e.noteCheckpoint
	e.block = nil
	e.unstored = nil
	e.log = logWriter{store: g.store, names: g.state.View().Names, head: e.Progress().Head}
	hide(g.state, e.Progress().Erasures.Pending...)
	e.update(func(p *Progress) { p.Err = nil })

	changed, err := e.applySettings(file, now)
	if err != nil {
		return err
	}
	e.update(e.noteState)
	// A restart repeats the records after the checkpoint under the stored mode, so the two change together.
	if changed && e.savesCheckpoints() {
		if err := e.Checkpoint(ctx); err != nil {
			return err
		}
		if err := e.SetMeta(modeKey, now); err != nil {
			return err
		}
	}
	return e.indexUnjudged(ctx)
}

// applySettings takes up a model file, and reports whether that or the mode differs from the last run's.
func (e *Engine) applySettings(file *stored.ModelFile, now mode) (changed bool, err error) {
	state := e.current.state
	var before mode
	if err := e.Meta(modeKey, &before); err != nil {
		return false, err
	}
	state.SetFrozen(now.Frozen)
	if file == nil {
		return now != before, nil
	}
	// A file is taken up once, and learned on from. To freeze it is to ask for its own weights again, unless
	// another model has been put in service since.
	model := state.Stats().Model
	if model.File == file.ID && (!now.Frozen || model.Events == file.Events || model.Deployment.ID != "") {
		return now != before, nil
	}
	return true, state.SetModel(file.State, file.ID)
}

// indexUnjudged shows the rest of the log to queries. It judges any records that the memory cannot hold waiting.
func (e *Engine) indexUnjudged(ctx context.Context) error {
	p := e.Progress()
	for first, last := range stretchesToIndex(p.Applied.Through+1, p.Head.Records) {
		if e.Budget().Backlogged {
			e.config.Log.Info("judging stored events before serving, since they cannot all wait in memory; "+
				"a larger --memory starts sooner", "indexed", first-1, "records", p.Head.Records)
		}
		for e.Budget().Backlogged {
			if err := e.Judge(ctx, e.Progress().Applied.Through+storage.MaxBatch); err != nil {
				return err
			}
		}
		if err := cmp.Or(ctx.Err(), e.current.state.IndexStored(first, last)); err != nil {
			return err
		}
		e.update(e.noteState)
	}
	return nil
}

// stretchesToIndex divides some records, and yields the first and the last of each stretch.
func stretchesToIndex(first, last graph.Seq) iter.Seq2[graph.Seq, graph.Seq] {
	return func(yield func(graph.Seq, graph.Seq) bool) {
		for start := first; start <= last; start += RecordsInTransaction {
			if !yield(start, min(last, start+RecordsInTransaction-1)) {
				return
			}
		}
	}
}
