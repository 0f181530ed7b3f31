package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"corvid/ingest"
	"corvid/storage"
	"corvid/storage/graph"
)

const (
	// RecordsInTransaction is the most records that one transaction appends.
	RecordsInTransaction = 8 * storage.MaxBatch
	// bytesInTransaction keeps a transaction within Badger's limit, and most blocks out of its value log.
	bytesInTransaction = 512 << 10
	// keyOverhead is about what Badger adds to each key.
	keyOverhead = 32
	// holderOverhead is about what an event takes in the value of its id, beside its scope.
	holderOverhead = 8
)

// appendBatch builds one transaction of the log.
type appendBatch struct {
	storage.Entry
	log    *logWriter
	names  graph.VisibleNames
	erased *ErasedNodes
	// source is the batch that the items come from.
	source *ingest.Batch
	blocks storage.BlockCache

	counts storage.Counts
	// numbers holds the nodes that the batch names for the first time.
	numbers map[string]graph.NodeID
	// deletion is the batch's last record that removes something.
	deletion graph.Seq
	bytes    int
}

// newBatch copies the head's maps, since readers keep the old ones.
func (w *logWriter) newBatch(records int, erased *ErasedNodes) *appendBatch {
	w.buffer = slices.Grow(w.buffer[:0], records)
	b := &appendBatch{log: w, names: w.names(), erased: erased, numbers: map[string]graph.NodeID{}}
	b.Records = w.buffer
	b.IDs = map[string][]storage.Holder{}
	b.Head = w.head.Clone()
	return b
}

func (b *appendBatch) setOffsets(offsets ingest.Offsets) {
	for topic, partitions := range offsets {
		for partition, next := range partitions {
			ingest.Offsets(b.Head.Offsets).Set(topic, partition, next)
		}
	}
}

// setSources stores how the items were read. It goes with their first transaction, so no restart reads on otherwise.
func (b *appendBatch) setSources() {
	batch := b.source
	for source, unit := range batch.Units {
		if unit != "" {
			b.Head.Units[source] = string(unit)
		}
	}
	maps.Copy(b.Head.Sources, batch.Sources)
	for topic, state := range batch.Topics {
		b.Head.Topics[topic] = storage.TopicState(state)
	}
}

// addItems takes items until the batch is full, notes what became of each, and returns how many it took.
func (b *appendBatch) addItems(items []ingest.Item, result *AppendResult) (taken int, err error) {
	for ; taken < len(items) && b.bytes <= bytesInTransaction && len(b.Records) < RecordsInTransaction; taken++ {
		seq, outcome, err := b.addItem(&items[taken])
		if err != nil {
			return taken, err
		}
		if retried := items[taken].Retried; retried != nil {
			b.Retried = append(b.Retried, *retried)
			b.counts.Retried++
			b.bytes += keyOverhead
		}
		b.counts.Add(outcome.Counts())
		result.Records = append(result.Records, seq)
		result.Outcomes = append(result.Outcomes, outcome)
	}
	b.advanceOffsets(items[:taken])
	return taken, nil
}

// advanceOffsets moves the offsets past some items. They mostly come in runs from one partition.
func (b *appendBatch) advanceOffsets(items []ingest.Item) {
	for i := range items {
		item := &items[i]
		endsRun := i+1 == len(items) || items[i+1].Partition != item.Partition || items[i+1].Topic != item.Topic
		if item.Topic != "" && item.Retried == nil && endsRun {
			ingest.Offsets(b.Head.Offsets).Set(item.Topic, item.Partition, item.Offset+1)
		}
	}
}

// addItem returns the last record that an item gave.
func (b *appendBatch) addItem(item *ingest.Item) (graph.Seq, Outcome, error) {
	switch {
	case item.Err != nil:
		b.reject(item)
		return 0, Rejected, nil //nolint:nilerr // a bad record is an outcome, not a failure
	case item.Op == ingest.Skip || b.isErased(item):
		return 0, Skipped, nil
	case item.Op == ingest.SetAttrs:
		return b.addAttrs(item.Attrs), AttrsSet, nil
	case item.IsBlock():
		return b.addBlock(item), AttrsSet, nil
	}
	add := b.addEvent
	if item.Op == ingest.Delete {
		add = b.addDeletion
	}
	seq, outcome, err := add(item)
	if ambiguous, is := errors.AsType[*ambiguousIDError](err); is {
		// The caller sees the reason in the item, as it does that of any other reject.
		item.Err = ambiguous
		item.Value, _ = json.Marshal(item.Encode())
		b.reject(item)
		return 0, Rejected, nil
	}
	return seq, outcome, err
}

// isErased reports whether an item is from before one of its nodes was erased. What describes a node has no
// time, so it is refused until it has had a later event.
func (b *appendBatch) isErased(item *ingest.Item) bool {
	if item.Op == ingest.SetAttrs {
		name := item.Attrs.Node
		return b.findNode(name) == graph.NoNode && b.erased.Covers(name, graph.MinTime)
	}
	event := &item.Event
	return (item.IsEvent() || item.IsBlock()) &&
		(b.erased.Covers(event.Src.Name, event.Time) || b.erased.Covers(event.Dst.Name, event.Time))
}

// addAttrs numbers a node that has features or attributes, so that it can be offered before its first event.
func (b *appendBatch) addAttrs(attrs *graph.NodeAttrs) graph.Seq {
	if attrs.AllowsOffer() {
		b.numberEarly(graph.Node{Name: attrs.Node})
	}
	b.bytes += len(attrs.Node) + len(attrs.Label) + 8*len(attrs.Features)
	for _, attribute := range attrs.Attributes {
		b.bytes += len(attribute.Key)
		for _, value := range attribute.Values {
			b.bytes += 1 + len(value)
		}
	}
	return b.add(graph.Record{Kind: graph.AttrsRecord, Attrs: attrs})
}

