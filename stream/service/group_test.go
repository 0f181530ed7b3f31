package service

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"corvid/denoise"
	"corvid/ingest"
	"corvid/ingest/kafka"
	"corvid/internal/broker/brokertest"
	"corvid/storage"
	"corvid/storage/graph"
	"corvid/stream/engine"
	"corvid/stream/group"
	st "corvid/stream/internal/streamtest"
	"corvid/stream/publish"
	"corvid/stream/query"
)

func groupConfigFor(t *testing.T, brokers []string) Config {
	shared := configFor(t, brokers)
	shared.Group = shared.Prefix
	return shared
}

func member(t *testing.T, shared Config, seed uint64) running {
	config := st.DenoiserAlone(t)
	config.Seed = seed
	return serve(t, config, shared)
}

// agree waits until the members have dealt out all the work, done it, and come to the same graph as the topics.
func agree(t *testing.T, events int, members ...running) {
	t.Helper()
	defer func() {
		if t.Failed() {
			for _, m := range members {
				status := m.Status()
				status.Quality = nil
				t.Log(m.Ready(), st.JSON(t, status))
			}
		}
	}()
	brokertest.Eventually(t, "the group agrees", func() bool {
		records, err := members[0].config.Cluster.ReadAll(t.Context(), members[0].config.Prefix+".clean")
		dealt, clean := 0, fold[query.Edge](t, records)
		leaders := 0
		for _, m := range members {
			s := m.Status()
			dealt += len(s.Group.Partitions)
			if s.Group.Leader {
				leaders++
			}
			working := len(s.Group.Partitions) > 0 && s.Lag == Lag{} && m.Ready() == nil
			settled := s.Verdicts.Held+s.Verdicts.Provisional == 0 &&
				s.Verdicts.Kept+s.Verdicts.Dropped+s.Verdicts.Deleted == events
			if !working || !settled || !reflect.DeepEqual(clean, m.clean()) {
				return false
			}
		}
		return dealt == publish.Partitions && leaders == 1 && err == nil
	})
}

func TestAGroupSharesTheWorkAndEveryWrite(t *testing.T) {
	st.SkipIfShort(t)
	shared, items := groupConfigFor(t, brokertest.Brokers(t)), st.Generated(3000)
	// Equal events can be told apart only by where they came from.
	for i := 10; i < len(items); i += 10 {
		items[i] = items[i-1]
	}
	a, b := member(t, shared, 1), member(t, shared, 2)
	brokertest.Eventually(t, "both have partitions", func() bool {
		return len(a.Status().Group.Partitions) == 3 && len(b.Status().Group.Partitions) == 3
	})
	// Most go to one partition, so that their order, and with it some drops, are certain. The rest race.
	var ordered []kafka.Message
	for _, item := range items[:2500] {
		ordered = append(ordered, kafka.Message{Key: []byte("k"), Value: publish.Marshal(item.Encode())})
	}
	a.produce(nil, ordered...)
	agree(t, len(ordered), a, b)
	a.produce(items[len(ordered):], kafka.Message{Value: []byte("nonsense")})
	agree(t, len(items), a, b)
	a.checkTopics()
	require.Positive(t, a.Status().Verdicts.Dropped)
	require.Len(t, a.records("rejected"), 1)
	for _, m := range []running{a, b} {
		own := 0
		for _, d := range m.graph.AllDecisions() {
			if d.Was == graph.Unjudged && d.Revision > 0 {
				own++
			}
		}
		require.InDelta(t, len(items)/2, own, float64(len(items))/6)
	}

	receipt, err := a.Submit(t.Context(), st.Parse(t,
		`{"src":"x","dst":"y","id":"1"}`, `{"src":"x","dst":"y","id":"1"}`, `{"src":"x","dst":"y","id":"2"}`,
		`{"op":"delete","id":"2"}`, `{"op":"delete","id":"9"}`,
		`{"src":"x","dst":"`+st.Victim+`"}`, `{"node":"`+st.Victim+`","label":"z"}`,
		`{"node":"x","label":"red"}`, `{"src":"x"}`,
	), nil)
	require.NoError(t, err)
	wantCounts := storage.Counts{Stored: 6, Duplicate: 1, Rejected: 1, Skipped: 1, Deletes: 1, Described: 2}
	require.Equal(t, wantCounts, receipt.Counts)
	require.EqualValues(t, 1, a.graph.Count(denoise.Raw, "x", "y"))
	agree(t, len(items)+3, a, b)
	_, err = a.Feedback(t.Context(), engine.PairFeedback("x", "y", graph.Never, graph.Keep))
	require.NoError(t, err)
	agree(t, len(items)+3, a, b)
	changed, err := b.Feedback(t.Context(), engine.PairFeedback("x", "y", graph.Never, graph.Drop))
	require.NoError(t, err)
	require.Equal(t, []int{1}, changed)
	require.EqualValues(t, 1, b.graph.Count(denoise.Dropped, "x", "y"))
	b.erase(st.Victim)
	agree(t, len(items)+2, a, b)
	for _, m := range []running{a, b} {
		profile, err := m.Queries().Profile(t.Context(), "x")
		require.NoError(t, err)
		require.Equal(t, "red", profile.Label)
		require.EqualValues(t, 1, m.graph.Count(denoise.Dropped, "x", "y"))
		require.NotContains(t, m.graph.Nodes(), st.Victim)
	}
	require.NotContains(t, string(publish.Marshal(fold[json.RawMessage](t, a.records("control")))), st.Victim,
		"compaction will leave no name")

	t.Run("a newcomer replays it all", func(t *testing.T) {
		c := member(t, shared, 3)
		agree(t, len(items)+2, a, b, c)
		require.NotContains(t, c.graph.Nodes(), st.Victim)
		require.EqualValues(t, 1, c.graph.Count(denoise.Dropped, "x", "y"))
	})
}

