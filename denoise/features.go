package denoise

import (
	"slices"

	"corvid/internal/nn"
	"corvid/storage/graph"
	"corvid/walks/features"
)

const (
	// sideDepth is how many of an end's events are read on each side of the sample.
	sideDepth = 32
	// partnersCompared is how many of each end's latest partners are compared.
	partnersCompared = 96
	// pathFan is how many of an end's latest partners are searched for paths to the other end.
	pathFan = 24
	// burstRecency is the recency above which an event counts as part of a burst with the sample.
	burstRecency = 1.3
)

// featurizer computes the classifier's inputs, which inputs.go lists. It leaves the sample's own pair out of its
// ends' events, so that an observed event and a decoy are described alike.
type featurizer struct {
	view       graph.View
	verdicts   *VerdictTable
	visibility *graph.Visibility

	sample *sample
	// recency is scaled by the stream's mean gap near the sample.
	recency features.Recency
	// horizon is the time at which the sample's hindsight ends.
	horizon graph.Time
	// cutoff is the time 200 events before the sample. Partners gained since then are left out: they could come
	// from the sample's own spray, kept in error, and no decoy has such partners.
	cutoff graph.Time
	// dropsUntil is one hindsight before the sample. Later drops are not left out: they too could be of its own spray.
	dropsUntil graph.Time

	out [featureDim]float32
	// around holds each end's events near the sample.
	around [2][]graph.Edge
	// The rest are buffers. nearestGap has an item for each node in neighbours.
	neighbours, contacts graph.NodeSet
	nearestGap           []graph.Time
}

// extract returns a sample's features, which are valid until the next call.
func (f *featurizer) extract(s *sample) []float32 {
	// The stream's mean gap is measured over this many events on each side.
	const paceEvents = 128
	stream := f.view.Stream()
	earlierSiblings := countBefore(s.siblings, s.time)
	// timeAt returns the time some events away from the sample. Real siblings would take up places in the stream,
	// so made-up ones do too.
	timeAt := func(offset int) graph.Time {
		if offset < 0 {
			offset = min(-1, offset+earlierSiblings)
		} else {
			offset = max(0, offset-len(s.siblings)+earlierSiblings)
		}
		return stream.At(min(max(s.position+offset, 0), stream.Len()-1)).Time
	}
	f.sample = s
	f.cutoff = timeAt(min(0, s.reviewed-s.position) - 2*maxSpray)
	f.dropsUntil = min(f.cutoff, timeAt(-s.hindsight))
	f.horizon = timeAt(s.hindsight)
	eventsPerNanosecond := 2 * paceEvents / float32(timeAt(min(paceEvents, s.hindsight))-timeAt(-paceEvents)+1)
	f.recency = features.Recency{Now: s.time, PerNanosecond: 4 * eventsPerNanosecond, Falloff: 2.5}

	clear(f.out[:])
	for end, v := range [2]graph.NodeID{s.Src, s.Dst} {
		out := (*[endDim]float32)(f.out[end*endDim:])
		f.writeEnd(out, end, v)
		f.writeVolume(out, v, timeAt)
	}
	out := (*[pairDim]float32)(f.out[2*endDim:])
	f.writePair(out)
	f.writeContacts(out)
	f.writePartners(out)
	out[pairStreamPast] = f.recency.Of(timeAt(-2048))
	out[pairStreamHorizon] = f.recency.Of(f.horizon)
	out[pairHindsight] = nn.LogCount(s.hindsight) - 3
	return f.out[:]
}

// countBefore counts the edges before a time, in a list that is in order of time.
func countBefore(edges []graph.Edge, t graph.Time) int {
	count, _ := slices.BinarySearchFunc(edges, graph.Edge{Time: t}, byTime)
	return count
}

// gather returns an end's events around the sample, in order: those before it, those tied with it, and those after.
func (f *featurizer) gather(end int, v graph.NodeID) (before, tied, after []graph.Edge) {
	s := f.sample
	line := f.view.Node(v)
	at := line.Count(s.time)
	edges := line.AppendRange(f.around[end][:0], at-2*sideDepth, at+2*sideDepth)
	own := s.Unordered()
	edges = slices.DeleteFunc(edges, func(e graph.Edge) bool {
		pastHorizon := e.Time > s.time && e.Time >= f.horizon
		return e.Pair().Unordered() == own || pastHorizon || f.isLeftOut(&e)
	})
	if v == s.sprayer && len(s.siblings) > 0 {
		edges = append(edges, s.siblings...)
		slices.SortStableFunc(edges, byTime)
	}
	tieStart := countBefore(edges, s.time)
	tieEnd := countBefore(edges, s.time+1)

	excess := max(0, tieStart-sideDepth)
	edges = edges[:min(len(edges), tieStart+sideDepth)]
	edges = slices.Delete(edges, 0, excess)
	tieStart -= excess
	tieEnd = min(tieEnd-excess, len(edges))
	f.around[end] = edges
	return edges[:tieStart], edges[tieStart:tieEnd], edges[tieEnd:]
}

