package stream

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"corvid/denoise"
	"corvid/ingest"
	"corvid/ingest/synthetic"
	"corvid/storage"
	"corvid/storage/graph"
	"corvid/walks/predict"
)

func generated(n int) []ingest.Item {
	var items []ingest.Item
	for _, e := range (synthetic.Network{Events: n, People: 300, Noise: 0.2, Seed: 1}).Generate() {
		items = append(items, ingest.Item{Event: e.Event})
	}
	return items
}

// withLateEvents moves some events some way down the stream.
func withLateEvents(items []ingest.Item) []ingest.Item {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := 0; i < len(items)-400; i += 25 {
		j := i + rng.IntN(400)
		items[i], items[j] = items[j], items[i]
	}
	return items
}

func event(src, dst string, second int) ingest.Item {
	return ingest.Item{Event: graph.Event{Src: graph.Node{Name: src}, Dst: graph.Node{Name: dst}, Time: graph.Time(second) * 1e9}}
}

// long skips, in a short run, a test that is mostly one goroutine's arithmetic.
func long(t *testing.T) {
	if testing.Short() {
		t.Skip("long")
	}
}

// small keeps the tests quick.
func small(dir string) Config {
	return Config{Dir: dir, Model: ModelChoice{Walks: new(4), Width: new(16)}}
}

func open(t *testing.T, config Config) *Engine {
	t.Helper()
	e, err := Open(config)
	require.NoError(t, err)
	t.Cleanup(func() { crash(t, e) })
	return e
}

// crash closes the store without a checkpoint.
func crash(t *testing.T, e *Engine) {
	_ = e.finishCheckpoint()
	require.NoError(t, e.store.Close())
}

func add(t *testing.T, e *Engine, items ...ingest.Item) Receipt {
	t.Helper()
	receipt, err := e.Append(ingest.Batch{Items: items})
	require.NoError(t, err)
	return receipt
}

func judgeAll(t *testing.T, e *Engine) {
	t.Helper()
	require.NoError(t, e.Judge(t.Context(), e.position().head.Records))
}

func edges(t *testing.T, e *Engine, view denoise.View) (all []Edge) {
	t.Helper()
	for cursor := ""; ; {
		page, err := e.Edges(view, "", cursor, 97)
		require.NoError(t, err)
		if all, cursor = append(all, page.Edges...), page.Next; cursor == "" {
			return all
		}
	}
}

func ask(t *testing.T, e *Engine, q Question) Answer {
	t.Helper()
	answer, err := e.Predict(q)
	require.NoError(t, err)
	return answer
}

// results is all that an engine has concluded.
type results struct {
	Decisions []graph.Decision
	Clean     []Edge
	Answer    Answer
	Weights   []float32
}

func resultsOf(t *testing.T, e *Engine) results {
	t.Helper()
	decisions, _, err := readRun(e.store.Verdicts, e.expired.Decisions, e.stored.Decisions, 1<<30)
	require.NoError(t, err)
	return results{
		decisions, edges(t, e, denoise.Clean), ask(t, e, Question{Node: "ada0", K: 10, Links: predict.Any, At: Now, Explain: true}),
		slices.Concat(e.model.History.Weights, e.model.Walks.Weights),
	}
}

func TestALargeBatchThatAlternatesBetweenLongTopicNamesIsStored(t *testing.T) {
	e, items := open(t, small(t.TempDir())), make([]ingest.Item, mostInDraft)
	for i := range items {
		items[i] = event("a", "b", i)
		items[i].Topic, items[i].Offset = strings.Repeat("t", 200+i%2), int64(i/2)
	}
	add(t, e, items...)
	require.EqualValues(t, len(items), e.Status().Events.Stored)
}

