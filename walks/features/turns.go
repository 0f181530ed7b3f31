package features

import (
	"math/bits"

	"corvid/internal/linalg"
	"corvid/internal/nn"
	"corvid/storage/graph"
)

// A walk that turns goes from the source to a partner, on to a peer, and then along the peer's own timeline from
// that meeting: to what the peer did next, or had just done. All of it is earlier than the context's time.
const (
	// mostTurns is how many of the peers' meetings are turned at, and turnReach how many events are read each way.
	mostTurns = 384
	turnReach = 8
)

// firstEarlierPartner is the rank from which partners count for SignalEarlierPartners.
const firstEarlierPartner = 6

// sittingUnits is the gap, in units, at which two events count as half in one sitting.
const sittingUnits = 256

// followTurns adds the signals of the walks that turn.
func (c *SourceContext) followTurns() {
	c.chooseTurns()
	var turns [peerPartners]float32
	for _, i := range c.order {
		turns[c.peerMeetings[i].rank]++
	}
	for _, i := range c.order {
		meeting := &c.peerMeetings[i]
		// Each partner has a weight to spread over its turns, so a popular one says no more than a rare one.
		c.turnAt(meeting, 1/(turns[meeting.rank]+4))
	}
}

// chooseTurns leaves in c.order the meetings that say most: recent ones, of alike peers, with the latest partners.
func (c *SourceContext) chooseTurns() {
	c.scores = c.scores[:0]
	for _, meeting := range c.peerMeetings {
		likeness := c.peers[meeting.peer].likeness
		c.scores = append(c.scores, likeness*(0.25+c.freshness(meeting.event.Time))*c.partnerWeights[meeting.rank])
	}
	c.order = linalg.SelectTop(c.order, c.scores, mostTurns)
}

// turnAt reads a peer's events on either side of a meeting. Part is the turn's fraction of its partner's weight.
func (c *SourceContext) turnAt(meeting *peerMeeting, part float32) {
	node := c.peerSet.Nodes[meeting.peer]
	met := meeting.event
	partner := met.Other(node)
	past := c.pastOfPeer(meeting.peer)
	events, at := past.Around(met, turnReach, c.window[:])

	byRank := c.partnerWeights[meeting.rank]
	recent := byRank * c.freshness(met.Time) * c.freshness(met.Time) / 16
	alike := byRank * c.peers[meeting.peer].likeness / sqrt(float32(past.Len()+4))
	last := part * byRank * nn.Indicator(int(meeting.rank) < c.latestPartners)
	earlier := part * nn.Indicator(meeting.rank >= firstEarlierPartner) / 8
	perSitting := c.recency.PerNanosecond / sittingUnits
	overlap, toStrangers := c.overlapAndStrangers(node, events, partner)
	stretch := overlap * overlap * sqrt(byRank) * (0.25 + c.freshness(met.Time)) / 64
	freshWalk := c.sharpFreshness(c.partnerStats[meeting.rank].last) * c.sharpFreshness(met.Time) / 4
	freshEnd := part * sqrt(byRank)
	for ; toStrangers != 0; toStrangers &= toStrangers - 1 {
		i := bits.TrailingZeros32(toStrangers)
		e := &events[i]
		weight := 2 / float32(1+max(i-at, at-i))
		if e.Dst == node {
			// The peer did not choose this link.
			weight /= 2
		}
		signals := c.signalsFor(e.Other(node))
		signals.nearPartners |= 1 << meeting.rank
		switch {
		case e.Time > met.Time:
			signals.afterPartners |= 1 << meeting.rank
			signals.Weights[SignalAfter] += weight * byRank * part
		case e.Time < met.Time:
			signals.Weights[SignalBefore] += weight * byRank * part
			weight /= 2
		default:
			signals.Weights[SignalTogether] += weight * byRank * part
		}
		signals.Weights[SignalSameStretch] += stretch
		signals.Weights[SignalLastPartner] += weight * last
		signals.Weights[SignalEarlierPartners] += weight * earlier
		signals.Weights[SignalRecent] += weight * recent
		closeness := 1 / (1 + float32(gapBetween(e.Time, met.Time))*perSitting)
		signals.Weights[SignalSameSitting] += weight * byRank * part * closeness
		signals.Weights[SignalAlikeTurn] += weight * alike
		sharpFreshness := c.sharpFreshness(e.Time)
		signals.Weights[SignalFreshWalk] += weight * sharpFreshness * freshWalk
		signals.Weights[SignalFreshEnd] += sharpFreshness * freshEnd
	}
}

// overlapAndStrangers reads a stretch of a peer's timeline. Overlap counts the source's other partners in it, the
// latest counting most. ToStrangers has a bit for each event with any other node, since only those need signals.
func (c *SourceContext) overlapAndStrangers(
	node graph.NodeID, events []graph.Edge, partner graph.NodeID,
) (overlap float32, toStrangers uint32) {
	overlap = 0.25
	mayBeHidden := c.View.HidesAny()
	for i := range events {
		to := events[i].Other(node)
		if to == partner || mayBeHidden && c.View.Hides(events[i].Seq, c.Time) {
			continue
		}
		if rank := c.Partners.Find(to); rank >= 0 {
			overlap += 4 / float32(rank+4)
		} else {
			toStrangers |= 1 << i
		}
	}
	return overlap, toStrangers
}
