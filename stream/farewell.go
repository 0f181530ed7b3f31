package stream

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"corvid/ingest/kafka"
)

// enlist notes that a compacted topic is written to, so that erasures will reach it.
func (p *publisher) enlist(topic string) error {
	var topics []string
	if err := p.engine.store.Note(compactedNote, &topics); err != nil || slices.Contains(topics, topic) {
		return err
	}
	return p.engine.store.SetNote(compactedNote, append(topics, topic))
}

func (p *publisher) loadFarewells() error {
	for _, o := range p.outlets {
		var owed *farewell
		if err := p.engine.store.Note(farewellNote(o.Name), &owed); err != nil {
			return err
		}
		o.owed.Store(owed)
	}
	return nil
}

// sendFarewell takes erased nodes out of a compacted topic, and then forgets their names.
func (p *publisher) sendFarewell(ctx context.Context, o *outlet) error {
	owed := o.owed.Load()
	if owed == nil {
		return nil
	}
	if err := o.forget(ctx, o, owed); err != nil {
		return err
	}
	if err := p.engine.store.SetNote(farewellNote(o.Name), nil); err != nil {
		return p.engine.fail(err)
	}
	o.owed.Store(nil)
	return nil
}

func (p *publisher) forgetPairs(ctx context.Context, o *outlet, owed *farewell) error {
	messages := make([]kafka.Message, len(owed.Pairs))
	for i, pair := range owed.Pairs {
		messages[i].Key = pairKey(pair[0], pair[1])
	}
	return p.cluster.Write(ctx, o.Name, messages)
}

func (p *publisher) forgetNodes(ctx context.Context, o *outlet, owed *farewell) error {
	messages := make([]kafka.Message, len(owed.Nodes))
	for i, node := range owed.Nodes {
		messages[i].Key = []byte(node)
	}
	return p.cluster.Write(ctx, o.Name, messages)
}

// forgetPredictions also refreshes the lists that name an erased node, which only the topic itself knows.
func (p *publisher) forgetPredictions(ctx context.Context, o *outlet, owed *farewell) error {
	erased, stale := map[string]bool{}, map[string]bool{}
	for _, node := range owed.Nodes {
		erased[node] = true
	}
	err := p.cluster.Scan(ctx, o.Name, func(r kafka.Record) {
		var answer Answer
		delete(stale, string(r.Key))
		if json.Unmarshal(r.Value, &answer) == nil && !erased[answer.Node] && slices.ContainsFunc(answer.Predictions, func(l Link) bool { return erased[l.Dst] }) {
			stale[answer.Node] = true
		}
	})
	if err == nil {
		err = p.forgetNodes(ctx, o, owed)
	}
	if err != nil {
		return err
	}
	return p.refresh(ctx, o, slices.Sorted(maps.Keys(stale)), o.sent.Load())
}
