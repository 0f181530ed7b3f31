package stream

import (
	"cmp"
	"context"
	"errors"
	"time"

	"corvid/ingest"
	"corvid/storage/graph"
)

// CheckIntake says why events cannot be taken at present, if they cannot: ErrLowDisk, ErrLowMemory or ErrOverloaded.
func (s *Service) CheckIntake() error {
	limits := s.limits()
	if err := cmp.Or(s.config.checkRoom(s.config.MinFree), limits.checkFull(s.config.Memory)); err != nil {
		return err
	}
	// A change of owners waits its turn in the log, so a group keeps that wait short.
	if limits.backlogged || s.group != nil && limits.waiting >= 32_768 {
		return ErrOverloaded
	}
	return nil
}

// take stores a batch from Kafka. While it waits no more is fetched, which is the back-pressure.
func (s *Service) take(ctx context.Context, batch ingest.Batch) error {
	const longInput = 100_000
	for s.CheckIntake() != nil || s.group.isAhead() {
		patience, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
		judged := s.position().stored
		_, err := s.await(patience, func(at position) bool { return at.stored != judged })
		if cancel(); err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
	if s.group != nil {
		return s.group.store(batch)
	}
	if s.input().Lag > longInput {
		s.rushed.Store(true)
	}
	_, err := s.Append(batch)
	return err
}

// Submit stores a request's items, and returns once they are durable and visible and any deletes have taken effect.
func (s *Service) Submit(ctx context.Context, items []ingest.Item, unit ingest.Unit) (receipt Receipt, err error) {
	if err := s.CheckIntake(); err != nil {
		return receipt, err
	}
	if batch := (ingest.Batch{Items: items, Units: map[string]ingest.Unit{"": unit}}); s.group != nil {
		receipt, err = s.group.submit(ctx, batch)
	} else {
		receipt, err = s.Append(batch)
	}
	if err != nil {
		return receipt, err
	}
	return receipt, s.AwaitTurn(ctx, receipt.Deletion)
}

// Feedback takes a user's verdict on a pair's events at one time or, if that is Never,
// on all that it has and will have. It returns once the verdict has taken effect.
func (s *Service) Feedback(ctx context.Context, pair Pair, at graph.Time, verdict graph.Verdict) error {
	if err := s.config.checkRoom(s.config.MinFree); err != nil {
		return err
	}
	if s.group != nil {
		return s.group.sendFeedback(ctx, pair, at, verdict)
	}
	record, err := s.Overrule(pair, at, verdict)
	if err != nil {
		return err
	}
	return s.AwaitTurn(ctx, record)
}
