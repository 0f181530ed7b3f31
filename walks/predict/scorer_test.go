package predict

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"corvid/ingest/synthetic"
	"corvid/internal/nn"
	"corvid/storage/graph"
)

// replayed is a graph, and a model that has learned from it.
type replayed struct {
	index   *graph.Index
	view    graph.View
	model   *Model
	learner *Learner
}

func replay(events []graph.Event, model *Model, frozen bool) replayed {
	r := newReplayed(model)
	r.learner.Frozen, r.learner.SkipEval = frozen, true
	r.play(events)
	return r
}

func newReplayed(model *Model) replayed {
	index := graph.NewIndex(nil, nil, graph.Options{})
	return replayed{index: index, view: index.Judged(), model: model, learner: NewLearner(model)}
}

func (r replayed) number(node graph.Node) graph.NodeID {
	if id := r.index.Names.ID(node.Name); id != graph.NoNode {
		return id
	}
	return r.index.Names.Add(node)
}

func (r replayed) play(events []graph.Event) {
	for _, e := range events {
		edge := graph.Edge{
			Seq:      graph.Seq(r.view.Events() + 1),
			Src:      r.number(e.Src),
			Dst:      r.number(e.Dst),
			Time:     e.Time,
			Features: e.EdgeFeatures(),
		}
		if r.learner.IsDue() {
			step := r.learner.NextStep()
			step.Run(r.view, func() {})
			step.Finish()
		}
		r.learner.Observe(r.view, new(r.index.Admit(edge)), e.Type)
		r.index.SetAlpha(r.model.Alpha())
	}
}

func (r replayed) scorer() *Scorer {
	s := NewScorer(r.model)
	s.Use(r.view)
	return s
}

// evals evaluates the last n events.
func (r replayed) evals(n int) Quality {
	s, stream := r.scorer(), r.view.Stream()
	var evals []EvalResult
	for i := stream.Len() - n; i < stream.Len(); i++ {
		evals = append(evals, s.Evaluate(stream.At(i).Pair(), stream.At(i).Time, uint64(i)))
	}
	return Summarise(evals)
}

func generated(n int, seed uint64) (events []graph.Event) {
	for _, e := range (synthetic.Network{Events: n, People: 200, Seed: seed}).Generate() {
		events = append(events, e.Event)
	}
	return events
}

func small(inputs ...string) *Model {
	settings := DefaultSettings()
	settings.Walks = 4
	settings.Width = 16
	settings.Inputs = ParseInputs(inputs)
	return NewModel(settings, 1)
}

func TestALearnedModel(t *testing.T) {
	r := replay(generated(9000, 1), small("walks", "history"), false)
	now := r.view.Clock() + 1

	t.Run("takes over from the baseline", func(t *testing.T) {
		require.Equal(t, ByRecency, small("history").Source())
		require.Equal(t, ByModel, r.model.Source())
	})

	t.Run("works on another graph", func(t *testing.T) {
		quality := replay(generated(3000, 2), r.model, true).evals(500)
		require.Greater(t, quality.Find("first-time", "model").MRR, 2*quality.Find("first-time", "recency").MRR)
		require.Greater(t, quality.Find("all", "model").APRandom, quality.Find("all", "recency").APRandom)
	})

	t.Run("gives well-formed lists", func(t *testing.T) {
		s := r.scorer()
		for node := range graph.NodeID(40) {
			for _, links := range []Links{Any, New, Repeat} {
				list, _ := s.Predict(Query{Node: node, Time: now, K: 20, Links: links})
				require.NotEmpty(t, list)
				seen := map[graph.NodeID]bool{node: true}
				for i, p := range list {
					require.False(t, seen[p.Node], "a node is listed twice, or offered to itself")
					seen[p.Node] = true
					require.Equal(t, r.view.Pair(p.Pair).Len() == 0, p.New)
					require.True(t, links == Any || p.New == (links == New))
					require.LessOrEqual(t, p.Score, list[max(0, i-1)].Score)
				}
			}
		}
	})

	t.Run("gives shares within a quarter of how often links then come next", func(t *testing.T) {
		later := replay(generated(12000, 1), r.model, true)
		s, stream := later.scorer(), later.view.Stream()
		var shares, hits [2]float64
		for at := 9000; at < stream.Len(); at += 2 {
			e := stream.At(at)
			list, _ := s.Predict(Query{Node: e.Src, Time: e.Time, K: 10, Links: Any})
			for rank, p := range list {
				shares[min(rank, 1)] += p.Share
				hits[min(rank, 1)] += float64(nn.Indicator(p.Node == e.Dst))
			}
		}
		require.InEpsilonSlice(t, hits[:], shares[:], 0.25)
	})

	t.Run("ranks candidates that are handed in by their scores", func(t *testing.T) {
		s := r.scorer()
		listed := 0
		for node := range graph.NodeID(40) {
			q := Query{Node: node, Time: now, K: MaxK, Links: New}
			s.gather(q)
			var extra []graph.NodeID
			for v := range graph.NodeID(r.view.Nodes()) {
				if s.candidates.Find(v) < 0 {
					extra = append(extra, v)
				}
			}
			list, _ := s.PredictWith(q, extra)
			for i, p := range list {
				require.LessOrEqual(t, p.Score, list[max(0, i-1)].Score)
				if slices.Contains(extra, p.Node) {
					listed++
					require.True(t, p.New)
					require.Equal(t, s.Score(p.Pair, now), p.Score)
				}
			}
		}
		require.Positive(t, listed, "no node that was handed in reached a list")
	})

	t.Run("allocates nothing for a pair", func(t *testing.T) {
		s := r.scorer()
		require.Zero(t, testing.AllocsPerRun(3, func() {
			for v := range graph.NodeID(20) {
				s.Score(graph.Pair{Src: v, Dst: v + 1}, now)
			}
		}))
	})

	t.Run("scores alike when nodes are renamed and times shifted", func(t *testing.T) {
		events := generated(9000, 1)
		for i := range events {
			events[i].Src.Name = "x" + events[i].Src.Name
			events[i].Dst.Name = "x" + events[i].Dst.Name
			events[i].Time -= 12345e14
		}
		want := r.evals(600).Find("all", "model")
		got := replay(events, r.model, true).evals(600).Find("all", "model")
		require.InDelta(t, want.MRR, got.MRR, 0.02)
		require.InDelta(t, want.APRandom, got.APRandom, 0.02)
	})
}