func (f *featurizer) isLeftOut(e *graph.Edge) bool {
	return f.visibility.Rejects(e.Seq, graph.Never) &&
		(e.Time < f.dropsUntil || f.verdicts.Of(e.Seq).Verdict() == graph.Delete)
}

func (f *featurizer) writeEnd(out *[endDim]float32, end int, v graph.NodeID) {
	before, tied, after := f.gather(end, v)
	slices.Reverse(before)
	f.writeSide((*[sideDim]float32)(out[endBefore:]), v, before)
	f.writeSide((*[sideDim]float32)(out[endAfter:]), v, after)
	firsts := 0
	for i := range tied {
		if tied[i].First {
			firsts++
		}
	}
	out[endTiedRepeats] = 2 * nn.LogCount(len(tied)-firsts)
	out[endTiedFirsts] = 2 * nn.LogCount(firsts)
	out[endPartners] = nn.LogCount(len(f.partners(v))) - 1
	out[endStart] = features.Never
	if start := f.view.FirstTime(v); start < f.sample.time {
		out[endStart] = f.recency.Of(start)
	}
}

// writeSide describes a node's events on one side of the sample. They come nearest first.
func (f *featurizer) writeSide(out *[sideDim]float32, v graph.NodeID, edges []graph.Edge) {
	ranks := [...]int{sideRecency1: 1, sideRecency2: 2, sideRecency4: 4, sideRecency8: 8, sideRecency16: 16}
	for input, rank := range ranks {
		out[input] = features.Never
		if rank <= len(edges) {
			out[input] = f.recency.Of(edges[rank-1].Time)
		}
	}
	out[sideRepeatIn] = features.Never
	out[sideFirstIn] = features.Never
	out[sideRepeatOut] = features.Never
	out[sideFirstOut] = features.Never
	nearestInput := [2][2]int{{sideRepeatIn, sideFirstIn}, {sideRepeatOut, sideFirstOut}}
	var firsts, outgoing, nearFirstsOut, burstFirstsOut, burstRepeats int
	for i := range edges {
		e := &edges[i]
		isOut := int(nn.Indicator(e.Src == v))
		isFirst := int(nn.Indicator(e.First))
		recency := f.recency.Of(e.Time)
		input := nearestInput[isOut][isFirst]
		out[input] = max(out[input], recency)
		firsts += isFirst
		outgoing += isOut
		if i < 6 {
			nearFirstsOut += isFirst * isOut
		}
		if recency > burstRecency {
			burstFirstsOut += isFirst * isOut
			burstRepeats += 1 - isFirst
		}
	}
	perEvent := 2 / float32(len(edges)+1)
	out[sideEvents] = nn.LogCount(len(edges))
	out[sideFirstShare] = float32(firsts) * perEvent
	out[sideOutShare] = float32(outgoing) * perEvent
	out[sideNearFirstsOut] = float32(nearFirstsOut) / 3
	out[sideBurstFirstsOut] = 2 * nn.LogCount(burstFirstsOut)
	out[sideBurstRepeats] = 2 * nn.LogCount(burstRepeats)
	if len(edges) > 0 {
		out[sideNearestIsFirst] = nn.Indicator(edges[0].First)
		out[sideNearestIsOut] = nn.Indicator(edges[0].Src == v)
	}
}

// writeVolume counts a node's events over longer stretches than gather reads.
func (f *featurizer) writeVolume(out *[endDim]float32, v graph.NodeID, timeAt func(offset int) graph.Time) {
	s := f.sample
	nodeLine := f.view.Node(v)
	pairLine := f.view.Pair(s.Pair)
	eventsBefore := func(t graph.Time) int {
		count := nodeLine.Count(t) - pairLine.Count(t)
		if v == s.sprayer {
			count += countBefore(s.siblings, t)
		}
		return count
	}
	before := eventsBefore(s.time)
	out[endEvents] = nn.LogCount(before) - 1
	out[endEventsLast256] = nn.LogCount(before - eventsBefore(timeAt(-256)))
	out[endEventsLast2048] = nn.LogCount(before - eventsBefore(timeAt(-2048)))
	out[endEventsLastPopular] = nn.LogCount(before - eventsBefore(timeAt(-popularDepth)))
	through := eventsBefore(s.time + 1)
	out[endEventsNext256] = nn.LogCount(max(0, eventsBefore(timeAt(min(256, s.hindsight)))-through))
	out[endEventsInHindsight] = nn.LogCount(max(0, eventsBefore(f.horizon)-through))
}

