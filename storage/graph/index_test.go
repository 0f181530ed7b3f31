package graph

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

type memoryArchive map[ChunkID][]Edge

func (a memoryArchive) ReadChunk(id ChunkID) ([]Edge, error) {
	if edges, found := a[id]; found {
		return slices.Clone(edges), nil
	}
	return nil, errors.New("no such chunk")
}

func (a memoryArchive) write(fresh []Chunk, retired []ChunkID) error {
	for _, c := range fresh {
		a[c.ID] = slices.Clone(c.Edges)
	}
	for _, id := range retired {
		delete(a, id)
	}
	return nil
}

const testNodes = 5

func namedIndex(archive Archive, cached int) *Index {
	ix := NewIndex(archive, cached, false)
	for v := range testNodes {
		ix.Names.Add(Node{Name: fmt.Sprint("n", v)})
	}
	ix.SetAlpha(1e7)
	return ix
}

// unrulyEdges has ties, self-loops, and a third of its events late.
func unrulyEdges(rng *rand.Rand, n int) []Edge {
	edges := make([]Edge, n)
	for i := range edges {
		edges[i] = Edge{Seq: Seq(i + 1), Time: Time(i / 3), Src: NodeID(rng.IntN(testNodes)), Dst: NodeID(rng.IntN(testNodes))}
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

// checkView compares every kind of timeline with a plain sorted list.
func checkView(t *testing.T, view View, edges []Edge, rng *rand.Rand) {
	t.Helper()
	sorted := slices.SortedFunc(slices.Values(edges), func(a, b Edge) int { return compareEdges(&a, &b) })
	u, v, cut := NodeID(rng.IntN(testNodes)), NodeID(rng.IntN(testNodes)), Time(rng.IntN(len(edges)/3+2))
	for line, holds := range map[Timeline]func(*Edge) bool{
		view.Stream():         func(*Edge) bool { return true },
		view.Node(u):          func(e *Edge) bool { return e.Src == u || e.Dst == u },
		view.Pair(Pair{u, v}): func(e *Edge) bool { return e.Pair().Unordered() == Pair{u, v}.Unordered() },
	} {
		require.Equal(t, seqsOf(sorted, holds), seqsOf(line.AppendRange(nil, 0, line.Len()), func(*Edge) bool { return true }))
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

func TestViewsMatchASortedList(t *testing.T) {
	for seed := range uint64(5) {
		rng, archive := rand.New(rand.NewPCG(seed, 0)), memoryArchive{}
		ix, edges := namedIndex(archive, 300), unrulyEdges(rng, 4000)
		for added, admitted := 0, 0; admitted < len(edges); {
			for goal := min(len(edges), added+rng.IntN(300)); added < goal; added++ {
				ix.Add(edges[added])
			}
			for goal := min(added, admitted+rng.IntN(300)); admitted < goal; admitted++ {
				ix.Admit(edges[admitted])
			}
			if rng.IntN(3) == 0 {
				require.NoError(t, ix.Save(archive.write))
			}
			checkView(t, ix.Live(), edges[:added], rng)
			checkView(t, ix.Judged(), edges[:admitted], rng)
		}
		require.NoError(t, ix.Err())
		require.Empty(t, ix.forks)
	}
}

func TestARecalledIndexEqualsTheOneThatWasSaved(t *testing.T) {
	rng, archive := rand.New(rand.NewPCG(1, 0)), memoryArchive{}
	saved, edges := namedIndex(archive, 1<<20), unrulyEdges(rng, 6000)
	for _, e := range edges {
		saved.Add(e)
		saved.Admit(e)
	}
	require.NoError(t, saved.Save(archive.write))

	recalled, byOwner := namedIndex(archive, 0), map[Owner][]Chunk{}
	for id, run := range archive {
		byOwner[id.Owner] = append(byOwner[id.Owner], Chunk{id, slices.Clone(run)})
	}
	for _, chunks := range byOwner {
		recalled.Reshelve(chunks)
	}
	for name, ix := range map[string]*Index{"from chunks": recalled, "from the log alone": namedIndex(nil, 0)} {
		for _, e := range edges {
			ix.Recall(e)
		}
		for v := range NodeID(testNodes) {
			want, got := saved.Judged().Node(v), ix.Judged().Node(v)
			require.Equal(t, want.AppendRange(nil, 0, want.Len()), got.AppendRange(nil, 0, got.Len()), name)
		}
	}
}

func TestALostChunkIsReported(t *testing.T) {
	archive := memoryArchive{}
	ix := namedIndex(archive, 0)
	for _, e := range unrulyEdges(rand.New(rand.NewPCG(2, 0)), 600) {
		ix.Add(e)
		ix.Admit(e)
	}
	require.NoError(t, ix.Save(archive.write))
	clear(archive)
	ix.Judged().Stream().At(0)
	require.ErrorContains(t, ix.Err(), "no such chunk")
}

func TestAVerdictShowsOnlyAfterItsDecision(t *testing.T) {
	ix := namedIndex(nil, 0)
	ix.Marks.Set(7, true, 100)
	ix.Marks.Set(7, false, 200)
	for at, hidden := range map[Time]bool{100: false, 101: true, 200: true, 201: false} {
		require.Equal(t, hidden, ix.Live().Hides(7, at), "at %d", at)
	}
}

func TestLinksRespectSidesUntilTheStreamMixesThem(t *testing.T) {
	ix := namedIndex(nil, 0)
	for i, p := range []Pair{{0, 2}, {1, 3}, {2, 1}} {
		ix.Add(Edge{Seq: Seq(i + 1), Time: Time(10 * (i + 1)), Src: p.Src, Dst: p.Dst})
	}
	view := ix.Live()
	require.True(t, view.MayLink(Pair{0, 3}, 25))
	require.False(t, view.MayLink(Pair{0, 1}, 25), "two sources")
	require.False(t, view.MayLink(Pair{0, 3}, 20), "3 is not known yet")
	require.True(t, view.MayLink(Pair{0, 1}, 31))
	require.False(t, view.MayLink(Pair{0, 0}, 31))
}
