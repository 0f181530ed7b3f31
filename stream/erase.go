package stream

import (
	"errors"
	"slices"

	"corvid/ingest"
	"corvid/internal/nn"
	"corvid/storage"
	"corvid/storage/graph"
)

// farewell is what one compacted topic must still be told of erased nodes. It
// is the only place that keeps their names, and only until it has been sent.
type farewell struct {
	Nodes []string    `json:"nodes,omitempty"`
	Pairs [][2]string `json:"pairs,omitempty"`
}

// compactedNote lists the compacted topics that have been written to.
const compactedNote = "compacted topics"

func farewellNote(topic string) string { return "farewell " + topic }

// Erase removes nodes for good: their events, verdicts, labels and features,
// from memory and from every file. Their events up to now will be skipped if they come again.
//
// It copies the whole directory and reloads it. Appends wait throughout, and
// queries during the reload. Nothing may be judging, surveying or publishing.
func (e *Engine) Erase(names []string) error {
	e.appending.Lock()
	defer e.appending.Unlock()
	if err := errors.Join(e.Err(), e.storeVerdicts()); err != nil {
		return err
	}
	x := &storage.Erasure{Names: names, Nodes: map[graph.NodeID]bool{}, Digests: map[storage.Digest]graph.Time{}}
	last := farewell{Nodes: names}
	for _, name := range names {
		x.Digests[e.store.Digest(name)] = max(ingest.Now(), e.index.Live().Clock())
		if id := e.index.Names.ID(name); id != graph.NoNode {
			x.Nodes[id] = true
			for _, p := range e.denoiser.Ledger.PairsOf(id) {
				last.Pairs = append(last.Pairs, [2]string{e.index.Names.Name(p.Src), e.index.Names.Name(p.Dst)})
			}
		}
	}
	state := e.learned()
	state.Denoiser = state.Denoiser.Without(func(v graph.NodeID) bool { return x.Nodes[v] })
	err := e.store.Rewrite(x, func(next *storage.Store) error {
		// With no chunks, the whole index is recalled from the log.
		return errors.Join(
			withGob(state, func(data []byte) error {
				return next.SaveCheckpoint(&storage.Checkpoint{}, e.applied.Through, data, nil, nil)
			}),
			withGob(e.survey.without(names), func(data []byte) error { _, err := next.SaveSurvey(data); return err }),
			leaveFarewells(next, last),
		)
	})
	if err != nil {
		return e.fail(err)
	}
	return e.reload()
}

func leaveFarewells(store *storage.Store, last farewell) error {
	var topics []string
	err := store.Note(compactedNote, &topics)
	for _, topic := range topics {
		var owed farewell
		err = errors.Join(err, store.Note(farewellNote(topic), &owed))
		err = errors.Join(err, store.SetNote(farewellNote(topic), farewell{append(owed.Nodes, last.Nodes...), append(owed.Pairs, last.Pairs...)}))
	}
	return err
}

func (e *Engine) reload() error {
	defer e.changed.ring()
	e.mu.Lock()
	defer e.mu.Unlock()
	// A fresh engine does the work, since recovery takes the lock that is held here.
	next := &Engine{config: e.config, store: e.store}
	if e.failure = e.store.Switch(); e.failure == nil {
		e.failure = next.recover(nil)
	}
	if e.failure != nil {
		return e.failure
	}
	e.index, e.model, e.learner, e.denoiser, e.scorers, e.judging = next.index, next.model, next.learner, next.denoiser, next.scorers, next.judging
	e.erased, e.survey = next.erased, next.survey
	return nil
}

// without returns the survey less some nodes.
func (s *survey) without(names []string) *survey {
	rest := &survey{Quality: s.Quality, Classes: s.Classes, Took: s.Took, Vectors: nn.Matrix{Cols: s.Vectors.Cols}, Beliefs: nn.Matrix{Cols: s.Beliefs.Cols}}
	for row, name := range s.Names {
		if slices.Contains(names, name) {
			continue
		}
		rest.Names, rest.Communities = append(rest.Names, name), append(rest.Communities, s.Communities[row])
		if copy(rest.Vectors.AddRow(), s.Vectors.Row(row)); s.Beliefs.Rows > 0 {
			copy(rest.Beliefs.AddRow(), s.Beliefs.Row(row))
		}
	}
	return rest
}
