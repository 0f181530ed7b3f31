package paging

import (
	"cmp"
	"maps"
	"slices"
	"unsafe"
)

// place is where a packed page is. Segments are numbered from 1, so the zero value is nowhere.
type place struct{ segment, offset uint32 }

// places finds the packed pages by their keys. It holds no pointer for each page.
type places struct {
	// ofTables is by kind and number. It is nil for a kind that is no table's, whose pages are in others.
	ofTables [256][]place
	others   map[Key]place
	// tableBytes is the size of the arrays in ofTables.
	tableBytes int64
}

func (all *places) addTable(kind byte) { all.ofTables[kind] = []place{} }

func (all *places) isInTable(key Key) bool { return all.ofTables[key.Kind] != nil }

func (all *places) get(key Key) place {
	if table := all.ofTables[key.Kind]; key.Number < uint64(len(table)) {
		return table[key.Number]
	}
	if all.isInTable(key) {
		return place{}
	}
	return all.others[key]
}

func (all *places) set(key Key, at place) {
	switch table := &all.ofTables[key.Kind]; {
	case all.isInTable(key):
		if more := int(key.Number) + 1 - len(*table); more > 0 {
			*table = append(*table, make([]place, more)...)
			all.tableBytes += int64(more) * int64(unsafe.Sizeof(at))
		}
		(*table)[key.Number] = at
	case at == place{}:
		delete(all.others, key)
	case all.others == nil:
		all.others = map[Key]place{key: at}
	default:
		all.others[key] = at
	}
}

func (all *places) clone() *places {
	cloned := &places{others: maps.Clone(all.others)}
	for kind, table := range all.ofTables {
		cloned.ofTables[kind] = slices.Clone(table)
	}
	return cloned
}

// inOrder yields the places of each kind in the order of their keys. Some may be nowhere.
func (all *places) inOrder(yield func(place) bool) {
	for _, table := range all.ofTables {
		for _, at := range table {
			if !yield(at) {
				return
			}
		}
	}
	byKey := func(a, b Key) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Number, b.Number), cmp.Compare(a.Sub, b.Sub))
	}
	for _, key := range slices.SortedFunc(maps.Keys(all.others), byKey) {
		if !yield(all.others[key]) {
			return
		}
	}
}
