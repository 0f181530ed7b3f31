package storage

import (
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"

	"corvid/storage/graph"
)

// VerdictHead is the end of the stored verdicts.
type VerdictHead struct {
	// Through is the last record whose turn is complete.
	Through graph.Seq `json:"through"`
	// Decisions counts the decisions stored.
	Decisions uint64 `json:"decisions"`
}

// VerdictHead returns the end of the stored verdicts.
func (s *Store) VerdictHead() (head VerdictHead, err error) {
	_, err = s.getJSON([]byte{keyVerdictHead}, &head)
	return head, err
}

// AppendVerdicts writes decisions and the head that follows from them in one synced transaction.
func (s *Store) AppendVerdicts(decisions []graph.Decision, head VerdictHead) error {
	err := s.db.Update(func(txn *badger.Txn) error {
		err := setJSON(txn, []byte{keyVerdictHead}, head)
		if len(decisions) > 0 {
			err = errors.Join(err, set(txn, numbered(keyVerdicts, head.Decisions), encodeDecisions(decisions)))
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("store verdicts: %w", err)
	}
	return nil
}

// Verdicts returns the decisions that follow the first few, up to the end of their block.
func (s *Store) Verdicts(skip uint64) ([]graph.Decision, error) {
	return blockAround(s, keyVerdicts, skip+1, func(d *decoder, last uint64) ([]graph.Decision, int) {
		decisions := decodeDecisions(d)
		return lastOf(decisions, last-skip), len(decisions)
	})
}

const (
	verdictMask = 0x07
	hasNoise    = 0x08
	wasShift    = 4
)

func encodeDecisions(decisions []graph.Decision) []byte {
	e := make(encoder, 0, 16*len(decisions))
	e.count(len(decisions))
	var previous graph.Decision
	for _, d := range decisions {
		first := byte(d.Verdict | d.Was<<wasShift)
		if d.Noise == 0 {
			e.bytes(first)
		} else {
			e.bytes(first | hasNoise)
			e.float32(d.Noise)
		}
		e.bytes(byte(d.Reason))
		e.uint(uint64(d.Revision))
		e.uint(uint64(d.Cause - previous.Cause))
		e.uint(uint64(d.Cause - d.Event))
		e.pair(d.Pair)
		e.gap(int64(d.Decided - previous.Decided))
		e.gap(int64(d.Decided - d.Time))
		previous = d
	}
	return e
}

func decodeDecisions(in *decoder) []graph.Decision {
	decisions := make([]graph.Decision, in.count())
	var d graph.Decision
	for i := range decisions {
		first := in.byte()
		d.Verdict, d.Was, d.Noise = graph.Verdict(first&verdictMask), graph.Verdict(first>>wasShift), 0
		if first&hasNoise != 0 {
			d.Noise = in.float32()
		}
		d.Reason, d.Revision = graph.Reason(in.byte()), uint32(in.uint())
		d.Cause += graph.Seq(in.uint())
		d.Event = d.Cause - graph.Seq(in.uint())
		d.Pair = in.pair()
		d.Decided += graph.Time(in.gap())
		d.Time = d.Decided - graph.Time(in.gap())
		decisions[i] = d
	}
	return decisions
}
