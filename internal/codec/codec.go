// Package codec writes and reads the varints, strings, times and node numbers
// that stored values are made of. docs/storage.md describes each.
package codec

import (
	"encoding/binary"
	"errors"
	"math"
)

// Encoder appends to a value.
type Encoder []byte

// Uint writes a varint.
func (e *Encoder) Uint(x uint64) { *e = binary.AppendUvarint(*e, x) }

// Int writes a signed varint.
func (e *Encoder) Int(x int64) { *e = binary.AppendVarint(*e, x) }

// Count writes the length of a list.
func (e *Encoder) Count(n int) { e.Uint(uint64(n)) }

// Byte writes one byte.
func (e *Encoder) Byte(b byte) { *e = append(*e, b) }

// Float32 writes four bytes.
func (e *Encoder) Float32(x float32) { *e = binary.LittleEndian.AppendUint32(*e, math.Float32bits(x)) }

// Float64 writes eight bytes.
func (e *Encoder) Float64(x float64) { *e = binary.LittleEndian.AppendUint64(*e, math.Float64bits(x)) }

// Text writes a length and that many bytes.
func (e *Encoder) Text(s string) {
	e.Count(len(s))
	*e = append(*e, s...)
}

// Flag writes a byte of 0 or 1, and returns what it was given.
func (e *Encoder) Flag(set bool) bool {
	var b byte
	if set {
		b = 1
	}
	e.Byte(b)
	return set
}

// Gap writes a difference of times. Most clocks tick in seconds or
// milliseconds, so whole ones are written as such, tagged in the low bits.
func (e *Encoder) Gap(nanoseconds int64) {
	switch {
	case nanoseconds%1e9 == 0:
		e.Int(nanoseconds / 1e9 * 2)
	case nanoseconds%1e6 == 0:
		e.Int(nanoseconds/1e6*4 + 1)
	default:
		e.Int(3)
		e.Int(nanoseconds)
	}
}

// Recent holds the nodes lately written in one value, each in the slot of its low bits.
type Recent [128]uint32

// Node writes a recent node as its slot, in one byte, and any other in full.
func (e *Encoder) Node(recent *Recent, v uint32) {
	if slot := v % uint32(len(recent)); recent[slot] == v {
		e.Byte(byte(slot))
	} else {
		recent[slot] = v
		e.Uint(uint64(v) + uint64(len(recent)))
	}
}

// Decoder reads what an Encoder wrote. After the first fault it yields zeros.
type Decoder struct {
	rest   []byte
	failed bool
}

// NewDecoder reads a value.
func NewDecoder(value []byte) *Decoder { return &Decoder{rest: value} }

// ErrMalformed means that a value is not as an Encoder would have written it.
var ErrMalformed = errors.New("a value does not follow the format")

// Fail marks the value as malformed.
func (d *Decoder) Fail() { d.rest, d.failed = nil, true }

// More reports whether any bytes are left.
func (d *Decoder) More() bool { return len(d.rest) > 0 }

// Left counts the bytes that have not been read.
func (d *Decoder) Left() int { return len(d.rest) }

// Finish fails unless the value was read to its end with no fault.
func (d *Decoder) Finish() error {
	if d.failed || d.More() {
		return ErrMalformed
	}
	return nil
}

// Take returns the next n bytes, which the caller must not keep.
func (d *Decoder) Take(n int) []byte {
	if n > len(d.rest) {
		d.Fail()
		return make([]byte, n)
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

// Uint reads a varint.
func (d *Decoder) Uint() uint64 {
	x, n := binary.Uvarint(d.rest)
	if n <= 0 {
		d.Fail()
		return 0
	}
	d.rest = d.rest[n:]
	return x
}

// Int reads a signed varint.
func (d *Decoder) Int() int64 {
	x := d.Uint()
	return int64(x>>1) ^ -int64(x&1)
}

// Count reads the length of a list, which cannot exceed the bytes that are left.
func (d *Decoder) Count() int { return d.UpTo(len(d.rest)) }

// UpTo reads a count that has a limit.
func (d *Decoder) UpTo(limit int) int {
	n := d.Uint()
	if n > uint64(limit) {
		d.Fail()
		return 0
	}
	return int(n)
}

// Byte reads one byte.
func (d *Decoder) Byte() byte { return d.Take(1)[0] }

// Flag reads a byte of 0 or 1.
func (d *Decoder) Flag() bool { return d.Byte() != 0 }

// Text reads a string.
func (d *Decoder) Text() string { return string(d.Take(d.Count())) }

// Float32 reads four bytes.
func (d *Decoder) Float32() float32 {
	return math.Float32frombits(binary.LittleEndian.Uint32(d.Take(4)))
}

// Float64 reads eight bytes.
func (d *Decoder) Float64() float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(d.Take(8)))
}

// Gap reads a difference of times.
func (d *Decoder) Gap() int64 {
	x := d.Int()
	switch x & 3 {
	case 1:
		return x >> 2 * 1e6
	case 3:
		return d.Int()
	default:
		return x >> 1 * 1e9
	}
}

// Node reads a node's number.
func (d *Decoder) Node(recent *Recent) uint32 {
	x := d.Uint()
	if x < uint64(len(recent)) {
		return recent[x]
	}
	v := uint32(x - uint64(len(recent)))
	recent[v%uint32(len(recent))] = v
	return v
}
