package stream

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sort"

	"corvid/ingest"
	"corvid/storage"
	"corvid/storage/graph"
)

// Replay runs an engine over a file's events in order of time, in a directory
// of its own that Close removes. It belongs to one goroutine.
type Replay struct {
	*Engine
	// Progress, if set, hears how far a long task has come.
	Progress func(task string, done, total int)

	items []ingest.Item
	// order lists the items by time, and seqs holds the records of those appended so far, in that order.
	order []int
	seqs  []graph.Seq
	// judged counts the items whose turn has come.
	judged int
}

// NewReplay prepares to replay items, none of which may have an error. Equal times keep their order.
func NewReplay(config Config, items []ingest.Item) (*Replay, error) {
	dir, err := os.MkdirTemp("", "corvid-")
	if err != nil {
		return nil, err
	}
	config.Dir, config.Scratch = dir, true
	e, err := Open(config)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &Replay{Engine: e, items: items, order: ByTime(len(items), func(i int) graph.Time { return items[i].Event.Time })}, nil
}

// ByTime returns the numbers below n in order of their times.
func ByTime(n int, timeOf func(i int) graph.Time) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(timeOf(a), timeOf(b)) })
	return order
}

// Close removes the replay's directory.
func (r *Replay) Close() error { return errors.Join(r.Engine.Close(), os.RemoveAll(r.config.Dir)) }

// Len returns the number of events.
func (r *Replay) Len() int { return len(r.items) }

// IsEvent reports whether the i-th item in order of time is an event, and not a delete.
func (r *Replay) IsEvent(i int) bool { return r.items[r.order[i]].IsEvent() }

// Event returns the i-th event in order of time.
func (r *Replay) Event(i int) *graph.Event { return &r.items[r.order[i]].Event }

func (r *Replay) report(task string, done, total int) {
	if r.Progress != nil {
		r.Progress(task, done, total)
	}
}

// Advance judges, and learns from, every event before t.
func (r *Replay) Advance(ctx context.Context, t graph.Time) error {
	const stride = 512
	goal := sort.Search(r.Len(), func(i int) bool { return r.Event(i).Time >= t })
	for r.judged < goal {
		if r.judged == len(r.seqs) {
			if err := r.appendMore(); err != nil {
				return err
			}
		}
		next := min(goal, len(r.seqs), r.judged+stride)
		if err := r.Judge(ctx, slices.Max(r.seqs[r.judged:next])); err != nil {
			return err
		}
		r.judged = next
		r.report("replaying", r.judged, r.Len())
	}
	return nil
}

func (r *Replay) appendMore() error {
	var batch ingest.Batch
	for _, i := range r.order[len(r.seqs):min(r.Len(), len(r.seqs)+storage.MaxBatch)] {
		batch.Items = append(batch.Items, r.items[i])
	}
	receipt, err := r.Append(batch)
	r.seqs = append(r.seqs, receipt.Records...)
	return err
}

// Ask calls ask, on all cores, for each of n questions, with a model that has
// learned from no event at or after the question's time.
func (r *Replay) Ask(ctx context.Context, n int, timeOf func(i int) graph.Time, ask func(r Reader, i int)) error {
	const stride = 1024
	order := ByTime(n, timeOf)
	for done := 0; done < n; {
		// Reads are as of their own time, so only a model that learns needs the replay held back.
		next := done + 1
		for next < min(n, done+stride) && (r.learner.Frozen || timeOf(order[next]) == timeOf(order[done])) {
			next++
		}
		if err := cmp.Or(r.Advance(ctx, timeOf(order[next-1])), ctx.Err()); err != nil {
			return err
		}
		if err := r.readEach(next-done, func(reader Reader, i int) { ask(reader, order[done+i]) }); err != nil {
			return err
		}
		done = next
	}
	return nil
}

// Train learns from the events before t, goes over them once more, and freezes the model.
func (r *Replay) Train(ctx context.Context, t graph.Time) error {
	if err := r.Advance(ctx, t); err != nil {
		return err
	}
	err := r.learner.Revise(r.index.Judged(), func(done, rounds int) error {
		r.report("revising", done, rounds)
		return ctx.Err()
	})
	r.learner.Frozen = true
	return cmp.Or(err, r.Err())
}

// Outcome is the decisions that stand when a stream has ended.
type Outcome struct {
	// Events has one for each item, in the items' own order. A duplicate shares that of its original, and a delete's is empty.
	Events []graph.Decision
	// Inferred has one for each inferred pair.
	Inferred []graph.Decision
	Names    *graph.Names
}

// Finish judges all events, and settles those still held.
func (r *Replay) Finish(ctx context.Context) (Outcome, error) {
	if err := r.Advance(ctx, graph.Never); err != nil {
		return Outcome{}, err
	}
	if err := r.Quiet(); err != nil {
		return Outcome{}, err
	}
	if err := r.Judge(ctx, r.head.Records); err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Events: make([]graph.Decision, r.Len()), Names: &r.index.Names}
	standing := make([]graph.Decision, r.head.Records+1)
	verdicts := verdictReader{store: r.store, end: r.stored.Decisions}
	decisions, err := verdicts.appendThrough(nil, r.head.Records)
	for _, d := range decisions {
		if d.Verdict.OnEvent() {
			standing[d.Event] = d
		} else if d.Verdict == graph.Add && r.denoiser.Ledger.IsInferred(d.Pair, d.Time) {
			outcome.Inferred = append(outcome.Inferred, d)
		}
	}
	originals := map[string]graph.Seq{}
	for i, seq := range r.seqs {
		if id := r.Event(i).ID; !r.IsEvent(i) {
			seq = 0
		} else if seq == 0 {
			seq = originals[id]
		} else if id != "" {
			originals[id] = seq
		}
		outcome.Events[r.order[i]] = standing[seq]
	}
	return outcome, err
}
