package storage

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dgraph-io/badger/v4"
	"github.com/stretchr/testify/require"

	"corvid/internal/codec"
	"corvid/internal/paging"
	"corvid/storage/graph"
)

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir, Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func reopen(t *testing.T, s *Store) *Store {
	t.Helper()
	require.NoError(t, s.Close())
	return open(t, s.dir)
}

func fullBlock(first graph.Seq) *Block {
	return &Block{Records: []graph.Record{
		{
			Seq:       first,
			Pair:      graph.Pair{Src: 0, Dst: 1},
			Time:      graph.MinTime,
			Topic:     "edges",
			Partition: 2,
			Offset:    1 << 40,
			Epoch:     2,
		},
		{Seq: first + 1, Kind: graph.RuleRecord,
			Rule: new(graph.PairRule(graph.Pair{Src: 1}, graph.Never, graph.Drop))},
		{
			Seq:   first + 2,
			Kind:  graph.AttrsRecord,
			Attrs: &graph.NodeAttrs{Node: "c", Label: "x", Features: []graph.Feature{{Index: 9, Value: -1.5}}},
		},
		{
			Seq:    first + 3,
			Pair:   graph.Pair{Src: 1, Dst: 1},
			Time:   graph.MaxTime - 1,
			Topic:  "other",
			Offset: 3,
			Details: graph.Details{
				ID:       "needle-in-the-log",
				Type:     "call",
				Weight:   new(0.0),
				Features: []float32{1, -2.5},
			},
		},
		{Seq: first + 4, Pair: graph.Pair{Src: 1, Dst: 0}, Time: graph.MaxTime - 1 - 7e6},
	}}
}

var someDecisions = []graph.Decision{
	{
		Event:    1,
		Pair:     graph.Pair{Src: 4, Dst: 2},
		Time:     -5e9,
		Verdict:  graph.Hold,
		Reason:   graph.Doubtful,
		Noise:    0.25,
		Revision: 1,
		Cause:    1,
		Decided:  -5e9,
	},
	{
		Pair:     graph.Pair{Src: 1, Dst: 2},
		Time:     77,
		Verdict:  graph.Add,
		Reason:   graph.Likely,
		Revision: 1,
		Cause:    5,
		Decided:  77,
	},
}

func TestWhatIsStoredComesBackAfterAReopen(t *testing.T) {
	s := open(t, t.TempDir())
	nodes := []graph.Node{{Name: "user:Zoë", Type: "user"}, {Name: "b"}}
	head := Head{
		Records: 5,
		Nodes:   2,
		Counts:  Counts{Stored: 3, Rejected: 2},
		Offsets: map[string]map[int]int64{"edges": {2: 9}},
		Units:   map[string]string{"edges": "ms"},
	}
	head.Sources = map[string]json.RawMessage{"edges": json.RawMessage(`{"src":"from"}`)}
	head.Topics = map[string]TopicState{"edges": {ID: "abc", Epoch: 2, LeaderEpochs: map[int]int32{2: 7}}}
	holders := []Holder{{Event: 1, Format2: true}, {Event: 4, Scope: Scope{Topic: "other", Table: "likes"}}}
	rejects := []Reject{
		{
			Value:   []byte{0xff, 0},
			Reason:  "why",
			Origin:  "edges/0/1",
			Time:    7,
			Cut:     true,
			Headers: []Header{{Key: "k", Value: []byte("v")}},
		},
		{Key: []byte{}, Reason: "tombstone"},
	}
	require.NoError(t, s.Append(&Entry{
		Block:   *fullBlock(1),
		Nodes:   nodes,
		Rejects: rejects,
		Head:    head,
		IDs:     map[string][]Holder{"needle-in-the-log": holders},
	}))
	require.NoError(t, s.AppendVerdicts(someDecisions, VerdictHead{Through: 5, Decisions: 2}))
	require.NoError(t, s.SetMeta("topic", 2))
	s = reopen(t, s)

	must := func(got any, err error) any {
		t.Helper()
		require.NoError(t, err)
		return got
	}
	require.Equal(t, head, must(s.Head()))
	require.Equal(t, fullBlock(1), must(s.Block(3)))
	require.Equal(t, rejects, must(s.Rejects(0)))
	require.Equal(t, someDecisions[1:], must(s.Verdicts(1)))
	var meta int
	require.NoError(t, s.Meta("topic", &meta))
	require.Equal(t, 2, meta)
	var named []graph.Node
	require.NoError(t, s.EachNodeBlock(0, 2, func(nodes []graph.Node) { named = append(named, nodes...) }))
	require.Equal(t, nodes, named)
	require.Equal(t, holders, must(s.Holders("needle-in-the-log")))
	require.Empty(t, must(s.Holders("needle")))
}

