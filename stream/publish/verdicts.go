package publish

import (
	"context"
	"encoding/json"
	"slices"

	"corvid/ingest"
	"corvid/ingest/kafka"
	"corvid/storage"
	"corvid/storage/graph"
	"corvid/stream/core"
	"corvid/stream/engine"
)

// Verdict is a record of the verdicts topic.
type Verdict struct {
	// Event is the same for all verdicts on one event, and for no other.
	Event    string    `json:"event"`
	Src      string    `json:"src"`
	Dst      string    `json:"dst"`
	Time     string    `json:"time" format:"date-time"`
	ID       string    `json:"id,omitempty"`
	Type     string    `json:"type,omitempty"`
	Weight   *float64  `json:"weight,omitempty"`
	Features []float32 `json:"features,omitempty"`
	Verdict  string    `json:"verdict" enum:"keep,hold,drop,delete"`
	Noise    float32   `json:"noise"`
	Reason   string    `json:"reason"`
	Revision uint64    `json:"revision"`
	Decided  string    `json:"decided" format:"date-time"`
	Surprise float64   `json:"surprise"`
}

func (v *Verdict) message(buffer *jsonBuffer) kafka.Message {
	return kafka.Message{Key: buffer.pairKey(v.Src, v.Dst), Value: buffer.marshal(v)}
}

// verdictsSink publishes the decisions on events that this instance has made.
type verdictsSink struct {
	Sink
	blocks storage.BlockCache
	// These are used again by each write.
	verdicts []Verdict
	buffer   jsonBuffer
}

func (p *Publisher) verdictsSink() *Sink {
	s := new(verdictsSink)
	s.Sink = Sink{Topic: p.topic("verdicts", appendOnly), End: decisionsEnd, Send: s.send, reconcile: s.correct}
	return &s.Sink
}

func (s *verdictsSink) send(ctx context.Context, first, end uint64) (uint64, error) {
	decisions, next, err := s.publisher.engine.Decisions(first, end)
	if err != nil {
		return first, err
	}
	verdicts, err := s.join(ctx, decisions)
	if err != nil {
		return first, err
	}
	s.buffer.reset()
	messages := make([]kafka.Message, len(verdicts))
	for i := range verdicts {
		messages[i] = verdicts[i].message(&s.buffer)
	}
	return next, s.write(ctx, messages)
}

// join joins the decisions that are this instance's to publish with their events and names. The result is valid
// until the next call.
func (s *verdictsSink) join(ctx context.Context, decisions []graph.Decision) (verdicts []Verdict, err error) {
	e, history := s.publisher.engine, s.publisher.history.Load()
	err = e.WithStore(func(store *storage.Store) error {
		progress := e.Progress()
		decisions = slices.DeleteFunc(decisions, func(d graph.Decision) bool {
			isOwn := !d.Remote && d.Revision > 0
			return !isOwn || !d.Verdict.OnEvent() || d.Verdict == graph.Expire || d.Event <= progress.Truncated.Records
		})
		s.verdicts = slices.Grow(s.verdicts[:0], len(decisions))
		verdicts = s.verdicts[:len(decisions)]
		for i := range decisions {
			d := &decisions[i]
			event, err := s.blocks.Record(store, d.Event)
			if err != nil {
				return err
			}
			verdicts[i] = Verdict{
				Event:    history.eventID(progress.Identity.ID, event),
				Time:     d.Time.String(),
				ID:       event.ID,
				Type:     event.Type,
				Weight:   event.Weight,
				Features: event.Features,
				Verdict:  d.Verdict.String(),
				Noise:    d.Noise,
				Reason:   d.Reason.String(),
				Revision: history.revision(d.Revision),
				Decided:  d.Decided.String(),
				Surprise: d.Surprise.Value(),
			}
		}
		return e.Read(ctx, func(view core.View) error {
			for i := range decisions {
				verdicts[i].Src = view.Names().Name(decisions[i].Src)
				verdicts[i].Dst = view.Names().Name(decisions[i].Dst)
			}
			return nil
		})
	})
	return slices.DeleteFunc(verdicts, func(v Verdict) bool { return v.Src == "" || v.Dst == "" }), err
}

// correct outranks each verdict that stands on the topic from before a takeover, and that the server disagrees with.
// An erasure leaves this topic to its retention.
func (s *verdictsSink) correct(ctx context.Context, stale staleTest) error {
	if !stale.all {
		return nil
	}
	standing := map[string]Verdict{}
	err := s.publisher.config.Cluster.Scan(ctx, s.Name, func(r kafka.Record) {
		var v Verdict
		if json.Unmarshal(r.Value, &v) == nil && v.Revision > standing[v.Event].Revision {
			v.Features = nil
			standing[v.Event] = v
		}
	})
	if err != nil {
		return err
	}
	history := s.publisher.history.Load()
	resolver := s.publisher.NewResolver()
	var messages []kafka.Message
	for _, v := range standing {
		if v.Revision >= history.revision(0) {
			continue
		}
		changed, err := s.correctOne(ctx, resolver, &v)
		if err != nil {
			return err
		}
		if changed {
			messages = append(messages, v.message(&s.buffer))
		}
	}
	e := s.publisher.engine
	applied := e.Progress().Applied.Decisions
	if _, err := e.Wait(ctx, func(p *engine.Progress) bool { return p.Stored.Decisions >= applied }); err != nil {
		return err
	}
	return s.write(ctx, messages)
}

// correctOne turns a published verdict into the server's own, and reports whether that differs.
func (s *verdictsSink) correctOne(ctx context.Context, resolver *Resolver, v *Verdict) (changed bool, err error) {
	e, history := s.publisher.engine, s.publisher.history.Load()
	published := graph.ParseVerdict(v.Verdict)
	found, err := resolver.ResolveExactly(ctx, v)
	if err != nil {
		return false, err
	}
	if found.Event == 0 {
		// An event from Kafka will be read again. One that came over HTTP was lost, unless it is gone on purpose.
		_, fromKafka := ingest.ParseOrigin(v.Event)
		p := e.Progress()
		expired := p.Expiry > 0 && found.Time < p.Horizon
		erased := p.Erased.Covers(v.Src, found.Time) || p.Erased.Covers(v.Dst, found.Time)
		v.Verdict = graph.Delete.String()
		v.Reason = graph.NotRestored.String()
		v.Revision = history.revision(0)
		return !fromKafka && !expired && !erased && published != graph.Delete, nil
	}
	err = e.Read(ctx, func(view core.View) error {
		own := view.Verdicts().Of(found.Event)
		changed = own.Verdict() != published && own.Verdict() != graph.Unjudged && own.Verdict() != graph.Expire
		v.Verdict = own.Verdict().String()
		v.Reason = own.Reason().String()
		v.Noise = own.Noise()
		v.Revision = history.revision(own.Revision())
		return nil
	})
	return changed, err
}
