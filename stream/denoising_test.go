package stream

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"corvid/denoise"
	"corvid/ingest"
	"corvid/ingest/synthetic"
	"corvid/internal/metrics"
	"corvid/storage/graph"
	"corvid/walks/predict"
)

// denoiserAlone spares the tests the link model's learning.
func denoiserAlone(t *testing.T) Config {
	config := small(t.TempDir())
	config.Model.Freeze, config.Model.Inputs = true, predict.Inputs{UseHistory: true}
	return config
}

func network(events int, noise float64) (items []ingest.Item, planted []bool) {
	for _, e := range (synthetic.Network{Events: events, People: 1000, Noise: noise, Seed: 2}).Generate() {
		items, planted = append(items, ingest.Item{Event: e.Event}), append(planted, e.Planted)
	}
	return items, planted
}

func settle(t *testing.T, e *Engine, items ...ingest.Item) {
	t.Helper()
	add(t, e, items...)
	require.NoError(t, e.Quiet())
	judgeAll(t, e)
}

func count(t *testing.T, e *Engine, view denoise.View, src, dst string) uint32 {
	t.Helper()
	page, err := e.Edges(view, src, "", 10_000)
	require.NoError(t, err)
	if at := slices.IndexFunc(page.Edges, func(edge Edge) bool { return edge.Src == src && edge.Dst == dst }); at >= 0 {
		return page.Edges[at].Count
	}
	return 0
}

func overrule(t *testing.T, e *Engine, src, dst string, at graph.Time, verdict graph.Verdict) {
	t.Helper()
	_, err := e.Overrule(Pair{src, dst}, at, verdict)
	require.NoError(t, err)
	judgeAll(t, e)
}

func offered(t *testing.T, e *Engine, node, dst string) bool {
	return slices.ContainsFunc(ask(t, e, Question{Node: node, K: predict.MaxK, Links: predict.Repeat, At: Now}).Predictions, func(l Link) bool { return l.Dst == dst })
}

func TestANoisyStream(t *testing.T) {
	long(t)
	items, planted := network(12_000, 0.15)
	e := open(t, denoiserAlone(t))
	settle(t, e, items...)
	dropped, second := edges(t, e, denoise.Dropped), int(items[len(items)-1].Event.Time/1e9)

	t.Run("loses its noise and keeps the rest", func(t *testing.T) {
		var found, wrong, missed int
		for i := len(items) / 2; i < len(items); i++ {
			switch isDropped := e.index.Marks.Rejects(graph.Seq(i+1), graph.Never); {
			case isDropped && planted[i]:
				found++
			case isDropped:
				wrong++
			case planted[i]:
				missed++
			}
		}
		require.Greater(t, metrics.F1(found, wrong, missed), 0.7)
		require.InDelta(t, 0.15, e.Status().Noise.Share, 0.05)
	})

	t.Run("gets the same verdicts in shadow mode, and loses nothing", func(t *testing.T) {
		config := denoiserAlone(t)
		config.Denoise.Shadow = true
		shadow := open(t, config)
		settle(t, shadow, items...)
		require.Equal(t, dropped, edges(t, shadow, denoise.Dropped))
		require.Equal(t, edges(t, shadow, denoise.Raw), edges(t, shadow, denoise.Clean))
		require.True(t, offered(t, shadow, dropped[0].Src, dropped[0].Dst))
		require.False(t, offered(t, e, dropped[0].Src, dropped[0].Dst))
	})

	t.Run("has a dropped pair restored when it proves itself", func(t *testing.T) {
		pair, restored := dropped[1], e.Status().Verdicts.Restored
		settle(t, e, event(pair.Src, pair.Dst, second+1), event(pair.Dst, pair.Src, second+2))
		require.Equal(t, pair.Count+1, count(t, e, denoise.Clean, pair.Src, pair.Dst))
		require.Zero(t, count(t, e, denoise.Dropped, pair.Src, pair.Dst))
		require.EqualValues(t, pair.Count, e.Status().Verdicts.Restored-restored)
	})

	t.Run("learns from feedback", func(t *testing.T) {
		pair, before := dropped[2], slices.Clone(e.denoiser.Learned().Evidence.Params.Weights)
		overrule(t, e, pair.Src, pair.Dst, graph.Never, graph.Keep)
		require.Equal(t, pair.Count, count(t, e, denoise.Clean, pair.Src, pair.Dst))
		require.NotEqual(t, before, e.denoiser.Learned().Evidence.Params.Weights)
	})
}

func TestACleanStreamLosesNextToNothingAndAJumpInNoiseRaisesTheAlarm(t *testing.T) {
	long(t)
	clean, _ := network(20_000, 0)
	e := open(t, denoiserAlone(t))
	add(t, e, clean...)
	judgeAll(t, e)
	require.Less(t, e.Status().Verdicts.Dropped, len(clean)/200)
	require.False(t, e.Status().Noise.Alarm)

	noisy, _ := network(6000, 0.3)
	for i := range noisy {
		noisy[i].Event.Time += clean[len(clean)-1].Event.Time - clean[0].Event.Time
	}
	add(t, e, noisy...)
	judgeAll(t, e)
	require.True(t, e.Status().Noise.Alarm)
}

