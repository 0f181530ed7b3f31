package core_test

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"corvid/denoise"
	"corvid/internal/paging"
	"corvid/storage/graph"
	"corvid/stream/core"
	"corvid/walks/predict"
)

const second = graph.Time(1e9)

// archive is a log and a store of pages, in memory.
type archive struct {
	records []graph.Record
	pages   map[paging.Key][]byte
	// readErr is what reading the log fails with, if it is set.
	readErr error
}

func (a *archive) ReadPage(key paging.Key, use func([]byte) error) error {
	if data := a.pages[key]; len(data) > 0 {
		return use(data)
	}
	return errors.New("no such page")
}

func (a *archive) Records(first, last graph.Seq) iter.Seq2[*graph.Record, error] {
	return func(yield func(*graph.Record, error) bool) {
		for seq := first; seq <= last; seq++ {
			if !yield(&a.records[seq-1], a.readErr) {
				return
			}
		}
	}
}

// harness drives a state as the engine does, and keeps what the engine would store.
type harness struct {
	*core.State
	t       *testing.T
	config  core.Config
	archive *archive
	nodes   []graph.Node
	// decisions holds those of each record.
	decisions [][]graph.Decision
	// now is the time of the newest event.
	now graph.Time
}

func newHarness(t *testing.T, config core.Config) *harness {
	h := &harness{t: t, config: config, archive: &archive{pages: map[paging.Key][]byte{}}}
	h.State = core.New(config, h.archive, core.Origin{})
	settings := predict.DefaultSettings()
	settings.Inputs = predict.Inputs{UseHistory: true}
	require.NoError(t, h.SetModel(predict.NewModel(settings, config.Seed).State, ""))
	return h
}

func (h *harness) node(name string) graph.NodeID {
	if h.View().Names().ID(name) == graph.NoNode {
		h.nodes = append(h.nodes, graph.Node{Name: name})
		h.AddNodes(h.nodes[len(h.nodes)-1:])
	}
	return h.View().Names().ID(name)
}

func (h *harness) pair(src, dst string) graph.Pair {
	return graph.Pair{Src: h.node(src), Dst: h.node(dst)}
}

// store appends a record to the log and indexes it, but does not judge it.
func (h *harness) store(r graph.Record) {
	r.Seq = graph.Seq(len(h.archive.records) + 1)
	if r.Kind == graph.EventRecord {
		h.now = max(h.now, r.Time)
	}
	h.archive.records = append(h.archive.records, r)
	h.Index([]graph.Record{r})
}

// judgeNext runs the turn of the oldest record that has not had one.
func (h *harness) judgeNext() core.Turn {
	turn, err := h.Prepare(&h.archive.records[h.Position().Through])
	require.NoError(h.t, err)
	h.finish(&turn)
	return turn
}

// finish steps through a turn and keeps its decisions. It returns the number of steps.
func (h *harness) finish(turn *core.Turn) (steps int) {
	for complete := false; !complete; steps++ {
		complete = h.Step(turn)
	}
	require.NoError(h.t, h.Err())
	h.decisions = append(h.decisions, slices.Clone(turn.Decisions))
	return steps
}

// add stores a record and runs its turn, in which no model may fail.
func (h *harness) add(r graph.Record) []graph.Decision {
	h.store(r)
	require.Nil(h.t, h.judgeNext().Failure)
	return h.decisions[len(h.decisions)-1]
}

// event returns an event one second after the newest.
func (h *harness) event(src, dst string) graph.Record {
	return graph.Record{Kind: graph.EventRecord, Pair: h.pair(src, dst), Time: h.now + second}
}

// fill moves the stream on by some events of one pair.
func (h *harness) fill(events int) {
	for range events {
		h.add(h.event("fill", "er"))
	}
}

// warmUp passes the events that are kept unjudged.
func (h *harness) warmUp() { h.fill(500) }