func controlBlock() *Block {
	return &Block{Records: []graph.Record{
		{Seq: 1, Kind: graph.RemovedRecord},
		{Seq: 2, Kind: graph.RemovedRecord},
		{Seq: 3, Kind: graph.FirstMeetingRecord, Pair: graph.Pair{Src: 900}, Time: 5, Verdict: graph.Keep},
		{Seq: 4, Kind: graph.ExpiryRecord, Time: -7e9},
		{
			Seq:        5,
			Kind:       graph.AssignmentRecord,
			Assignment: &graph.Assignment{Generation: 3, Owned: []bool{false, true}},
		},
		{Seq: 6, Kind: graph.RemoteRecord, Decisions: someDecisions},
		{Seq: 7, Kind: graph.DeletionRecord, Target: 3, TargetTime: new(graph.Time(5))},
	}}
}

func TestEveryKindOfRecordComesBack(t *testing.T) {
	require.Equal(t, controlBlock(), decodeBlock(codec.NewDecoder(controlBlock().encode()), 7))
}

func TestANewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	require.NoError(t, s.db.Update(func(txn *badger.Txn) error {
		return setJSON(txn, []byte{keyIdentity}, Identity{Version: FormatVersion + 1})
	}))
	require.NoError(t, s.Close())
	_, err := Open(dir, Options{})
	require.ErrorIs(t, err, ErrNewerFormat)
	require.ErrorContains(t, err, "upgrade Corvid")
}

func TestTheWrongDirectoryIsRefused(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	_, err := Open(dir, Options{})
	require.ErrorContains(t, err, "another process is using it")
	require.NoError(t, s.Close())
	_, err = Open(dir, Options{Undirected: true})
	require.ErrorContains(t, err, "--undirected=false")

	documents := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(documents, "thesis.tex"), nil, 0o600))
	_, err = Open(documents, Options{})
	require.ErrorContains(t, err, "thesis.tex")
}

func TestAByteChangedOnDiskIsNoticed(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	block := fullBlock(1)
	// A value this large goes to the value log, which Badger itself does not check.
	block.Records[0].Features = make([]float32, 300_000)
	require.NoError(t, s.Append(&Entry{Block: *block, Head: Head{Records: 5}}))
	require.NoError(t, s.Close())
	path := filepath.Join(dir, "db-1", "000001.vlog")
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Contains(t, string(data), "needle")
	require.NoError(t, os.WriteFile(path, bytes.Replace(data, []byte("needle"), []byte("noodle"), 1), 0o600))

	s = open(t, dir)
	_, err = s.Block(1)
	require.ErrorIs(t, err, ErrDamaged)
	_, err = s.Verify()
	require.ErrorIs(t, err, ErrDamaged)
	require.ErrorIs(t, s.Backup(io.Discard), ErrDamaged)
}

