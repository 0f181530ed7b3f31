package predict

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"corvid/internal/nn"
	"corvid/storage/graph"
)

// viewers returns a stream in which users overlap in time, and each watches a run of episodes, a step apart.
func viewers(first, events, step int) (stream []graph.Event) {
	const episodes, atOnce, run = 600, 20, 6
	rng := rand.New(rand.NewPCG(uint64(first), 3))
	var next [atOnce]int
	for i := first; i < first+events; i++ {
		seat := i % atOnce
		if i/atOnce%run == 0 {
			next[seat] = rng.IntN(episodes)
		}
		user := fmt.Sprint("user:", seat, "/", i/atOnce/run)
		stream = append(stream, link(user, fmt.Sprint("episode:", next[seat]), "", i))
		next[seat] = (next[seat] + step) % episodes
	}
	return stream
}

func TestTheBestBaselineAnswersUntilTheModelLeads(t *testing.T) {
	r := replay(viewers(0, 6000, 1), small("reach", "history"), false)
	require.Equal(t, ByModel, r.model.Source())
	id := r.view.Names().ID
	q := Query{Time: r.view.Clock() + 1e9, K: 3, Links: New, History: []graph.NodeID{id("episode:7"), id("episode:8")}}

	s := r.scorer()
	list, source := s.Predict(q)
	require.Equal(t, ByModel, source)
	require.Equal(t, id("episode:9"), list[0].Node)
	weightiest := s.ExplainFor(q, list[0].Pair, source, nil).History[0]
	require.Regexp(t, `^\d+ of \d+ others who met episode:8 met this next$`, weightiest.Text)

	r.model.BeatsBaseline = false
	list, source = r.scorer().Predict(q)
	require.Equal(t, ByTransitions, source)
	require.Equal(t, ByTransitions, r.model.ListSource(New))
	require.Equal(t, id("episode:9"), list[0].Node)
}

func TestTheGateOpensThoughNoMethodHasAHit(t *testing.T) {
	trial := func(model, baseline float32) *EvalResult {
		listing := Listing{Ranks: [len(Baselines)]float32{modelMethod: model, popularityMethod: baseline}}
		return &EvalResult{First: true, Listable: true, Any: listing, Own: listing}
	}
	var gate Gate
	for range 100 {
		gate.add(trial(90, 40))
	}
	require.False(t, gate.favoursModel(false))
	require.False(t, gate.favoursModel(true))
	require.Equal(t, popularityMethod, gate.baselineFor(New))
	for range 50 {
		gate.add(trial(20, 40))
	}
	require.True(t, gate.favoursModel(false))
}

func TestStepsFallOnEvery32ndEvent(t *testing.T) {
	r := replay(generated(50, 1), small("history"), true)
	// A learner that starts later keeps to the stream's count, not its own.
	r.learner = NewLearner(r.model)
	steps := 0
	for _, e := range generated(1000, 1)[50:] {
		if r.learner.IsDue() {
			require.Zero(t, r.view.Events()%32)
			steps++
		}
		r.play([]graph.Event{e})
	}
	require.Greater(t, steps, 20)
}

// pingPong returns a stream in which each user has two items, and keeps to one or else switches every time.
func pingPong(first, events int, switches bool) (stream []graph.Event) {
	const users = 40
	for i := first; i < first+events; i++ {
		user, round := i%users, i/users
		item := round / 16 % 2
		if switches {
			item = round % 2
		}
		stream = append(stream, link(fmt.Sprint("user:", user), fmt.Sprint("item:", user, "/", item), "", i))
	}
	return stream
}

func TestAnOldModelRelearnsWhenTheStreamChanges(t *testing.T) {
	r := replay(pingPong(0, 8000, false), small("history"), false)
	r.model.Events += 50_000_000
	r.learner.Seen += 50_000_000
	r.play(pingPong(8000, 6000, false))
	require.Zero(t, r.model.Outdated, "nothing has changed yet")

	r.play(pingPong(14_000, 16_000, true))
	require.Positive(t, r.model.Outdated)
	require.Greater(t, r.evals(200).Find("all", "model").MRR, 0.95)
}

func TestLiveQualityShowsACollapse(t *testing.T) {
	r := replay(pingPong(0, 3000, false), small("history"), false)
	r.learner.Frozen, r.learner.SkipEval = true, false
	r.learner.Seen += 50_000_000
	r.play(pingPong(3000, QualityWindow, false))
	before := Summarise(r.learner.Evals)
	require.Equal(t, QualityWindow, before[0].Window)

	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 3000 {
		item := fmt.Sprint("item:", rng.IntN(40), "/", rng.IntN(2))
		r.play([]graph.Event{link(fmt.Sprint("user:", rng.IntN(40)), item, "", 3000+QualityWindow+i)})
	}
	require.Less(t, Summarise(r.learner.Evals).Find("all", "model").MRR, 0.8*before.Find("all", "model").MRR)
}

