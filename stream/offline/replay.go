// Package offline runs the engine on files. A [Replay] goes over a file's events in a scratch directory, and a
// [BulkLoader] stores them in a server's directory.
//
// Each owns the directory that it opens, starts no goroutine that outlives a call, and uses no network.
package offline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sort"

	"corvid/ingest"
	"corvid/ingest/spool"
	"corvid/storage"
	"corvid/storage/graph"
	"corvid/stream/analytics"
	"corvid/stream/engine"
	"corvid/stream/query"
)

// Replay runs an engine over a file's events in order of time, in a directory of its own that Close removes. It
// belongs to one goroutine.
type Replay struct {
	// Report, if set, hears how far a long task has come.
	Report func(task string, done, total int)

	engine    *engine.Engine
	analytics *analytics.Runner
	queries   *query.Queries
	// items is in order of time, and placeOf gives each one's place in the caller's list.
	items   *spool.List
	placeOf func(i int) int
	// records holds the records of the items that have been appended.
	records []graph.Seq
	// judged counts the items whose turn has come.
	judged int
	// batch is a buffer.
	batch []ingest.Item
	// blockTimes lists the times of the blocks and unblocks, in order.
	blockTimes []graph.Time
}

// NewReplay prepares to replay items, none of which may have an error. Equal times keep their order. The nodes'
// labels, features and attributes come before them all.
func NewReplay(ctx context.Context, config engine.Config, items *spool.List, nodes []ingest.Item) (*Replay, error) {
	dir, err := os.MkdirTemp("", "corvid-")
	if err != nil {
		return nil, fmt.Errorf("make a scratch directory: %w; set TMPDIR to a folder that has room", err)
	}
	config.Dir = dir
	config.Scratch = true
	e, err := engine.Open(ctx, config)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	runner := analytics.NewRunner(e)
	r := &Replay{
		engine:    e,
		analytics: runner,
		queries:   query.New(e, runner),
	}
	r.items, r.placeOf = items.Sorted()
	for _, item := range r.items.All() {
		if item.IsBlock() {
			r.blockTimes = append(r.blockTimes, item.Event.Time)
		}
	}
	_, err = e.Append(ctx, ingest.Batch{Items: nodes})
	if err == nil {
		err = e.Judge(ctx, e.Progress().Head.Records)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close removes the replay's directory.
func (r *Replay) Close() error {
	return errors.Join(r.engine.Close(), os.RemoveAll(r.engine.Config().Dir))
}

// Len returns the number of items.
func (r *Replay) Len() int { return r.items.Len() }

// IsEvent reports whether the i-th item in order of time is an event, and not a delete or a block.
func (r *Replay) IsEvent(i int) bool { return r.items.At(i).IsEvent() }

// Event returns the i-th event in order of time. It is quick for one that is near the last one asked for.
func (r *Replay) Event(i int) *graph.Event { return new(r.items.At(i).Event) }

// Time returns the i-th item's time.
func (r *Replay) Time(i int) graph.Time { return r.items.Time(i) }

// Progress returns the engine's counts, and its model's settings.
func (r *Replay) Progress() *engine.Progress { return r.engine.Progress() }

// Queries answers from the events that have been judged.
func (r *Replay) Queries() *query.Queries { return r.queries }

// Analyse brings the embedding, communities and labels that Queries gives up to date.
func (r *Replay) Analyse(ctx context.Context) error { return r.analytics.Compute(ctx) }

// CleanGraph copies the clean graph's observed pairs. The given names come first, in their order.
func (r *Replay) CleanGraph(ctx context.Context, first []string) (*graph.Static, error) {
	return analytics.CleanGraph(ctx, r.engine, first)
}

// WriteModel writes the link model as a model file.
func (r *Replay) WriteModel(ctx context.Context, w io.Writer) error {
	return r.engine.WriteModel(ctx, w)
}

func (r *Replay) report(task string, done, total int) {
	if r.Report != nil {
		r.Report(task, done, total)
	}
}

// Advance judges, and learns from, every event before t.
func (r *Replay) Advance(ctx context.Context, t graph.Time) error {
	const itemsAtOnce = 512
	goal := sort.Search(r.Len(), func(i int) bool { return r.Time(i) >= t })
	for r.judged < goal {
		if r.judged == len(r.records) {
			if err := r.appendMore(ctx); err != nil {
				return err
			}
		}
		next := min(goal, len(r.records), r.judged+itemsAtOnce)
		if err := r.engine.Judge(ctx, slices.Max(r.records[r.judged:next])); err != nil {
			return err
		}
		r.judged = next
		r.report("replaying", r.judged, r.Len())
	}
	return nil
}

func (r *Replay) appendMore(ctx context.Context) error {
	appended := len(r.records)
	r.batch = r.batch[:0]
	for i := appended; i < min(r.Len(), appended+storage.MaxBatch); i++ {
		r.batch = append(r.batch, *r.items.At(i))
	}
	if err := r.items.Err(); err != nil {
		return err
	}
	result, err := r.engine.Append(ctx, ingest.Batch{Items: r.batch})
	r.records = append(r.records, result.Records...)
	return err
}

// Ask calls ask, on all cores, for each of n questions, with a model that has learned from no event at or after
// the question's time.
func (r *Replay) Ask(
	ctx context.Context, n int, timeOf func(i int) graph.Time, ask func(ranker query.Ranker, i int),
) error {
	const questionsAtOnce = 1024
	order := spool.ByTime(n, timeOf)
	frozen := r.Progress().Model.Frozen
	for len(order) > 0 {
		// Reads are as of their own time, so only blocks and a model that learns need the replay held back.
		until := timeOf(order[0])
		if frozen {
			until = r.nextBlock(until)
		}
		size := 1
		for size < min(len(order), questionsAtOnce) && timeOf(order[size]) <= until {
			size++
		}
		if err := r.Advance(ctx, timeOf(order[size-1])); err != nil {
			return err
		}
		if err := r.queries.Each(ctx, size, func(ranker query.Ranker, i int) { ask(ranker, order[i]) }); err != nil {
			return err
		}
		order = order[size:]
	}
	return nil
}

// nextBlock returns the time of the first block or unblock at or after t, or Never.
func (r *Replay) nextBlock(t graph.Time) graph.Time {
	if at, _ := slices.BinarySearch(r.blockTimes, t); at < len(r.blockTimes) {
		return r.blockTimes[at]
	}
	return graph.Never
}

// Train learns from the events before t, goes over them once more, and freezes the model.
func (r *Replay) Train(ctx context.Context, t graph.Time) error {
	if err := r.Advance(ctx, t); err != nil {
		return err
	}
	return r.engine.FineTune(func(done, rounds int) error {
		r.report("revising", done, rounds)
		return ctx.Err()
	})
}
