package storage

import "corvid/storage/graph"

// Block is a run of the log.
type Block struct {
	Records []graph.Record
}

// From returns the records from the given one on.
func (b *Block) From(seq graph.Seq) []graph.Record { return b.Records[seq-b.Records[0].Seq:] }

// Holds reports whether a record is in the block, which may be nil or empty.
func (b *Block) Holds(seq graph.Seq) bool {
	if b == nil || len(b.Records) == 0 {
		return false
	}
	return b.Records[0].Seq <= seq && seq <= b.Records[len(b.Records)-1].Seq
}
