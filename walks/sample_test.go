package walks_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"

	"corvid/internal/paging"
	"corvid/storage"
	"corvid/storage/graph"
	"corvid/walks"
)

const (
	second = graph.Time(1e9)
	epoch  = 1_767_225_600 * second
	nodes  = 8
)

// history is a hub's events, as a scenario lays them out.
type history struct {
	edges []graph.Edge
	alpha float64
	// hidden lists the events that a walk must not take.
	hidden map[graph.Seq]bool
}

func (h *history) add(src, dst int, at graph.Time) {
	seq := graph.Seq(len(h.edges) + 1)
	h.edges = append(h.edges, graph.Edge{Seq: seq, Src: graph.NodeID(src), Dst: graph.NodeID(dst), Time: at})
}

func (h *history) index(backend paging.Backend, saved *graph.Summary, prefix string) *graph.Index {
	ix := graph.NewIndex(backend, saved, graph.Options{})
	for v := range nodes {
		ix.Names.Add(graph.Node{Name: fmt.Sprint(prefix, v)})
	}
	ix.SetAlpha(h.alpha)
	return ix
}

func (h *history) build(backend paging.Backend) *graph.Index {
	ix := h.index(backend, nil, "n")
	for _, e := range h.edges {
		ix.Add(e)
		ix.Admit(e)
	}
	return ix
}

// hub spans several chunks, with events in both directions.
func hub(rng *rand.Rand, timeOf func(i int) graph.Time) *history {
	h := &history{alpha: 2e-4, hidden: map[graph.Seq]bool{}}
	for i := range 700 {
		other := 1 + rng.IntN(nodes-1)
		if i%2 == 0 {
			h.add(0, other, timeOf(i))
		} else {
			h.add(other, 0, timeOf(i))
		}
	}
	return h
}

// chances states the definition: the chance of each hop from a node at a time.
func (h *history) chances(from graph.NodeID, before graph.Time) map[graph.Seq]float64 {
	var allowed []graph.Edge
	newest := graph.MinTime
	for _, e := range h.edges {
		if (e.Src == from || e.Dst == from) && e.Time < before && !h.hidden[e.Seq] {
			allowed = append(allowed, e)
			newest = max(newest, e.Time)
		}
	}
	chances, sum := map[graph.Seq]float64{}, 0.0
	for _, e := range allowed {
		chances[e.Seq] = math.Exp(h.alpha * float64(e.Time-newest) / 1e9)
		sum += chances[e.Seq]
	}
	for seq := range chances {
		chances[seq] /= sum
	}
	return chances
}

func square(x float64) float64 { return x * x }

// pValue is that of a chi-squared test. Outcomes expected fewer than five times are pooled.
func pValue[K comparable](counts map[K]float64, chances map[K]float64) float64 {
	var total, statistic, bins, rareSeen, rareExpected float64
	for outcome, count := range counts {
		if _, possible := chances[outcome]; !possible {
			return 0
		}
		total += count
	}
	for outcome, chance := range chances {
		if expected := chance * total; expected >= 5 {
			statistic += square(counts[outcome]-expected) / expected
			bins++
		} else {
			rareSeen += counts[outcome]
			rareExpected += expected
		}
	}
	return distuv.ChiSquared{K: bins}.Survival(statistic + square(rareSeen-rareExpected)/max(rareExpected, 1))
}

func eachSet(view graph.View, at graph.Time, hops int, visit func(*walks.Set)) {
	var set walks.Set
	for seed := range uint64(1500) {
		sampler := walks.Sampler{Walks: 64, Hops: hops, Seed: seed}
		sampler.Sample(&set, view, 0, at)
		visit(&set)
	}
}

func firstHops(view graph.View, at graph.Time) map[graph.Seq]float64 {
	counts := map[graph.Seq]float64{}
	eachSet(view, at, 1, func(set *walks.Set) {
		for _, step := range set.Level(1) {
			counts[step.Event] += float64(step.Walks)
		}
	})
	return counts
}

const significance = 1e-3

