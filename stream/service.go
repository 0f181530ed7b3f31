package stream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"corvid/ingest"
	"corvid/ingest/kafka"
)

// Wiring connects a service to the world.
type Wiring struct {
	// Cluster is nil for a service that takes events over HTTP only.
	Cluster *kafka.Cluster
	Topic   string
	// Prefix starts the names of the output topics.
	Prefix string
	Times  ingest.TimeFormat
	// QuietAfter is how long a pause settles the held events. 0 derives it from the stream's pace.
	QuietAfter time.Duration
}

// Service runs an engine on a live stream.
type Service struct {
	*Engine
	wiring    Wiring
	source    *kafka.Source
	publisher *publisher
}

// NewService prepares a service. It makes no connection yet.
func NewService(e *Engine, wiring Wiring) (*Service, error) {
	s := &Service{Engine: e, wiring: wiring}
	if wiring.Cluster == nil {
		return s, nil
	}
	var err error
	if s.publisher, err = newPublisher(e, wiring.Cluster, wiring.Prefix); err != nil {
		return nil, err
	}
	if s.publisher.writes(wiring.Topic) {
		return nil, fmt.Errorf("topic %q is one that Corvid writes; give another --topic or --out-prefix", wiring.Topic)
	}
	s.source = kafka.NewSource(wiring.Cluster, wiring.Topic, s.Parser(wiring.Topic))
	return s, nil
}

// Parser returns a parser for a topic's events or, if that is empty, for a request's.
func (s *Service) Parser(topic string) ingest.Parser {
	parser := ingest.Parser{TimeFormat: s.wiring.Times, RejectFuture: true}
	if !parser.UnitIsSet {
		parser.Unit = ingest.Unit(s.position().head.Units[topic])
	}
	return parser
}

// TimeFormat says how to read the time in a question: as the stream's own times are read.
func (s *Service) TimeFormat() ingest.TimeFormat {
	if format := s.Parser(s.wiring.Topic).TimeFormat; format.Unit != "" {
		return format
	}
	return s.Parser("").TimeFormat
}

// Run reads, judges and publishes until ctx ends or the store fails. It waits out any trouble with Kafka.
func (s *Service) Run(ctx context.Context) error {
	stages, running := errgroup.WithContext(ctx)
	stages.Go(func() error { return s.follow(running) })
	stages.Go(func() error { return s.watch(running) })
	if s.source != nil {
		stages.Go(func() error {
			return s.source.Run(running, s.position().head.Offsets[s.wiring.Topic], func(batch ingest.Batch) error {
				_, err := s.Append(batch)
				return err
			})
		})
		stages.Go(func() error { return s.mirror(running) })
		s.publisher.start(running, stages)
	}
	if err := stages.Wait(); ctx.Err() == nil || !errors.Is(err, ctx.Err()) {
		return err
	}
	return nil
}

func (s *Service) follow(ctx context.Context) error {
	for {
		at, err := s.await(ctx, func(at position) bool { return at.head.Records > at.stored.Through })
		if err == nil {
			err = s.Judge(ctx, at.head.Records)
		}
		if err != nil {
			return err
		}
	}
}

// watch logs each new problem, and settles the held events when the stream goes quiet.
func (s *Service) watch(ctx context.Context) error {
	lull := newLull(s.wiring.QuietAfter, time.Now())
	var logged []string
	for ; ctx.Err() == nil; kafka.Pause(ctx, 100*time.Millisecond) {
		problems, at := s.problems(), s.position()
		s.logChange(logged, problems)
		logged = problems
		quiet := lull.isQuiet(time.Now(), at.head.Stored)
		if quiet && at.head.Records == at.stored.Through && s.inputIsDrained() && s.holdsEvents() {
			if err := s.Quiet(); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (s *Service) logChange(before, now []string) {
	for _, problem := range now {
		if !slices.Contains(before, problem) {
			s.config.Log.Warn("waiting for Kafka", "cause", problem)
		}
	}
	if len(before) > 0 && len(now) == 0 {
		s.config.Log.Info("Kafka is working again")
	}
}

func (s *Service) inputIsDrained() bool {
	if s.source == nil {
		return true
	}
	state := s.source.State()
	return state.Ready && state.Lag == 0 && state.Err == nil
}

func (e *Engine) holdsEvents() bool {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.denoiser.Ledger.Totals.Held > 0
}

// mirror shows the stored offsets to Kafka's lag tools. Nothing depends on it, so failures are only retried.
func (s *Service) mirror(ctx context.Context) error {
	var shown map[int]int64
	for ; ctx.Err() == nil; kafka.Pause(ctx, time.Second) {
		offsets := s.position().head.Offsets[s.wiring.Topic]
		if !maps.Equal(offsets, shown) && s.wiring.Cluster.MirrorOffsets(ctx, s.wiring.Prefix, s.wiring.Topic, offsets) == nil {
			shown = offsets
		}
	}
	return ctx.Err()
}

func (s *Service) problems() []string {
	if s.source == nil {
		return nil
	}
	problems := s.publisher.problems()
	if err := s.source.State().Err; err != nil {
		problems = append(problems, err.Error())
	}
	slices.Sort(problems)
	return slices.Compact(problems)
}

// Status returns how the service is doing. Lags are read in the order in which
// records flow, so none that is on its way between two stages goes uncounted.
func (s *Service) Status() Status {
	if s.source == nil {
		return s.Engine.Status()
	}
	input := s.source.State()
	status := s.Engine.Status()
	status.Lag.Input, status.Lag.Publish = input.Lag, s.publisher.lag()
	status.Kafka = &KafkaStatus{Topic: s.wiring.Topic, Ready: input.Ready, Problems: s.problems()}
	return status
}
