package predict

import (
	"corvid/internal/linalg"
	"corvid/storage/graph"
)

// The most candidates of each kind. Those by reach, by signal and by popularity are taken once for each measure.
const (
	maxPartners  = 128
	maxEligible  = 64
	maxUnmet     = 16
	maxNearby    = 24
	maxActive    = 24
	maxPopular   = 40
	maxSignalled = 24

	// candidateLimit leaves room to fill up a list, and for as many that a caller hands in.
	candidateLimit = maxPartners + maxEligible + maxUnmet + 2*maxNearby + maxActive + 3*maxPopular +
		(len(candidateSignals)+2)*maxSignalled + 2*MaxK
	// mostTested is above the number of nodes in all the lists that candidates are taken from.
	mostTested = 16_000
)

// candidates gathers the nodes worth scoring for one source.
type candidates struct {
	graph.NodeSet
	// priors has a rough weight for each candidate, from its places in the lists that it was taken from.
	priors []float32
	// firstStranger is the number of the first candidate that is not there as a partner, or by name.
	firstStranger int

	from *sourceContext
	// query is the one being answered, and kind is its source's type of node.
	query Query
	kind  graph.Kind
	// eventType is the type of event by which links are new or not.
	eventType graph.EventType
	// featured is above the number of any node with no events that may be offered for its features.
	featured graph.NodeID
	// reversed asks for nodes that could link to the source, not from it.
	reversed bool

	// active holds the nodes in some of the stream's events, and popularity has a count for each.
	active     graph.NodeSet
	popularity []float32

	// tested holds the nodes that isListableStranger has been asked about, and isListable its answer for each.
	tested     graph.NodeSet
	isListable []bool

	// These are scratch space.
	kept   []leader
	best   leaders
	scores []float32
	edges  []*graph.Edge
	order  []int32
}

// gather collects candidates for a query, and at least q.K if that many qualify. Past partners come first.
func (c *candidates) gather(from *sourceContext, q Query) {
	c.start(from, q)
	c.reversed = c.isOnlyEverATarget()
	c.collect()
	c.prune()
}

// gatherAsSource is gather for a node that is known to be the source, whatever it has been so far.
func (c *candidates) gatherAsSource(from *sourceContext, q Query) {
	c.start(from, q)
	c.collect()
	c.prune()
}

// gatherClass is gatherAsSource for training. It takes New to mean the nodes that the source has never met, by any
// type of event, and Repeat the others.
func (c *candidates) gatherClass(from *sourceContext, links Links) {
	c.start(from, Query{Links: links})
	c.eventType = graph.AnyType
	c.featured = featuredAround(&from.StreamContext)
	c.collect()
}

func (c *candidates) collect() {
	q := &c.query
	c.priors = c.priors[:0]
	if q.Among != nil {
		c.addAmong()
		c.firstStranger = c.Len()
		return
	}
	c.Reset(candidateLimit)
	if q.Links != New || c.eventType != graph.AnyType {
		c.addPartners()
		c.fillFromPast()
	}
	c.firstStranger = c.Len()
	if q.Links == Repeat || q.Links == Unanswered {
		return
	}
	c.tested.Reset(mostTested)
	c.isListable = c.isListable[:0]
	c.addSignalled()
	for _, reach := range c.from.Reach {
		c.addBest(c.from.Nearby.Nodes, reach, maxNearby)
	}
	c.addActiveAndPopular()
	c.addUnmet()
	if q.Eligible != nil {
		c.fillFromEligible()
	} else {
		c.fillFromGraph()
	}
}

// prune drops the strangers that are low in the few lists that hold them. They hardly ever rank high, and their inputs
// are most of a query's cost. The first K by any one measure stay, so that a baseline finds its whole list.
func (c *candidates) prune() {
	const fewestKept = 80
	strangers := c.priors[c.firstStranger:]
	if len(strangers) <= fewestKept {
		return
	}
	bar := priorOf(max(c.query.K, listLength) - 1)
	c.order = linalg.SelectTop(c.order, strangers, fewestKept)
	for _, i := range c.order {
		bar = min(bar, strangers[i])
	}
	c.kept = c.kept[:0]
	for i, prior := range c.priors {
		if i < c.firstStranger || prior >= bar {
			c.kept = append(c.kept, leader{node: c.Nodes[i], score: prior})
		}
	}
	c.Reset(candidateLimit)
	c.priors = c.priors[:0]
	for _, kept := range c.kept {
		c.Add(kept.node)
		c.priors = append(c.priors, kept.score)
	}
}

