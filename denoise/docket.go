package denoise

import (
	"slices"

	"corvid/storage/graph"
)

// docket is the undecided and the reversible: open cases, dropped events and
// inferred pairs. It follows from the decisions alone, so it is never saved.
type docket struct {
	// cases and dropped are keyed by unordered pair.
	cases   map[graph.Pair]*doubt
	queue   []*doubt
	dropped map[graph.Pair][]graph.Decision
	// inferred is in the order of inference, and may list pairs since withdrawn.
	inferred []graph.Decision
}

// doubt is a case: the held events of one pair at one instant, which share a verdict.
type doubt struct {
	opening graph.Decision
	held    []graph.Decision
}

func newDocket() docket {
	return docket{cases: map[graph.Pair]*doubt{}, dropped: map[graph.Pair][]graph.Decision{}}
}

// apply files a decision, and returns the verdict that it replaces.
func (k *docket) apply(d *graph.Decision) (was graph.Verdict) {
	key := d.Unordered()
	switch {
	case d.Verdict == graph.Add:
		k.inferred = append(k.inferred, *d)
	case d.Verdict == graph.Hold:
		k.hold(key, d)
	case d.Reason == graph.Restored:
		if k.dropped[key] = without(k.dropped[key], d.Event); len(k.dropped[key]) == 0 {
			delete(k.dropped, key)
		}
		return graph.Drop
	case d.Revision > 1:
		c := k.cases[key]
		if c.held = without(c.held, d.Event); len(c.held) == 0 {
			delete(k.cases, key)
		}
		if d.Verdict == graph.Drop {
			k.dropped[key] = append(k.dropped[key], *d)
		}
		for len(k.queue) > 0 && len(k.queue[0].held) == 0 {
			k.queue = k.queue[1:]
		}
		return graph.Hold
	}
	return graph.Unjudged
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
