package paging

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"corvid/internal/codec"
)

type backend map[Key][]byte

func (disk backend) ReadPage(key Key, use func([]byte) error) error {
	if data := disk[key]; len(data) > 0 {
		return use(data)
	}
	return errors.New("no such page")
}

func (disk backend) save(s *Snapshot) {
	for page := range s.Pages {
		disk[page.Key] = page.Data
	}
	s.Saved()
}

func numbers(disk backend, hashes PageHashes, limit int64) (*Cache, *Table[uint64]) {
	cache := NewCache(disk, hashes)
	cache.SetLimit(limit)
	return cache, NewTable(cache, Format[uint64]{
		Kind:   'n',
		Encode: func(e *codec.Encoder, _ int, x *uint64) { e.Uint(*x) },
		Decode: func(d *codec.Decoder, _ int, x *uint64) { *x = d.Uint() },
		Size:   func(*uint64) int { return 1000 },
	})
}

func TestATableMatchesAnArrayWhereverItsPagesAre(t *testing.T) {
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 0))
		disk := backend{}
		limit := rng.Int64N(40_000)
		cache, table := numbers(disk, nil, limit)
		var want, taken, saved [100]uint64
		var saving *Snapshot
		var hashes PageHashes
		for range 5000 {
			i := rng.IntN(len(want))
			choice := rng.IntN(200)
			switch {
			case choice < 90:
				want[i]++
				*table.Change(i)++
			case choice < 100:
				cache.Pack(rng.IntN(20))
			case choice < 104 && saving == nil:
				saving = cache.Snapshot()
				taken = want
			case choice < 104:
				disk.save(saving)
				hashes = saving.Hashes
				saved = taken
				saving = nil
			case choice == 104 && saving == nil:
				require.NoError(t, cache.Err())
				cache, table = numbers(disk, cloneHashes(hashes), limit)
				want = saved
			default:
				require.Equal(t, want[i], *table.Get(i))
			}
		}
		require.NoError(t, cache.Err())
	}
}

func cloneHashes(hashes PageHashes) PageHashes {
	return PageHashes{'n': append([]uint8(nil), hashes['n']...)}
}

func TestPackedPagesLeaveMemoryWithoutTouchingTheBackend(t *testing.T) {
	const pages, limit = 100, 30_000
	disk := backend{}
	cache, table := numbers(disk, nil, limit)
	for range 5 {
		for i := range pages {
			*table.Change(i)++
		}
		require.Greater(t, cache.Usage().Bytes, int64(limit))
		cache.PackAll()
		require.LessOrEqual(t, cache.Usage().Bytes, int64(limit))
	}
	require.Zero(t, cache.Usage().Loads)
	require.Len(t, slices.Collect(cache.Snapshot().Pages), pages)
}

// texts returns a table whose pages are as long as their contents, so that some fill a segment of their own.
func texts(disk backend, limit int64) (*Cache, *Table[string]) {
	cache := NewCache(disk, nil)
	cache.SetLimit(limit)
	return cache, NewTable(cache, Format[string]{
		Kind:   't',
		Encode: func(e *codec.Encoder, _ int, text *string) { e.Text(*text) },
		Decode: func(d *codec.Decoder, _ int, text *string) { *text = d.Text() },
		Size:   func(text *string) int { return 10 * len(*text) },
	})
}

func TestASnapshotKeepsItsPagesWhileTheyAreReplacedAndCompacted(t *testing.T) {
	for seed := range uint64(10) {
		rng := rand.New(rand.NewPCG(seed, 1))
		disk := backend{}
		cache, table := texts(disk, 5000+rng.Int64N(40_000))
		var want [200]string
		change := func() {
			for range 20 {
				i := rng.IntN(len(want))
				want[i] = strings.Repeat(strconv.Itoa(rng.Int()), 1<<rng.IntN(5))
				*table.Change(i) = want[i]
			}
			cache.PackAll()
		}
		for range 20 {
			change()
			snapshot := cache.Snapshot()
			taken := want
			for range rng.IntN(30) {
				change()
			}
			disk.save(snapshot)
			reopened := NewTable(NewCache(disk, snapshot.Hashes), table.format)
			for i := range want {
				require.Equal(t, taken[i], *reopened.Get(i))
				require.Equal(t, want[i], *table.Get(i))
			}
		}
		require.NoError(t, cache.Err())
	}
}

func TestSavedPagesAreReadFromMemoryWhileTheyFitPacked(t *testing.T) {
	const pages = 1000
	loads := func(limit int64) uint64 {
		disk := backend{}
		cache, table := texts(disk, limit)
		for round := range 8 {
			for i := round % 4; i < pages; i += 4 {
				*table.Change(i) = strings.Repeat("x", 50+round)
			}
			disk.save(cache.Snapshot())
			require.LessOrEqual(t, cache.Usage().Bytes, limit)
		}
		for i := range pages {
			require.Len(t, *table.Get(i), 54+i%4)
		}
		return cache.Usage().Loads
	}
	require.Zero(t, loads(130_000))
	require.Greater(t, loads(50_000), uint64(pages/2))
}

func TestReplacedPagesDoNotPileUpBelowTheLimit(t *testing.T) {
	const pages, length = 100, 1000
	cache, table := texts(backend{}, 1<<30)
	for range 200 {
		for i := range pages {
			*table.Change(i) = strings.Repeat("x", length)
		}
		cache.PackAll()
	}
	const open = 10 * pages * length
	require.Less(t, cache.Usage().Bytes, int64(open+4*largestSegment))
}
