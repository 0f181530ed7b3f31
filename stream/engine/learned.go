package engine

import (
	"context"
	"fmt"

	"corvid/stream/core"
	"corvid/stream/internal/stored"
	"corvid/walks/predict"
)

// LearnedModel is the link model in service, as far as it has learned, in the form in which a group shares it.
type LearnedModel struct {
	ID   string
	File []byte
}

// LearnedModel returns the link model as it is now.
func (e *Engine) LearnedModel(ctx context.Context) (learned LearnedModel, err error) {
	var state predict.State
	err = e.Read(ctx, func(view core.View) error {
		learned.ID = view.ModelID()
		state = view.Model().State
		state.History = state.History.Saved()
		state.Walks = state.Walks.Saved()
		return nil
	})
	if err != nil {
		return LearnedModel{}, err
	}
	// On a topic, the hash of an event would outlast an erasure.
	state.Sample = nil
	learned.File = stored.EncodeModelFile(state)
	return learned, nil
}

// AdoptModel takes over what another instance has learned, if that is for the model in service and, without
// evenIfEarlier, from no fewer events. It writes nothing to the log, since no verdict depends on the link model.
func (e *Engine) AdoptModel(ctx context.Context, learned LearnedModel, evenIfEarlier bool) (adopted bool, err error) {
	saved, err := e.config.Model.decode(learned.File)
	var model *predict.Model
	if err == nil {
		model, err = predict.RestoreModel(saved, e.config.Seed)
	}
	if err != nil {
		return false, fmt.Errorf("%w: %w", ErrBadModel, err)
	}
	if err := e.judge.acquire(ctx); err != nil {
		return false, err
	}
	defer e.judge.release()
	own := &e.Progress().Model
	if e.Err() != nil || learned.ID != own.ID || saved.Events < own.Events && !evenIfEarlier {
		return false, e.Err()
	}
	state := e.current.state
	e.stateMu.Lock()
	defer e.stateMu.Unlock()
	state.AdoptModel(model)
	for !state.FollowAlpha() {
		// Unlocking admits the queries that are waiting.
		e.stateMu.Unlock()
		e.stateMu.Lock()
	}
	e.announce(e.noteState)
	return true, e.checkPages()
}
