package storage

import "corvid/storage/graph"

// Block is a run of the log.
type Block struct {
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
	// Gone holds the place of a record that has been erased or has expired.
	Gone
	// Expiry has the events before its time expire.
	Expiry
	// Relic is what is left of a pair's first meeting once it has expired. Its verdict is Keep if the pair had proved real.
	Relic
	// Assignment gives the instance its Share of a group's work, or all of it if that is nil.
	Assignment
	// Adoption brings in the Decisions that a group's instances have published.
	Adoption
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
	Share       *graph.Share
	Decisions   []graph.Decision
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
