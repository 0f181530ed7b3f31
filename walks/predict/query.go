package predict

import "corvid/storage/graph"

// MaxK is the longest list that can be asked for.
const MaxK = 100

// Links chooses which links a query is about.
type Links string

// The choices of links.
const (
	Any Links = "any"
	// New links are between nodes that have not met, in either direction, and Repeat links between those that have.
	New    Links = "new"
	Repeat Links = "repeat"
	// Unanswered links go to the nodes that have linked to this one, and to which it has not.
	Unanswered Links = "unanswered"
)

// Query asks for a node's likeliest next links. The scorer changes none of its slices.
type Query struct {
	// Node may have no events yet, and is NoNode if it has no number.
	Node  graph.NodeID
	Time  graph.Time
	K     int
	Links Links
	// Type asks for the next event of one type. Links then goes by the events of that type alone.
	Type string

	// History stands in for Node. It holds the nodes that a visitor has just met, oldest first.
	History []graph.NodeID
	// OwnType is the type of a visitor, or of a Node with no number, if that is known.
	OwnType string

	// Allow, if set, chooses the nodes that may be listed. The list is full whenever K nodes qualify.
	Allow func(graph.NodeID) bool
	// Among, if not nil, holds the only nodes to rank. Links and Allow still apply.
	Among []graph.NodeID
	// Eligible, if not nil, holds every node that Allow may accept. It spares a search of the graph for them.
	Eligible []graph.NodeID
}

// Prediction is one likely link.
type Prediction struct {
	// Node is the other end. Pair says which way the link would run.
	Node graph.NodeID
	Pair graph.Pair
	// Score is as from [Scorer.Score] if the model answered, and otherwise the baseline's.
	Score float64
	// Share is the chance that this is the node's next link, given that the next is one that the query asks about.
	Share float64
	// New is set if the two have had no event of the query's type.
	New bool
}
