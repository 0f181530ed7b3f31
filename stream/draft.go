package stream

import (
	"fmt"
	"maps"

	"corvid/ingest"
	"corvid/storage"
	"corvid/storage/graph"
)

// draft is one transaction in the making. It reads the engine without mu, since only appending changes what it reads.
type draft struct {
	storage.Entry
	engine   *Engine
	counts   storage.Counts
	numbers  map[string]graph.NodeID
	deletion graph.Seq
	log      blockCache
}

// newDraft copies the head's maps, since readers keep the old ones.
func (e *Engine) newDraft() *draft {
	d := &draft{engine: e, Entry: storage.Entry{Head: e.head, IDs: map[string]graph.Seq{}}, numbers: map[string]graph.NodeID{}, log: blockCache{store: e.store}}
	d.Head.Units, d.Head.Offsets = maps.Clone(e.head.Units), ingest.Offsets{}
	d.setOffsets(e.head.Offsets)
	return d
}

func (d *draft) setOffsets(offsets ingest.Offsets) {
	for topic, partitions := range offsets {
		for partition, next := range partitions {
			ingest.Offsets(d.Head.Offsets).Set(topic, partition, next)
		}
	}
}

// addItem counts an item in exactly one way, and returns the last record that it gave.
func (d *draft) addItem(item *ingest.Item) (graph.Seq, error) {
	if item.Topic != "" {
		ingest.Offsets(d.Head.Offsets).Set(item.Topic, item.Partition, item.Offset+1)
	}
	switch {
	case item.Err != nil:
		d.reject(item)
	case item.Op == ingest.Skip || d.isErased(item):
		d.counts.Skipped++
	case item.Op == ingest.Describe:
		d.counts.Add(storage.Counts{Stored: 1, Described: 1})
		return d.add(storage.Record{Kind: storage.Description, Description: item.Description}), nil
	case item.Op == ingest.Delete:
		deleted, err := d.delete(&item.Event, item.Event.Time)
		if deleted {
			d.counts.Add(storage.Counts{Stored: 1, Deletes: 1})
			return d.deletion, err
		}
		d.counts.Skipped++
		return 0, err
	default:
		return d.addEvent(item)
	}
	return 0, nil
}

// isErased reports whether an item is from before one of its nodes was erased.
// A node's label and features have no time, so they are refused until it has had a later event.
func (d *draft) isErased(item *ingest.Item) bool {
	if len(d.engine.erased) == 0 {
		return false
	}
	erasedAfter := func(name string, t graph.Time) bool {
		at, erased := d.engine.erased[d.engine.store.Digest(name)]
		return erased && t <= at
	}
	if item.Op == ingest.Describe {
		return d.known(item.Description.Node) == graph.NoNode && erasedAfter(item.Description.Node, graph.MinTime)
	}
	return item.IsEvent() && (erasedAfter(item.Event.Src.Name, item.Event.Time) || erasedAfter(item.Event.Dst.Name, item.Event.Time))
}

func (d *draft) addEvent(item *ingest.Item) (graph.Seq, error) {
	event := &item.Event
	if item.Op == ingest.Update {
		if _, err := d.delete(event, graph.Never); err != nil {
			return 0, err
		}
	}
	if earlier, err := d.eventWithID(event.ID); err != nil || earlier != 0 {
		d.counts.Duplicate++
		return 0, err
	}
	src, dst := d.oriented(event)
	d.counts.Stored++
	seq := d.add(storage.Record{
		Pair: graph.Pair{Src: d.number(src), Dst: d.number(dst)}, Time: event.Time, Details: event.Details,
		Topic: item.Topic, Partition: item.Partition, Offset: item.Offset,
	})
	if event.ID != "" {
		d.IDs[event.ID] = seq
	}
	return seq, nil
}

func (d *draft) oriented(event *graph.Event) (src, dst graph.Node) {
	if d.engine.config.Undirected && event.Src.Name > event.Dst.Name {
		return event.Dst, event.Src
	}
	return event.Src, event.Dst
}

func (d *draft) eventWithID(id string) (graph.Seq, error) {
	if event, drafted := d.IDs[id]; drafted || id == "" {
		return event, nil
	}
	return d.engine.store.EventWithID(id)
}

// delete records the removal of the event with an id or, with none, of a pair's
// events up to a time. It reports whether the graph has such an id or such nodes.
func (d *draft) delete(event *graph.Event, at graph.Time) (bool, error) {
	src, dst := d.oriented(event)
	r := storage.Record{Kind: storage.Deletion, Pair: graph.Pair{Src: d.known(src.Name), Dst: d.known(dst.Name)}, Time: at}
	if event.ID != "" {
		target, err := d.eventWithID(event.ID)
		if err != nil || target == 0 {
			return false, err
		}
		block := &d.Block
		if target <= d.engine.head.Records {
			if block, err = d.log.blockOf(target); err != nil {
				return false, err
			}
		}
		r.Pair, r.Target, d.IDs[event.ID] = block.From(target)[0].Pair, target, 0
	}
	if r.Src == graph.NoNode || r.Dst == graph.NoNode {
		return false, nil
	}
	d.deletion = d.add(r)
	return true, nil
}

func (d *draft) add(r storage.Record) graph.Seq {
	d.Head.Records++
	r.Seq = d.Head.Records
	d.Records = append(d.Records, r)
	return r.Seq
}

func (d *draft) reject(item *ingest.Item) {
	origin := fmt.Sprintf("http line %d", item.Line)
	if item.Topic != "" {
		origin = kafkaOrigin(item.Topic, item.Partition, item.Offset)
	}
	d.counts.Rejected++
	d.Rejects = append(d.Rejects, storage.Reject{Key: item.Key, Value: item.Value, Reason: item.Err.Error(), Origin: origin})
}

func kafkaOrigin(topic string, partition int, offset int64) string {
	return fmt.Sprintf("%s/%d/%d", topic, partition, offset)
}

func (d *draft) known(name string) graph.NodeID {
	if id := d.engine.index.Names.ID(name); id != graph.NoNode {
		return id
	} else if id, drafted := d.numbers[name]; drafted {
		return id
	}
	return graph.NoNode
}

func (d *draft) number(node graph.Node) graph.NodeID {
	id := d.known(node.Name)
	if id == graph.NoNode {
		id = graph.NodeID(d.engine.index.Names.Len() + len(d.Nodes))
		d.numbers[node.Name], d.Nodes = id, append(d.Nodes, node)
	}
	return id
}
