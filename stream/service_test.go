package stream

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"corvid/denoise"
	"corvid/ingest"
	"corvid/ingest/kafka"
	"corvid/internal/broker"
	"corvid/internal/broker/brokertest"
	"corvid/storage"
	"corvid/storage/graph"
	"corvid/walks/predict"
)

type running struct {
	*Service
	t    *testing.T
	stop func()
}

func wiringFor(t *testing.T, brokers []string) Wiring {
	wiring := Wiring{Cluster: kafka.Connect(brokers, kafka.Security{}), Topics: []string{brokertest.Name()}, Prefix: brokertest.Name(), QuietAfter: 200 * time.Millisecond}
	t.Cleanup(wiring.Cluster.Close)
	require.NoError(t, wiring.Cluster.Create(t.Context(), kafka.Topic{Name: wiring.Topics[0], Partitions: 3}))
	return wiring
}

func serve(t *testing.T, wiring Wiring) running { return serveWith(t, small(t.TempDir()), wiring) }

func serveWith(t *testing.T, config Config, wiring Wiring) running {
	s, err := NewService(open(t, config), wiring)
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- s.Run(ctx) }()
	r := running{s, t, sync.OnceFunc(func() {
		stop()
		require.NoError(t, <-done)
	})}
	t.Cleanup(r.stop)
	return r
}

func (r running) produce(items []ingest.Item, more ...kafka.Message) {
	produce(r.t, r.wiring, items, more...)
}

func produce(t *testing.T, wiring Wiring, items []ingest.Item, more ...kafka.Message) {
	for _, item := range items {
		more = append(more, kafka.Message{Key: []byte(item.Event.Src.Name), Value: marshal(item.Encode())})
	}
	require.NoError(t, wiring.Cluster.Write(t.Context(), wiring.Topics[0], more))
}

func (r running) drain(events int) {
	brokertest.Eventually(r.t, "all is judged and published", func() bool {
		s := r.Status()
		return int(s.Events.Stored) == events && s.Lag == Lag{} && s.Verdicts.Held == 0
	})
}

func (r running) records(topic string) []kafka.Record {
	records, err := r.wiring.Cluster.ReadAll(r.t.Context(), r.wiring.Prefix+"."+topic)
	require.NoError(r.t, err)
	return records
}

func fold[T any](t *testing.T, records []kafka.Record) map[string]T {
	latest := map[string]T{}
	for _, r := range records {
		var value T
		if delete(latest, string(r.Key)); r.Value != nil {
			require.NoError(t, json.Unmarshal(r.Value, &value))
			latest[string(r.Key)] = value
		}
	}
	return latest
}

func (r running) checkClean() { require.Equal(r.t, r.clean(), fold[Edge](r.t, r.records("clean"))) }

func (r running) clean() map[string]Edge {
	clean := map[string]Edge{}
	for _, edge := range edges(r.t, r.Engine, denoise.Clean) {
		clean[string(pairKey(edge.Src, edge.Dst))] = edge
	}
	return clean
}

func standingVerdicts(t *testing.T, records []kafka.Record) map[string]Verdict {
	standing := map[string]Verdict{}
	for _, record := range records {
		var v Verdict
		require.NoError(t, json.Unmarshal(record.Value, &v))
		require.Equal(t, pairKey(v.Src, v.Dst), record.Key)
		if v.Revision > standing[v.Event].Revision {
			standing[v.Event] = v
		}
	}
	return standing
}

// checkTopics holds the output topics against what the service itself says.
func (r running) checkTopics() {
	t, status := r.t, r.Status()
	r.checkClean()
	standing, counts := standingVerdicts(t, r.records("verdicts")), map[string]int{"keep": 0, "drop": 0}
	for _, v := range standing {
		counts[v.Verdict]++
	}
	require.Len(t, standing, int(status.Events.Stored))
	require.Equal(t, map[string]int{"keep": status.Verdicts.Kept, "drop": status.Verdicts.Dropped}, counts)
	require.Len(t, fold[Answer](t, r.records("predictions")), status.Graph.Nodes)
}

func TestKafkaInAndOut(t *testing.T) {
	const events = 4000
	// The topic is filled first, so that the partitions merge in one order and the drops are certain.
	wiring := wiringFor(t, brokertest.Brokers(t))
	produce(t, wiring, generated(events), kafka.Message{Key: []byte("k"), Value: []byte(`{"src":"a"}`)})
	r := serve(t, wiring)
	r.drain(events)
	r.checkTopics()
	require.Positive(t, r.Status().Verdicts.Dropped)

	rejected := r.records("rejected")
	require.Len(t, rejected, 1)
	require.Equal(t, `k {"src":"a"}`, string(rejected[0].Key)+" "+string(rejected[0].Value))
	require.Contains(t, string(rejected[0].Headers[0].Value), `"dst" is missing`)
	require.Regexp(t, "^"+r.wiring.Topics[0]+`/\d/0$`, string(rejected[0].Headers[1].Value))

	for _, record := range r.records("predictions") {
		require.NotContains(t, string(record.Value), "explanation")
	}
	for topic, want := range map[string]string{"predictions": "compact", "clean": "compact", "verdicts": "delete", "rejected": "delete"} {
		policy, err := r.wiring.Cluster.Setting(t.Context(), r.wiring.Prefix+"."+topic, cleanupPolicy)
		require.NoError(t, err)
		require.Equal(t, want, policy, topic)
	}
}