func TestAnInstanceThatKafkaCannotFillServesNothingUntilItHasABackup(t *testing.T) {
	brokers := brokertest.Brokers(t)
	shared, items := groupConfigFor(t, brokers), st.Generated(900)
	a := member(t, shared, 1)
	a.produce(items[:600])
	agree(t, 600, a)

	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...))
	require.NoError(t, err)
	defer client.Close()
	request := kmsg.NewPtrDeleteRecordsRequest()
	request.Topics = []kmsg.DeleteRecordsRequestTopic{
		{Topic: shared.Topics[0], Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 10}}},
	}
	_, err = request.RequestWith(t.Context(), client)
	require.NoError(t, err)
	empty := member(t, shared, 2)
	brokertest.Eventually(t, "the gap is named", func() bool {
		require.ErrorIs(t, empty.Ready(), group.ErrPartial)
		return strings.Contains(empty.Ready().Error(), "from a backup")
	})
	require.Empty(t, empty.Status().Group.Partitions)
	empty.stop()

	var backup bytes.Buffer
	require.NoError(t, a.Backup(t.Context(), &backup))
	config := st.DenoiserAlone(t)
	_, err = storage.Restore(&backup, config.Dir)
	require.NoError(t, err)
	restored := serve(t, config, shared)
	a.produce(items[600:])
	agree(t, 900, a, restored)

	a.stop()
	_, err = New(a.engine, Config{})
	require.ErrorContains(t, err, "pass --group "+shared.Group)
}

func TestAGroupThatBeganWithAGraphRefusesAnyOther(t *testing.T) {
	shared, config := groupConfigFor(t, brokertest.Brokers(t)), st.DenoiserAlone(t)
	e := st.Open(t, config)
	e.Settle(st.Event("a", "b", 1))
	e.Stop()
	founder := serve(t, config, shared)
	brokertest.Eventually(t, "the group has begun", func() bool { return founder.Status().Group.Generation > 0 })
	for events, want := range []string{"not all in Kafka", "holds another graph"} {
		e := st.Open(t, st.DenoiserAlone(t))
		e.Add(slices.Repeat([]ingest.Item{st.Event("c", "d", 1)}, events)...)
		s, err := New(e.Engine, shared)
		require.NoError(t, err)
		require.ErrorContains(t, s.Run(t.Context()), want)
	}
}

func TestAGroupSharesItsInferences(t *testing.T) {
	shared := groupConfigFor(t, brokertest.Brokers(t))
	a, b := member(t, shared, 1), member(t, shared, 2)
	a.produce([]ingest.Item{st.Event("a", "b", 1), st.Event("b", "c", 2)})
	agree(t, 2, a, b)
	inference := `{"ruling":{"src":"a","dst":"c","time":2000000000,"verdict":"add"}}`
	message := kafka.Message{Key: []byte("inference"), Value: []byte(inference)}
	require.NoError(t, shared.Cluster.Write(t.Context(), shared.Prefix+".control", []kafka.Message{message}))
	brokertest.Eventually(t, "it is heard of", func() bool { return b.Status().Verdicts.Inferred == 1 })
	agree(t, 2, a, b)
	require.Equal(t, "inferred", b.clean()[`["a","c"]`].Origin)

	a.produce([]ingest.Item{st.Event("a", "c", 3)})
	agree(t, 3, a, b)
	require.Contains(t, string(fold[json.RawMessage](t, a.records("control"))[`inference ["a","c"]`]), `"withdraw"`)
	require.Zero(t, a.Status().Verdicts.Inferred+b.Status().Verdicts.Inferred)
}
