package stream

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"corvid/ingest/kafka"
	"corvid/storage"
	"corvid/storage/graph"
)

// publisher writes the output topics, each at its own pace and at least once.
type publisher struct {
	engine  *Engine
	cluster *kafka.Cluster
	outlets []*outlet
	// Some outlets have a part to play elsewhere. control is nil outside a group.
	verdicts, clean, rejected, control *outlet
	inputs                             []string
	// tenure is nil while an instance in a group has no share. fence is shared by every write that rests on one.
	tenure          atomic.Pointer[tenure]
	fence           sync.RWMutex
	communitiesSent *survey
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
	// sweep is set for a topic whose keys a group shares out. It sends some of what a last owner may have left undone.
	sweep func(ctx context.Context, o *outlet, s *sweep) (done bool, err error)

	// share is that of the write under way, and swept the tenure for which the sweep has finished.
	share    *graph.Share
	sweeping sweep
	swept    atomic.Pointer[tenure]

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
	largestRecord    = "max.message.bytes"
)

var topicPrefix = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,230}$`)

func newPublisher(e *Engine, wiring Wiring) (*publisher, error) {
	prefix := wiring.Prefix
	if !topicPrefix.MatchString(prefix) {
		return nil, fmt.Errorf("--out-prefix %q cannot start a topic's name; use up to 230 letters, digits, dots, dashes and underscores", prefix)
	}
	p := &publisher{engine: e, cluster: wiring.Cluster}
	topic := func(name, policy string) kafka.Topic {
		return kafka.Topic{Name: prefix + "." + name, Partitions: outputPartitions, Settings: map[string]string{cleanupPolicy: policy}}
	}
	decisions := func(at position) uint64 { return at.stored.Decisions }
	p.verdicts = &outlet{Topic: topic("verdicts", "delete"), end: decisions, send: p.sendVerdicts}
	p.clean = &outlet{Topic: topic("clean", "compact"), end: decisions, send: p.sendClean, forget: p.forgetPairs, sweep: p.sweepClean}
	p.rejected = &outlet{Topic: topic("rejected", "delete"), end: func(at position) uint64 { return at.head.Rejected }, send: p.sendRejects, sweep: p.sweepRejects}
	p.rejected.Settings[largestRecord] = fmt.Sprint(3 * largestReject)
	p.outlets = []*outlet{
		p.verdicts, p.clean, p.rejected,
		{Topic: topic("predictions", "compact"), end: decisions, send: p.sendPredictions, forget: p.forgetPredictions, sweep: p.sweepPredictions},
		{Topic: topic("communities", "compact"), end: func(at position) uint64 { return at.surveys }, send: p.sendCommunities, forget: p.forgetNodes, sweep: p.sweepCommunities},
	}
	if wiring.Group != "" {
		// One partition gives every instance the same order.
		p.control = &outlet{Topic: topic("control", "compact"), end: decisions, send: p.sendInferences}
		p.control.Partitions, p.control.Settings[largestRecord] = 1, p.rejected.Settings[largestRecord]
		p.outlets = append(p.outlets, p.control)
	}
	if err := p.noteMode(prefix + ".clean"); err != nil {
		return nil, err
	}
	for _, o := range p.outlets {
		if wiring.Group == "" {
			o.sweep = nil
		}
		var sent uint64
		err := e.store.Note(sentNote(o.Name), &sent)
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

func sentNote(topic string) string { return "sent to " + topic }

// noteMode has the clean topic written again if shadow mode has been switched on or off.
func (p *publisher) noteMode(cleanTopic string) error {
	var mode struct{ Shadow, Ever bool }
	store, name := p.engine.store, "mode of "+cleanTopic
	err := store.Note(name, &mode)
	if err == nil && mode.Shadow != p.engine.config.Denoise.Shadow {
		mode.Shadow, mode.Ever = !mode.Shadow, true
		if err = store.SetNote(sentNote(cleanTopic), 0); err == nil {
			err = store.SetNote(name, mode)
		}
	}
	p.shadowed = mode.Ever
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
	err := p.engine.awaitRoom(ctx)
	if err == nil {
		err = p.sendFarewell(ctx, o)
	}
	if o.unsent.Store(nil); err != nil {
		return err
	}
	for {
		if o.end(p.engine.position()) == o.sent.Load() {
			o.problem.Store(nil)
		}
		at, err := p.engine.await(ctx, func(at position) bool {
			t := p.tenure.Load()
			return (o.sweep == nil || t != nil) && (o.end(at) > o.sent.Load() || o.sweep != nil && o.swept.Load() != t)
		})
		if err == nil {
			err = p.engine.awaitRoom(ctx)
		}
		if err == nil && o.sweep != nil {
			err = p.sendShare(ctx, o, o.end(at))
		} else if err == nil {
			err = p.sendSome(ctx, o, o.end(at))
		}
		if o.unsent.Store(nil); err != nil {
			return err
		}
		o.problem.Store(nil)
	}
}

func (p *publisher) sendSome(ctx context.Context, o *outlet, end uint64) error {
	if end == o.sent.Load() {
		return nil
	}
	sent, err := o.send(ctx, o, o.sent.Load(), end)
	if err != nil {
		return err
	}
	return p.advance(o, sent)
}

// sendShare sends what is new among the instance's own keys, and then goes on with the sweep.
func (p *publisher) sendShare(ctx context.Context, o *outlet, end uint64) error {
	p.fence.RLock()
	defer p.fence.RUnlock()
	t := p.tenure.Load()
	if t == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t, cancel)()
	o.begin(t)
	err := p.sendSome(ctx, o, end)
	if err == nil && o.swept.Load() != t {
		err = o.sweepSome(ctx)
	}
	if t.Err() != nil {
		return p.engine.Err()
	}
	return err
}

func (p *publisher) advance(o *outlet, sent uint64) error {
	if err := p.engine.store.SetNote(sentNote(o.Name), sent); err != nil {
		return p.engine.fail(err)
	}
	o.sent.Store(sent)
	if o == p.control {
		p.engine.changed.ring()
	}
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

func (p *publisher) lags() map[string]int64 {
	at, lags := p.engine.position(), map[string]int64{}
	for _, o := range p.outlets {
		covered, lag := o.sent.Load(), int64(0)
		if b := o.unsent.Load(); b != nil {
			covered, lag = b.through, int64(b.records)
		}
		if o.owed.Load() != nil || o.sweep != nil && o.swept.Load() != p.tenure.Load() {
			lag++
		}
		lags[o.Name[strings.LastIndex(o.Name, ".")+1:]] = lag + max(0, int64(o.end(at))-int64(covered))
	}
	return lags
}

// hasSent reports whether the topics that need every decision have had the first so many.
func (p *publisher) hasSent(decisions uint64) bool {
	return min(p.verdicts.sent.Load(), p.clean.sent.Load()) >= decisions
}

func (p *publisher) problems() (problems []string) {
	for _, o := range p.outlets {
		if problem := o.problem.Load(); problem != nil {
			problems = append(problems, *problem)
		}
	}
	return problems
}
