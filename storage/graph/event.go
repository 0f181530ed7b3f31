// Package graph is the vocabulary that Corvid's stages share: events, ids,
// time, verdicts, and the temporal adjacency that they read. It does no I/O.
//
// A read at time t sees only events strictly before t, and only verdicts
// decided before t. Events are ordered by time, then by their place in the log.
//
// An [Index] has no lock. Any number of goroutines may read its views at once,
// but not while it is being changed. The judged view alone may be read while edges are added.
package graph

import (
	"math"
	"time"
)

// Time counts nanoseconds since 1970. Only differences ever become floats.
type Time int64

// The range of times. Its width fits an int64, so no difference overflows.
const (
	// MinTime is the first instant of 1900.
	MinTime Time = -2208988800e9
	// MaxTime is the first instant of 2190.
	MaxTime Time = 6942585600e9
	// Never is later than every event.
	Never Time = math.MaxInt64
)

// String gives the time in RFC 3339, in UTC.
func (t Time) String() string { return t.UTC().Format(time.RFC3339Nano) }

// NodeID numbers nodes from 0, in the order in which the log first names them.
type NodeID uint32

// NoNode stands for an id that the graph has never seen.
const NoNode NodeID = math.MaxUint32

// Seq numbers the log's records from 1.
type Seq uint64

// Node is a node as users name it.
type Node struct {
	// Name is the id, written type:id when the node has a type.
	Name string
	Type string
}

// Event is one interaction as a user sent it.
type Event struct {
	Src, Dst Node
	Time     Time
	Details
}

// Ends returns the two nodes' names, the same for an event and its reverse.
func (e *Event) Ends() [2]string {
	return [2]string{min(e.Src.Name, e.Dst.Name), max(e.Src.Name, e.Dst.Name)}
}

// Details are the optional parts of an event.
type Details struct {
	// ID makes a second event with the same ID a duplicate.
	ID       string
	Type     string
	Weight   *float64
	Features []float32
}

// Edge is an event as the index holds it.
type Edge struct {
	Time     Time
	Seq      Seq
	Src, Dst NodeID
	Features EdgeFeatures
	// First is set if the two nodes had no earlier event when this one arrived.
	First bool

	// copies counts the edges just before this one in its chunk that it is a copy of, modulo 256.
	copies uint8
	// logCumWeight is log Σ exp(α(t − Time)) over this edge and those before it in its chunk.
	logCumWeight float32
}

// isCopyOf reports whether two edges have the same time and the same ends.
func (e *Edge) isCopyOf(other *Edge) bool {
	return e.Time == other.Time && e.Src == other.Src && e.Dst == other.Dst
}

// Other returns the end that is not v.
func (e *Edge) Other(v NodeID) NodeID { return e.Src ^ e.Dst ^ v }

// Pair is a directed pair of nodes.
type Pair struct{ Src, Dst NodeID }

// Pair returns the edge's ends.
func (e *Edge) Pair() Pair { return Pair{Src: e.Src, Dst: e.Dst} }

// Reversed returns the pair the other way round.
func (p Pair) Reversed() Pair { return Pair{Src: p.Dst, Dst: p.Src} }

// Unordered returns the same value for a pair and its reverse.
func (p Pair) Unordered() Pair { return Pair{Src: min(p.Src, p.Dst), Dst: max(p.Src, p.Dst)} }

// UTC returns the time as the standard library has it.
func (t Time) UTC() time.Time { return time.Unix(0, int64(t)).UTC() }
