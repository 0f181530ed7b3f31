package denoise

import (
	"fmt"
	"slices"
	"sort"

	"corvid/storage/graph"
)

// Ledger is the standing of every directed pair. Its clean view is the clean graph.
type Ledger struct {
	standings map[graph.Pair]*Standing
	// out and in list the other ends of each node's pairs, in no order.
	out, in [][]graph.NodeID
	// partners lists, in order of time, the nodes that each has a kept event with.
	partners [][]partner

	// mutual counts the pairs whose reverse was kept first.
	mutual int
	shadow bool

	Totals Totals
}

// partner is a node that another has had a kept event with, since the time of the first to be kept.
type partner struct {
	node  graph.NodeID
	since graph.Time
}

// Totals counts events by their standing verdict, and pairs in the clean graph by their origin.
type Totals struct {
	Kept     int `json:"kept"`
	Held     int `json:"held"`
	Dropped  int `json:"dropped"`
	Restored int `json:"restored" doc:"Kept events that had been dropped"`
	Deleted  int `json:"deleted"`
	Observed int `json:"observed_pairs" doc:"Pairs with a kept event"`
	Inferred int `json:"inferred_pairs"`
}

// Standing is what has become of one pair's events.
type Standing struct {
	// Settled is the kept and the dropped together.
	Raw, Kept, Settled Tally
	Held, Dropped      uint32
	// Inferred is set while the pair is in the clean graph without a kept event, as of InferredAt.
	Inferred   bool
	InferredAt graph.Time
}

// Tally counts events and keeps the span of their times.
type Tally struct {
	Count       uint32
	First, Last graph.Time
}

func (t *Tally) add(at graph.Time) {
	if t.Count++; t.Count == 1 {
		t.First, t.Last = at, at
	}
	t.First, t.Last = min(t.First, at), max(t.Last, at)
}

// View is a choice of pairs.
type View string

// The views. Clean holds the pairs with a kept event, and inferred pairs.
const (
	Clean   View = "clean"
	Raw     View = "raw"
	Held    View = "held"
	Dropped View = "dropped"
)

// In returns a pair's events in a view, and whether the view holds the pair.
// Only the clean and raw views have their times.
func (l *Ledger) In(view View, p graph.Pair) (events Tally, in bool) {
	s := l.Standing(p)
	switch view {
	case Clean:
		if events = s.Kept; l.shadow {
			events = s.Settled
		}
		return events, events.Count > 0 || s.Inferred
	case Raw:
		events = s.Raw
	case Held:
		events.Count = s.Held
	case Dropped:
		events.Count = s.Dropped
	default:
		panic(fmt.Sprintf("denoise: no view %q", view))
	}
	return events, events.Count > 0
}

// PairsOf returns every pair that has the node at one end, and has ever been observed or inferred.
func (l *Ledger) PairsOf(v graph.NodeID) (pairs []graph.Pair) {
	if int(v) >= len(l.out) {
		return nil
	}
	for _, dst := range l.out[v] {
		pairs = append(pairs, graph.Pair{Src: v, Dst: dst})
	}
	for _, src := range l.in[v] {
		pairs = append(pairs, graph.Pair{Src: src, Dst: v})
	}
	return pairs
}

// Linked calls visit for each pair that starts at a node and has observed events in a view.
func (l *Ledger) Linked(src graph.NodeID, view View, visit func(dst graph.NodeID, events uint32)) {
	if int(src) >= len(l.out) {
		return
	}
	for _, dst := range l.out[src] {
		if events, _ := l.In(view, graph.Pair{Src: src, Dst: dst}); events.Count > 0 {
			visit(dst, events.Count)
		}
	}
}

// Standing returns a pair's standing, which is zero for an unknown pair.
func (l *Ledger) Standing(p graph.Pair) Standing {
	if s := l.standings[p]; s != nil {
		return *s
	}
	return Standing{}
}

// Observe counts an event as soon as it is stored. No verdict depends on this.
func (l *Ledger) Observe(e *graph.Edge) { l.open(e.Pair()).Raw.add(e.Time) }

func (l *Ledger) open(p graph.Pair) *Standing {
	s := l.standings[p]
	if s == nil {
		if l.standings == nil {
			l.standings = map[graph.Pair]*Standing{}
		}
		for len(l.out) <= int(max(p.Src, p.Dst)) {
			l.out, l.in, l.partners = append(l.out, nil), append(l.in, nil), append(l.partners, nil)
		}
		s = &Standing{}
		l.standings[p] = s
		l.out[p.Src], l.in[p.Dst] = append(l.out[p.Src], p.Dst), append(l.in[p.Dst], p.Src)
	}
	return s
}

