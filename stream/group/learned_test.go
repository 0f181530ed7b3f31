package group

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"corvid/ingest"
	"corvid/ingest/kafka"
	"corvid/internal/broker/brokertest"
	"corvid/storage/graph"
	"corvid/stream/core"
	st "corvid/stream/internal/streamtest"
	"corvid/walks/predict"
)

type instance struct {
	modelSharer
	t     *testing.T
	graph *st.Graph
}

func twoInstances(t *testing.T) (a, b *instance) {
	cluster := kafka.Connect(brokertest.Brokers(t), kafka.Security{})
	t.Cleanup(cluster.Close)
	topic := kafka.Topic{Name: brokertest.Name(), Partitions: 1}
	require.NoError(t, cluster.Create(t.Context(), topic))
	start := func(seed uint64) *instance {
		config := st.Small(t)
		config.Seed = seed
		config.Model.Inputs = predict.Inputs{UseHistory: true}
		g := st.Open(t, config)
		member := &Member{config: Config{Cluster: cluster}, engine: g.Engine, models: topic}
		return &instance{modelSharer: modelSharer{Member: member}, t: t, graph: g}
	}
	return start(1), start(2)
}

// take judges some items, as the leader or not.
func (i *instance) take(leads bool, items ...ingest.Item) {
	assignment := &graph.Assignment{Generation: 1, Owned: []bool{leads, !leads}}
	require.NoError(i.t, i.appendAssignment(i.t.Context(), assignment, nil))
	i.graph.Add(items...)
	i.graph.JudgeAll()
}

func (i *instance) weights() (weights []float32) {
	i.graph.View(func(view core.View) { weights = slices.Clone(view.Model().History.Average) })
	return weights
}

// leaderAndFollower returns two instances that have judged some items and shared the model.
func leaderAndFollower(t *testing.T, items []ingest.Item) (leader, follower *instance) {
	leader, follower = twoInstances(t)
	leader.take(true, items...)
	follower.take(false, items...)
	require.NoError(t, leader.share(t.Context()))
	require.NoError(t, follower.share(t.Context()))
	return leader, follower
}

// shareByTurns has each instance share a few times, without the wait between two writes.
func shareByTurns(t *testing.T, instances ...*instance) {
	for range 3 {
		for _, i := range instances {
			require.NoError(t, i.share(t.Context()))
			i.sharedAt = i.sharedAt.AddDate(-1, 0, 0)
		}
	}
}

func TestBothServeOneModelAfterTheLeadChangesBetweenTwoWrites(t *testing.T) {
	items := st.Generated(1500)
	for name, newLeaderLearnsUpTo := range map[string]int{"the old leader knows more": 600, "the new one does": 1500} {
		t.Run(name, func(t *testing.T) {
			old, next := leaderAndFollower(t, items[:300])

			old.take(true, items[300:600]...)
			next.take(false, items[300:600]...)
			old.take(false, items[600:newLeaderLearnsUpTo]...)
			next.take(true, items[600:newLeaderLearnsUpTo]...)
			want := max(old.ownVersion().events, next.ownVersion().events)
			shareByTurns(t, old, next)
			require.Equal(t, want, old.ownVersion().events)
			require.True(t, slices.Equal(old.weights(), next.weights()))
		})
	}
}

func TestBothServeOneModelAfterAKilledLeaderComesBack(t *testing.T) {
	items := st.Generated(900)
	for name, killedAt := range map[string]int{"it had published all": 300, "it had learned more": 900} {
		t.Run(name, func(t *testing.T) {
			old, next := leaderAndFollower(t, items[:300])

			old.take(true, items[300:killedAt]...)
			next.take(false, items[300:killedAt]...)
			next.take(true)
			old.take(false)
			// A restart keeps the engine's model, and forgets what was shared.
			old.modelSharer = modelSharer{Member: old.Member}
			want := old.ownVersion().events
			shareByTurns(t, next, old)
			require.Equal(t, want, next.ownVersion().events)
			require.True(t, slices.Equal(old.weights(), next.weights()))
		})
	}
}