func TestTheSettlingTimeCanBeSet(t *testing.T) {
	long(t)
	config := denoiserAlone(t)
	config.Denoise.Settle = 100e9
	e := open(t, config)
	for i := range 700 {
		add(t, e, event(fmt.Sprint("a", i), fmt.Sprint("b", i), i))
	}
	judgeAll(t, e)
	require.Equal(t, 100, e.Status().Verdicts.Held)
}

func TestFeedbackStandsForGood(t *testing.T) {
	config := denoiserAlone(t)
	e := open(t, config)
	settle(t, e, event("a", "b", 1), event("a", "b", 2), event("a", "b", 3), event("c", "d", 4))
	overrule(t, e, "a", "b", 3e9, graph.Drop)
	require.Equal(t, Edge{Src: "a", Dst: "b", Count: 2, First: "1970-01-01T00:00:01Z", Last: "1970-01-01T00:00:02Z", Origin: "observed"}, edges(t, e, denoise.Clean)[0])
	overrule(t, e, "c", "d", graph.Never, graph.Drop)
	require.NoError(t, e.Close())

	e = open(t, config)
	settle(t, e, event("c", "d", 5), event("c", "d", 6), event("a", "b", 7))
	require.EqualValues(t, 3, count(t, e, denoise.Dropped, "c", "d"))
	require.EqualValues(t, 1, count(t, e, denoise.Dropped, "a", "b"))
	require.False(t, offered(t, e, "c", "d"))
	for i := range 41 {
		overrule(t, e, "c", "d", graph.Never, [...]graph.Verdict{graph.Keep, graph.Drop}[i%2])
	}
	require.EqualValues(t, 3, count(t, e, denoise.Clean, "c", "d"))
	decisions := resultsOf(t, e).Decisions
	require.EqualValues(t, 42, decisions[len(decisions)-1].Revision)

	_, err := e.Overrule(Pair{"a", "b"}, 9e9, graph.Drop)
	require.ErrorIs(t, err, ErrNoSuchPair)
}

func TestLabelsTurnOnTheGCNAndSurviveARestart(t *testing.T) {
	long(t)
	items, _ := network(3000, 0.1)
	var labels []ingest.Item
	for person := 0; person < 1000; person += 3 {
		labels = append(labels, ingest.Item{Op: ingest.Describe, Description: &graph.Description{Node: synthetic.Name(person), Label: fmt.Sprint(person / 250)}})
	}
	unbroken, config := open(t, denoiserAlone(t)), denoiserAlone(t)
	settle(t, unbroken, slices.Concat(labels, items)...)
	require.Positive(t, unbroken.denoiser.Learned().Labelling.HeldOut)

	e := open(t, config)
	add(t, e, slices.Concat(labels, items[:1500])...)
	judgeAll(t, e)
	require.NoError(t, e.Close())
	e = open(t, config)
	settle(t, e, items[1500:]...)
	require.Equal(t, unbroken.denoiser.Learned().Agent.Params.Weights, e.denoiser.Learned().Agent.Params.Weights)

	unlabelled := open(t, denoiserAlone(t))
	settle(t, unlabelled, items...)
	require.NotEqual(t, unlabelled.denoiser.Learned().Agent.Params.Weights, e.denoiser.Learned().Agent.Params.Weights)
}

func TestInferredEdgesAreMarkedBoundedAndNeverObservations(t *testing.T) {
	long(t)
	config := small(t.TempDir())
	config.Model.Inputs = predict.Inputs{UseHistory: true, UseReach: true}
	e := open(t, config)
	// Each newcomer meets a host, and some time later the host's friend.
	var items []ingest.Item
	for i := range 3000 {
		host := fmt.Sprint("host", i%20)
		items = append(items, event(fmt.Sprint("n", i), host, 3*i), event(host, "friend of "+host, 3*i+1))
		if earlier := i - 100; earlier >= 0 && i%3 > 0 {
			items = append(items, event(fmt.Sprint("n", earlier), fmt.Sprint("friend of host", earlier%20), 3*i+2))
		}
		items = append(items, event(fmt.Sprint("n", i), host, 3*i+2))
	}
	settle(t, e, items...)
	reasons := map[graph.Reason]int{}
	for _, d := range resultsOf(t, e).Decisions {
		reasons[d.Reason]++
	}
	require.Positive(t, reasons[graph.Observed], "some come about")
	require.Positive(t, reasons[graph.Expired], "and some are withdrawn")
	totals := e.Status().Verdicts
	require.Equal(t, reasons[graph.Likely]-reasons[graph.Observed]-reasons[graph.Expired], totals.Inferred)
	require.LessOrEqual(t, 20*totals.Inferred, totals.Observed)
	require.Equal(t, len(items), e.index.Live().Stream().Len())
	inferred := slices.DeleteFunc(edges(t, e, denoise.Clean), func(edge Edge) bool { return edge.Origin != "inferred" || edge.Count > 0 })
	require.Len(t, inferred, totals.Inferred)
}