// addBlock keeps the pair's direction even in an undirected graph, since only the node that blocks can unblock.
func (b *appendBatch) addBlock(item *ingest.Item) graph.Seq {
	kind := graph.BlockRecord
	if item.Op == ingest.Unblock {
		kind = graph.UnblockRecord
	}
	pair := graph.Pair{Src: b.numberEarly(item.Event.Src), Dst: b.numberEarly(item.Event.Dst)}
	return b.add(graph.Record{Kind: kind, Pair: pair, Time: item.Event.Time})
}

// numberEarly numbers a node that no event may have given a type yet.
func (b *appendBatch) numberEarly(node graph.Node) graph.NodeID {
	node.Type = cmp.Or(node.Type, b.names.TypeFor(node.Name))
	return b.numberNode(node)
}

func (b *appendBatch) addEvent(item *ingest.Item) (graph.Seq, Outcome, error) {
	event := &item.Event
	scope := b.scopeOf(item)
	if item.Op == ingest.Update && event.ID == "" {
		b.deletePair(event, graph.Never)
	} else if item.Op == ingest.Update {
		replaced, err := b.deleteByID(item, graph.Never)
		if err != nil {
			return 0, Skipped, err
		}
		// An update over HTTP leaves the id with its topic.
		if scope.Topic == "" && replaced.Event != 0 {
			scope = replaced.Scope
		}
	}
	if event.ID != "" {
		if duplicate, err := b.claimID(item, scope); err != nil || duplicate {
			return 0, Duplicate, err
		}
	}
	src, dst := b.oriented(event)
	b.bytes += len(event.ID) + len(event.Type) + 4*len(event.Features)
	seq := b.add(graph.Record{
		Pair:      graph.Pair{Src: b.numberNode(src), Dst: b.numberNode(dst)},
		Time:      event.Time,
		Details:   event.Details,
		Topic:     item.Topic,
		Partition: item.Partition,
		Offset:    item.Offset,
		Epoch:     item.Epoch,
	})
	return seq, Stored, nil
}

func (b *appendBatch) oriented(event *graph.Event) (src, dst graph.Node) {
	if b.log.store.Identity.Undirected && event.Src.Name > event.Dst.Name {
		return event.Dst, event.Src
	}
	return event.Src, event.Dst
}

func (b *appendBatch) findPair(event *graph.Event) graph.Pair {
	src, dst := b.oriented(event)
	return graph.Pair{Src: b.findNode(src.Name), Dst: b.findNode(dst.Name)}
}

// addDeletion records the removal of the event with an id or, with none, of a pair's events up to a time.
func (b *appendBatch) addDeletion(item *ingest.Item) (graph.Seq, Outcome, error) {
	event := &item.Event
	if event.ID != "" {
		target, err := b.deleteByID(item, event.Time)
		if err != nil || target.Event == 0 {
			return 0, Skipped, err
		}
		return b.deletion, Deleted, nil
	}
	if !b.deletePair(event, event.Time) {
		return 0, Skipped, nil
	}
	return b.deletion, Deleted, nil
}

// deletePair records the removal of the events of an event's pair up to a time, and reports whether its nodes exist.
func (b *appendBatch) deletePair(event *graph.Event, upTo graph.Time) bool {
	pair := b.findPair(event)
	if pair.Src == graph.NoNode || pair.Dst == graph.NoNode {
		return false
	}
	b.deletion = b.add(graph.Record{Kind: graph.DeletionRecord, Pair: pair, Time: upTo})
	return true
}

// record returns one of the log or of this batch. It is valid until the next call.
func (b *appendBatch) record(seq graph.Seq) (*graph.Record, error) {
	if seq > b.log.head.Records {
		return &b.From(seq)[0], nil
	}
	return b.blocks.Record(b.log.store, seq)
}

func (b *appendBatch) add(r graph.Record) graph.Seq {
	if n := len(b.Records); n > 0 && b.Records[n-1].Topic != r.Topic {
		b.bytes += len(r.Topic)
	}
	b.Head.Records++
	r.Seq = b.Head.Records
	b.Records = append(b.Records, r)
	return r.Seq
}

func (b *appendBatch) reject(item *ingest.Item) {
	origin := fmt.Sprintf("http line %d", item.Line)
	if item.Topic != "" {
		origin = item.Origin().String()
	}
	reject := storage.Reject{Key: item.Key, Value: item.Value, Reason: item.Err.Error(), Origin: origin}
	if original := item.Original; original != nil {
		reject.Time = original.Time
		reject.Cut = original.Cut
		for _, header := range original.Headers {
			reject.Headers = append(reject.Headers, storage.Header(header))
		}
	}
	b.bytes += reject.Shorten()
	b.Rejects = append(b.Rejects, reject)
}

// findNode returns a node's number, or NoNode.
func (b *appendBatch) findNode(name string) graph.NodeID {
	if id := b.names.ID(name); id != graph.NoNode {
		return id
	}
	if id, inBatch := b.numbers[name]; inBatch {
		return id
	}
	return graph.NoNode
}

// numberNode returns a node's number, and gives it the next if it is new.
func (b *appendBatch) numberNode(node graph.Node) graph.NodeID {
	if id := b.findNode(node.Name); id != graph.NoNode {
		return id
	}
	id := graph.NodeID(b.Head.Nodes)
	b.Head.Nodes++
	b.numbers[node.Name] = id
	b.Nodes = append(b.Nodes, node)
	b.bytes += len(node.Name) + len(node.Type)
	return id
}
