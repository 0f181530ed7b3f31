package stream

import (
	"errors"
	"fmt"

	"corvid/denoise"
	"corvid/storage/graph"
)

// Edge is a pair as one view holds it.
type Edge struct {
	Src    string `json:"src"`
	Dst    string `json:"dst"`
	Count  uint32 `json:"count" doc:"The pair's events in this view; 0 for an inferred pair"`
	First  string `json:"first,omitempty" format:"date-time" doc:"In the clean and raw views: the first event, or when the pair was inferred"`
	Last   string `json:"last,omitempty" format:"date-time"`
	Origin string `json:"origin" enum:"observed,inferred"`
}

// Page is a run of a view's edges.
type Page struct {
	Edges []Edge `json:"edges" nullable:"false"`
	Next  string `json:"next,omitempty" doc:"The cursor of the next page; absent on the last"`
}

// ErrBadCursor means that a cursor did not come from a page.
var ErrBadCursor = errors.New(`the cursor is not one that was given out; pass the "next" of the last page, or none`)

// Edges returns one page of a view: all of it, or the pairs of one node.
func (e *Engine) Edges(view denoise.View, node, cursor string, limit int) (Page, error) {
	var from graph.Pair
	if cursor != "" {
		if _, err := fmt.Sscanf(cursor, "%d-%d", &from.Src, &from.Dst); err != nil || cursor != cursorAt(from) {
			return Page{}, ErrBadCursor
		}
	}
	page, more := Page{Edges: []Edge{}}, true
	// A sparse view takes several rounds, between which writers get the lock.
	for more && len(page.Edges) < limit {
		e.mu.RLock()
		var pairs []graph.Pair
		if id := e.index.Names.ID(node); node == "" || id != graph.NoNode {
			pairs, from, more = e.denoiser.Ledger.Page(view, id, from, limit-len(page.Edges))
		} else {
			more = false
		}
		for _, p := range pairs {
			edge, _ := e.edge(view, p)
			page.Edges = append(page.Edges, edge)
		}
		e.mu.RUnlock()
	}
	if more {
		page.Next = cursorAt(from)
	}
	return page, e.Err()
}

func cursorAt(p graph.Pair) string { return fmt.Sprintf("%d-%d", p.Src, p.Dst) }

// edge describes a pair, and reports whether the view holds it. The caller holds mu.
func (e *Engine) edge(view denoise.View, p graph.Pair) (Edge, bool) {
	events, in := e.denoiser.Ledger.In(view, p)
	edge := Edge{Src: e.index.Names.Name(p.Src), Dst: e.index.Names.Name(p.Dst), Count: events.Count, Origin: "observed"}
	if events.Count == 0 {
		edge.Origin = "inferred"
	}
	if view == denoise.Raw || view == denoise.Clean {
		edge.First, edge.Last = events.First.String(), events.Last.String()
	}
	return edge, in
}
