package kafka

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"corvid/ingest"
	"corvid/storage/graph"
)

// Source reads the events of every partition of a topic. While several
// partitions have records waiting it merges them by event time, but it never
// waits for a partition that is idle or failing.
type Source struct {
	cluster *Cluster
	topic   string
	parser  ingest.Parser

	partitions []*partition
	arrivals   chan arrival

	mu    sync.Mutex
	state State
}

// State is how a source is doing.
type State struct {
	// Lag counts the records that are in the topic and not yet delivered.
	Lag int64
	// Ready is set once every partition has answered, so that Lag is known.
	Ready bool
	// Err says why some of the topic cannot be read at present.
	Err error
}

type partition struct {
	id int
	// waiting holds fetched items; next is the offset after them, and delivered the one that was last handed on.
	waiting              []ingest.Item
	next, delivered, end int64
	// ask sends an offset to the partition's fetcher, which is busy until it answers.
	ask            chan int64
	busy, answered bool
	err            error
}

type arrival struct {
	from *partition
	Fetched
	err error
}

const (
	pollWait   = 500 * time.Millisecond
	retryPause = 500 * time.Millisecond
)

// NewSource returns a source for a topic.
func NewSource(cluster *Cluster, topic string, parser ingest.Parser) *Source {
	return &Source{cluster: cluster, topic: topic, parser: parser, arrivals: make(chan arrival)}
}

// State may be called from any goroutine.
func (s *Source) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// Run delivers batches until ctx ends or deliver fails. A partition starts at
// its offset, or else at the earliest. Outages are waited out.
func (s *Source) Run(ctx context.Context, offsets map[int]int64, deliver func(ingest.Batch) error) error {
	var fetchers sync.WaitGroup
	defer fetchers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	look := time.NewTimer(0)
	defer look.Stop()
	var lookupErr error
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-look.C:
			found, err := s.cluster.Partitions(ctx, s.topic)
			for lookupErr = err; len(s.partitions) < len(found); {
				p := newPartition(len(s.partitions), offsets)
				s.partitions = append(s.partitions, p)
				fetchers.Go(func() { s.fetch(ctx, p) })
			}
			look.Reset(retryPause)
		case a := <-s.arrivals:
			s.receive(a)
		}
		s.report(lookupErr)
		batch := s.merge()
		for _, p := range s.partitions {
			if !p.busy && len(p.waiting) == 0 {
				p.busy = true
				p.ask <- p.next
			}
		}
		if len(batch.Offsets) > 0 {
			if err := deliver(batch); err != nil {
				return err
			}
			s.report(lookupErr)
		}
	}
}

func newPartition(id int, offsets map[int]int64) *partition {
	offset, stored := offsets[id]
	if !stored {
		offset = Earliest
	}
	return &partition{id: id, next: offset, delivered: offset, ask: make(chan int64, 1)}
}

func (s *Source) fetch(ctx context.Context, p *partition) {
	// The first fetch does not wait, so that an empty partition holds up no other.
	for wait := time.Duration(0); ; wait = pollWait {
		select {
		case <-ctx.Done():
			return
		case offset := <-p.ask:
			fetched, err := s.cluster.Fetch(ctx, s.topic, p.id, offset, wait)
			select {
			case s.arrivals <- arrival{p, fetched, err}:
			case <-ctx.Done():
			}
			if err != nil {
				Pause(ctx, retryPause)
			}
		}
	}
}

// Pause waits for a while, or until ctx ends.
func Pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func (s *Source) receive(a arrival) {
	p := a.from
	if p.busy, p.err = false, a.err; a.err != nil {
		return
	}
	p.answered, p.next, p.end = true, a.Next, a.End
	p.waiting = make([]ingest.Item, len(a.Records))
	for i, r := range a.Records {
		fallback := graph.Time(r.Time.UnixNano())
		if r.Time.UnixMilli() < 0 || r.Time.UnixMilli() >= int64(graph.MaxTime)/1e6 {
			fallback = graph.Never
		}
		item := s.parser.JSON(r.Value, fallback)
		if r.Value == nil {
			item.Err = errors.New("the record is a tombstone, which this version cannot apply")
		}
		if item.Partition, item.Offset = p.id, r.Offset; item.Err != nil {
			item.Key = r.Key
		}
		p.waiting[i] = item
	}
}

// merge takes waiting items in order of time, for as long as no partition could still send an earlier one.
func (s *Source) merge() ingest.Batch {
	batch := ingest.Batch{Topic: s.topic, Offsets: map[int]int64{}, Unit: s.parser.Unit}
	for {
		var earliest *partition
		blocked := false
		for _, p := range s.partitions {
			if len(p.waiting) == 0 {
				blocked = blocked || p.err == nil && (!p.answered || p.next < p.end)
			} else if earliest == nil || p.headTime() < earliest.headTime() {
				earliest = p
			}
		}
		if blocked || earliest == nil {
			break
		}
		batch.Items = append(batch.Items, earliest.waiting[0])
		earliest.waiting = earliest.waiting[1:]
	}
	for _, p := range s.partitions {
		position := p.next
		if len(p.waiting) > 0 {
			position = p.waiting[0].Offset
		}
		if position != p.delivered {
			batch.Offsets[p.id], p.delivered = position, position
		}
	}
	return batch
}

func (p *partition) headTime() graph.Time {
	if p.waiting[0].Err != nil {
		return graph.MinTime
	}
	return p.waiting[0].Event.Time
}

func (s *Source) report(lookupErr error) {
	state := State{Ready: len(s.partitions) > 0, Err: lookupErr}
	for _, p := range s.partitions {
		state.Lag += max(0, p.end-p.next) + int64(len(p.waiting))
		state.Ready = state.Ready && p.answered
		state.Err = cmp.Or(state.Err, p.err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = state
}

// ReadAll returns the committed records that a topic holds now, each partition's in order.
func (c *Cluster) ReadAll(ctx context.Context, topic string) ([]Record, error) {
	partitions, err := c.Partitions(ctx, topic)
	if err != nil {
		return nil, err
	}
	var records []Record
	for id := range partitions {
		for fetched := (Fetched{Next: Earliest, End: 0}); fetched.Next < fetched.End; {
			if fetched, err = c.Fetch(ctx, topic, id, fetched.Next, 0); err != nil {
				return nil, err
			}
			records = append(records, fetched.Records...)
		}
	}
	return records, nil
}
