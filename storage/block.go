package storage

import "corvid/storage/graph"

// Block is the records of one transaction.
type Block struct {
	// Nodes lists the nodes that the block names for the first time, in the order of their ids.
	Nodes   []graph.Node
	Records []Record
}

// RecordKind says what a record is. The values are stored on disk.
type RecordKind uint8

// The kinds of record.
const (
	// Event is an edge.
	Event RecordKind = iota
	// Quiet says that the stream had paused or ended, so held events are to be settled.
	Quiet
	// Description gives a node, which may have had no event yet, a label or features.
	Description
	// Feedback is a user's verdict on a pair, at one time or Never for all.
	Feedback
	// Deletion removes the Target event or, with none, the pair's events up to a time.
	Deletion
	// Erased holds the place of a record that was about an erased node.
	Erased
)

// Record is one entry of the log.
type Record struct {
	Seq  graph.Seq
	Kind RecordKind
	graph.Pair
	Time graph.Time
	graph.Details
	// Topic, Partition and Offset place an event in Kafka. Topic is empty for HTTP and files.
	Topic       string
	Partition   int
	Offset      int64
	Description *graph.Description
	Verdict     graph.Verdict
	Target      graph.Seq
}

// Edge returns an event as the index takes it.
func (r *Record) Edge() graph.Edge {
	return graph.Edge{Time: r.Time, Seq: r.Seq, Src: r.Src, Dst: r.Dst, Traits: r.Traits()}
}

// From returns the records from the given one on.
func (b *Block) From(seq graph.Seq) []Record { return b.Records[seq-b.Records[0].Seq:] }

// Holds reports whether a record is in the block, which may be nil.
func (b *Block) Holds(seq graph.Seq) bool {
	return b != nil && b.Records[0].Seq <= seq && seq <= b.Records[len(b.Records)-1].Seq
}

// A record's first byte is its kind, then flags for an event's optional parts.
const (
	kindMask = 0x07
	newTopic = 0x04 << iota
	hasID
	hasType
	hasWeight
	hasFeatures
)

func (b *Block) encode() []byte {
	e := make(encoder, 0, 12*len(b.Records))
	e.count(len(b.Nodes))
	for _, node := range b.Nodes {
		e.string(node.Name)
		e.string(node.Type)
	}
	e.count(len(b.Records))
	previous := &Record{}
	for i := range b.Records {
		r, start := &b.Records[i], len(e)
		e.bytes(byte(r.Kind))
		switch r.Kind {
		case Event:
			flags := e.event(r, previous)
			e[start] |= flags
			previous = r
		case Description:
			e.description(r.Description)
		case Feedback, Deletion:
			e.pair(r.Pair)
			e.int(int64(r.Time))
			e.bytes(byte(r.Verdict))
			e.uint(uint64(r.Target))
		}
	}
	return e
}

func (e *encoder) event(r, previous *Record) (flags byte) {
	e.pair(r.Pair)
	e.gap(int64(r.Time - previous.Time))
	if r.Topic != previous.Topic {
		flags |= newTopic
		e.string(r.Topic)
	}
	if r.Topic != "" {
		e.count(r.Partition)
		e.int(r.Offset - previous.Offset)
	}
	return flags | e.details(&r.Details)
}

func (d *decoder) event(r, previous *Record, flags byte) {
	r.Pair, r.Time, r.Topic = d.pair(), previous.Time+graph.Time(d.gap()), previous.Topic
	if flags&newTopic != 0 {
		r.Topic = d.string()
	}
	if r.Topic != "" {
		r.Partition, r.Offset = int(d.uint()), previous.Offset+d.int()
	}
	r.Details = d.details(flags)
}

func (e *encoder) pair(p graph.Pair) {
	e.uint(uint64(p.Src))
	e.uint(uint64(p.Dst))
}

func (d *decoder) pair() graph.Pair {
	return graph.Pair{Src: graph.NodeID(d.uint()), Dst: graph.NodeID(d.uint())}
}

func (e *encoder) details(d *graph.Details) (flags byte) {
	if d.ID != "" {
		flags |= hasID
		e.string(d.ID)
	}
	if d.Type != "" {
		flags |= hasType
		e.string(d.Type)
	}
	if d.Weight != nil {
		flags |= hasWeight
		e.float64(*d.Weight)
	}
	if len(d.Features) > 0 {
		flags |= hasFeatures
		e.count(len(d.Features))
		for _, x := range d.Features {
			e.float32(x)
		}
	}
	return flags
}

func (d *decoder) details(flags byte) (details graph.Details) {
	if flags&hasID != 0 {
		details.ID = d.string()
	}
	if flags&hasType != 0 {
		details.Type = d.string()
	}
	if flags&hasWeight != 0 {
		details.Weight = new(d.float64())
	}
	if flags&hasFeatures != 0 {
		details.Features = make([]float32, d.count())
		for i := range details.Features {
			details.Features[i] = d.float32()
		}
	}
	return details
}

func (e *encoder) description(d *graph.Description) {
	e.string(d.Node)
	e.string(d.Label)
	e.optional(d.Features != nil, func() {
		e.count(len(d.Features))
		for _, cell := range d.Features {
			e.uint(uint64(cell.Index))
			e.float32(cell.Value)
		}
	})
}

func (d *decoder) description() *graph.Description {
	description := &graph.Description{Node: d.string(), Label: d.string()}
	if d.byte() != 0 {
		description.Features = make([]graph.Feature, d.count())
		for i := range description.Features {
			description.Features[i] = graph.Feature{Index: uint32(d.uint()), Value: d.float32()}
		}
	}
	return description
}

func decodeBlock(d *decoder, last graph.Seq) *Block {
	b := &Block{}
	b.Nodes = make([]graph.Node, d.count())
	for i := range b.Nodes {
		b.Nodes[i] = graph.Node{Name: d.string(), Type: d.string()}
	}
	b.Records = make([]Record, d.count())
	previous := &Record{}
	for i := range b.Records {
		r, first := &b.Records[i], d.byte()
		r.Seq, r.Kind = last-graph.Seq(len(b.Records)-1-i), RecordKind(first&kindMask)
		switch r.Kind {
		case Event:
			d.event(r, previous, first)
			previous = r
		case Description:
			r.Description = d.description()
		case Feedback, Deletion:
			r.Pair, r.Time, r.Verdict, r.Target = d.pair(), graph.Time(d.int()), graph.Verdict(d.byte()), graph.Seq(d.uint())
		case Quiet, Erased:
		default:
			d.failed = true
		}
	}
	return b
}
