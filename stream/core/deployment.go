package core

import (
	"cmp"

	"corvid/internal/bounded"
	"corvid/storage/graph"
	"corvid/walks/predict"
)

const (
	// LearnedModel is the id of a link model that started from no file.
	LearnedModel = "learned"
	// modelIDLength is how many digits of its file's hash name a model.
	modelIDLength = 12
)

// ModelID returns the id of a model that starts from the file with some hash.
func ModelID(fileHash string) string { return fileHash[:min(len(fileHash), modelIDLength)] }

// NamedModel is a link model that does not change, with its id.
type NamedModel struct {
	ID    string
	State predict.State
}

// Deployment is what users have done with link models.
type Deployment struct {
	// ID is that of the model in service if a record put it there, and otherwise empty.
	ID string
	// Previous is the model that was last replaced, as it was then. Candidate is one that is on trial. Each may be nil.
	Previous, Candidate *NamedModel
	Trial               Trial
}

// Trial compares the candidate with the model in service.
type Trial struct {
	// Events counts those since the candidate came.
	Events int
	// Candidate and Serving hold the two models' latest results, on the same events.
	Candidate, Serving []predict.EvalResult
}

// withoutSamples returns the deployment less the hashes of the events that its models learned from.
func (d Deployment) withoutSamples() Deployment {
	for _, model := range []**NamedModel{&d.Previous, &d.Candidate} {
		if *model != nil {
			*model = new(**model)
			(*model).State.Sample = nil
		}
	}
	return d
}

// ModelID returns the id of the link model in service. It stays the same while the model learns.
func (v View) ModelID() string {
	return cmp.Or(v.state.deployment.ID, ModelID(v.state.modelFile), LearnedModel)
}

// putInService replaces the link model, and starts its learner afresh. The caller moves the index to its time bias.
func (s *State) putInService(model *predict.Model, id string) {
	if s.model != nil {
		s.deployment.Previous = &NamedModel{ID: s.View().ModelID(), State: s.model.State}
	}
	s.deployment.ID = id
	s.deployment.Trial = Trial{}
	s.useModel(model)
}

// AdoptModel replaces the link model with another instance's version of it. The live figures go on. It may run
// between two turns, beside nothing else, and FollowAlpha must be called until it is done.
func (s *State) AdoptModel(model *predict.Model) {
	progress := s.learner.Progress
	model.Sample = s.model.Sample
	s.useModel(model)
	s.learner.Resume(progress)
}

// FollowAlpha does a bounded part of moving the index to the model's time bias, and reports whether that is done.
func (s *State) FollowAlpha() (done bool) { return s.index.MoveAlpha(s.model.Alpha()) }

func (s *State) restoreDeployment(saved Deployment) error {
	s.deployment = saved
	s.candidate = nil
	if saved.Candidate == nil {
		return nil
	}
	model, err := predict.RestoreModel(saved.Candidate.State, s.config.Seed)
	if err == nil {
		s.candidate = predict.NewScorer(model)
	}
	return err
}

// loadModel reads the model that a record brings, if it brings one. One that cannot be read changes nothing.
func (s *State) loadModel(turn *Turn) {
	file := turn.record.Model.File
	if len(file) == 0 {
		return
	}
	saved, err := s.config.DecodeModel(file)
	if err == nil {
		turn.model, err = predict.RestoreModel(saved, s.config.Seed)
	}
	if err != nil {
		s.failure = &ModelFailure{Record: turn.record.Seq, Cause: err}
	}
}

// changeModel is the turn of a record about models.
func (s *State) changeModel(turn *Turn) {
	change := turn.record.Model
	switch {
	case !turn.learns:
		// The restored models have seen this record.
	case change.IsCandidate && turn.model != nil:
		s.deployment.Candidate = &NamedModel{ID: change.ID, State: turn.model.State}
		s.deployment.Trial = Trial{}
		s.candidate = predict.NewScorer(turn.model)
	case change.IsCandidate:
		s.deployment.Candidate = nil
		s.deployment.Trial = Trial{}
		s.candidate = nil
	case turn.model != nil:
		s.putInService(turn.model, change.ID)
	}
}

// trialResults is how many of the latest results a trial keeps.
const trialResults = 1000

// isTrialDue reports whether the next event is one on which the two models are compared. Until the results are
// full that is one in a few, and then few enough to cost the stream little.
func (s *State) isTrialDue() bool {
	const firstInterval, laterInterval = 4, 256
	if s.candidate == nil {
		return false
	}
	events := s.deployment.Trial.Events
	return events%laterInterval == 0 || events < firstInterval*trialResults && events%firstInterval == 0
}

// tryModels has both models rank an event that neither has seen.
func (s *State) tryModels(turn *Turn) {
	r := turn.record
	var results [2]predict.EvalResult
	for i, scorer := range [...]*predict.Scorer{s.candidate, predict.NewScorer(s.model)} {
		scorer.Use(s.index.Judged())
		results[i] = scorer.Evaluate(r.Pair, r.Time, graph.Mix(s.config.Seed, uint64(r.Seq)))
	}
	turn.trial = &results
}

// recordTrial counts an event, and keeps any results on it.
func (s *State) recordTrial(turn *Turn) {
	if s.candidate == nil {
		return
	}
	trial := &s.deployment.Trial
	trial.Events++
	if turn.trial != nil {
		trial.Candidate = bounded.Append(trial.Candidate, trialResults, turn.trial[0])
		trial.Serving = bounded.Append(trial.Serving, trialResults, turn.trial[1])
	}
}
