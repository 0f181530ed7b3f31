package denoise

import (
	"maps"
	"slices"

	"corvid/storage/graph"
)

// Remove deletes one event of a pair or, if that is 0, all its events up to a time. The result is valid until the next call.
func (d *Denoiser) Remove(cause graph.Seq, p graph.Pair, event graph.Seq, upTo graph.Time) []graph.Decision {
	d.begin(cause)
	line, standing := d.view.Pair(p), d.Ledger.Standing(p)
	// Going back from the newest, the search ends with the last event that has not been deleted already.
	for i, left := line.Len()-1, standing.Settled.Count+standing.Held; i >= 0 && left > 0; i-- {
		e := line.At(i)
		if e.Pair() != p || d.docket.verdictOf(e.Seq) == graph.Delete {
			continue
		}
		if left--; e.Seq == event || event == 0 && e.Time <= upTo {
			d.decide(d.docket.standing(e), graph.Delete, graph.Deleted, 0)
		}
		if e.Seq == event {
			break
		}
	}
	slices.Reverse(d.decisions)
	return d.decisions
}

// Without returns what was learned, less what refers to some nodes.
func (l Learned) Without(gone func(graph.NodeID) bool) Learned {
	touches := func(p graph.Pair) bool { return gone(p.Src) || gone(p.Dst) }
	l.Practice.Unstudied = slices.DeleteFunc(slices.Clone(l.Practice.Unstudied), func(d graph.Decision) bool { return touches(d.Pair) })
	l.Practice.Owed = slices.DeleteFunc(slices.Clone(l.Practice.Owed), func(o Owed) bool { return touches(o.Pick.Pair) })
	l.Rules, l.Labelling = maps.Clone(l.Rules), Labelling{}
	maps.DeleteFunc(l.Rules, func(p graph.Pair, _ graph.Verdict) bool { return touches(p) })
	return l
}
