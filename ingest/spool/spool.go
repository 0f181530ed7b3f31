// Package spool keeps a long list of items in a scratch file, so that a command need not hold its input in memory.
package spool

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"

	"corvid/ingest"
	"corvid/internal/codec"
	"corvid/storage/graph"
)

// itemsInBlock is how many items are written, and read back, together.
const itemsInBlock = 8192

// List holds items from a file, none of which may have an error or be about a node. The zero value is empty, and a
// short list uses no file. It belongs to one goroutine.
//
// A list whose file has failed gives blank items. Err and Close then return the cause.
type List struct {
	// times has the time of each item.
	times []graph.Time
	// The first items are in blocks, which end at these offsets in the file. The others are in tail.
	file    *os.File
	ends    []int64
	tail    []ingest.Item
	hasName bool

	// cached is the block that was read last, and cachedAt the place of its first item.
	cached   []ingest.Item
	cachedAt int
	buffer   codec.Encoder
	err      error
}

// Of returns a list of items that are in memory already. They stay there, and may be of any kind. Nothing may be added.
func Of(items []ingest.Item) *List {
	l := &List{tail: items, times: make([]graph.Time, len(items))}
	for i := range items {
		l.times[i] = items[i].Event.Time
	}
	return l
}

// Len returns the number of items.
func (l *List) Len() int { return len(l.times) }

// Time returns an item's time, with no read of the file.
func (l *List) Time(i int) graph.Time { return l.times[i] }

// Add appends a copy of an item.
func (l *List) Add(item *ingest.Item) {
	l.times = append(l.times, item.Event.Time)
	l.tail = append(l.tail, *item)
	if len(l.tail) == itemsInBlock {
		l.fail(l.writeTail())
	}
}

func (l *List) writeTail() (err error) {
	l.buffer = l.buffer[:0]
	for i := range l.tail {
		encodeItem(&l.buffer, &l.tail[i])
	}
	l.tail = l.tail[:0]
	l.ends = append(l.ends, l.startOf(len(l.ends))+int64(len(l.buffer)))
	if l.file == nil {
		if l.file, err = os.CreateTemp("", "corvid-rows-"); err != nil {
			return err
		}
		// With no name, the rows cannot outlast even a process that is killed. Windows refuses this, so Close retries.
		l.hasName = os.Remove(l.file.Name()) != nil
	}
	_, err = l.file.Write(l.buffer)
	return err
}

func (l *List) startOf(block int) int64 {
	if block == 0 {
		return 0
	}
	return l.ends[block-1]
}

// At returns an item, which is valid until the next call on the list. It is quick for an item near the last one.
func (l *List) At(i int) *ingest.Item {
	if written := len(l.ends) * itemsInBlock; i >= written {
		return &l.tail[i-written]
	}
	if i < l.cachedAt || i >= l.cachedAt+len(l.cached) {
		l.fail(l.readBlock(i / itemsInBlock))
	}
	return &l.cached[i-l.cachedAt]
}

func (l *List) readBlock(block int) error {
	l.cachedAt = block * itemsInBlock
	l.cached = slices.Grow(l.cached[:0], itemsInBlock)[:itemsInBlock]
	clear(l.cached)
	if l.err != nil {
		return l.err
	}
	size := int(l.ends[block] - l.startOf(block))
	l.buffer = slices.Grow(l.buffer[:0], size)[:size]
	if _, err := l.file.ReadAt(l.buffer, l.startOf(block)); err != nil {
		return err
	}
	d := codec.NewDecoder(l.buffer)
	for i := range l.cached {
		decodeItem(d, &l.cached[i])
	}
	return d.Finish()
}

// All yields the items in order, each with its place.
func (l *List) All() iter.Seq2[int, *ingest.Item] {
	return func(yield func(int, *ingest.Item) bool) {
		for i := range l.Len() {
			if !yield(i, l.At(i)) {
				return
			}
		}
	}
}

// Slice returns a copy of all the items, in memory.
func (l *List) Slice() []ingest.Item {
	items := make([]ingest.Item, l.Len())
	for i, item := range l.All() {
		items[i] = *item
	}
	return items
}

// Sorted returns the items in order of time, with equal times in their own order, and a function that gives each
// one's place in l. That is l itself if it is in order. Otherwise the new list is all in memory.
func (l *List) Sorted() (sorted *List, placeOf func(i int) int) {
	if slices.IsSorted(l.times) {
		return l, func(i int) int { return i }
	}
	order := ByTime(l.Len(), l.Time)
	ranks := make([]int, len(order))
	for rank, place := range order {
		ranks[place] = rank
	}
	items := make([]ingest.Item, len(order))
	for place, item := range l.All() {
		items[ranks[place]] = *item
	}
	sorted = Of(items)
	sorted.err = l.err
	return sorted, func(i int) int { return order[i] }
}

// ByTime returns the numbers below n in order of their times.
func ByTime(n int, timeOf func(i int) graph.Time) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(timeOf(a), timeOf(b)) })
	return order
}

func (l *List) fail(err error) {
	if err != nil && l.err == nil {
		l.err = fmt.Errorf("keep the rows in a scratch file: %w; set TMPDIR to a folder that has room", err)
	}
}

// Err returns the first failure of the file.
func (l *List) Err() error { return l.err }

// Close removes the file.
func (l *List) Close() error {
	if l.file == nil {
		return l.err
	}
	err := errors.Join(l.err, l.file.Close())
	if l.hasName {
		err = errors.Join(err, os.Remove(l.file.Name()))
	}
	return err
}
