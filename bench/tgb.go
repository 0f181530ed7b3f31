package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"corvid/ingest"
	"corvid/storage/graph"
	"corvid/stream/engine"
	"corvid/stream/offline"
	"corvid/stream/query"
	"corvid/walks/predict"
)

func tgblWiki(ctx context.Context, s *markdown) error {
	result, err := runTGBLWiki(ctx)
	if err != nil {
		return err
	}
	s.header("Data set", "Test events", "TPNet, as published", "Corvid")
	s.row("tgbl-wiki", result.tested, 0.827, result.mrr)
	return nil
}

// trainingBesideTPNet sets Corvid's training on tgbl-wiki beside as much of TPNet's as there is time for.
func trainingBesideTPNet(ctx context.Context, s *markdown) error {
	edges := dataPath("wikipedia", "edges.csv.gz")
	limit := peerLimit.Seconds()
	s.header("Run", "Corvid's training", "Its MRR", "TPNet, stopped at", "Its epochs", "Its MRR", "Ratio of the times")
	for run := range *runs {
		own, err := runTGBLWiki(ctx)
		if err != nil {
			return err
		}
		theirs := askPeer(ctx, "bench/tpnet.py", edges, fmt.Sprint(limit), fmt.Sprint(run))
		if theirs == nil {
			return errors.New("TPNet could not run; pass --python with the packages in bench/requirements-tpnet.txt")
		}
		seconds := own.training.Seconds()
		s.row(
			run+1,
			rounded(seconds)+" s",
			own.mrr,
			rounded(limit)+" s",
			rounded(theirs["epochs"]),
			theirs["mrr"],
			rounded(limit/seconds)+" ×",
		)
	}
	return nil
}

type tgbResult struct {
	training time.Duration
	tested   int
	mrr      float64
}

// runTGBLWiki follows the Temporal Graph Benchmark's protocol for tgbl-wiki. The weights are fixed after 70% of the
// events, and each event of the last 15% is ranked among all pages.
func runTGBLWiki(ctx context.Context) (result tgbResult, err error) {
	// A rank past this counts as 0, so the figure is a lower bound.
	const deepest = 20
	events, err := readEvents("wikipedia")
	if err != nil {
		return result, err
	}
	trainUntil := events[len(events)*70/100].Event.Time
	testAfter := events[len(events)*85/100].Event.Time
	test := events[slices.IndexFunc(events, func(e ingest.Item) bool { return e.Event.Time > testAfter }):]
	reciprocalRanks := make([]float64, len(test))
	err = withReplay(ctx, engine.Config{}, events, func(r *offline.Replay) error {
		start := time.Now()
		if err := r.Train(ctx, trainUntil+1); err != nil {
			return err
		}
		result.training = time.Since(start)
		timeOf := func(i int) graph.Time { return test[i].Event.Time }
		return r.Ask(ctx, len(test), timeOf, func(ranker query.Ranker, i int) {
			reciprocalRanks[i] = rankOfEvent(ranker, &test[i].Event, predict.Any, deepest)
		})
	})
	result.tested = len(test)
	result.mrr = stat.Mean(reciprocalRanks, nil)
	return result, err
}
