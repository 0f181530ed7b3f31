package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"corvid/internal/wait"
	"corvid/storage"
	"corvid/storage/graph"
	"corvid/stream/core"
)

// keepErasing finishes erasures as they are accepted, until ctx ends or the engine fails.
func (e *Engine) keepErasing(ctx context.Context) error {
	for {
		if _, err := e.Wait(ctx, func(p *Progress) bool { return len(p.Erasures.Pending) > 0 }); err != nil {
			return err
		}
		err := e.FinishErasures(ctx)
		if errors.Is(err, ErrLowDisk) {
			wait.Sleep(ctx, time.Second)
		} else if err != nil {
			return err
		}
	}
}

// FinishErasures takes the nodes of all accepted erasures out of every file. It builds the next generation beside
// the one in service, so input, judging and queries go on until the two are swapped. It is for a caller that does
// not use Run.
func (e *Engine) FinishErasures(ctx context.Context) error {
	if err := e.maintenance.acquire(ctx); err != nil {
		return err
	}
	defer e.maintenance.release()
	pending := e.Progress().Erasures.Pending
	if len(pending) == 0 {
		return nil
	}
	if err := e.CheckDiskToErase(); err != nil {
		return err
	}
	old := e.current
	copied, err := old.store.StartRewrite(pending)
	if err != nil {
		return e.Fail(err)
	}
	// No record is ever past the models, so the replay only applies stored decisions.
	next := &generation{config: &e.config, store: copied.Next, modelsAt: math.MaxUint64}
	r := &rewrite{engine: e, erasures: pending, copied: copied, next: next}
	if err := r.run(ctx); err != nil {
		if !r.committed {
			err = errors.Join(err, next.finishCheckpoint(), copied.Abandon())
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return e.Fail(err)
	}
	if err := old.store.Destroy(); err != nil {
		return e.Fail(err)
	}
	e.announce(func(p *Progress) { p.deletingOld = false })
	return nil
}

// rewrite is the building of one generation.
type rewrite struct {
	engine   *Engine
	erasures []storage.Erasure
	copied   *storage.Rewrite
	next     *generation
	// progress is that of the copy, and indexed the last record that the next state shows to queries.
	progress  *Progress
	indexed   graph.Seq
	committed bool
}

// run catches up three times, each with more locks and less to do.
func (r *rewrite) run(ctx context.Context) error {
	e := r.engine
	if err := r.buildIndex(ctx); err != nil {
		return err
	}
	if err := e.judge.acquire(ctx); err != nil {
		return err
	}
	defer e.judge.release()
	if err := r.takeOverModels(ctx); err != nil {
		return err
	}
	defer e.backups.stop()()
	e.storeMu.Lock()
	defer e.storeMu.Unlock()
	if err := e.writer.acquire(ctx); err != nil {
		return err
	}
	defer e.writer.release()
	if err := r.copyAndIndex(ctx); err != nil {
		return err
	}
	r.committed = true
	if err := r.copied.Commit(); err != nil {
		return err
	}
	r.swap()
	return nil
}

// buildIndex does the bulk of the work, with no lock.
func (r *rewrite) buildIndex(ctx context.Context) error {
	e := r.engine
	if err := e.judge.acquire(ctx); err != nil {
		return err
	}
	model := e.current.state.SnapshotModels().Model
	e.judge.release()

	truncated := e.Progress().Truncated
	r.next.state = core.New(e.config.core(), r.next.store, core.Origin{
		TruncatedEvents:    truncated.Events,
		TruncatedDecisions: truncated.Decisions,
	})
	// The index is weighed by the model's time bias.
	if err := r.next.state.SetModel(model, ""); err != nil {
		return err
	}
	const mostPasses = 4
	for range mostPasses {
		if err := r.copyAndReplay(ctx); err != nil {
			return err
		}
		if err := errors.Join(r.next.beginCheckpoint(), r.next.finishCheckpoint()); err != nil {
			return err
		}
		if e.Progress().Stored.Through < r.progress.Stored.Through+farBehind {
			break
		}
	}
	return nil
}

// takeOverModels brings the next state to where judging has paused. The caller holds the judge's token.
func (r *rewrite) takeOverModels(ctx context.Context) error {
	e, next := r.engine, r.next
	if err := errors.Join(e.current.finishCheckpoint(), e.storeDecisions()); err != nil {
		return err
	}
	if err := r.copyAndReplay(ctx); err != nil {
		return err
	}
	models := e.current.state.SnapshotModels().Without(r.isErased)
	next.state.SetFrozen(e.Progress().Model.Frozen)
	if err := next.state.Restore(models); err != nil {
		return err
	}
	next.state.ReachModels(&models)
	next.modelsAt = next.state.Position().Through
	r.indexed = next.modelsAt
	if err := errors.Join(next.beginCheckpoint(), next.finishCheckpoint()); err != nil {
		return err
	}
	return r.copyAndIndex(ctx)
}

func (r *rewrite) isErased(v graph.NodeID) bool {
	for _, erasure := range r.erasures {
		if _, erased := erasure.Nodes[v]; erased {
			return true
		}
	}
	return false
}

// copy brings the next store up to date, and the next state's names with it.
func (r *rewrite) copy(ctx context.Context) (err error) {
	if err := r.copied.CatchUp(ctx); err != nil {
		return err
	}
	r.progress, err = readProgress(r.next.store)
	if err != nil {
		return err
	}
	known := uint64(r.next.state.View().Names().Len())
	return r.next.store.EachNodeBlock(known, r.progress.Head.Nodes, r.next.state.AddNodes)
}

func (r *rewrite) copyAndReplay(ctx context.Context) error {
	// Most of the budget is with the generation in service.
	const memoryDivisor = 3
	if err := r.copy(ctx); err != nil {
		return err
	}
	plan := &rebuild{
		stored:    r.progress.Stored,
		truncated: r.progress.Truncated,
		memory:    r.engine.config.Memory / memoryDivisor,
	}
	return r.next.replay(ctx, plan, nil)
}

func (r *rewrite) copyAndIndex(ctx context.Context) error {
	if err := r.copy(ctx); err != nil {
		return err
	}
	first := r.indexed + 1
	r.indexed = r.progress.Head.Records
	state := r.next.state
	for first, last := range stretchesToIndex(first, r.indexed) {
		if err := cmp.Or(ctx.Err(), state.IndexStored(first, last), state.Err()); err != nil {
			return err
		}
	}
	return nil
}

// swap puts the next generation in service. The caller holds every lock but stateMu.
func (r *rewrite) swap() {
	e, next := r.engine, r.next
	hide(next.state, r.progress.Erasures.Pending...)
	next.saved = e.noteCheckpoint
	next.judgingTimeThen = e.JudgingTime()

	e.stateMu.Lock()
	defer e.stateMu.Unlock()
	e.current = next
	e.block = nil
	e.log.store = next.store
	e.log.names = next.state.View().Names
	e.announce(func(p *Progress) {
		e.noteState(p)
		p.Checkpointed = next.modelsAt
		p.Erasures = r.progress.Erasures
		p.deletingOld = true
	})
}