// Here users view posters and now and then buy a mug, and nothing but the type says which comes next.
func TestATypeOfEventIsLearned(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var events []graph.Event
	for i := range 4000 {
		user := fmt.Sprint("user:", i/8)
		if rng.IntN(6) == 0 {
			events = append(events, link(user, fmt.Sprint("item:mug", rng.IntN(20)), "buy", i))
		} else {
			events = append(events, link(user, fmt.Sprint("item:poster", rng.IntN(20)), "view", i))
		}
	}
	r := replay(events, small("reach", "history"), false)
	// The gate goes by lists of any type, in which no method can lead here.
	r.model.BeatsBaseline = true
	for eventType, want := range map[string]string{"": "poster", "view": "poster", "buy": "mug"} {
		for _, name := range r.listed("user:499", Query{K: 5, Links: New, Type: eventType}) {
			require.Contains(t, name, want)
		}
	}

	r.model.BeatsBaseline = false
	r.model.Gate = Gate{}
	viewed := r.listed("user:499", Query{K: 20, Links: Repeat})
	listed := r.listed("user:499", Query{K: 15, Links: New, Type: "buy"})
	require.Contains(t, viewed, listed[0], "to a baseline, what was viewed may well be bought")
	for _, name := range listed {
		require.True(t, slices.Contains(viewed, name) || strings.Contains(name, "mug"), name)
	}
	r.model.BeatsBaseline = true

	id := r.view.Names().ID
	pair := graph.Pair{Src: id("user:499"), Dst: id(r.listed("user:499", Query{K: 1, Links: New})[0])}
	s, now := r.scorer(), r.view.Clock()+1e9
	require.Less(t, s.ScoreOfType(pair, now, "buy"), s.ScoreOfType(pair, now, "view"))

	all := Summarise(r.learner.Evals)[0]
	require.Len(t, all.ByType, 2)
	require.Equal(t, []string{"view", "buy"}, []string{all.ByType[0].Type, all.ByType[1].Type})
	require.Equal(t, all.Events, all.ByType[0].Events+all.ByType[1].Events)
}

// Here every node has one of a few colours as its features, and users meet only items of their own colour.
func TestNodesWithNoEventsGoByTheirFeatures(t *testing.T) {
	const colours = 6
	r := newReplayed(small("reach", "history"))
	describe := func(name string, colour int) {
		r.number(link(name, name, "", 0).Src)
		r.view.SetAttrs(&graph.NodeAttrs{Node: name, Features: []graph.Feature{{Index: uint32(colour), Value: 1}}})
	}
	item := func(colour, n int) string { return fmt.Sprint("item:", colour, "/", n) }
	rng := rand.New(rand.NewPCG(1, 1))
	// Items keep arriving, and each is in demand only while it is among the latest of its colour.
	var stock [colours]int
	for user := range 2500 {
		colour := rng.IntN(colours)
		if stock[colour] == 0 || rng.IntN(3) == 0 {
			describe(item(colour, stock[colour]), colour)
			stock[colour]++
		}
		name := fmt.Sprint("user:", user)
		describe(name, colour)
		for _, age := range rng.Perm(min(4, stock[colour]))[:min(2, stock[colour])] {
			r.play([]graph.Event{link(name, item(colour, stock[colour]-1-age), "", r.view.Events())})
		}
	}

	describe("user:new", 4)
	for _, name := range r.listed("user:new", Query{K: 3, Links: Any}) {
		require.Contains(t, name, "item:4/")
	}
	describe("item:4/unmet", 4)
	describe("item:5/unmet", 5)
	listed := r.listed("user:new", Query{K: 5, Links: Any})
	require.Contains(t, listed, "item:4/unmet")
	require.NotContains(t, listed, "item:5/unmet")
}

func TestTrainingSlowsWhenItStopsPayingAndResumes(t *testing.T) {
	r := newReplayed(small("history"))
	// Each user keeps to one item, which is soon learned.
	for i := range 20_000 {
		r.play([]graph.Event{link(fmt.Sprint("user:", i%40), fmt.Sprint("item:", i%40, "/0"), "", i)})
	}
	slowest := r.learner.Payoff.Halvings
	require.Positive(t, slowest)
	for first := 20_000; first < 200_000 && r.learner.Payoff.Halvings >= slowest; first += 2000 {
		r.play(pingPong(first, 2000, true))
	}
	require.Less(t, r.learner.Payoff.Halvings, slowest)
}

func TestEvaluationsForQualityAloneChangeNoModel(t *testing.T) {
	var runs [2]replayed
	for i, skips := range []bool{false, true} {
		runs[i] = newReplayed(small("history"))
		runs[i].learner.SkipQuality = skips
		runs[i].play(generated(20_000, 1))
	}
	require.Greater(t, len(runs[0].learner.Evals), len(runs[1].learner.Evals))
	require.Equal(t, runs[0].model.Gate, runs[1].model.Gate)
	require.Equal(t, runs[0].model.History.Saved(), runs[1].model.History.Saved())
}

func TestALearnerResumesInTheMiddleOfABatch(t *testing.T) {
	events := generated(12_000, 1)
	whole := newReplayed(small("history"))
	// An old model trains seldom enough for a batch to be spread over steps.
	whole.model.Events = 200_000
	resumed := newReplayed(small("history"))
	resumed.model.Events = whole.model.Events
	resumes := 0
	for part := range slices.Chunk(events, 100) {
		whole.play(part)
		resumed.play(part)
		saved := resumed.learner.Saved()
		resumed.learner = NewLearner(resumed.model)
		resumed.learner.Resume(saved)
		resumes += min(1, saved.Batch.Shards)
	}
	require.Greater(t, resumes, 20)
	require.Positive(t, whole.model.History.Steps)
	require.Equal(t, whole.model.History.Saved(), resumed.model.History.Saved())
}

func TestCAWNLearnsOftenOnlyWhileItPays(t *testing.T) {
	history := &nn.Params{Steps: batchesCompared}
	var payoff Payoff
	payoff.compareIfDue(history)
	require.Equal(t, walksSeldom, payoff.walksEvery())
	payoff.add(Gains{Walks: 2 * goodGain * batchesCompared * walksBatch / walksSeldom})
	payoff.compareIfDue(history)
	require.Equal(t, walksOften, payoff.walksEvery())
}
