package ingest

import (
	"cmp"
	"slices"
	"strings"

	"corvid/storage/graph"
)

// DuplicateCounter counts the events of a file that will not be stored, since an earlier one has their id. The zero
// value is ready to use.
type DuplicateCounter struct{ uses []idUse }

// idUse is one item that has an id.
type idUse struct {
	tableAndID [2]string
	time       graph.Time
	op         Op
}

// Add takes in the next item.
func (c *DuplicateCounter) Add(item *Item) {
	if item.Err == nil && item.Event.ID != "" {
		// The copy lets go of the rest of the line.
		tableAndID := [2]string{item.Table, strings.Clone(item.Event.ID)}
		c.uses = append(c.uses, idUse{tableAndID: tableAndID, time: item.Event.Time, op: item.Op})
	}
}

// Count returns the number of duplicates so far.
func (c *DuplicateCounter) Count() (count int) {
	slices.SortStableFunc(c.uses, func(a, b idUse) int { return cmp.Compare(a.time, b.time) })
	taken := map[[2]string]bool{}
	for _, use := range c.uses {
		if use.op == Add && taken[use.tableAndID] {
			count++
		}
		taken[use.tableAndID] = use.op != Delete
	}
	return count
}