func TestResultsDependOnTheLogAlone(t *testing.T) {
	long(t)
	items := withLateEvents(generated(4000))
	plain := open(t, small(t.TempDir()))
	add(t, plain, items...)
	judgeAll(t, plain)
	want := resultsOf(t, plain)
	require.Positive(t, plain.Status().Verdicts.Dropped, "the stream must exercise the denoiser")

	t.Run("batches, cores and memory", func(t *testing.T) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
		config, rng := small(t.TempDir()), rand.New(rand.NewPCG(2, 2))
		config.Memory = 4 << 20
		e := open(t, config)
		for rest := items; len(rest) > 0; {
			n := min(len(rest), 1+rng.IntN(200))
			add(t, e, rest[:n]...)
			rest = rest[n:]
			require.NoError(t, e.Judge(t.Context(), graph.Seq(rng.IntN(int(e.head.Records)))))
			require.NoError(t, e.Checkpoint())
		}
		judgeAll(t, e)
		require.Equal(t, want, resultsOf(t, e))
		require.Greater(t, e.Status().Memory.Loads, uint64(len(items)), "the budget must be too small for the graph")
		require.Zero(t, plain.Status().Memory.Loads)
	})

	t.Run("a lost index", func(t *testing.T) {
		require.NoError(t, plain.Close())
		require.NoError(t, os.RemoveAll(filepath.Join(plain.config.Dir, "index-1")))
		config := plain.config
		config.Memory = 2 << 20
		require.Equal(t, want, resultsOf(t, open(t, config)))
	})

	t.Run("crashes", func(t *testing.T) {
		config, rng := small(t.TempDir()), rand.New(rand.NewPCG(3, 3))
		for part := range slices.Chunk(items, 700) {
			e := open(t, config)
			add(t, e, part...)
			require.NoError(t, e.Judge(t.Context(), e.head.Records-graph.Seq(200+rng.IntN(200))))
			require.NoError(t, e.Checkpoint())
			require.NoError(t, e.Judge(t.Context(), e.head.Records-graph.Seq(rng.IntN(200))))
			crash(t, e)
		}
		e := open(t, config)
		judgeAll(t, e)
		require.Equal(t, want, resultsOf(t, e))
	})

	t.Run("a damaged checkpoint", func(t *testing.T) {
		plain := open(t, plain.config)
		require.NoError(t, plain.store.SaveCheckpoint(&plain.checkpoint, plain.applied, []byte("not a checkpoint"), nil))
		crash(t, plain)
		require.Equal(t, want, resultsOf(t, open(t, small(plain.config.Dir))))
	})
}

func TestStoredVerdictsStandWhenTheModelChanges(t *testing.T) {
	long(t)
	config := small(t.TempDir())
	e := open(t, config)
	add(t, e, generated(1500)...)
	judgeAll(t, e)
	before := resultsOf(t, e)
	require.NoError(t, e.Close())

	e = open(t, Config{Dir: config.Dir})
	require.Equal(t, before, resultsOf(t, e), "settings that are not given are the stored ones")
	require.NoError(t, e.Close())

	config.Model.Width, config.Seed = new(8), 9
	e = open(t, config)
	after := resultsOf(t, e)
	require.Equal(t, 8, e.Status().Model.Width)
	require.Equal(t, 1500, e.Status().Model.Events)
	require.Equal(t, before.Decisions, after.Decisions)
	require.Equal(t, before.Clean, after.Clean)
}

func TestAModelFileIsTakenUpOnce(t *testing.T) {
	trained, path := open(t, small(t.TempDir())), filepath.Join(t.TempDir(), "model")
	add(t, trained, generated(300)...)
	judgeAll(t, trained)
	var file bytes.Buffer
	require.NoError(t, trained.WriteModel(&file))
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))

	config := Config{Dir: t.TempDir(), Model: ModelChoice{File: path}}
	e := open(t, config)
	require.Equal(t, trained.model.Walks.Weights, e.model.Walks.Weights)
	add(t, e, generated(100)...)
	judgeAll(t, e)
	require.NoError(t, e.Close())
	require.Equal(t, 400, open(t, config).Status().Model.Events, "a restart keeps what was learned since")
}

func TestARepeatedIDIsADuplicate(t *testing.T) {
	config := small(t.TempDir())
	e := open(t, config)
	first, second, anonymous := event("a", "b", 10), event("a", "b", 10), event("a", "b", 10)
	first.Event.ID, second.Event.ID = "1", "2"
	require.Equal(t, Receipt{Records: []graph.Seq{1, 2, 0, 3, 4}, Fates: []Fate{Stored, Stored, Duplicate, Stored, Stored}, Counts: storage.Counts{Stored: 4, Duplicate: 1}}, add(t, e, first, second, first, anonymous, anonymous))
	crash(t, e)
	e = open(t, config)
	require.EqualValues(t, 1, add(t, e, second).Duplicate)
	require.EqualValues(t, 4, edges(t, e, denoise.Raw)[0].Count)
}

func TestALateEventTakesItsPlace(t *testing.T) {
	e := open(t, small(t.TempDir()))
	add(t, e, event("a", "b", 30), event("a", "c", 10))
	links := ask(t, e, Question{Node: "a", K: 10, Links: predict.Any, At: 20e9}).Predictions
	require.Len(t, links, 1)
	require.Equal(t, "c", links[0].Dst)
}

func TestTheTwoDirectionsAreOnePairWhenUndirected(t *testing.T) {
	config := small(t.TempDir())
	config.Undirected = true
	e := open(t, config)
	add(t, e, event("b", "a", 1), event("a", "b", 2), event("c", "b", 3))
	judgeAll(t, e)
	require.Equal(t, Edge{Src: "a", Dst: "b", Count: 2, First: "1970-01-01T00:00:01Z", Last: "1970-01-01T00:00:02Z", Origin: "observed"}, edges(t, e, denoise.Clean)[0])
	scores, _, err := e.Scores([]Pair{{"a", "c"}, {"c", "a"}}, Now)
	require.NoError(t, err)
	require.Equal(t, scores[0], scores[1])
}
