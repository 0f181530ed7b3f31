package features

import (
	"corvid/internal/linalg"
	"corvid/storage/graph"
)

// How much of the graph around a source is read. These bound the cost at hubs. A depth is a number of a node's latest
// events, and a fan is a number of nodes whose events are read.
const (
	sourceDepth = 192
	targetDepth = 64
	partnersFan = 24
	secondDepth = 48
	secondFan   = 32
	thirdDepth  = 24
	nearbyLimit = partnersFan*secondDepth + secondFan*thirdDepth
)

// The indexes of SourceContext.Reach.
const (
	twoHops = iota
	threeHops
)

// SourceContext is what is computed once for a source, and serves all its targets. Its fields are for reading,
// after Set.
type SourceContext struct {
	StreamContext
	Node graph.NodeID
	// Past is the source's events, and Recent the latest of them, newest first.
	Past   graph.Past
	Recent []*graph.Edge
	// Vector is the source's inputs.
	Vector [SourceDim]float32

	// Partners are the other ends of the recent events. A partner's number, or rank, is 0 for the latest.
	Partners     graph.NodeSet
	partnerStats []partnerStats
	// allPartners, unless it is nil, holds every node that the source has met. It is Partners or partnersRead.
	allPartners  *graph.NodeSet
	partnersRead graph.NodeSet

	// Nearby nodes are two or three hops away. Reach[h][i] weighs the paths of h+2 hops to the i-th of them.
	Nearby graph.NodeSet
	Reach  [2][]float32

	// Signalled holds the nodes that have Signals. These and the fields below are set by FindSignals.
	Signalled  graph.NodeSet
	Signals    []Signals
	hasSignals bool
	peerSet    graph.NodeSet
	peers      []peer
	// cosineTerms has zeros for a node that is no peer, which spares a branch, and then an item for each peer.
	cosineTerms  []cosineTerms
	peerPasts    []graph.Past
	peerMeetings []peerMeeting
	// partnerWeights has a weight for each partner. The first latestPartners of them were met at one time.
	partnerWeights []float32
	latestPartners int

	taste taste

	// visits holds the events of a source that is not in the graph.
	visits []graph.Edge

	// These are scratch space.
	edges, targetEdges []*graph.Edge
	order              []int32
	scores             []float32
	window             [2*turnReach + 1]graph.Edge
	unread             Signals
}

// partnerStats sums up the source's recent events with one partner.
type partnerStats struct {
	last    graph.Time
	out, in bool
	// These count the partner's events among the source's latest 4, its latest 16, and all its recent ones.
	inLast4, inLast16, inRecent int16
}

// Facts are the plain findings about a pair, which baselines and explanations use.
type Facts struct {
	// Meetings counts the events between the two, in either direction. LastMet is set if there are any.
	Meetings int
	LastMet  graph.Time
	// Forward is set if a recent meeting ran from the source to the target.
	Forward bool
	// Active is set if the target has any events. LastActive is then the time of its latest.
	Active     bool
	LastActive graph.Time
	// LacksType is set for a stranger that has had no recent event of the type that is asked about.
	LacksType bool
	// Popularity counts the target's events among the stream's latest PopularityWindow.
	Popularity int
	// Common counts the recent partners that the two share.
	Common int
	// Transitions and Newcomers are from the target's [Signals]. They are 0 if the two have met.
	Transitions, Newcomers float32
}

// Set moves the context to a source at some moment.
func (c *SourceContext) Set(view graph.View, node graph.NodeID, at Moment) {
	c.visits = c.visits[:0]
	c.set(view, node, view.Node(node), at)
}

func (c *SourceContext) set(view graph.View, node graph.NodeID, events graph.Timeline, at Moment) {
	c.StreamContext.Set(view, at)
	c.hasSignals = false
	c.Node = node
	c.Past = events.Before(at.Time)
	c.Recent = c.Past.AppendRecent(c.Recent[:0], sourceDepth)
	c.DescribeSource(c.Vector[:], node, &c.Past, c.Recent)
	c.findPartners()
	c.allPartners = nil
	if len(c.Recent) == c.Past.Len() && !view.HasExpired() {
		c.allPartners = &c.Partners
	}
	c.findNearby()
}

// Describe writes the vector of the source and one target to dst. Without withReach, the inputs that come from Reach
// and Signals are zero.
func (c *SourceContext) Describe(dst []float32, target graph.NodeID, withReach bool) Facts {
	var facts Facts
	copy(dst, c.Vector[:])
	clear(dst[ofTypeAt:PairDim])
	past := c.View.Node(target).Before(c.Time)
	c.targetEdges = past.AppendRecent(c.targetEdges[:0], targetDepth)
	recent := c.targetEdges
	c.describeNode((*[nodeDim]float32)(dst[targetAt:]), target, &past, recent)
	c.describeSupplied(dst[targetSuppliedAt:], target, recent)
	if len(recent) > 0 {
		facts.Active = true
		facts.LastActive = recent[0].Time
		facts.Popularity = c.countInSpan(Span1024, &past, facts.LastActive)
	}
	facts.Common = c.describeShared((*[sharedDim]float32)(dst[sharedAt:]), target, recent, withReach)
	meetings := c.describeMeetings((*[meetingDim]float32)(dst[meetingAt:]), target, &past, &facts)
	describeLastEdge(dst[meetingEdgeAt:], meetings)
	c.describeTargetOfType((*[ofTypeDim]float32)(dst[ofTypeAt:]), recent)
	c.describePairOfType((*[ofTypeDim]float32)(dst[ofTypeAt:]), meetings)
	if facts.Meetings > 0 {
		return facts
	}

	// The rest is for first-time links only. A repeat has its own history to go by, and is spared the cost.
	c.FindSignals()
	facts.LacksType = c.Type != graph.AnyType && dst[ofTypeAt+ofTypeTargetEvents] == 0
	signals := c.signalsOf(target)
	facts.Transitions = signals.Transitions()
	facts.Newcomers = signals.Weights[SignalNewcomers] + 4*signals.Weights[SignalAlikeNewcomers]
	c.describeDemand((*[demandDim]float32)(dst[demandAt:]), target, &past, recent)
	c.describeTaste((*[tasteDim]float32)(dst[tasteAt:]), target, recent, dst[targetAt:])
	if withReach {
		describeSignals((*[signalDim]float32)(dst[signalAt:]), signals, past.Len())
		c.describeAudience((*[audienceDim]float32)(dst[audienceAt:]), target, recent)
		c.describeCosines((*[audienceDim]float32)(dst[audienceAt:]), target, &past)
	}
	return facts
}

