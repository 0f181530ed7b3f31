package stream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"corvid/ingest"
	"corvid/ingest/kafka"
	"corvid/ingest/registry"
)

// Wiring connects a service to the world.
type Wiring struct {
	// Cluster is nil for a service that takes events over HTTP only.
	Cluster  *kafka.Cluster
	Topics   []string
	Registry *registry.Registry
	SkipGaps bool
	// Prefix starts the names of the output topics.
	Prefix  string
	Times   ingest.TimeFormat
	Mapping ingest.Mapping
	// QuietAfter is how long a pause settles the held events. 0 derives it from the stream's pace.
	QuietAfter time.Duration
	// SurveyShare is the share of the time that surveys may take. 0 turns them off.
	SurveyShare float64
	// MinFree is the disk space, in bytes, below which no input is taken.
	MinFree uint64
}

// Service runs an engine on a live stream.
type Service struct {
	*Engine
	wiring    Wiring
	source    atomic.Pointer[kafka.Source]
	publisher *publisher
	erasures  chan erasure
	// copying keeps an erasure from replacing the database under a backup.
	copying sync.RWMutex
	// rejecting is set while nearly all that comes in is rejected.
	rejecting atomic.Bool
}

type erasure struct {
	nodes []string
	done  chan error
}

// NewService prepares a service. It makes no connection yet.
func NewService(e *Engine, wiring Wiring) (*Service, error) {
	s := &Service{Engine: e, wiring: wiring, erasures: make(chan erasure)}
	if wiring.Cluster == nil {
		return s, nil
	}
	var err error
	if s.publisher, err = newPublisher(e, wiring.Cluster, wiring.Prefix); err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(wiring.Topics, s.publisher.writes); at >= 0 {
		return nil, fmt.Errorf("topic %q is one that Corvid writes; give another --topic or --out-prefix", wiring.Topics[at])
	}
	s.newSource()
	return s, nil
}

func (s *Service) newSource() *kafka.Source {
	source := kafka.NewSource(s.wiring.Cluster, slices.Compact(slices.Sorted(slices.Values(s.wiring.Topics))), s.Parser)
	source.Registry, source.SkipGaps = s.wiring.Registry, s.wiring.SkipGaps
	s.source.Store(source)
	return source
}

// Parser returns a parser for a topic's events or, if that is empty, for a request's.
func (s *Service) Parser(topic string) ingest.Parser {
	parser := ingest.Parser{TimeFormat: s.wiring.Times, RejectFuture: true}
	// Where there are topics the mapping describes them, and requests keep to the documented form.
	if topic != "" || s.wiring.Cluster == nil {
		parser.Mapping = s.wiring.Mapping
	}
	if !parser.UnitIsSet {
		parser.Unit = ingest.Unit(s.position().head.Units[topic])
	}
	return parser
}

// TimeFormat says how to read the time in a question: as the stream's own times are read.
func (s *Service) TimeFormat() ingest.TimeFormat {
	for _, topic := range s.wiring.Topics {
		if format := s.Parser(topic).TimeFormat; format.Unit != "" {
			return format
		}
	}
	return s.Parser("").TimeFormat
}

// Run reads, judges and publishes until ctx ends or the store fails. It waits out any trouble with Kafka.
func (s *Service) Run(ctx context.Context) error {
	for {
		erasures, err := s.runStages(ctx)
		if len(erasures) > 0 && err == nil {
			err = s.eraseAll(erasures)
		}
		for _, x := range erasures {
			x.done <- err
		}
		if err != nil || ctx.Err() != nil {
			return err
		}
	}
}

// runStages returns when ctx ends, a stage fails, or erasures are waiting.
func (s *Service) runStages(ctx context.Context) (erasures []erasure, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stages, running := errgroup.WithContext(ctx)
	stages.Go(func() error { return s.follow(running) })
	stages.Go(func() error { return s.watch(running) })
	if s.wiring.SurveyShare > 0 {
		stages.Go(func() error { return s.keepSurveying(running, s.wiring.SurveyShare) })
	}
	if s.publisher != nil {
		source := s.newSource()
		stages.Go(func() error {
			return source.Run(running, s.position().head.Offsets, func(batch ingest.Batch) error {
				err := s.awaitDisk(running)
				if err == nil {
					_, err = s.Append(batch)
				}
				return err
			})
		})
		stages.Go(func() error { return s.mirror(running) })
		s.publisher.start(running, stages)
	}
	select {
	case x := <-s.erasures:
		erasures = append(erasures, x)
		stop()
	case <-running.Done():
	}
	if err = stages.Wait(); ctx.Err() != nil {
		err = s.Err()
	}
	// One rewrite serves every request that is waiting.
	for len(erasures) > 0 {
		select {
		case x := <-s.erasures:
			erasures = append(erasures, x)
		default:
			return erasures, err
		}
	}
	return nil, err
}

func (s *Service) eraseAll(erasures []erasure) error {
	var nodes []string
	for _, x := range erasures {
		nodes = append(nodes, x.nodes...)
	}
	if err := s.Engine.Erase(nodes); err != nil || s.publisher == nil {
		return err
	}
	return s.publisher.loadFarewells()
}

// Erase has the running service erase nodes, and returns once they are gone from its directory.
func (s *Service) Erase(ctx context.Context, nodes []string) error {
	s.copying.RLock()
	defer s.copying.RUnlock()
	s.mu.RLock()
	size := s.store.Size()
	s.mu.RUnlock()
	if err := s.checkRoom(size); err != nil {
		return err
	}
	x := erasure{nodes, make(chan error, 1)}
	select {
	case s.erasures <- x:
		return <-x.done
	case <-ctx.Done():
		return ctx.Err()
	}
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

// mirror shows the stored offsets to Kafka's lag tools. Nothing depends on it, so failures are only retried.
func (s *Service) mirror(ctx context.Context) error {
	shown := ingest.Offsets{}
	for ; ctx.Err() == nil; kafka.Pause(ctx, time.Second) {
		for _, topic := range s.wiring.Topics {
			offsets := s.position().head.Offsets[topic]
			if !maps.Equal(offsets, shown[topic]) && s.wiring.Cluster.MirrorOffsets(ctx, s.wiring.Prefix, topic, offsets) == nil {
				shown[topic] = offsets
			}
		}
	}
	return ctx.Err()
}

// Status returns how the service is doing. Lags are read in the order in which
// records flow, so none that is on its way between two stages goes uncounted.
func (s *Service) Status() Status {
	input := s.input()
	status := s.Engine.Status()
	if status.Alarms = s.alarms(); s.publisher != nil {
		status.Lag.Input, status.Lag.Publish = input.Lag, s.publisher.lag()
		status.Kafka = &KafkaStatus{Topics: s.wiring.Topics, Ready: input.Ready, Problems: s.problems()}
	}
	return status
}

func (s *Service) input() kafka.State {
	if source := s.source.Load(); source != nil {
		return source.State()
	}
	return kafka.State{Ready: true}
}
