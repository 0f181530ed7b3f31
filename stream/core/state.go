// Package core is Corvid's state machine: the time index, the link model and the denoiser, moved on one record of
// the log at a time. The same records and seed give the same state.
//
// It owns no lock, reads no clock, and knows nothing of Kafka or Badger. Its caller supplies the records, keeps the
// decisions, and orders the calls:
//
//   - [State.Index] shows stored records to queries, ahead of their turns.
//   - [State.Prepare] does the slow part of the next record's turn. It may run beside Index and beside any number
//     of readers of a [View].
//   - [State.Step] does the rest. Nothing else may run beside it, nor beside Index.
//
// One goroutine at a time may call Prepare, Step and the methods that take snapshots.
package core

import (
	"errors"
	"iter"
	"sync"

	"corvid/denoise"
	"corvid/denoise/alerts"
	"corvid/internal/paging"
	"corvid/storage/graph"
	"corvid/walks/predict"
)

// Config holds the settings that are fixed for the life of a state.
type Config struct {
	Seed       uint64
	Undirected bool
	Denoise    denoise.Config
	// Offline is for a replay of a file. Views then show only the judged records, so Index need not be called,
	// and a frozen model is not evaluated, since nobody watches its live figures.
	Offline bool
	// AlphaOnly is for a caller that only samples walks. The link model then learns nothing but their time bias.
	AlphaOnly bool
	// DecodeModel reads the model file that a record brings.
	DecodeModel func(file []byte) (predict.State, error)
}

// Archive gives a state what it does not keep in memory.
type Archive interface {
	paging.Backend
	// Records yields the log's records from one to another, both included.
	Records(first, last graph.Seq) iter.Seq2[*graph.Record, error]
}

// Position is how far judging has come.
type Position struct {
	// Through is the last record whose turn is complete.
	Through graph.Seq
	// Decisions counts the decisions that have been made, those of a turn that is under way included.
	Decisions uint64
}

// Origin is what a state starts from.
type Origin struct {
	// Manifest is that of a saved index. Without one the index is empty, and is filled by replaying the log.
	Manifest *Manifest
	// TruncatedEvents and TruncatedDecisions count those that retention has taken off the start of the log.
	TruncatedEvents    int
	TruncatedDecisions uint64
}

// State is one graph with its models.
type State struct {
	config    Config
	archive   Archive
	position  Position
	startedAt Position

	index    *graph.Index
	denoiser *denoise.Denoiser
	monitor  *alerts.Monitor
	model    *predict.Model
	learner  *predict.Learner
	// modelFile identifies the file that the link model started from, if it did.
	modelFile string
	frozen    bool

	// scorers holds those of queries.
	scorers    *sync.Pool
	deployment Deployment
	// candidate scores the model that is on trial, if one is.
	candidate *predict.Scorer

	// edges is the buffer in which Index hands events to the index.
	edges       []graph.Edge
	hiddenAttrs map[string]bool
	nodes       nodeData
	// failure is the latest panic of a model in the turn that is under way.
	failure *ModelFailure
}

// New returns a state with no names and no link model. AddNodes, and SetModel or Restore, must follow.
func New(config Config, archive Archive, origin Origin) *State {
	config.Denoise.Seed = config.Seed
	s := &State{config: config, archive: archive, position: Position{Decisions: origin.TruncatedDecisions}}
	s.hiddenAttrs = map[string]bool{}
	s.nodes.features = map[string][]graph.Feature{}
	var summary *graph.Summary
	var watched alerts.Summary
	if origin.Manifest != nil {
		summary = &origin.Manifest.Index
		watched = origin.Manifest.Alerts
		s.position = origin.Manifest.At
	}
	s.startedAt = s.position
	options := graph.Options{Undirected: config.Undirected, Shadow: config.Denoise.Shadow}
	s.index = graph.NewIndex(archive, summary, options)
	s.denoiser = denoise.New(config.Denoise, s.index, s.guard)
	s.monitor = alerts.New(s.index, watched)
	if origin.Manifest == nil {
		s.index.SetEvents(origin.TruncatedEvents)
	}
	s.denoiser.Verdicts.Totals.Expired = origin.TruncatedEvents
	return s
}

// SetModel puts a link model in service, with a learner that starts afresh. File identifies its file, if any.
func (s *State) SetModel(saved predict.State, file string) error {
	model, err := predict.RestoreModel(saved, s.config.Seed)
	if err != nil {
		return err
	}
	s.putInService(model, "")
	s.modelFile = file
	s.index.SetAlpha(model.Alpha())
	return nil
}

