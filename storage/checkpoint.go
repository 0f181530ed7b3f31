package storage

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"corvid/storage/graph"
)

// Checkpoint is a point in the log at which the index and the learned state were saved.
type Checkpoint struct {
	Through graph.Seq `json:"through"`
	// Chunks counts the index's chunks.
	Chunks int `json:"chunks"`
	// The learned state is split into Parts values under this Generation.
	Generation uint64 `json:"generation"`
	Parts      int    `json:"parts"`
	// Garbage lists keys that this checkpoint made obsolete, which a crash may have left.
	Garbage [][]byte `json:"garbage"`
}

// Parts stay under the value threshold, so that compaction reclaims old ones.
const partSize = 256 << 10

func partKey(generation uint64, part int) []byte {
	return binary.BigEndian.AppendUint32(numbered(keyCheckpointPart, generation), uint32(part))
}

// Checkpoint returns the latest checkpoint and its learned state. Both are empty if there is none.
func (s *Store) Checkpoint() (checkpoint Checkpoint, state []byte, err error) {
	if _, err := s.getJSON([]byte{keyCheckpoint}, &checkpoint); err != nil {
		return checkpoint, nil, err
	}
	for i := range checkpoint.Parts {
		part, found, err := s.get(partKey(checkpoint.Generation, i))
		if err == nil && !found {
			err = damaged("part %d of the checkpoint is missing", i)
		}
		if err != nil {
			return checkpoint, nil, err
		}
		state = append(state, part...)
	}
	return checkpoint, state, s.deleteKeys(checkpoint.Garbage)
}

// SaveCheckpoint moves the checkpoint on to a later record. The bulk is written
// first and takes effect with one small transaction, so a crash leaves either
// the old checkpoint or the new.
func (s *Store) SaveCheckpoint(c *Checkpoint, through graph.Seq, state []byte, fresh []graph.Chunk, retired []graph.ChunkID) error {
	next := Checkpoint{Through: through, Chunks: c.Chunks + len(fresh) - len(retired), Generation: c.Generation + 1, Garbage: chunkKeys(retired)}
	for i := range c.Parts {
		next.Garbage = append(next.Garbage, partKey(c.Generation, i))
	}
	batch := s.db.NewWriteBatch()
	defer batch.Cancel()
	var failures []error
	for _, chunk := range fresh {
		failures = append(failures, set(batch, chunkKey(chunk.ID), encodeChunk(chunk.Edges)))
	}
	for part := range slices.Chunk(state, partSize) {
		failures = append(failures, set(batch, partKey(next.Generation, next.Parts), part))
		next.Parts++
	}
	err := errors.Join(append(failures, batch.Flush())...)
	if err == nil {
		err = s.db.Update(func(txn *badger.Txn) error { return setJSON(txn, []byte{keyCheckpoint}, next) })
	}
	if err != nil {
		return fmt.Errorf("save checkpoint: %w", err)
	}
	*c = next
	return s.deleteKeys(next.Garbage)
}

// DropCheckpoint deletes the index and the learned state, which can both be rebuilt from the log.
func (s *Store) DropCheckpoint() error {
	if err := s.deleteKeys([][]byte{{keyCheckpoint}}); err != nil {
		return err
	}
	return s.db.DropPrefix([]byte{keyChunk}, []byte{keyCheckpointPart})
}
