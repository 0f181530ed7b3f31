package graph

import "slices"

// Marks records which events were hidden, and over what stretches of stream time. The zero value has none.
type Marks struct {
	// ever has a bit for each event with flips, to spare most reads the map.
	ever []uint64
	// flips lists the times at which an event was hidden, shown again, hidden again, and so on.
	flips map[Seq][]Time
}

// Set hides or shows an event to reads after the time of the decision, which must not precede the last.
func (m *Marks) Set(event Seq, hidden bool, decided Time) {
	if hidden == m.Hides(event, Never) {
		return
	}
	if m.flips == nil {
		m.flips = map[Seq][]Time{}
	}
	for len(m.ever) <= int(event/64) {
		m.ever = append(m.ever, 0)
	}
	m.ever[event/64] |= 1 << (event % 64)
	m.flips[event] = append(m.flips[event], decided)
}

// Hides reports whether a read at t finds the event hidden.
func (m *Marks) Hides(event Seq, t Time) bool {
	return int(event/64) < len(m.ever) && m.ever[event/64]&(1<<(event%64)) != 0 && m.covers(event, t)
}

func (m *Marks) covers(event Seq, t Time) bool {
	before, _ := slices.BinarySearch(m.flips[event], t)
	return before%2 == 1
}

// Hides reports whether a read at t finds the event dropped or deleted.
func (v View) Hides(event Seq, t Time) bool { return v.index.Marks.Hides(event, t) }
