package storage

import "corvid/storage/graph"

// Block is the records of one transaction.
type Block struct {
	// Topic is where the records came from; it is empty for HTTP and files.
	Topic string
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
	// NodeFeatures gives its Subject features.
	NodeFeatures
)

// Record is one entry of the log.
type Record struct {
	Seq  graph.Seq
	Kind RecordKind
	graph.Pair
	Time graph.Time
	graph.Details
	// Partition and Offset place an event in the block's topic.
	Partition int
	Offset    int64
	// Subject names the node that a record describes, which may have had no event yet.
	Subject string
	Cells   []graph.Feature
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
	kindMask = 0x0f
	hasID    = 0x08 << iota
	hasType
	hasWeight
	hasFeatures
)

func (b *Block) encode() []byte {
	e := make(encoder, 0, 12*len(b.Records))
	e.string(b.Topic)
	e.count(len(b.Nodes))
	for _, node := range b.Nodes {
		e.string(node.Name)
		e.string(node.Type)
	}
	e.count(len(b.Records))
	var previous Record
	for i := range b.Records {
		r, start := &b.Records[i], len(e)
		e.bytes(byte(r.Kind))
		switch r.Kind {
		case Event:
			e.pair(r.Pair)
			e.gap(int64(r.Time - previous.Time))
			if b.Topic != "" {
				e.count(r.Partition)
				e.int(r.Offset - previous.Offset)
			}
			flags := e.details(&r.Details)
			e[start] |= flags
			previous.Time, previous.Offset = r.Time, r.Offset
		case NodeFeatures:
			e.string(r.Subject)
			e.count(len(r.Cells))
			for _, cell := range r.Cells {
				e.uint(uint64(cell.Index))
				e.float32(cell.Value)
			}
		}
	}
	return e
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

func decodeBlock(d *decoder, last graph.Seq) *Block {
	b := &Block{Topic: d.string()}
	b.Nodes = make([]graph.Node, d.count())
	for i := range b.Nodes {
		b.Nodes[i] = graph.Node{Name: d.string(), Type: d.string()}
	}
	b.Records = make([]Record, d.count())
	var previous Record
	for i := range b.Records {
		r, first := &b.Records[i], d.byte()
		r.Seq, r.Kind = last-graph.Seq(len(b.Records)-1-i), RecordKind(first&kindMask)
		switch r.Kind {
		case Event:
			r.Pair, r.Time = d.pair(), previous.Time+graph.Time(d.gap())
			if b.Topic != "" {
				r.Partition, r.Offset = int(d.uint()), previous.Offset+d.int()
			}
			r.Details = d.details(first)
			previous.Time, previous.Offset = r.Time, r.Offset
		case NodeFeatures:
			r.Subject = d.string()
			r.Cells = make([]graph.Feature, d.count())
			for c := range r.Cells {
				r.Cells[c] = graph.Feature{Index: uint32(d.uint()), Value: d.float32()}
			}
		case Quiet:
		default:
			d.failed = true
		}
	}
	return b
}