func TestHopsFollowTheTimeBias(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	steady := func(i int) graph.Time { return epoch + graph.Time(i)*30*second + graph.Time(rng.IntN(1e9)) }
	const at, decided = epoch + 20_000*second, epoch + 19_000*second
	dropping := func(fraction float64, restoring bool) func(*history, *graph.Index) {
		return func(h *history, ix *graph.Index) {
			for _, e := range h.edges {
				h.hidden[e.Seq] = rng.Float64() < fraction
				if h.hidden[e.Seq] {
					ix.Visibility.Set(e.Seq, graph.Drop, decided)
				}
				if restoring && h.hidden[e.Seq] && rng.IntN(2) == 0 {
					ix.Visibility.Set(e.Seq, graph.Keep, decided+second)
					h.hidden[e.Seq] = false
				}
			}
		}
	}
	withAlpha := func(alpha float64) func(*history, *graph.Index) {
		return func(h *history, ix *graph.Index) {
			h.alpha = alpha
			ix.SetAlpha(alpha)
		}
	}
	for _, scenario := range []struct {
		name   string
		timeOf func(int) graph.Time
		change func(*history, *graph.Index)
	}{
		{name: "epoch times", timeOf: steady},
		{
			name:   "ties, some with the query",
			timeOf: func(i int) graph.Time { return epoch + graph.Time(i/30)*1000*second },
		},
		{name: "late events", timeOf: func(int) graph.Time { return steady(rng.IntN(700)) }},
		{
			name:   "a gap of years inside a chunk",
			timeOf: func(i int) graph.Time { return steady(i) - graph.Time(1-min(1, i/600))*1e8*second },
		},
		{name: "some dropped", timeOf: steady, change: dropping(0.3, false)},
		{name: "nearly all dropped", timeOf: steady, change: dropping(0.97, false)},
		{name: "dropped and restored", timeOf: steady, change: dropping(0.6, true)},
		{name: "dropped only after the query", timeOf: steady, change: func(h *history, ix *graph.Index) {
			for _, e := range h.edges[:650] {
				ix.Visibility.Set(e.Seq, graph.Drop, at)
			}
		}},
		{name: "uniform", timeOf: steady, change: withAlpha(0)},
		{name: "steep", timeOf: steady, change: withAlpha(0.02)},
	} {
		t.Run(scenario.name, func(t *testing.T) {
			h := hub(rng, scenario.timeOf)
			ix := h.build(nil)
			if scenario.change != nil {
				scenario.change(h, ix)
			}
			counts := firstHops(ix.Judged(), at)
			require.Greater(t, pValue(counts, h.chances(0, at)), significance)
			h.alpha = 1.2*h.alpha + 2e-5
			require.Less(t, pValue(counts, h.chances(0, at)), significance, "the test cannot tell a wrong bias")
		})
	}
}

func TestHopsFollowTheTimeBiasInHistoryReadFromBadger(t *testing.T) {
	rng, dir := rand.New(rand.NewPCG(3, 4)), t.TempDir()
	h := hub(rng, func(int) graph.Time { return epoch + graph.Time(rng.IntN(21_000))*second })
	store, err := storage.Open(dir, storage.Options{})
	require.NoError(t, err)
	snapshot, summary := h.build(store).Snapshot()
	pages := snapshot.Pages
	require.NoError(t, store.SaveCheckpoint(&storage.Checkpoint{}, storage.VerdictHead{}, nil, pages, func() {}))
	require.NoError(t, store.Close())

	store, err = storage.Open(dir, storage.Options{})
	require.NoError(t, err)
	defer store.Close()
	// The pages were weighed for another α.
	h.alpha *= 2
	ix := h.index(store, &summary, "n")
	ix.Pages.SetLimit(16 << 10)
	const at = epoch + 20_000*second
	require.Greater(t, pValue(firstHops(ix.Judged(), at), h.chances(0, at)), significance)
	require.NoError(t, ix.Err())
	require.Greater(t, ix.Pages.Usage().Loads, uint64(1000))
}

func smallWorld() *history {
	rng := rand.New(rand.NewPCG(5, 6))
	h := &history{alpha: 0.05}
	for i := range 60 {
		h.add(rng.IntN(nodes), rng.IntN(nodes), epoch+graph.Time(i/2)*2*second)
	}
	return h
}