// writePair describes the pair's earlier events, and how alike its two nodes are.
func (f *featurizer) writePair(out *[pairDim]float32) {
	s := f.sample
	past := f.view.Pair(s.Pair).Before(s.time)
	out[pairEvents] = nn.LogCount(past.Len())
	out[pairLastEvent] = features.Never
	if last, met := past.Last(); met {
		out[pairLastEvent] = f.recency.Of(last)
	}
	out[pairCosine] = 2 * f.view.NodeFeatures(s.Src, graph.Never).Cosine(f.view.NodeFeatures(s.Dst, graph.Never))
}

// writeContacts describes the third nodes that both ends met around the sample.
func (f *featurizer) writeContacts(out *[pairDim]float32) {
	s := f.sample
	f.neighbours.Reset(len(f.around[0]))
	f.nearestGap = f.nearestGap[:0]
	for i := range f.around[0] {
		e := &f.around[0][i]
		n, isNew := f.neighbours.Add(e.Other(s.Src))
		if isNew {
			f.nearestGap = append(f.nearestGap, graph.Never)
		}
		f.nearestGap[n] = min(f.nearestGap[n], max(e.Time-s.time, s.time-e.Time))
	}
	out[pairContactBoth] = features.Never
	out[pairContactSrc] = features.Never
	out[pairContactDst] = features.Never
	f.contacts.Reset(len(f.around[1]))
	events := 0
	for i := range f.around[1] {
		e := &f.around[1][i]
		n := f.neighbours.Find(e.Other(s.Dst))
		if n < 0 {
			continue
		}
		f.contacts.Add(e.Other(s.Dst))
		events++
		withSrc := f.recency.Of(s.time + f.nearestGap[n])
		withDst := f.recency.Of(e.Time)
		out[pairContactBoth] = max(out[pairContactBoth], min(withSrc, withDst))
		out[pairContactSrc] = max(out[pairContactSrc], withSrc)
		out[pairContactDst] = max(out[pairContactDst], withDst)
	}
	out[pairContacts] = 2 * nn.LogCount(f.contacts.Len())
	out[pairContactEvents] = nn.LogCount(events)
}

func (f *featurizer) partners(v graph.NodeID) []partner {
	return f.verdicts.partnersBefore(v, f.cutoff)
}

func (f *featurizer) latestPartners(v graph.NodeID, n int) []partner {
	partners := f.partners(v)
	return partners[max(0, len(partners)-n):]
}

// writePartners describes how the ends' partners overlap, directly and one link apart.
func (f *featurizer) writePartners(out *[pairDim]float32) {
	ofSrc := f.latestPartners(f.sample.Src, partnersCompared)
	ofDst := f.latestPartners(f.sample.Dst, partnersCompared)

	f.setNeighbours(ofSrc)
	f.writePaths((*[pathDim]float32)(out[pairPathsFromDst:]), ofDst)
	f.setNeighbours(ofDst)
	f.writePaths((*[pathDim]float32)(out[pairPathsFromSrc:]), ofSrc)

	common := 0
	var allocation float32
	for _, p := range ofSrc {
		if f.neighbours.Find(p.node) >= 0 {
			common++
			allocation += 1 / float32(1+len(f.partners(p.node)))
		}
	}
	out[pairCommonPartners] = 2 * nn.LogCount(common)
	out[pairResourceAllocation] = nn.Log1p(100*allocation) / 2
}

func (f *featurizer) setNeighbours(partners []partner) {
	f.neighbours.Reset(len(partners))
	for _, p := range partners {
		f.neighbours.Add(p.node)
	}
}

// writePaths describes the links from one end's partners to the other's, which are in f.neighbours.
func (f *featurizer) writePaths(out *[pathDim]float32, partners []partner) {
	partners = partners[max(0, len(partners)-pathFan):]
	var paths, partnersOnPaths int
	var weight float32
	for _, p := range partners {
		beyond := f.latestPartners(p.node, 2*pathFan)
		found := 0
		for _, next := range beyond {
			if f.neighbours.Find(next.node) >= 0 {
				found++
			}
		}
		paths += found
		partnersOnPaths += min(found, 1)
		weight += float32(found) / float32(1+len(beyond))
	}
	out[pathCount] = nn.LogCount(paths)
	out[pathPartnerShare] = 3 * float32(partnersOnPaths) / float32(len(partners)+1)
	out[pathWeight] = nn.Log1p(100*weight/float32(len(partners)+1)) / 1.5
}
