package predict

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"corvid/storage/graph"
)

func nodesOf(list []Prediction) (nodes []graph.NodeID) {
	for _, p := range list {
		nodes = append(nodes, p.Node)
	}
	return nodes
}

// link returns an event between two nodes, whose types are what their names have before a colon.
func link(src, dst, eventType string, second int) graph.Event {
	node := func(name string) graph.Node {
		nodeType, _, isTyped := strings.Cut(name, ":")
		if !isTyped {
			nodeType = ""
		}
		return graph.Node{Name: name, Type: nodeType}
	}
	return graph.Event{
		Src: node(src), Dst: node(dst), Time: graph.Time(second) * 1e9, Details: graph.Details{Type: eventType},
	}
}

// listed returns the names in the answer to a query about a node, as of the end of the stream.
func (r replayed) listed(node string, q Query) (names []string) {
	q.Node = r.view.Names().ID(node)
	q.Time = r.view.Clock() + 1e9
	list, _ := r.scorer().Predict(q)
	for _, p := range list {
		names = append(names, r.view.Names().Name(p.Node))
	}
	return names
}

// trusted returns an untrained model that answers in place of the baselines.
func trusted() *Model {
	m := small("walks", "history")
	m.BeatsBaseline = true
	return m
}

// catalogue returns a graph in which each of many items has been met once.
func catalogue(items int, model *Model) replayed {
	var events []graph.Event
	for i := range items {
		events = append(events, link(fmt.Sprint("user:", i%500), fmt.Sprint("item:", i), "", i))
	}
	return replay(events, model, true)
}

func TestAListIsFullUnderARareFilter(t *testing.T) {
	for name, model := range map[string]*Model{"model": trusted(), "baseline": small("history")} {
		r := catalogue(20_000, model)
		allow := func(v graph.NodeID) bool { return v%1000 == 7 }
		var eligible []graph.NodeID
		for v := range graph.NodeID(r.view.Nodes()) {
			if v%500 == 7 {
				eligible = append(eligible, v)
			}
		}
		for _, hint := range [][]graph.NodeID{nil, eligible} {
			names := r.listed("user:1", Query{K: 15, Links: New, Allow: allow, Eligible: hint})
			require.Len(t, names, 15, name)
			for _, listed := range names {
				require.True(t, allow(r.view.Names().ID(listed)), name)
				require.True(t, strings.HasPrefix(listed, "item:"), name)
			}
		}
	}
}

func TestAnItemGetsAFullListOfUsers(t *testing.T) {
	r := catalogue(3000, trusted())
	names := r.listed("item:7", Query{K: 50, Links: New})
	require.Len(t, names, 50)
	require.NotContains(t, names, "user:7")
	require.NotContains(t, fmt.Sprint(names), "item:")
}

func TestAmongRanksOnlyTheGivenNodes(t *testing.T) {
	r := catalogue(3000, trusted())
	id := r.view.Names().ID
	among := []graph.NodeID{id("item:1"), id("item:2"), id("item:3"), id("item:2"), id("user:1"), graph.NoNode}
	all := r.listed("user:1", Query{K: 10, Links: Any, Among: among})
	require.ElementsMatch(t, []string{"item:1", "item:2", "item:3"}, all)
	require.ElementsMatch(t, []string{"item:2", "item:3"}, r.listed("user:1", Query{K: 10, Links: New, Among: among}))
	require.Empty(t, r.listed("user:1", Query{K: 10, Links: Any, Among: []graph.NodeID{}}))

	list, _ := r.scorer().Predict(Query{Node: id("user:1"), Time: r.view.Clock() + 1, K: 10, Among: among})
	require.InDelta(t, 1, list[0].Share+list[1].Share+list[2].Share, 1e-9)
}

func TestLinksGoByTheTypeOfEvent(t *testing.T) {
	r := replay([]graph.Event{
		link("ann", "hat", "view", 1), link("ann", "cup", "view", 2), link("ann", "cup", "buy", 3),
		link("bob", "pen", "buy", 4),
	}, trusted(), true)
	require.ElementsMatch(t, []string{"pen"}, r.listed("ann", Query{K: 10, Links: New}))
	require.ElementsMatch(t, []string{"hat", "pen"}, r.listed("ann", Query{K: 10, Links: New, Type: "buy"}))
	require.ElementsMatch(t, []string{"cup"}, r.listed("ann", Query{K: 10, Links: Repeat, Type: "buy"}))
}