// Both are checked against one definition, so they agree in distribution.
func TestWholeWalksIgnoreNamesAndTheClocksOrigin(t *testing.T) {
	const at = epoch + 100*second
	h := smallWorld()
	chances := map[[2]graph.Seq]float64{}
	for first, chance := range h.chances(0, at) {
		e := h.edges[first-1]
		onward := h.chances(e.Other(0), e.Time)
		if len(onward) == 0 {
			onward[0] = 1
		}
		for next, p := range onward {
			chances[[2]graph.Seq{first, next}] = chance * p
		}
	}
	for prefix, shift := range map[string]graph.Time{"n": 0, "renamed": 0, "shifted": -epoch - 1e9*second + 7} {
		ix := h.index(nil, nil, prefix)
		for _, e := range h.edges {
			e.Time += shift
			ix.Add(e)
		}
		counts := map[[2]graph.Seq]float64{}
		eachSet(ix.Live(), at+shift, 2, func(set *walks.Set) {
			for last, step := range set.Steps {
				var path [2]graph.Seq
				for hop, i := range set.Path(last)[1:] {
					path[hop] = set.Steps[i].Event
				}
				if step.Ends > 0 {
					counts[path] += float64(step.Ends)
				}
			}
		})
		require.Greater(t, pValue(counts, chances), significance, prefix)
	}
}

func TestRolesCountTheWalksThatHaveANodeAtEachPosition(t *testing.T) {
	view := smallWorld().build(nil).Judged()
	sampler := walks.Sampler{Walks: 16, Hops: 3}
	sets := [2]*walks.Set{{}, {}}
	want := map[graph.NodeID]*[2][4]int32{}
	for side, set := range sets {
		sampler.Sample(set, view, graph.NodeID(side), epoch+100*second)
		for last, end := range set.Steps {
			for position, i := range set.Path(last) {
				node := set.Steps[i].Node
				if want[node] == nil {
					want[node] = new([2][4]int32)
				}
				want[node][side][position] += end.Ends
			}
		}
	}
	var roles walks.Roles
	roles.Anonymise(sets)
	require.Equal(t, len(want), roles.Len())
	for side, set := range sets {
		for i, step := range set.Steps {
			role := int(roles.Of[side][i])
			for countedSide, counts := range want[step.Node] {
				require.Equal(t, counts[:], roles.Counts(role, countedSide))
			}
		}
	}
}

func TestAWalkFromAnUnknownNodeStopsAtOnce(t *testing.T) {
	var set walks.Set
	sampler := walks.Sampler{Walks: 5, Hops: 2}
	sampler.Sample(&set, smallWorld().build(nil).Judged(), graph.NoNode, epoch+100*second)
	require.Len(t, set.Steps, 1)
	require.EqualValues(t, 5, set.Steps[0].Ends)
}

func TestJoinsTakeThePlaceOfSomeWalks(t *testing.T) {
	index := graph.NewIndex(nil, nil, graph.Options{})
	for _, name := range []string{"start", "peer", "partner", "other"} {
		index.Names.Add(graph.Node{Name: name})
	}
	toPeer := index.Admit(graph.Edge{Seq: 1, Time: 1, Src: 1, Dst: 0})
	toPartner := index.Admit(graph.Edge{Seq: 2, Time: 2, Src: 1, Dst: 2})
	index.Admit(graph.Edge{Seq: 3, Time: 3, Src: 3, Dst: 0})
	for hops := 1; hops <= 3; hops++ {
		var set walks.Set
		sampler := walks.Sampler{Walks: 8, Hops: hops}
		sampler.SampleWith(&set, index.Judged(), 0, 10, []walks.Join{{&toPeer, &toPartner}})
		var ends, atPartner int32
		for _, step := range set.Steps {
			ends += step.Ends
			if step.Node == 2 {
				atPartner += step.Walks
			}
		}
		require.EqualValues(t, 8, ends)
		require.EqualValues(t, min(1, hops-1), atPartner, "only the join goes forward in time")
	}
}
