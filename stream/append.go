package stream

import (
	"context"
	"errors"

	"corvid/ingest"
	"corvid/storage"
	"corvid/storage/graph"
)

// Receipt says what became of a batch.
type Receipt struct {
	// Records holds the last record of the log that each item gave, or 0 if it gave none.
	Records []graph.Seq
	storage.Counts
	// Deletion is the last record that removes something, which it does in its turn to be judged.
	Deletion graph.Seq
}

// Append stores a batch with its offsets, and returns once it is durable and
// its events are visible to queries. Items with an error are stored as rejects.
func (e *Engine) Append(batch ingest.Batch) (Receipt, error) {
	e.appending.Lock()
	defer e.appending.Unlock()
	receipt := Receipt{Records: make([]graph.Seq, 0, len(batch.Items))}
	for items := batch.Items; ; {
		d := e.newDraft()
		n := min(len(items), storage.MaxBatch)
		for i := range items[:n] {
			seq, err := d.addItem(&items[i])
			if err != nil {
				return receipt, e.fail(err)
			}
			receipt.Records = append(receipt.Records, seq)
		}
		if items = items[n:]; len(items) == 0 {
			d.setOffsets(batch.Offsets)
		}
		for source, unit := range batch.Units {
			if unit != "" {
				d.Head.Units[source] = string(unit)
			}
		}
		d.Head.Add(d.counts)
		receipt.Add(d.counts)
		receipt.Deletion = max(receipt.Deletion, d.deletion)
		if err := e.commit(d); err != nil || len(items) == 0 {
			return receipt, err
		}
	}
}

// AwaitTurn returns once a record has been judged, by whichever goroutine does that.
func (e *Engine) AwaitTurn(ctx context.Context, record graph.Seq) error {
	_, err := e.await(ctx, func(at position) bool { return at.stored.Through >= record })
	return err
}

// ErrNoSuchPair means that feedback is about something that the graph does not hold.
var ErrNoSuchPair = errors.New("there is no such pair or event")

// Overrule stores a user's verdict on a pair's events at one time or, if that is
// Never, on all that it has and will have. It takes effect in its turn in the log.
func (e *Engine) Overrule(pair Pair, at graph.Time, verdict graph.Verdict) (graph.Seq, error) {
	e.appending.Lock()
	defer e.appending.Unlock()
	e.mu.RLock()
	view, p := e.index.Live(), graph.Pair{Src: e.index.Names.ID(pair.Src), Dst: e.index.Names.ID(pair.Dst)}
	known := p.Src != graph.NoNode && p.Dst != graph.NoNode
	if known {
		p = view.Oriented(p)
		known = at == graph.Never || view.Occurs(p, at, at)
	}
	e.mu.RUnlock()
	if !known {
		return 0, ErrNoSuchPair
	}
	return e.controlLocked(storage.Record{Kind: storage.Feedback, Pair: p, Time: at, Verdict: verdict})
}

// Quiet records that the stream has paused or ended, so that judging settles the events that it holds.
func (e *Engine) Quiet() error {
	_, err := e.control(storage.Record{Kind: storage.Quiet})
	return err
}

// control stores a record that is not an event.
func (e *Engine) control(r storage.Record) (graph.Seq, error) {
	e.appending.Lock()
	defer e.appending.Unlock()
	return e.controlLocked(r)
}

func (e *Engine) controlLocked(r storage.Record) (graph.Seq, error) {
	d := e.newDraft()
	seq := d.add(r)
	return seq, e.commit(d)
}

func (e *Engine) commit(d *draft) error {
	if err := e.Err(); err != nil {
		return err
	}
	if err := e.store.Append(&d.Entry); err != nil {
		return e.fail(err)
	}
	defer e.changed.ring()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.head = d.Head
	e.indexBlock(&d.Block, 0)
	return e.errLocked()
}

// indexBlock shows a stored block to queries. Records up to judged were judged before the last checkpoint.
func (e *Engine) indexBlock(block *storage.Block, judged graph.Seq) {
	for _, node := range block.Nodes {
		e.index.Names.Add(node)
	}
	for i := range block.Records {
		switch r := &block.Records[i]; r.Kind {
		case storage.Event:
			edge := r.Edge()
			e.denoiser.Ledger.Observe(&edge)
			if r.Seq <= judged {
				e.index.Recall(edge)
			} else {
				e.index.Add(edge)
			}
		case storage.Deletion:
			if tick(e.index.Live(), r); r.Seq <= judged {
				tick(e.index.Judged(), r)
			}
		case storage.Description:
			e.index.Live().Describe(r.Description)
			if r.Seq <= judged {
				e.describe(r.Description)
			}
		}
	}
}
