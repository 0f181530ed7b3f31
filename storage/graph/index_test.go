package graph

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"corvid/internal/codec"
	"corvid/internal/paging"
)

type memoryBackend map[paging.Key][]byte

func (m memoryBackend) ReadPage(key paging.Key, use func([]byte) error) error {
	if data := m[key]; len(data) > 0 {
		return use(data)
	}
	return errors.New("no such page")
}

func (m memoryBackend) save(ix *Index) *Summary {
	snapshot, summary := ix.Snapshot()
	for page := range snapshot.Pages {
		m[page.Key] = page.Data
	}
	snapshot.Saved()
	return &summary
}

const testNodes = 5

func namedIndex(backend paging.Backend, saved *Summary) *Index {
	ix := NewIndex(backend, saved, Options{})
	for v := range testNodes {
		ix.Names.Add(Node{Name: fmt.Sprint("n", v)})
	}
	ix.SetAlpha(1e7)
	ix.Pages.SetLimit(40 << 10)
	return ix
}

func randomNode(rng *rand.Rand) NodeID { return NodeID(rng.IntN(testNodes)) }

func pairOf(src, dst uint32) Pair { return Pair{Src: NodeID(src), Dst: NodeID(dst)} }

// unrulyEdges has ties, self-loops, and a third of its events late.
func unrulyEdges(rng *rand.Rand, n int) []Edge {
	edges := make([]Edge, n)
	for i := range edges {
		edges[i] = Edge{Seq: Seq(i + 1), Time: Time(i / 3), Src: randomNode(rng), Dst: randomNode(rng)}
		if rng.IntN(3) == 0 {
			edges[i].Time = Time(rng.IntN(i/3 + 1))
		}
	}
	return edges
}

func seqsOf(edges []Edge, keep func(*Edge) bool) (seqs []Seq) {
	for i := range edges {
		if keep(&edges[i]) {
			seqs = append(seqs, edges[i].Seq)
		}
	}
	return seqs
}

// checkView compares every kind of timeline with a plain sorted list. An edge has expired if gone says so.
func checkView(t *testing.T, view View, edges []Edge, gone map[Seq]bool, rng *rand.Rand) {
	t.Helper()
	sorted := slices.SortedStableFunc(slices.Values(edges), func(a, b Edge) int { return cmp.Compare(a.Time, b.Time) })
	u := randomNode(rng)
	pair := Pair{Src: u, Dst: randomNode(rng)}
	cut := Time(rng.IntN(len(edges)/3 + 2))
	isIntact := func(e *Edge) bool { return e.Pair() == edges[e.Seq-1].Pair() && e.First == edges[e.Seq-1].First }
	for line, holds := range map[Timeline]func(*Edge) bool{
		view.Stream(): func(e *Edge) bool { return !gone[e.Seq] },
		view.Node(u):  func(e *Edge) bool { return (e.Src == u || e.Dst == u) && !gone[e.Seq] },
		view.Pair(pair): func(e *Edge) bool {
			return e.Pair().Unordered() == pair.Unordered() && (!gone[e.Seq] || e.First)
		},
	} {
		all := line.AppendRange(nil, 0, line.Len())
		require.Equal(t, seqsOf(sorted, holds), seqsOf(all, isIntact))
		want := seqsOf(sorted, func(e *Edge) bool { return holds(e) && e.Time < cut })
		past := line.Before(cut)
		require.Equal(t, len(want), past.Len())
		slices.Reverse(want)
		want = slices.CompactFunc(want, func(a, b Seq) bool {
			return edges[a-1].Time == edges[b-1].Time && edges[a-1].Pair() == edges[b-1].Pair()
		})
		recent := past.AppendRecent(nil, 200)
		require.Len(t, recent, min(200, len(want)))
		for i, e := range recent {
			require.Equal(t, want[i], e.Seq)
		}
	}
}

func withFirsts(edges []Edge) []Edge {
	starts := map[Pair]Time{}
	for i := range edges {
		e := &edges[i]
		if start, met := starts[e.Pair().Unordered()]; !met || e.Time < start {
			starts[e.Pair().Unordered()] = e.Time
			e.First = true
		}
	}
	return edges
}

func TestViewsMatchASortedListThroughSavesRestartsAndExpiry(t *testing.T) {
	for seed := range uint64(8) {
		rng := rand.New(rand.NewPCG(seed, 0))
		backend := memoryBackend{}
		ix := namedIndex(backend, nil)
		edges := withFirsts(unrulyEdges(rng, 5000))
		gone := map[Seq]bool{}
		var added, admitted int
		var horizon Time
		for admitted < len(edges) {
			goal := min(len(edges), added+rng.IntN(400)+minParallel*(rng.IntN(8)/7))
			ix.Add(slices.Clone(edges[added:goal])...)
			added = goal
			for goal := min(added, admitted+1+rng.IntN(400)); admitted < goal; admitted++ {
				ix.Admit(edges[admitted])
			}
			switch rng.IntN(8) {
			case 6, 7:
				ix.Pages.Pack(rng.IntN(2 * testNodes))
			case 0, 1:
				backend.save(ix)
			case 2:
				ix = namedIndex(backend, backend.save(ix))
				for _, e := range edges[admitted:added] {
					ix.Add(e)
				}
			case 3:
				horizon = max(horizon, Time(seed%2)*Time(rng.IntN(admitted/3+1)))
				if horizon > 0 {
					// An expiry is a record of its own, so no chunk was born of it yet.
					ix.Expire(horizon, Seq(1e6+admitted))
				}
				for _, e := range edges[:admitted] {
					gone[e.Seq] = e.Time < horizon
				}
			}
			checkView(t, ix.Live(), edges[:added], gone, rng)
			checkView(t, ix.Judged(), edges[:admitted], gone, rng)
		}
		require.NoError(t, ix.Err())
		require.Empty(t, ix.overlays.pairs)
		require.Positive(t, ix.Pages.Usage().Loads)
	}
}

