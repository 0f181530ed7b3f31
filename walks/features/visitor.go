package features

import "corvid/storage/graph"

// visitorGap is the time that is taken to have passed between a visitor's events, in units.
const visitorGap = 16

// SetVisitor moves the context to a source that is not in the graph, and has just met some nodes, oldest first.
// Those that had no event before t are left out.
func (c *SourceContext) SetVisitor(view graph.View, history []graph.NodeID, at Moment) {
	t := at.Time
	history = history[max(0, len(history)-sourceDepth):]
	c.visits = c.visits[:0]
	for _, v := range history {
		if view.Knows(v, t) {
			c.visits = append(c.visits, graph.Edge{Src: graph.NoNode, Dst: v, First: !c.hasVisited(v)})
		}
	}
	gap := min(visitorGap*at.Unit, (t-graph.MinTime)/sourceDepth)
	for i := range c.visits {
		c.visits[i].Time = t - graph.Time(len(c.visits)-i)*max(1, gap)
	}
	c.set(view, graph.NoNode, view.TimelineOf(c.visits), at)
}

func (c *SourceContext) hasVisited(v graph.NodeID) bool {
	for i := range c.visits {
		if c.visits[i].Dst == v {
			return true
		}
	}
	return false
}

// MeetingsWith returns the events between the source and v.
func (c *SourceContext) MeetingsWith(v graph.NodeID) graph.Past {
	if c.allPartners != nil && c.allPartners.Find(v) < 0 {
		return c.View.TimelineOf(nil).Before(c.Time)
	}
	if len(c.visits) == 0 {
		return c.View.Pair(graph.Pair{Src: c.Node, Dst: v}).Before(c.Time)
	}
	var meetings []graph.Edge
	for _, visit := range c.visits {
		if visit.Dst == v {
			meetings = append(meetings, visit)
		}
	}
	return c.View.TimelineOf(meetings).Before(c.Time)
}
