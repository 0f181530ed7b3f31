package main

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"corvid/ingest"
	"corvid/storage/graph"
	"corvid/stream/engine"
	"corvid/stream/offline"
	"corvid/stream/query"
	"corvid/walks/predict"
)

// listTrial is one list that is asked for, and the reciprocal rank that each method gave its event's destination.
type listTrial struct {
	event *graph.Event
	links predict.Links

	model, withoutCAWN float64
	// baselines has a place for each of predict.Baselines. The model's stays 0.
	baselines [len(predict.Baselines)]float64
}

// linkAblation shows what each part of the link model adds, while it learns as a server's does.
func linkAblation(ctx context.Context, s *markdown) error {
	s.header("Data set", "Links", "Best baseline", "History", "History and reach",
		"With CAW-N (default)", "CAW-N's time")
	var reachGains, cawnGains []float64
	for _, set := range []string{
		"ml-100k", "amazon-video", "uci", "wikipedia", "bitcoin-otc", "digg-reply",
		"mathoverflow", "enron", "workplace2015",
	} {
		if !wanted(set) {
			continue
		}
		events, err := readEvents(set)
		if err != nil {
			return err
		}
		whole, cawnTime, err := runTrials(ctx, engine.Config{}, events)
		if err != nil {
			return err
		}
		history, _, err := runTrials(ctx, withInputs("history"), events)
		if err != nil {
			return err
		}

		first := meanTrial(whole, predict.New)
		byHistory := meanTrial(history, predict.New).model
		percent := fmt.Sprintf("%.0f%%", 100*cawnTime)
		s.row(set, "first-time", first.bestBaseline(), byHistory, first.withoutCAWN, first.model, percent)
		reachGains = append(reachGains, 100*(first.withoutCAWN/byHistory-1))
		cawnGains = append(cawnGains, 100*(first.model/first.withoutCAWN-1))
		if all := meanTrial(whole, predict.Any); !math.IsNaN(all.model) {
			s.row("", "all", all.bestBaseline(), meanTrial(history, predict.Any).model, all.withoutCAWN, all.model, "")
		}
	}
	s.line("\nOn first-time links, reach adds %.1f%% on average, and CAW-N adds a further %.1f%%.",
		stat.Mean(reachGains, nil), stat.Mean(cawnGains, nil))
	return nil
}

// chooseTrials returns lists of first-time links, and lists of all links if a tenth of the events or more are repeats.
func chooseTrials(events []ingest.Item) (trials []listTrial) {
	known, firstTime := testRows(events)
	for _, row := range evenSample(firstTime, firstTimeQueries) {
		trials = append(trials, listTrial{event: &events[row].Event, links: predict.New})
	}
	if len(firstTime) > len(known)*9/10 {
		return trials
	}
	for _, row := range evenSample(known, firstTimeQueries/2) {
		trials = append(trials, listTrial{event: &events[row].Event, links: predict.Any})
	}
	return trials
}

// runTrials replays some events. If the model has CAW-N, it also tests the baselines and the model without CAW-N, and
// returns CAW-N's fraction of a query's time.
func runTrials(
	ctx context.Context, config engine.Config, events []ingest.Item,
) (trials []listTrial, cawnTime float64, err error) {
	trials = chooseTrials(events)
	err = withReplay(ctx, config, events, func(r *offline.Replay) error {
		timeOf := func(i int) graph.Time { return trials[i].event.Time }
		err := r.Ask(ctx, len(trials), timeOf, func(ranker query.Ranker, i int) { trials[i].run(ranker) })
		if err != nil || !r.Progress().Model.Settings.UseWalks {
			return err
		}
		return r.Ask(ctx, 1, timeOf, func(ranker query.Ranker, _ int) { cawnTime = cawnFraction(ranker, trials) })
	})
	return trials, cawnTime, err
}

func (t *listTrial) run(ranker query.Ranker) {
	e := t.event
	t.model = rankOfEvent(ranker, e, t.links, listLength)
	if !ranker.Model.Settings.UseWalks {
		return
	}
	ranker = withoutCAWN(ranker)
	t.withoutCAWN = rankOfEvent(ranker, e, t.links, listLength)
	pair := graph.Pair{Src: ranker.ID(e.Src.Name, e.Time), Dst: ranker.ID(e.Dst.Name, e.Time)}
	listing := ranker.Scorer.EvaluateList(pair, e.Time, t.links)
	for baseline := 1; baseline < len(t.baselines); baseline++ {
		t.baselines[baseline] = listing.ReciprocalRank(baseline)
	}
}

// withoutCAWN returns a ranker with the same weights that leaves CAW-N out. The other networks learn nothing from
// CAW-N, so this is the model that --inputs reach,history would have trained.
func withoutCAWN(ranker query.Ranker) query.Ranker {
	model := *ranker.Model
	model.Settings.UseWalks = false
	ranker.Model = &model
	ranker.Scorer = predict.NewScorer(&model)
	ranker.Scorer.Use(ranker.Graph)
	return ranker
}

// cawnFraction returns CAW-N's fraction of the CPU time of a list of first-time links. The two rankers take turns,
// so that the machine's drift falls on both alike.
func cawnFraction(ranker query.Ranker, trials []listTrial) float64 {
	const rounds, listsEach = 10, 100
	rankers := [...]query.Ranker{ranker, withoutCAWN(ranker)}
	var seconds [len(rankers)]float64
	for round := range rounds {
		for i, ranker := range rankers {
			start := cpuSeconds()
			for n := range listsEach {
				rankOfEvent(ranker, trials[(round*listsEach+n)%len(trials)].event, predict.New, listLength)
			}
			seconds[i] += cpuSeconds() - start
		}
	}
	return 1 - seconds[1]/seconds[0]
}

// meanTrial returns each method's MRR on one kind of list. The figures are NaN if there was no such list.
func meanTrial(trials []listTrial, links predict.Links) (mean listTrial) {
	var count float64
	for _, t := range trials {
		if t.links == links {
			count++
			mean.model += t.model
			mean.withoutCAWN += t.withoutCAWN
			floats.Add(mean.baselines[:], t.baselines[:])
		}
	}
	mean.model /= count
	mean.withoutCAWN /= count
	floats.Scale(1/count, mean.baselines[:])
	return mean
}

func (t *listTrial) bestBaseline() string {
	best := floats.MaxIdx(t.baselines[:])
	return fmt.Sprintf("%.3f (%s)", t.baselines[best], predict.Baselines[best])
}
