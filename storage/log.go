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
	Records graph.Seq `json:"records"`
	Counts
	// Offsets holds the next offset to read, by topic and partition.
	Offsets map[string]map[int]int64 `json:"offsets"`
	// Units holds the unit of epoch times that each source has settled on.
	Units map[string]string `json:"units"`
}

// Counts says what became of the records received. Each is stored, a duplicate, rejected or skipped.
type Counts struct {
	Stored    uint64 `json:"stored" doc:"Events, and the deletes and node records counted below"`
	Duplicate uint64 `json:"duplicate"`
	Rejected  uint64 `json:"rejected"`
	Skipped   uint64 `json:"skipped" doc:"Tombstones and deletes that named nothing, and old events of erased nodes"`
	Deletes   uint64 `json:"deletes"`
	Described uint64 `json:"described" doc:"Records that gave a node a label or features"`
}

// Add adds other counts.
func (c *Counts) Add(other Counts) {
	*c = Counts{
		c.Stored + other.Stored, c.Duplicate + other.Duplicate, c.Rejected + other.Rejected,
		c.Skipped + other.Skipped, c.Deletes + other.Deletes, c.Described + other.Described,
	}
}

// Head returns the end of the log.
func (s *Store) Head() (Head, error) {
	head := Head{Offsets: map[string]map[int]int64{}, Units: map[string]string{}}
	_, err := s.getJSON([]byte{keyHead}, &head)
	return head, err
}

// Entry is what one transaction adds to the log.
type Entry struct {
	Block
	Rejects []Reject
	// IDs gives the event that each id now names, or 0 for one that is free again.
	IDs map[string]graph.Seq
	// Head follows from the rest.
	Head Head
}

// Append writes an entry in one synced transaction.
func (s *Store) Append(e *Entry) error {
	err := s.db.Update(func(txn *badger.Txn) error {
		failures := []error{setJSON(txn, []byte{keyHead}, e.Head)}
		if len(e.Records) > 0 {
			failures = append(failures, set(txn, numbered(keyLog, uint64(e.Head.Records)), e.encode()))
		}
		if len(e.Rejects) > 0 {
			failures = append(failures, set(txn, numbered(keyRejects, e.Head.Rejected), encodeRejects(e.Rejects)))
		}
		for id, event := range e.IDs {
			if event == 0 {
				failures = append(failures, txn.Delete(idKey(id)))
			} else {
				failures = append(failures, set(txn, idKey(id), binary.AppendUvarint(nil, uint64(event))))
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

// EventWithID returns the event that has this id, or 0.
func (s *Store) EventWithID(id string) (graph.Seq, error) {
	value, _, err := s.get(idKey(id))
	event, _ := binary.Uvarint(value)
	return graph.Seq(event), err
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
			e.optional(part != nil, func() { e.string(string(part)) })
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
