package stream

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"time"

	"corvid/denoise"
	"corvid/storage"
	"corvid/storage/graph"
	"corvid/walks/predict"
)

// learned is the state that a checkpoint saves beside the index.
type learned struct {
	Model     predict.State
	ModelFile string
	Progress  predict.Progress
	Denoiser  denoise.Learned
}

func (e *Engine) learned() learned {
	return learned{e.model.State, e.modelFile, e.learner.Progress, e.denoiser.Learned()}
}

// Checkpoint saves the index and the models, so that a restart need not learn them again.
// Only judging changes either, so queries and appends go on meanwhile.
func (e *Engine) Checkpoint() error {
	start := time.Now()
	if err := e.storeVerdicts(); err != nil {
		return err
	}
	err := withGob(e.learned(), func(state []byte) error {
		return e.index.Save(func(fresh []graph.Chunk, retired []graph.ChunkID) error {
			return e.store.SaveCheckpoint(&e.checkpoint, e.applied.Through, state, fresh, retired)
		})
	})
	if err != nil {
		return e.fail(err)
	}
	e.busy, e.saveCost = 0, time.Since(start)
	return nil
}

// readCheckpoint returns nil if the directory has none.
func (e *Engine) readCheckpoint() (*learned, error) {
	checkpoint, state, err := e.store.Checkpoint()
	if err != nil || len(state) == 0 {
		return nil, err
	}
	var saved learned
	if err := gob.NewDecoder(bytes.NewReader(state)).Decode(&saved); err != nil {
		return nil, fmt.Errorf("%w: read the checkpoint: %w", storage.ErrDamaged, err)
	}
	e.checkpoint = checkpoint
	return &saved, nil
}

func withGob(value any, use func([]byte) error) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		return err
	}
	return use(data.Bytes())
}
