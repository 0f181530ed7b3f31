package stream

import (
	"slices"

	"corvid/storage/graph"
)

// Neighbourhood is a node's latest partners as of some time, and the links among them all.
type Neighbourhood struct {
	// Nodes starts with the node itself.
	Nodes []Member `json:"nodes" nullable:"false" doc:"The node, then its partners from the latest"`
	Links []Tie    `json:"links" nullable:"false"`
	First string   `json:"first,omitempty" format:"date-time" doc:"The node's earliest event that has not expired"`
	Last  string   `json:"last,omitempty" format:"date-time" doc:"Its latest, whatever time was asked for"`
	More  bool     `json:"more" doc:"It has earlier events than those that were read"`
}

// Member is a node of a neighbourhood.
type Member struct {
	Node      string `json:"node"`
	Community *int   `json:"community,omitempty"`
}

// Tie is a pair's events that have one verdict.
type Tie struct {
	Src   string `json:"src"`
	Dst   string `json:"dst"`
	State string `json:"state" enum:"kept,held,dropped,inferred" doc:"By the verdict that stands now. An event that waits for its first counts as held."`
	Count int    `json:"count" doc:"Among the events that were read"`
}

var tieStates = map[graph.Verdict]string{graph.Unjudged: "held", graph.Hold: "held", graph.Keep: "kept", graph.Drop: "dropped", graph.Add: "inferred"}

// sketch gathers a neighbourhood by numbers.
type sketch struct {
	nodes  []graph.NodeID
	ties   []tieKey
	counts map[tieKey]int
}

type tieKey struct {
	graph.Pair
	state string
}

func (s *sketch) add(p graph.Pair, verdict graph.Verdict, events int) {
	key := tieKey{p, tieStates[verdict]}
	if _, seen := s.counts[key]; !seen {
		s.ties = append(s.ties, key)
	}
	s.counts[key] += events
}

// Neighbourhood describes up to limit of a node's partners, from its latest events before a time.
func (e *Engine) Neighbourhood(node string, at graph.Time, limit int) (Neighbourhood, error) {
	n, known := e.sketchAround(node, at, limit)
	if !known {
		return n, ErrNoSuchNode
	}
	for i := range n.Nodes {
		// A node that has been erased meanwhile has no community.
		if profile, err := e.Profile(n.Nodes[i].Node); err == nil {
			n.Nodes[i].Community = profile.Community
		}
	}
	return n, e.Err()
}

func (e *Engine) sketchAround(node string, at graph.Time, limit int) (n Neighbourhood, known bool) {
	const ownDepth, partnerDepth = 2000, 200
	e.mu.RLock()
	defer e.mu.RUnlock()
	view, names, ledger := e.index.Live(), &e.index.Names, &e.denoiser.Ledger
	centre := names.ID(node)
	if centre == graph.NoNode {
		return n, false
	}
	s := sketch{nodes: []graph.NodeID{centre}, counts: map[tieKey]int{}}
	// admit reports whether a node is in the sketch, and adds it if there is room.
	admit := func(v graph.NodeID) bool {
		if !slices.Contains(s.nodes, v) && len(s.nodes) <= limit {
			s.nodes = append(s.nodes, v)
		}
		return slices.Contains(s.nodes, v)
	}
	read := func(v graph.NodeID, depth int, wanted func(*graph.Edge) bool) (all bool) {
		line := view.Node(v)
		end, all := line.Count(at), true
		for i := end - 1; i >= max(0, end-depth); i-- {
			if edge, verdict := line.At(i), ledger.Ruling(line.At(i).Seq).Verdict(); verdict.IsFinal() {
				continue
			} else if wanted(edge) {
				s.add(edge.Pair(), verdict, 1)
			} else {
				all = false
			}
		}
		return all && end <= depth
	}
	for p, since := range ledger.Inferred {
		if since < at && (p.Src == centre && admit(p.Dst) || p.Dst == centre && admit(p.Src)) {
			s.add(p, graph.Add, 0)
		}
	}
	n.More = !read(centre, ownDepth, func(edge *graph.Edge) bool { return admit(edge.Other(centre)) })
	for _, v := range s.nodes[1:] {
		read(v, partnerDepth, func(edge *graph.Edge) bool { return edge.Src == v && slices.Contains(s.nodes[1:], edge.Dst) })
	}

	n.Links = []Tie{}
	for _, v := range s.nodes {
		n.Nodes = append(n.Nodes, Member{Node: names.Name(v)})
	}
	for _, key := range s.ties {
		n.Links = append(n.Links, Tie{names.Name(key.Src), names.Name(key.Dst), key.state, s.counts[key]})
	}
	if line := view.Node(centre); line.Len() > 0 {
		n.First, n.Last = line.At(0).Time.String(), line.At(line.Len()-1).Time.String()
	}
	return n, true
}
