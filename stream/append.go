package stream

import (
	"fmt"
	"maps"
	"slices"

	"corvid/ingest"
	"corvid/storage"
	"corvid/storage/graph"
)

// Receipt says what became of a batch.
type Receipt struct {
	// Events holds each item's place in the log, or 0 if it was rejected or a duplicate.
	Events            []graph.Seq
	Stored, Duplicate int
}

// Append stores a batch with its offsets, and returns once it is durable and
// visible to queries. Items with an error are stored as rejects.
func (e *Engine) Append(batch ingest.Batch) (Receipt, error) {
	e.appending.Lock()
	defer e.appending.Unlock()
	receipt := Receipt{Events: make([]graph.Seq, 0, len(batch.Items))}
	for items := batch.Items; ; {
		d := e.newDraft(batch.Topic)
		n := min(len(items), storage.MaxBatch)
		for i := range items[:n] {
			seq, err := d.addItem(&items[i], &receipt)
			if err != nil {
				return receipt, e.fail(err)
			}
			receipt.Events = append(receipt.Events, seq)
		}
		if items = items[n:]; len(items) == 0 {
			maps.Copy(d.offsets, batch.Offsets)
		}
		if batch.Unit != "" {
			d.head.Units[batch.Topic] = string(batch.Unit)
		}
		if err := e.commit(d); err != nil || len(items) == 0 {
			return receipt, err
		}
	}
}

// Describe stores features of nodes, which need not have had an event yet.
func (e *Engine) Describe(descriptions []ingest.Description) error {
	records := make([]storage.Record, len(descriptions))
	for i, d := range descriptions {
		records[i] = storage.Record{Kind: storage.NodeFeatures, Subject: d.Node, Cells: d.Features}
	}
	return e.control(records...)
}

// Quiet records that the stream has paused or ended, so that judging settles the events that it holds.
func (e *Engine) Quiet() error { return e.control(storage.Record{Kind: storage.Quiet}) }

// control stores records that are not events.
func (e *Engine) control(records ...storage.Record) error {
	e.appending.Lock()
	defer e.appending.Unlock()
	for part := range slices.Chunk(records, storage.MaxBatch) {
		d := e.newDraft("")
		for _, r := range part {
			d.add(r)
		}
		if err := e.commit(d); err != nil {
			return err
		}
	}
	return nil
}

// draft is one transaction in the making.
type draft struct {
	engine  *Engine
	head    storage.Head
	block   storage.Block
	rejects []storage.Reject
	offsets map[int]int64
	nodes   map[string]graph.NodeID
	ids     map[string]bool
}

// newDraft copies the head's maps, since readers keep the old ones.
func (e *Engine) newDraft(topic string) *draft {
	d := &draft{engine: e, head: e.head, block: storage.Block{Topic: topic}, offsets: map[int]int64{}, nodes: map[string]graph.NodeID{}, ids: map[string]bool{}}
	d.head.Units, d.head.Offsets = maps.Clone(d.head.Units), maps.Clone(d.head.Offsets)
	if topic != "" {
		maps.Copy(d.offsets, d.head.Offsets[topic])
		d.head.Offsets[topic] = d.offsets
	}
	return d
}

func (d *draft) addItem(item *ingest.Item, receipt *Receipt) (graph.Seq, error) {
	d.offsets[item.Partition] = item.Offset + 1
	if item.Err != nil {
		d.reject(item)
		return 0, nil
	}
	event := &item.Event
	if event.ID != "" {
		stored, err := d.engine.store.HasID(event.ID)
		if err != nil {
			return 0, err
		}
		if stored || d.ids[event.ID] {
			d.head.Duplicate++
			receipt.Duplicate++
			return 0, nil
		}
		d.ids[event.ID] = true
	}
	src, dst := event.Src, event.Dst
	if d.engine.config.Undirected && src.Name > dst.Name {
		src, dst = dst, src
	}
	d.head.Stored++
	receipt.Stored++
	return d.add(storage.Record{
		Pair: graph.Pair{Src: d.number(src), Dst: d.number(dst)}, Time: event.Time, Details: event.Details,
		Partition: item.Partition, Offset: item.Offset,
	}), nil
}

func (d *draft) add(r storage.Record) graph.Seq {
	d.head.Records++
	r.Seq = d.head.Records
	d.block.Records = append(d.block.Records, r)
	return r.Seq
}

func (d *draft) reject(item *ingest.Item) {
	origin := fmt.Sprintf("http line %d", item.Line)
	if d.block.Topic != "" {
		origin = kafkaOrigin(d.block.Topic, item.Partition, item.Offset)
	}
	d.head.Rejected++
	d.rejects = append(d.rejects, storage.Reject{Key: item.Key, Value: item.Value, Reason: item.Err.Error(), Origin: origin})
}

func kafkaOrigin(topic string, partition int, offset int64) string {
	return fmt.Sprintf("%s/%d/%d", topic, partition, offset)
}

// number reads the names without mu, since only appending changes them.
func (d *draft) number(node graph.Node) graph.NodeID {
	names := &d.engine.index.Names
	if id := names.ID(node.Name); id != graph.NoNode {
		return id
	}
	id, drafted := d.nodes[node.Name]
	if !drafted {
		id = graph.NodeID(names.Len() + len(d.block.Nodes))
		d.nodes[node.Name], d.block.Nodes = id, append(d.block.Nodes, node)
	}
	return id
}

func (e *Engine) commit(d *draft) error {
	if err := e.Err(); err != nil {
		return err
	}
	if err := e.store.Append(&d.block, d.rejects, d.head); err != nil {
		return e.fail(err)
	}
	defer e.changed.ring()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.head = d.head
	e.indexBlock(&d.block, 0)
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
		case storage.NodeFeatures:
			portrait := graph.NewPortrait(r.Cells)
			e.index.Live().Describe(r.Subject, portrait)
			if r.Seq <= judged {
				e.index.Judged().Describe(r.Subject, portrait)
			}
		}
	}
}
