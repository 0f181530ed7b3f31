package core

import (
	"slices"

	"corvid/denoise"
	"corvid/denoise/alerts"
	"corvid/internal/paging"
	"corvid/storage/graph"
	"corvid/walks/predict"
)

// Models is all that a state has learned. Everything else follows from the log and the decisions.
type Models struct {
	Model predict.State
	// ModelFile identifies the file that the link model started from, if it did.
	ModelFile string
	Progress  predict.Progress
	Denoiser  denoise.Learned
	// Roles is nil until events have expired. It and Restored are what a truncated log no longer shows.
	Roles    *graph.SavedRoles
	Restored int

	Deployment Deployment
}

// Manifest is the part of a saved index that is in no page, and from which the pages are found.
type Manifest struct {
	At       Position
	Index    graph.Summary
	Verdicts denoise.Snapshot
	Alerts   alerts.Summary
	// HasDetails is set if the pages hold the types and weights of events, as those of format 2 do not.
	HasDetails bool
}

// SnapshotModels returns a copy of the models, which later turns leave as it is. It may run beside Index and readers.
func (s *State) SnapshotModels() Models {
	model := s.model.State
	model.History = model.History.Saved()
	model.Walks = model.Walks.Saved()
	models := Models{Model: model, ModelFile: s.modelFile, Progress: s.learner.Saved(), Denoiser: s.denoiser.Learned()}
	models.Deployment = s.deployment
	if s.index.Judged().HasExpired() {
		models.Roles = s.index.SaveRoles()
		models.Restored = s.denoiser.Verdicts.Totals.Restored
	}
	return models
}

// SnapshotIndex encodes the pages that have changed since the last snapshot. It may run beside Index and readers.
func (s *State) SnapshotIndex() (*paging.Snapshot, Manifest) {
	pages, summary := s.index.Snapshot()
	return pages, Manifest{
		At:         s.position,
		Index:      summary,
		Verdicts:   s.denoiser.Snapshot(),
		Alerts:     s.monitor.Snapshot(),
		HasDetails: true,
	}
}

// Without returns the models less all that refers to some nodes. The weights stay.
func (m Models) Without(erased func(graph.NodeID) bool) Models {
	m.Denoiser = m.Denoiser.Without(erased)
	// A hash would confirm a guess at an erased event.
	m.Model.Sample = nil
	m.Deployment = m.Deployment.withoutSamples()
	m.Roles = nil
	pending := slices.Clone(m.Progress.PendingEvals)
	m.Progress.PendingEvals = slices.DeleteFunc(pending, func(event predict.EvalEvent) bool {
		return erased(event.Src) || erased(event.Dst)
	})
	return m
}