// priorOf returns what a place in one list adds to a prior. Places count from 0.
func priorOf(place int) float32 { return 1 / float32(place+4) }

func (c *candidates) start(from *sourceContext, q Query) {
	c.from = from
	c.query = q
	c.reversed = false
	c.featured = from.View.Featured()
	c.eventType = from.Type
	view := from.View
	switch {
	case from.Node != graph.NoNode:
		c.kind = view.Names().Kind(from.Node)
	case q.OwnType != "":
		c.kind = view.KindNamed(q.OwnType)
	default:
		c.kind = graph.AnyKind
	}
}

// isOnlyEverATarget reports whether the stream shows the queried node's side, or its type, as destinations alone.
func (c *candidates) isOnlyEverATarget() bool {
	view := c.from.View
	t := c.from.Time
	if c.from.isVisitor {
		return false
	}
	if view.TwoSided(t) && view.WasTarget(c.from.Node, t) {
		return true
	}
	return !view.KindsLink(c.kind, graph.AnyKind, t) && view.KindsLink(graph.AnyKind, c.kind, t)
}

// addAmong adds the nodes that the query names, even those of a sort that the source has never linked to.
func (c *candidates) addAmong() {
	c.Reset(len(c.query.Among) + MaxK)
	for _, v := range c.query.Among {
		if v != graph.NoNode && v != c.from.Node && c.isWanted(v) {
			c.add(v, c.Len())
		}
	}
}

func (c *candidates) addPartners() {
	from := c.from
	for _, v := range from.Partners.Nodes {
		if c.Len() < maxPartners {
			c.offer(v)
		}
	}
	// Older partners come from an even sample of the rest of the source's past.
	older := from.Past.Len() - len(from.Recent)
	stride := 1 + older/maxPartners
	for i := older - 1; i >= 0 && c.Len() < maxPartners; i -= stride {
		c.offerPartner(from.Past.At(i))
	}
}

func (c *candidates) offerPartner(e *graph.Edge) {
	if !c.from.View.Hides(e.Seq, c.from.Time) {
		c.offer(e.Other(c.from.Node))
	}
}

// add takes a node that qualifies, from some place in a list. Places count from 0.
func (c *candidates) add(v graph.NodeID, place int) {
	i, isNew := c.Add(v)
	if isNew {
		c.priors = append(c.priors, 0)
	}
	c.priors[i] += priorOf(place)
}

// offer adds a node if it qualifies.
func (c *candidates) offer(v graph.NodeID) {
	if c.Find(v) < 0 && c.mayLink(v) && c.isWanted(v) {
		c.add(v, c.Len())
	}
}

func (c *candidates) isAllowed(v graph.NodeID) bool { return c.query.Allow == nil || c.query.Allow(v) }

// isWanted reports whether the query asks about a link to v.
func (c *candidates) isWanted(v graph.NodeID) bool {
	if !c.isAllowed(v) {
		return false
	}
	switch c.query.Links {
	case New:
		return !c.from.HasHad(v, c.eventType)
	case Repeat:
		return c.from.HasHad(v, c.eventType)
	case Unanswered:
		return c.from.IsUnanswered(v, c.eventType)
	}
	return true
}

// mayLink reports whether the graph could have a link between the source and v, which has had events.
func (c *candidates) mayLink(v graph.NodeID) bool {
	view := c.from.View
	t := c.from.Time
	switch {
	case view.Knows(c.from.Node, t):
		return view.MayLink(c.pair(v), t)
	case c.reversed:
		return view.WasSource(v, t) && c.typesLink(v)
	}
	return view.WasTarget(v, t) && c.typesLink(v)
}

// typesLink reports whether nodes of the source's type and of v's have linked.
func (c *candidates) typesLink(v graph.NodeID) bool {
	view := c.from.View
	if c.reversed {
		return view.KindsLink(view.Names().Kind(v), c.kind, c.from.Time)
	}
	return c.kind == graph.AnyKind || view.KindsLink(c.kind, view.Names().Kind(v), c.from.Time)
}

// pair returns the link that a candidate stands for.
func (c *candidates) pair(v graph.NodeID) graph.Pair {
	if c.reversed {
		return graph.Pair{Src: v, Dst: c.from.Node}
	}
	return graph.Pair{Src: c.from.Node, Dst: v}
}
