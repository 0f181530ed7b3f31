package ingest

import "slices"

// rows yields those that were sampled, and then the rest, which another core splits. They must be read up to the last,
// which has an error. A row is valid until the next.
func (t *table) rows(yield func(*row) bool) {
	for i := range t.firstRows {
		if !yield(&t.firstRows[i]) {
			return
		}
	}
	for batch := range readAhead(t.next) {
		for i := range batch {
			if !yield(&batch[i]) {
				return
			}
		}
	}
}

// readAhead returns batches of rows. Each is filled again once the one after it is being read.
func readAhead(next func() (int, []string, error)) <-chan []row {
	const queued = 4
	batches := make(chan []row, queued)
	go func() {
		defer close(batches)
		var spare [queued + 2]rowBatch
		for turn, more := 0, true; more; turn = (turn + 1) % len(spare) {
			more = spare[turn].fill(next)
			batches <- spare[turn].rows
		}
	}()
	return batches
}

// rowBatch is some rows, with the memory of their cells.
type rowBatch struct {
	rows  []row
	cells []string
}

// fill reads the next rows, and reports whether there are more.
func (b *rowBatch) fill(next func() (int, []string, error)) bool {
	const mostRows, mostCells = 2048, 32768
	b.rows = b.rows[:0]
	b.cells = b.cells[:0]
	for len(b.rows) < mostRows && len(b.cells) < mostCells {
		line, cells, err := next()
		start := len(b.cells)
		b.cells = append(b.cells, cells...)
		b.rows = append(b.rows, row{line: line, cells: slices.Clip(b.cells[start:]), err: err})
		if err != nil && b.rows[len(b.rows)-1].isLast() {
			return false
		}
	}
	return true
}
