package engine

import (
	"corvid/storage"
	"corvid/stream/core"
)

// Models returns a copy of all that has been learned. Nothing may be judging.
func (e *Engine) Models() core.Models { return e.current.state.SnapshotModels() }

// SpoilCheckpoint replaces the stored models by bytes that cannot be decoded.
func (e *Engine) SpoilCheckpoint() error {
	g := e.current
	at := storage.VerdictHead(g.state.Position())
	return g.store.SaveCheckpoint(&g.checkpoint, at, []byte("not a checkpoint"), nil, func() {})
}
