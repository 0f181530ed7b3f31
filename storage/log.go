package storage

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"

	"corvid/storage/graph"
)

// MaxBatch is the most records that one Append may hold. It keeps the
// transaction within Badger's limit even when every event has an id.
const MaxBatch = 4096

// Head is the end of the log.
type Head struct {
	// Records is the number of the last record.
	Records   graph.Seq `json:"records"`
	Stored    uint64    `json:"stored"`
	Duplicate uint64    `json:"duplicate"`
	Rejected  uint64    `json:"rejected"`
	// Offsets holds the next offset to read, by topic and partition.
	Offsets map[string]map[int]int64 `json:"offsets"`
	// Units holds the unit of epoch times that each source has settled on.
	Units map[string]string `json:"units"`
}

// Head returns the end of the log.
func (s *Store) Head() (Head, error) {
	head := Head{Offsets: map[string]map[int]int64{}, Units: map[string]string{}}
	_, err := s.getJSON([]byte{keyHead}, &head)
	return head, err
}

// Append writes records, their ids, rejects and the head that follows from them in one synced transaction.
func (s *Store) Append(block *Block, rejects []Reject, head Head) error {
	err := s.db.Update(func(txn *badger.Txn) error {
		failures := []error{setJSON(txn, []byte{keyHead}, head)}
		if len(block.Records) > 0 {
			failures = append(failures, set(txn, numbered(keyLog, uint64(head.Records)), block.encode()))
		}
		if len(rejects) > 0 {
			failures = append(failures, set(txn, numbered(keyRejects, head.Rejected), encodeRejects(rejects)))
		}
		for i := range block.Records {
			if r := &block.Records[i]; r.ID != "" {
				failures = append(failures, set(txn, idKey(r.ID), binary.AppendUvarint(nil, uint64(r.Seq))))
			}
		}
		return errors.Join(failures...)
	})
	if err != nil {
		return fmt.Errorf("append to the log: %w", err)
	}
	return nil
}

func idKey(id string) []byte { return append([]byte{keyEventID}, id...) }

// HasID reports whether an event with this id is in the log.
func (s *Store) HasID(id string) (bool, error) {
	_, found, err := s.get(idKey(id))
	return found, err
}

// Block returns the block of the log that holds a record.
func (s *Store) Block(record graph.Seq) (*Block, error) {
	return blockAround(s, keyLog, uint64(record), func(d *decoder, last uint64) (*Block, int) {
		block := decodeBlock(d, graph.Seq(last))
		return block, len(block.Records)
	})
}

// Reject is a record that could not be read.
type Reject struct {
	// Key is nil if the record had none.
	Key, Value     []byte
	Reason, Origin string
}

// Rejects returns the rejects that follow the first few, up to the end of their block.
func (s *Store) Rejects(skip uint64) ([]Reject, error) {
	return blockAround(s, keyRejects, skip+1, func(d *decoder, last uint64) ([]Reject, int) {
		rejects := decodeRejects(d)
		return lastOf(rejects, last-skip), len(rejects)
	})
}

func lastOf[T any](list []T, n uint64) []T { return list[uint64(len(list))-min(n, uint64(len(list))):] }

func encodeRejects(rejects []Reject) []byte {
	var e encoder
	e.count(len(rejects))
	for _, r := range rejects {
		for _, part := range [][]byte{r.Key, r.Value} {
			if part == nil {
				e.bytes(0)
				continue
			}
			e.bytes(1)
			e.string(string(part))
		}
		e.string(r.Reason)
		e.string(r.Origin)
	}
	return e
}

func decodeRejects(d *decoder) []Reject {
	rejects := make([]Reject, d.count())
	for i := range rejects {
		r := &rejects[i]
		for _, part := range []*[]byte{&r.Key, &r.Value} {
			if d.byte() != 0 {
				*part = []byte(d.string())
			}
		}
		r.Reason, r.Origin = d.string(), d.string()
	}
	return rejects
}
