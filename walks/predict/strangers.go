package predict

import (
	"corvid/internal/nn"
	"corvid/storage/graph"
	"corvid/walks/features"
)

// The methods in this file find candidates among strangers: the nodes that the source has not met.

// leader is a node and its score by some measure.
type leader struct {
	node  graph.NodeID
	score float32
}

// leaders keeps the nodes with the highest positive scores, best first.
type leaders struct {
	list []leader
	size int
	// bar is the score that a node must beat to enter.
	bar float32
}

func (l *leaders) reset(size int) { *l = leaders{list: l.list[:0], size: size} }

// enter takes in a node whose score is above the bar.
func (l *leaders) enter(v graph.NodeID, score float32) {
	if len(l.list) < l.size {
		l.list = append(l.list, leader{})
	}
	at := len(l.list) - 1
	for ; at > 0 && l.list[at-1].score < score; at-- {
		l.list[at] = l.list[at-1]
	}
	l.list[at] = leader{node: v, score: score}
	if len(l.list) == l.size {
		l.bar = l.list[l.size-1].score
	}
}

// isListableStranger reports whether a node is a stranger that may be listed. Many lists ask about the same nodes.
func (c *candidates) isListableStranger(v graph.NodeID) bool {
	i, isNew := c.tested.Add(v)
	if isNew {
		c.isListable = append(c.isListable, c.isAllowed(v) && c.mayLink(v) && !c.from.HasMet(v))
	}
	return c.isListable[i]
}

// addLeaders adds the nodes in c.best.
func (c *candidates) addLeaders() {
	for place, best := range c.best.list {
		c.add(best.node, place)
	}
}

// addBest adds the n strangers with the highest scores.
func (c *candidates) addBest(nodes []graph.NodeID, scores []float32, n int) {
	c.best.reset(n)
	for i, score := range scores {
		if score > c.best.bar && c.isListableStranger(nodes[i]) {
			c.best.enter(nodes[i], score)
		}
	}
	c.addLeaders()
}

// candidateSignals are the signals whose leaders are candidates. The others lead to much the same nodes.
var candidateSignals = [...]int{
	features.SignalLastPartner, features.SignalRecent, features.SignalAlikeTurn, features.SignalSameStretch,
	features.SignalAlike, features.SignalAlikeRecent, features.SignalNewcomers, features.SignalAlikeNewcomers,
}

func (c *candidates) addSignalled() {
	from := c.from
	from.FindSignals()
	nodes := from.Signalled.Nodes
	// The scores are a row for each signal, and a last one for transitions.
	c.scores = nn.Resized(c.scores, (len(candidateSignals)+1)*len(nodes))
	for i := range nodes {
		signals := &from.Signals[i]
		for row, signal := range candidateSignals {
			c.scores[row*len(nodes)+i] = signals.Weights[signal]
		}
		c.scores[len(candidateSignals)*len(nodes)+i] = signals.Transitions()
	}
	for row := range len(candidateSignals) {
		c.addBest(nodes, c.scores[row*len(nodes):][:len(nodes)], maxSignalled)
	}
	c.addBest(nodes, c.scores[len(candidateSignals)*len(nodes):], 2*maxSignalled)
}

// addActiveAndPopular adds the nodes of the stream's last events, and those that are popular over three spans.
func (c *candidates) addActiveAndPopular() {
	const shortSpan, longSpan, longSample = 160, 24576, 768
	stream := &c.from.Stream
	c.edges = stream.AppendRecent(c.edges[:0], features.PopularityWindow)
	c.countEnds()
	place := 0
	for _, v := range c.active.Nodes {
		if place == maxActive {
			break
		}
		if c.isListableStranger(v) {
			c.add(v, place)
			place++
		}
	}
	c.addBest(c.active.Nodes, c.popularity, maxPopular)

	c.edges = c.edges[:min(len(c.edges), shortSpan)]
	c.countEnds()
	c.addBest(c.active.Nodes, c.popularity, maxPopular)

	c.edges = c.edges[:0]
	span := min(longSpan, stream.Len())
	stride := 1 + span/longSample
	for age := features.PopularityWindow; age < span; age += stride {
		e := stream.At(stream.Len() - 1 - age)
		if !c.from.View.Hides(e.Seq, c.from.Time) {
			c.edges = append(c.edges, e)
		}
	}
	c.countEnds()
	c.addBest(c.active.Nodes, c.popularity, maxPopular)
}

// countEnds sets active and popularity from c.edges. An event counts 1 for the node at the end that is being offered,
// which is the destination unless the list is reversed, and a quarter for the other. Those of another type than the
// one asked about count an eighth as much.
func (c *candidates) countEnds() {
	c.active.Reset(2 * len(c.edges))
	c.popularity = c.popularity[:0]
	oneEnd := c.from.View.TwoSided(c.from.Time)
	for _, e := range c.edges {
		offered, other := e.Dst, e.Src
		if c.reversed {
			offered, other = other, offered
		}
		weight := float32(1)
		if !c.from.Type.Covers(e) {
			weight /= 8
		}
		c.count(offered, weight)
		if !oneEnd {
			c.count(other, weight/4)
		}
	}
}

func (c *candidates) count(v graph.NodeID, weight float32) {
	i, isNew := c.active.Add(v)
	if isNew {
		c.popularity = append(c.popularity, 0)
	}
	c.popularity[i] += weight
}

// addUnmet adds the nodes with no events whose features best suit the source, from those that were named last.
func (c *candidates) addUnmet() {
	const mostRead, mostWeighed = 4096, 256
	view := c.from.View
	c.best.reset(maxUnmet)
	weighed := 0
	for age := graph.NodeID(0); age < min(mostRead, c.featured) && weighed < mostWeighed; age++ {
		v := c.featured - 1 - age
		given := view.GivenFeatures(v)
		if given == nil || !c.isUnmet(v) {
			continue
		}
		weighed++
		if affinity := c.from.Affinity(given); affinity > c.best.bar {
			c.best.enter(v, affinity)
		}
	}
	c.addLeaders()
}

// isUnmet reports whether a node has had no event, and may be listed.
func (c *candidates) isUnmet(v graph.NodeID) bool {
	hasNoEvents := v != graph.NoNode && v != c.from.Node && !c.from.View.Knows(v, c.from.Time)
	return hasNoEvents && c.isAllowed(v) && c.typesLink(v)
}
