package storage

import (
	"fmt"
	"iter"

	"corvid/internal/paging"
	"corvid/storage/graph"
)

// Checkpoint says where in the log the learned state and the index were saved.
type Checkpoint struct {
	Through graph.Seq `json:"through"`
	// State is the learned state.
	State blob `json:"state"`
	// Index is at the same record, unless it is being rebuilt.
	Index IndexPoint `json:"index"`
	// Garbage lists keys that this checkpoint made obsolete, which a crash may have left.
	Garbage [][]byte `json:"garbage"`
}

// IndexPoint is a saved state of the index.
type IndexPoint struct {
	Version uint64 `json:"version"`
	// Saved is false while there is no index.
	Saved bool `json:"saved"`
	VerdictHead
}

// Checkpoint returns the latest checkpoint and its learned state. Both are empty if there is none.
func (s *Store) Checkpoint() (checkpoint Checkpoint, state []byte, err error) {
	if _, err := s.getJSON([]byte{keyCheckpoint}, &checkpoint); err != nil {
		return Checkpoint{}, nil, err
	}
	state, err = s.readBlob(keyCheckpointPart, checkpoint.State)
	if err != nil {
		return checkpoint, nil, err
	}
	return checkpoint, state, s.deleteKeys(checkpoint.Garbage)
}

// SaveCheckpoint moves the checkpoint on. With no state the models stay as they were saved, and with no pages the
// index does. The bulk is written first and takes effect with one small transaction, so a crash leaves either
// the old checkpoint or the new. Between two parts of the bulk, each about a millisecond's work, it calls rest.
func (s *Store) SaveCheckpoint(
	c *Checkpoint, at VerdictHead, state []byte, pages iter.Seq[paging.Page], rest func(),
) (err error) {
	s.pages.writing.Lock()
	defer s.pages.writing.Unlock()
	next := Checkpoint{Through: c.Through, State: c.State, Index: c.Index}
	if state != nil {
		next.Through = at.Through
		next.State = c.State.next(state)
		next.Garbage = c.State.keys(keyCheckpointPart)
		err = s.writeBlob(keyCheckpointPart, next.State, state, rest)
	}
	if pages != nil && err == nil {
		next.Index = IndexPoint{Version: c.Index.Version + 1, Saved: true, VerdictHead: at}
		err = s.pages.write(next.Index.Version, pages, rest)
	}
	if err == nil {
		err = s.putJSON([]byte{keyCheckpoint}, next)
	}
	if err != nil {
		return fmt.Errorf("save checkpoint: %w", err)
	}
	*c = next
	if pages != nil {
		s.pages.moveTo(next.Index.Version)
	}
	return s.deleteKeys(next.Garbage)
}

// DropCheckpoint deletes the learned state and the index, which can both be rebuilt from the log.
func (s *Store) DropCheckpoint(c *Checkpoint) error {
	*c = Checkpoint{State: blob{Version: c.State.Version}, Garbage: c.State.keys(keyCheckpointPart)}
	if err := s.DropIndex(c); err != nil {
		return err
	}
	return s.deleteKeys(c.Garbage)
}