func TestUnansweredListsThoseWhoAreOwedALink(t *testing.T) {
	events := []graph.Event{
		link("bob", "ann", "", 1), link("cy", "ann", "", 2), link("ann", "cy", "", 3), link("ann", "di", "", 4),
	}
	// These push bob far back in ann's past.
	for i := range 1000 {
		events = append(events, link("ann", "di", "", 5+i))
	}
	r := replay(events, trusted(), true)
	require.Equal(t, []string{"bob"}, r.listed("ann", Query{K: 10, Links: Unanswered}))
}

func TestANodeWithNoEventsGetsNodesOfTheRightType(t *testing.T) {
	r := replay([]graph.Event{
		link("user:1", "item:1", "", 1), link("shop:1", "city:1", "", 2), link("user:2", "item:2", "", 3),
	}, trusted(), true)
	require.ElementsMatch(t, []string{"item:1", "item:2"}, r.listed("user:9", Query{K: 10, OwnType: "user"}))
	require.ElementsMatch(t, []string{"city:1"}, r.listed("shop:9", Query{K: 10, OwnType: "shop"}))
}

// shoppers returns a stream in which each user meets a few items of one aisle, and leaves.
func shoppers(users int) (events []graph.Event) {
	const aisles, itemsInAisle, visits = 30, 8, 5
	rng := rand.New(rand.NewPCG(1, 2))
	for user := range users {
		aisle := rng.IntN(aisles)
		for _, item := range rng.Perm(itemsInAisle)[:visits] {
			name := fmt.Sprint("item:", aisle, "/", item)
			events = append(events, link(fmt.Sprint("user:", user), name, "", len(events)))
		}
	}
	return events
}

func TestAVisitorGetsWhatGoesWithHerHistory(t *testing.T) {
	r := replay(shoppers(1000), small("walks", "history"), false)
	id := r.view.Names().ID
	history := []graph.NodeID{id("item:3/0"), graph.NoNode, id("item:3/1")}
	names := r.listed("", Query{K: 4, Links: New, History: history})
	require.Len(t, names, 4)
	for _, name := range names {
		require.Regexp(t, "^item:3/[2-7]$", name)
	}

	s := r.scorer()
	now := r.view.Clock() + 1e9
	unseen := graph.Pair{Src: graph.NoNode, Dst: id("item:3/2")}
	before := s.Score(unseen, now)
	q := Query{Time: now, K: 4, History: history}
	list, source := s.Predict(q)
	require.NotEmpty(t, s.ExplainFor(q, list[0].Pair, source, nil).History)
	require.Equal(t, before, s.Score(unseen, now), "the visitor has stayed in the scorer")
}

func TestExplanationsLeaveOutHiddenNodes(t *testing.T) {
	var events []graph.Event
	for i := range 20 {
		events = append(events, link("ann", "secret", "", 2*i), link("secret", "bob", "", 2*i+1))
	}
	r := replay(events, trusted(), true)
	id := r.view.Names().ID
	q := Query{Node: id("ann"), Time: r.view.Clock() + 1, K: 10}
	pair := graph.Pair{Src: id("ann"), Dst: id("bob")}
	s := r.scorer()
	require.Contains(t, fmt.Sprint(s.ExplainFor(q, pair, ByModel, nil)), "secret")
	hide := func(v graph.NodeID) bool { return v == id("secret") }
	require.NotContains(t, fmt.Sprint(s.ExplainFor(q, pair, ByModel, hide)), "secret")

	q.Allow = func(v graph.NodeID) bool { return !hide(v) }
	list, _ := s.Predict(q)
	require.True(t, slices.Equal([]graph.NodeID{id("bob")}, nodesOf(list)))
}

func TestFirstTimeInputsIgnoreTheFutureAndDroppedEvents(t *testing.T) {
	events := viewers(0, 4000, 1)
	at := events[2010]
	inputs := func(r replayed) []float32 {
		s := r.scorer()
		s.gather(Query{Node: r.view.Names().ID(at.Src.Name), Time: at.Time, Links: New})
		require.NotEmpty(t, s.queried.Signals)
		return s.rows.Data
	}
	whole := replay(events, trusted(), true)
	require.Equal(t, inputs(replay(events[:2010], trusted(), true)), inputs(whole))

	next := whole.view.Names().ID(at.Dst.Name)
	transitions := func() float32 {
		s := whole.scorer()
		return s.describe(s.contextOf(whole.view.Names().ID(at.Src.Name), at.Time), next).Transitions
	}
	require.Positive(t, transitions())
	for line, i := whole.view.Node(next), 0; i < line.Len(); i++ {
		whole.index.Visibility.Set(line.At(i).Seq, graph.Drop, line.At(i).Time)
	}
	require.Zero(t, transitions())
}
