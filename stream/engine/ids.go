package engine

import (
	"cmp"
	"fmt"
	"slices"

	"corvid/ingest"
	"corvid/storage"
	"corvid/storage/graph"
)

// An id belongs to its topic and table. HTTP and files share a scope of their own, and are also how history is loaded
// and how a topic's events are mended. So an event there and one in a topic are the same if all of id, pair and time
// agree, and a delete over HTTP reaches a topic's event if the id names no other.

func (b *appendBatch) scopeOf(item *ingest.Item) storage.Scope {
	scope := storage.Scope{Topic: item.Topic, Table: item.Table}
	if item.Topic == b.source.ForwardingTopic {
		scope.Topic = ""
	}
	return scope
}

// holders returns the events that have an id. The caller must not change the list.
func (b *appendBatch) holders(id string) ([]storage.Holder, error) {
	if holders, inBatch := b.IDs[id]; inBatch {
		return holders, nil
	}
	holders, err := b.log.store.Holders(id)
	for i := 0; i < len(holders) && err == nil; i++ {
		if !holders[i].Format2 {
			continue
		}
		var record *graph.Record
		record, err = b.record(holders[i].Event)
		if err == nil && record.Topic != b.source.ForwardingTopic {
			holders[i].Topic = record.Topic
		}
	}
	return holders, err
}

func (b *appendBatch) setHolders(id string, holders []storage.Holder) {
	b.IDs[id] = holders
	b.bytes += len(id) + keyOverhead
	for _, h := range holders {
		b.bytes += len(h.Topic) + len(h.Table) + holderOverhead
	}
}

func isInScope(h storage.Holder, scope storage.Scope) bool {
	return h.Topic == scope.Topic && (h.Table == scope.Table || h.Format2)
}

// claimID gives an item's id to the record that comes next, and reports whether the item is a duplicate instead.
func (b *appendBatch) claimID(item *ingest.Item, scope storage.Scope) (duplicate bool, err error) {
	id := item.Event.ID
	holders, err := b.holders(id)
	if err != nil {
		return false, err
	}
	if at := slices.IndexFunc(holders, func(h storage.Holder) bool { return isInScope(h, scope) }); at >= 0 {
		reused, err := b.isReused(item, holders[at])
		if err != nil || !reused {
			return true, err
		}
		holders = slices.Delete(slices.Clone(holders), at, at+1)
	}
	holder := storage.Holder{Event: b.Head.Records + 1, Scope: scope}
	for _, other := range holders {
		if (other.Topic == "") == (scope.Topic == "") {
			continue
		}
		record, err := b.record(other.Event)
		if err != nil {
			return false, err
		}
		if record.Pair == b.findPair(&item.Event) && record.Time == item.Event.Time {
			holder.Event = other.Event
			duplicate = true
		}
	}
	b.setHolders(id, append(slices.Clip(holders), holder))
	return duplicate, nil
}

// isReused reports whether an id has come to mean another event. A topic that takes the place of another may hold
// the same rows again, or may number new ones from the start.
func (b *appendBatch) isReused(item *ingest.Item, holder storage.Holder) (bool, error) {
	if item.Epoch == 0 {
		return false, nil
	}
	record, err := b.record(holder.Event)
	return err == nil && record.Epoch != item.Epoch && record.Pair != b.findPair(&item.Event), err
}

// ambiguousIDError is the reason why a delete or an update is rejected.
type ambiguousIDError struct {
	id     string
	scopes []string
}

func (e *ambiguousIDError) Error() string {
	return fmt.Sprintf(`id %q names events in %q; say which with "id_topic", and for a table also "id_table"`,
		e.id, e.scopes)
}

// findTarget returns the event that a delete or an update means by its id. Its Event is 0 if there is none.
func (b *appendBatch) findTarget(item *ingest.Item) (storage.Holder, error) {
	holders, err := b.holders(item.Event.ID)
	if err != nil {
		return storage.Holder{}, err
	}
	scope := b.scopeOf(item)
	fromTopic := scope.Topic != ""
	if !fromTopic {
		scope.Topic = item.IDTopic
	}
	var others []storage.Holder
	for _, h := range holders {
		if isInScope(h, scope) {
			return h, nil
		}
		reaches := (scope.Topic == "" || h.Topic == scope.Topic) && (scope.Table == "" || h.Table == scope.Table)
		if fromTopic {
			// With several topics, a loaded event could be from any of them.
			reaches = h.Topic == "" && b.source.OneTopic && !isHeldByTopic(holders, h.Event)
		}
		if reaches && !slices.ContainsFunc(others, func(other storage.Holder) bool { return other.Event == h.Event }) {
			others = append(others, h)
		}
	}
	if len(others) <= 1 {
		return cmp.Or(others...), nil
	}
	ambiguous := &ambiguousIDError{id: item.Event.ID}
	for _, h := range others {
		name := h.Topic
		if h.Table != "" {
			name += " table " + h.Table
		}
		ambiguous.scopes = append(ambiguous.scopes, name)
	}
	return storage.Holder{}, ambiguous
}

func isHeldByTopic(holders []storage.Holder, event graph.Seq) bool {
	return slices.ContainsFunc(holders, func(h storage.Holder) bool { return h.Event == event && h.Topic != "" })
}

// deleteByID records the removal of the event that an item's id means, and returns who held the id.
func (b *appendBatch) deleteByID(item *ingest.Item, at graph.Time) (storage.Holder, error) {
	target, err := b.findTarget(item)
	if err != nil || target.Event == 0 {
		return target, err
	}
	record, err := b.record(target.Event)
	if err != nil {
		return target, err
	}
	b.deletion = b.add(graph.Record{
		Kind:       graph.DeletionRecord,
		Pair:       record.Pair,
		Time:       at,
		Target:     target.Event,
		TargetTime: new(record.Time),
	})
	holders, err := b.holders(item.Event.ID)
	b.setHolders(item.Event.ID, storage.WithoutEvent(holders, target.Event))
	return target, err
}
