package publish

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"corvid/denoise"
	"corvid/ingest/kafka"
	"corvid/storage/graph"
	"corvid/stream/core"
	"corvid/stream/engine"
	"corvid/stream/query"
)

// cleanSink publishes each pair whose place in the clean graph has changed.
type cleanSink struct {
	Sink
	// everShadow is set if the directory has ever run in shadow mode, so that the topic may hold dropped events.
	everShadow bool
	buffer     jsonBuffer
}

// pairsInRead bounds one read of the graph.
const pairsInRead = 1024

func (p *Publisher) cleanSink() (*Sink, error) {
	s := new(cleanSink)
	s.Sink = Sink{
		Topic:     p.topic("clean", compacted),
		End:       decisionsEnd,
		Send:      s.send,
		reconcile: s.reconcilePairs,
		backfill:  s.backfillPairs,
		linger:    100 * time.Millisecond,
	}
	return &s.Sink, s.noteMode(p.engine)
}

// noteMode has the topic written again if shadow mode has been switched on or off.
func (s *cleanSink) noteMode(e *engine.Engine) error {
	var mode struct {
		Shadow bool `json:"Shadow"`
		Ever   bool `json:"Ever"`
	}
	name := "mode of " + s.Name
	if err := e.Meta(name, &mode); err != nil {
		return err
	}
	s.everShadow = mode.Ever
	if mode.Shadow == *e.Config().Shadow {
		return nil
	}
	mode.Shadow = !mode.Shadow
	mode.Ever = true
	s.everShadow = true
	if err := e.SetMeta(cursorMeta(s.Name), 0); err != nil {
		return err
	}
	return e.SetMeta(name, mode)
}

func (s *cleanSink) send(ctx context.Context, first, end uint64) (uint64, error) {
	decisions, next, err := s.publisher.engine.Decisions(first, end)
	if err != nil {
		return first, err
	}
	seen := map[graph.Pair]bool{}
	var pairs []graph.Pair
	for i := range decisions {
		if d := &decisions[i]; s.isChangedBy(d) && !seen[d.Pair] {
			seen[d.Pair] = true
			pairs = append(pairs, d.Pair)
		}
	}
	return next, s.sendPairs(ctx, pairs)
}

func (s *cleanSink) isChangedBy(d *graph.Decision) bool {
	changesShadowGraph := d.Verdict.OnEvent() && (d.Verdict != graph.Hold || d.Was == graph.Drop)
	return d.ChangesCleanGraph() || s.everShadow && changesShadowGraph
}

// sendPairs publishes the present state of those of the pairs that are the instance's.
func (s *cleanSink) sendPairs(ctx context.Context, pairs []graph.Pair) error {
	e := s.publisher.engine
	messages := make([]kafka.Message, 0, len(pairs))
	s.buffer.reset()
	var applied uint64
	for part := range slices.Chunk(pairs, pairsInRead) {
		err := e.Read(ctx, func(view core.View) error {
			for _, pair := range part {
				messages = s.appendPair(messages, view, pair)
			}
			applied = view.Position().Decisions
			return nil
		})
		if err != nil {
			return err
		}
	}
	// The state may rest on decisions that a crash could still undo, or that the pair's next owner would not know of.
	inferences := s.publisher.inferences
	_, err := e.Wait(ctx, func(p *engine.Progress) bool {
		return p.Stored.Decisions >= applied && (inferences == nil || inferences.sent.Load() >= applied)
	})
	if err != nil {
		return err
	}
	return s.write(ctx, messages)
}

func (s *cleanSink) appendPair(messages []kafka.Message, view core.View, pair graph.Pair) []kafka.Message {
	if !s.assignment.OwnsPair(view.Names().Names, pair) {
		return messages
	}
	edge, isClean := query.EdgeOf(view, denoise.Clean, pair)
	if edge.Src == "" || edge.Dst == "" {
		return messages
	}
	message := kafka.Message{Key: s.buffer.pairKey(edge.Src, edge.Dst)}
	if isClean {
		message.Value = s.buffer.marshal(&edge)
	}
	return append(messages, message)
}

// reconcilePairs deletes the stale pairs that the clean graph does not hold, and writes the others again.
func (s *cleanSink) reconcilePairs(ctx context.Context, stale staleTest) error {
	keys, err := s.staleKeys(ctx, func(r *kafka.Record) bool {
		var ends [2]string
		return json.Unmarshal(r.Key, &ends) == nil && (stale.has(ends[0]) || stale.has(ends[1]))
	})
	if err != nil {
		return err
	}
	var gone []string
	var held []graph.Pair
	for part := range slices.Chunk(slices.Sorted(maps.Keys(keys)), pairsInRead) {
		err := s.publisher.engine.Read(ctx, func(view core.View) error {
			for _, key := range part {
				if pair, isClean := findClean(view, key); isClean {
					held = append(held, pair)
				} else {
					gone = append(gone, key)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if err := s.write(ctx, tombstones(gone)); err != nil || stale.all {
		// A takeover writes the whole graph next.
		return err
	}
	if s.backfill != nil {
		// In a group a value is written only under an assignment, which the backfill has.
		if len(held) > 0 {
			s.backfilling.next = 0
			s.backfilled.Store(nil)
		}
		return nil
	}
	return s.sendPairs(ctx, held)
}

func findClean(view core.View, key string) (pair graph.Pair, isClean bool) {
	var ends [2]string
	if json.Unmarshal([]byte(key), &ends) != nil {
		return pair, false
	}
	pair = graph.Pair{Src: view.Names().ID(ends[0]), Dst: view.Names().ID(ends[1])}
	if pair.Src == graph.NoNode || pair.Dst == graph.NoNode {
		return pair, false
	}
	_, isClean = view.Verdicts().In(denoise.Clean, pair)
	return pair, isClean
}

// backfillPairs covers all the instance's keys, since an owner that was cut off may have written after it lost them.
func (s *cleanSink) backfillPairs(ctx context.Context, _ *backfill) (bool, error) {
	var pairs []graph.Pair
	collect := func(view core.View, v graph.NodeID) bool {
		pairs = append(pairs, view.Verdicts().From(v)...)
		return len(pairs) >= itemsInWrite
	}
	return s.backfillNodes(ctx, collect, func() error { return s.sendPairs(ctx, pairs) })
}
