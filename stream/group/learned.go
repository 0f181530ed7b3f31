package group

import (
	"context"
	"errors"
	"time"

	"corvid/ingest/kafka"
	"corvid/internal/wait"
	"corvid/stream/engine"
)

// Only a group's leader trains the link model. It publishes what it has learned on the models topic, and the others
// serve that. A new leader goes on from the last model that was published.

const (
	sharingModels = "sharing the model"
	modelKey      = "learned"
	modelIDHeader = "id"
)

// modelSharer is the state of one instance's publishing and fetching of the learned model.
type modelSharer struct {
	*Member
	// next is the offset after the last record that has been dealt with.
	next int64
	// unadopted is the latest record, while it is for a model that is not in service here yet.
	unadopted *engine.LearnedModel
	// shared is the version that was last published or adopted, and when.
	shared   modelVersion
	sharedAt time.Time
	// publishes is set while the instance is the leader, or has learned something that the topic lacks.
	publishes bool
}

type modelVersion struct {
	id     string
	events int
}

func (s *modelSharer) ownVersion() modelVersion {
	model := &s.engine.Progress().Model
	return modelVersion{id: model.ID, events: model.Events}
}

// keepSharingModel returns at once if the model is frozen, since it is then the same everywhere.
func (m *Member) keepSharingModel(ctx context.Context) error {
	const lookEvery = time.Second
	if m.engine.Progress().Model.Frozen {
		return nil
	}
	sharer := modelSharer{Member: m}
	for ; ctx.Err() == nil; wait.Sleep(ctx, lookEvery) {
		if err := m.retry(ctx, sharingModels, func() error { return sharer.share(ctx) }); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *modelSharer) share(ctx context.Context) error {
	err := s.fetch(ctx)
	if errors.Is(err, kafka.ErrNoTopic) {
		// A new topic lacks all that was shared.
		*s = modelSharer{Member: s.Member}
		err = s.config.Cluster.Create(ctx, s.models)
	}
	if err != nil {
		return err
	}
	if err := s.adopt(ctx); err != nil {
		return err
	}
	return s.publish(ctx)
}

// fetch reads the topic's last record, if that is new. Earlier ones are of no use.
func (s *modelSharer) fetch(ctx context.Context) error {
	_, ends, err := s.config.Cluster.Bounds(ctx, s.models.Name)
	if err != nil || ends[0] == s.next || ends[0] == 0 {
		return err
	}
	fetched, err := s.config.Cluster.Fetch(ctx, s.models.Name, 0, ends[0]-1, 0)
	if err != nil {
		return err
	}
	for _, record := range fetched.Records {
		for _, header := range record.Headers {
			if header.Key == modelIDHeader {
				s.unadopted = &engine.LearnedModel{ID: string(header.Value), File: record.Value}
			}
		}
	}
	s.next = fetched.Next
	return nil
}

func (s *modelSharer) adopt(ctx context.Context) error {
	if s.unadopted == nil || s.unadopted.ID != s.ownVersion().id {
		return nil
	}
	// A model that holds nothing but what the group gave it follows the leader, even to an earlier version.
	followsLeader := s.shared == s.ownVersion() && !s.engine.Progress().IsLeader
	adopted, err := s.engine.AdoptModel(ctx, *s.unadopted, followsLeader)
	isBad := errors.Is(err, engine.ErrBadModel)
	if isBad {
		// Another try would fail too, and this instance must go on, in case it becomes the leader.
		s.engine.Config().Log.Error("this instance cannot use its group's model; give all the same model flags",
			"cause", err)
	} else if err != nil {
		return err
	}
	s.unadopted = nil
	switch {
	case adopted:
		s.shared = s.ownVersion()
	case s.engine.Progress().IsLeader:
		// The topic ends in a model that is not the leader's, and the others are following it.
		s.shared = modelVersion{}
	case !isBad:
		// This instance has learned more than the topic holds, as a leader that was killed has.
		s.publishes = true
	}
	return nil
}

// publish writes the leader's model once it has changed. An older model changes more slowly, so it waits longer.
// An instance that has lost the lead writes its own at once, so that the next leader gets all that it learned.
func (s *modelSharer) publish(ctx context.Context) error {
	const shortestGap, longestGap, gapForEachEvent = 2 * time.Second, time.Minute, 100 * time.Microsecond
	version := s.ownVersion()
	gap := min(longestGap, shortestGap+gapForEachEvent*time.Duration(version.events))
	isLeader := s.engine.Progress().IsLeader
	s.publishes = isLeader || s.publishes && version != s.shared
	if !s.publishes || version == s.shared || isLeader && time.Since(s.sharedAt) < gap {
		return nil
	}
	learned, err := s.engine.LearnedModel(ctx)
	if err != nil {
		return err
	}
	offsets, err := s.config.Cluster.WriteFirst(ctx, s.models.Name, []kafka.Message{{
		Key:     []byte(modelKey),
		Value:   learned.File,
		Headers: []kafka.Header{{Key: modelIDHeader, Value: []byte(learned.ID)}},
	}})
	if err != nil {
		return err
	}
	s.next = offsets[0] + 1
	s.unadopted = nil
	s.shared = version
	s.sharedAt = time.Now()
	return nil
}
