package query_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"corvid/ingest"
	"corvid/storage/graph"
	"corvid/stream/analytics"
	"corvid/stream/engine"
	st "corvid/stream/internal/streamtest"
	"corvid/stream/query"
	"corvid/walks/predict"
)

func visit(user, item, second int) ingest.Item {
	return ingest.Item{Event: graph.Event{
		Src:  graph.Node{Name: fmt.Sprint("user:", user), Type: "user"},
		Dst:  graph.Node{Name: fmt.Sprint("item:", item), Type: "item"},
		Time: graph.Time(second) * 1e9,
	}}
}

// catalog describes some items, of which one in a thousand is on each shelf.
func catalog(items int) (described []ingest.Item) {
	for i := range items {
		described = append(described, ingest.Item{Op: ingest.SetAttrs, Attrs: &graph.NodeAttrs{
			Node: fmt.Sprint("item:", i),
			Attributes: []graph.Attribute{
				{Key: "shelf", Values: []string{fmt.Sprint(i % 1000)}},
				{Key: "in_stock", Values: []string{fmt.Sprint(i%7 != 0)}},
			},
		}})
	}
	return described
}

func asking(t testing.TB, node string, where ...string) query.PredictRequest {
	conditions, err := query.ParseWhere(where)
	require.NoError(t, err)
	filter := query.Filter{Where: conditions}
	return query.PredictRequest{Node: node, K: 10, Links: predict.New, At: query.Now, Filter: filter}
}

func TestFiltersApplyBeforeTheCut(t *testing.T) {
	g := st.Open(t, st.DenoiserAlone(t))
	g.Add(catalog(40_000)...)
	var visits []ingest.Item
	for i := range 3000 {
		visits = append(visits, visit(i%50, i, i))
	}
	g.Add(visits...)

	// Three items of this shelf have had an event, one of them with the user.
	request := asking(t, "user:5", "shelf=5")
	listed := g.Listed(request)
	require.Len(t, listed, 10)
	for _, name := range listed {
		require.Regexp(t, `^item:\d+005$`, name)
	}
	request.K = 100
	require.Len(t, g.Listed(request), 37, "the user has met items 5, 1005 and 2005")

	request = asking(t, "user:1", "shelf=5", "shelf=6.0", "In Stock!=FALSE")
	request.K = 100
	request.Exclude = []string{"item:6", "nobody"}
	var want []string
	for i := range 40_000 {
		if (i%1000 == 5 || i%1000 == 6) && i%7 != 0 && i != 6 {
			want = append(want, fmt.Sprint("item:", i))
		}
	}
	require.ElementsMatch(t, want, g.Listed(request))

	request = asking(t, "user:1", "in_stock=true")
	require.Len(t, g.Listed(request), 10)
	request.Among = []string{"item:7", "item:8", "item:39999", "8"}
	answer := g.Predict(request)
	require.ElementsMatch(t, []string{"item:8", "item:39999"}, g.Listed(request))
	require.Contains(t, answer.Notes[0], `1 of the ids in among are unknown`)
	require.Contains(t, answer.Hint, "did you mean item:8 or user:8?")

	answer = g.Predict(asking(t, "user:1", "shelv=5"))
	require.Empty(t, answer.Predictions)
	require.Contains(t, answer.Notes[0], `no node has the attribute "shelv"`)
}

func TestAFilterThatCanMatchNothingGetsANote(t *testing.T) {
	g := st.Open(t, st.DenoiserAlone(t))
	g.Add(catalog(8)...)
	g.Add(visit(1, 1, 1), visit(2, 2, 2))
	require.Empty(t, g.Predict(asking(t, "user:1", "shelf=5", "shelf=top")).Notes)
	for _, where := range []string{"shelf=top", "shelf!=top"} {
		require.Equal(t, []string{`no node has the value "top" for "shelf"; check its spelling and case`},
			g.Predict(asking(t, "user:1", where)).Notes)
	}

	request := asking(t, "user:1")
	request.Exclude = []string{"item:2", "nobody", "user:7"}
	require.Empty(t, g.Predict(request).Notes)
	request.Exclude = append(request.Exclude, "5")
	require.Equal(t, []string{`an id in exclude has no effect: no node is named "5"; did you mean item:5?`},
		g.Predict(request).Notes)
}

