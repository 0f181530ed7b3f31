package features

import (
	"math/bits"

	"corvid/internal/linalg"
	"corvid/internal/nn"
	"corvid/storage/graph"
	"corvid/walks"
)

// cosineDepth is how many of a target's latest events its cosines are estimated from.
const cosineDepth = 384

// The inputs that say how many of the target's recent partners are the source's peers.
const (
	audienceLikeness          = iota // their mean likeness
	audienceBestLikeness             // the highest
	audienceRecentLikeness           // their summed likeness, the latest counting most
	audienceOfLast                   // the fraction that have met the source's latest partner
	audienceOfLast4                  // or its latest 4
	audienceSameSitting              // their likeness, by how close in time they met the target and that partner
	audienceSameSittingOfLast        // the same closeness, by that partner's rank
	audienceLater                    // their likeness, if they met the target after the source's partner
	audienceNearCosine               // between the target's partners and those of the source's latest few partners
	audienceFarCosine                // the same, over many
	audienceNearLift                 // how far the first is above the second
	audienceLogCosine
	audienceDim
)

var audienceNames = [audienceDim]string{
	audienceLikeness:          "peer_likeness",
	audienceBestLikeness:      "best_peer_likeness",
	audienceRecentLikeness:    "recent_peer_likeness",
	audienceOfLast:            "peers_of_last",
	audienceOfLast4:           "peers_of_last_4",
	audienceSameSitting:       "peers_same_sitting",
	audienceSameSittingOfLast: "peers_same_sitting_of_last",
	audienceLater:             "peers_later",
	audienceNearCosine:        "near_cosine",
	audienceFarCosine:         "far_cosine",
	audienceNearLift:          "near_lift",
	audienceLogCosine:         "log_cosine",
}

// describeAudience reads a target's latest events, which are newest first.
func (c *SourceContext) describeAudience(x *[audienceDim]float32, target graph.NodeID, recent []*graph.Edge) {
	perSitting := c.recency.PerNanosecond / sittingUnits
	var sum, best, recentSum, sitting, sittingOfLast, later float32
	var ofLast, ofLast4 int
	for i, e := range recent {
		n := c.peerSet.Find(e.Other(target))
		if n < 0 {
			continue
		}
		p := &c.peers[n]
		sum += p.likeness
		best = max(best, p.likeness)
		recentSum += p.likeness * p.likeness / float32(i+2)
		ofLast += int(p.partners & 1)
		ofLast4 += bits.OnesCount32(p.partners & 15)
		closeness := 1 / (1 + float32(gapBetween(e.Time, p.met))*perSitting)
		sitting += closeness * p.likeness
		sittingOfLast += closeness / float32(1+bits.TrailingZeros32(p.partners))
		later += p.likeness * nn.Indicator(e.Time > p.met)
	}
	perEvent := 1 / float32(len(recent)+4)
	x[audienceLikeness] = nn.Log1p(30 * sum * perEvent)
	x[audienceBestLikeness] = nn.Log1p(5 * best)
	x[audienceRecentLikeness] = nn.Log1p(30 * recentSum)
	x[audienceOfLast] = nn.Log1p(20 * float32(ofLast) * perEvent)
	x[audienceOfLast4] = nn.Log1p(10 * float32(ofLast4) * perEvent)
	x[audienceSameSitting] = nn.Log1p(100 * sitting * perEvent)
	x[audienceSameSittingOfLast] = nn.Log1p(100 * sittingOfLast * perEvent)
	x[audienceLater] = nn.Log1p(30 * later * perEvent)
}

// describeCosines reads more of a target's past, since cosines differ by little.
func (c *SourceContext) describeCosines(x *[audienceDim]float32, target graph.NodeID, past *graph.Past) {
	if len(c.peers) == 0 {
		return
	}
	c.edges = past.AppendSample(c.edges[:0], cosineDepth)
	var near, far float32
	for _, e := range c.edges {
		terms := c.cosineTerms[1+c.peerSet.Find(e.Other(target))]
		near += terms.near
		far += terms.far
	}
	scale := sqrt(float32(past.Len())) / float32(len(c.edges)+1)
	near = min(1, near*scale)
	far = min(1, far*scale)
	x[audienceNearCosine] = 8 * near
	x[audienceFarCosine] = 8 * far
	x[audienceNearLift] = 4 * (near - far) / (near + far + 0.02)
	x[audienceLogCosine] = nn.Log1p(200 * far)
}

// AppendJoins appends up to n walks of two hops from a target, through a peer, to one of the source's partners.
func (c *SourceContext) AppendJoins(dst []walks.Join, target graph.NodeID, n int) []walks.Join {
	c.FindSignals()
	past := c.View.Node(target).Before(c.Time)
	c.edges = past.AppendRecent(c.edges[:0], targetDepth)
	c.scores = c.scores[:0]
	for _, e := range c.edges {
		var score float32
		if i := c.peerSet.Find(e.Other(target)); i >= 0 {
			score = c.peers[i].likeness
		}
		c.scores = append(c.scores, score)
	}
	c.order = linalg.SelectTop(c.order, c.scores, n)
	for _, i := range c.order {
		e := c.edges[i]
		dst = append(dst, walks.Join{e, c.peers[c.peerSet.Find(e.Other(target))].meeting})
	}
	return dst
}