// established reports whether the two nodes have a kept event, either way.
func (l *Ledger) established(p graph.Pair) bool {
	return l.Standing(p).Kept.Count > 0 || l.Standing(p.Reversed()).Kept.Count > 0
}

func (l *Ledger) partnersBefore(v graph.NodeID, t graph.Time) []partner {
	if int(v) >= len(l.partners) {
		return nil
	}
	list := l.partners[v]
	return list[:sort.Search(len(list), func(i int) bool { return list[i].since >= t })]
}

func (l *Ledger) apply(d *graph.Decision) {
	s := l.open(d.Pair)
	switch d.Was {
	case graph.Hold:
		s.Held--
		l.Totals.Held--
	case graph.Drop:
		s.Dropped--
		s.Settled.Count--
		l.Totals.Dropped--
	case graph.Keep:
		l.unkeep(s, d.Pair)
	}
	if d.Verdict == graph.Keep || d.Verdict == graph.Drop {
		s.Settled.add(d.Time)
	}
	if d.Reason == graph.Restored {
		l.Totals.Restored++
	}
	switch d.Verdict {
	case graph.Keep:
		l.keep(s, d)
	case graph.Hold:
		s.Held++
		l.Totals.Held++
	case graph.Drop:
		s.Dropped++
		l.Totals.Dropped++
	case graph.Delete:
		s.Raw.Count--
		l.Totals.Deleted++
	case graph.Add:
		s.Inferred, s.InferredAt = true, d.Time
		l.Totals.Inferred++
	case graph.Withdraw:
		s.Inferred = false
		l.Totals.Inferred--
	}
}

func (l *Ledger) keep(s *Standing, d *graph.Decision) {
	if s.Kept.Count == 0 {
		l.Totals.Observed++
		if d.Src != d.Dst && !l.established(d.Pair) {
			l.addPartner(d.Src, partner{d.Dst, d.Time})
			l.addPartner(d.Dst, partner{d.Src, d.Time})
		} else if d.Src != d.Dst {
			l.mutual++
		}
	}
	s.Kept.add(d.Time)
	l.Totals.Kept++
}

func (l *Ledger) unkeep(s *Standing, p graph.Pair) {
	s.Settled.Count--
	l.Totals.Kept--
	if s.Kept.Count--; s.Kept.Count > 0 {
		return
	}
	l.Totals.Observed--
	if l.established(p) {
		l.mutual--
		return
	}
	for _, ends := range [2]graph.Pair{p, p.Reversed()} {
		l.partners[ends.Src] = slices.DeleteFunc(l.partners[ends.Src], func(other partner) bool { return other.node == ends.Dst })
	}
}

func (l *Ledger) addPartner(v graph.NodeID, p partner) {
	l.partners[v] = slices.Insert(l.partners[v], len(l.partnersBefore(v, p.since+1)), p)
}

// Page returns up to limit pairs of a view, in the order of their ids and
// starting at from, and the pair that the next page starts at, if there is one.
// Unless node is NoNode, only pairs with that end are listed.
func (l *Ledger) Page(view View, node graph.NodeID, from graph.Pair, limit int) (pairs []graph.Pair, next graph.Pair, more bool) {
	// take reports whether there is room for more.
	take := func(src graph.NodeID, targets ...graph.NodeID) bool {
		for _, dst := range targets {
			p := graph.Pair{Src: src, Dst: dst}
			if src < from.Src || src == from.Src && dst < from.Dst {
				continue
			}
			if _, in := l.In(view, p); in {
				if len(pairs) == limit {
					next, more = p, true
					return false
				}
				pairs = append(pairs, p)
			}
		}
		return true
	}
	switch {
	case node == graph.NoNode:
		for src := from.Src; int(src) < len(l.out) && take(src, sorted(l.out[src])...); {
			src++
		}
	case int(node) < len(l.out):
		for _, src := range slices.Compact(sorted(append(slices.Clip(l.in[node]), node))) {
			if src == node && !take(src, sorted(l.out[src])...) || src != node && !take(src, node) {
				break
			}
		}
	}
	return pairs, next, more
}

func sorted(nodes []graph.NodeID) []graph.NodeID { return slices.Sorted(slices.Values(nodes)) }
