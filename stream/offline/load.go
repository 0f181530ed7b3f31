package offline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"sync"

	"corvid/ingest"
	"corvid/storage"
	"corvid/storage/graph"
	"corvid/stream/engine"
)

// BulkLoader collects a file's items for one bulk write. A plain event takes 16 bytes. The zero value is empty.
type BulkLoader struct {
	// parts holds the rows, a transaction's worth in each.
	parts [][]row
	// latest is the time of the last row, and unsorted is set if any is earlier than the one before.
	latest   graph.Time
	unsorted bool

	numbers map[string]uint32
	nodes   []graph.Node
	// lastEnds holds the numbers of the last event's ends, which the next often repeats.
	lastEnds [2]uint32
	// others holds the items that are more than two ends and a time.
	others []ingest.Item
}

// row is an event between two of the nodes or, if src is otherItem, the place in dst of one of the others.
type row struct {
	time     graph.Time
	src, dst uint32
}

const otherItem = math.MaxUint32

// Add copies an item, which must have no error.
func (l *BulkLoader) Add(item *ingest.Item) {
	event := &item.Event
	r := row{time: event.Time}
	if item.Op == ingest.Add && event.ID == "" && event.Type == "" && event.Weight == nil && event.Features == nil {
		r.src = l.number(0, event.Src)
		r.dst = l.number(1, event.Dst)
	} else {
		r.src = otherItem
		r.dst = uint32(len(l.others))
		l.others = append(l.others, *item)
	}
	if item.Op == ingest.SetAttrs {
		r.time = graph.MinTime
	}
	if len(l.parts) > 0 && r.time < l.latest {
		l.unsorted = true
	}
	l.latest = r.time
	if len(l.parts) == 0 || len(l.parts[len(l.parts)-1]) == engine.RecordsInTransaction {
		l.parts = append(l.parts, make([]row, 0, engine.RecordsInTransaction))
	}
	last := &l.parts[len(l.parts)-1]
	*last = append(*last, r)
}

func (l *BulkLoader) number(end int, node graph.Node) uint32 {
	if l.numbers == nil {
		l.numbers = map[string]uint32{}
	} else if l.nodes[l.lastEnds[end]].Name == node.Name {
		return l.lastEnds[end]
	}
	number, known := l.numbers[node.Name]
	if !known {
		// The copies let go of the rest of the line.
		node = graph.Node{Name: strings.Clone(node.Name), Type: strings.Clone(node.Type)}
		number = uint32(len(l.nodes))
		l.nodes = append(l.nodes, node)
		l.numbers[node.Name] = number
	}
	l.lastEnds[end] = number
	return number
}

func requestsMapping(head storage.Head) (ingest.Settled, error) {
	return ingest.StoredSettled(head.Sources[""], head.Stored > 0)
}

// IsLegacy reports whether the files loaded into a directory must name their nodes by the legacy rules.
func IsLegacy(config engine.Config) (bool, error) {
	if entries, _ := os.ReadDir(config.Dir); len(entries) == 0 {
		return false, nil
	}
	store, err := storage.Open(config.Dir, config.Options)
	if err != nil {
		return false, err
	}
	head, err := store.Head()
	if err := errors.Join(err, store.Close()); err != nil {
		return false, err
	}
	settled, err := requestsMapping(head)
	return settled.Legacy, err
}

// Store appends the items, in order of time, to a directory that no engine is using: all of them, or none.
func (l *BulkLoader) Store(ctx context.Context, config engine.Config, unit ingest.Unit) (storage.Counts, error) {
	loader, err := engine.OpenLoader(ctx, config)
	if err != nil {
		return storage.Counts{}, err
	}
	var group string
	err = loader.Meta(storage.GroupMeta, &group)
	if group != "" {
		err = fmt.Errorf("%s belongs to group %s, whose other instances would not get the events; use corvid send",
			config.Dir, group)
	}
	var counts storage.Counts
	if err == nil {
		counts, err = l.appendAll(ctx, loader, unit)
	}
	if err != nil {
		return storage.Counts{}, errors.Join(err, loader.Abandon())
	}
	return counts, loader.Commit()
}

func (l *BulkLoader) appendAll(ctx context.Context, loader *engine.Loader, unit ingest.Unit) (storage.Counts, error) {
	if l.unsorted {
		rows := slices.Concat(l.parts...)
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.time, b.time) })
		l.parts = slices.Collect(slices.Chunk(rows, engine.RecordsInTransaction))
	}
	units := map[string]ingest.Unit{"": cmp.Or(ingest.Unit(loader.Head().Units[""]), unit)}
	// A file's mapping is its own, so the entry only keeps the events from passing for a legacy source's.
	settled, err := requestsMapping(loader.Head())
	if err != nil {
		return storage.Counts{}, err
	}
	sources := map[string]json.RawMessage{"": settled.Marshal()}
	var counts storage.Counts
	var items, next []ingest.Item
	for i := range len(l.parts) + 1 {
		// The next part is made ready while the last is stored.
		var preparing sync.WaitGroup
		if i < len(l.parts) {
			preparing.Go(func() { next = l.fillItems(next, l.parts[i]) })
		}
		result, err := loader.Append(ingest.Batch{Items: items, Units: units, Sources: sources})
		preparing.Wait()
		counts.Add(result.Counts)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return counts, err
		}
		items, next = next, items
	}
	return counts, nil
}

// fillItems gives items the contents of some rows. An item is large, so of a plain event only the ends and the
// time are written.
func (l *BulkLoader) fillItems(items []ingest.Item, rows []row) []ingest.Item {
	items = slices.Grow(items[:0], len(rows))[:len(rows)]
	if len(l.others) > 0 {
		clear(items)
	}
	for i, r := range rows {
		if r.src == otherItem {
			items[i] = l.others[r.dst]
			continue
		}
		event := &items[i].Event
		event.Src = l.nodes[r.src]
		event.Dst = l.nodes[r.dst]
		event.Time = r.time
	}
	return items
}
