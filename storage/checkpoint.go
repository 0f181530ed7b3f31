package storage

import (
	"errors"
	"fmt"

	"corvid/storage/graph"
)

// Checkpoint is a point in the log at which the index and the learned state were saved.
type Checkpoint struct {
	Through graph.Seq `json:"through"`
	// Chunks counts the index's chunks.
	Chunks int `json:"chunks"`
	// State is the learned state.
	State blob `json:"state"`
	// Garbage lists keys that this checkpoint made obsolete, which a crash may have left.
	Garbage [][]byte `json:"garbage"`
}

// Checkpoint returns the latest checkpoint and its learned state. Both are empty if there is none.
func (s *Store) Checkpoint() (checkpoint Checkpoint, state []byte, err error) {
	if _, err := s.getJSON([]byte{keyCheckpoint}, &checkpoint); err != nil {
		return checkpoint, nil, err
	}
	if state, err = s.readBlob(keyCheckpointPart, checkpoint.State); err != nil {
		return checkpoint, nil, err
	}
	return checkpoint, state, s.deleteKeys(checkpoint.Garbage)
}

// SaveCheckpoint moves the checkpoint on to a later record. The bulk is written
// first and takes effect with one small transaction, so a crash leaves either
// the old checkpoint or the new.
func (s *Store) SaveCheckpoint(c *Checkpoint, through graph.Seq, state []byte, fresh []graph.Chunk, retired []graph.ChunkID) error {
	next := Checkpoint{Through: through, Chunks: c.Chunks + len(fresh) - len(retired), Garbage: append(chunkKeys(retired), c.State.keys(keyCheckpointPart)...)}
	batch := s.db.NewWriteBatch()
	defer batch.Cancel()
	var failures []error
	for _, chunk := range fresh {
		failures = append(failures, set(batch, chunkKey(chunk.ID), encodeChunk(chunk.Edges)))
	}
	next.State = c.State.next(state)
	err := errors.Join(append(failures, next.State.write(batch, keyCheckpointPart, state), batch.Flush())...)
	if err == nil {
		err = s.putJSON([]byte{keyCheckpoint}, next)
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
