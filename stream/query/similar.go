package query

import (
	"context"
	"slices"

	"corvid/storage/graph"
	"corvid/stream/analytics"
	"corvid/stream/core"
)

const noVectorNote = "the node has no vector, since no survey has covered it or its neighbours yet; " +
	"the status shows the latest survey, and has an alarm if there is no memory for one"

// Similar returns the k nodes of its own type that are nearest to one in the embedding, nearest first.
func (q *Queries) Similar(ctx context.Context, node string, k int) ([]analytics.Neighbour, error) {
	nearest, _, err := q.SimilarWithin(ctx, node, k, Filter{})
	return nearest, err
}

// SimilarWithin is Similar under a filter, whose type is the node's own unless it gives one. It also returns notes on
// the filter, and on a node that has no vector.
func (q *Queries) SimilarWithin(
	ctx context.Context, node string, k int, filter Filter,
) (nearest []analytics.Neighbour, notes []string, err error) {
	profile, err := q.Profile(ctx, node)
	if err != nil {
		return nil, nil, err
	}
	err = q.engine.Read(ctx, func(view core.View) error {
		if filter.NodeType == "" {
			filter.NodeType = view.Catalog().TypeOf(node)
		}
		notes = filter.notes(view)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	if profile.Vector == nil {
		return []analytics.Neighbour{}, append(notes, noVectorNote), nil
	}
	result := q.analytics.Latest()
	rows, err := q.allowedRows(ctx, result, node, &filter)
	return result.Nearest(profile.Vector, k, rows), notes, err
}

// allowedRows returns a result's rows for the nodes that may be offered to one.
func (q *Queries) allowedRows(
	ctx context.Context, result *analytics.Result, node string, filter *Filter,
) (rows []int, err error) {
	const namesAtOnce = 1 << 14
	names := result.Names
	if filter.Among != nil {
		names = slices.Compact(slices.Sorted(slices.Values(filter.Among)))
	}
	for part := range slices.Chunk(names, namesAtOnce) {
		err := q.engine.Read(ctx, func(view core.View) error {
			offers := newOffers(view, node, filter)
			for _, name := range part {
				if name == node || !offers.allowsName(name) {
					continue
				}
				if row, analysed := result.Row(name); analysed {
					rows = append(rows, row)
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// allowsName is allows for a node that may have no number, as one with only a label has none.
func (o *offers) allowsName(name string) bool {
	if v := o.view.Names().ID(name); v != graph.NoNode {
		return o.allows(v)
	}
	return o.selection.Has(graph.NoNode)
}
