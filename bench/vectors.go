package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"corvid/ingest"
	"corvid/storage/graph"
	"corvid/stream/engine"
	"corvid/stream/offline"
	"corvid/stream/query"
	"corvid/walks/predict"
)

// rerankedList is Corvid's list for the event in one row, with the scores that a second model gives its nodes.
type rerankedList struct {
	row            int
	nodes          []string
	logits, second []float64
	// hit is the place of the event's destination, or -1.
	hit int
}

// nodeVectors shows what models with weights for each node would add to the lists of first-time links.
func nodeVectors(ctx context.Context, s *markdown) error {
	s.header("Data set", "Corvid", "With node embeddings", "With attention over partners")
	var gains, costs [2][]float64
	for _, set := range []string{"ml-100k", "amazon-video", "online-retail", "uci", "wikipedia", "digg-reply"} {
		if !wanted(set) {
			continue
		}
		events, err := readEvents(set)
		if err != nil {
			return err
		}
		// The blend is fitted on the stretch before the test events.
		_, fitRows := testRows(events[:len(events)*85/100])
		_, testedRows := testRows(events)
		fitRows = evenSample(fitRows, firstTimeQueries)
		lists, err := listsFor(ctx, events, slices.Concat(fitRows, evenSample(testedRows, 2*firstTimeQueries)))
		if err != nil {
			return err
		}
		fitted, tested := lists[:len(fitRows)], lists[len(fitRows):]
		alone := blendedMRR(tested, 0)
		cells := []any{set, fmt.Sprintf("%.4f", alone)}
		for i, attends := range []bool{false, true} {
			costs[i] = append(costs[i], scoreWithVectors(events, lists, attends))
			mrr := blendedMRR(tested, fitBlend(fitted))
			gains[i] = append(gains[i], 100*(mrr/alone-1))
			cells = append(cells, fmt.Sprintf("%.4f", mrr))
		}
		s.row(cells...)
	}
	s.line("\nOn average, embeddings change MRR@10 by %+.1f%% at %.0f µs an event, "+
		"and attention by %+.1f%% at %.0f µs.",
		stat.Mean(gains[0], nil), stat.Mean(costs[0], nil), stat.Mean(gains[1], nil), stat.Mean(costs[1], nil))
	return nil
}

func listsFor(ctx context.Context, events []ingest.Item, rows []int) ([]rerankedList, error) {
	const reranked = 30
	lists := make([]rerankedList, len(rows))
	return lists, withReplay(ctx, engine.Config{}, events, func(r *offline.Replay) error {
		timeOf := func(i int) graph.Time { return events[rows[i]].Event.Time }
		return r.Ask(ctx, len(rows), timeOf, func(ranker query.Ranker, i int) {
			e := &events[rows[i]].Event
			q := predict.Query{Node: ranker.ID(e.Src.Name, e.Time), Time: e.Time, K: reranked, Links: predict.New}
			predictions, _ := ranker.Scorer.Predict(q)
			list := rerankedList{row: rows[i], second: make([]float64, len(predictions))}
			for _, p := range predictions {
				list.nodes = append(list.nodes, ranker.Graph.Names().Name(p.Node))
				list.logits = append(list.logits, math.Log(p.Score+1e-30))
			}
			list.hit = slices.Index(list.nodes, e.Dst.Name)
			lists[i] = list
		})
	})
}

// scoreWithVectors fills in the lists' second scores, from a model that has learned from all the earlier events and no
// others. The lists must be in order of time. It returns the microseconds of learning for each event.
func scoreWithVectors(events []ingest.Item, lists []rerankedList, attends bool) float64 {
	numbered, numbers := numberEvents(events)
	rng := rand.New(rand.NewPCG(0, 0))
	model := nodeModel{targets: randomVectors(rng, len(numbers)), rng: rng}
	if sources := randomVectors(rng, len(numbers)); attends {
		model.source = &partnerAttention{partners: sources}
	} else {
		model.source = ownVectors(sources)
	}
	start := cpuSeconds()
	learned := 0
	for _, list := range lists {
		for ; events[learned].Event.Time < events[list.row].Event.Time; learned++ {
			model.observe(numbered[:learned+1])
		}
		source := model.source.encode(&numbered[list.row])
		for i, name := range list.nodes {
			list.second[i] = model.targets[numbers[name]].dot(&source)
		}
	}
	return (cpuSeconds() - start) * 1e6 / float64(learned)
}

func numberEvents(events []ingest.Item) (numbered []nodeEvent, numbers map[string]int) {
	numbers = map[string]int{}
	var partners [][]int
	number := func(name string) int {
		if _, known := numbers[name]; !known {
			numbers[name] = len(numbers)
			partners = append(partners, nil)
		}
		return numbers[name]
	}
	// Events with one time do not see one another, so these are the ones that are not yet among the partners.
	firstTied := 0
	for i := range events {
		for ; events[firstTied].Event.Time < events[i].Event.Time; firstTied++ {
			e := numbered[firstTied]
			partners[e.src] = append(partners[e.src], e.dst)
			partners[e.dst] = append(partners[e.dst], e.src)
		}
		e := nodeEvent{src: number(events[i].Event.Src.Name), dst: number(events[i].Event.Dst.Name)}
		e.partners = partners[e.src][max(0, len(partners[e.src])-attended):]
		numbered = append(numbered, e)
	}
	return numbered, numbers
}

func (l *rerankedList) blend(weight float64) []float64 {
	return floats.AddScaledTo(make([]float64, len(l.logits)), l.logits, weight, l.second)
}

// fitBlend returns the weight of the second score that makes the real destinations likeliest. Corvid's own logits are
// scaled too, since their calibration is for another purpose.
func fitBlend(lists []rerankedList) (best float64) {
	lowest := math.Inf(1)
	for _, weight := range []float64{0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1} {
		for _, scale := range []float64{0.7, 0.85, 1, 1.2, 1.4, 1.7, 2, 3} {
			var loss float64
			for i := range lists {
				if hit := lists[i].hit; hit >= 0 {
					logits := lists[i].blend(weight)
					floats.Scale(scale, logits)
					loss += floats.LogSumExp(logits) - logits[hit]
				}
			}
			if loss < lowest {
				lowest, best = loss, weight
			}
		}
	}
	return best
}

func blendedMRR(lists []rerankedList, weight float64) (mrr float64) {
	for i := range lists {
		hit := lists[i].hit
		if hit < 0 {
			continue
		}
		logits := lists[i].blend(weight)
		rank := 1
		for place, logit := range logits {
			if logit > logits[hit] || logit == logits[hit] && place < hit {
				rank++
			}
		}
		if rank <= listLength {
			mrr += 1 / float64(rank*len(lists))
		}
	}
	return mrr
}