func TestAScoredIdThatLacksItsTypeGetsAHint(t *testing.T) {
	g := st.Open(t, st.DenoiserAlone(t))
	g.Add(visit(1, 5, 1))
	hint := func(src, dst string) string {
		scores, err := g.Queries.Scores(t.Context(), []query.Pair{{Src: src, Dst: dst}}, query.Now, "")
		require.NoError(t, err)
		return scores.Hint
	}
	require.Empty(t, hint("user:5", "nobody"))
	require.Equal(t, `no node is named "5"; did you mean item:5?`, hint("user:1", "5"))
}

func TestAnAnswerAfterAFewFarLaterEventsSaysSo(t *testing.T) {
	const day = 24 * 60 * 60
	g := st.Open(t, st.DenoiserAlone(t))
	visitFrom := func(second, count int) {
		var visits []ingest.Item
		for i := range count {
			visits = append(visits, visit(i%5, i%20, second+i))
		}
		g.Add(visits...)
	}
	request := asking(t, "user:1")
	visitFrom(0, 300)
	visitFrom(day/2, 1)
	require.Empty(t, g.Predict(request).Notes, "a night's pause is usual")

	visitFrom(3000*day, 2)
	notes := g.Predict(request).Notes
	require.Len(t, notes, 1)
	require.Regexp(t, `its last 2 of 303 events.* at=1970-01-01T12:0`, notes[0])
	earlier := request
	earlier.At = day * 1e9
	require.Empty(t, g.Predict(earlier).Notes)

	visitFrom(3001*day, graph.ClockQuorum)
	require.Empty(t, g.Predict(request).Notes, "the stream has gone on from there")
}

func TestAFilterNeverOffersANodeFromTheFuture(t *testing.T) {
	g := st.Open(t, st.DenoiserAlone(t))
	g.Add(visit(1, 1, 1), visit(2, 2, 2), visit(2, 3, 30))
	request := asking(t, "user:1")
	request.NodeType = "item"
	request.At = 10e9
	require.Equal(t, []string{"item:2"}, g.Listed(request))
}

func TestBlocksAndDropsHoldBothWaysInListsExplanationsAndSimilarNodes(t *testing.T) {
	g := st.Open(t, st.DenoiserAlone(t))
	g.Settle(st.TwoClubs()...)
	require.NoError(t, g.Analytics.Compute(t.Context()))
	said := func(node string) string {
		similar, err := g.Queries.Similar(t.Context(), node, 100)
		require.NoError(t, err)
		request := query.PredictRequest{Node: node, K: 100, Links: predict.Any, At: query.Now, Explain: true}
		return st.JSON(t, []any{similar, g.Predict(request)})
	}
	require.Contains(t, said("red2"), "red5")
	g.Add(st.Parse(t, `{"op":"block","src":"red2","dst":"red5"}`)...)
	require.NotContains(t, said("red2"), "red5")
	require.NotContains(t, said("red5"), "red2")
	require.Contains(t, said("red3"), "red5")
	g.Add(st.Parse(t, `{"op":"unblock","src":"red2","dst":"red5"}`)...)
	require.Contains(t, said("red5"), "red2")

	g.Overrule("red5", "red2", graph.Never, graph.Drop)
	require.NotContains(t, said("red2"), "red5")
	require.NotContains(t, said("red5"), "red2")
	g.Overrule("red4", "", graph.Never, graph.Drop)
	require.NotContains(t, said("red3"), "red4")
	require.NotContains(t, said("red4"), "red3")
	visitor := query.PredictRequest{History: []string{"red3"}, K: 100, Links: predict.Any, At: query.Now}
	require.Len(t, g.Listed(visitor), 9)
	require.NotContains(t, g.Listed(visitor), "red4")
}

func TestSimilarNodesAreOfTheNodesOwnTypeUnlessAFilterSaysOtherwise(t *testing.T) {
	g := st.Open(t, st.DenoiserAlone(t))
	items := catalog(8)
	for i := range 40 {
		items = append(items, visit(i%5, i%8, i))
	}
	g.Settle(items...)
	require.NoError(t, g.Analytics.Compute(t.Context()))
	similar := func(filter query.Filter) (names []string) {
		nearest, _, err := g.Queries.SimilarWithin(t.Context(), "item:1", 100, filter)
		require.NoError(t, err)
		for _, neighbour := range nearest {
			names = append(names, neighbour.Node)
		}
		return names
	}
	require.Len(t, similar(query.Filter{}), 7)
	require.Len(t, similar(query.Filter{NodeType: "user"}), 5)
	require.Len(t, similar(query.Filter{NodeType: query.AnyNodeType}), 12)
	require.ElementsMatch(t, []string{"item:0", "item:7"}, similar(asking(t, "", "in_stock=false").Filter))
}

func TestABadConditionIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"shoes":     `where "shoes" is not a condition`,
		"=shoes":    "is not a condition",
		"kind=":     "has no value",
		"kind==x":   "two equals signs",
		"price<5":   "compares sizes",
		"price>=5":  "compares sizes",
		"a=" + long: "at most 512 bytes",
	} {
		_, err := query.ParseWhere([]string{text})
		require.ErrorContains(t, err, want)
	}
	_, err := query.ParseWhere(slices.Repeat([]string{"a=b"}, query.MaxConditions+1))
	require.ErrorContains(t, err, "the limit is 100")
}

var long = strings.Repeat("x", ingest.MaxIDBytes+1)

func FuzzWhere(f *testing.F) {
	f.Add("kind!=shoes")
	f.Add("a = 1.50")
	f.Fuzz(func(t *testing.T, text string) {
		conditions, err := query.ParseWhere([]string{text})
		if err == nil {
			require.NotEmpty(t, conditions[0].Key)
			require.True(t, strings.HasSuffix(text, "="+conditions[0].Values[0]))
		}
	})
}

// BenchmarkFilter asks for ten of a million items, with no filter and with filters that few or most of them meet.
// Every item has had an event, and the link model answers.
func BenchmarkFilter(b *testing.B) {
	const items, users, learned = 1_000_000, 20_000, 6000
	e, err := engine.Open(b.Context(), engine.Config{Dir: b.TempDir()})
	require.NoError(b, err)
	defer func() { require.NoError(b, e.Abandon()) }()
	add := func(items []ingest.Item) {
		_, err := e.Append(b.Context(), ingest.Batch{Items: items})
		require.NoError(b, err)
	}
	rng := rand.New(rand.NewPCG(1, 1))
	popular := rand.NewZipf(rng, 1.1, 10, items-1)
	var visits []ingest.Item
	for i := range learned {
		visits = append(visits, visit(rng.IntN(users/100), int(popular.Uint64()), i))
	}
	add(visits)
	require.NoError(b, e.Judge(b.Context(), learned))
	add(catalog(items))
	visits = nil
	for i := range items {
		visits = append(visits, visit(rng.IntN(users), i, learned+i))
		visits = append(visits, visit(rng.IntN(users), int(popular.Uint64()), learned+i))
	}
	add(visits)

	queries := query.New(e, analytics.NewRunner(e))
	requests := []query.PredictRequest{asking(b, ""), asking(b, "", "shelf=7"), asking(b, "", "in_stock=true")}
	took := make([]float64, len(requests))
	// The three take turns, so that the machine's drift falls on all alike.
	for b.Loop() {
		for i, request := range requests {
			request.Node = fmt.Sprint("user:", rng.IntN(users))
			start := time.Now()
			answer, err := queries.Predict(b.Context(), request)
			took[i] += time.Since(start).Seconds()
			require.NoError(b, err)
			require.Len(b, answer.Predictions, request.K)
			require.Equal(b, predict.ByModel, answer.Source)
		}
	}
	b.ReportMetric(1000*took[0]/float64(b.N), "ms/unfiltered")
	b.ReportMetric(took[1]/took[0], "rare/unfiltered")
	b.ReportMetric(took[2]/took[0], "common/unfiltered")
}

func TestAnEmptyListOfSimilarNodesSaysThatThereWasNoSurvey(t *testing.T) {
	g := st.Open(t, st.DenoiserAlone(t))
	g.Settle(visit(0, 1, 0), visit(0, 2, 1))
	nearest, notes, err := g.Queries.SimilarWithin(t.Context(), "item:1", 10, query.Filter{})
	require.NoError(t, err)
	require.Empty(t, nearest)
	require.Len(t, notes, 1)
	require.Contains(t, notes[0], "no survey")

	require.NoError(t, g.Analytics.Compute(t.Context()))
	nearest, notes, err = g.Queries.SimilarWithin(t.Context(), "item:1", 10, query.Filter{})
	require.NoError(t, err)
	require.NotEmpty(t, nearest)
	require.Empty(t, notes)
}
