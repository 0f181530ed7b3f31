package predict

import (
	"math/rand/v2"

	"corvid/internal/nn"
	"corvid/storage/graph"
	"corvid/walks/features"
)

// negativeSampler draws from all nodes. Of six draws, four are nodes that have played the wanted role, as source or
// as destination. One has played the other role, and one is an unseen node, with no history. Without unseen
// negatives, a model would learn that an unseen node is a sure link. If nodes have features, half of the unseen
// draws are from all the nodes up to the last with features, so that having features is no sure sign either.
type negativeSampler struct {
	view     graph.View
	t        graph.Time
	asSource bool
	// featured is from featuredAround.
	featured graph.NodeID
	// wanted holds the nodes that have played the wanted role, and other those that have played the other.
	wanted, other graph.Population
}

// unseenPerKnown is how many unseen nodes are taken to exist for each known one.
const unseenPerKnown = 1.0 / 8

// featuredAround is [graph.View.Featured] as it was at about the time of a training example. Features have no time,
// but nodes are numbered in order, so the events around then show how many had been named. Without this bound, every
// item that was added since would count as one that had been on offer and was not chosen.
func featuredAround(c *features.StreamContext) graph.NodeID {
	const eventsEachWay = 8
	if c.View.Featured() == 0 {
		return 0
	}
	var named graph.NodeID
	stream := c.View.Stream()
	now := c.Stream.Len()
	for i := max(0, now-eventsEachWay); i < min(stream.Len(), now+eventsEachWay); i++ {
		named = max(named, stream.At(i).Src+1, stream.At(i).Dst+1)
	}
	return min(named, c.View.Featured())
}

func newNegativeSampler(c *features.StreamContext, asSource bool) negativeSampler {
	view, t := c.View, c.Time
	s := negativeSampler{view: view, t: t, asSource: asSource, wanted: view.Targets(t), other: view.Sources(t)}
	s.featured = featuredAround(c)
	if asSource {
		s.wanted, s.other = s.other, s.wanted
	}
	return s
}

func (s *negativeSampler) draw(rng *rand.Rand) graph.NodeID {
	from := s.wanted
	switch rng.IntN(6) {
	case 0:
		if s.featured > 0 && rng.IntN(2) == 0 {
			return graph.NodeID(rng.IntN(int(s.featured)))
		}
		return graph.NoNode
	case 1:
		from = s.other
	}
	if from.Len() == 0 {
		return graph.NoNode
	}
	return from.At(rng.IntN(from.Len()))
}

// chance returns the probability that one draw gives v.
func (s *negativeSampler) chance(v graph.NodeID) float32 {
	inWanted := s.view.WasTarget(v, s.t)
	inOther := s.view.WasSource(v, s.t)
	if s.asSource {
		inWanted, inOther = inOther, inWanted
	}
	wanted := float32(max(1, s.wanted.Len()))
	other := float32(max(1, s.other.Len()))
	chance := (4*nn.Indicator(inWanted)/wanted + nn.Indicator(inOther)/other) / 6
	unseenDraws := float32(1) / 6
	if s.featured > 0 {
		unseenDraws /= 2
		chance += nn.Indicator(s.view.GivenFeatures(v) != nil || v < s.featured) * unseenDraws / float32(s.featured)
	}
	if !inWanted && !inOther && (s.featured == 0 || s.view.GivenFeatures(v) == nil) {
		return unseenDraws / (1 + wanted*unseenPerKnown)
	}
	return chance
}