func TestAMissingBlockIsNoticed(t *testing.T) {
	s := open(t, t.TempDir())
	require.NoError(t, s.Append(&Entry{Block: *fullBlock(1), Head: Head{Records: 5}}))
	require.NoError(t, s.Append(&Entry{Block: *fullBlock(6), Head: Head{Records: 10}}))
	require.NoError(t, s.deleteKeys([][]byte{numbered(keyLog, 5)}))
	_, err := s.Block(5)
	require.ErrorIs(t, err, ErrDamaged)
	_, err = s.Verify()
	require.ErrorIs(t, err, ErrDamaged)
}

func TestAnInterruptedCheckpointLeavesTheOldOne(t *testing.T) {
	s := open(t, t.TempDir())
	var checkpoint Checkpoint
	large := bytes.Repeat([]byte("page"), pagePartSize/2)
	key := func(n uint64) paging.Key { return paging.Key{Kind: 'x', Number: n} }
	state := bytes.Repeat([]byte("state"), partSize)
	want := map[uint64][]byte{1: []byte("one"), 2: large}
	saved := []paging.Page{{Key: key(1), Data: []byte("one")}, {Key: key(2), Data: slices.Clone(large)}}
	require.NoError(t, s.SaveCheckpoint(&checkpoint, VerdictHead{Through: 10}, state, slices.Values(saved), func() {}))
	interrupted := []paging.Page{
		{Key: key(1)},
		{Key: key(2), Data: []byte("two")},
		{Key: key(3), Data: []byte("three")},
	}
	require.NoError(t, s.pages.write(checkpoint.Index.Version+1, slices.Values(interrupted), func() {}))
	s = reopen(t, s)

	checkpoint, got, err := s.Checkpoint()
	require.NoError(t, err)
	require.Equal(t, state, got)
	// The next checkpoint must not make the interrupted one's pages visible.
	next := []paging.Page{{Key: key(4), Data: []byte("four")}}
	require.NoError(t, s.SaveCheckpoint(&checkpoint, VerdictHead{Through: 11}, nil, slices.Values(next), func() {}))
	for n := range uint64(4) {
		var page []byte
		err := s.ReadPage(key(n), func(data []byte) error { page = slices.Clone(data); return nil })
		require.Equal(t, want[n], page)
		require.Equal(t, want[n] == nil, errors.Is(err, ErrDamaged))
	}
}

// FuzzDecoders checks that any bytes decode without a panic, and that what decodes encodes to the same again.
func FuzzDecoders(f *testing.F) {
	f.Add(fullBlock(1).encode())
	f.Add([]byte(appendDecisions(nil, someDecisions)))
	f.Add(controlBlock().encode())
	f.Add(encodeRejects([]Reject{{Key: []byte("k")}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, recode := range []func(*codec.Decoder) []byte{
			func(d *codec.Decoder) []byte { return decodeBlock(d, 1<<30).encode() },
			func(d *codec.Decoder) []byte { return encodeRejects(decodeRejects(d)) },
		} {
			d := codec.NewDecoder(data)
			if once := recode(d); finish(d) == nil {
				require.Equal(t, once, recode(codec.NewDecoder(once)))
			}
		}
		decodeDecisions(codec.NewDecoder(data))
		decodeHolders(codec.NewDecoder(data))
		decodeNames(codec.NewDecoder(data))
	})
}

// FuzzBackup checks that no bytes make a restore panic, and that what it accepts names a format that this build reads.
func FuzzBackup(f *testing.F) {
	var seed codec.Encoder
	parts := []string{
		"F", `{"version":2}`,
		"L", `{"records":5}`,
		string(numbered(keyLog, 5)), string(fullBlock(1).encode()),
	}
	for _, part := range parts {
		seed.Text(part)
	}
	f.Add([]byte(seed))
	f.Fuzz(func(t *testing.T, data []byte) {
		audit, err := readFrames(bufio.NewReader(bytes.NewReader(data)), func(_, _ []byte) error { return nil })
		if err == nil {
			require.NotZero(t, audit.Identity.Version)
			require.LessOrEqual(t, audit.Identity.Version, FormatVersion)
		}
	})
}
