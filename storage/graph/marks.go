package graph

// marks records which events were dropped, and over what stretch of stream time.
type marks struct {
	// ever has a bit for each event with a span, to spare most reads the map.
	ever  []uint64
	spans map[Seq]span
}

type span struct{ dropped, restored Time }

// Drop hides an event from reads after the time of the decision.
func (ix *Index) Drop(event Seq, decided Time) {
	m := &ix.marks
	for len(m.ever) <= int(event/64) {
		m.ever = append(m.ever, 0)
	}
	m.ever[event/64] |= 1 << (event % 64)
	m.spans[event] = span{decided, Never}
}

// Restore shows a dropped event again to reads after the time of the decision.
func (ix *Index) Restore(event Seq, decided Time) {
	if s, marked := ix.marks.spans[event]; marked {
		ix.marks.spans[event] = span{s.dropped, decided}
	}
}

func (m *marks) hides(event Seq, t Time) bool {
	return int(event/64) < len(m.ever) && m.ever[event/64]&(1<<(event%64)) != 0 && m.covers(event, t)
}

func (m *marks) covers(event Seq, t Time) bool {
	s := m.spans[event]
	return s.dropped < t && t <= s.restored
}

// Hides reports whether a read at t finds the event dropped.
func (v View) Hides(event Seq, t Time) bool { return v.index.marks.hides(event, t) }
