package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"corvid/ingest"
	"corvid/storage"
	"corvid/storage/graph"
)

// History collects a file's items for one bulk write. A plain event takes 16 bytes of it. The zero value is empty.
type History struct {
	// parts holds the rows, a transaction's worth in each. unsorted is set if any is earlier than the one before.
	parts    [][]row
	latest   graph.Time
	unsorted bool
	numbers  map[string]uint32
	nodes    []graph.Node
	others   []ingest.Item
	// lately is the numbers of the last event's ends, which the next often repeats.
	lately [2]uint32
}

// row is an event between two of the nodes or, if src is inFull, the place in dst of one of the others.
type row struct {
	time     graph.Time
	src, dst uint32
}

const inFull = math.MaxUint32

// Add copies an item, which must have no error.
func (h *History) Add(item *ingest.Item) {
	e := &item.Event
	r := row{e.Time, inFull, uint32(len(h.others))}
	if item.Op == ingest.Add && e.ID == "" && e.Type == "" && e.Weight == nil && e.Features == nil {
		r.src, r.dst = h.number(0, e.Src), h.number(1, e.Dst)
	} else if h.others = append(h.others, *item); item.Op == ingest.Describe {
		r.time = graph.MinTime
	}
	h.unsorted, h.latest = h.unsorted || len(h.parts) > 0 && r.time < h.latest, r.time
	if len(h.parts) == 0 || len(h.parts[len(h.parts)-1]) == mostInDraft {
		h.parts = append(h.parts, make([]row, 0, mostInDraft))
	}
	h.parts[len(h.parts)-1] = append(h.parts[len(h.parts)-1], r)
}

func (h *History) number(end int, node graph.Node) uint32 {
	if h.numbers == nil {
		h.numbers = map[string]uint32{}
	} else if h.nodes[h.lately[end]].Name == node.Name {
		return h.lately[end]
	}
	number, known := h.numbers[node.Name]
	if !known {
		// The copies let go of the rest of the line.
		node = graph.Node{Name: strings.Clone(node.Name), Type: strings.Clone(node.Type)}
		number, h.nodes = uint32(len(h.nodes)), append(h.nodes, node)
		h.numbers[node.Name] = number
	}
	h.lately[end] = number
	return number
}

// Store appends the items, in order of time, to a directory that no engine is using. It
// writes only the log, and leaves indexing and judging to the next Open.
func (h *History) Store(ctx context.Context, config Config, unit ingest.Unit) (counts storage.Counts, err error) {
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
	if h.unsorted {
		rows := slices.Concat(h.parts...)
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.time, b.time) })
		h.parts = slices.Collect(slices.Chunk(rows, mostInDraft))
	}
	units := map[string]ingest.Unit{"": cmp.Or(ingest.Unit(e.head.Units[""]), unit)}
	var items, next []ingest.Item
	for i := range len(h.parts) + 1 {
		// The next part is made ready while the last is stored.
		var preparing sync.WaitGroup
		if i < len(h.parts) {
			preparing.Go(func() { next = h.appendItems(next[:0], h.parts[i]) })
		}
		var receipt Receipt
		if err = cmp.Or(ctx.Err(), config.checkRoom(config.MinFree)); err == nil {
			receipt, err = e.Append(ingest.Batch{Items: items, Units: units})
		}
		preparing.Wait()
		if counts.Add(receipt.Counts); err != nil {
			return counts, err
		}
		items, next = next, items
	}
	return counts, nil
}

func (h *History) appendItems(items []ingest.Item, rows []row) []ingest.Item {
	items = slices.Grow(items, len(rows))
	for _, r := range rows {
		if r.src == inFull {
			items = append(items, h.others[r.dst])
		} else {
			items = append(items, ingest.Item{Event: graph.Event{Src: h.nodes[r.src], Dst: h.nodes[r.dst], Time: r.time}})
		}
	}
	return items
}