// changeModels edits what has been learned.
func (h *harness) changeModels(change func(*denoise.Learned)) {
	models := h.SnapshotModels()
	change(&models.Denoiser)
	require.NoError(h.t, h.Restore(models))
}

// assumeNoise gives the classifier a share of noise and blank weights, so that it rates every event at that share.
func (h *harness) assumeNoise(share float32) {
	h.changeModels(func(l *denoise.Learned) {
		clear(l.Classifier.Params.Weights)
		clear(l.Classifier.Params.Average)
		l.Classifier.Shares[0] = share
		l.Proof.Classes[0].Dropping = share > 0
	})
}

// checkpoint is the models and the index as they were after one record.
type checkpoint struct {
	models   core.Models
	manifest core.Manifest
}

func (h *harness) checkpoint() *checkpoint {
	snapshot, manifest := h.SnapshotIndex()
	for page := range snapshot.Pages {
		h.archive.pages[page.Key] = page.Data
	}
	snapshot.Saved()
	return &checkpoint{models: h.SnapshotModels(), manifest: manifest}
}

// restarted returns a new state that starts from the latest checkpoint, and replays the stored decisions since.
func (h *harness) restarted(from *checkpoint) *harness {
	next := h.reopened(core.Origin{Manifest: &from.manifest})
	require.NoError(h.t, next.Restore(from.models))
	next.RestoreVerdicts(&from.manifest)
	next.ReachModels(&from.models)
	next.replay(h.decisions, true)
	return next
}

// rebuilt returns a new state that has the latest models, and rebuilds its index from the log and the decisions.
func (h *harness) rebuilt() *harness {
	models := h.SnapshotModels()
	next := h.reopened(core.Origin{})
	require.NoError(h.t, next.Restore(models))
	next.replay(h.decisions, false)
	next.ReachModels(&models)
	return next
}

func (h *harness) reopened(origin core.Origin) *harness {
	next := *h
	next.nodes = slices.Clone(h.nodes)
	next.archive = &archive{records: slices.Clone(h.archive.records), pages: maps.Clone(h.archive.pages)}
	next.State = core.New(h.config, next.archive, origin)
	next.AddNodes(h.nodes)
	next.decisions = slices.Clone(h.decisions[:next.Position().Through])
	return &next
}

func (h *harness) replay(stored [][]graph.Decision, learn bool) {
	for i := int(h.Position().Through); i < len(stored); i++ {
		turn, err := h.PrepareReplay(&h.archive.records[i], stored[i], learn)
		require.NoError(h.t, err)
		h.finish(&turn)
		require.True(h.t, turn.Failure == nil, turn.Failure)
	}
}

// outcome is what the verdicts have made of a state.
type outcome struct {
	Position core.Position
	Totals   denoise.Totals
	Verdicts []denoise.PackedVerdict
	Hidden   []graph.Seq
	Views    map[denoise.View]map[graph.Pair]denoise.Tally
}

func (h *harness) outcome() outcome {
	verdicts := h.View().Verdicts()
	o := outcome{Position: h.Position(), Totals: verdicts.Totals}
	for _, r := range h.archive.records {
		o.Verdicts = append(o.Verdicts, verdicts.Of(r.Seq))
		if h.View().Graph().Hides(r.Seq, graph.Never) {
			o.Hidden = append(o.Hidden, r.Seq)
		}
	}
	o.Views = map[denoise.View]map[graph.Pair]denoise.Tally{}
	for _, view := range []denoise.View{denoise.Clean, denoise.Raw, denoise.Held, denoise.Dropped} {
		o.Views[view] = map[graph.Pair]denoise.Tally{}
		for _, p := range h.pairsIn(view) {
			o.Views[view][p], _ = verdicts.In(view, p)
		}
	}
	return o
}

func (h *harness) pairsIn(view denoise.View) (all []graph.Pair) {
	var from graph.Pair
	for more := true; more; {
		var pairs []graph.Pair
		pairs, from, more = h.View().Verdicts().Page(view, graph.NoNode, from, 100)
		all = append(all, pairs...)
	}
	return all
}
