package stream

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"corvid/ingest/kafka"
	"corvid/storage"
)

// publisher writes the output topics, each at its own pace and at least once.
type publisher struct {
	engine  *Engine
	cluster *kafka.Cluster
	outlets []*outlet
	// log serves the verdicts topic alone.
	log blockCache
	// shadowed is set if the directory has ever run in shadow mode, so that the clean topic may hold dropped events.
	shadowed bool
}

// outlet follows one stored series, of decisions, rejects or surveys, into one topic.
type outlet struct {
	kafka.Topic
	// end returns the length of the series.
	end func(position) uint64
	// send publishes items from one on, and returns the item that it stopped before.
	send func(ctx context.Context, o *outlet, from, end uint64) (uint64, error)
	// forget takes erased nodes out of a compacted topic, before anything later is sent.
	forget func(ctx context.Context, o *outlet, owed *farewell) error

	owed atomic.Pointer[farewell]
	sent atomic.Uint64
	// unsent, when it is not nil, is the work under way: how many records are left to cover the series up to an item.
	unsent  atomic.Pointer[backlog]
	problem atomic.Pointer[string]
}

type backlog struct {
	through uint64
	records int
}

const (
	outputPartitions = 6
	cleanupPolicy    = "cleanup.policy"
)

var topicPrefix = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,230}$`)

func newPublisher(e *Engine, cluster *kafka.Cluster, prefix string) (*publisher, error) {
	if !topicPrefix.MatchString(prefix) {
		return nil, fmt.Errorf("--out-prefix %q cannot start a topic's name; use up to 230 letters, digits, dots, dashes and underscores", prefix)
	}
	p := &publisher{engine: e, cluster: cluster}
	topic := func(name, policy string) kafka.Topic {
		return kafka.Topic{Name: prefix + "." + name, Partitions: outputPartitions, Settings: map[string]string{cleanupPolicy: policy}}
	}
	decisions := func(at position) uint64 { return at.stored.Decisions }
	rejected := topic("rejected", "delete")
	rejected.Settings["max.message.bytes"] = fmt.Sprint(3 * largestReject)
	p.outlets = []*outlet{
		{Topic: topic("verdicts", "delete"), end: decisions, send: p.sendVerdicts},
		{Topic: topic("clean", "compact"), end: decisions, send: p.sendClean, forget: p.forgetPairs},
		{Topic: topic("predictions", "compact"), end: decisions, send: p.sendPredictions, forget: p.forgetPredictions},
		{Topic: topic("communities", "compact"), end: func(at position) uint64 { return at.surveys }, send: p.communitySender(), forget: p.forgetNodes},
		{Topic: rejected, end: func(at position) uint64 { return at.head.Rejected }, send: p.sendRejects},
	}
	if err := p.noteMode(prefix + ".clean"); err != nil {
		return nil, err
	}
	for _, o := range p.outlets {
		sent, err := e.store.Cursor(o.Name)
		if err == nil && o.forget != nil {
			err = p.enlist(o.Name)
		}
		if err != nil {
			return nil, err
		}
		o.sent.Store(sent)
	}
	return p, p.loadFarewells()
}

// noteMode has the clean topic written again if shadow mode has been switched on or off.
func (p *publisher) noteMode(cleanTopic string) error {
	store, name := p.engine.store, cleanTopic+" shadow switches"
	switches, err := store.Cursor(name)
	if err == nil && switches%2 == 1 != p.engine.config.Denoise.Shadow {
		switches++
		if err = store.SetCursor(cleanTopic, 0); err == nil {
			err = store.SetCursor(name, switches)
		}
	}
	p.shadowed = switches > 0
	return err
}

func (p *publisher) writes(topic string) bool {
	return slices.ContainsFunc(p.outlets, func(o *outlet) bool { return o.Name == topic })
}

func (p *publisher) start(ctx context.Context, stages *errgroup.Group) {
	p.log = blockCache{store: p.engine.store}
	for _, o := range p.outlets {
		stages.Go(func() error {
			for {
				err := p.follow(ctx, o)
				if ctx.Err() != nil || errors.Is(err, storage.ErrDamaged) || p.engine.Err() != nil {
					return err
				}
				o.problem.Store(new(err.Error()))
				kafka.Pause(ctx, 500*time.Millisecond)
			}
		})
	}
}

// follow publishes until something fails.
func (p *publisher) follow(ctx context.Context, o *outlet) error {
	if err := p.prepare(ctx, o); err != nil {
		return err
	}
	err := p.sendFarewell(ctx, o)
	if o.unsent.Store(nil); err != nil {
		return err
	}
	for {
		from := o.sent.Load()
		if o.end(p.engine.position()) == from {
			o.problem.Store(nil)
		}
		at, err := p.engine.await(ctx, func(at position) bool { return o.end(at) > from })
		if err != nil {
			return err
		}
		sent, err := o.send(ctx, o, from, o.end(at))
		if err == nil {
			err = p.advance(o, sent)
		}
		if o.unsent.Store(nil); err != nil {
			return err
		}
		o.problem.Store(nil)
	}
}

func (p *publisher) advance(o *outlet, sent uint64) error {
	if err := p.engine.store.SetCursor(o.Name, sent); err != nil {
		return p.engine.fail(err)
	}
	o.sent.Store(sent)
	return nil
}

// prepare creates a missing topic, which then gets the whole series, and checks an existing one.
func (p *publisher) prepare(ctx context.Context, o *outlet) error {
	_, err := p.cluster.Partitions(ctx, o.Name)
	if errors.Is(err, kafka.ErrNoTopic) {
		if err := p.advance(o, 0); err != nil {
			return err
		}
		return p.cluster.Create(ctx, o.Topic)
	}
	if err != nil {
		return err
	}
	// A user who may write to a topic but not describe it has had it made for them.
	want := o.Settings[cleanupPolicy]
	if policy, err := p.cluster.Setting(ctx, o.Name, cleanupPolicy); err == nil && policy != want {
		return fmt.Errorf("topic %q has %s=%s, which would lose records; set it to %s, or delete the topic", o.Name, cleanupPolicy, policy, want)
	}
	return nil
}

func (p *publisher) lag() (lag int64) {
	at := p.engine.position()
	for _, o := range p.outlets {
		covered := o.sent.Load()
		if b := o.unsent.Load(); b != nil {
			covered, lag = b.through, lag+int64(b.records)
		}
		if o.owed.Load() != nil {
			lag++
		}
		lag += max(0, int64(o.end(at))-int64(covered))
	}
	return lag
}

func (p *publisher) problems() (problems []string) {
	for _, o := range p.outlets {
		if problem := o.problem.Load(); problem != nil {
			problems = append(problems, *problem)
		}
	}
	return problems
}
