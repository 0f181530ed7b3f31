package stream

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"corvid/denoise"
	"corvid/ingest/kafka"
	"corvid/storage"
	"corvid/storage/graph"
)

// Verdict is a record of the verdicts topic.
type Verdict struct {
	// Event is the same for all verdicts on one event, and for no other.
	Event    string    `json:"event"`
	Src      string    `json:"src"`
	Dst      string    `json:"dst"`
	Time     string    `json:"time"`
	ID       string    `json:"id,omitempty"`
	Type     string    `json:"type,omitempty"`
	Weight   *float64  `json:"weight,omitempty"`
	Features []float32 `json:"features,omitempty"`
	Verdict  string    `json:"verdict"`
	Noise    float32   `json:"noise"`
	Reason   string    `json:"reason"`
	Revision int       `json:"revision"`
	Decided  string    `json:"decided"`
}

// marshal encodes values that cannot fail to encode. It leaves <, > and & as
// they are, so that a key is the bytes that most JSON libraries would write.
func marshal(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return text.Bytes()[:text.Len()-1]
}

func pairKey(src, dst string) []byte { return marshal([2]string{src, dst}) }

// sendBatch is about how many items one write takes, when that many are waiting.
const sendBatch = 8192

// readRun reads a series from one item on, in whole blocks, until it has a batch or reaches the end.
func readRun[T any](read func(skip uint64) ([]T, error), from, end uint64, batch int) (items []T, next uint64, err error) {
	for next = from; next < end && len(items) < batch; next = from + uint64(len(items)) {
		block, err := read(next)
		if err != nil {
			return nil, from, err
		}
		items = append(items, block...)
	}
	return items, next, nil
}

func (p *publisher) sendVerdicts(ctx context.Context, o *outlet, from, end uint64) (uint64, error) {
	decisions, next, err := readRun(p.engine.store.Verdicts, from, end, sendBatch)
	if err != nil {
		return from, err
	}
	verdicts, err := p.engine.verdicts(&p.log, decisions)
	if err != nil {
		return from, err
	}
	messages := make([]kafka.Message, len(verdicts))
	for i := range verdicts {
		messages[i] = kafka.Message{Key: pairKey(verdicts[i].Src, verdicts[i].Dst), Value: marshal(&verdicts[i])}
	}
	return next, p.cluster.Write(ctx, o.Name, messages)
}

// verdicts joins the decisions that are about events with those events.
func (e *Engine) verdicts(log *blockCache, decisions []graph.Decision) ([]Verdict, error) {
	decisions = slices.DeleteFunc(decisions, func(d graph.Decision) bool { return !d.Verdict.OnEvent() })
	verdicts := make([]Verdict, len(decisions))
	for i, d := range decisions {
		block, err := log.blockOf(d.Event)
		if err != nil {
			return nil, err
		}
		r := &block.From(d.Event)[0]
		verdicts[i] = Verdict{
			Event: e.eventID(r), Time: d.Time.String(), ID: r.ID, Type: r.Type, Weight: r.Weight, Features: r.Features,
			Verdict: d.Verdict.String(), Noise: d.Noise, Reason: d.Reason.String(), Revision: int(d.Revision), Decided: d.Decided.String(),
		}
	}
	e.mu.RLock()
	defer e.mu.RUnlock()
	for i, d := range decisions {
		verdicts[i].Src, verdicts[i].Dst = e.index.Names.Name(d.Src), e.index.Names.Name(d.Dst)
	}
	return verdicts, nil
}

func (e *Engine) eventID(r *storage.Record) string {
	if r.Topic != "" {
		return kafkaOrigin(r.Topic, r.Partition, r.Offset)
	}
	return fmt.Sprintf("%s:%d", e.store.Identity.ID, r.Seq)
}

// sendClean publishes the present state of each pair whose place in the clean graph has changed.
func (p *publisher) sendClean(ctx context.Context, o *outlet, from, end uint64) (uint64, error) {
	e := p.engine
	decisions, next, err := readRun(e.store.Verdicts, from, end, sendBatch)
	if err != nil {
		return from, err
	}
	seen := map[graph.Pair]bool{}
	var edges []Edge
	var present []bool
	e.mu.RLock()
	for _, d := range decisions {
		if (d.ChangesCleanGraph() || p.shadowed && d.Verdict.OnEvent() && d.Verdict != graph.Hold) && !seen[d.Pair] {
			edge, in := e.edge(denoise.Clean, d.Pair)
			seen[d.Pair], edges, present = true, append(edges, edge), append(present, in)
		}
	}
	applied := e.applied.Decisions
	e.mu.RUnlock()

	messages := make([]kafka.Message, len(edges))
	for i := range edges {
		if messages[i].Key = pairKey(edges[i].Src, edges[i].Dst); present[i] {
			messages[i].Value = marshal(&edges[i])
		}
	}
	// The state may rest on verdicts that a crash could still undo.
	if _, err := e.await(ctx, func(at position) bool { return at.stored.Decisions >= applied }); err != nil {
		return from, err
	}
	return next, p.cluster.Write(ctx, o.Name, messages)
}

// largestReject is where a rejected key or value is cut, far above Kafka's default limit on a record.
const largestReject = 4 << 20

func (p *publisher) sendRejects(ctx context.Context, o *outlet, from, end uint64) (uint64, error) {
	rejects, next, err := readRun(p.engine.store.Rejects, from, end, 1)
	if err != nil {
		return from, err
	}
	messages := make([]kafka.Message, len(rejects))
	for i, r := range rejects {
		headers := []kafka.Header{{Key: "reason", Value: []byte(r.Reason)}, {Key: "origin", Value: []byte(r.Origin)}}
		if max(len(r.Key), len(r.Value)) > largestReject {
			headers = append(headers, kafka.Header{Key: "cut", Value: fmt.Appendf(nil, "at %d bytes", largestReject)})
		}
		messages[i] = kafka.Message{Key: r.Key[:min(len(r.Key), largestReject)], Value: r.Value[:min(len(r.Value), largestReject)], Headers: headers}
	}
	return next, p.cluster.Write(ctx, o.Name, messages)
}

// Membership is a record of the communities topic.
type Membership struct {
	Node      string `json:"node"`
	Community int    `json:"community"`
}

// communitySender publishes what has changed since the survey that it last sent, or all of it if that is not known.
func (p *publisher) communitySender() func(context.Context, *outlet, uint64, uint64) (uint64, error) {
	var sent *survey
	return func(ctx context.Context, o *outlet, from, _ uint64) (uint64, error) {
		if sent == nil || sent.saved != from {
			sent = new(survey)
		}
		latest := p.engine.latestSurvey()
		var messages []kafka.Message
		for row, c := range latest.Communities {
			node := latest.Names[row]
			if before, had := sent.rows[node]; had && sent.Communities[before] == c {
				continue
			}
			if messages = append(messages, kafka.Message{Key: []byte(node)}); c != noCommunity {
				messages[len(messages)-1].Value = marshal(Membership{node, c})
			}
		}
		// After a failed write, some of either survey may stand on the topic.
		sent = nil
		err := p.cluster.Write(ctx, o.Name, messages)
		if err == nil {
			sent = latest
		}
		return latest.saved, err
	}
}
