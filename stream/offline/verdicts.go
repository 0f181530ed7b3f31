package offline

import (
	"context"
	"slices"

	"corvid/denoise/missing"
	"corvid/storage/graph"
	"corvid/stream/analytics"
	"corvid/stream/core"
)

// FinalVerdicts is the decisions that stand when a stream has ended.
type FinalVerdicts struct {
	// Events has one for each item, in the items' own order. A duplicate shares that of its original, and a
	// delete's is empty.
	Events []graph.Decision
	// Originals gives the place of each duplicate's original.
	Originals map[int]int
	// KeptAtOnce counts the events whose first verdict put them in the clean graph.
	KeptAtOnce int
}

// Settle judges all events, and settles those still under review.
func (r *Replay) Settle(ctx context.Context) error {
	if err := r.Advance(ctx, graph.Never); err != nil {
		return err
	}
	last, err := r.engine.AppendIdle(ctx)
	if err != nil {
		return err
	}
	return r.engine.Judge(ctx, last)
}

// Finish calls Settle, and returns the verdicts.
func (r *Replay) Finish(ctx context.Context) (final FinalVerdicts, err error) {
	if err := r.Settle(ctx); err != nil {
		return final, err
	}
	p := r.Progress()
	places, duplicates := r.placesOfRecords(p.Head.Records)
	final.Originals = duplicates
	final.Events = make([]graph.Decision, r.Len())
	for next := uint64(0); next < p.Stored.Decisions; {
		var decisions []graph.Decision
		decisions, next, err = r.engine.Decisions(next, p.Stored.Decisions)
		if err != nil {
			return final, err
		}
		for _, d := range decisions {
			if place := places[d.Event]; place >= 0 {
				final.Events[place] = d
			}
			if d.Was == graph.Unjudged && d.Verdict == graph.Keep {
				final.KeptAtOnce++
			}
		}
	}
	for duplicate, original := range duplicates {
		final.Events[duplicate] = final.Events[original]
	}
	return final, r.items.Err()
}

// MissingLink is a pair that has had no event, with the share of the pairs like it that are linked.
type MissingLink struct {
	Src, Dst    string
	Probability float32
}

// Missing returns the n likeliest missing links among the events that have been judged. If n is nil, it returns the
// few that are very likely.
func (r *Replay) Missing(ctx context.Context, n *int) (links []MissingLink, err error) {
	limit := int(analytics.DefaultAddShare * float64(r.Progress().Verdicts.Observed))
	minProbability := float32(missing.VeryLikely)
	if n != nil {
		limit, minProbability = *n, 0
	}
	found, err := analytics.FindMissing(ctx, r.engine, limit, minProbability)
	if err != nil {
		return nil, err
	}
	err = r.engine.Read(ctx, func(view core.View) error {
		for _, d := range found {
			link := MissingLink{Src: view.Names().Name(d.Src), Dst: view.Names().Name(d.Dst), Probability: 1 - d.Noise}
			links = append(links, link)
		}
		return nil
	})
	return links, err
}

// placesOfRecords returns the place of each record's event in the caller's list, or -1 if it is no event's. It also
// returns the place of each duplicate's original.
func (r *Replay) placesOfRecords(last graph.Seq) (places []int, duplicates map[int]int) {
	places = slices.Repeat([]int{-1}, int(last)+1)
	duplicates = map[int]int{}
	// An id is unique only within its table.
	originals := map[[2]string]int{}
	for i, record := range r.records {
		item := r.items.At(i)
		if !item.IsEvent() {
			continue
		}
		id := [2]string{item.Table, item.Event.ID}
		if record != 0 {
			places[record] = r.placeOf(i)
			if item.Event.ID != "" {
				originals[id] = r.placeOf(i)
			}
		} else if original, found := originals[id]; found {
			duplicates[r.placeOf(i)] = original
		}
	}
	return places, duplicates
}