func TestScoresAreWithinAQuarterOfHowOftenPairsThenOccur(t *testing.T) {
	const first, last, step = 9000, 17_000, 10
	events := generated(last+Horizon+1, 1)
	future := replay(events, small("history"), true).view
	r := replay(events[:first], NewModel(DefaultSettings(), 1), false)
	rng := rand.New(rand.NewPCG(1, 1))
	var expected, occurred [2][]float64
	for at := first; at < last; at += step {
		start := events[at].Time
		end := events[at+Horizon].Time
		node := future.Stream().At(at - 1 - rng.IntN(Horizon)).Src
		list, _ := r.scorer().Predict(Query{Node: node, Time: start, K: 10})
		for _, p := range list {
			band := int(nn.Indicator(p.Score > 0.25))
			expected[band] = append(expected[band], p.Score)
			occurred[band] = append(occurred[band], float64(nn.Indicator(future.Occurs(p.Pair, start, end))))
		}
		r.play(events[at : at+step])
	}
	for band := range expected {
		require.InEpsilon(t, stat.Mean(occurred[band], nil), stat.Mean(expected[band], nil), 0.25)
	}
}

func TestCalibrationFindsTheCurveThatMadeTheOutcomes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	truth := Calibration{Slope: 0.6, Shift: 3}
	fitted := small("history").Calibration
	samples := make([]CalibrationSample, 100_000)
	for i := range samples {
		logit := -8 + 3*rng.NormFloat64()
		samples[i] = CalibrationSample{Logit: float32(logit), Occurred: rng.Float64() < truth.probability(logit)}
	}
	for range 30 {
		fitted.improve(samples)
	}
	require.InEpsilonSlice(t, []float64{truth.Slope, truth.Shift}, []float64{fitted.Slope, fitted.Shift}, 0.05)
}

// Here only the type of a node's last event says whether it writes to its left or its right next.
func TestEdgeTypesReachTheModel(t *testing.T) {
	const people = 30
	mrr := func(typed bool) float64 {
		rng := rand.New(rand.NewPCG(1, 1))
		next := [people]int{}
		var events []graph.Event
		for i := range 5000 {
			src := rng.IntN(people)
			e := graph.Event{
				Src:  graph.Node{Name: fmt.Sprint("u", src)},
				Dst:  graph.Node{Name: fmt.Sprint("i", src, "/", next[src])},
				Time: graph.Time(i) * 1e9,
			}
			stays := rng.IntN(2)
			next[src] ^= 1 - stays
			if typed {
				e.Type = [...]string{"leaves", "stays"}[stays]
			}
			events = append(events, e)
		}
		return replay(events, small("history"), false).evals(300).Find("repeat", "model").MRR
	}
	require.Greater(t, mrr(true), mrr(false)+0.15)
}

func TestCalibrationBendsWhereALineWouldMiss(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	truth := func(logit float64) float64 { return 0.02 + 0.4*sigmoid(2*logit+12) }
	fitted := small("history").Calibration
	samples := make([]CalibrationSample, 100_000)
	for i := range samples {
		logit := -8 + 3*rng.NormFloat64()
		samples[i] = CalibrationSample{Logit: float32(logit), Occurred: rng.Float64() < truth(logit)}
	}
	for range 40 {
		fitted.improve(samples)
	}
	for _, logit := range []float64{-12, -10, -4, -2} {
		require.InEpsilon(t, truth(logit), fitted.probability(logit), 0.25, "at %g", logit)
	}
	for logit := -30.0; logit < 10; logit += 0.1 {
		require.Greater(t, fitted.probability(logit+0.1), fitted.probability(logit))
	}
}
