package spool

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"corvid/ingest"
	"corvid/storage/graph"
)

func rows(n int, timeOf func(i int) int) (items []ingest.Item, list *List) {
	list = new(List)
	for i := range n {
		item := ingest.Item{Line: i + 1, File: "a.csv", TimeText: fmt.Sprint(timeOf(i))}
		item.Event = graph.Event{Src: graph.Node{Name: fmt.Sprint("user:", i), Type: "user"}}
		item.Event.Dst.Name = "é"
		item.Event.Time = graph.Time(timeOf(i))
		if i%3 == 0 {
			item.Op, item.Table, item.IDTopic = ingest.Delete, "orders", "shop"
			item.Event.Details = graph.Details{ID: "7", Type: "buy", Weight: new(0.0), Features: []float32{0, -1.5}}
			item.Others = []ingest.Cell{{Column: "note", Text: "a"}, {Column: "price"}}
		}
		items = append(items, item)
		list.Add(&item)
	}
	return items, list
}

func TestALongListGivesBackWhatWasAddedAndLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	items, list := rows(2*itemsInBlock+5, func(i int) int { return i/2 - 9 })
	require.Len(t, list.tail, 5)
	require.Equal(t, items, list.Slice())
	for _, i := range []int{itemsInBlock, 0, 2 * itemsInBlock, itemsInBlock - 1} {
		require.Equal(t, &items[i], list.At(i))
	}
	sorted, _ := list.Sorted()
	require.Same(t, list, sorted)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left, "even before the list is closed")
	require.NoError(t, list.Close())
}

func TestSortingKeepsTheOrderOfEqualTimes(t *testing.T) {
	const n = itemsInBlock + 2
	items, list := rows(n, func(i int) int { return -(i / 2) })
	sorted, placeOf := list.Sorted()
	for i, item := range sorted.All() {
		require.Equal(t, n-2-i/2*2+i%2, placeOf(i))
		require.Equal(t, &items[placeOf(i)], item)
	}
	require.NoError(t, list.Close())
}

func TestAFileThatCannotBeMadeIsAnError(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	_, list := rows(itemsInBlock+1, func(i int) int { return -i })
	require.ErrorContains(t, list.Err(), "TMPDIR")
	sorted, _ := list.Sorted()
	require.Error(t, sorted.Err())
	require.Error(t, list.Close())
}
