package stream

import (
	"context"
	"time"

	"corvid/storage"
	"corvid/storage/graph"
	"corvid/walks/predict"
)

// judging is the state of the one goroutine that judges.
type judging struct {
	block    *storage.Block
	unstored []graph.Decision
	hunches  *hunches

	checkpoint storage.Checkpoint
	// modelFile identifies the file that the model started from, if any.
	modelFile string
	// busy is the time spent judging since the last checkpoint, which took saveCost.
	busy, saveCost time.Duration
}

const (
	// lockSlice is how long judging keeps queries and appends waiting, give or take one turn.
	lockSlice = 2 * time.Millisecond
	// storeEvery bounds how long a verdict waits to be stored while more are being made.
	storeEvery = 25 * time.Millisecond
)

// Judge takes the log's records in turn, up to the given one, and stores their verdicts.
func (e *Engine) Judge(ctx context.Context, through graph.Seq) error {
	for e.applied.Through < through && ctx.Err() == nil {
		start := time.Now()
		for e.applied.Through < through && time.Since(start) < storeEvery {
			if err := e.judgeSlice(through); err != nil {
				return e.fail(err)
			}
		}
		if err := e.storeVerdicts(); err != nil {
			return err
		}
		e.busy += time.Since(start)
		// A restart repeats at most this much work, and checkpoints take at most a twentieth of the time.
		if !e.config.Scratch && e.busy >= max(2*time.Second, 20*e.saveCost) {
			if err := e.Checkpoint(); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (e *Engine) judgeSlice(through graph.Seq) error {
	records, err := e.unjudged()
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	start := time.Now()
	for i := 0; i < len(records) && records[i].Seq <= through && time.Since(start) < lockSlice; i++ {
		decisions := e.turn(&records[i])
		e.unstored = append(e.unstored, decisions...)
		e.apply(records[i].Seq, decisions)
	}
	return e.errLocked()
}

// unjudged returns the next records, up to the end of their block.
func (e *Engine) unjudged() (records []storage.Record, err error) {
	next := e.applied.Through + 1
	if !e.block.Holds(next) {
		if e.block, err = e.store.Block(next); err != nil {
			return nil, err
		}
	}
	return e.block.From(next), nil
}

// turn learns from one record, and returns the decisions that it leads to.
func (e *Engine) turn(r *storage.Record) []graph.Decision {
	switch r.Kind {
	case storage.Event:
		edge := e.index.Admit(r.Edge())
		e.learner.Observe(e.index.Judged(), &edge)
		e.index.SetAlpha(e.model.Alpha())
		return e.denoiser.Judge(&edge)
	case storage.Quiet:
		return e.denoiser.Settle(r.Seq)
	case storage.Feedback:
		return e.denoiser.Overrule(r.Seq, graph.Feedback{Pair: r.Pair, Time: r.Time, Verdict: r.Verdict})
	case storage.Deletion:
		tick(e.index.Judged(), r)
		return e.denoiser.Remove(r.Seq, r.Pair, r.Target, r.Time)
	case storage.Description:
		e.describe(r.Description)
	}
	return nil
}

// tick moves the clock on to a delete's time, so that no read before then sees its effect.
func tick(view graph.View, deletion *storage.Record) {
	if deletion.Time != graph.Never {
		view.Tick(deletion.Time)
	}
}

func (e *Engine) describe(d *graph.Description) {
	e.index.Judged().Describe(d)
	e.denoiser.Describe(*d)
}

func (e *Engine) apply(through graph.Seq, decisions []graph.Decision) {
	e.denoiser.Apply(decisions)
	e.applied.Through = through
	e.applied.Decisions += uint64(len(decisions))
}

// hunches lends the denoiser the link model.
type hunches struct {
	view   graph.View
	scorer *predict.Scorer
}

func (h *hunches) of(node graph.NodeID, t graph.Time) (graph.NodeID, float64, bool) {
	h.scorer.Use(h.view)
	link, found := h.scorer.Hunch(node, t)
	return link.Node, link.Score, found
}

func (e *Engine) storeVerdicts() error {
	if e.stored == e.applied {
		return nil
	}
	if err := e.store.AppendVerdicts(e.unstored, e.applied); err != nil {
		return e.fail(err)
	}
	e.unstored = e.unstored[:0]
	e.mu.Lock()
	e.stored = e.applied
	e.mu.Unlock()
	e.changed.ring()
	return nil
}