func TestAnOverlayThatNeverCatchesUpHoldsNoChunksOfItsOwn(t *testing.T) {
	backend := memoryBackend{}
	ix := namedIndex(backend, nil)
	edges := unrulyEdges(rand.New(rand.NewPCG(1, 0)), 4000)
	for i, e := range edges {
		ix.Add(e)
		if i > 0 {
			ix.Admit(edges[i-1])
		}
	}
	own := 0
	for i, l := range ix.overlays.stream.chunks {
		if i >= len(ix.stream.chunks) || l.chunk != ix.stream.chunks[i].chunk {
			own++
		}
	}
	require.LessOrEqual(t, own, 1)
}

func TestManyPairsAreFoundAgain(t *testing.T) {
	backend := memoryBackend{}
	ix := NewIndex(backend, nil, Options{})
	for i := range uint32(20_000) {
		*ix.ChangeCounts(pairOf(i%7, 7+i))[0] = PairCounts{Known: true, Held: i}
	}
	ix = NewIndex(backend, backend.save(ix), Options{})
	for i := range uint32(20_000) {
		require.Equal(t, i, ix.Counts(pairOf(7+i, i%7))[1].Held)
		require.Zero(t, *ix.Counts(pairOf(i%7+1e6, 7+i))[0])
		require.Zero(t, *ix.Counts(pairOf(7+i, 8+i))[0])
	}
	require.Equal(t, 20_000, ix.Pairs())
}

func TestNamesAndNumbersMatch(t *testing.T) {
	var names Names
	require.Equal(t, NoNode, names.ID("0"))
	name := func(v int) string { return strings.Repeat(fmt.Sprint(v), v%3) }
	for v := range 3000 {
		if name(v) == "" || names.ID(name(v)) == NoNode {
			names.Add(Node{Name: name(v)})
		}
	}
	for v := range 3000 {
		if name(v) != "" {
			require.Equal(t, name(v), names.Name(names.ID(name(v))))
		}
		require.Equal(t, NoNode, names.ID(name(v)+"x"))
	}
	require.Equal(t, NoNode, names.ID(""), "an erased node has no name")
	require.Equal(t, names.Len()-1000, names.Named())
}

func TestALostOrStalePageIsReported(t *testing.T) {
	backend := memoryBackend{}
	edges := unrulyEdges(rand.New(rand.NewPCG(2, 0)), 600)
	ix := namedIndex(backend, nil)
	for _, e := range edges[:300] {
		ix.Admit(e)
	}
	backend.save(ix)
	stale := backend[paging.Key{Kind: nodePages}]
	for _, e := range edges[300:] {
		ix.Admit(e)
	}
	saved := backend.save(ix)

	backend[paging.Key{Kind: nodePages}] = stale
	ix = namedIndex(backend, saved)
	require.Zero(t, ix.Judged().Node(0).Len())
	require.ErrorIs(t, ix.Err(), paging.ErrStale)

	ix = namedIndex(backend, saved)
	clear(backend)
	ix.Judged().Stream().At(0)
	require.ErrorContains(t, ix.Err(), "no such page")
}

// FuzzPages checks that any bytes decode without a panic.
func FuzzPages(f *testing.F) {
	backend := memoryBackend{}
	ix := namedIndex(backend, nil)
	for _, e := range unrulyEdges(rand.New(rand.NewPCG(2, 0)), 400) {
		ix.Admit(e)
		ix.Visibility.Set(e.Seq, Verdict(e.Seq%7), e.Time)
	}
	backend.save(ix)
	for _, kind := range []byte{nodePages, pairPages, flipPages} {
		f.Add(backend[paging.Key{Kind: kind}])
	}
	f.Fuzz(func(_ *testing.T, data []byte) {
		ix := namedIndex(memoryBackend{}, nil)
		ix.decodeTimeline(codec.NewDecoder(data), streamKey, &timeline{})
		ix.bucketFormat().Decode(codec.NewDecoder(data), 0, &bucket{})
		decodeFlips(codec.NewDecoder(data), 0, new(flipPage))
		decodeEdges(codec.NewDecoder(data), nodeKey(1))
	})
}

func TestAVerdictShowsOnlyAfterItsDecision(t *testing.T) {
	ix := namedIndex(nil, nil)
	ix.Visibility.Set(7, Drop, 100)
	ix.Visibility.Set(7, Keep, 200)
	for at, hidden := range map[Time]bool{100: false, 101: true, 200: true, 201: false} {
		require.Equal(t, hidden, ix.Live().Hides(7, at), "at %d", at)
	}
}

func TestLinksRespectSidesUntilTheStreamMixesThem(t *testing.T) {
	ix := namedIndex(nil, nil)
	for i, p := range []Pair{pairOf(0, 2), pairOf(1, 3), pairOf(2, 1)} {
		ix.Add(Edge{Seq: Seq(i + 1), Time: Time(10 * (i + 1)), Src: p.Src, Dst: p.Dst})
	}
	view := ix.Live()
	require.True(t, view.MayLink(pairOf(0, 3), 25))
	require.False(t, view.MayLink(pairOf(0, 1), 25), "two sources")
	require.False(t, view.MayLink(pairOf(0, 3), 20), "3 is not known yet")
	require.True(t, view.MayLink(pairOf(0, 1), 31))
	require.False(t, view.MayLink(pairOf(0, 0), 31))
}
