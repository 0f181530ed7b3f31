package stream

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"corvid/denoise"
	"corvid/ingest"
	"corvid/internal/paging"
	"corvid/storage"
	"corvid/storage/graph"
)

// used returns a file's bytes up to the zeros that Badger's logs are padded with.
func used(t *testing.T, path string) []byte {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, 16<<20))
	require.NoError(t, err)
	return bytes.TrimRight(data, "\x00")
}

// image is a directory's files as a kill would leave them.
type image map[string]imagedFile

type imagedFile struct {
	data []byte
	size int64
}

func imageOf(t *testing.T, dir string) image {
	paths, err := filepath.Glob(filepath.Join(dir, "*", "*"))
	require.NoError(t, err)
	files := image{}
	for _, path := range paths {
		info, err := os.Stat(path)
		require.NoError(t, err)
		files[path[len(dir)+1:]] = imagedFile{used(t, path), info.Size()}
	}
	return files
}

func (files image) writeTo(t *testing.T, dir, flipped string, at int) {
	for name, file := range files {
		path, data := filepath.Join(dir, name), file.data
		if name == flipped {
			data = append([]byte{}, data...)
			data[at] ^= 0x10
		}
		require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600), os.Truncate(path, file.size)))
	}
}

func TestAFlippedByteInAnyFileEndsInRecoveryOrRefusal(t *testing.T) {
	long(t)
	config, items := denoiserAlone(t), generated(240)
	e := open(t, config)
	// A reject this large goes to the value log.
	settle(t, e, append(items[:120:120], ingest.Item{Err: errors.New("too long"), Value: []byte(fmt.Sprintf("%1200000d", 1))})...)
	require.NoError(t, e.Close())
	e = open(t, config)
	settle(t, e, items[120:]...)
	require.NoError(t, e.Checkpoint())
	overrule(t, e, items[0].Event.Src.Name, items[0].Event.Dst.Name, graph.Never, graph.Drop)
	want, files, rng := resultsOf(t, e), imageOf(t, config.Dir), rand.New(rand.NewPCG(1, 1))
	wantRejects, err := e.store.Rejects(0)
	require.NoError(t, err)

	outcomes := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		size := len(files[name].data)
		for _, at := range []int{0, rng.IntN(size + 1), size / 2, size - 1} {
			if at < 0 || at >= size {
				continue
			}
			config.Dir = t.TempDir()
			files.writeTo(t, config.Dir, name, at)
			e, err := Open(config)
			if err == nil {
				require.Equal(t, want, resultsOf(t, e), "%s at %d", name, at)
				var rejects []storage.Reject
				if rejects, err = e.store.Rejects(0); err == nil {
					require.Equal(t, wantRejects, rejects)
				}
				require.NoError(t, e.Close())
			}
			if err != nil {
				require.ErrorIs(t, err, storage.ErrDamaged, "%s at %d", name, at)
				require.NotContains(t, name, "index", "the index is rebuilt")
				outcomes["refused "+filepath.Ext(name)]++
			}
			require.NoError(t, os.RemoveAll(config.Dir))
		}
	}
	for _, kind := range []string{".sst", ".mem", ".vlog", ""} {
		require.Positive(t, outcomes["refused "+kind], "some flip must reach what is stored in %q files", kind)
	}
}

// pageEnds returns where the last bytes of the pages of nodes, pairs and partners lie in a table.
func pageEnds(t *testing.T, e *Engine, table []byte) (ends []int) {
	for number := range uint64(200) {
		for _, kind := range []byte("npC") {
			_ = e.store.ReadPage(paging.Key{Kind: kind, Number: number}, func(data []byte) error {
				if at := bytes.Index(table, data); at >= 0 && len(data) > 8 {
					ends = append(ends, at+len(data)-4)
				}
				return nil
			})
		}
	}
	require.NotEmpty(t, ends)
	return ends
}

func TestAPageThatFailsWhileRunningStoresNoVerdictAndIsRebuilt(t *testing.T) {
	long(t)
	items, whole, config := generated(1400), open(t, small(t.TempDir())), small(t.TempDir())
	settle(t, whole, items...)
	e := open(t, config)
	add(t, e, items...)
	require.NoError(t, e.Judge(t.Context(), 700))
	require.NoError(t, e.Close())
	for _, share := range []int{1, 2, 3} {
		e = open(t, config)
		require.NoError(t, e.store.Shrink())
		e.index.Pages.SetLimit(0)
		tables, err := filepath.Glob(filepath.Join(config.Dir, "index-1", "*.sst"))
		require.NoError(t, err)
		for _, path := range tables {
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			require.NoError(t, err)
			for i, at := range pageEnds(t, e, used(t, path)) {
				if i%share == 0 {
					_, err = file.WriteAt([]byte("rot!"), int64(at))
					require.NoError(t, err)
				}
			}
			require.NoError(t, file.Close())
		}
		require.ErrorContains(t, e.Judge(t.Context(), e.head.Records), "the index will be rebuilt")
		_, err = e.Edges(denoise.Clean, "", "", 10)
		require.ErrorIs(t, err, storage.ErrDamaged)
		require.NoError(t, e.Close())
	}
	e = open(t, config)
	settle(t, e)
	require.Equal(t, resultsOf(t, whole), resultsOf(t, e))
}
