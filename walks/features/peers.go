package features

import (
	"math"

	"corvid/internal/linalg"
	"corvid/internal/nn"
	"corvid/storage/graph"
)

// A peer is a node that has met one of the source's latest partners. These bound the search for them at hubs.
const (
	// peerPartners is how many of the source's partners are read, and peerDepth how many events of each.
	peerPartners = 32
	peerDepth    = 384
	// turnDepth is how many of those events a walk may turn at.
	turnDepth = 128
	// alikePeers is how many of the peers count as alike, and alikeDepth how many events of each are read.
	alikePeers = 64
	alikeDepth = 16
)

// peerLimit is the most peers. The search ends when it has that many.
const peerLimit = 4095

// peer sums up what one node has in common with the source.
type peer struct {
	// partners has a bit for the rank of each partner that the two share.
	partners uint32
	// likeness counts those partners, recent and rare ones most.
	likeness float32
	// meeting is the peer's latest event with the latest of those partners.
	meeting *graph.Edge
	// met is that event's time, which is here to spare a read of it.
	met graph.Time
	// past is 1 more than the index of the peer's events in peerPasts, or 0 until they have been looked up.
	past int32
}

// cosineTerms are a peer's terms in two mean cosines between a target and the source's partners. The near mean leans
// far more to the latest partners.
type cosineTerms struct{ near, far float32 }

// peerMeeting is an event between a peer and one of the source's partners.
type peerMeeting struct {
	event *graph.Edge
	// peer is an index into peers, and rank is the partner's.
	peer int32
	rank int32
}

// weighPartners sets partnerWeights to 1/rank. Partners that were met at one time share their weights evenly.
func (c *SourceContext) weighPartners() {
	stats := c.partnerStats
	c.partnerWeights = c.partnerWeights[:0]
	for start := 0; start < len(stats); {
		end := start
		var sum float32
		for ; end < len(stats) && stats[end].last == stats[start].last; end++ {
			sum += 1 / float32(end+1)
		}
		for range end - start {
			c.partnerWeights = append(c.partnerWeights, sum/float32(end-start))
		}
		if start == 0 {
			c.latestPartners = end
		}
		start = end
	}
}

// findPeers sets peerSet, peers and peerMeetings.
func (c *SourceContext) findPeers() {
	partners := c.Partners.Nodes[:min(peerPartners, c.Partners.Len())]
	c.peerSet.Reset(min(peerLimit, len(partners)*peerDepth))
	c.peers = c.peers[:0]
	c.cosineTerms = append(c.cosineTerms[:0], cosineTerms{})
	c.peerPasts = c.peerPasts[:0]
	c.peerMeetings = c.peerMeetings[:0]
	var nearTotal, farTotal float32
	for _, weight := range c.partnerWeights[:len(partners)] {
		nearTotal += weight * sqrt(weight)
		farTotal += sqrt(weight)
	}
	for rank, partner := range partners {
		past := c.View.Node(partner).Before(c.Time)
		c.edges = past.AppendSample(c.edges[:0], min(peerDepth, peerLimit-len(c.peers)))
		weight := c.partnerWeights[rank]
		// The events that were read stand for all of the partner's.
		cosineTerm := sqrt(float32(past.Len())) / float32(len(c.edges)+1)
		likeness := sqrt(weight) / nn.Log1p(float32(past.Len()+1))
		c.addPeers(rank, likeness, cosineTerms{
			near: cosineTerm * weight * sqrt(weight) / nearTotal,
			far:  cosineTerm * sqrt(weight) / farTotal,
		})
	}
}

// addPeers adds a partner's likeness and terms to each of the nodes that it met in c.edges.
func (c *SourceContext) addPeers(rank int, likeness float32, terms cosineTerms) {
	partner := c.Partners.Nodes[rank]
	for age, e := range c.edges {
		other := e.Other(partner)
		if other == c.Node || other == partner {
			continue
		}
		i, isNew := c.peerSet.Add(other)
		if isNew {
			c.peers = append(c.peers, peer{meeting: e, met: e.Time})
			c.cosineTerms = append(c.cosineTerms, cosineTerms{})
		}
		p := &c.peers[i]
		if p.partners&(1<<rank) != 0 {
			// Only a peer's latest meeting with a partner counts.
			continue
		}
		p.partners |= 1 << rank
		p.likeness += likeness
		c.cosineTerms[1+i].near += terms.near
		c.cosineTerms[1+i].far += terms.far
		if age < turnDepth {
			c.peerMeetings = append(c.peerMeetings, peerMeeting{event: e, peer: int32(i), rank: int32(rank)})
		}
	}
}

// pastOfPeer returns the events of the i-th peer. Several signals read them, and the search for them is made once.
func (c *SourceContext) pastOfPeer(i int32) *graph.Past {
	p := &c.peers[i]
	if p.past == 0 {
		c.peerPasts = append(c.peerPasts, c.View.Node(c.peerSet.Nodes[i]).Before(c.Time))
		p.past = int32(len(c.peerPasts))
	}
	return &c.peerPasts[p.past-1]
}

// followAlike adds the signals of the latest partners of the peers that are most alike the source.
func (c *SourceContext) followAlike() {
	c.scores = c.scores[:0]
	for i := range c.peers {
		c.scores = append(c.scores, c.peers[i].likeness)
	}
	// A busy peer shares partners with everyone. Its events are counted only if it might still be chosen.
	c.order = linalg.SelectTop(c.order, c.scores, 2*alikePeers)
	clear(c.scores)
	for _, i := range c.order {
		events := c.pastOfPeer(i).Len()
		c.scores[i] = c.peers[i].likeness / sqrt(float32(events+4))
	}
	c.order = linalg.SelectTop(c.order, c.scores, alikePeers)

	for _, i := range c.order {
		node := c.peerSet.Nodes[i]
		c.edges = c.pastOfPeer(i).AppendRecent(c.edges[:0], alikeDepth)
		weight := c.scores[i] * c.peers[i].likeness / 16
		previous := graph.NoNode
		for _, e := range c.edges {
			to := e.Other(node)
			if to == previous {
				continue
			}
			previous = to
			signals := c.signalsFor(to)
			signals.Weights[SignalAlike] += weight
			signals.Weights[SignalAlikeRecent] += 4 * weight / (1 + float32(c.Time-e.Time)*c.perSpanAge[Span1024])
		}
	}
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }
