// Package evaluate measures Corvid on a user's own events, with the engine that serves them.
package evaluate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"corvid/storage/graph"
	"corvid/stream/offline"
	"corvid/stream/query"
	"corvid/walks/predict"
)

// The split by time, as fractions of the events. Those between the two are history for the test, and nothing is tuned
// on them.
const (
	trainFraction = 0.70
	testFraction  = 0.85
)

// Options choose how links are evaluated.
type Options struct {
	// Train fits and freezes the model first. Otherwise it runs as the replay has it: frozen, or learning on.
	Train bool
	// Sample is the most events to test.
	Sample int
	Seed   uint64
	// Type, if set, tests only the events of that type, and asks for them by it.
	Type string
}

// Protocol says which events are tested, and how. The benchmarks vary it to save time.
type Protocol struct {
	// Includes chooses among the last events, by their place in order of time.
	Includes func(i int) bool
	// Evaluate tests the methods on one event.
	Evaluate func(s *predict.Scorer, p graph.Pair, t graph.Time, seed uint64) predict.EvalResult
}

// FullProtocol tests every event, by scores and by both lists.
func FullProtocol() Protocol {
	return Protocol{Includes: func(int) bool { return true }, Evaluate: (*predict.Scorer).Evaluate}
}

// Report is how the model and the baselines did.
type Report struct {
	TrainUntil string `json:"train_until"`
	TestFrom   string `json:"test_from"`
	TestEvents int    `json:"test_events"`
	Tested     int    `json:"tested"`
	// TrainedOnTest is set if the model that was given had learned from the test events.
	TrainedOnTest bool            `json:"trained_on_test,omitempty"`
	Quality       predict.Quality `json:"quality"`
	// Findings say, in words, where a baseline beats the model.
	Findings []string `json:"findings"`
}

// Links tests the model and the baselines on the last events, each from the events before it.
func Links(ctx context.Context, r *offline.Replay, options Options) (Report, error) {
	return FullProtocol().Links(ctx, r, options)
}

// Links is the function [Links] under this protocol.
func (p Protocol) Links(ctx context.Context, r *offline.Replay, options Options) (Report, error) {
	const fewest = 20
	if r.Len() < fewest {
		return Report{}, fmt.Errorf("%d events are too few to split; give at least %d, and better some thousands",
			r.Len(), fewest)
	}
	trainUntil := timeAtFraction(r, trainFraction)
	testAfter := timeAtFraction(r, testFraction)
	first := sort.Search(r.Len(), func(i int) bool { return r.Time(i) > testAfter })
	var testEvents []int
	for i := first; i < r.Len(); i++ {
		if r.IsEvent(i) && p.Includes(i) && (options.Type == "" || r.Event(i).Type == options.Type) {
			testEvents = append(testEvents, i)
		}
	}
	report := Report{TrainUntil: trainUntil.String(), TestFrom: testAfter.String(), TestEvents: len(testEvents)}
	if report.TestEvents == 0 && options.Type != "" && first < r.Len() {
		return report, fmt.Errorf("none of the last 15%% of the events has the type %q; "+
			"check its spelling", options.Type)
	}
	if report.TestEvents == 0 {
		return report, errors.New(
			"the last events all have one time, so they cannot be split by time; give finer times")
	}
	report.TrainedOnTest = hasLearnedFrom(r, testEvents)
	if options.Train {
		if err := r.Train(ctx, trainUntil+1); err != nil {
			return report, err
		}
	}

	// The events that are tested are evenly spaced among the test events.
	report.Tested = min(options.Sample, report.TestEvents)
	events := make([]*graph.Event, report.Tested)
	for i := range events {
		events[i] = r.Event(testEvents[i*len(testEvents)/report.Tested])
	}
	timeOf := func(i int) graph.Time { return events[i].Time }
	results := make([][]predict.EvalResult, report.Tested)
	err := r.Ask(ctx, len(results), timeOf, func(ranker query.Ranker, i int) {
		e := events[i]
		pair := graph.Pair{Src: ranker.ID(e.Src.Name, e.Time), Dst: ranker.ID(e.Dst.Name, e.Time)}
		tested := predict.EvalEvent{Pair: pair, Time: e.Time, Type: e.Type}
		results[i] = p.test(ranker.Scorer, tested, options.Type != "", graph.Mix(options.Seed, uint64(i)))
		unseen := !ranker.Graph.Knows(pair.Src, trainUntil+1) || !ranker.Graph.Knows(pair.Dst, trainUntil+1)
		for j := range results[i] {
			results[i][j].Unseen = unseen
		}
	})
	if err != nil {
		return report, err
	}
	report.Quality = predict.Summarise(slices.Concat(results...))
	report.Findings = findings(report.Quality)
	return report, nil
}

// test evaluates one event. On a stream of several types, it gives a second result, for the event's type. With
// onlyByType, that is the only one, and it is not reported apart.
func (p Protocol) test(s *predict.Scorer, e predict.EvalEvent, onlyByType bool, seed uint64) []predict.EvalResult {
	if onlyByType {
		result := s.EvaluateOfType(e, seed)
		result.Type = ""
		return []predict.EvalResult{result}
	}
	results := []predict.EvalResult{p.Evaluate(s, e.Pair, e.Time, seed)}
	if s.HasOtherTypes(e.Type, e.Time) {
		results = append(results, s.EvaluateOfType(e, seed))
	}
	return results
}

// timeAtFraction returns the time of the event that lies a fraction of the way through a replay.
func timeAtFraction(r *offline.Replay, fraction float64) graph.Time {
	return r.Time(int(fraction * float64(r.Len()-1)))
}

// hasLearnedFrom reports whether the replay's model started out having seen any of some events.
func hasLearnedFrom(r *offline.Replay, events []int) bool {
	model := r.Progress().Model
	if len(model.Sample) == 0 {
		// A model file of format 2 has only the number of its events.
		return model.Events == r.Len()
	}
	return slices.ContainsFunc(events, func(i int) bool {
		e := r.Event(i)
		return model.Sample.Has(predict.EventHash(graph.HashName(e.Src.Name), graph.HashName(e.Dst.Name), e.Time))
	})
}

// measure is one of a method's metrics.
type measure struct {
	name string
	of   func(predict.Metrics) float64
}

// measures are those on which a baseline can be said to win.
var measures = []measure{
	{name: "AP with random negatives", of: func(m predict.Metrics) float64 { return m.APRandom }},
	{name: "AP with historical negatives", of: func(m predict.Metrics) float64 { return m.APHistorical }},
	{name: "MRR@10", of: func(m predict.Metrics) float64 { return m.MRR }},
}

func findings(quality predict.Quality) (lines []string) {
	for _, group := range quality {
		if group.Events == 0 {
			continue
		}
		for _, measure := range measures {
			model := group.Methods[0]
			best := model
			for _, baseline := range group.Methods[1:] {
				if measure.of(baseline) > measure.of(best) {
					best = baseline
				}
			}
			if best != model {
				lines = append(lines, fmt.Sprintf("%s: the %s baseline beats the model in %s, %.3f to %.3f.",
					predict.GroupTitles[group.Name], best.Method, measure.name, measure.of(best), measure.of(model)))
			}
		}
	}
	if len(lines) == 0 {
		return []string{"No baseline beats the model in AP or MRR@10 on any kind of link."}
	}
	return lines
}