func (s *State) useModel(model *predict.Model) {
	s.model = model
	s.learner = predict.NewLearner(model)
	s.setLearning()
	s.learner.SkipEval = s.config.Offline
	s.learner.AlphaOnly = s.config.AlphaOnly
	s.scorers = &sync.Pool{New: func() any { return predict.NewScorer(model) }}
}

// Restore takes over the models of a checkpoint.
func (s *State) Restore(saved Models) error {
	if err := errors.Join(s.SetModel(saved.Model, saved.ModelFile), s.denoiser.Restore(saved.Denoiser)); err != nil {
		return err
	}
	s.learner.Resume(saved.Progress)
	s.setLearning()
	return s.restoreDeployment(saved.Deployment)
}

// RestoreVerdicts takes over the verdict state in the manifest that the state started from.
func (s *State) RestoreVerdicts(manifest *Manifest) {
	s.denoiser.Reopen(manifest.Verdicts)
}

// RestoreDetails takes in the type and the weight of an event that a manifest of format 2 covers.
func (s *State) RestoreDetails(event *graph.Record) { s.denoiser.Verdicts.AddDetails(event) }

// ReachModels is called when a replay has come to the record at which the restored models were saved.
func (s *State) ReachModels(saved *Models) {
	if saved.Roles != nil && s.position != s.startedAt {
		s.index.RestoreRoles(saved.Roles)
		s.denoiser.Verdicts.Totals.Restored = saved.Restored
	}
	if events := saved.Denoiser.Events; events > 0 {
		s.index.SetEvents(events)
	}
	s.denoiser.Upgrade()
}

// SetFrozen stops or resumes the link model's learning.
func (s *State) SetFrozen(frozen bool) {
	s.frozen = frozen
	s.setLearning()
}

// setLearning lets the link model learn unless it is frozen, or another instance of a group learns for this one.
func (s *State) setLearning() {
	s.learner.Frozen = s.frozen || !s.denoiser.Membership().Assignment.IsLeader()
}

// FineTune goes over the judged events once more, to settle a link model that is about to be saved.
func (s *State) FineTune(progress func(done, rounds int) error) error {
	return s.learner.FineTune(s.index.Judged(), progress)
}

// HideNode takes a node that is being erased out of every view. Its events are judged as before.
func (s *State) HideNode(v graph.NodeID) {
	s.index.Hide(v)
	s.nodes.unmet.Remove(uint32(v))
}

// HideAttrs does the same for the label and the features of a name.
func (s *State) HideAttrs(name string) { s.hiddenAttrs[name] = true }

// Index shows stored records to queries. Their nodes must have been added.
func (s *State) Index(records []graph.Record) {
	if s.config.Offline {
		return
	}
	for i := range records {
		s.queueRecord(&records[i])
	}
	s.flushEdges()
}

// IndexStored is Index for a stretch of the archive. The longer that is, the better it is spread over the cores.
func (s *State) IndexStored(first, last graph.Seq) error {
	if s.config.Offline {
		return nil
	}
	defer s.flushEdges()
	for r, err := range s.archive.Records(first, last) {
		if err != nil {
			return err
		}
		s.queueRecord(r)
	}
	return nil
}

// queueRecord leaves an event to the next call of flushEdges.
func (s *State) queueRecord(r *graph.Record) {
	if r.Kind == graph.EventRecord {
		s.edges = append(s.edges, r.Edge())
		s.nodes.noteMet(r.Pair)
		return
	}
	s.flushEdges()
	s.indexLive(r)
}

func (s *State) flushEdges() {
	s.index.Add(s.edges...)
	s.edges = s.edges[:0]
}

// indexLive tells the live view of a record that is not an event.
func (s *State) indexLive(r *graph.Record) {
	switch r.Kind {
	case graph.DeletionRecord:
		advanceClock(s.index.Live(), r)
	case graph.AttrsRecord, graph.BlockRecord, graph.UnblockRecord:
		s.indexNodeRecord(r)
	}
}

// Position returns how far judging has come.
func (s *State) Position() Position { return s.position }

// Pages returns the cache of the index's pages, which has a lock of its own.
func (s *State) Pages() *paging.Cache { return s.index.Pages }

// Err returns the first failure to read a page. After one, the state must be thrown away.
func (s *State) Err() error { return s.index.Err() }
