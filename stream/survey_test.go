package stream

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"corvid/ingest"
	"corvid/internal/broker/brokertest"
)

// twoClubs has every member of a club meet every other, and one link between the clubs.
func twoClubs(t *testing.T) []ingest.Item {
	items := parsed(t, `{"src":"red0","dst":"blue0","time":0}`, `{"node":"red1","label":"warm"}`, `{"node":"blue1","label":"cold"}`)
	for _, club := range []string{"red", "blue"} {
		for i := range 6 {
			for j := range i {
				items = append(items, event(fmt.Sprint(club, i), fmt.Sprint(club, j), len(items)))
			}
		}
	}
	return items
}

func profile(t *testing.T, e *Engine, node string) Profile {
	t.Helper()
	p, err := e.Profile(node)
	require.NoError(t, err)
	return p
}

func TestASurveyIsKeptAndExtendsToNewcomers(t *testing.T) {
	config := denoiserAlone(t)
	e := open(t, config)
	settle(t, e, twoClubs(t)...)
	require.Equal(t, Profile{Node: "red2"}, profile(t, e, "red2"))
	require.NoError(t, e.Survey(t.Context()))
	red, blue := profile(t, e, "red2"), profile(t, e, "blue2")
	require.Equal(t, "warm cold", red.Label+" "+blue.Label)
	require.NotEqual(t, *red.Community, *blue.Community)
	similar, err := e.Similar("blue2", 1)
	require.NoError(t, err)
	require.Contains(t, similar[0].Node, "blue")
	first := e.Members(*red.Community, 0, 4)
	require.ElementsMatch(t, []string{"red0", "red1", "red2", "red3", "red4", "red5"}, append(first.Nodes, e.Members(*red.Community, first.Next, 4).Nodes...))
	crash(t, e)

	e = open(t, config)
	require.Equal(t, red, profile(t, e, "red2"))
	add(t, e, event("newcomer", "blue2", 99))
	blue.Node, blue.Estimated = "newcomer", true
	require.Equal(t, blue, profile(t, e, "newcomer"))

	settle(t, e)
	require.NoError(t, e.Survey(t.Context()))
	require.False(t, profile(t, e, "newcomer").Estimated)
	require.Equal(t, blue.Community, profile(t, e, "newcomer").Community)
	require.Equal(t, red.Community, profile(t, e, "red2").Community)
}

func TestCommunitiesArePublished(t *testing.T) {
	wiring := wiringFor(t, brokertest.Brokers(t))
	wiring.SurveyShare = 0.5
	r := serve(t, wiring)
	r.produce(twoClubs(t))
	brokertest.Eventually(t, "the survey is current and published", func() bool {
		s := r.Status()
		return s.Events.Stored == 33 && s.Survey != nil && s.Survey.Behind == 0 && s.Lag == Lag{}
	})
	published := fold[Membership](t, r.records("communities"))
	require.Len(t, published, 12)
	for node, m := range published {
		require.Equal(t, Membership{node, *profile(t, r.Engine, node).Community}, m)
	}
}
