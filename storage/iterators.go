package storage

import (
	"iter"

	"corvid/storage/graph"
)

// Records yields the log's records from one to another, both included. Each is valid until the next. A failure is the
// last thing yielded.
func (s *Store) Records(first, last graph.Seq) iter.Seq2[*graph.Record, error] {
	return func(yield func(*graph.Record, error) bool) {
		block := new(Block)
		for seq := first; seq <= last; seq++ {
			if !block.Holds(seq) {
				var err error
				block, err = s.BlockInto(block, seq)
				if err != nil {
					yield(nil, err)
					return
				}
			}
			if !yield(&block.From(seq)[0], nil) {
				return
			}
		}
	}
}

// DecisionReader reads a range of the stored decisions in order.
type DecisionReader struct {
	store     *Store
	next, end uint64
	// unread is the rest of the block that was read last.
	unread []graph.Decision
}

// Decisions returns a reader of the decisions numbered from first up to, but not including, end.
func (s *Store) Decisions(first, end uint64) *DecisionReader {
	return &DecisionReader{store: s, next: first, end: end}
}

// AppendThrough appends the unread decisions that were caused by records up to the given one.
func (r *DecisionReader) AppendThrough(dst []graph.Decision, cause graph.Seq) ([]graph.Decision, error) {
	for r.next < r.end {
		if len(r.unread) == 0 {
			block, err := r.store.Verdicts(r.next)
			if err != nil {
				return dst, err
			}
			r.unread = block
		}
		if r.unread[0].Cause > cause {
			break
		}
		dst = append(dst, r.unread[0])
		r.unread = r.unread[1:]
		r.next++
	}
	return dst, nil
}
