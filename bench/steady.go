package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"corvid/ingest"
	"corvid/ingest/synthetic"
	"corvid/internal/broker/brokertest"
	"corvid/stream/service"
)

// steadyLatency measures the delay of verdicts over a stretch that is long enough to hold surveys and checkpoints.
func steadyLatency(ctx context.Context, s *markdown) (err error) {
	const history = 200_000
	r := &results{}
	if r.dir, r.binary, err = build(ctx); err != nil {
		return err
	}
	defer os.RemoveAll(r.dir)
	network := synthetic.Network{Events: history + int(steady.Seconds())*loadRate, People: 25_000, Noise: 0.02, Seed: 1}
	items := make([]ingest.Item, 0, network.Events)
	for e := range network.All {
		items = append(items, ingest.Item{Event: e.Event})
	}
	s.header("Build", "Seconds", "Surveys", "Verdict, median", "p99", "p99.9", "Top-10, median", "p99")
	for range *runs {
		_, _, err := byTurns(r, func(binary string) (row []any, err error) {
			err = withTopic(ctx, func(t topic) error {
				row, err = steadyRun(ctx, r, binary, t, items, history)
				return err
			})
			name := "This one"
			if binary != r.binary {
				name = lastRelease
			}
			s.row(append([]any{name, int(steady.Seconds())}, row...)...)
			return row, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// steadyRun brings a server through some history, and sends it the other items at a fixed rate.
func steadyRun(
	ctx context.Context, r *results, binary string, t topic, items []ingest.Item, history int,
) (cells []any, err error) {
	if err := t.fill(ctx, items[:history]); err != nil {
		return nil, err
	}
	prefix := brokertest.Name()
	err = withServer(ctx, r, binary, t.flags(prefix), func(s *server) error {
		isIdle := func(s *service.Status) bool { return int(s.Events.Stored) == history && s.Lag == service.Lag{} }
		if err := s.await(ctx, 250*time.Millisecond, isIdle); err != nil {
			return err
		}
		loaded, stop := context.WithCancel(ctx)
		surveys := make(chan int)
		go func() { surveys <- countSurveys(loaded, s) }()
		queries, verdicts, err := underLoad(ctx, s, t, prefix, items, history, loadRate)
		stop()
		cells = append(cells, <-surveys)
		if err != nil {
			return err
		}
		for _, milliseconds := range []float64{
			median(verdicts), quantile(verdicts, 0.99), quantile(verdicts, 0.999),
			median(queries), quantile(queries, 0.99),
		} {
			cells = append(cells, fmt.Sprint(rounded(milliseconds), " ms"))
		}
		return nil
	})
	return cells, errors.Join(err, ctx.Err())
}

// countSurveys counts those that end before ctx does. No two take the same time.
func countSurveys(ctx context.Context, s *server) (count int) {
	lastTook := -1.0
	_ = s.await(ctx, 2*time.Second, func(s *service.Status) bool { // Only ctx ends this.
		var took float64
		if s.Survey != nil {
			took = s.Survey.Seconds
		}
		if lastTook >= 0 && took != lastTook {
			count++
		}
		lastTook = took
		return false
	})
	return count
}