func TestABrokerOutageIsWaitedOutWhileQueriesGoOn(t *testing.T) {
	dir, items := t.TempDir(), generated(900)
	b, err := broker.Start("127.0.0.1:0", dir)
	require.NoError(t, err)
	address := b.Address()
	r := serve(t, wiringFor(t, []string{address}))
	r.produce(items[:300])
	r.drain(300)

	b.Close()
	add(t, r.Engine, items[300:600]...)
	brokertest.Eventually(t, "the outage shows", func() bool {
		s := r.Status()
		return len(s.Kafka.Problems) > 0 && s.Lag.Verdicts == 0 && s.Lag.Publish > 0
	})
	require.NotEmpty(t, ask(t, r.Engine, Question{Node: "ada0", K: 3, Links: predict.Any, At: Now}).Predictions)

	b, err = broker.Start(address, dir)
	require.NoError(t, err)
	defer b.Close()
	brokertest.Eventually(t, "the outage clears", func() bool { return len(r.Status().Kafka.Problems) == 0 })
	r.produce(items[600:])
	r.drain(900)
	r.checkTopics()
}

func TestAnOutputTopicThatWouldLoseRecordsIsNotWritten(t *testing.T) {
	wiring := wiringFor(t, brokertest.Brokers(t))
	require.NoError(t, wiring.Cluster.Create(t.Context(), kafka.Topic{Name: wiring.Prefix + ".clean", Partitions: 1}))
	r := serve(t, wiring)
	brokertest.Eventually(t, "the topic is refused", func() bool { return len(r.Status().Kafka.Problems) > 0 })
	require.Contains(t, r.Status().Kafka.Problems[0], "set it to compact")
}

func TestTheCleanTopicFollowsShadowModeAndIsRefilledWhenDeleted(t *testing.T) {
	brokers := brokertest.Brokers(t)
	config, wiring := denoiserAlone(t), wiringFor(t, brokers)
	e := open(t, config)
	settle(t, e, event("a", "b", 1), event("c", "d", 2))
	overrule(t, e, "a", "b", graph.Never, graph.Drop)
	require.NoError(t, e.Close())
	for _, shadow := range []bool{false, true, false} {
		t.Run(fmt.Sprint("shadow ", shadow), func(t *testing.T) {
			config.Denoise.Shadow = shadow
			r := serveWith(t, config, wiring)
			r.drain(2)
			r.checkClean()
			require.Equal(t, shadow, count(t, r.Engine, denoise.Clean, "a", "b") == 1)
		})
	}

	r := serveWith(t, config, wiring)
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...))
	require.NoError(t, err)
	defer client.Close()
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.Topics, request.TopicNames = []kmsg.DeleteTopicsRequestTopic{{Topic: new(wiring.Prefix + ".clean")}}, []string{wiring.Prefix + ".clean"}
	_, err = request.RequestWith(t.Context(), client)
	require.NoError(t, err)
	brokertest.Eventually(t, "the topic is full again", func() bool {
		add(t, r.Engine, event("e", "f", 3))
		records, err := wiring.Cluster.ReadAll(t.Context(), wiring.Prefix+".clean")
		return err == nil && len(fold[Edge](t, records)) == 2
	})
}

func TestKafkaInputWaitsWhileTheBacklogIsFull(t *testing.T) {
	config := denoiserAlone(t)
	config.Memory = 4 << 20
	s, err := NewService(open(t, config), Wiring{})
	require.NoError(t, err)
	batch := ingest.Batch{Items: slices.Repeat([]ingest.Item{event("a", "b", 1)}, storage.MaxBatch)}
	require.NoError(t, s.take(t.Context(), batch))
	brief, cancel := context.WithCancel(t.Context())
	time.AfterFunc(300*time.Millisecond, cancel)
	require.ErrorIs(t, s.take(brief, batch), context.Canceled)
	require.EqualValues(t, storage.MaxBatch, s.Status().Events.Stored)
	judgeAll(t, s.Engine)
	require.NoError(t, s.take(t.Context(), batch))

	for i := range batch.Items {
		batch.Items[i] = event(fmt.Sprint("a", i), fmt.Sprint("b", i), 2)
	}
	add(t, s.Engine, batch.Items...)
	require.ErrorIs(t, s.CheckIntake(), ErrLowMemory)
}

func TestTheInputMayNotBeAnOutput(t *testing.T) {
	_, err := NewService(open(t, small(t.TempDir())), Wiring{Cluster: kafka.Connect(nil, kafka.Security{}), Topics: []string{"corvid.clean"}, Prefix: "corvid"})
	require.ErrorContains(t, err, "one that Corvid writes")
}

func TestASlowStreamIsNotTakenForAQuietOne(t *testing.T) {
	now := time.Unix(0, 0)
	l := newLull(0, now)
	for events := range uint64(100) {
		now = now.Add(time.Minute)
		l.isQuiet(now, events)
	}
	require.False(t, l.isQuiet(now.Add(5*time.Minute), 99))
	require.True(t, l.isQuiet(now.Add(11*time.Minute), 99))
}