// HasHad reports whether the source has had an event of some type with v, in either direction.
func (c *SourceContext) HasHad(v graph.NodeID, eventType graph.EventType) bool {
	if !c.HasMet(v) {
		return false
	}
	return eventType == graph.AnyType || c.anyMeeting(v, eventType.Covers)
}

// IsUnanswered reports whether v has linked to the source, which has not linked to v by an event of some type.
func (c *SourceContext) IsUnanswered(v graph.NodeID, eventType graph.EventType) bool {
	isIncoming := func(e *graph.Edge) bool { return e.Src == v && !c.View.Hides(e.Seq, c.Time) }
	isAnswer := func(e *graph.Edge) bool { return e.Dst == v && eventType.Covers(e) }
	return !c.View.Undirected() && c.anyMeeting(v, isIncoming) && !c.anyMeeting(v, isAnswer)
}

// anyMeeting reports whether one of the source's events with v passes a test. Of a very long history, it reads only
// the latest events.
func (c *SourceContext) anyMeeting(v graph.NodeID, passes func(*graph.Edge) bool) bool {
	const mostRead = 4096
	meetings := c.MeetingsWith(v)
	for i := meetings.Len() - 1; i >= max(0, meetings.Len()-mostRead); i-- {
		if passes(meetings.At(i)) {
			return true
		}
	}
	return false
}

// HasMet reports whether the source has had an event with v, even one that was dropped or has expired.
func (c *SourceContext) HasMet(v graph.NodeID) bool {
	if c.allPartners != nil {
		return c.allPartners.Find(v) >= 0
	}
	return c.Partners.Find(v) >= 0 || c.View.Pair(graph.Pair{Src: c.Node, Dst: v}).Count(c.Time) > 0
}

// findAllPartners sets allPartners, unless reading the source's past would cost more than looking up some hundreds
// of pairs does.
func (c *SourceContext) findAllPartners() {
	const mostRead = 3072
	if c.allPartners != nil || c.Past.Len() > mostRead || c.View.HasExpired() {
		return
	}
	c.allPartners = &c.partnersRead
	c.allPartners.Reset(mostRead)
	for run := range c.Past.Runs {
		for i := range run {
			c.allPartners.Add(run[i].Other(c.Node))
		}
	}
}

func (c *SourceContext) findPartners() {
	c.Partners.Reset(len(c.Recent))
	c.partnerStats = c.partnerStats[:0]
	for i, e := range c.Recent {
		rank, isNew := c.Partners.Add(e.Other(c.Node))
		if isNew {
			c.partnerStats = append(c.partnerStats, partnerStats{last: e.Time})
		}
		stats := &c.partnerStats[rank]
		stats.out = stats.out || e.Src == c.Node
		stats.in = stats.in || e.Dst == c.Node
		if i < 4 {
			stats.inLast4++
		}
		if i < 16 {
			stats.inLast16++
		}
		stats.inRecent++
	}
}

// findNearby spreads weight from the latest partners to theirs, and then one hop on from those that got the most.
func (c *SourceContext) findNearby() {
	c.Nearby.Reset(nearbyLimit)
	c.Reach[twoHops] = c.Reach[twoHops][:0]
	c.Reach[threeHops] = c.Reach[threeHops][:0]

	partners := c.Partners.Nodes[:min(partnersFan, c.Partners.Len())]
	c.View.Warm(partners)
	for rank, partner := range partners {
		c.spread(twoHops, partner, 1/float32(rank+2), secondDepth)
	}

	c.order = linalg.SelectTop(c.order, c.Reach[twoHops], secondFan)
	var second [secondFan]graph.NodeID
	for n, i := range c.order {
		second[n] = c.Nearby.Nodes[i]
	}
	c.View.Warm(second[:len(c.order)])
	for _, i := range c.order {
		c.spread(threeHops, c.Nearby.Nodes[i], c.Reach[twoHops][i], thirdDepth)
	}
}

// spread adds weight/4 to the reach of a node's latest partner, weight/5 to that of the one before, and so on.
func (c *SourceContext) spread(hops int, from graph.NodeID, weight float32, depth int) {
	past := c.View.Node(from).Before(c.Time)
	c.edges = past.AppendRecent(c.edges[:0], depth)
	previous := graph.NoNode
	divisor := float32(4)
	for _, e := range c.edges {
		to := e.Other(from)
		if to == previous || to == c.Node || to == from {
			continue
		}
		i, isNew := c.Nearby.Add(to)
		if isNew {
			c.Reach[twoHops] = append(c.Reach[twoHops], 0)
			c.Reach[threeHops] = append(c.Reach[threeHops], 0)
		}
		c.Reach[hops][i] += weight / divisor
		previous = to
		divisor++
	}
}
