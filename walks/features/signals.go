package features

import (
	"math/bits"

	"corvid/internal/nn"
	"corvid/storage/graph"
)

// A signal is one reason to expect a first link from the source to a node. Each is a sum of weights over walks that
// lead from the one to the other. They are inputs, and the nodes that lead in each are candidates.
const (
	// Those who met one of the source's partners met the node just after that, just before, or at the same time.
	SignalAfter = iota
	SignalBefore
	SignalTogether
	// These sum the same walks: only those through the latest partners, or through earlier ones; by how recent the
	// walk's events are; by how close together in time; and by how alike the source is to the node at the turn.
	SignalLastPartner
	SignalEarlierPartners
	SignalRecent
	SignalSameSitting
	SignalAlikeTurn
	// The node is near the turn in a stretch of a peer's timeline that holds several of the source's latest partners.
	SignalSameStretch
	// The peer met the node just now. For the first, the walk's other two events must be as fresh.
	SignalFreshWalk
	SignalFreshEnd
	// The node is among the latest partners of the nodes most alike the source. The second fades with age.
	SignalAlike
	SignalAlikeRecent
	// The node was among the first partners of recent newcomers. The second weighs them by their features.
	SignalNewcomers
	SignalAlikeNewcomers
	SignalCount
)

// Further inputs that come with the signals.
const (
	signalSources       = SignalCount + iota // how many of the source's partners lead to the node
	signalTurnsForEvent                      // all the turns to the node, for each of its events
	signalDim
)

var signalNames = [signalDim]string{
	SignalAfter:           "after",
	SignalBefore:          "before",
	SignalTogether:        "together",
	SignalLastPartner:     "last_partner",
	SignalEarlierPartners: "earlier_partners",
	SignalRecent:          "recent",
	SignalSameSitting:     "same_sitting",
	SignalAlikeTurn:       "alike_turn",
	SignalSameStretch:     "same_stretch",
	SignalFreshWalk:       "fresh_walk",
	SignalFreshEnd:        "fresh_end",
	SignalAlike:           "alike",
	SignalAlikeRecent:     "alike_recent",
	SignalNewcomers:       "newcomers",
	SignalAlikeNewcomers:  "alike_newcomers",
	signalSources:         "partners",
	signalTurnsForEvent:   "turns_for_event",
}

// signalledLimit is the most nodes that have signals. Walks that end at any other are not counted.
const signalledLimit = 4095

// Signals are the reasons to expect a first link to one node.
type Signals struct {
	Weights [SignalCount]float32
	// afterPartners has a bit for the rank of each partner that the node was met after, and nearPartners one for each
	// that it was met after, before or with.
	afterPartners, nearPartners uint32
}

// Transitions is the weight of the walks that turn, those that go on in time counting double.
func (s *Signals) Transitions() float32 {
	return s.Weights[SignalAfter] + s.Weights[SignalTogether] + s.Weights[SignalBefore]/2
}

// FindSignals sets Signalled and Signals, unless that has been done. Only first-time links need them.
func (c *SourceContext) FindSignals() {
	if c.hasSignals {
		return
	}
	c.hasSignals = true
	c.Signalled.Reset(signalledLimit)
	c.Signals = c.Signals[:0]
	c.findAllPartners()
	c.weighPartners()
	c.findPeers()
	c.followNewcomers()
	c.followAlike()
	c.followTurns()
	c.findTaste()
}

// signalsFor returns the signals of a node for adding to. Past the limit, a new node gets ones that nothing reads.
func (c *SourceContext) signalsFor(v graph.NodeID) *Signals {
	if c.Signalled.Len() == signalledLimit && c.Signalled.Find(v) < 0 {
		return &c.unread
	}
	i, isNew := c.Signalled.Add(v)
	if isNew {
		c.Signals = append(c.Signals, Signals{})
	}
	return &c.Signals[i]
}

var noSignals Signals

// signalsOf returns the signals of a node for reading.
func (c *SourceContext) signalsOf(v graph.NodeID) *Signals {
	if i := c.Signalled.Find(v); i >= 0 {
		return &c.Signals[i]
	}
	return &noSignals
}

// describeSignals writes the signals of a target that has had some number of events.
func describeSignals(x *[signalDim]float32, signals *Signals, events int) {
	for i, weight := range signals.Weights {
		x[i] = logScale(weight)
	}
	x[signalSources] = 2 * nn.LogCount(bits.OnesCount32(signals.nearPartners))
	x[signalTurnsForEvent] = logScale(20 * signals.Transitions() / float32(events+4))
}

// freshness is 1 for an event at the context's time, and a half for one as old as the stream's latest 8,192.
func (c *StreamContext) freshness(t graph.Time) float32 {
	return 1 / (1 + float32(c.Time-t)*c.perSpanAge[Span8192])
}

// sharpFreshness is like freshness, but falls fast for an event that is older than the stream's latest 1,024.
func (c *StreamContext) sharpFreshness(t graph.Time) float32 {
	return fade(float32(c.Time-t) * c.perSpanAge[Span1024])
}
