package stream

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"corvid/denoise"
	"corvid/ingest"
	"corvid/ingest/kafka"
	"corvid/internal/broker/brokertest"
	"corvid/storage/graph"
	"corvid/walks/predict"
)

func parsed(t *testing.T, lines ...string) []ingest.Item {
	items, err := new(ingest.Parser).JSONRecords([]byte(strings.Join(lines, "\n")), 1000e9, math.MaxInt)
	require.NoError(t, err)
	return items
}

func TestDeletesAndUpdates(t *testing.T) {
	config := denoiserAlone(t)
	e := open(t, config)
	settle(t, e, parsed(t,
		`{"src":"a","dst":"b","time":10,"id":"1"}`, `{"src":"a","dst":"b","time":20}`, `{"src":"a","dst":"b","time":30}`, `{"src":"b","dst":"a","time":5}`,
		`{"src":"c","dst":"d","time":40,"id":"2"}`, `{"src":"c","dst":"e","time":41,"id":"3"}`, `{"op":"delete","id":"3"}`,
	)...)
	receipt := add(t, e, parsed(t,
		`{"op":"delete","src":"a","dst":"b","time":20}`, `{"op":"update","id":"2","src":"c","dst":"f","time":42}`,
		`{"op":"delete","id":"3"}`, `{"op":"delete","src":"x","dst":"y"}`, `{"src":"g","dst":"h","time":43,"id":"3"}`,
	)...)
	require.EqualValues(t, 2, receipt.Skipped)
	judgeAll(t, e)
	check := func() {
		var pairs []string
		for _, edge := range edges(t, e, denoise.Raw) {
			pairs = append(pairs, fmt.Sprint(edge.Src, edge.Dst, edge.Count, edge.First[17:19]))
		}
		require.Equal(t, []string{"ab130", "ba105", "cf142", "gh143"}, pairs)
		require.Equal(t, edges(t, e, denoise.Raw), edges(t, e, denoise.Clean))
		require.False(t, offered(t, e, "c", "d"))
	}
	check()
	require.NoError(t, e.Close())
	e = open(t, config)
	check()
}

func TestEveryRecordIsCountedInExactlyOneWay(t *testing.T) {
	long(t)
	for seed := range uint64(5) {
		rng, e, received := rand.New(rand.NewPCG(seed, 0)), open(t, denoiserAlone(t)), 0
		for range 20 {
			var parser ingest.Parser
			var items []ingest.Item
			for range rng.IntN(100) {
				value := []byte(strings.NewReplacer("S", fmt.Sprint(rng.IntN(6)), "D", fmt.Sprint(rng.IntN(6)), "N", fmt.Sprint(rng.IntN(40))).Replace([...]string{
					`{"src":S,"dst":D,"time":N}`, `{"src":S,"dst":D,"id":N}`, `{"src":S,"dst":D,"id":N,"op":"update"}`, `{"id":N,"op":"delete"}`,
					`{"src":S,"dst":D,"time":N,"op":"delete"}`, `{"node":S,"label":"D"}`, `{"op":"d","before":{"id":N}}`, `{"src":S}`, `[S,D]`, `{"id":N}`,
				}[rng.IntN(10)]))
				record := ingest.Record{Value: value}
				switch rng.IntN(8) {
				case 0:
					record = ingest.Record{Key: value}
				case 1:
					value[rng.IntN(len(value))] = byte(rng.IntN(256))
				}
				items = append(items, parser.Parse(record))
			}
			received += len(items)
			settle(t, e, items...)
		}
		s, raw := e.Status(), 0
		require.EqualValues(t, received, s.Events.Stored+s.Events.Duplicate+s.Events.Rejected+s.Events.Skipped)
		for _, edge := range edges(t, e, denoise.Raw) {
			raw += int(edge.Count)
		}
		require.EqualValues(t, s.Events.Stored-s.Events.Deletes-s.Events.Described, raw+s.Verdicts.Deleted)
		require.Equal(t, raw, s.Verdicts.Kept+s.Verdicts.Dropped)
	}
}

// holds looks for text in a closed directory's files, none of which is compressed.
func holds(t *testing.T, dir, text string) (found bool) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data, _ := os.ReadFile(path)
			found = found || bytes.Contains(data, []byte(text))
		}
		return err
	}))
	return found
}

const victim = "victim@example.org"

func withVictim(t *testing.T) []ingest.Item {
	items := generated(2500)
	for i := 5; i < len(items); i += 10 {
		items[i].Event.Dst.Name, items[i].Event.ID = victim, fmt.Sprint(victim, i)
	}
	return append(items, parsed(t, `{"node":"`+victim+`","label":"x","features":[1]}`, `{"src":"`+victim+`"}`)...)
}

func TestAnErasedNodeIsInNoFileAndCannotComeBack(t *testing.T) {
	long(t)
	config, items := small(t.TempDir()), withVictim(t)
	e := open(t, config)
	add(t, e, items...)
	require.NoError(t, e.Judge(t.Context(), 2000))
	require.NoError(t, e.Survey(t.Context()))
	require.NoError(t, e.Close())
	require.True(t, holds(t, config.Dir, victim))

	e = open(t, config)
	require.NoError(t, e.Erase(Erasure{Names: []string{victim}, At: e.erasureTime()}))
	settle(t, e)
	require.EqualValues(t, 251, add(t, e, items[:len(items)-1]...).Skipped)
	settle(t, e)
	require.Equal(t, 2*2250, e.Status().Verdicts.Kept+e.Status().Verdicts.Dropped)
	crash(t, e)
	require.False(t, holds(t, config.Dir, victim))

	e = open(t, config)
	_, err := e.Profile(victim)
	require.ErrorIs(t, err, ErrNoSuchNode)
	later := event(victim, "ada0", 0)
	later.Event.Time = ingest.Now() + 1e9
	require.EqualValues(t, 1, add(t, e, later).Stored, "a new event starts a new history")
}

func TestErasureReachesAnswersAndTheCompactedTopics(t *testing.T) {
	wiring := wiringFor(t, brokertest.Brokers(t))
	wiring.SurveyShare = 1
	r, items := serve(t, wiring), withVictim(t)
	r.produce(items[:len(items)-1])
	r.drain(len(items) - 1)
	mentions := func() (topics []string) {
		for _, topic := range []string{"clean", "predictions", "communities"} {
			if text := marshal(fold[json.RawMessage](t, r.records(topic))); bytes.Contains(text, []byte(victim)) {
				topics = append(topics, topic)
			}
		}
		return topics
	}
	brokertest.Eventually(t, "the node is on all three", func() bool { return len(mentions()) == 3 })

	require.NoError(t, r.Erase(t.Context(), []string{victim}))
	r.produce(nil, kafka.Message{Value: []byte(`{"src":"ada0","dst":"bo0"}`)})
	r.drain(len(items))
	require.Empty(t, mentions())
	r.checkClean()
	for _, node := range r.Nodes() {
		for _, at := range []graph.Time{Now, items[2000].Event.Time} {
			require.NotContains(t, string(marshal(ask(t, r.Engine, Question{Node: node, K: 3, Links: predict.Any, At: at, Explain: true}))), victim)
		}
	}
}
