package stream

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"corvid/denoise"
	"corvid/ingest"
	"corvid/storage"
	"corvid/storage/graph"
)

var writeFixture = flag.Bool("write-fixture", false, "write the fixture of the current format version; never for one that has been released")

// holdings is what a directory holds, in terms that no later version changes.
func holdings(t *testing.T, e *Engine) string {
	all := map[string]any{"nodes": e.Nodes(), "offsets": e.head.Offsets, "labels": e.denoiser.Descriptions["ada0"].Label, "learned from": e.model.Events}
	for _, view := range []denoise.View{denoise.Clean, denoise.Raw, denoise.Held, denoise.Dropped} {
		var lines []string
		for _, edge := range edges(t, e, view) {
			lines = append(lines, fmt.Sprint(edge.Src, " ", edge.Dst, " ", edge.Count, " ", edge.First, " ", edge.Last))
		}
		all[string(view)] = lines
	}
	s := e.Status()
	all["counts"] = fmt.Sprint(s.Events.Stored, s.Events.Rejected, s.Verdicts.Kept, s.Verdicts.Held, s.Verdicts.Dropped, s.Verdicts.Deleted, s.Verdicts.Expired)
	all["weight"] = e.model.History.Weights[0]
	return string(marshal(all))
}

func fillFixture(t *testing.T, dir string) {
	config, items := small(filepath.Join(dir, "graph")), generated(700)
	config.Model.Width = new(4)
	for i := range items {
		items[i].Topic, items[i].Partition, items[i].Offset = "edges", i%2, int64(i/2)
		if i%3 == 0 {
			items[i].Event.Src.Name = "hub"
		}
	}
	e := open(t, config)
	settle(t, e, parsed(t, `{"node":"ada0","label":"red","features":[1,2]}`, `{"src":"gone","dst":"ada0","time":1}`, `{"src":"old","dst":"flame","time":2}`, `{"src":"a"}`)...)
	require.NoError(t, e.Erase(Erasure{Names: []string{"gone"}, At: 5e9}))
	// Weights that have not moved keep the fixture small.
	e.learner.Frozen = true
	add(t, e, items...)
	last := items[len(items)-1].Event.Time
	add(t, e, parsed(t, fmt.Sprintf(`{"src":"a","dst":"b","src_type":"user","id":"1","type":"call","weight":2,"features":[3],"time":%q}`, last), fmt.Sprintf(`{"src":"a","dst":"c","id":"2","time":%q}`, last), `{"op":"delete","id":"2"}`)...)
	overrule(t, e, "hub", items[0].Event.Dst.Name, graph.Never, graph.Drop)
	expire(t, e, 1000*time.Hour)
	require.NoError(t, e.Survey(t.Context()))
	require.NoError(t, e.Checkpoint())

	var backup, model bytes.Buffer
	require.NoError(t, errors.Join(e.store.Backup(&backup), e.WriteModel(&model)))
	unpacked, err := gzip.NewReader(&backup)
	require.NoError(t, err)
	frames, err := io.ReadAll(unpacked)
	require.NoError(t, err)
	// The backup is kept unpacked, so that the archive can share its bytes with the directory's.
	for name, data := range map[string][]byte{"backup": frames, "model": model.Bytes(), "holdings.json": []byte(holdings(t, e))} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	require.NoError(t, e.Close())
	// Opening once more with a flush leaves the bulk of the older checkpoints behind.
	store, err := storage.Open(config.Dir, storage.Options{})
	require.NoError(t, err)
	require.NoError(t, errors.Join(store.Shrink(), store.Close()))
}

func pack(t *testing.T, dir, path string) {
	var packed bytes.Buffer
	compressor, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithWindowSize(32<<20))
	require.NoError(t, err)
	archive := tar.NewWriter(compressor)
	require.NoError(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), compressor.Close()))
	require.NoError(t, os.WriteFile(path, packed.Bytes(), 0o644))
}

func unpack(t *testing.T, path string) (dir string) {
	packed, err := os.ReadFile(path)
	require.NoError(t, err)
	decompressor, err := zstd.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	defer decompressor.Close()
	dir, archive := t.TempDir(), tar.NewReader(decompressor)
	for header, err := archive.Next(); !errors.Is(err, io.EOF); header, err = archive.Next() {
		require.NoError(t, err)
		data, err := io.ReadAll(archive)
		if target := filepath.Join(dir, header.Name); header.Typeflag == tar.TypeDir {
			require.NoError(t, os.MkdirAll(target, 0o700))
		} else {
			require.NoError(t, errors.Join(err, os.WriteFile(target, data, 0o600)))
		}
	}
	return dir
}

func TestWhatEveryFormatVersionWroteStillOpens(t *testing.T) {
	current := fmt.Sprintf("testdata/format-%d.tar.zst", storage.FormatVersion)
	if *writeFixture {
		dir := t.TempDir()
		fillFixture(t, dir)
		pack(t, dir, current)
	}
	fixtures, err := filepath.Glob("testdata/format-*")
	require.NoError(t, err)
	require.Contains(t, fixtures, filepath.FromSlash(current))
	for _, fixture := range fixtures {
		dir := unpack(t, fixture)
		read := func(name string) []byte {
			data, err := os.ReadFile(filepath.Join(dir, name))
			require.NoError(t, err)
			return data
		}
		var backup bytes.Buffer
		packer := gzip.NewWriter(&backup)
		_, err := packer.Write(read("backup"))
		require.NoError(t, errors.Join(err, packer.Close()))
		_, err = storage.Restore(&backup, filepath.Join(dir, "restored"))
		require.NoError(t, err)

		for _, name := range []string{"graph", "restored"} {
			var log bytes.Buffer
			e := open(t, Config{Dir: filepath.Join(dir, name), Log: slog.New(slog.NewTextHandler(&log, nil))})
			require.JSONEq(t, string(read("holdings.json")), holdings(t, e), fixture)
			require.NotContains(t, log.String(), "models", "they open as they were")
			require.NotNil(t, e.Status().Survey)
			again := parsed(t, `{"src":"x","dst":"y","id":"1"}`, `{"src":"gone","dst":"y","time":3}`)
			require.Equal(t, []Fate{Duplicate, Skipped}, add(t, e, again...).Fates)
			require.True(t, e.denoiser.Ledger.Established(graph.Pair{Src: e.index.Names.ID("old"), Dst: e.index.Names.ID("flame")}))
			settle(t, e, ingest.Item{Event: graph.Event{Src: graph.Node{Name: "hub"}, Dst: graph.Node{Name: "x"}, Time: e.index.Live().Clock()}})
		}
		require.Positive(t, open(t, Config{Dir: t.TempDir(), Model: ModelChoice{File: filepath.Join(dir, "model")}}).Status().Model.Events)
	}
}
