package stream

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"corvid/denoise"
	"corvid/ingest"
	"corvid/internal/broker/brokertest"
	"corvid/storage"
	"corvid/storage/graph"
	"corvid/walks/predict"
)

func expire(t *testing.T, e *Engine, retention time.Duration) {
	t.Helper()
	_, err := e.Expire(retention)
	require.NoError(t, err)
	judgeAll(t, e)
	require.NoError(t, e.Clear(t.Context(), func(uint64) bool { return true }, 0))
}

func TestOldPartnersExpireAndAreStillNotNew(t *testing.T) {
	long(t)
	config, items := small(t.TempDir()), withLateEvents(generated(3000))
	config.Memory = 8 << 20
	start := int(items[0].Event.Time/1e9) - 50_000
	old := event("old", "flame", start)
	old.Event.ID = "first"
	e := open(t, config)
	add(t, e, old, event("flame", "old", start+1), ingest.Item{Op: ingest.Describe, Description: &graph.Description{Node: "old", Label: "kept"}})
	for part := range slices.Chunk(items, 250) {
		add(t, e, part...)
		expire(t, e, 6*time.Hour)
	}
	end := int(e.index.Live().Clock() / 1e9)
	settle(t, e, event("old", "ada0", end), event("flame", "ada0", end))

	horizon, want := e.index.Progress().Horizon, map[string]uint32{"old ada0": 1, "flame ada0": 1}
	require.InDelta(t, 6, time.Duration(e.index.Live().Clock()-horizon).Hours(), 0.2)
	for _, item := range items {
		if item.Event.Time >= horizon {
			want[item.Event.Src.Name+" "+item.Event.Dst.Name]++
		}
	}
	check := func(e *Engine) {
		got := map[string]uint32{}
		for _, edge := range edges(t, e, denoise.Raw) {
			got[edge.Src+" "+edge.Dst] = edge.Count
		}
		require.Equal(t, want, got)
		totals := e.Status().Verdicts
		require.Equal(t, len(items)+4, totals.Kept+totals.Dropped+totals.Expired)
		links := ask(t, e, Question{Node: "old", K: predict.MaxK, Links: predict.New, At: Now}).Predictions
		require.NotEmpty(t, links)
		require.False(t, slices.ContainsFunc(links, func(l Link) bool { return l.Dst == "flame" }))
		require.True(t, e.denoiser.Ledger.Established(graph.Pair{Src: e.index.Names.ID("old"), Dst: e.index.Names.ID("flame")}))
		profile, err := e.Profile("old")
		require.NoError(t, err)
		require.Equal(t, "kept", profile.Label)
	}
	check(e)
	require.Greater(t, e.expired.Events, len(items)/2)
	clean := edges(t, e, denoise.Clean)

	var backup bytes.Buffer
	require.NoError(t, e.store.Backup(&backup))
	crash(t, e)
	restored := small(t.TempDir())
	_, err := storage.Restore(&backup, restored.Dir)
	require.NoError(t, err)
	relearning := config
	relearning.Model.Width = new(8)
	for _, config := range []Config{config, restored, relearning} {
		e = open(t, config)
		check(e)
		require.Equal(t, clean, edges(t, e, denoise.Clean))
		require.NoError(t, e.Close())
	}

	e = open(t, relearning)
	require.EqualValues(t, 1, add(t, e, old).Stored, "an id is forgotten with its event")
	require.NoError(t, e.Erase(Erasure{Names: []string{"flame"}, At: e.erasureTime()}))
	crash(t, e)
	require.False(t, holds(t, config.Dir, "flame"))
}

// tableBytes leaves out Badger's logs, which are sparse files of a fixed size.
func tableBytes(t *testing.T, dir string) (size int64) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && filepath.Ext(path) == ".sst" {
			size += info.Size()
		}
		return nil
	}))
	return size
}

func TestExpiryGivesTheDiskBack(t *testing.T) {
	config := denoiserAlone(t)
	e := open(t, config)
	var items []ingest.Item
	for i := range 2000 {
		item := event("a", fmt.Sprint("b", i%3), i)
		item.Event.Features = make([]float32, ingest.MaxFeatures)
		items = append(items, item)
	}
	settle(t, e, items...)
	require.NoError(t, e.Close())
	before := tableBytes(t, config.Dir)
	e = open(t, config)
	expire(t, e, 100*time.Second)
	require.Less(t, tableBytes(t, config.Dir), before/5)
	_, err := e.store.Verify()
	require.NoError(t, err)
}

func TestTheCleanTopicLosesWhatExpires(t *testing.T) {
	wiring := wiringFor(t, brokertest.Brokers(t))
	wiring.Retention = 2 * time.Hour
	r, items := serveWith(t, denoiserAlone(t), wiring), generated(1500)
	for sent := 500; sent <= len(items); sent += 500 {
		r.produce(items[sent-500 : sent])
		r.drain(sent)
		brokertest.Eventually(t, "events have left the log", func() bool { return r.position().expired.Events >= sent-500 && r.Status().Verdicts.Expired > sent-300 })
	}
	r.drain(len(items))
	r.checkClean()
	require.Len(t, standingVerdicts(t, r.records("verdicts")), len(items))
}
