package denoise

import (
	"cmp"
	"maps"
	"slices"

	"corvid/storage/graph"
)

// docket is the undecided: open cases, and inferred pairs that wait to come about.
type docket struct {
	// cases is keyed by unordered pair. queue lists those that this instance is to settle, oldest first.
	cases map[graph.Pair]*Case
	queue []*Case
	// inferred is in the order of inference, and may list pairs since withdrawn.
	inferred []graph.Decision
	owns     func(graph.Pair) bool
}

// Case is the held events of one pair at one instant, which share a verdict.
type Case struct {
	Opening graph.Decision
	Held    []graph.Decision
}

// Books is the part of what decisions have built that is in no page.
type Books struct {
	Sums
	Cases      []Case
	Inferences []graph.Decision
}

// Books returns a copy of them as they stand.
func (d *Denoiser) Books() Books {
	books := Books{d.Ledger.Sums, make([]Case, 0, len(d.docket.cases)), slices.Clone(d.docket.inferred)}
	books.Inferred = maps.Clone(books.Inferred)
	held := make([]graph.Decision, 0, books.Totals.Held)
	for _, c := range d.docket.cases {
		held = append(held, c.Held...)
		books.Cases = append(books.Cases, Case{c.Opening, held[len(held)-len(c.Held):]})
	}
	return books
}

// Reopen takes over the books that were saved with the index.
func (d *Denoiser) Reopen(saved Books) {
	d.Ledger.Totals, d.Ledger.Mutual, d.docket.inferred = saved.Totals, saved.Mutual, saved.Inferences
	maps.Copy(d.Ledger.Inferred, saved.Inferred)
	for _, c := range saved.Cases {
		d.docket.cases[c.Opening.Unordered()] = &c
	}
	d.docket.requeue()
}

func (k *docket) requeue() {
	k.queue = slices.DeleteFunc(slices.Collect(maps.Values(k.cases)), func(c *Case) bool { return !k.owns(c.Opening.Pair) })
	slices.SortFunc(k.queue, func(a, b *Case) int {
		return cmp.Or(cmp.Compare(a.Opening.Cause, b.Opening.Cause), cmp.Compare(a.Opening.Event, b.Opening.Event))
	})
}

// apply files a decision.
func (k *docket) apply(d *graph.Decision) {
	if d.Verdict == graph.Add {
		k.inferred = append(k.inferred, *d)
	}
	if d.Was == graph.Hold {
		k.release(d)
	}
	if d.Verdict == graph.Hold {
		k.hold(d)
	}
}

func (k *docket) release(d *graph.Decision) {
	c := k.cases[d.Unordered()]
	if c == nil {
		return
	}
	// Events mostly leave in the order they came.
	if c.Held[0].Event == d.Event {
		c.Held = c.Held[1:]
	} else {
		c.Held = slices.DeleteFunc(c.Held, func(held graph.Decision) bool { return held.Event == d.Event })
	}
	if len(c.Held) == 0 {
		delete(k.cases, d.Unordered())
	}
	for len(k.queue) > 0 && len(k.queue[0].Held) == 0 {
		k.queue[0], k.queue = nil, k.queue[1:]
	}
}

func (k *docket) hold(d *graph.Decision) {
	c := k.cases[d.Unordered()]
	if c == nil {
		c = &Case{Opening: *d}
		if k.cases[d.Unordered()] = c; k.owns(d.Pair) {
			k.queue = append(k.queue, c)
		}
	}
	c.Held = append(c.Held, *d)
}

// HasCases reports whether this instance holds any event that it is to settle.
func (d *Denoiser) HasCases() bool { return len(d.docket.queue) > 0 }
