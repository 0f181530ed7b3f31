package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"corvid/ingest"
	"corvid/storage"
	"corvid/storage/graph"
)

// Load appends a file's nodes, and then its events in order of time, to a directory that no
// engine is using. It writes only the log, and leaves indexing and judging to the next Open.
func Load(ctx context.Context, config Config, nodes, events []ingest.Item, unit ingest.Unit) (counts storage.Counts, err error) {
	if err := config.checkRoom(config.MinFree); err != nil {
		return counts, err
	}
	store, err := storage.Open(config.Dir, config.Options)
	if err != nil {
		return counts, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	e := &Engine{config: config, store: store, index: graph.NewIndex(nil, nil, graph.Options{}), logOnly: true}
	var group string
	if err := errors.Join(e.readHeads(), store.Note(groupNote, &group)); err != nil {
		return counts, err
	} else if group != "" {
		return counts, fmt.Errorf("%s belongs to group %s, whose other instances would not get the events; use corvid send", config.Dir, group)
	}
	if err := store.EachNode(e.head.Nodes, func(node graph.Node) { e.index.Names.Add(node) }); err != nil {
		return counts, err
	}
	if byTime := func(a, b ingest.Item) int { return cmp.Compare(a.Event.Time, b.Event.Time) }; !slices.IsSortedFunc(events, byTime) {
		slices.SortStableFunc(events, byTime)
	}
	units := map[string]ingest.Unit{"": cmp.Or(ingest.Unit(e.head.Units[""]), unit)}
	for _, items := range [][]ingest.Item{nodes, events} {
		for part := range slices.Chunk(items, 16*storage.MaxBatch) {
			if err := cmp.Or(ctx.Err(), config.checkRoom(config.MinFree)); err != nil {
				return counts, err
			}
			receipt, err := e.Append(ingest.Batch{Items: part, Units: units})
			if counts.Add(receipt.Counts); err != nil {
				return counts, err
			}
		}
	}
	return counts, nil
}
