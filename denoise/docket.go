package denoise

import (
	"slices"

	"corvid/storage/graph"
)

// docket is the undecided and the reversible: open cases, dropped events and
// inferred pairs. It follows from the decisions alone, so it is never saved.
type docket struct {
	// cases and dropped are keyed by unordered pair. A drop that a user ordered cannot be restored, so it is not listed.
	cases   map[graph.Pair]*doubt
	queue   []*doubt
	dropped map[graph.Pair][]graph.Decision
	// inferred is in the order of inference, and may list pairs since withdrawn.
	inferred []graph.Decision

	// latest has a byte for each record: its verdict, and above that its revision
	// up to the largest that fits. revisions has those that do not.
	latest    []uint8
	revisions map[graph.Seq]uint32
}

// doubt is a case: the held events of one pair at one instant, which share a verdict.
type doubt struct {
	opening graph.Decision
	held    []graph.Decision
}

func newDocket() docket {
	return docket{cases: map[graph.Pair]*doubt{}, dropped: map[graph.Pair][]graph.Decision{}, revisions: map[graph.Seq]uint32{}}
}

const verdictBits, largestRevision = 3, 31

func (k *docket) verdictOf(event graph.Seq) graph.Verdict {
	if int(event) >= len(k.latest) {
		return graph.Unjudged
	}
	return graph.Verdict(k.latest[event] % (1 << verdictBits))
}

// standing returns as much of a judged event's latest decision as the next one needs.
func (k *docket) standing(e *graph.Edge) graph.Decision {
	revision := max(uint32(k.latest[e.Seq]>>verdictBits), k.revisions[e.Seq])
	return graph.Decision{Event: e.Seq, Pair: e.Pair(), Time: e.Time, Verdict: k.verdictOf(e.Seq), Revision: revision}
}

// apply files a decision.
func (k *docket) apply(d *graph.Decision) {
	if d.Verdict == graph.Add {
		k.inferred = append(k.inferred, *d)
	}
	if !d.Verdict.OnEvent() {
		return
	}
	for len(k.latest) <= int(d.Event) {
		k.latest = append(k.latest, 0)
	}
	if k.latest[d.Event] = uint8(d.Verdict) | uint8(min(d.Revision, largestRevision))<<verdictBits; d.Revision > largestRevision {
		k.revisions[d.Event] = d.Revision
	}
	key := d.Unordered()
	switch {
	case d.Was == graph.Hold:
		k.release(key, d.Event)
	case d.Was == graph.Drop && len(k.dropped[key]) > 0:
		if k.dropped[key] = without(k.dropped[key], d.Event); len(k.dropped[key]) == 0 {
			delete(k.dropped, key)
		}
	}
	switch {
	case d.Verdict == graph.Hold:
		k.hold(key, d)
	case d.Verdict == graph.Drop && d.Reason != graph.UserDropped:
		k.dropped[key] = append(k.dropped[key], *d)
	}
}

func (k *docket) release(key graph.Pair, event graph.Seq) {
	c := k.cases[key]
	if c.held = without(c.held, event); len(c.held) == 0 {
		delete(k.cases, key)
	}
	for len(k.queue) > 0 && len(k.queue[0].held) == 0 {
		k.queue = k.queue[1:]
	}
}

func (k *docket) hold(key graph.Pair, d *graph.Decision) {
	c := k.cases[key]
	if c == nil {
		c = &doubt{opening: *d}
		k.cases[key], k.queue = c, append(k.queue, c)
	}
	c.held = append(c.held, *d)
}

// without removes an event's decision. They mostly leave in the order they came.
func without(list []graph.Decision, event graph.Seq) []graph.Decision {
	if list[0].Event == event {
		return list[1:]
	}
	return slices.DeleteFunc(list, func(d graph.Decision) bool { return d.Event == event })
}
